"""Unrolled loops that combine lanes, for reductions and products of matrices."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirvec.ir.types import FloatType, Type, VectorType
from mlirvec.lowering.core.lanes import Picker
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.scalars import combine
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, TooLong
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import Array

Operand = tuple[Rows, Array]
"""A value, and the number of its lane at each point of some loops."""


def fusing(site: CodeSite, type_: Type) -> str:
    """A GPU may fuse the products and sums of a contraction; the host rounds both, as the interpreter does."""
    return "contract" if not site.on_host and isinstance(scalar_of(type_), FloatType) else ""


def fold(
    site: CodeSite, kind: str, term: Callable[..., Reg], operands: Sequence[Operand], kept: Sequence[int],
    start: Rows | None, flags: str = "",
) -> Rows:  # fmt: skip
    """Combines `start` and then the terms along all loops but the kept ones, in row-major order, a row at a time."""
    type_, pickers = site.op.type("result"), [Picker(site.code, value) for value, _ in operands]
    try:
        grids = list(np.broadcast_arrays(*(numbers for _, numbers in operands)))
    except ValueError:
        raise CannotLower("the sizes of the operands differ at this vscale") from None
    shape = tuple(grids[0].shape[loop] for loop in kept)
    if start and start.shape != shape:
        raise CannotLower("the sizes of the operands and the result differ at this vscale")
    reduced = [loop for loop in range(grids[0].ndim) if loop not in kept]
    grids = [np.transpose(grid, [*kept[:-1], *reduced, *kept[-1:]]) for grid in grids]
    if grids[0].size // (shape or (1,))[-1] * (len(operands) * 2) > site.code.MOST_INSTRUCTIONS:
        raise TooLong
    totals = []
    for place, point in enumerate(np.ndindex(shape[:-1])):
        total = start.rows[place] if start else None
        for step in zip(*(grid[point].reshape(-1, (shape or (1,))[-1]).tolist() for grid in grids), strict=True):
            pairs = zip(pickers, step, strict=True)
            is_row = isinstance(type_, VectorType)
            value = term(*(picker.row(lanes) if is_row else picker.scalar(lanes[0]) for picker, lanes in pairs))
            total = combine(site, kind, type_, total, value, flags) if total else value
        assert total
        totals.append(total)
    return Rows(shape, totals)
