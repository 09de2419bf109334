"""The `amdgpu` ops that reach buffers and LDS."""

from dataclasses import replace

from mlirvec.dialects.amdgpu.types import TWO_PLACES, check_space, lanes_of, one_of
from mlirvec.dialects.shared.checks import (
    all_of,
    check_indices,
    check_same_element,
    check_type,
)
from mlirvec.dialects.shared.properties import flag, i32
from mlirvec.ir.attributes import OpaqueAttribute, StridedLayout
from mlirvec.ir.diagnostics import Diagnostic, Violation
from mlirvec.ir.layouts import row_major
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.spellings import OpText, newer, newer_attribute
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import UNKNOWN, Type, element_of, width_of

_TRANSPOSED_LANES = {4: 16, 6: 16, 8: 8, 16: 4}
_BUFFER_PROPERTIES = [Property("boundsCheck", decoders.boolean, True), i32("indexOffset", default=0)]
_BUFFER = "base: memref, indices*: i32, offset?: i32"


def _verify_buffer(op: Operation) -> None:
    check_space(op, "base", "global")
    check_indices(op)
    if op.kind.rpartition("_")[2] not in ("smax", "umin"):
        check_same_element(op, "base", "value")


def _old_value(op: Operation) -> list[Type]:
    """Up to MLIR 22 only the compare-and-swap has a result."""
    return [op.type("value")] if op.results or op.types.get("old") else []


def _atomic_result(op: Operation, text: OpText) -> Diagnostic | None:
    return newer(f"a result of {op.name}", op.results[0].span) if op.results else None


def _atomic(name: str, doc: str, types: str) -> Row:
    return Row(
        f"amdgpu.raw_buffer_atomic_{name}", doc, f"value: any, {_BUFFER} -> old?: any", "value base indices",
        _BUFFER_PROPERTIES, derive={"old": _old_value}, verify=all_of(one_of(value=types), _verify_buffer),
        spellings=[_atomic_result], traits=Trait.ATOMIC,
    )  # fmt: skip


def _verify_buffer_cast(op: Operation) -> None:
    source = op.memref("source")
    layout = source.layout
    if op["resetOffset"] and isinstance(layout, StridedLayout):
        layout = (
            None
            if replace(layout, offset=0) == row_major(source.shape) and None not in layout.strides
            else replace(layout, offset=0)
        )
    elif op["resetOffset"] and layout is not None:
        raise Violation("layout", f"the offset of {source} cannot be reset, since it has no strides", "source")
    check_type(
        op, "result", replace(source, layout=layout, space=OpaqueAttribute("#amdgpu.address_space", "<fat_raw_buffer>"))
    )


def _verify_gather_to_lds(op: Operation) -> None:
    check_same_element(op, "source", "destination")
    moved = op["transferType"] or UNKNOWN
    bits = lanes_of(moved) * width_of(element_of(moved))
    if bits not in (8, 16, 32, 96, 128):
        raise Violation("cast-width", f"a lane moves 8, 16, 32, 96 or 128 bits, but {moved} has {bits}", op.annotation)
    check_space(op, "source", "global", "fat_raw_buffer")
    check_space(op, "destination", "workgroup")
    layout = op.memref("destination").layout
    if (
        isinstance(layout, StridedLayout)
        and layout.strides[-1:] not in ((), (1,))
        and op.memref("destination").shape[-1] != 1
    ):
        raise Violation("layout", "the last dimension of the destination must be contiguous", "destination")


def _take_transfer_type(op: Operation) -> None:
    if not op.generic:
        op.properties["transferType"] = op.written.pop(0).type


def _verify_transpose_load(op: Operation) -> None:
    check_space(op, "base", "workgroup")
    result = op.vector("result")
    if _TRANSPOSED_LANES.get(width_of(result.element)) != result.lanes:
        message = f"this loads 16 elements of 4 or 6 bits, 8 of 8 bits or 4 of 16 bits, not {result}"
        raise Violation("type-kind", message, "result")


ROWS = [
    Row(
        "amdgpu.raw_buffer_load", "Reads through a buffer descriptor; out of bounds gives zeros.",
        f"{_BUFFER} -> value: any", "base indices value",
        _BUFFER_PROPERTIES, verify=_verify_buffer, traits=Trait.LOAD,
    ),
    Row(
        "amdgpu.raw_buffer_store", "Writes through a buffer descriptor; out of bounds does nothing.",
        f"value: any, {_BUFFER} ->", "value base indices",
        _BUFFER_PROPERTIES, verify=_verify_buffer, traits=Trait.STORE,
    ),
    _atomic("fadd", "Adds a float into a buffer in one step.", "f32 2xf16/bf16"),
    _atomic("fmax", "Keeps the larger float in a buffer, in one step.", "f32/f64"),
    _atomic("smax", "Keeps the larger signed integer in a buffer, in one step.", "i32"),
    _atomic("umin", "Keeps the smaller unsigned integer in a buffer, in one step.", "i32"),
    Row(
        "amdgpu.raw_buffer_atomic_cmpswap", "Replaces a buffer's element if it equals another, and gives the old one.",
        f"source@value: =value, compared@value: =value, {_BUFFER} -> value: any", "value base indices",
        _BUFFER_PROPERTIES, verify=_verify_buffer, traits=Trait.ATOMIC,
    ),
    Row(
        "amdgpu.fat_raw_buffer_cast", "Views a memref through a buffer descriptor.",
        "source: memref, valid_bytes?: i64, swizzle_stride?: i14 -> result: memref", "source result",
        [flag("resetOffset", "reset_offset"), Property("boundsCheck", decoders.boolean, True, "bounds_check")],
        verify=_verify_buffer_cast, traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.gather_to_lds", "Copies a few bytes for each lane from global memory straight into LDS.",
        f"{TWO_PLACES} ->", "source destination", [Property("transferType", decoders.type_, None)],
        prepare=_take_transfer_type, verify=_verify_gather_to_lds, spellings=[newer_attribute("async")],
        traits=Trait.READS | Trait.WRITES | Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.transpose_load", "Reads a tile from LDS, transposed across the lanes.",
        "base: memref, indices*: index -> result: nd_vector", "base result", verify=_verify_transpose_load,
        traits=Trait.READS | Trait.CROSS_THREAD,
    ),
]  # fmt: skip
