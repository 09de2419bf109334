"""Row families for the ops that work lane by lane."""

from collections.abc import Sequence

from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.spellings import Spelling
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import ShapedType, Type, VectorType, element_of, shapes_agree, with_element

ROUNDING = Property(
    "roundingmode",
    decoders.enumeration("to_nearest_even downward upward toward_zero to_nearest_away"),
    None,
    "rounding",
)


def uniform(
    operands: str,
    constraint: str,
    docs: dict[str, str],
    *properties: Property,
    spellings: Sequence[Spelling] = (),
    traits: Trait = Trait.ELEMENTWISE,
) -> list[Row]:
    """Ops whose operands and result have one type."""
    signature = ", ".join(f"{name}: =result" for name in operands.split()) + f" -> result: {constraint}"
    return [
        Row(
            name,
            doc,
            signature,
            "result",
            properties,
            spellings=spellings,
            traits=traits,
        )
        for name, doc in docs.items()
    ]


def _shape(type_: Type) -> object:
    if not isinstance(type_, ShapedType):
        return None
    return type(type_), type_.ranked, type_.shape, type_.scalable if isinstance(type_, VectorType) else None


def check_same_shape(op: Operation, first: str, second: str, exactly: bool = True) -> None:
    """Checks that two groups have one shape. Without `exactly`, a `?` goes with any size."""
    have, other = op.type(first), op.type(second)
    if _shape(have) == _shape(other):
        return
    same_kind = type(have) is type(other) and not isinstance(have, VectorType)
    if not exactly and same_kind and isinstance(have, ShapedType) and shapes_agree(have, op.shaped(second)):
        return
    message = (
        f"{op.name} works lane by lane, so with {have} the {second} is {with_element(have, element_of(other))},"
        f" not {other}"
    )
    raise Violation("operand-shape", message, second)
