"""What can be said of an op that has no row."""

from collections.abc import Mapping
from functools import cache, lru_cache

from mlirvec.base.wording import did_you_mean, nearest
from mlirvec.ir.checking.verifier import ForeignCheck
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.spellings import OpText, newer_op

COMPLETE_DIALECTS = (
    "vector", "arith", "math", "func", "scf", "cf", "memref", "tensor", "affine", "index", "ub", "amdgpu", "builtin",
    "bufferization",
)  # fmt: skip
"""The dialects of which every op of MLIR 22 has a row, the most used first."""

_NOT_TYPED = ("llvm.", "rocdl.")
"""Passes write these ops, and people seldom do, unless one took the place of another dialect's."""
_NEWER = {
    f"amdgpu.{name}"
    for name in (
        "dot", "ds_async_barrier_arrive", "ds_barrier_arrive", "ds_barrier_init", "ds_barrier_poll_state",
        "ds_barrier_state_init_count", "ds_barrier_state_pending_count", "ds_barrier_state_phase",
        "ds_barrier_state_phase_parity", "global_load_async_to_lds", "global_transpose_load",
        "global_prefetch", "permlane_var", "sparse_wmma",
    )
} | {"gpu.initialize_named_barrier"}  # fmt: skip
_UNCHECKED_GPU = {
    f"gpu.{name}"
    for name in (
        "ballot", "binary", "create_2to4_spmat", "create_bsr", "create_coo", "create_coo_aos", "create_csc",
        "create_csr", "create_dn_tensor", "destroy_dn_tensor", "destroy_sp_mat", "sddmm", "sddmm_buffer_size",
        "set_csr_pointers", "spgemm_copy", "spgemm_create_descr", "spgemm_destroy_descr",
        "spgemm_work_estimation_or_compute", "spmat_get_size", "spmm", "spmm_buffer_size", "spmv", "spmv_buffer_size",
        "subgroup_mma_compute", "subgroup_mma_constant_matrix", "subgroup_mma_elementwise",
        "subgroup_mma_extract_thread_local", "subgroup_mma_insert_thread_local", "subgroup_mma_load_matrix",
        "subgroup_mma_store_matrix",
    )
}  # fmt: skip


def listed_rows(rows: Mapping[str, Row]) -> list[Row]:
    """Each row once, in the order in which a person is shown them: the complete dialects come first."""
    places = {dialect: place for place, dialect in enumerate(COMPLETE_DIALECTS)}
    named = (row for name, row in rows.items() if name == row.name)
    return sorted(named, key=lambda row: places.get(row.name.partition(".")[0], len(places)))


def current_rows(rows: Mapping[str, Row]) -> list[Row]:
    """The ops of MLIR 22 that people write, each once."""
    upstream = (
        row for row in listed_rows(rows) if not row.compiler and (row.aliases or not row.name.startswith(_NOT_TYPED))
    )
    return [row for row in upstream if not row.versions.startswith("up to") and newer_op not in row.spellings]


def foreign_check(rows: Mapping[str, Row]) -> ForeignCheck:
    @cache
    def current_names() -> list[str]:
        return [*(row.name for row in current_rows(rows)), *_UNCHECKED_GPU]

    @lru_cache
    def meant(name: str) -> str | None:
        if "." in name:
            return nearest(name, current_names(), 0.6)
        return nearest(name, (known for known in rows if "." not in known)) or nearest(name, rows, 0.5)

    def check(op: Operation, text: OpText) -> Diagnostic | None:
        dialect, dot, _ = op.name.partition(".")
        if op.name in _NEWER:
            return newer_op(op, text)
        if not dot and not op.generic and all(ancestor.row for ancestor in op.ancestors()):
            # Only inside a foreign op may another dialect's prefix be left out.
            guess = meant(op.name)
            message = f"'{op.name}' is no op: its dialect is missing{did_you_mean(guess)}"
            return Diagnostic("unknown-op", message, op.name_span, suggestion=guess)
        if dot and (dialect in COMPLETE_DIALECTS or (dialect == "gpu" and op.name not in _UNCHECKED_GPU)):
            guess = meant(op.name)
            message = f"MLIR 22 has no {op.name}, so it is not checked{did_you_mean(guess)}"
            suggestion = f'"{guess}"' if guess and op.generic else guess
            return Diagnostic("unknown-op", message, op.name_span, "warning", suggestion=suggestion)
        return None

    return check
