"""Races between the iterations of parallel loops.

They run one after the other, so a stamp is just an event's number. It races with the present if it lies within a loop
that is running, but before that loop's present iteration. A cell keeps such a stamp for as long as that holds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.storage import Access, Allocation, Observer, by_address
from mlirvec.interpreter.races.events import CONFLICTS, Conflict, Events, Kind
from mlirvec.interpreter.races.shadow import Shadow
from mlirvec.ir.operations import Operation
from mlirvec.numerics.lanes import Array, first_lane

# How to take stamps, and ask if some are true. Python's own numbers are several times as fast for one cell.
_FOR_ONE_CELL: tuple[Any, Any] = np.ndarray.item, bool
_FOR_MANY: tuple[Any, Any] = np.take, np.any


@dataclass(eq=False, slots=True)
class RunningLoop:
    op: Operation
    start: int
    """The number of its first event."""
    iteration_start: int


class IterationRaces(Observer):
    def __init__(self, machine: Machine, events: Events) -> None:
        self._machine, self._events = machine, events
        self._shadows: dict[Allocation, Shadow] = {}
        self.loops: list[RunningLoop] = []
        """The outermost first."""

    def event_numbers(self) -> Iterator[Array]:
        return (stamps for shadow in self._shadows.values() for stamps in shadow.all_stamps())

    def forget(self, allocation: Allocation) -> None:
        self._shadows.pop(allocation, None)

    def _races(self, stamps: Any) -> Any:
        races: Any = False
        for loop in self.loops:
            races = races | (stamps >= loop.start) & (stamps < loop.iteration_start)
        return races

    def observe(self, access: Access) -> None:
        allocation, kind, now = access.buffer.allocation, Kind.of(access), self._events.now()
        if (shadow := self._shadows.get(allocation)) is None:
            shadow = self._shadows[allocation] = Shadow(allocation, access.buffer.data.itemsize)
        cells = shadow.cells(access)
        take, some = _FOR_ONE_CELL if isinstance(cells, int) else _FOR_MANY
        for earlier in CONFLICTS[kind]:
            if (stamps := shadow.stamps.get(earlier)) is None:
                continue
            races = self._races(found := take(stamps, cells))
            if earlier is kind and some(is_recent := found >= self.loops[0].start):
                changes = shadow.changes(access, cells)
                races = races & changes
                self._stamp(shadow.array(Kind.OVERWRITTEN), cells, found, is_recent & changes, take)
            if some(races):
                raise self._conflict(access, shadow, cells, earlier, found, races)
        self._stamp(shadow.array(kind), cells, now, True, take)

    def _stamp(self, stamps: Array, cells: Any, new: Any, where: Any, take: Any) -> None:
        old = take(stamps, cells)
        stamps[cells] = old + (new - old) * (where > self._races(old))

    def _conflict(self, access: Access, shadow: Shadow, cells: Any, kind: Kind, found: Any, races: Any) -> Conflict:
        place, thread = first_lane(races), self._machine.threads
        stamp = int(np.asarray(found)[place])
        if thread:
            rows = by_address(np.arange(len(thread)), cells, access.rows)
            thread = thread.one(int(np.broadcast_to(rows, np.shape(cells))[place]))
        loop = next(loop.op for loop in self.loops if loop.start <= stamp < loop.iteration_start)
        byte = int(np.asarray(cells)[place]) * shadow.cell_bytes
        return Conflict(
            shadow.allocation, byte, Kind.of(access), kind, self._events.by_number[stamp], thread, loop=loop
        )
