"""Stops a launch whose threads go round a loop in which nothing changes, as they do to wait for each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from mlirvec.interpreter.core.loop_nest import LoopNest
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import Stacked
from mlirvec.ir.operations import Block, Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import TensorType
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Lanes, Struct

_TRIPS_FOR_A_LOOK = 64


@dataclass(eq=False, slots=True)
class _Trip:
    """How a trip began."""

    frame: Frame
    threads: Threads
    carried: Sequence[Any]
    allocations: int


def _is_same(first: Any, second: Any) -> bool:
    """False if in doubt."""
    if first is second:
        return True
    if isinstance(first, Stacked) and isinstance(second, Stacked):
        return _is_same(first.lanes, second.lanes)
    if isinstance(first, Struct) and isinstance(second, Struct):
        return all(map(_is_same, first.parts, second.parts))
    if type(first) is Lanes and type(second) is Lanes and first.poison is None and second.poison is None:
        return first.shape == second.shape and first.data.tobytes() == second.data.tobytes()
    return False


def _is_open_loop(op: Operation) -> bool:
    return op.has_trait(Trait.LOOP) and not op.has_trait(Trait.COUNTED)


def _endless(header: Block, threads: Threads) -> CannotRun:
    batch, owner = threads.batch, header.region.op
    fault = CannotRun(f"{threads.name()} would spin here for ever: a trip of this loop changes no value and no memory")
    fault.op = owner if len(header.region.blocks) == 1 else header.ops[0]
    if len(threads) < len(batch.everyone):
        note = (
            "threads that have left the loop, or gone another way, do not run until it ends, though on a GPU they may"
        )
        fault.notes.append((note, threads.parted_at if threads.parted_at is not fault.op else None))
    if (later := batch.first_block + batch.blocks) < batch.grid.block_count:
        note = f"{batch.grid.block_name(later)} and those after it do not start until it ends, though on a GPU they may"
        fault.notes.append((note, None))
    return fault


class SpinCheck(Listener):
    """A run is repeatable, so a trip that ends just as it began is followed by the same trip."""

    sees_each_op = False

    def __init__(self) -> None:
        self._nest = cache(LoopNest)

    @property
    def _trips(self) -> dict[Block, _Trip]:
        """Those that are being watched, by the first block of their loop."""
        return self.machine.heap.monitor.since_last_change

    def wrap_step(self, op: Operation, step: Step) -> Step:
        if not (self.machine.threads and _is_open_loop(op)):
            return step

        def loop(frame: Frame) -> Any:
            try:
                return step(frame)
            finally:
                self._trips.pop(op.regions[0].blocks[0], None)

        return loop

    def wrap_block(self, block: Block, run: Step) -> Step:
        region = block.region
        if not self.machine.threads:
            return run
        if len(region.blocks) == 1:
            return self._as_header(block, run) if _is_open_loop(region.op) and region is region.op.regions[0] else run
        headers, trips = self._nest(region).headers.get(block, ()), self._trips
        inner = self._as_header(block, run) if block in headers else run

        def leave_other_loops(frame: Frame) -> Any:
            for header in [each for each in trips if each.region is region and each not in headers] if trips else ():
                del trips[header]
            return inner(frame)

        return leave_other_loops

    def _as_header(self, block: Block, run: Step) -> Step:
        monitor, trips, numbers = self.machine.heap.monitor, self._trips, count(1)
        # Tensors may be large, and are written in place.
        are_tensors = [isinstance(argument.type, TensorType) for argument in block.arguments]

        def repeats(before: _Trip, now: _Trip) -> bool:
            pairs = zip(before.carried, now.carried, are_tensors, strict=True)
            return (
                before.frame is now.frame
                and before.allocations == now.allocations
                and np.array_equal(before.threads.numbers, now.threads.numbers)
                and all(old is new if is_tensor else _is_same(old, new) for old, new, is_tensor in pairs)
            )

        def begin_trip(frame: Frame) -> Any:
            before = trips.pop(block, None)
            if (before or next(numbers) % _TRIPS_FOR_A_LOOK == 0) and (threads := self.machine.threads):
                now = _Trip(frame, threads, [frame[argument] for argument in block.arguments], monitor.allocations)
                if not before:
                    trips[block] = now
                elif repeats(before, now):
                    raise _endless(block, threads)
            return run(frame)

        return begin_trip
