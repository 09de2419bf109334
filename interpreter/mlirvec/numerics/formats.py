"""From MLIR's types to how their values are stored."""

from typing import Any

import numpy as np

from mlirvec.ir.types import DialectType, FloatType, ShapedType, Type, is_integer_or_index, width_of
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat, float_format
from mlirvec.numerics.integers import IntegerFormat, integer_format
from mlirvec.numerics.lanes import Array

Format = IntegerFormat | FloatFormat


def scalar_of(type_: Type) -> Type:
    """Through a tensor or memref of vectors too, and through a dialect's type that stands for numbers."""
    while isinstance(type_, ShapedType):
        type_ = type_.element
    plain = type_.plain if isinstance(type_, DialectType) else None
    return scalar_of(plain) if plain else type_


def format_of(type_: Type) -> Format:
    scalar = scalar_of(type_)
    if isinstance(scalar, FloatType):
        return float_format(scalar.name)
    if is_integer_or_index(scalar):
        return integer_format(width_of(scalar))
    raise CannotRun(f"values of type {scalar} cannot be evaluated")


def integers_of(type_: Type) -> IntegerFormat:
    found = format_of(type_)
    assert isinstance(found, IntegerFormat)
    return found


def floats_of(type_: Type) -> FloatFormat:
    found = format_of(type_)
    assert isinstance(found, FloatFormat)
    return found


def dtype_of(type_: Type) -> np.dtype[Any]:
    return format_of(type_).dtype


def to_pattern(data: Array, stored: Format) -> Array:
    """The bits, as an integer of the same width is stored."""
    return stored.to_integers(data) if isinstance(stored, FloatFormat) else data


def from_pattern(pattern: Array, stored: Format) -> Array:
    return stored.from_integers(pattern) if isinstance(stored, FloatFormat) else pattern
