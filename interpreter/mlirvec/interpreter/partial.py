"""Finds the values of a function that follow from constants, whatever its arguments are."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from mlirvec.interpreter import evaluators  # noqa: F401
from mlirvec.interpreter.faults import CannotRun, Fault
from mlirvec.interpreter.machine import Frame, Listener, Machine, Settings, Step
from mlirvec.interpreter.memory import Allocation, MemRef
from mlirvec.interpreter.values import Lanes
from mlirvec.ir.chunks import Chunk, symbol_name
from mlirvec.ir.operations import Block, Operation, Value

_MOST_STEPS = 50_000
# Of this thread's processor time, so that a busy machine shows the same values.
_MOST_SECONDS = 0.5
_MOST_MEMORY = 16 << 20
_MOST_DEPTH = 20
_CALLS = ("func.call", "func.call_indirect")


class _Unknown:
    """Ops that only pass a value on take it as it is. Any other fails at its first look."""

    def __getattr__(self, name: str) -> NoReturn:
        raise CannotRun("this value does not follow from constants")


_UNKNOWN = _Unknown()


@dataclass(slots=True)
class Observation:
    last: Lanes
    visits: int = 1
    varies: bool = False
    """Whether some visit gave another value."""
    is_counted: bool = True
    """False in code that runs an unknown number of times."""


def _same(a: Lanes, b: Lanes) -> bool:
    if a is b or a.shape != b.shape or not np.array_equal(a.poison_mask(), b.poison_mask()):
        return a is b
    return bool(np.array_equal(a.data, b.data)) if a.data.dtype == object else a.data.tobytes() == b.data.tobytes()


class _Observer(Listener):
    """An op that cannot be run gives unknown results. Its regions are then explored: run once, on unknown arguments."""

    def __init__(self, chunk: Chunk, function: Operation, vscale: int | None) -> None:
        settings = Settings(vscale or 1, max_depth=_MOST_DEPTH, max_memory=_MOST_MEMORY)
        self.machine = Machine(chunk, settings, lambda text: None, [self])
        self.seen: dict[Value, Observation | None] = {}
        """None once a visit gave an unknown value."""
        self._knows_vscale = vscale is not None
        self._knows_globals = symbol_name(function) == "main"
        self._known_memory: set[Allocation] = set()
        self._all_memory: set[Allocation] = set()
        self._steps = 0
        self._deadline = time.thread_time() + _MOST_SECONDS
        self._exploring = 0
        self.next_is_free = True

    def _is_spent(self) -> bool:
        return self._steps > _MOST_STEPS or time.thread_time() > self._deadline

    def _record(self, values: Iterable[Value], frame: Frame) -> None:
        for value in values:
            found = frame[value]
            if isinstance(found, MemRef) and (allocation := found.buffer.allocation) not in self._all_memory:
                self._all_memory.add(allocation)
                if allocation.kind != "global" or allocation.is_constant or self._knows_globals:
                    self._known_memory.add(allocation)
            if self.machine.depth > 1:
                continue
            if not isinstance(found, Lanes):
                self.seen[value] = None
            elif value not in self.seen:
                self.seen[value] = Observation(found, is_counted=not self._exploring)
            elif before := self.seen[value]:
                before.varies = before.varies or not _same(before.last, found)
                before.last, before.visits = found, before.visits + 1
                before.is_counted &= not self._exploring

    def wrap_block(self, block: Block, run: Step) -> Step:
        def observed(frame: Frame) -> Any:
            self._steps += len(block.ops) + 1
            self._record(block.arguments, frame)
            # An exploration runs each block once, so it needs no budget.
            is_free, self.next_is_free = self.next_is_free, False
            if not is_free and self._is_spent():
                raise CannotRun("the budget is spent")
            return run(frame)

        return observed

    def _depends_on_the_machine(self, op: Operation) -> bool:
        if not self._knows_vscale and (op.has_scalable_type or op.kind == "vector.vscale"):
            return True
        if op.kind in _CALLS and not op.broken:
            callee = self.machine.chunk.lookup(op, op["callee"]) if op.kind == "func.call" else None
            return callee is None or (
                not callee.region("body") and not (symbol_name(callee) or "").startswith("printMemref")
            )
        return op.kind == "memref.extract_aligned_pointer_as_index"

    def wrap_step(self, op: Operation, step: Step) -> Step:
        is_pure, never_runs = bool(op.row and op.row.pure), self._depends_on_the_machine(op)
        may_end_block = op.row.terminator if op.row else op.block is not None and op.block.ops[-1] is op
        sources = [use.value for use in op.uses() if use.value]
        if op.kind == "vector.print":
            return lambda frame: None

        def attempt(frame: Frame) -> Any:
            memory = {found.buffer.allocation for value in sources if isinstance(found := frame.get(value), MemRef)}
            is_late = time.thread_time() > self._deadline + _MOST_SECONDS
            try:
                if never_runs or is_late or not (is_pure or may_end_block or self._is_readable(memory)):
                    raise CannotRun("this op depends on what is not known")
                outcome = step(frame)
            except Fault:
                self._give_up(op, memory, frame)
                if may_end_block:
                    raise
                outcome = None
            self._record(op.results, frame)
            return outcome

        return attempt

    def _is_readable(self, memory: set[Allocation]) -> bool:
        return all(allocation in self._known_memory or allocation.is_constant for allocation in memory)

    def _give_up(self, op: Operation, memory: set[Allocation], frame: Frame) -> None:
        self._known_memory -= memory
        frame.update(dict.fromkeys(op.results, _UNKNOWN))
        if op.regions or not op.row or op.kind in _CALLS:
            self._forget_memory()
        # The op in a mask means something else without it, and a foreign op's regions may not be code at all.
        if op.row and op.kind != "vector.mask" and not op.row.isolated and self.machine.depth == 1:
            self.explore([block for region in op.regions for block in region.blocks], frame)

    def _forget_memory(self) -> None:
        self._known_memory.clear()
        self._knows_globals = False

    def explore(self, blocks: list[Block], frame: Frame) -> None:
        self._exploring += 1
        for block in blocks:
            frame.update(
                dict.fromkeys([*block.arguments, *(value for op in block.ops for value in op.results)], _UNKNOWN)
            )
        for block in blocks:
            self._forget_memory()
            self.next_is_free = True
            with suppress(Fault):
                self.machine.run_block(block, frame, [_UNKNOWN] * len(block.arguments))
        self._exploring -= 1


def constant_values(chunk: Chunk, function: Operation, vscale: int | None = None) -> dict[Value, Observation]:
    """Bounded in steps, time and memory. Without a `vscale`, scalable vectors stay unknown."""
    region = function.region("body")
    if region is None:
        return {}
    observer = _Observer(chunk, function, vscale)
    observer.machine.depth = 1
    frame: Frame = {}
    with np.errstate(all="ignore"):
        try:
            observer.machine.run_region(region, frame, [_UNKNOWN] * len(region.blocks[0].arguments))
        except Fault:
            observer.explore(region.blocks[1:], frame)
    return {value: found for value, found in observer.seen.items() if found and (found.is_counted or not found.varies)}
