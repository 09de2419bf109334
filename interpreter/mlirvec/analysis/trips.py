"""Follows the loops of a run, to tell when each is in the trip that the user wants to see."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mlirvec.ir.operations import Block, Operation
from mlirvec.ir.schema.traits import Trait

ChosenTrips = Mapping[Operation, int]
"""For some loops a trip, from 0. For all others it is the first."""


def starts_trip(block: Block) -> bool:
    """Of a loop with a condition, that is the block of the condition."""
    owner = block.region.op
    return owner.has_trait(Trait.LOOP) and block in owner.regions[0].blocks[:1]


def counts_as_trip(block: Block) -> bool:
    owner = block.region.op
    return owner.has_trait(Trait.LOOP) and block in owner.regions[-1].blocks[:1]


class Trips:
    def __init__(self, chosen: ChosenTrips | None = None) -> None:
        self._chosen = chosen or {}
        self._started: dict[Operation, int] = {}
        self._elsewhere: set[Operation] = set()

    @property
    def are_chosen(self) -> bool:
        """Whether every running loop is in its chosen trip."""
        return not self._elsewhere

    @contextmanager
    def running(self, loop: Operation) -> Iterator[None]:
        self._started[loop] = 0
        try:
            yield
        finally:
            del self._started[loop]
            self._elsewhere.discard(loop)

    def start_trip(self, loop: Operation) -> None:
        if (trip := self._started.get(loop)) is not None:
            self._started[loop] += 1
            (self._elsewhere.discard if trip == self._chosen.get(loop, 0) else self._elsewhere.add)(loop)
