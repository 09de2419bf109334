"""Reads a long `dense<[...]>` in bulk, from its text, since the parser has left out its inside."""

import math
import re
import sys
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tree_sitter import Node

from mlirvec.base.wording import count
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.types import ComplexType, FloatType, IntegerType, ShapedType, Type, VectorType, width_of
from mlirvec.syntax.long_constants import SHORTEST_SKIPPED
from mlirvec.syntax.source import Span

_BATCH_BYTES = 1 << 16
_LITERALS = {
    "float_literal": rb"-?[0-9]++\.[0-9]*+(?:[eE][-+]?[0-9]++)?+",
    "integer_literal": rb"-?(?:0x[0-9a-fA-F]++|[0-9]++)",
    "boolean_literal": rb"true|false",
}
_LITERAL = re.compile(b"|".join(b"(?P<%b>%b)" % (kind.encode(), pattern) for kind, pattern in _LITERALS.items()))
_ITEMS = rb"[\s\[(]*+(?:%b)[\s\])]*+(?:,|\Z)"
_ONLY_FLOATS = re.compile(b"(?:%b)*+" % (_ITEMS % _LITERALS["float_literal"]))
_ONLY_DECIMALS = re.compile(b"(?:%b)*+" % (_ITEMS % rb"-?[0-9]{1,20}+"))
_ITEM = re.compile(rb"[\s\[(]*+([^,]*?)[\s\])]*+(?:,|\Z)")
_NO_PUNCTUATION = bytes(set(range(256)) - set(b"[](),"))
_INTEGER_CODES = {8: "b", 16: "h", 32: "i", 64: "q"}
_FLOAT_CODES = {"f32": "f", "f64": "d"}


@dataclass(frozen=True, slots=True)
class Token:
    """Stands for a node of the tree, as far as reading a number needs one."""

    type: str
    text: bytes
    byte_range: Span


ReadNumber = Callable[[Token, Type], int | float]


def is_skipped(node: Node) -> bool:
    is_long = node.type == "element_list" and node.end_byte - node.start_byte > SHORTEST_SKIPPED
    return is_long and not node.named_child_count


def _check_shape(text: bytes, span: Span, type_: ShapedType) -> None:
    written, sizes = text.translate(None, _NO_PUNCTUATION), [size or 0 for size in type_.shape]
    wanted = b"(,)" if isinstance(type_.element, ComplexType) else b""
    found, needed = written.count(b",") + 1, math.prod(sizes) * (2 if wanted else 1)
    if found != needed:
        raise Violation("literal-shape", f"there are {count(found, 'number')}, but {type_} takes {needed}", span)
    for size in reversed(sizes):
        wanted = b"[%b%b]" % ((wanted + b",") * (size - 1), wanted)
    if written != wanted:
        raise Violation("literal-shape", f"the brackets of these elements do not give the shape {sizes}", span)


def _one_by_one(batch: bytes, base: int, scalar: Type, read_number: ReadNumber) -> Iterator[int | float]:
    known: dict[bytes, int | float] = {}
    for item in _ITEM.finditer(batch):
        if item[0] and item[1] not in known:
            span = (base + item.start(1), base + max(item.end(1), item.start(1) + 1))
            if (literal := _LITERAL.fullmatch(item[1])) is None:
                raise Violation("syntax", "one number must stand here, between two commas", span)
            known[item[1]] = read_number(Token(literal.lastgroup or "", item[1], span), scalar)
        if item[0]:
            yield known[item[1]]


def _numbers(batch: bytes, base: int, scalar: Type, read_number: ReadNumber) -> list[int | float]:
    is_float = isinstance(scalar, FloatType)
    if (_ONLY_FLOATS if is_float else _ONLY_DECIMALS).fullmatch(batch):
        words = batch.translate(None, b"[]()").removesuffix(b",").split(b",")
        numbers: list[int | float] = list(map(float, words) if is_float else map(int, words))
        with suppress(Violation):
            for extreme in () if is_float else (min(numbers), max(numbers)):
                read_number(Token("integer_literal", b"%d" % extreme, (base, base)), scalar)
            return numbers
    return list(_one_by_one(batch, base, scalar, read_number))


def _packed(numbers: list[int | float], scalar: Type) -> bytes:
    if isinstance(scalar, FloatType):
        code = _FLOAT_CODES[str(scalar)]
        if set(map(type, numbers)) == {float}:
            return array(code, numbers).tobytes()
        size = width_of(scalar) // 8
        return b"".join(
            each.to_bytes(size, "little") if isinstance(each, int) else array(code, [each]).tobytes()
            for each in numbers
        )
    code, mask = _INTEGER_CODES[width_of(scalar)], (1 << width_of(scalar)) - 1
    with suppress(OverflowError):
        return array(code, numbers).tobytes()
    return array(code.upper(), [int(each) & mask for each in numbers]).tobytes()


def read_list(node: Node, type_: ShapedType, read_number: ReadNumber) -> tuple[int | float, ...] | bytes:
    """Bytes for the types that Python can pack, which take a tenth of the memory."""
    text, base = node.text or b"", node.start_byte
    scalar = type_.element.element if isinstance(type_.element, ComplexType) else type_.element
    _check_shape(text, (base, base + 1), type_)
    is_packable = str(scalar) in _FLOAT_CODES or (isinstance(scalar, IntegerType) and scalar.width in _INTEGER_CODES)
    is_scalable = isinstance(type_, VectorType) and type_.is_scalable
    packs = is_packable and not is_scalable and sys.byteorder == "little"
    packed: list[bytes] = []
    loose: list[int | float] = []
    start = 0
    while start < len(text):
        end = text.find(b",", start + _BATCH_BYTES) + 1 or len(text)
        numbers = _numbers(text[start:end], base + start, scalar, read_number)
        if packs:
            packed.append(_packed(numbers, scalar))
        else:
            loose += numbers
        start = end
    if is_scalable and len(set(loose)) > 1:
        raise not_a_splat(type_, (base, base + 1))
    return b"".join(packed) if packs else tuple(loose)


def not_a_splat(type_: ShapedType, span: Span) -> Violation:
    return Violation(
        "literal-shape", f"the length of {type_} is not known, so all its elements must be one value", span
    )
