"""The types and memory spaces that `amdgpu` ops take."""

from mlirvec.dialects.shared.kernels import address_space
from mlirvec.ir.attributes import NumberAttribute, OpaqueAttribute
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.rows import Check
from mlirvec.ir.types import Type, VectorType

FP8 = "f8E5M2/f8E4M3FN"
FP8_FNUZ = "f8E5M2FNUZ/f8E4M3FNUZ"
FP6 = "f6E2M3FN/f6E3M2FN"

_NUMBERED_SPACES = {0: "global", 1: "global", 3: "workgroup", 7: "fat_raw_buffer"}
TWO_PLACES = "source: memref, source_indices*: index, destination: memref, destination_indices*: index"
"""The operands of a copy from one memref to another."""


def lanes_of(type_: Type) -> int:
    return type_.lanes if isinstance(type_, VectorType) else 1


def one_of(**choices: str) -> Check:
    """For each group, the types it may have: `f32 4/8xf16/bf16` is f32, or 4 or 8 lanes of f16 or bf16. A choice
    that ends in `!` cannot be scalable."""

    def matches(type_: Type, choice: str) -> bool:
        lengths, _, elements = choice.rstrip("!").rpartition("x")
        if not isinstance(type_, VectorType):
            return not lengths and str(type_) in elements.split("/")
        has_length = type_.rank > 0 and str(type_.lanes) in lengths.split("/")
        return has_length and str(type_.element) in elements.split("/") and not (type_.is_scalable and "!" in choice)

    def check(op: Operation) -> None:
        for group, allowed in choices.items():
            for type_ in op.types[group]:
                if not any(matches(type_, choice) for choice in allowed.split()):
                    shown = ", ".join(
                        f"vector<{choice}>" if "x" in choice else choice for choice in allowed.replace("!", "").split()
                    )
                    raise Violation("type-kind", f"the {group} of {op.name} cannot be {type_}; it takes {shown}", group)

    return check


def check_space(op: Operation, group: str, *allowed: str) -> None:
    """A space of another dialect passes, since it may stand for any of them."""
    memref = op.memref(group)
    space = memref.space
    if isinstance(space, NumberAttribute):
        name = _NUMBERED_SPACES.get(int(space.value), "")
    elif isinstance(space, OpaqueAttribute) and space.name == "#amdgpu.address_space":
        name = space.word
    else:
        name = "global" if space is None else address_space(memref) or allowed[0]
    if name not in allowed:
        raise Violation("memory-space", f"the {group} must be in {' or '.join(allowed)} memory, but is {memref}", group)
