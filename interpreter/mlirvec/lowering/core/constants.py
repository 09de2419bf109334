"""The interpreter's values as LLVM constants and as bytes."""

import math
from typing import Any

import numpy as np

from mlirvec.ir.types import Type
from mlirvec.lowering.core.representation import Rows, Types
from mlirvec.lowering.llvm.code import Reg, constant, vector_of
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import format_of, from_pattern, to_pattern
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Array, Lanes


def _patterns(value: Lanes, type_: Type) -> Array:
    stored = format_of(type_)
    return np.ravel(integer_format(stored.width).unsigned(to_pattern(np.asarray(value.data), stored)))


def constant_scalars(types: Types, value: Lanes, type_: Type) -> list[Reg]:
    like = Reg(types.element(type_), 0)
    if isinstance(value.data, np.signedinteger) and not like.is_float:
        return [constant(like.element, int(value.data) % (1 << format_of(type_).width))]
    patterns = _patterns(value, type_).tolist()
    if not like.is_float:
        return [constant(like.element, pattern) for pattern in patterns]
    with np.errstate(all="ignore"):
        numbers = np.ravel(widened(value.data)).tolist()
    return [
        like._replace(name=f"bitcast (i{like.width} {pattern} to {like.element})")
        if math.isnan(number)
        else constant(like.element, number)
        for number, pattern in zip(numbers, patterns, strict=True)
    ]


def constant_rows(types: Types, value: Lanes, type_: Type) -> Rows:
    model, scalars = types.poison(type_), constant_scalars(types, value, type_)
    if lanes := model.rows[0].lanes:
        scalars = [vector_of(scalars[start : start + lanes]) for start in range(0, len(scalars), lanes)]
    return Rows(model.shape, scalars)


def to_bytes(types: Types, value: Lanes, type_: Type) -> bytes:
    """The bytes of the lanes, as they lie in memory."""
    size, patterns = types.stored(type_).width // 8, _patterns(value, type_)
    if size <= 8:
        return patterns.astype(f"<u{size}").tobytes()
    return b"".join(pattern.to_bytes(size, "little") for pattern in patterns.tolist())


def from_bytes(types: Types, raw: bytes, type_: Type) -> Array:
    size, stored = types.stored(type_).width // 8, format_of(type_)
    patterns: Any
    if size <= 8:
        patterns = np.frombuffer(raw, f"<u{size}")
    else:
        patterns = np.array([int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)], object)
    return from_pattern(integer_format(stored.width).wrap(patterns), stored)
