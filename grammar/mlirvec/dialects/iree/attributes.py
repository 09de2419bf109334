"""Reads what is needed from IREE's attributes and types, whose bodies the grammar leaves whole."""

import re
from functools import lru_cache
from typing import Any

from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import Attribute, DialectType, MemRefType, TensorType, Type
from mlirvec.syntax.parser import child, parse

RELEASE = "IREE 3.14"


def row(name: str, doc: str, signature: str, written: str, traits: Trait, *properties: Property, **more: Any) -> Row:
    return Row(name, doc, signature, written, properties, traits=traits, compiler=RELEASE, **more)


def lenient(name: str, decode: decoders.Decoder = decoders.anything, field: str = "") -> Property:
    """A property that is None where it is missing or has an unknown form."""

    def decode_or_none(attribute: Attribute) -> Any:
        try:
            return decode(attribute)
        except ValueError:
            return None

    return Property(name, decode_or_none, None, field)


def parameter(attribute: object, name: str) -> str | None:
    """The text of the number, word, string or flat list after `name =` in the attribute's body."""
    found = re.search(rf'\b{name}\s*=\s*(?:\[([^\[\]]*)\]|"([^"]*)"|(\w+))', str(attribute))
    return found[found.lastindex or 0] if found else None


def numbers(attribute: object, name: str) -> tuple[int, ...]:
    """The integers after `name =`, if there are any."""
    return tuple(map(int, re.findall(r"\b\d{1,20}\b", parameter(attribute, name) or "")))


def layout_counts(layout: object) -> tuple[int, int]:
    """How many bindings and push constants a pipeline layout has."""
    bindings = (parameter(layout, "bindings") or "").strip()
    listed = re.sub(r"<[^<>]*>", "", bindings).count(",") + 1 if bindings else 0
    return listed, sum(numbers(layout, "constants"))


@lru_cache(maxsize=256)
def read_type(text: str) -> Type | None:
    """None if the text is no type, or needs an alias."""
    root = parse(f"!type = {text}".encode(errors="surrogateescape"))
    try:
        return None if root.has_error else Aliases().type(child(root.children[0], "value"))
    except (Violation, Unreadable):
        return None


def as_memref(type_: Type) -> MemRefType | None:
    """The memory that a subspan of this type stands for. A tensor with an encoding has a layout of the compiler's."""
    if isinstance(type_, DialectType) and type_.name.endswith(".dispatch.tensor"):
        bound = read_type(type_.body.partition(":")[2][:-1])
        is_plain = isinstance(bound, TensorType) and bound.ranked and bound.encoding is None
        return MemRefType(bound.shape, bound.element) if is_plain and isinstance(bound, TensorType) else None
    return type_ if isinstance(type_, MemRefType) and type_.ranked else None
