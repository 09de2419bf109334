"""Turn an op's attributes into plain values. A decoder raises ValueError, saying what it takes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from mlirvec.base.wording import joined
from mlirvec.ir.affine import AffineMap, IntegerSet
from mlirvec.ir.attributes import (
    UNIT,
    ArrayAttribute,
    ElementsAttribute,
    NumberAttribute,
    OpaqueAttribute,
    StringAttribute,
    SymbolAttribute,
    TypeAttribute,
)
from mlirvec.ir.types import I1, UNKNOWN, Attribute, FloatType, FunctionType, Type, width_of

Decoder = Callable[[Attribute], Any]
A = TypeVar("A", bound=Attribute)


@dataclass(frozen=True, slots=True)
class Keywords:
    """A decoder that takes words out of a list, and can say which."""

    choices: tuple[str, ...]
    decode: Decoder

    def __call__(self, attribute: Attribute) -> Any:
        return self.decode(attribute)


def _expect(attribute: Attribute, kind: type[A], description: str) -> A:
    if not isinstance(attribute, kind):
        raise ValueError(description)
    return attribute


def anything(attribute: Attribute) -> Attribute:
    return attribute


def unit(attribute: Attribute) -> bool:
    """The generic form writes some flags as true or false."""
    if attribute != UNIT and not (isinstance(attribute, NumberAttribute) and attribute.type == I1):
        raise ValueError("written without a value")
    return attribute == UNIT or boolean(attribute)


def integer(attribute: Attribute) -> int:
    if not isinstance(attribute, NumberAttribute) or isinstance(attribute.type, FloatType):
        raise ValueError("an integer")
    return int(attribute.value)


def integer_where(description: str, test: Callable[[int], bool]) -> Decoder:
    def decode(attribute: Attribute) -> int:
        if not test(value := integer(attribute)):
            raise ValueError(description)
        return value

    return decode


def of_type(type_: Type, decode: Decoder = integer) -> Decoder:
    """A number in the op's own syntax has no type, and takes this one."""

    def decode_typed(attribute: Attribute) -> Any:
        if isinstance(attribute, NumberAttribute) and attribute.type not in (type_, UNKNOWN):
            raise ValueError(f"of type {type_}")
        return decode(attribute)

    return decode_typed


def between(low: int, high: int) -> Decoder:
    return integer_where(f"from {low} to {high}", lambda value: low <= value <= high)


def among(*choices: int) -> Decoder:
    return integer_where(f"one of {joined(choices)}", lambda value: value in choices)


positive = integer_where("positive", lambda value: value > 0)
power_of_two = integer_where("a power of two", lambda value: value > 0 and value.bit_count() == 1)


def boolean(attribute: Attribute) -> bool:
    if not isinstance(attribute, NumberAttribute) or attribute.type != I1:
        raise ValueError("true or false")
    return bool(attribute.value)


def string(attribute: Attribute) -> str:
    return _expect(attribute, StringAttribute, "a string").value


def symbol(attribute: Attribute) -> str:
    if not isinstance(attribute, SymbolAttribute) or len(attribute.path) != 1:
        raise ValueError("a symbol name without `::`")
    return attribute.path[0]


def type_(attribute: Attribute) -> Type:
    return _expect(attribute, TypeAttribute, "a type").type


def function_type(attribute: Attribute) -> FunctionType:
    if not isinstance(attribute, TypeAttribute) or not isinstance(attribute.type, FunctionType):
        raise ValueError("a function type")
    return attribute.type


def affine_map(attribute: Attribute) -> AffineMap:
    return _expect(attribute, AffineMap, "an affine map")


def integer_set(attribute: Attribute) -> IntegerSet:
    return _expect(attribute, IntegerSet, "an affine set")


def list_of(item: Decoder) -> Decoder:
    def decode(attribute: Attribute) -> tuple[Any, ...]:
        try:
            return tuple(map(item, _expect(attribute, ArrayAttribute, "in square brackets").items))
        except ValueError as error:
            raise ValueError(f"a list, each entry {error}") from None

    return Keywords(item.choices, decode) if isinstance(item, Keywords) else decode


def integers(attribute: Attribute) -> tuple[int, ...]:
    """A list, a dense array or dense elements."""
    if isinstance(attribute, ElementsAttribute) and not isinstance(attribute.type.element, FloatType):
        raw, each = attribute.values, -(-width_of(attribute.type.element) // 8) or 1
        if isinstance(raw, bytes):
            raw = tuple(int.from_bytes(raw[at : at + each], "little", signed=True) for at in range(0, len(raw), each))
        values = tuple(value for value in raw if isinstance(value, int))
        size = attribute.type.shape[0] if attribute.type.rank == 1 else None
        return values * size if len(values) == 1 and size and size < 1024 else values
    return tuple(list_of(integer)(attribute))


def words_of(attribute: Attribute) -> list[str]:
    """The keywords of `<a, b>`, `#dialect.name<a, b>`, `#dialect<name a>` or a bare or quoted keyword."""
    if isinstance(attribute, StringAttribute):
        return [attribute.value]
    if not isinstance(attribute, OpaqueAttribute):
        return []
    words = re.findall(r"\w+", attribute.body)
    return words[1:] if attribute.name.startswith("#") and "." not in attribute.name else words


def enumeration(names: str, renamed: dict[str, str] | None = None) -> Decoder:
    """The names are in the order of MLIR's numbering, which the generic form uses."""
    choices = tuple(names.split())

    def decode(attribute: Attribute) -> str:
        if isinstance(attribute, NumberAttribute) and attribute.value in range(len(choices)):
            return choices[int(attribute.value)]
        words = [(renamed or {}).get(word, word) for word in words_of(attribute)]
        if len(words) != 1 or words[0] not in choices:
            raise ValueError(f"one of {joined(choices)}")
        return words[0]

    return Keywords(choices, decode)


def flags(names: str) -> Keywords:
    choices = tuple(names.split())

    def decode(attribute: Attribute) -> frozenset[str]:
        words = words_of(attribute)
        if not words or not set(words) <= set(choices):
            raise ValueError(f"made of {joined(choices)}")
        return frozenset(words) - {"none"}

    return Keywords(choices, decode)
