"""How MLIR's values are held in LLVM's registers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mlirvec.amdgpu.targets import Target
from mlirvec.dialects.llvm.types import ArrayType, PointerType, StructType
from mlirvec.dialects.shared.kernels import address_space
from mlirvec.ir.attributes import NumberAttribute, OpaqueAttribute, StridedLayout
from mlirvec.ir.diagnostics import Unreadable
from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.types import (
    DialectType,
    FloatType,
    FunctionType,
    MemRefType,
    TensorType,
    Type,
    VectorType,
    element_of,
    is_scalar,
    width_of,
)
from mlirvec.lowering.llvm.code import Code, Reg, i64, pointer_type
from mlirvec.lowering.llvm.indices import row_major
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import Shape, Struct

FLAT, GLOBAL, WORKGROUP, CONSTANT, PRIVATE, FAT_BUFFER = 0, 1, 3, 4, 5, 7
_BUFFER_RESOURCE = 8
_SPACES = {"global": GLOBAL, "workgroup": WORKGROUP, "constant": CONSTANT, "private": PRIVATE}
MOST_DIMENSIONS = 8
"""The highest rank of an unranked memref, which always carries this many sizes and strides."""
MOST_LANES = 1 << 16
# LLVM's text spells out the type of all results for each of them.
_MOST_RETURNED = 2048
_GPU_FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
# Processors differ in what they do to f16 and bf16, and LLVM calls a library for the rest, so those are bits there.
_HOST_FLOATS = {"f32": "float", "f64": "double"}


class CannotLower(Fault):
    code = "cannot-lower"


@dataclass(frozen=True, slots=True)
class Options:
    target: Target | None
    """The GPU to lower for, or None for the host."""
    vscale: int = 1
    wave: bool = False
    """Whether a whole wave works on each contraction."""
    row_major_matrices: bool = False


@dataclass(frozen=True, slots=True)
class Rows:
    """A vector, as one LLVM vector for each run of its last dimension. A scalar or a function is one row, no vector."""

    shape: Shape
    rows: Sequence[Reg]

    @property
    def reg(self) -> Reg:
        (only,) = self.rows
        return only

    def each(self, function: Callable[..., Reg], *others: "Rows") -> "Rows":
        """Applies a function to the rows of this and of the others, one by one."""
        return Rows(self.shape, list(map(function, self.rows, *(other.rows for other in others))))


def scalar(reg: Reg) -> Rows:
    return Rows((), [reg])


def regs(values: Sequence[Rows]) -> list[Reg]:
    return [value.reg for value in values]


@dataclass(frozen=True, slots=True)
class View:
    """A memref. Offset and strides count elements, and an element that is a vector has no padding."""

    pointer: Reg
    offset: Reg
    sizes: Sequence[Reg]
    strides: Sequence[Reg]
    element: Type
    rank: Reg | None = None
    """The rank at run time, which only an unranked memref has."""


def stored_as(like: Reg) -> Reg:
    """The type that a value has in memory, where an integer takes a power of two of bytes, in a vector too."""
    return like.of(f"i{max(8, 1 << (like.width - 1).bit_length())}") if like.element[0] == "i" else like


def layout_of(type_: MemRefType) -> StridedLayout:
    try:
        layout = strided_layout(type_)
    except Unreadable:
        layout = None
    if layout is None:
        raise CannotLower(f"the layout of {type_} has no strides")
    return layout


def _leaves(type_: Type) -> int:
    if isinstance(type_, ArrayType):
        return type_.length * max(_leaves(type_.item), 1)
    return sum(map(_leaves, type_.held)) if isinstance(type_, StructType) else 1


def parts_in(type_: Type) -> tuple[Type, ...] | None:
    """The types of the parts of a struct or an array, whose value is a `Struct` of theirs."""
    if not isinstance(type_, ArrayType | StructType):
        return None
    if _leaves(type_) > _MOST_RETURNED:
        raise CannotLower(f"a struct or an array may have {_MOST_RETURNED:,} scalars and vectors, unlike {type_}")
    return type_.held * (type_.length if isinstance(type_, ArrayType) else 1)


class Types:
    """MLIR's types on one machine."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._floats = _GPU_FLOATS if options.target else _HOST_FLOATS
        self._poisons: dict[Type, Rows] = {}

    def element(self, type_: Type) -> str:
        """Of its scalars. A float that LLVM has no type for is an integer with its bits."""
        if isinstance(pointer := element_of(type_), PointerType) and not isinstance(type_, MemRefType):
            if self._options.target and pointer.space > _BUFFER_RESOURCE:
                raise CannotLower(f"a GPU has no address space {pointer.space}")
            return pointer_type(pointer.space if self._options.target else FLAT)
        if isinstance(element_of(type_), DialectType):
            raise CannotLower(f"values of type {element_of(type_)} cannot be lowered")
        inner = scalar_of(type_)
        if isinstance(inner, FloatType) and inner.name in self._floats:
            return self._floats[inner.name]
        if not is_scalar(inner) or not width_of(inner) or (isinstance(inner, FloatType) and inner.width > 32):
            raise CannotLower(f"values of type {inner} cannot be lowered")
        return f"i{width_of(inner)}"

    def stored(self, type_: Type) -> Reg:
        """One of its scalars in memory."""
        return stored_as(Reg(self.element(type_), 0))

    def shape(self, type_: Type) -> Shape:
        if not isinstance(type_, VectorType):
            return ()
        shape = tuple(size * self._options.vscale if scalable else size for size, scalable in type_.dimensions)
        if math.prod(shape) > MOST_LANES:
            raise CannotLower(f"{type_} has {math.prod(shape):,} lanes, and the most that is lowered is {MOST_LANES:,}")
        return shape

    def space(self, type_: MemRefType) -> int:
        """A space that means nothing to an AMD GPU is reached through flat addresses."""
        space = type_.space
        if self._options.target is None:
            return FLAT
        if isinstance(space, NumberAttribute):
            return int(space.value) if space.value in (*_SPACES.values(), FAT_BUFFER) else FLAT
        if isinstance(space, OpaqueAttribute) and space.word == "fat_raw_buffer":
            return FAT_BUFFER
        return _SPACES.get(address_space(type_) or "", FLAT)

    def poison(self, type_: Type) -> Rows:
        if (found := self._poisons.get(type_)) is None:
            found = self._poisons[type_] = self._poison(type_)
        return found

    def _poison(self, type_: Type) -> Rows:
        if isinstance(type_, TensorType):
            raise CannotLower(f"{type_} has no place in memory yet; bufferize the tensors first")
        if isinstance(type_, FunctionType):
            return scalar(Reg("ptr", 0))
        shape = self.shape(type_)
        lanes = (shape or (1,))[-1] if isinstance(type_, VectorType) else 0
        return Rows(shape, (Reg(self.element(type_), lanes),) * math.prod(shape[:-1]))

    def fixed_parts(self, type_: MemRefType) -> list[int | None]:
        """The offset, sizes and strides, with None for each that must be passed at run time."""
        if isinstance(type_.element, MemRefType):
            raise CannotLower(f"{type_} holds memrefs, which cannot be lowered")
        self.element(type_)
        if not type_.ranked:
            return [None] * (2 + 2 * MOST_DIMENSIONS)
        layout = layout_of(type_)
        return [layout.offset, *type_.shape, *(layout.strides if type_.layout else ())]

    def slots(self, types: Sequence[Type]) -> list[Reg]:
        """The registers in which values cross calls and branches. A memref of static layout is a bare pointer."""
        found: list[Reg] = []
        for type_ in types:
            if isinstance(type_, MemRefType):
                found += [
                    Reg(pointer_type(self.space(type_)), 0),
                    *[Reg("i64", 0)] * self.fixed_parts(type_).count(None),
                ]
            elif (parts := parts_in(type_)) is not None:
                found += self.slots(parts)
            else:
                found += self.poison(type_).rows
        return found

    def returned(self, types: Sequence[Type]) -> list[Reg]:
        """The slots of a function's results."""
        if len(slots := self.slots(types)) > _MOST_RETURNED:
            raise CannotLower(f"a function may return {_MOST_RETURNED:,} scalars and vector rows, not {len(slots):,}")
        return slots

    def passed(self, slots: Sequence[Reg]) -> list[Reg]:
        """As they go into and out of a function. On a GPU, lanes below a byte share their registers."""
        is_packed = [self._options.target and slot.lanes and 1 < slot.width < 8 for slot in slots]
        pairs = zip(slots, is_packed, strict=True)
        return [Reg(f"i{slot.width * slot.lanes}", 0) if packed else slot for slot, packed in pairs]

    def flatten(self, values: Sequence[Any], types: Sequence[Type]) -> list[Reg]:
        found: list[Reg] = []
        for value, type_ in zip(values, types, strict=True):
            if isinstance(type_, MemRefType):
                parts = [value.offset, *value.sizes, *value.strides, value.rank]
                pairs = zip(parts, self.fixed_parts(type_), strict=False)
                found += [value.pointer, *(part for part, fixed in pairs if fixed is None)]
            elif (types_inside := parts_in(type_)) is not None:
                found += self.flatten(value.parts, types_inside)
            else:
                found += value.rows
        return found

    def assemble(self, code: Code, flat: Sequence[Reg], types: Sequence[Type]) -> list[Any]:
        """Undoes `flatten`."""
        remaining = iter(flat)
        return [self._assemble(code, remaining, type_) for type_ in types]

    def _assemble(self, code: Code, remaining: Iterator[Reg], type_: Type) -> Rows | View | Struct:
        if (inside := parts_in(type_)) is not None:
            return Struct(inside, tuple(self._assemble(code, remaining, each) for each in inside))
        if not isinstance(type_, MemRefType):
            return self.poison(type_).each(lambda _: next(remaining))
        pointer = next(remaining)
        offset, *parts = (next(remaining) if fixed is None else i64(fixed) for fixed in self.fixed_parts(type_))
        if not type_.ranked:
            return View(pointer, offset, parts[:MOST_DIMENSIONS], parts[MOST_DIMENSIONS:-1], type_.element, parts[-1])
        sizes = parts[: type_.rank]
        return View(pointer, offset, sizes, parts[type_.rank :] or row_major(code, sizes), type_.element)
