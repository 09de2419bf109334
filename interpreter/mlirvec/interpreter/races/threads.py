"""Races between the threads of a launch.

A stamp holds an event's number above a thread's serial. For each kind of access a cell keeps two: the last one, and one
from another wave, best from another block. Any access that races with some earlier one races with one of these two.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.storage import Access, Allocation, Observer, by_address
from mlirvec.interpreter.launch.meetings import ALL_MEMORY
from mlirvec.interpreter.launch.threads import Batch, Threads
from mlirvec.interpreter.races.events import CONFLICTS, Conflict, Events, Kind
from mlirvec.interpreter.races.shadow import Shadow
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import LimitReached
from mlirvec.numerics.lanes import Array, first_lane

_SERIAL_BITS = 34
_SERIAL = (1 << _SERIAL_BITS) - 1
_MOST_EVENTS = 1 << 63 - _SERIAL_BITS
_MOST_WAITING_CELLS = 2_000_000


class _Witnesses(Shadow):
    def __init__(self, allocation: Allocation, cell_bytes: int, wave_size: int) -> None:
        super().__init__(allocation, cell_bytes)
        self._wave_size = wave_size
        self.live: set[Kind] = set()
        """The kinds of which some access may still race."""
        self._waiting: list[tuple[Array, Array]] = []
        """Reads, which need no stamps if a barrier comes before the next write."""
        self._waiting_cells = 0

    def all_stamps(self) -> Iterator[Array]:
        self.stamp_reads()
        return super().all_stamps()

    def split_cells(self, cell_bytes: int) -> None:
        self.stamp_reads()
        super().split_cells(cell_bytes)

    def settle(self) -> None:
        """All accesses so far are ordered before all that follow."""
        self.live.clear()
        self._waiting, self._waiting_cells = [], 0

    def note_read(self, cells: Array, stamps: Array) -> None:
        self.live.add(Kind.READ)
        self._waiting.append((cells, stamps))
        self._waiting_cells += cells.size + 64
        if self._waiting_cells > _MOST_WAITING_CELLS:
            self.stamp_reads()

    def stamp_reads(self) -> None:
        for cells, stamps in self._waiting:
            self.stamp(Kind.READ, cells, stamps)
        self._waiting, self._waiting_cells = [], 0

    def stamp(self, kind: Kind, cells: Array, stamps: Array) -> bool:
        """Gives whether several threads met in a cell."""
        self.live.add(kind)
        last, stamps = self.array((kind, "last")), np.broadcast_to(stamps, cells.shape)
        before = last[cells]
        last[cells] = stamps
        kept = last[cells]
        has_met = bool((kept != stamps).any())
        for rivals in (before, stamps) if has_met else (before,):
            distance = (rivals ^ kept) & _SERIAL
            if (counts := (distance >= self._wave_size) & (rivals != 0)).any():
                other, places, rivals = self.array((kind, "other")), cells[counts], rivals[counts]
                is_far, held = distance[counts] >= MOST_THREADS, other[places]
                is_free = ~is_far & ((held == 0) | ((held ^ kept[counts]) & _SERIAL < MOST_THREADS))
                other[places[is_free]] = rivals[is_free]
                other[places[is_far]] = rivals[is_far]
        return has_met


class ThreadRaces(Observer):
    """For one launch."""

    def __init__(self, machine: Machine, events: Events) -> None:
        self._machine, self._events = machine, events
        self._shadows: dict[Allocation, _Witnesses] = {}
        self._batch: Batch | None = None
        self._fences: dict[str | None, Array] = {}
        """For each block, the lowest stamp after its last barrier on that memory; under None, after any barrier."""
        self._last_barrier: Operation | None = None

    def event_numbers(self) -> Iterator[Array]:
        return (stamps >> _SERIAL_BITS for shadow in self._shadows.values() for stamps in shadow.all_stamps())

    def forget(self, allocation: Allocation) -> None:
        self._shadows.pop(allocation, None)

    def _running(self) -> Threads:
        threads = self._machine.threads
        assert threads
        if (batch := threads.batch) is not self._batch:
            self._batch, self._fences = batch, {space: np.ones(batch.blocks, np.int64) for space in (*ALL_MEMORY, None)}
        if self._events.next_number >= _MOST_EVENTS or (batch.first_block + batch.blocks) * MOST_THREADS > _SERIAL:
            raise LimitReached("this launch is too long for the race check; --no-race-check turns it off")
        return threads

    def pass_barrier(self, op: Operation, fenced: Collection[str]) -> None:
        threads, self._last_barrier = self._running(), op
        for space in (*fenced, None):
            self._fences[space][threads.block_index] = self._events.next_number << _SERIAL_BITS
        if "workgroup" in fenced and threads is threads.batch.everyone:
            for allocation, shadow in self._shadows.items():
                if allocation.kind == "workgroup":
                    shadow.settle()

    def observe(self, access: Access) -> None:
        allocation = access.buffer.allocation
        if allocation.is_constant or allocation.kind == "private" or not np.size(access.addresses):
            return
        threads, kind = self._running(), Kind.of(access)
        if (shadow := self._shadows.get(allocation)) is None:
            shadow = _Witnesses(allocation, access.buffer.data.itemsize, threads.grid.wave_size)
            self._shadows[allocation] = shadow
        cells = np.atleast_1d(shadow.cells(access))
        stamps = by_address(threads.serials, cells, access.rows) | self._events.now() << _SERIAL_BITS
        changes = shadow.changes(access, cells) if kind is Kind.WRITE and kind in shadow.live else True
        for earlier in CONFLICTS[kind]:
            if earlier in shadow.live:
                self._check(access, shadow, cells, stamps, earlier, changes if earlier is kind else True)
        if kind is Kind.READ:
            shadow.note_read(cells, stamps)
            return
        if changes is not True and (lost := changes & (shadow.array((kind, "last"))[cells] != 0)).any():
            shadow.stamp(Kind.OVERWRITTEN, cells[lost], shadow.array((kind, "last"))[cells[lost]])
        if shadow.stamp(kind, cells, stamps) and kind is Kind.WRITE:
            self._check_within(access, shadow, cells, stamps)

    def _check(self, access: Access, shadow: _Witnesses, cells: Array, stamps: Any, earlier: Kind, where: Any) -> None:
        if earlier is Kind.READ:
            shadow.stamp_reads()
        threads = self._running()
        fences = self._fences["workgroup" if shadow.allocation.kind == "workgroup" else "global"]
        fence = by_address(fences[threads.block_index], cells, access.rows)
        for slot in ("last", "other"):
            if (earlier, slot) not in shadow.stamps or not (found := shadow.stamps[earlier, slot][cells]).any():
                continue
            difference = found ^ stamps
            distance = difference & _SERIAL
            is_same_op = (difference == distance) & (distance != 0)
            is_unordered = (distance >= threads.grid.wave_size) & (found >= fence) | (distance >= MOST_THREADS) & (
                found != 0
            )
            if (races := (is_same_op | is_unordered) & where).any():
                place = first_lane(races)
                stamp = np.broadcast_to(stamps, cells.shape)[place]
                raise self._conflict(access, shadow, cells[place], stamp, earlier, found[place])

    def _check_within(self, access: Access, shadow: _Witnesses, cells: Array, stamps: Any) -> None:
        """Threads that write one cell in this very op must agree."""
        order = np.argsort(cells, axis=None, kind="stable")
        data, marks = shadow.written(access, cells)
        cells, stamps, data, marks = (
            np.broadcast_to(each, cells.shape).ravel()[order] for each in (cells, stamps, data & marks, marks)
        )
        differs = (data[1:] != data[:-1]) | (marks[1:] != marks[:-1])
        if (races := np.flatnonzero((cells[1:] == cells[:-1]) & (stamps[1:] != stamps[:-1]) & differs)).size:
            first = races[np.argmin(stamps[races + 1])]
            raise self._conflict(access, shadow, cells[first], stamps[first + 1], Kind.WRITE, stamps[first])

    def _conflict(self, access: Access, shadow: Shadow, cell: Any, stamp: Any, kind: Kind, earlier: Any) -> Conflict:
        threads = self._running()
        thread = threads.one(int(np.searchsorted(threads.serials, stamp & _SERIAL)))
        has_passed = earlier < self._fences[None][thread.block_index[0]]
        return Conflict(
            shadow.allocation, int(cell) * shadow.cell_bytes, Kind.of(access), kind,
            self._events.by_number[int(earlier) >> _SERIAL_BITS], thread, int(earlier) & _SERIAL,
            self._last_barrier if has_passed else None,
        )  # fmt: skip
