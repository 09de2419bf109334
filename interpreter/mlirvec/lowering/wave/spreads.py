"""How a whole vector lies across the lanes of a wave: an instruction's layout, repeated over the vector's tiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from mlirvec.amdgpu.matrix.fitting import Fit
from mlirvec.amdgpu.matrix.layouts import AXES, weighted
from mlirvec.interpreter.core.memory import row_major_strides
from mlirvec.numerics.lanes import Shape

LHS, RHS, ACC = range(3)


class LaneTerm(NamedTuple):
    """`lane // weight % size * step`, along one dimension."""

    dimension: int
    weight: int
    size: int
    step: int


@dataclass(frozen=True, slots=True)
class Spread:
    """A lane's element in some slot has the index of that slot, plus the lane's terms."""

    terms: tuple[LaneTerm, ...]
    slots: tuple[Shape, ...]

    def moved(self, dimensions: Sequence[int | None], start: Sequence[int], steps: Sequence[int] = ()) -> "Spread":
        """Into another vector, from `start` on. Each dimension runs along the given one there, or along none."""
        steps = steps or [1] * len(dimensions)

        def index(slot: Shape) -> Shape:
            moves = list(zip(dimensions, slot, steps, strict=True))
            return tuple(
                first + sum(i * step for to, i, step in moves if to == each) for each, first in enumerate(start)
            )

        terms = (
            term._replace(dimension=to, step=term.step * steps[term.dimension])
            for term in self.terms
            if (to := dimensions[term.dimension]) is not None
        )
        return Spread(tuple(terms), tuple(map(index, self.slots)))

    def reshaped(self, shape: Shape, other: Shape) -> "Spread | None":
        """At equal places in row-major order. None if a lane's terms would carry from one dimension into the next."""
        flat, strides = self.moved([0] * len(shape), [0], row_major_strides(shape)), row_major_strides(other)
        terms = []
        for term in flat.terms:
            dimension = next(each for each, stride in enumerate(strides) if term.step % stride == 0 and other[each] > 1)
            terms.append(term._replace(dimension=dimension, step=term.step // strides[dimension]))
        slots = [
            tuple(place // stride % size for stride, size in zip(strides, other, strict=True))
            for (place,) in flat.slots
        ]
        for dimension, size in enumerate(other):
            reach = sum((term.size - 1) * term.step for term in terms if term.dimension == dimension)
            if reach + max(slot[dimension] for slot in slots) >= size:
                return None
        return Spread(tuple(terms), tuple(slots))

    def indices(self, lane: int) -> Iterator[Shape]:
        """Yields the indices of the elements that a lane holds, slot by slot."""
        for slot in self.slots:
            index = list(slot)
            for term in self.terms:
                index[term.dimension] += lane // term.weight % term.size * term.step
            yield tuple(index)

    def runs(self) -> Iterator[tuple[Shape, int]]:
        """The slots, in groups that follow each other along the last dimension: the first of each, and its length."""
        first, length = self.slots[0], 1
        for slot in self.slots[1:]:
            if slot and slot == (*first[:-1], first[-1] + length):
                length += 1
            else:
                yield first, length
                first, length = slot, 1
        yield first, length


def tiles(fit: Fit, operand: int) -> list[Shape]:
    """Those of an operand, by their step along each loop. Its fragments follow each other in this order."""
    loops = fit.product.indexing[operand]
    counts = [range(steps if loop in loops else 1) for loop, steps in enumerate(fit.steps)]
    return sorted(product(*counts), key=lambda tile: [tile[loop] for loop in loops])


def spread_of(fit: Fit, operand: int, shape: Shape) -> Spread:
    """How the instruction needs an operand of this shape, which may be a matrix laid flat."""
    instruction, loops = fit.instruction, fit.product.indexing[operand]
    layout = list(instruction.layouts.values())[operand]
    digits = [
        (digit, weight) for digit, weight in weighted(layout.lane_digits) if digit.axis in AXES and digit.size > 1
    ]
    in_matrix = Spread(
        tuple(LaneTerm(AXES.index(digit.axis), weight, digit.size, digit.step) for digit, weight in digits),
        tuple(layout.element(0, slot) for slot in range(layout.slots)),
    )
    along = fit.block_loop, fit.k_loop if operand == RHS else fit.m_loop, fit.k_loop if operand == LHS else fit.n_loop
    dimensions = [loops.index(loop) if loop in loops else None for loop in along]
    steps = [{fit.m_loop: instruction.m, fit.n_loop: instruction.n}.get(fit.block_loop, 1), 1, 1]
    extents = fit.tile
    parts = [
        in_matrix.moved(dimensions, [tile[loop] * extents[loop] for loop in loops], steps)
        for tile in tiles(fit, operand)
    ]
    spread = Spread(parts[0].terms, tuple(slot for part in parts for slot in part.slots))
    if len(shape) == len(loops):
        return spread
    return spread.moved([0, 0], [0], row_major_strides([fit.product.sizes[loop] for loop in loops]))
