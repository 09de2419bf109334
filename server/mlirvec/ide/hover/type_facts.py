"""What a type, a map or an op's shapes come to, in words."""

import math

from mlirvec.base.wording import count, joined
from mlirvec.dialects.vector.contractions import iteration_space
from mlirvec.dialects.vector.memory import transfer_mask
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import ShapedType, Type, VectorType, element_of, product, show_dimension, width_of

_REGISTER_BITS = 32
# By whether a loop indexes the lhs, the rhs and the accumulator.
_LOOP_ROLES = {
    (True, True, True): "batch",
    (True, False, True): "M",
    (False, True, True): "N",
    (True, True, False): "K",
}


def size_of(type_: Type) -> str:
    """Gives the size of the type in words, or an empty text if it is not known."""
    elements = (product(type_.shape) if type_.ranked else None) if isinstance(type_, ShapedType) else 1
    width = width_of(element_of(type_))
    if not elements or not width:
        return ""
    bits = elements * width
    facts = [count(bits, "bit"), count(math.ceil(bits / 8), "byte")]
    if isinstance(type_, ShapedType):
        facts.insert(0, count(elements, "lane" if isinstance(type_, VectorType) else "element"))
    if isinstance(type_, VectorType) or not isinstance(type_, ShapedType):
        facts.append(count(math.ceil(bits / _REGISTER_BITS), f"{_REGISTER_BITS}-bit register") + " if packed")
    return ", ".join(facts) + (", each times vscale." if isinstance(type_, VectorType) and type_.is_scalable else ".")


def effect_of(map_: AffineMap) -> str:
    inputs = count(map_.dimensions, "dimension") + f" and {count(map_.symbols, 'symbol')}" * bool(map_.symbols)
    text, kept = f"From {inputs} to {count(len(map_.results), 'result')}", list(map_.selected)
    zeros = [number for number, result in enumerate(map_.results) if str(result) == "0"]
    if len(kept) + len(zeros) != len(map_.results) or len(set(kept)) != len(kept):
        return f"{text}."
    dropped = [f"d{axis}" for axis in range(map_.dimensions) if axis not in kept]
    effects = [
        f"drops {joined(dropped)}" * bool(dropped),
        f"puts them in the order {joined(f'd{axis}' for axis in kept)}" * (kept != sorted(kept)),
        f"gives 0 for result {joined(zeros)}, which a transfer takes as a broadcast" * bool(zeros),
    ]
    return f"{text}: it {', and '.join(filter(None, effects)) or 'is the identity'}."


def shapes_of(op: Operation) -> str:
    """Says what the op's shapes come to. For most ops the text is empty."""
    if op.broken:
        return ""
    if op.kind in ("vector.transfer_read", "vector.transfer_write"):
        return f"A mask for it is `{transfer_mask(op)}`."
    if op.kind != "vector.contract":
        return ""
    sizes: dict[str, list[str]] = {}
    for loop, dimension in enumerate(iteration_space(op)):
        lhs, rhs, acc = (loop in indexing.selected for indexing in op["indexing_maps"])
        sizes.setdefault(_LOOP_ROLES.get((lhs, rhs, acc), "reduced on one side"), []).append(show_dimension(dimension))
    order = [*_LOOP_ROLES.values(), "reduced on one side"]
    return ", ".join(f"{role} = {' x '.join(sizes[role])}" for role in order if role in sizes) + "."
