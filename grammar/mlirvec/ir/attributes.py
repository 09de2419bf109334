"""The builtin attributes, apart from affine maps and sets."""

import re
from dataclasses import dataclass, field

from mlirvec.base.wording import joined
from mlirvec.ir.types import I1, I64, UNKNOWN, Attribute, FloatType, ShapedType, Size, Type, show_size

DYNAMIC = -(2**63)
"""Marks the place of an operand in a list of constants."""

Literal = int | float | str
"""One element as it is written. With a float type, an `int` is the bit pattern."""


@dataclass(frozen=True, slots=True)
class NumberAttribute(Attribute):
    value: int | float
    type: Type = I64

    def __str__(self) -> str:
        if self.type == I1:
            return "true" if self.value else "false"
        text = hex(self.value) if isinstance(self.type, FloatType) and isinstance(self.value, int) else str(self.value)
        return text if self.type in (I64, UNKNOWN) else f"{text} : {self.type}"


@dataclass(frozen=True, slots=True)
class StringAttribute(Attribute):
    value: str

    def __str__(self) -> str:
        return f'"{self.value}"'


@dataclass(frozen=True, slots=True)
class ArrayAttribute(Attribute):
    """Both `[1, 2]` and `array<i64: 1, 2>`."""

    items: tuple[Attribute, ...]

    def __str__(self) -> str:
        return f"[{joined(self.items)}]"


@dataclass(frozen=True, slots=True)
class DictionaryAttribute(Attribute):
    entries: tuple[tuple[str, Attribute], ...]

    def __str__(self) -> str:
        return "{" + joined(f"{key} = {value}" for key, value in self.entries) + "}"


@dataclass(frozen=True, slots=True)
class TypeAttribute(Attribute):
    type: Type

    def __str__(self) -> str:
        return str(self.type)


@dataclass(frozen=True, slots=True)
class SymbolAttribute(Attribute):
    path: tuple[str, ...]

    def __str__(self) -> str:
        return "::".join(f"@{name}" for name in self.path)


@dataclass(frozen=True, slots=True)
class ElementsAttribute(Attribute):
    """`dense`, `sparse` and `dense_resource`."""

    type: ShapedType
    values: tuple[Literal, ...] | bytes = ()
    """In row-major order; a single value stands for all. Bytes are little-endian elements."""
    coordinates: tuple[int, ...] | None = None
    """The coordinates of each value of a `sparse` attribute, one after the other."""
    resource: str | None = None

    def __str__(self) -> str:
        splat = isinstance(self.values, tuple) and len(self.values) == 1
        return f"dense<{self.values[0] if splat else '…'}> : {self.type}"


@dataclass(frozen=True, slots=True)
class StridedLayout(Attribute):
    strides: tuple[Size, ...]
    offset: Size = 0

    def __str__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {show_size(self.offset)}"
        return f"strided<[{joined(map(show_size, self.strides))}]{offset}>"


@dataclass(frozen=True, slots=True)
class OpaqueAttribute(Attribute):
    """A dialect's attribute, a location or `unit`. A body counts in comparisons only if it is a single word, since
    anything longer may have several spellings."""

    name: str
    body: str = field(default="", compare=False)
    type: Type | None = field(default=None, compare=False)
    word: str = field(init=False)

    def __post_init__(self) -> None:
        single = re.fullmatch(r"<\s*(\w+)\s*>", self.body)
        object.__setattr__(self, "word", single[1] if single else "")

    def __str__(self) -> str:
        return self.name + self.body


UNIT = OpaqueAttribute("unit")


def integers(values: list[int]) -> ArrayAttribute:
    return ArrayAttribute(tuple(map(NumberAttribute, values)))
