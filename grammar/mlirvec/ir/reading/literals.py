"""Reads numbers, strings and the elements of dense attributes, and holds them against their type."""

import binascii
import math
import re

from tree_sitter import Node

from mlirvec.base.wording import count
from mlirvec.ir.attributes import ElementsAttribute, Literal
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.reading.lists import Token, is_skipped, not_a_splat, read_list
from mlirvec.ir.types import (
    I1,
    I64,
    INDEX,
    ComplexType,
    FloatType,
    IntegerType,
    ShapedType,
    Type,
    VectorType,
    is_scalar,
    width_of,
)
from mlirvec.syntax.parser import optional_child, parts, text_of

_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
# Python refuses to convert longer decimals, since that takes quadratic time.
_MOST_DIGITS = 4000


def read_integer(node: Node | Token) -> int:
    text = node.text or b""
    if len(text) > _MOST_DIGITS:
        raise Violation("literal-range", f"a number may have {_MOST_DIGITS} digits at most", node.byte_range)
    return int(text, 16 if b"x" in text else 10)


def read_string(node: Node) -> str:
    """Of a string literal, a symbol name or a bare key. Bytes that are not UTF-8 become surrogate escapes."""
    text = (node.text or b"").removeprefix(b"@")
    if not text.startswith(b'"'):
        return text.decode()

    def unescape(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 2:
            return bytes.fromhex(match[1].decode())
        if match[1] not in _ESCAPES:
            message = r"this string has an unknown escape; there are \n, \t, \", \\ and two hex digits"
            raise Violation("literal-kind", message, node.byte_range)
        return _ESCAPES[match[1]]

    return _ESCAPE.sub(unescape, text[1:-1]).decode(errors="surrogateescape")


def read_number(node: Node | Token, type_: Type) -> int | float:
    kind, span, text = node.type, node.byte_range, node.text or b""
    if kind == "boolean_literal" and width_of(type_) == 1:
        return int(text == b"true")
    if isinstance(type_, FloatType) and kind == "float_literal":
        return float(text)
    if kind != "integer_literal" or not is_scalar(type_):
        raise Violation("literal-kind", f"{text[:40].decode(errors='replace')} is not a value of {type_}", span)
    value, width = read_integer(node), width_of(type_)
    if isinstance(type_, FloatType):
        if not text.startswith(b"0x"):
            meant = f"{text.decode()}.0"
            raise Violation("literal-kind", f"{type_} needs a decimal point: write {meant}", span, suggestion=meant)
        if value.bit_length() > width:
            raise Violation("literal-range", f"this pattern has more than the {width} bits of {type_}", span)
        return value
    sign = type_.sign if isinstance(type_, IntegerType) else "s"
    low = 0 if sign == "u" or not width else -(1 << (width - 1))
    high = (1 << (width - 1 if sign == "s" and width else width)) - 1
    if not low <= value <= high:
        limits = f", which holds {low} to {high}" if width <= 128 else ""
        raise Violation("literal-range", f"{text[:40].decode(errors='replace')} does not fit in {type_}{limits}", span)
    return value


def _flatten(node: Node, leaves: list[Node]) -> tuple[int, ...]:
    """Collects the scalars, and returns the shape that the brackets give."""
    if node.type == "complex_literal":
        for part in parts(node):
            _flatten(part, leaves)
    elif node.type == "element_list":
        items = parts(node)
        shapes = [_flatten(item, leaves) for item in items]
        for item, shape in zip(items, shapes, strict=True):
            if shape != shapes[0]:
                message = f"this entry has the shape {list(shape)}, but the first has {list(shapes[0])}"
                raise Violation("literal-shape", message, item.byte_range)
        return (len(items), *(shapes[0] if shapes else ()))
    else:
        leaves.append(node)
    return ()


def _read_scalars(leaves: list[Node], element: Type) -> tuple[Literal, ...]:
    scalar = element.element if isinstance(element, ComplexType) else element
    if not is_scalar(scalar):
        return tuple(map(text_of, leaves))
    return tuple(read_number(leaf, scalar) for leaf in leaves)


def _read_hex(node: Node, type_: ShapedType, size: int | None) -> bytes:
    text = node.text or b""
    try:
        if not text.startswith(b'"0x'):
            raise ValueError
        data = binascii.a2b_hex(memoryview(text)[3:-1])
    except ValueError:
        message = f"elements of {type_.element} in a string must be pairs of hex digits after 0x"
        raise Violation("literal-kind", message, (node.start_byte, min(node.end_byte, node.start_byte + 40))) from None
    each = -(-width_of(type_.element) // 8)
    packed = type_.element == I1 and size is not None and len(data) == -(-size // 8)
    if each and size is not None and len(data) not in (each, each * size) and not packed:
        message = f"this string has {count(len(data), 'byte')}, but {type_} takes {each * size}, or {each} for a splat"
        raise Violation("literal-shape", message, (node.start_byte, node.start_byte + 3))
    return data


def read_dense(node: Node, type_: ShapedType) -> ElementsAttribute:
    value = optional_child(node, "value")
    size = math.prod(size or 0 for size in type_.shape)
    is_numeric = is_scalar(type_.element) or isinstance(type_.element, ComplexType)
    if value and value.type == "string_literal" and is_numeric:
        return ElementsAttribute(type_, _read_hex(value, type_, size))
    if value and is_skipped(value):
        if not is_numeric:
            raise Unreadable
        return ElementsAttribute(type_, read_list(value, type_, read_number))
    leaves: list[Node] = []
    shape = _flatten(value, leaves) if value else ()
    span = value.byte_range if value else node.byte_range
    if shape and shape != type_.shape:
        message = f"these elements have the shape {list(shape)}, but {type_} has {list(type_.shape)}"
        raise Violation("literal-shape", message, span)
    each = 2 if isinstance(type_.element, ComplexType) else 1
    if len(leaves) not in (each, each * size):
        message = f"there are {count(len(leaves), 'number')}, but {type_} takes {each * size}, or {each} for a splat"
        raise Violation("literal-shape", message, span)
    if isinstance(type_, VectorType) and type_.is_scalable and len({leaf.text for leaf in leaves}) > 1:
        raise not_a_splat(type_, span)
    return ElementsAttribute(type_, _read_scalars(leaves, type_.element))


def read_sparse(node: Node, type_: ShapedType) -> ElementsAttribute:
    indices, value = optional_child(node, "indices"), optional_child(node, "value")
    if not indices or not value:
        return ElementsAttribute(type_, (), ())
    index_leaves: list[Node] = []
    _flatten(indices, index_leaves)
    coordinates = tuple(int(read_number(leaf, I64 if type_.rank else INDEX)) for leaf in index_leaves)
    if indices.type != "element_list":
        coordinates *= type_.rank
    for position, coordinate in enumerate(coordinates if type_.rank else ()):
        if not 0 <= coordinate < (type_.shape[position % type_.rank] or 0):
            raise Violation("literal-shape", f"the index {coordinate} lies outside {type_}", indices.byte_range)
    if value.type == "string_literal" and is_scalar(type_.element):
        return ElementsAttribute(type_, _read_hex(value, type_, None), coordinates)
    leaves: list[Node] = []
    _flatten(value, leaves)
    return ElementsAttribute(type_, _read_scalars(leaves, type_.element), coordinates)
