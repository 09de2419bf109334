"""Evaluators of the intrinsics on flat matrices."""

from typing import Any

from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, move
from mlirvec.numerics.reductions import reduce
from mlirvec.numerics.scalar_functions import combiner


def matrix_order(site: Site) -> Any:
    return "C" if site.machine.settings.row_major_matrices else "F"


@evaluates("llvm.intr.matrix.transpose")
def _flat_transpose(site: Site, matrix: Lanes) -> Lanes:
    order = matrix_order(site)
    return move(lambda data: data.reshape(site["rows"], site["columns"], order=order).T.ravel(order), matrix)


@evaluates("llvm.intr.matrix.multiply")
def _matrix_multiply(site: Site, lhs: Lanes, rhs: Lanes) -> Lanes:
    stored, order = format_of(site.op.type("result")), matrix_order(site)
    rows, inner, columns = site.machine.heap.check_size([site["lhs_rows"], site["lhs_columns"], site["rhs_columns"]])
    lhs = move(lambda data: data.reshape(rows, inner, 1, order=order), lhs)
    rhs = move(lambda data: data.reshape(1, inner, columns, order=order), rhs)
    return move(lambda data: data.ravel(order), reduce("add", stored, combiner("mul", stored)(lhs, rhs), [1], None))
