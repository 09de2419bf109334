"""Runs a function as far as its arguments are known. Without any, it finds the values that follow from constants."""

import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NoReturn

import numpy as np

from mlirvec.analysis.calls import Arguments, CallRecorder, FirstCalls, SearchEnded
from mlirvec.analysis.provenance import outside_lanes
from mlirvec.analysis.trips import ChosenTrips, Trips, counts_as_trip, starts_trip
from mlirvec.dialects.shared.functions import is_direct_call
from mlirvec.dialects.vector.compute import masked_op
from mlirvec.interpreter.core.addresses import Pointee
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.core.storage import Allocation
from mlirvec.interpreter.core.vector_length import SETTERS
from mlirvec.interpreter.dispatch.arguments import hand_over
from mlirvec.interpreter.ops.func.runtime import is_builtin
from mlirvec.interpreter.ops.vector.memory import in_vector_order
from mlirvec.ir.operations import Block, Operation, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import DialectType, MemRefType, Type, element_of
from mlirvec.numerics.faults import AssertionFailed, CannotRun, Fault, UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes, Mask, Struct, index_value

_MOST_STEPS = 50_000
# Of this thread's processor time, so that a busy machine shows the same values.
_MOST_SECONDS = 0.5
_MOST_MEMORY = 16 << 20
MOST_DEPTH = 20
"""Of calls."""
_ALLOCATORS = [("llvm.call", name) for name in ("malloc", "aligned_alloc", "free")]


class _Unknown:
    """Ops that only pass a value on take it as it is. Any other fails at its first look."""

    def __getattr__(self, name: str) -> NoReturn:
        raise CannotRun("this value does not follow from constants")


_UNKNOWN = _Unknown()


@dataclass(eq=False, slots=True)
class Observation:
    value: Lanes
    """That of the first visit in the chosen trips, or else of the first of all."""
    visits: int = 1
    varies: bool = False
    """Whether some visit gave another value."""
    is_counted: bool = True
    """Whether `visits` is exact. It is not in code that runs an unknown number of times."""
    masked_off: Mask | None = None
    """The lanes of `value` that a mask kept the op from."""
    padded: Mask | None = None
    """The lanes of `value` that lay outside the memory that was read."""
    chosen_visits: int = 0
    """Those in the chosen trips. A loop that is made of branches gives more than one."""


@dataclass(frozen=True, slots=True)
class Findings:
    seen: dict[Value | Operation, Observation] = field(default_factory=dict)
    """Under a loop, its number of trips; under an op that prints, what it prints."""
    fault: Fault | None = None
    """The first undefined behaviour or failed assertion, if the run is sure to reach it."""
    is_cut_short: bool = False


def _same(a: Lanes, b: Lanes) -> bool:
    if a is b or a.shape != b.shape or not np.array_equal(a.poison_mask(), b.poison_mask()):
        return a is b
    return bool(np.array_equal(a.data, b.data)) if a.data.dtype == object else a.data.tobytes() == b.data.tobytes()


def _prints_memory(op: Operation) -> bool:
    name = op["callee"] if op.kind == "func.call" and not op.broken else ""
    return name.startswith("printMemref") and "Shape" not in name and len(op.uses()) == 1


def _holds_addresses(type_: Type) -> bool:
    element = element_of(type_)
    if not isinstance(element, DialectType) or isinstance(type_, MemRefType):
        return False
    return element.name == "!llvm.ptr" or any(map(_holds_addresses, getattr(element, "held", ())))


def _masks_of(op: Operation) -> tuple[Operation, list[Value | None]]:
    """The op that makes the result, and the masks that govern it lane by lane."""
    inner = (masked_op(op) if op.kind == "vector.mask" else None) or op
    if not inner.has_trait(Trait.MASKS_LANES) or inner.broken or op.broken:
        return inner, []
    holders = [inner, *([inner.parent] if inner.parent and inner.parent.kind == "vector.mask" else [])]
    return inner, [use.value for holder in holders for use in holder.operands.get("mask", ())]


def _masked_off(op: Operation, masks: list[Lanes], result: Lanes) -> Mask:
    is_set = np.logical_and.reduce([mask.data != 0 for mask in masks])
    return ~np.broadcast_to(in_vector_order(op, is_set) if "transfer" in op.kind else is_set, result.shape)


class PartialRun(Listener):
    """One run, bounded in steps, time and memory. Without a `vscale`, scalable vectors stay unknown.

    An op that cannot be run gives unknown results. Its regions are then explored: run once, on unknown arguments.
    `checkpoint` is called before an op is prepared or run. It may wait, or raise to cancel the run.
    """

    def __init__(
        self, chunk: Chunk, function: Operation, vscale: int | None, checkpoint: Callable[[], None] = lambda: None,
        trips: ChosenTrips | None = None,
    ) -> None:  # fmt: skip
        settings = RunSettings(vscale or 1, max_depth=MOST_DEPTH, max_memory=_MOST_MEMORY)
        self._machine = Machine(chunk, settings, lambda text: None, [self])
        self.site = Site(function, self._machine)
        """The function's site, for making its arguments."""
        self._checkpoint = checkpoint
        self._seen: dict[Value | Operation, Observation | None] = {}
        """What was seen of each value and op, or None once a visit gave an unknown value."""
        self._knows_vscale = vscale is not None and not any(map(chunk.declares, SETTERS))
        self._knows_globals = symbol_name(function) == "main"
        self._known_memory: set[Allocation] = set()
        self._all_memory: set[Allocation] = set()
        self._trips: dict[Operation, int] = {}
        self._place = Trips(trips)
        self._calls: list[Operation] = []
        self._recorder: CallRecorder | None = None
        self._fault: Fault | None = None
        self._steps = 0
        self._deadline = 0.0
        self._is_cut_short = False
        self._exploring = 0
        self._next_is_free = True

    def findings(self, arguments: Arguments | None = None) -> Findings:
        region = self.site.op.region("body")
        if region is None:
            return Findings()
        arguments = arguments and hand_over(self.site, [_UNKNOWN if each is None else each for each in arguments])
        given = [*(arguments or ()), *[None] * len(region.blocks[0].arguments)][: len(region.blocks[0].arguments)]
        given = self._machine.passed(self.site.op, given)
        self._deadline = time.thread_time() + _MOST_SECONDS
        self._machine.depth = 1
        frame: Frame = {}
        with np.errstate(all="ignore"):
            try:
                self._machine.run_region(region, frame, [_UNKNOWN if each is None else each for each in given])
            except Fault:
                self._explore(region.blocks[1:], frame)
        seen = {
            key: found
            for key, found in self._seen.items()
            if found and (not found.varies or (found.is_counted and found.chosen_visits))
        }
        # Findings are kept for long, so the largest values may have to go.
        by_size = sorted(seen, key=lambda key: seen[key].value.data.nbytes)
        for key, total in zip(by_size, accumulate([seen[key].value.data.nbytes for key in by_size]), strict=True):
            if total > 2 * _MOST_MEMORY:
                del seen[key]
        return Findings(seen, self._fault, self._is_cut_short)

    def first_calls(self, callee: Operation, arguments: Arguments | None = None) -> FirstCalls:
        """Runs until it is settled what the callee is first passed, and notes that of other functions on the way."""
        self._recorder = recorder = CallRecorder(self.site.op, callee, _MOST_MEMORY)
        with suppress(SearchEnded):
            self.findings(arguments)
            recorder.found.is_complete = True
        return recorder.found

    def _is_spent(self) -> bool:
        self._is_cut_short |= self._steps > _MOST_STEPS or time.thread_time() > self._deadline
        return self._is_cut_short

    def _observe(self, key: Value | Operation, found: object) -> None:
        if self._machine.depth > 1:
            return
        if not isinstance(found, Lanes):
            self._seen[key] = None
        elif key not in self._seen:
            self._seen[key] = Observation(found, is_counted=not self._exploring, chosen_visits=self._place.are_chosen)
        elif before := self._seen[key]:
            before.varies = before.varies or not _same(before.value, found)
            if self._place.are_chosen and not before.chosen_visits:
                before.value = found
            before.visits += 1
            before.chosen_visits += self._place.are_chosen
            before.is_counted &= not self._exploring

    def _memory_behind(self, value: Value, found: object) -> set[Allocation]:
        """Of a memref, or of pointers, alone or in a struct."""
        if isinstance(found, MemRef):
            return {found.buffer.allocation}
        if not _holds_addresses(value.type):
            return set()
        pending, pointees = [found], list[Pointee | None]()
        for each in pending:
            if isinstance(each, Struct):
                pending += each.parts
            elif isinstance(each, Lanes) and each.data.dtype == np.int64:
                pointees += map(self._machine.heap.addresses.find, np.unique(each.data).tolist())
        return {each.owner for each in pointees if each and isinstance(each.owner, Allocation)}

    def _record(self, values: Iterable[Value], frame: Frame) -> None:
        for value in values:
            found = frame[value]
            for allocation in self._memory_behind(value, found) - self._all_memory:
                self._all_memory.add(allocation)
                if allocation.kind != "global" or allocation.is_constant or self._knows_globals:
                    self._known_memory.add(allocation)
            # An address is the machine's choice, so it is not shown.
            self._observe(value, None if _holds_addresses(value.type) else found)

    def wrap_block(self, block: Block, run: Step) -> Step:
        owner = block.region.op
        is_trip, is_start = counts_as_trip(block), starts_trip(block)

        def observed(frame: Frame) -> Any:
            self._steps += len(block.ops) + 1
            if is_start and self._machine.depth == 1:
                self._place.start_trip(owner)
            self._record(block.arguments, frame)
            # An exploration runs each block once, so it needs no budget.
            is_free, self._next_is_free = self._next_is_free, False
            if not is_free and self._is_spent():
                raise CannotRun("the budget is spent")
            if is_trip and self._machine.depth == 1:
                self._trips[owner] = self._trips.get(owner, 0) + 1
            return run(frame)

        return observed

    def wrap_launch(self, run: Callable[[], None]) -> Callable[[], None]:
        raise CannotRun("what threads compute differs between them")

    def spend(self, op: Operation, steps: int) -> None:
        self._checkpoint()
        self._steps += steps
        if self._is_spent():
            raise CannotRun("the budget is spent")

    def _depends_on_the_machine(self, op: Operation) -> bool:
        if not self._knows_vscale and (op.has_scalable_type or op.kind == "vector.vscale"):
            return True
        if op.has_trait(Trait.CALL) and not op.broken:
            callee = self._machine.chunk.lookup(op, op["callee"]) if is_direct_call(op) else None
            return (
                callee is None
                or not (
                    callee.region("body") or is_builtin(callee) or (symbol_name(callee) or "").startswith("printMemref")
                )
            ) and (op.kind, op.properties.get("callee")) not in _ALLOCATORS
        return op.kind == "memref.extract_aligned_pointer_as_index" or op.kind.startswith(("gpu.", "amdgpu."))

    def wrap_step(self, op: Operation, step: Step) -> Step:
        self._checkpoint()
        is_pure, never_runs = op.has_trait(Trait.PURE), self._depends_on_the_machine(op)
        may_end_block = op.row.terminator if op.row else op.block is not None and op.block.ops[-1] is op
        sources = [use.value for use in op.uses() if use.value]
        if op.kind == "vector.print":
            return lambda frame: self._observe(op, frame.get(sources[0]) if sources and not op.broken else None)
        if is_direct_call(op) and not op.broken:
            step = self._calling(op, step)
        is_loop, is_print, (maker, masks) = op.has_trait(Trait.LOOP), _prints_memory(op), _masks_of(op)
        may_pad = maker.kind == "vector.transfer_read" and not maker.broken

        def attempt(frame: Frame) -> Any:
            self._checkpoint()
            memory = {each for value in sources for each in self._memory_behind(value, frame.get(value))}
            is_late = time.thread_time() > self._deadline + _MOST_SECONDS
            self._is_cut_short |= is_late
            if is_loop and self._machine.depth == 1:
                self._trips[op] = 0
            try:
                if self._recorder and is_direct_call(op):
                    self._record_call(self._recorder, op, frame)
                if (
                    (memory and op.kind == "llvm.ptrtoint")
                    or never_runs
                    or is_late
                    or not (is_pure or may_end_block or self._is_readable(memory))
                ):
                    raise CannotRun("this op depends on what is not known")
                if is_loop:
                    with self._place.running(op) if self._machine.depth == 1 else nullcontext():
                        outcome = step(frame)
                    self._observe(op, index_value(self._trips.get(op, 0)))
                else:
                    outcome = step(frame)
                if is_print:
                    self._observe(op, found.read_all() if isinstance(found := frame[sources[0]], MemRef) else found)
            except Fault as fault:
                self._note(fault, op)
                self._give_up(op, memory, frame)
                if is_loop or is_print:
                    self._observe(op, None)
                if may_end_block:
                    raise
                outcome = None
            self._record(op.results, frame)
            if masks or may_pad:
                self._note_idle_lanes(op, maker, masks, frame)
            return outcome

        return attempt

    def _note_idle_lanes(self, op: Operation, maker: Operation, masks: list[Value | None], frame: Frame) -> None:
        seen = self._seen.get(op.results[0]) if op.results and self._machine.depth == 1 else None
        if seen is None or not (seen.visits == 1 or (self._place.are_chosen and seen.chosen_visits == 1)):
            return
        if masks:
            seen.masked_off = _masked_off(maker, [frame[mask] for mask in masks], seen.value)
        if maker.kind == "vector.transfer_read":
            base, *starts = (frame[use.value] for use in (*maker.operands["base"], *maker.operands["indices"]))
            seen.padded = outside_lanes(maker, [int(each.data) for each in starts], base.shape, seen.value.shape)

    def _calling(self, op: Operation, step: Step) -> Step:
        def call(frame: Frame) -> Any:
            self._calls.append(op)
            try:
                return step(frame)
            finally:
                self._calls.pop()

        return call

    def _record_call(self, recorder: CallRecorder, op: Operation, frame: Frame) -> None:
        callee = None if op.broken else self._machine.chunk.lookup(op, op["callee"])
        if callee is None or callee.broken or not callee.has_trait(Trait.FUNCTION):
            return
        if [use.value and use.value.type for use in op.uses()] != list(callee["function_type"].inputs):
            return

        def known(found: object) -> Lanes | MemRef | None:
            if isinstance(found, MemRef):
                return found if self._is_readable({found.buffer.allocation}) else None
            return found if isinstance(found, Lanes) else None

        arguments = [None if _holds_addresses(use.type) else known(frame.get(use.value)) for use in op.uses()]
        recorder.record(op, callee, arguments, self._machine.depth)

    def _note(self, fault: Fault, op: Operation) -> None:
        if self._fault is None and not self._exploring and isinstance(fault, UndefinedBehaviour | AssertionFailed):
            # A new one, since the traceback of the old holds all frames.
            self._fault = type(fault)(fault.message)
            self._fault.op, self._fault.callers = fault.op or op, self._calls[::-1]

    def _is_readable(self, memory: set[Allocation]) -> bool:
        return all(allocation in self._known_memory or allocation.is_constant for allocation in memory)

    def _give_up(self, op: Operation, memory: set[Allocation], frame: Frame) -> None:
        self._known_memory -= memory
        frame.update(dict.fromkeys(op.results, _UNKNOWN))
        # A pointer that is not known may reach any memory, and so may a memref that is made of it.
        reaches_any = any(_holds_addresses(use.type) for use in op.uses()) and (
            op.may_write or any(isinstance(value.type, MemRefType) for value in op.results)
        )
        if op.regions or not op.row or op.has_trait(Trait.CALL) or reaches_any:
            self._forget_memory()
        # The op in a mask means something else without it, and a foreign op's regions may not be code at all.
        if op.row and op.kind != "vector.mask" and not op.row.isolated and self._machine.depth == 1:
            self._explore([block for region in op.regions for block in region.blocks], frame)

    def _forget_memory(self) -> None:
        self._known_memory.clear()
        self._knows_globals = False

    def _explore(self, blocks: list[Block], frame: Frame) -> None:
        self._exploring += 1
        for block in blocks:
            frame.update(
                dict.fromkeys([*block.arguments, *(value for op in block.ops for value in op.results)], _UNKNOWN)
            )
        for block in blocks:
            self._forget_memory()
            self._next_is_free = True
            with suppress(Fault):
                self._machine.run_block(block, frame, [_UNKNOWN] * len(block.arguments))
        self._exploring -= 1
