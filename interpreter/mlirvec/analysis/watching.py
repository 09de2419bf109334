"""Watches one function in a full run, and keeps the values that the threads of one block have in the chosen trips."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mlirvec.analysis.trips import ChosenTrips, Trips, counts_as_trip, starts_trip
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.launch.threads import Grid, Threads
from mlirvec.interpreter.launch.varying import Stacked, Varying, rows, within
from mlirvec.ir.operations import Block, Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.lanes import Array, Lanes, move

_MOST_BYTES = 32 << 20


@dataclass(frozen=True, slots=True)
class ThreadValues:
    grid: Grid | None
    """None outside a launch, where there is one row."""
    numbers: Array
    """Of the threads that have the value, in their block and in rising order."""
    lanes: Lanes
    """Its first axis is over those threads."""

    def of_row(self, row: int) -> Lanes:
        return move(lambda data: data[row], self.lanes)

    def _changes(self) -> Array:
        """For each row but the first, whether it differs from the one before."""
        data, count = self.lanes.data, len(self.numbers)
        bits = data if data.dtype == object else data.view(f"u{data.itemsize}")
        poison = self.lanes.poison_mask()
        differs = (poison[1:] != poison[:-1]) | ((bits[1:] != bits[:-1]) & ~poison[1:])
        return np.asarray(differs.reshape(count - 1, data.size // count).any(axis=1))

    @property
    def is_uniform(self) -> bool:
        """Whether all threads of the block have it, and have the same."""
        return not self.grid or (len(self.numbers) == self.grid.block_size and not self._changes().any())

    def runs_from(self, wave: int, most: int) -> list[tuple[str, Lanes]]:
        """Names the first runs of neighbours with one value, from the wave on or else from the first thread."""
        first = next(iter(self.rows_in_wave(wave)), 0)
        starts = np.flatnonzero(self._changes() | (np.diff(self.numbers) > 1)) + 1
        edges = [first, *starts[starts > first].tolist(), len(self.numbers)][: most + 1]
        return [
            (f"t{self.numbers[start]}" + f"-{self.numbers[end - 1]}" * (end - start > 1), self.of_row(start))
            for start, end in pairwise(edges)
        ]

    def rows_in_wave(self, wave: int) -> list[int]:
        size = self.grid.wave_size if self.grid else 1
        return [row for row, number in enumerate(self.numbers.tolist()) if number // size == wave]

    def joined(self, later: "ThreadValues") -> "ThreadValues":
        """Adds the threads that have no value yet."""
        if later.grid != self.grid or later.lanes.shape[1:] != self.lanes.shape[1:]:
            return self
        numbers, firsts = np.unique(np.concatenate([self.numbers, later.numbers]), return_index=True)
        if len(numbers) == len(self.numbers):
            return self
        return ThreadValues(
            self.grid, numbers, move(lambda *parts: np.concatenate(parts)[firsts], self.lanes, later.lanes)
        )


class Focused(Listener):
    """Knows whether the run is in the chosen block and trips of a function. Blocks count with x fastest."""

    sees_each_op = False

    def __init__(self, function: Operation, block: int, trips: ChosenTrips) -> None:
        # The body of a structured op may run once on whole arrays, which are not the values of its own types.
        inner = [op for op in function.walk() if op.regions and op.kind.startswith("linalg.")]
        self.ops = set(function.walk()) - {each for op in inner for child in op.children() for each in child.walk()}
        self.block = block
        self.trips = Trips(trips)
        self.grid: Grid | None = None
        """Of the first launch that runs some of the function."""
        self.is_reached = False
        self._last: tuple[Threads, Threads | None] | None = None

    def watched_threads(self, running: Threads) -> Threads | None:
        """Those of the chosen block."""
        if self._last is None or self._last[0] is not running:
            first = (self.block - running.batch.first_block) * running.grid.block_size
            start, end = np.searchsorted(running.numbers, [first, first + running.grid.block_size])
            self._last = running, running.part(slice(start, end)) if start < end else None
        return self._last[1]

    def wrap_block(self, block: Block, run: Step) -> Step:
        if not block.ops or block.ops[0] not in self.ops:
            return run
        is_trip = starts_trip(block)

        def followed(frame: Frame) -> Any:
            self.is_reached = True
            if self.grid is None and self.machine.threads:
                self.grid = self.machine.threads.grid
            if is_trip:
                self.trips.start_trip(block.region.op)
            return run(frame)

        return followed

    def wrap_step(self, op: Operation, step: Step) -> Step:
        def loop(frame: Frame) -> Any:
            with self.trips.running(op):
                return step(frame)

        return loop if op in self.ops and op.has_trait(Trait.LOOP) else step


class Watch(Focused):
    def __init__(self, function: Operation, block: int = 0, trips: ChosenTrips | None = None) -> None:
        super().__init__(function, block, trips or {})
        self.seen: dict[Value | Operation, ThreadValues] = {}
        """What each thread had when it first came by; under a loop, its number of trips."""
        self.unfinished: set[Operation] = set()
        """The loops in which the run stopped, so that they have more trips than were counted."""
        self._counts: dict[Operation, Array] = {}
        self._bytes = 0

    def _keep(self, key: Value | Operation, found: ThreadValues) -> None:
        # What all threads share is one row, repeated by a stride of zero.
        size = (data := found.lanes.data).nbytes // (1 if data.strides[0] else len(data))
        if before := self.seen.get(key):
            self.seen[key] = before.joined(found)
        elif self._bytes + size <= _MOST_BYTES:
            self._bytes += size
            self.seen[key] = found

    def _record(self, values: Iterable[Value], frame: Frame) -> None:
        running = self.machine.threads
        threads = running and self.watched_threads(running)
        if not self.trips.are_chosen or (running and not threads):
            return
        for value in values:
            before = self.seen.get(value)
            if before and (before.grid is None or len(before.numbers) == before.grid.block_size):
                continue
            found = frame.get(value)
            if threads and isinstance(found, Varying):
                found = within(found, threads)
            if threads and isinstance(found, Lanes | Stacked):
                self._keep(value, ThreadValues(threads.grid, threads.number, rows(found, threads)))
            elif isinstance(found, Lanes):
                lanes = move(lambda data: np.asarray(data)[None], found)
                self._keep(value, ThreadValues(None, np.zeros(1, np.int64), lanes))

    def _numbers(self) -> Array:
        """Of the watched threads that are running. Outside a launch there is one."""
        if (running := self.machine.threads) is None:
            return np.zeros(1, np.int64)
        return threads.number if (threads := self.watched_threads(running)) else np.zeros(0, np.int64)

    def wrap_block(self, block: Block, run: Step) -> Step:
        if not block.ops or block.ops[0] not in self.ops:
            return run
        owner, is_trip = block.region.op, counts_as_trip(block)

        def watched(frame: Frame) -> Any:
            if is_trip and (counts := self._counts.get(owner)) is not None:
                # A loop that deals its trips to threads may start them itself.
                counts[self._numbers() if len(counts) > 1 else 0] += 1
            self._record(block.arguments, frame)
            return run(frame)

        return super().wrap_block(block, watched)

    def _counting(self, loop: Operation, step: Step) -> Step:
        def counted(frame: Frame) -> Any:
            if not self.trips.are_chosen or not len(numbers := self._numbers()):
                return step(frame)
            grid = self.machine.threads.grid if self.machine.threads else None
            counts = self._counts[loop] = np.zeros(grid.block_size if grid else 1, np.int64)
            try:
                return step(frame)
            except BaseException:
                self.unfinished |= {loop} - self.seen.keys()
                raise
            finally:
                self._counts.pop(loop, None)
                self._keep(loop, ThreadValues(grid, numbers, Lanes(counts[numbers])))

        return counted

    def wrap_step(self, op: Operation, step: Step) -> Step:
        if op not in self.ops:
            return step
        step = self._counting(op, super().wrap_step(op, step)) if op.has_trait(Trait.LOOP) else step

        def watched(frame: Frame) -> Any:
            outcome = step(frame)
            self._record(op.results, frame)
            return outcome

        return watched if op.results else step
