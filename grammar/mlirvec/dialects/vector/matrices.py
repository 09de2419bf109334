"""The matrix intrinsics that took the place of two `vector` ops."""

from mlirvec.dialects.shared.checks import check_same_element
from mlirvec.dialects.shared.properties import i32
from mlirvec.ir.diagnostics import Diagnostic, Doubt, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.rows import FUNCTIONAL, Property, Row
from mlirvec.ir.schema.spellings import OpText, old, renamed
from mlirvec.ir.schema.traits import Trait


def _check_matrix(op: Operation, group: str, rows: str, columns: str) -> None:
    if op.vector(group).lanes != op[rows] * op[columns] or op[rows] < 0:
        message = (
            f"a {op[rows]}x{op[columns]} matrix has {op[rows] * op[columns]} elements, but this is {op.type(group)}"
        )
        raise Doubt(message, group)


def _check_element(op: Operation, first: str, second: str) -> None:
    """MLIR checked this only while the op was one of `vector`."""
    try:
        check_same_element(op, first, second)
    except Violation as violation:
        raise Doubt(violation.message, second) if op.name == op.kind else violation from None


def _verify_matrix_multiply(op: Operation) -> None:
    _check_element(op, "lhs", "rhs")
    _check_element(op, "lhs", "result")
    _check_matrix(op, "lhs", "lhs_rows", "lhs_columns")
    _check_matrix(op, "rhs", "lhs_columns", "rhs_columns")
    _check_matrix(op, "result", "lhs_rows", "rhs_columns")


def _verify_flat_transpose(op: Operation) -> None:
    _check_element(op, "matrix", "result")
    _check_matrix(op, "matrix", "rows", "columns")
    _check_matrix(op, "result", "rows", "columns")


def _upgrade_flat_transpose(op: Operation, text: OpText) -> Diagnostic | None:
    if op.name == op.kind:
        return None
    between = (op.locate("matrix")[1], op.locate("result")[0])
    arrow = [] if op.generic else text.substitute(between, r"\s*->\s*", " into ")
    return old(22, op.name, f"it is {op.kind} now", op.name_span, [text.rename(op.kind), *arrow])


def _sizes(*names: str) -> list[Property]:
    return [i32(name) for name in names]


ROWS = [
    Row(
        "llvm.intr.matrix.multiply", "The product of two matrices, each laid flat in a vector.",
        "lhs: flat_vector, rhs: flat_vector -> result: flat_vector", FUNCTIONAL,
        _sizes("lhs_rows", "lhs_columns", "rhs_columns"), verify=_verify_matrix_multiply,
        aliases=("vector.matrix_multiply",), spellings=[renamed(22, "vector.matrix_multiply")], traits=Trait.DETERMINED,
    ),
    Row(
        "llvm.intr.matrix.transpose", "The transpose of a matrix that is laid flat in a vector.",
        "matrix: flat_vector -> result: flat_vector", "matrix result", _sizes("rows", "columns"),
        verify=_verify_flat_transpose, aliases=("vector.flat_transpose",), spellings=[_upgrade_flat_transpose],
        traits=Trait.MOVES_LANES,
    ),
]  # fmt: skip
