"""Lowerings of the intrinsics on flat matrices."""

import numpy as np

from mlirvec.interpreter.ops.llvm.matrices import matrix_order
from mlirvec.lowering.core.lanes import moved, numbered
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import Rows
from mlirvec.lowering.core.scalars import combine
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.ops.shared.moves import move_lanes
from mlirvec.lowering.ops.shared.reductions import fold, fusing


@lowers("llvm.intr.matrix.multiply")
def _matrix_multiply(site: CodeSite, lhs: Rows, rhs: Rows) -> Rows:
    type_, order = site.op.type("result"), matrix_order(site.interpreted)
    rows, inner, columns = site["lhs_rows"], site["lhs_columns"], site["rhs_columns"]
    operands = [
        (lhs, numbered(lhs.shape).reshape(rows, inner, 1, order=order)),
        (rhs, numbered(rhs.shape).reshape(1, inner, columns, order=order)),
    ]
    flags, kept = fusing(site, type_), [0, 2] if order == "C" else [2, 0]
    result = fold(site, "add", lambda a, b: combine(site, "mul", type_, a, b, flags), operands, kept, None, flags)
    return moved(site.code, result, np.ravel)


lowers("llvm.intr.matrix.transpose")(move_lanes)
