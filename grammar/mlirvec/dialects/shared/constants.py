"""Reads the operands that a constant op gives."""

from mlirvec.ir.attributes import NumberAttribute
from mlirvec.ir.operations import Use
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FloatType


def constant_integer(use: Use) -> int | None:
    """The value, if a constant op gives it directly."""
    op = use.value.op if use.value else None
    if op is None or op.broken or not op.has_trait(Trait.CONSTANT):
        return None
    value = op.attribute("value")
    return int(value.value) if isinstance(value, NumberAttribute) and not isinstance(value.type, FloatType) else None
