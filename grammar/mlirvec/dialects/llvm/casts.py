"""Which `builtin.unrealized_conversion_cast`s stand between a value and what it is lowered to."""

from typing import Literal

from mlirvec.dialects.llvm.types import ArrayType, PointerType, StructType, is_pointer
from mlirvec.ir.diagnostics import Unreadable
from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import (
    I64,
    INDEX,
    FloatType,
    MemRefType,
    Type,
    VectorType,
    dimensions_of,
    element_of,
    is_scalar,
    width_of,
)

CastKind = Literal["lanes", "to_descriptor", "from_descriptor", "from_members", "to_pointer", "from_pointer"]


def descriptor_type(rank: int, pointer: Type | None = None) -> StructType:
    """The allocated and the aligned pointer, the offset, the sizes and the strides."""
    return StructType((*[pointer or PointerType()] * 2, I64, *[ArrayType(rank, I64)] * (2 if rank else 0)))


def _describes(type_: Type, memref: MemRefType) -> bool:
    if not isinstance(type_, StructType) or not type_.held or isinstance(memref.element, MemRefType):
        return False
    if not memref.ranked:
        return type_.held == (I64, PointerType())
    return is_pointer(type_.held[0]) and type_ == descriptor_type(memref.rank, type_.held[0])


def bare_strides(memref: MemRefType) -> list[int] | None:
    """None unless a pointer alone says all about a memref of this type."""
    try:
        layout = strided_layout(memref) if memref.is_static else None
    except Unreadable:
        return None
    if layout is None or layout.offset != 0 or None in layout.strides:
        return None
    return [stride or 0 for stride in layout.strides]


def _has_same_lanes(source: Type, result: Type) -> bool:
    plain = [type_.plain if isinstance(type_, ArrayType) else type_ for type_ in (source, result)]
    if not all(type_ and (is_scalar(type_) or isinstance(type_, VectorType)) for type_ in plain):
        return False
    (shape, before), (other, after) = ((dimensions_of(type_), element_of(type_)) for type_ in plain if type_)
    # A vector of no dimensions is lowered to one of one lane.
    if (shape or ((1, False),)) != (other or ((1, False),)) or not (is_scalar(before) and is_scalar(after)):
        return False
    floats = isinstance(before, FloatType) + isinstance(after, FloatType)
    return before == after or (
        not floats if INDEX in (before, after) else floats < 2 and width_of(before) == width_of(after)
    )


def cast_kind(op: Operation) -> CastKind | None:
    sources, results = op.types["sources"], op.types["results"]
    if len(results) != 1 or not sources:
        return None
    source, result = sources[0], results[0]
    if len(sources) > 1:
        if not isinstance(result, MemRefType) or not result.ranked or not is_pointer(source):
            return None
        return "from_members" if sources == [source, source, *[I64] * (1 + 2 * result.rank)] else None
    if isinstance(source, MemRefType):
        is_bare = is_pointer(result) and bare_strides(source) is not None
        return "to_pointer" if is_bare else "to_descriptor" if _describes(result, source) else None
    if isinstance(result, MemRefType):
        is_bare = is_pointer(source) and bare_strides(result) is not None
        return "from_pointer" if is_bare else "from_descriptor" if _describes(source, result) else None
    return "lanes" if _has_same_lanes(source, result) else None
