"""All rows in one table, and the reading of a file under it."""

from types import ModuleType

from mlirvec.dialects import (
    affine,
    amdgpu,
    amdgpu_matrix,
    arith,
    control,
    gpu,
    gpu_host,
    index,
    linalg,
    math,
    memref,
    memref_views,
    scf,
    tensor,
    vector_compute,
    vector_legacy,
    vector_memory,
    vector_shapes,
)
from mlirvec.dialects.foreign import foreign_check
from mlirvec.dialects.lints import lint
from mlirvec.ir.op_table import OpTable
from mlirvec.ir.program import Program
from mlirvec.ir.rows import Row
from mlirvec.ir.units import Dialects
from mlirvec.syntax.source import Source

_MODULES = (
    vector_shapes, vector_compute, vector_memory, vector_legacy, arith, math, index, control, scf, memref, memref_views,
    tensor, affine, gpu, gpu_host, amdgpu, amdgpu_matrix, linalg,
)  # fmt: skip

ROWS: OpTable[Row] = OpTable()
"""By every name that an op has."""


def _add(*modules: ModuleType) -> None:
    ROWS.update({name: row for module in modules for row in module.ROWS for name in (row.name, *row.aliases)})


def _add_spirv() -> None:
    from mlirvec.dialects import spirv, spirv_builtins, spirv_structure

    _add(spirv_structure, spirv, spirv_builtins)


_add(*_MODULES)
ROWS.defer("spirv", _add_spirv)

DIALECTS = Dialects(ROWS, foreign_check(ROWS), lint)


def read_program(source: Source, previous: Program | None = None) -> Program:
    return Program(source, DIALECTS, previous)
