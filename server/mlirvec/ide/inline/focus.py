"""Which block, wave and loop trips of a function the user looks at."""

from dataclasses import dataclass, replace
from typing import Literal

from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait

Axis = Literal["block", "wave", "trip"]


def loops_of(function: Operation) -> list[Operation]:
    return [op for op in function.walk() if op.has_trait(Trait.LOOP)]


@dataclass(frozen=True, slots=True)
class Focus:
    """All count from 0."""

    block: int = 0
    wave: int = 0
    trips: tuple[tuple[int, int], ...] = ()
    """Pairs of a loop and its trip. A loop goes by its place among the function's, which outlives most edits."""

    def trips_in(self, function: Operation) -> dict[Operation, int]:
        loops = loops_of(function) if self.trips else []
        return {loops[place]: trip for place, trip in self.trips if place < len(loops)}

    def with_trip(self, function: Operation, loop: Operation, trip: int) -> "Focus":
        trips = dict(self.trips) | {loops_of(function).index(loop): trip}
        return replace(self, trips=tuple(sorted(each for each in trips.items() if each[1])))
