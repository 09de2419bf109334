"""All rows in one table, and the reading of a file under it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from mlirvec.dialects.foreign import foreign_check
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.op_table import OpTable
from mlirvec.ir.operations import Operation
from mlirvec.ir.program import Program
from mlirvec.ir.rows import Row
from mlirvec.ir.units import Dialects
from mlirvec.syntax.source import Source

_HOMES = {
    "vector": "vector_shapes vector_compute vector_memory vector_legacy gpu",
    "llvm": "vector_legacy",
    "arith": "arith",
    "math": "math",
    "index": "index",
    "builtin": "control",
    "func": "control",
    "cf": "control",
    "ub": "control",
    "scf": "scf",
    "memref": "memref memref_views",
    "tensor": "tensor",
    "affine": "affine",
    "gpu": "gpu gpu_host",
    "amdgpu": "amdgpu amdgpu_matrix",
    "linalg": "linalg",
    "spirv": "spirv_structure spirv spirv_builtins",
}

ROWS: OpTable[Row] = OpTable(
    "mlirvec.dialects", _HOMES, lambda module: {name: row for row in module.ROWS for name in (row.name, *row.aliases)}
)
"""By every name that an op has."""


@cache
def _linter() -> Callable[[Sequence[Operation]], Iterable[Diagnostic]]:
    from mlirvec.dialects.lints import lint

    return lint


DIALECTS = Dialects(ROWS, foreign_check(ROWS), lambda ops: _linter()(ops))
_WITHOUT_LINTS = Dialects(ROWS, DIALECTS.check_foreign, lambda ops: ())


def read_program(source: Source, previous: Program | None = None) -> Program:
    return Program(source, DIALECTS, previous)


def read_to_run(source: Source) -> Program:
    """With every error, but without the lints, which a run or a lowering does not show."""
    return Program(source, _WITHOUT_LINTS)
