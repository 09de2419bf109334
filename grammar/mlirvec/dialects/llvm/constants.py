"""Constants, and the other ops that make a value out of nothing."""

import math

from mlirvec.dialects.llvm.rows import row
from mlirvec.dialects.llvm.types import ArrayType, StructType, is_unread, part_of, parts_of
from mlirvec.ir.attributes import ArrayAttribute, ElementsAttribute, NumberAttribute, StringAttribute
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I8, Attribute, FloatType, IntegerType, Type, VectorType, is_integer_or_index, width_of


def _check_number(written: Type, type_: Type) -> None:
    """An integer takes the result's width. A float keeps its type, or becomes the integer with its bits."""
    if isinstance(written, FloatType):
        fits = type_ == written or (isinstance(type_, IntegerType) and type_.width == written.width)
    else:
        fits = is_integer_or_index(written) and isinstance(type_, IntegerType)
    if not fits:
        raise Violation("type-kind", f"a value of {written} cannot be a constant of {type_}", "value")


def check_constant(value: Attribute, type_: Type) -> None:
    if is_unread(type_):
        raise Unreadable
    if isinstance(value, NumberAttribute):
        _check_number(value.type, type_)
    elif isinstance(value, StringAttribute):
        if type_ != (wanted := ArrayType(len(value.value.encode(errors="surrogateescape")), I8)):
            raise Violation("type-kind", f"this string is {wanted}, not {type_}", "value")
    elif isinstance(value, ElementsAttribute):
        plain = type_.plain if isinstance(type_, ArrayType) else type_
        if not width_of(value.type.element):
            raise Unreadable
        if not isinstance(plain, VectorType):
            raise Violation("type-kind", f"elements make a vector or an array of numbers, not {type_}", "value")
        size = math.prod(size or 0 for size in value.type.shape)
        if size != plain.lanes and not (plain.is_scalable and len(value.values) == 1):
            raise Violation("element-count", f"there are {size} elements, but {type_} has {plain.lanes}", "value")
        _check_number(value.type.element, plain.element)
    elif isinstance(value, ArrayAttribute):
        if not isinstance(type_, ArrayType | StructType) or parts_of(type_) != len(value.items):
            raise Violation("element-count", f"{type_} is no struct or array of {len(value.items)} parts", "value")
        for index, item in enumerate(value.items):
            check_constant(item, part_of(type_, index))
    else:
        raise Unreadable


ROWS = [
    row(
        "mlir.constant", "A number, a vector, a string or an aggregate, written out.", "-> result: llvm_value",
        "result",
        [Property("value", decoders.anything)], verify=lambda op: check_constant(op["value"], op.type("result")),
        traits=Trait.CONSTANT,
    ),
    row("mlir.poison", "Poison.", "-> result: llvm_value", "result"),
    row("mlir.undef", "A value whose bits are undefined, which shows as poison.", "-> result: llvm_value", "result"),
    row("mlir.zero", "A value whose bits are all zero, such as the null pointer.", "-> result: llvm_value", "result"),
]  # fmt: skip
