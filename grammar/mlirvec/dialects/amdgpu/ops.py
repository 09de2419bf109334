"""The `amdgpu` ops for buffers, LDS, lane exchange and packed floats."""

from dataclasses import replace

from mlirvec.dialects.amdgpu.types import FP6, FP8, FP8_FNUZ, check_space, lanes_of, one_of
from mlirvec.dialects.shared.common import (
    all_of,
    check_indices,
    check_length,
    check_mixed,
    check_same_element,
    check_type,
    flag,
    i32,
    integers,
)
from mlirvec.ir.attributes import UNIT, OpaqueAttribute, StridedLayout
from mlirvec.ir.diagnostics import Diagnostic, Violation
from mlirvec.ir.layouts import row_major
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Check, Property, Row
from mlirvec.ir.schema.spellings import OpText, newer, newer_attribute
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import UNKNOWN, DialectType, Type, element_of, is_scalar, width_of

_DPP_KINDS = (
    "quad_perm row_shl row_shr row_ror wave_shl wave_shr wave_ror wave_rol row_mirror row_half_mirror row_bcast_15"
    " row_bcast_31"
)
_SCHEDULED = (
    "none all non_mem_non_sideffect valu salu mfma_wmma all_vmem vmem_read vmem_write all_ds ds_read ds_write"
    " transcendental"
)
_TRANSPOSED_LANES = {4: 16, 6: 16, 8: 8, 16: 4}
_ANY_FP8 = f"{FP8}/{FP8_FNUZ}"
_BUFFER_PROPERTIES = [Property("boundsCheck", decoders.boolean, True), i32("indexOffset", default=0)]
_BOUND_CONTROL = Property("bound_ctrl", decoders.boolean, False)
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


def _verify_dpp(op: Operation) -> None:
    type_, kind, argument = op.type("result"), op["kind"], op["permArgument"]
    if is_scalar(type_) and width_of(type_) > 64:
        raise Violation("type-kind", f"DPP moves 64 bits at most, not {type_}", "result")
    try:
        if kind == "quad_perm":
            if len(decoders.list_of(decoders.between(0, 3))(argument)) != 4:
                raise ValueError("a list of four lanes")
        elif kind in ("row_shl", "row_shr", "row_ror"):
            decoders.between(1, 15)(argument)
        else:
            decoders.unit(argument)
    except ValueError as error:
        raise Violation("attribute-value", f"the argument of {kind} must be {error}", "kind") from None


def _verify_packed_matrix(op: Operation) -> None:
    source, result = op.vector("source"), op.vector("result")
    if source.shape != result.shape:
        check_type(op, "result", source.with_element(result.element))
    byte, block, is_fp8 = op["firstScaleByte"], op["blockSize"], width_of(source.element) == 8
    if is_fp8:
        fits = block == 32 or (op["firstScaleLane"], byte) in ((0, 0), (16, 2))
    else:
        fits = byte in ((0, 1) if block == 16 else (0, 2))
    if not fits:
        raise Violation(
            "attribute-value", f"blocks of {block} {source.element} cannot start at this scale byte", "firstScaleByte"
        )


def _verify_dma_base(op: Operation) -> None:
    check_same_element(op, "source", "destination")
    check_space(op, "source", "global")
    check_space(op, "destination", "workgroup")
    if width_of(op.memref("source").element) not in (8, 16, 32, 64):
        raise Violation("type-kind", "a tensor transfer moves elements of 8, 16, 32 or 64 bits", "source")


def _verify_descriptor(op: Operation) -> None:
    rank = len(op["global_static_sizes"])
    most = 2 if "indices" in op.operands else 5
    if not 0 < rank <= most:
        raise Violation("rank", f"this transfer has 1 to {most} dimensions, not {rank}", "global_static_sizes")
    for name, group in _DESCRIPTOR_LISTS.items():
        check_length(op, name, rank, "one for each dimension")
        check_mixed(op, name, group)
    if op["global_static_strides"][-1] != 1:
        raise Violation("slice-stride", "the last stride must be 1", "global_static_strides")
    if op.has("barrier"):
        check_space(op, "barrier", "workgroup")


def _dialect_types(**names: str) -> Check:
    def check(op: Operation) -> None:
        for group, name in names.items():
            if op.type(group) != DialectType(f"!amdgpu.{name}"):
                raise Violation("type-kind", f"the {group} must be !amdgpu.{name}, not {op.type(group)}", group)

    return check


_DESCRIPTOR_LISTS = {
    "global_static_sizes": "sizes",
    "global_static_strides": "strides",
    "shared_static_sizes": "shared_sizes",
}
_DESCRIPTOR = (
    "sizes*: index, strides*: index, shared_sizes*: index, mask?: mask16, early_timeout?: i1, pad_amount?: i32,"
    " pad_interval?: i32, barrier?: memref, barrier_indices*: index, global_increment?: index, lds_increment?: i32,"
    " count?: index -> result: any"
)
_DESCRIPTOR_PROPERTIES = [integers(name, group) for name, group in _DESCRIPTOR_LISTS.items()]
_TWO_PLACES = "source: memref, source_indices*: index, destination: memref, destination_indices*: index"
_PACKED_INTO = "destination?: =result -> result: any"


def _index(name: str, last: int) -> list[Property]:
    return [i32(name, decoders.between(0, last), field="index")]


def _dma_base(name: str, doc: str, result: str) -> Row:
    verify = all_of(_dialect_types(result=result), _verify_dma_base)
    return Row(
        f"amdgpu.{name}",
        doc,
        f"{_TWO_PLACES} -> result: any",
        "source destination result",
        verify=verify,
        traits=Trait.DETERMINED,
    )


def _tensor_transfer(name: str, doc: str) -> Row:
    return Row(f"amdgpu.{name}", doc, "operand: any ->", "operand", verify=_dialect_types(operand="tdm_descriptor"))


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
        f"{_TWO_PLACES} ->", "source destination", [Property("transferType", decoders.type_, None)],
        prepare=_take_transfer_type, verify=_verify_gather_to_lds, spellings=[newer_attribute("async")],
        traits=Trait.READS | Trait.WRITES | Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.transpose_load", "Reads a tile from LDS, transposed across the lanes.",
        "base: memref, indices*: index -> result: nd_vector", "base result", verify=_verify_transpose_load,
        traits=Trait.READS | Trait.CROSS_THREAD,
    ),
    Row("amdgpu.lds_barrier", "Waits for all threads of the block, and for their LDS accesses only."),
    Row(
        "amdgpu.sched_barrier", "Lets only the listed kinds of instruction be scheduled across it.",
        properties=[Property("opts", decoders.flags(_SCHEDULED), field="allow")],
    ),
    Row("amdgpu.memory_counter_wait", "Waits until few enough memory operations are in flight."),
    Row(
        "amdgpu.dpp", "The value of a neighbouring lane, by a fixed pattern.",
        "old: =result, source: =result"
        " -> result: any",
        "result",
        [
            Property("kind", decoders.enumeration(_DPP_KINDS)),
            Property("permArgument", decoders.anything, UNIT, "argument"),
            i32("row_mask", default=0xF), i32("bank_mask", default=0xF), _BOUND_CONTROL,
        ],
        verify=_verify_dpp, traits=Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.swizzle_bitmode", "The value of the lane whose number is this one's under three bit masks.",
        "source: =result -> result: lane_value", "result",
        [i32(f"{name}_mask", decoders.integer) for name in ("and", "or", "xor")], traits=Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.permlane_swap", "Swaps values between neighbouring rows of 16 or 32 lanes.",
        "source: =result -> result: lane_value", "result",
        [
            i32("row_length", decoders.among(16, 32)), Property("fetch_inactive", decoders.boolean, False),
            _BOUND_CONTROL,
        ], traits=Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.ext_packed_fp8", "Widens one or two of four packed 8-bit floats.", "source: any -> result: any",
        "source result", _index("index", 3),
        verify=one_of(source=f"{_ANY_FP8} 1/2/3/4x{_ANY_FP8}", result="f32 2xf32!"), traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.scaled_ext_packed", "Widens and scales two packed small floats.", "source: any, scale: f32 ->"
        " result: any",
        "source result", _index("index", 7),
        verify=one_of(source=f"1/2/3/4x{FP8} 1/2/3/4/5/6/7/8xf4E2M1FN", result="2xf32/f16/bf16!"),
        traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.scaled_ext_packed_matrix", "Widens and scales a wave's matrix of small floats.",
        "source: vector, scale: any -> result: vector", "source scale result",
        [
            i32("blockSize", decoders.among(16, 32), field="block_size"),
            i32("firstScaleLane", decoders.among(0, 16), field="first_lane"),
            i32("firstScaleByte", decoders.between(0, 3), field="first_byte"),
        ],
        verify=all_of(
            one_of(source=f"8xf4E2M1FN/{FP8}! 16x{FP6}!", scale="4xf8E8M0FNU!", result="8/16xf32/f16/bf16!"),
            _verify_packed_matrix,
        ),
        traits=Trait.PURE | Trait.WAVE_UNIFORM,
    ),
    Row(
        "amdgpu.packed_trunc_2xfp8", "Rounds two floats into one half of four packed 8-bit floats.",
        f"lhs: f32, rhs?: f32, {_PACKED_INTO}", "lhs result destination", _index("wordIndex", 1),
        verify=one_of(result=f"4x{_ANY_FP8}!"), traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.packed_scaled_trunc", "Scales and rounds two floats into packed small floats.",
        f"source: any, scale: f32, {_PACKED_INTO}", "source result destination", _index("index", 7),
        verify=one_of(source="1/2xf32/f16/bf16", result=f"4x{FP8}! 8xf4E2M1FN!"), traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.packed_stoch_round_fp8", "Rounds a float at random into one of four packed 8-bit floats.",
        f"source: f32, seed: i32, {_PACKED_INTO}", "source result destination", _index("storeIndex", 3),
        verify=one_of(result=f"4x{_ANY_FP8}!"), traits=Trait.DETERMINED,
    ),
    _dma_base("make_dma_base", "Pairs a global and an LDS address for a tensor transfer.", "tdm_base"),
    _dma_base("make_gather_dma_base", "Pairs a global and an LDS address for a gathering transfer.", "tdm_gather_base"),
    Row(
        "amdgpu.make_dma_descriptor", "Describes a tensor transfer between global memory and LDS.",
        f"base: any, {_DESCRIPTOR}", "base result", _DESCRIPTOR_PROPERTIES,
        verify=all_of(_dialect_types(base="tdm_base", result="tdm_descriptor"), _verify_descriptor),
        traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.make_gather_dma_descriptor", "Describes a transfer of the rows that the indices pick.",
        f"base: any, indices: vector, {_DESCRIPTOR}", "base indices result", _DESCRIPTOR_PROPERTIES,
        verify=all_of(
            _dialect_types(base="tdm_gather_base", result="tdm_descriptor"),
            one_of(indices="/".join(map(str, range(1, 9))) + "xi32 " + "/".join(map(str, range(1, 17))) + "xi16"),
            _verify_descriptor,
        ),
        traits=Trait.DETERMINED,
    ),
    _tensor_transfer("tensor_load_to_lds", "Starts the described transfer into LDS."),
    _tensor_transfer("tensor_store_from_lds", "Starts the described transfer out of LDS."),
]  # fmt: skip
