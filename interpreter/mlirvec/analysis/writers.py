"""Stops a run at an op, and tells what a buffer holds there and which thread last wrote each element."""

import math
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.analysis.provenance import MOST_LANES
from mlirvec.analysis.trips import ChosenTrips
from mlirvec.analysis.watching import Focused
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.memory import MemRef, Reach, grid
from mlirvec.interpreter.core.steps import Frame, Step
from mlirvec.interpreter.core.storage import Access, Allocation, Observer, by_address
from mlirvec.interpreter.launch.threads import Grid, Threads
from mlirvec.interpreter.launch.varying import within
from mlirvec.ir.operations import Operation, Value
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Array, Lanes, Shape

_WIDEST_WINDOW = 64
_MOST_SEARCHED = 1 << 21
_SERIAL_BITS = 40


@dataclass(frozen=True, slots=True)
class Writer:
    op: Operation
    grid: Grid
    block: int
    thread: int


@dataclass(frozen=True, slots=True)
class BufferState:
    whole: Shape
    origin: Shape
    """Of the part that `contents` holds."""
    contents: Lanes
    writers: list[Writer | None]
    """In row-major order. None where no thread of a launch wrote last."""
    stopped_at: Operation | None
    """Set if the run ended there, before it came to the op."""


class Taken(Exception):
    """Ends the run, since the buffer has been seen."""


class LastWriters(Observer):
    """Keeps a stamp for each cell of memory: which op of which launch wrote it, and the thread's serial number."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._stamps: dict[Allocation, tuple[int, Array]] = {}
        """With the bytes in a cell."""
        self._places: dict[tuple[Operation, Grid], int] = {}

    def forget(self, allocation: Allocation) -> None:
        self._stamps.pop(allocation, None)

    def observe(self, access: Access) -> None:
        buffer, threads, op = access.buffer, self._machine.threads, self._machine.heap.monitor.op
        allocation, width = buffer.allocation, buffer.data.itemsize
        if access.data is None or not (threads or allocation in self._stamps):
            return
        size, stamps = self._stamps.get(allocation) or (width, np.zeros(len(allocation.marks) // width, np.int64))
        if (finer := math.gcd(size, width, buffer.start)) < size:
            size, stamps = finer, stamps.repeat(size // finer)
        self._stamps[allocation] = size, stamps
        stamp = 0
        if threads and op:
            place = self._places.setdefault((op, threads.grid), len(self._places) + 1)
            stamp = by_address(threads.serials, access.addresses, access.rows) + (place << _SERIAL_BITS)
        for part in range(width // size):
            stamps[(buffer.start + access.addresses * width) // size + part] = stamp

    def stamps_of(self, reach: Reach) -> Array:
        buffer, addresses = reach.buffer, reach.addresses
        if buffer.allocation not in self._stamps:
            return np.zeros(addresses.shape, np.int64)
        if buffer.allocation.copies:
            addresses = buffer.in_copies(buffer.allocation.copies, addresses, None)
        size, stamps = self._stamps[buffer.allocation]
        return np.asarray(stamps[(buffer.start + addresses * buffer.data.itemsize) // size])

    def writers_of(self, stamps: Array) -> list[Writer | None]:
        places = list(self._places)
        pairs = (divmod(stamp, 1 << _SERIAL_BITS) for stamp in stamps.ravel().tolist())
        return [Writer(*places[place - 1], *divmod(serial, MOST_THREADS)) if place else None for place, serial in pairs]


def _window(shape: Shape, room: int) -> Shape:
    """As much of a shape as can be drawn."""
    if math.prod(shape) <= room:
        return shape
    sizes: list[int] = []
    for size in reversed(shape):
        sizes.insert(0, max(min(size, room, _WIDEST_WINDOW if len(shape) > 1 else room), 1))
        room //= sizes[0]
    return tuple(sizes)


class BufferProbe(Focused):
    """Looks at a memref once the op has run; at a terminator, before that."""

    def __init__(self, function: Operation, op: Operation, memref: Value, block: int, trips: ChosenTrips) -> None:
        super().__init__(function, block, trips)
        self._op, self._memref = op, memref
        self.state: BufferState | None = None

    def attach(self, machine: Machine) -> None:
        super().attach(machine)
        self._writers = LastWriters(machine)
        machine.heap.monitor.observers.append(self._writers)

    def _origin(self, memory: MemRef, window: Shape) -> Shape:
        """Puts the window where the chosen block has written."""
        if window != memory.shape and math.prod(memory.shape + memory.element_shape) <= _MOST_SEARCHED:
            stamps = self._writers.stamps_of(memory.reach(grid(memory.shape), memory.shape, "reads"))
            is_own = (stamps > 0) & (stamps % (1 << _SERIAL_BITS) // MOST_THREADS == self.block)
            if is_own.shape[: len(window)] == memory.shape:
                first = np.unravel_index(np.argmax(is_own), is_own.shape)
                return tuple(min(int(at), size - part) for at, size, part in zip(first, memory.shape, window))  # noqa: B905
        return (0,) * len(window)

    def _read(self, memory: MemRef, stopped_at: Operation | None) -> BufferState:
        window = _window(memory.shape, MOST_LANES // math.prod(memory.element_shape))
        origin = self._origin(memory, window)
        reach = memory.reach([axis + at for axis, at in zip(grid(window), origin, strict=True)], window, "reads")
        stamps = reach.filled(Lanes(self._writers.stamps_of(reach))).data
        whole, inner = memory.shape + memory.element_shape, (0,) * len(memory.element_shape)
        return BufferState(whole, origin + inner, reach.read(), self._writers.writers_of(stamps), stopped_at)

    def _look(self, frame: Frame, stopped_at: Operation | None = None) -> None:
        memory, thread = frame.get(self._memref), None
        if running := self.machine.threads:
            watched: Threads | None = self.watched_threads(running)
            if watched is None:
                return
            thread = watched.one(0)
            # After a fault, the frame may hold what other threads had in an earlier trip.
            memory = within(memory, thread) if stopped_at is None else memory
        if isinstance(memory, MemRef) and self.state is None:
            with suppress(Fault), thread.running() if thread else nullcontext(), self.machine.heap.monitor.unobserved():
                self.state = self._read(memory, stopped_at)
        if stopped_at is None:
            raise Taken

    def wrap_step(self, op: Operation, step: Step) -> Step:
        if op not in self.ops:
            return step
        step, is_last = super().wrap_step(op, step), bool(op.row and op.row.terminator)

        def probed(frame: Frame) -> Any:
            if op is self._op and is_last and self.trips.are_chosen:
                self._look(frame)
            try:
                outcome = step(frame)
            except Fault:
                self._look(frame, op)
                raise
            if op is self._op and self.trips.are_chosen:
                self._look(frame)
            return outcome

        return probed
