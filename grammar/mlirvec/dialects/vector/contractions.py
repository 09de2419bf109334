"""The loops of a contraction."""

from mlirvec.ir.operations import Operation
from mlirvec.ir.types import Dimension


def iteration_space(op: Operation) -> list[Dimension]:
    sizes: dict[int, Dimension] = {}
    for name, indexing in zip(("lhs", "rhs"), op["indexing_maps"], strict=False):
        sizes.update(zip(indexing.selected, op.vector(name).dimensions, strict=True))
    return [sizes[loop] for loop in range(len(op["iterator_types"]))]
