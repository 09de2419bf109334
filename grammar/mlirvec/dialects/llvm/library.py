"""Recognises the library functions that lowered code declares, by their names and types."""

import re

from mlirvec.dialects.llvm.stand_ins import as_op
from mlirvec.dialects.llvm.types import is_float
from mlirvec.dialects.table import ROWS as ALL_ROWS
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import F32, F64, I32, INDEX, FloatType, IntegerType, Type

RUNNER_MEMREFS: dict[str, Type] = {
    **{name.upper(): FloatType(name) for name in ("f16", "bf16", "f32", "f64")},
    **{f"I{width}": IntegerType(width) for width in (8, 16, 32, 64)},
    "Ind": INDEX,
}
"""The elements that each `printMemref…` takes, by the end of its name."""
_SIGNATURES = {
    "malloc": "(i64) -> !llvm.ptr", "aligned_alloc": "(i64, i64) -> !llvm.ptr", "free": "(!llvm.ptr) -> ()",
    "memrefCopy": "(i64, !llvm.ptr, !llvm.ptr) -> ()", "printString": "(!llvm.ptr) -> ()", "abort": "() -> ()",
    "puts": "(!llvm.ptr) -> ()|(!llvm.ptr) -> i32", "printF16": "(i16) -> ()", "printBF16": "(i16) -> ()",
    "__ockl_get_local_size": "(i32) -> i64", "__ockl_get_num_groups": "(i32) -> i64",
}  # fmt: skip
_PRINTS_MEMREF = re.compile(rf"(_mlir_ciface_)?printMemref(?:Shape)?(?:{'|'.join(RUNNER_MEMREFS)})")
_OTHER_NAMES = {
    "fabs": "math.absf", "pow": "math.powf", "pown": "math.fpowi", "rint": "math.roundeven", "fmod": "arith.remf",
    "fmax": "arith.maxnumf", "fmin": "arith.minnumf",
}  # fmt: skip


def runtime_name(function: Operation) -> str | None:
    """The name of the function of C or of the runner that it declares. All that print a memref are `printMemref`."""
    name, signature = function["sym_name"].removeprefix("_mlir_memref_to_llvm_"), str(function["function_type"])
    name = "malloc" if name == "alloc" and name != function["sym_name"] else name
    if prints := _PRINTS_MEMREF.fullmatch(name):
        return "printMemref" if signature == ("(!llvm.ptr) -> ()" if prints[1] else "(i64, !llvm.ptr) -> ()") else None
    return name if signature in _SIGNATURES.get(name, "").split("|") else None


def library_op(call: Operation, function: Operation) -> Operation | None:
    """A call of C's or of the device library's mathematics, as the op of `math` or `arith` that it came from."""
    name, signature = function["sym_name"], function["function_type"]
    if len(signature.results) != 1 or not is_float(type_ := signature.results[0]) or call["callee"] is None:
        return None
    if device := re.fullmatch(rf"__ocml_(\w+)_{type_}", name):
        name = device[1]
    elif type_ == F32 and name.endswith("f"):
        name = name[:-1]
    elif type_ != F64:
        return None
    row = ALL_ROWS.get(_OTHER_NAMES.get(name, f"math.{name}"))
    if (
        not row
        or Trait.ELEMENTWISE not in row.traits
        or len(row.results) != 1
        or not row.results[0].constraint.accepts(type_)
    ):
        return None
    if row.results[0].relation == "bools(" or signature.inputs != (
        (type_, I32) if name == "pown" else (type_,) * len(row.operands)
    ):
        return None
    op = as_op(call, row.name, None, fastmath=call["fastmathFlags"])
    op.operands = {group.name: [use] for group, use in zip(row.operands, call.operands["operands"], strict=True)}
    op.types = {name: [uses[0].type] for name, uses in op.operands.items()} | {"result": [type_]}
    return op
