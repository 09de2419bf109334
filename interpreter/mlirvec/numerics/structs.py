"""The parts of a `!spirv.struct`, for the interpreter and the lowering alike."""

from collections.abc import Callable, Sequence
from typing import Any

from mlirvec.dialects.spirv.types import members
from mlirvec.ir.types import Type, VectorType
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Struct


def _parts(value: Struct, type_: Type) -> list[Any]:
    """The checks take any two types of one name as equal, so this compares them."""
    if value.types != members(type_):
        raise CannotRun(f"this value was not made as a {type_}")
    return list(value.parts)


def part_of(value: Any, type_: Type, indices: Sequence[int], lane_of: Callable[[Any, int], Any]) -> Any:
    for index in indices:
        if isinstance(type_, VectorType):
            return lane_of(value, index)
        value, type_ = _parts(value, type_)[index], members(type_)[index]
    return value


def with_part(value: Any, type_: Type, indices: Sequence[int], part: Any, with_lane: Callable[..., Any]) -> Any:
    if not indices:
        return part
    index, *rest = indices
    if isinstance(type_, VectorType):
        return with_lane(value, index, part)
    parts = _parts(value, type_)
    parts[index] = with_part(parts[index], value.types[index], rest, part, with_lane)
    return Struct(value.types, tuple(parts))
