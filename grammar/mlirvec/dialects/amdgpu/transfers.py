"""The `amdgpu` ops that describe and start tensor transfers between global memory and LDS."""

from mlirvec.dialects.amdgpu.types import TWO_PLACES, check_space, one_of
from mlirvec.dialects.shared.checks import all_of, check_length, check_mixed, check_same_element
from mlirvec.dialects.shared.properties import integers
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.rows import Check, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import DialectType, width_of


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


def _dma_base(name: str, doc: str, result: str) -> Row:
    verify = all_of(_dialect_types(result=result), _verify_dma_base)
    return Row(
        f"amdgpu.{name}",
        doc,
        f"{TWO_PLACES} -> result: any",
        "source destination result",
        verify=verify,
        traits=Trait.DETERMINED,
    )


def _tensor_transfer(name: str, doc: str) -> Row:
    return Row(f"amdgpu.{name}", doc, "operand: any ->", "operand", verify=_dialect_types(operand="tdm_descriptor"))


ROWS = [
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
