"""Which op made an access, in which trips of which loops."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from mlirvec.interpreter.core.storage import Access, Allocation
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.ir.operations import Block, Operation

Trail = tuple[tuple[Operation | Block, Any], ...]
"""From the outside in: each call, with None; each loop or header of one, with its trip from 0 or its indices."""


class Kind(Enum):
    READ = "read"
    WRITE = "write"
    ATOMIC_READ = "atomic read"
    ATOMIC_WRITE = "atomic write"
    OVERWRITTEN = "earlier write"
    """A write whose value is gone, so that a later one cannot be excused for being the same."""

    @staticmethod
    def of(access: Access) -> "Kind":
        if access.data is None:
            return Kind.ATOMIC_READ if access.is_atomic else Kind.READ
        return Kind.ATOMIC_WRITE if access.is_atomic else Kind.WRITE

    __hash__ = object.__hash__


CONFLICTS = {
    Kind.READ: (Kind.WRITE, Kind.ATOMIC_WRITE),
    Kind.ATOMIC_READ: (Kind.WRITE,),
    Kind.ATOMIC_WRITE: (Kind.WRITE, Kind.READ),
    Kind.WRITE: (Kind.READ, Kind.ATOMIC_WRITE, Kind.ATOMIC_READ, Kind.WRITE, Kind.OVERWRITTEN),
}
"""For an access, the earlier ones that must be ordered before it. Two plain writes need that only if they differ."""


@dataclass(eq=False, slots=True)
class Event:
    """One run of an op, by however many threads."""

    op: Operation
    trail: Trail
    number: int = 0
    """In the order of the run, from 1, once it has made an access."""


class Events:
    def __init__(self) -> None:
        self.current: Event | None = None
        self.trail: Trail = ()
        self.next_number = 1
        self.by_number: dict[int, Event] = {}

    def now(self) -> int:
        event = self.current
        assert event
        if not event.number:
            event.number = self.next_number
            self.next_number += 1
        self.by_number[event.number] = event
        return event.number


@dataclass(eq=False, slots=True)
class Conflict(Exception):
    """The access that is being made races with an earlier one."""

    allocation: Allocation
    byte: int
    kind: Kind
    earlier_kind: Kind
    earlier: Event
    thread: Threads | None = None
    """The one that makes this access, in a launch."""
    earlier_serial: int | None = None
    """Of the other thread, if the race is between threads."""
    weak_barrier: Operation | None = None
    """One between the two that does not fence this memory."""
    loop: Operation | None = None
    """If the race is between its iterations."""
