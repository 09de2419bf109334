"""Notes the addresses of each access of the first block, and how often each op runs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.steps import Frame, Jump, Listener, Step
from mlirvec.interpreter.core.storage import Access, Allocation, Observer
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.ir.operations import Block, Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.faults import LimitReached
from mlirvec.numerics.lanes import Array

IDLE = -1
"""The address of a lane that takes no part."""
MOST_ADDRESSES = 4_000_000
_IN_REGISTERS_OR_SCRATCH = ("alloca", "private", "tensor", "poison")


class BlockEnded(Exception):
    """The first block has run to its end."""


@dataclass(frozen=True, slots=True)
class Stream:
    """The reads, or the writes, that one op makes of one allocation."""

    op: Operation
    allocation: Allocation
    start: int
    """The byte at which the op's window on the allocation starts."""
    is_load: bool
    is_atomic: bool


@dataclass(slots=True)
class Visit:
    """One way in which the threads of the block made an access."""

    starts: Array
    """By wave, piece and lane, the first byte in the allocation."""
    piece: int
    """The bytes that follow each other in a thread."""
    times: int = 0


@dataclass(slots=True)
class Recording:
    visits: defaultdict[Stream, dict[int, Visit]] = field(default_factory=lambda: defaultdict(dict))
    threads: Counter[Block | None] = field(default_factory=Counter)
    """How many times a thread has run each block of ops."""
    waves: Counter[Block | None] = field(default_factory=Counter)
    apart: set[Operation] = field(default_factory=set)
    """The ops that ran for some threads at a time, though those would be together on a GPU."""


def _by_thread(access: Access, threads: Threads) -> tuple[Array, Array]:
    """For each scalar of an access, its thread's number and its first byte."""
    buffer, numbers, addresses = access.buffer, threads.number, access.addresses
    if isinstance(addresses, slice):
        addresses = np.arange(*addresses.indices(buffer.length))
    bytes_ = np.asarray(addresses, np.int64).ravel() * buffer.data.itemsize + buffer.start
    if access.rows is None:
        return numbers.repeat(len(bytes_)), np.tile(bytes_, len(numbers))
    numbers = numbers[access.rows]
    return numbers.repeat(len(bytes_) // max(len(numbers), 1)), bytes_


def _visit(numbers: Array, bytes_: Array, scalar: int, threads: Threads) -> Visit:
    """Cuts what each thread reaches into the longest pieces that are contiguous in all."""
    grid, order = threads.grid, np.argsort(numbers, kind="stable")
    numbers, bytes_ = numbers[order], bytes_[order]
    breaks = np.flatnonzero((np.diff(bytes_) != scalar) | (np.diff(numbers) != 0)) + 1
    run = int(np.gcd.reduce(breaks, initial=len(bytes_)))
    numbers, bytes_ = numbers[::run], bytes_[::run]
    pieces = np.arange(len(numbers)) - np.searchsorted(numbers, numbers)
    starts = np.full((grid.waves, int(pieces.max()) + 1, grid.wave_size), IDLE)
    starts[numbers // grid.wave_size, pieces, numbers % grid.wave_size] = bytes_
    return Visit(starts[(starts != IDLE).any(axis=(1, 2))], run * scalar)


class Recorder(Listener, Observer):
    """Lets only the first block of a launch run the kernel, and then raises `BlockEnded`."""

    def __init__(self, kernel: Operation) -> None:
        self.recording = Recording()
        self._entry = kernel.regions[0].blocks[0]
        self._pending: defaultdict[tuple[Stream, int], list[tuple[Array, Array]]] = defaultdict(list)
        self._addresses = 0

    def attach(self, machine: Machine) -> None:
        super().attach(machine)
        machine.heap.monitor.observers.append(self)

    def observe(self, access: Access) -> None:
        op, threads, allocation = self.machine.heap.monitor.op, self.machine.threads, access.buffer.allocation
        if op and threads and allocation.kind not in _IN_REGISTERS_OR_SCRATCH:
            stream = Stream(op, allocation, access.buffer.start, access.data is None, access.is_atomic)
            self._pending[stream, access.buffer.data.itemsize].append(_by_thread(access, threads))

    def _gather(self, threads: Threads) -> None:
        """An op may run for one thread after the other, so its accesses are put together when it has ended."""
        for (stream, scalar), parts in self._pending.items():
            numbers, bytes_ = (np.concatenate(each) for each in zip(*parts, strict=True))
            if not len(bytes_):
                continue
            visits, digest = self.recording.visits[stream], hash(numbers.tobytes() + bytes_.tobytes())
            if digest not in visits:
                visits[digest] = _visit(numbers, bytes_, scalar, threads)
                self._addresses += visits[digest].starts.size
            visits[digest].times += 1
            if threads.alone_in:
                self.recording.apart.add(stream.op)
        self._pending.clear()
        if self._addresses > MOST_ADDRESSES:
            raise LimitReached("the run has too many addresses")

    def wrap_step(self, op: Operation, step: Step) -> Step:
        def gathering(frame: Frame) -> Any:
            outcome = step(frame)
            if self._pending and self.machine.threads:
                self._gather(self.machine.threads)
            return outcome

        return step if op.has_trait(Trait.PURE) else gathering

    def wrap_block(self, block: Block, run: Step) -> Step:
        def counted(frame: Frame) -> Any:
            if threads := self.machine.threads:
                self.recording.threads[block] += len(threads)
                self.recording.waves[block] += 1 + int(np.count_nonzero(np.diff(threads.wave)))
            return run(frame)

        def first_block_only(frame: Frame) -> Any:
            everyone = self.machine.threads
            assert everyone
            with everyone.part(slice(everyone.grid.block_size)).running():
                outcome = counted(frame)
                while isinstance(outcome, Jump):
                    outcome = outcome.follow(self.machine, frame)
            raise BlockEnded

        return first_block_only if block is self._entry else counted
