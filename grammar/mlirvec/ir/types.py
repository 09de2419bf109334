"""The builtin types. Equal types compare equal, however they were spelled."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from mlirvec.base.wording import joined

Size = int | None
"""A size, stride or offset; None is `?`."""

FLOAT_WIDTHS = {
    "f16": 16, "bf16": 16, "tf32": 19, "f32": 32, "f64": 64, "f80": 80, "f128": 128,
    "f8E5M2": 8, "f8E4M3": 8, "f8E4M3FN": 8, "f8E5M2FNUZ": 8, "f8E4M3FNUZ": 8, "f8E4M3B11FNUZ": 8, "f8E3M4": 8,
    "f8E8M0FNU": 8, "f8E5M3FNU": 8, "f6E2M3FN": 6, "f6E3M2FN": 6, "f4E2M1FN": 4,
}  # fmt: skip


class Type:
    __slots__ = ()


class Attribute:
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class IntegerType(Type):
    width: int
    sign: str = ""
    """`s` for a signed type, `u` for an unsigned one, and empty for a signless one."""

    def __str__(self) -> str:
        return f"{self.sign}i{self.width}"


@dataclass(frozen=True, slots=True)
class FloatType(Type):
    name: str

    @property
    def width(self) -> int:
        return FLOAT_WIDTHS[self.name]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class KeywordType(Type):
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class DialectType(Type):
    """Only the name is compared, since a dialect may have several spellings for one body.

    A dialect that reads its own types gives them as subclasses, which are compared exactly.
    """

    name: str
    body: str = field(default="", compare=False)

    @property
    def plain(self) -> Type | None:
        """The scalar or vector type whose values stand for this one's in a run, if there is one."""
        return None

    def __str__(self) -> str:
        return self.name + self.body


@dataclass(frozen=True, slots=True)
class ComplexType(Type):
    element: Type

    def __str__(self) -> str:
        return f"complex<{self.element}>"


@dataclass(frozen=True, slots=True)
class TupleType(Type):
    members: tuple[Type, ...]

    def __str__(self) -> str:
        return f"tuple<{joined(self.members)}>"


@dataclass(frozen=True, slots=True)
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        bare = len(self.results) == 1 and not isinstance(self.results[0], FunctionType)
        return f"({joined(self.inputs)}) -> " + (str(self.results[0]) if bare else f"({joined(self.results)})")


@dataclass(frozen=True, slots=True)
class ShapedType(Type):
    shape: tuple[Size, ...]
    element: Type
    ranked: bool = field(default=True, kw_only=True)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return self.ranked and None not in self.shape

    def with_element(self, element: Type) -> Self:
        return replace(self, element=element)

    def _body(self, *parameters: object) -> str:
        sizes = "".join(f"{show_size(size)}x" for size in self.shape) if self.ranked else "*x"
        return joined([f"{sizes}{self.element}", *(part for part in parameters if part is not None)])


Dimension = tuple[int, bool]
"""A vector's size, and whether it is scalable."""


@dataclass(frozen=True, slots=True)
class VectorType(ShapedType):
    shape: tuple[int, ...]
    scalable: tuple[bool, ...]

    @staticmethod
    def of(dimensions: Iterable[Dimension], element: Type) -> "VectorType":
        pairs = list(dimensions)
        return VectorType(tuple(size for size, _ in pairs), element, tuple(scalable for _, scalable in pairs))

    @staticmethod
    def fixed(shape: Sequence[int], element: Type) -> "VectorType":
        return VectorType(tuple(shape), element, (False,) * len(shape))

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        return tuple(zip(self.shape, self.scalable, strict=True))

    @property
    def is_scalable(self) -> bool:
        return any(self.scalable)

    @property
    def lanes(self) -> int:
        """The number of lanes at a vscale of 1."""
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"vector<{''.join(show_dimension(dimension) + 'x' for dimension in self.dimensions)}{self.element}>"


@dataclass(frozen=True, slots=True)
class TensorType(ShapedType):
    encoding: Attribute | None = None

    def __str__(self) -> str:
        return f"tensor<{self._body(self.encoding)}>"


@dataclass(frozen=True, slots=True)
class MemRefType(ShapedType):
    layout: Attribute | None = None
    """The layout, or None for the identity."""
    space: Attribute | None = None

    def __str__(self) -> str:
        return f"memref<{self._body(self.layout, self.space)}>"


UNKNOWN = KeywordType("<unknown>")
"""The type of a value whose op is foreign or broken. It matches every type."""
INDEX = KeywordType("index")
I1, I8, I32, I64 = IntegerType(1), IntegerType(8), IntegerType(32), IntegerType(64)
F32, F64 = FloatType("f32"), FloatType("f64")


def show_size(size: Size) -> str:
    return "?" if size is None else str(size)


def show_dimension(dimension: Dimension) -> str:
    return f"[{dimension[0]}]" if dimension[1] else str(dimension[0])


def element_of(type_: Type) -> Type:
    """The type itself, for a scalar."""
    return type_.element if isinstance(type_, ShapedType) else type_


def with_element(type_: Type, element: Type) -> Type:
    return type_.with_element(element) if isinstance(type_, ShapedType) else element


def dimensions_of(type_: Type) -> tuple[Dimension, ...]:
    """The dimensions of a vector. A scalar has none."""
    return type_.dimensions if isinstance(type_, VectorType) else ()


def vector_or_scalar(dimensions: Sequence[Dimension], element: Type) -> Type:
    return VectorType.of(dimensions, element) if dimensions else element


def is_signless(type_: Type) -> bool:
    return isinstance(type_, IntegerType) and not type_.sign


def is_integer_or_index(type_: Type) -> bool:
    return isinstance(type_, IntegerType) or type_ == INDEX


def is_scalar(type_: Type) -> bool:
    return isinstance(type_, IntegerType | FloatType) or type_ == INDEX


def width_of(type_: Type) -> int:
    """The bits of an integer or float; `index` counts as 64. 0 where the width is not known."""
    return type_.width if isinstance(type_, IntegerType | FloatType) else 64 if type_ == INDEX else 0


def sizes_agree(a: Size, b: Size) -> bool:
    return a is None or b is None or a == b


def shapes_agree(a: ShapedType, b: ShapedType) -> bool:
    """Whether the two can have one shape at run time."""
    return not (a.ranked and b.ranked) or (a.rank == b.rank and all(map(sizes_agree, a.shape, b.shape)))


def product(sizes: Iterable[Size]) -> Size:
    known = list(sizes)
    return 0 if 0 in known else None if None in known else math.prod(size for size in known if size is not None)
