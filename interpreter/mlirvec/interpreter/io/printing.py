"""Values as text: as `vector.print` shows them, and in short for hints and traces."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, is_freed
from mlirvec.interpreter.io.pointers import held_type
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import INDEX, IntegerType, ShapedType, Type
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of, scalar_of, to_pattern
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Array, Lanes, Struct, move

POISON = "poison"
BYTES_PER_PRINTED_LANE = 100


def show_float(number: float) -> str:
    """As C's `%g` does."""
    return "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:g}"


def numbers(value: Lanes, type_: Type, signed_index: bool = False) -> Array:
    """What the lanes mean to a reader: floats, or integers with the sign that `vector.print` gives the type."""
    stored, scalar = format_of(type_), scalar_of(type_)
    if isinstance(stored, FloatFormat):
        return widened(value.data)
    unsigned = (isinstance(scalar, IntegerType) and (scalar.sign == "u" or scalar.width == 1)) or (
        scalar == INDEX and not signed_index
    )
    return np.asarray(stored.unsigned(value.data) if unsigned else value.data)


def lane_texts(value: Lanes, type_: Type, as_hex: bool = False, signed_index: bool = False) -> list[str]:
    """In row-major order."""
    stored = format_of(type_)
    if as_hex:
        patterns = integer_format(stored.width).unsigned(to_pattern(value.data, stored))
        texts = [f"0x{pattern:0{-(-stored.width // 4)}X}" for pattern in np.ravel(patterns).tolist()]
    else:
        show: Any = show_float if isinstance(stored, FloatFormat) else str
        texts = list(map(show, numbers(value, type_, signed_index).ravel().tolist()))
    if value.poison is None:
        return texts
    return [POISON if is_poison else text for text, is_poison in zip(texts, value.poison.ravel().tolist(), strict=True)]


def exact_texts(value: Lanes, type_: Type) -> list[str]:
    """With as many digits as tell a float from its neighbours, and `index` with its sign."""
    stored, texts = format_of(type_), lane_texts(value, type_, signed_index=True)
    if not isinstance(stored, FloatFormat):
        return texts
    digits = np.ravel(value.data if stored.is_native else widened(value.data))
    return [text if text == POISON else str(number) for text, number in zip(texts, digits, strict=True)]


def nested(texts: list[str], shape: Sequence[int], opening: str = "( ", closing: str = " )") -> str:
    for axis in reversed(range(len(shape))):
        size, rows = shape[axis], math.prod(shape[:axis])
        texts = [opening + ", ".join(texts[row * size : (row + 1) * size]) + closing for row in range(rows)]
    return texts[0]


def show(value: Any, type_: Type, as_hex: bool = False) -> str:
    """As `vector.print` would; tensors and memrefs as if they were vectors."""
    if isinstance(value, str):
        return value
    if isinstance(value, Struct):
        return "{ " + ", ".join(show(*member, as_hex) for member in zip(value.parts, value.types, strict=True)) + " }"
    if isinstance(value, Operation):
        return f"@{value['sym_name']}"
    if isinstance(value, MemRef):
        type_ = held_type(value, type_)
        if is_freed(value):
            return POISON if value.buffer.allocation.kind == "poison" else "freed memory"
        value = value.read_all()
    is_scalar = not value.shape and not isinstance(type_, ShapedType)
    return nested(lane_texts(value, type_, as_hex), () if is_scalar else value.shape or (1,))


def summary(value: Any, type_: Type, most_lanes: int, as_hex: bool = False) -> str:
    """The first lanes only, in square brackets, and `index` with its sign."""
    if isinstance(value, MemRef):
        return f"sizes {list(value.shape)}, strides {list(value.strides)}, offset {value.offset}"
    if not isinstance(value, Lanes):
        return show(value, type_)
    texts = lane_texts(move(lambda data: np.asarray(data).flat[:most_lanes], value), type_, as_hex, signed_index=True)
    if value.data.size <= most_lanes:
        return nested(texts, value.shape, "[", "]")
    return "[" * len(value.shape) + _first_lanes(texts, value.shape) + ", …" + "]" * len(value.shape)


def _first_lanes(texts: list[str], shape: Sequence[int]) -> str:
    pieces = [texts[0]]
    for lane, text in enumerate(texts[1:], 1):
        rows_ended = sum(lane % math.prod(shape[axis:]) == 0 for axis in range(1, len(shape)))
        pieces.append("]" * rows_ended + ", " + "[" * rows_ended + text)
    return "".join(pieces)
