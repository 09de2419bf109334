"""Reads the text of an `--arg`, and makes sample inputs."""

import math
import re

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.arrays import as_argument, expected_shape, from_array, to_array
from mlirvec.interpreter.io.bindings import BindingType
from mlirvec.interpreter.io.files import is_raw, read_array, read_raw, split_name
from mlirvec.interpreter.io.lists import NoNumber, from_words, words_of
from mlirvec.interpreter.io.pointers import UNTYPED, behind_pointer, takes_memory
from mlirvec.interpreter.io.slabs import checked_shape, in_slabs
from mlirvec.ir.attributes import ElementsAttribute
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Value
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.types import (
    FLOAT_WIDTHS,
    I1,
    I8,
    INDEX,
    FloatType,
    IntegerType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
)
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.integers import IntegerFormat
from mlirvec.numerics.lanes import Array, Lanes, Shape, reshaped, spread_to
from mlirvec.numerics.literals import literal_value
from mlirvec.syntax.parser import child, parse, parts

FORMS = "3, [[1,2],[3,4]], 2x2xf32=1,2,3,4, dense<…>, @file.npy, iota or random:SEED"
NO_FILES = "a comment cannot name a file; write the numbers, iota or random:SEED"
_GENERATED = re.compile(r"(?:iota|random(?::(\d+)(?!x|\d))?)(?::(\d+(?:x\d+)*)x?)?")
_TYPED = re.compile(
    r"(?=[1-9]|.*=)"  # Or 0xf32 would be no number.
    rf"((?:\d{{1,18}}x)*)(?:([su]?)i(\d{{1,5}})|(index|{'|'.join(FLOAT_WIDTHS)}))(?:\s*=\s*(.*))?",
    re.S | re.A,
)
"""As `iree-run-module` takes and prints a value."""
_RANDOM_BITS_AT_ONCE = 1 << 20
_SAMPLE_SIZE = 4
_STARTS = ("indices", "position", "offsets", "lower")
_RANDOM_INDEX_LIMIT = 8


def _random_integers(generator: "np.random.Generator", stored: IntegerFormat, size: int) -> Array:
    octets = np.packbits(generator.integers(0, 2, (size, stored.width), np.uint8), axis=-1, bitorder="little")
    if stored.is_wide:
        return stored.wrap(np.array([int.from_bytes(row.tobytes(), "little") for row in octets], object))
    whole = np.zeros((size, stored.dtype.itemsize), np.uint8)
    whole[:, : octets.shape[1]] = octets
    return stored.wrap(whole.view(f"<u{stored.dtype.itemsize}")[:, 0])


def random_lanes(generator: "np.random.Generator", type_: Type, shape: Shape) -> Array:
    """Floats from -1 to 1, indices from 0 to 7, and other integers over their whole range."""
    stored = format_of(type_)

    def draw(start: int, end: int) -> Array:
        if isinstance(stored, FloatFormat):
            return stored.round(generator.uniform(-1, 1, end - start))
        if scalar_of(type_) == INDEX:
            return generator.integers(0, _RANDOM_INDEX_LIMIT, end - start)
        return _random_integers(generator, stored, end - start)

    # NumPy draws bits four at a time, so with a multiple of that the numbers do not depend on the slabs.
    return in_slabs(shape, stored.dtype, draw, _RANDOM_BITS_AT_ONCE // max(stored.width, 64) // 4 * 4)


def _generate(site: Site, match: re.Match[str], type_: Type) -> Lanes:
    expected = [int(size) for size in match[2].split("x")] if match[2] else expected_shape(site, type_)
    if expected is None or None in expected:
        raise ValueError(f"{type_} has no static shape, so give one, as in {example(site, type_)}")
    shape = checked_shape(site, tuple(size or 0 for size in expected), stored := format_of(type_))
    if match[0].startswith("random"):
        return Lanes(random_lanes(np.random.default_rng(int(match[1] or 0)), type_, shape))
    convert = stored.round if isinstance(stored, FloatFormat) else stored.wrap
    return Lanes(in_slabs(shape, stored.dtype, lambda start, end: convert(np.arange(start, end))))


def _dense(site: Site, text: str, type_: Type) -> Lanes:
    root = parse(f"#argument = {text}".encode(errors="replace"))
    if root.has_error or len(parts(root)) != 1:
        raise ValueError("it is not a well-formed dense attribute")
    expected = expected_shape(site, type_)
    default = TensorType(expected or (), scalar_of(type_), ranked=expected is not None)
    try:
        attribute = Aliases().attribute(child(parts(root)[0], "value"), default)
    except (Violation, Unreadable) as error:
        raise ValueError(str(error) or "its type is not known") from None
    if not isinstance(attribute, ElementsAttribute) or not (
        takes_memory(type_) or attribute.type.element == scalar_of(type_)
    ):
        raise ValueError(f"its elements must be {scalar_of(type_)}")
    return literal_value(attribute, checked_shape(site, site.shape(attribute.type), format_of(attribute.type)), {})


def _typed(site: Site, match: re.Match[str]) -> Array:
    """The brackets among the elements mean nothing, and no element at all means zeros."""
    shape, text = tuple(int(size) for size in match[1].split("x")[:-1]), match[5] or ""
    element: Type = IntegerType(int(match[3]), match[2]) if match[3] else INDEX
    element = FloatType(match[4]) if match[4] in FLOAT_WIDTHS else element
    site.machine.heap.check_size(shape)
    if text.startswith("@"):
        lanes = Lanes(read_raw(site, text[1:], shape, element))
    elif len(words := words_of(text) or ["0"]) == 1:
        lanes = spread_to(reshaped(from_words(words, element), ()), shape)
    elif len(words) == math.prod(shape):
        lanes = reshaped(from_words(words, element), shape)
    else:
        raise ValueError(f"it has {len(words):,} elements, but {match[1]}{element} needs {math.prod(shape):,}")
    array: Array = to_array(lanes, element)
    return array


def _from_file(site: Site, name: str, type_: Type) -> Array:
    if not is_raw(name):
        return read_array(site, name)
    if takes_memory(type_) or (isinstance(type_, BindingType) and type_.is_raw):
        return read_raw(site, name, (None,), I8)
    shape = (None,) if isinstance(type_, BindingType) else expected_shape(site, type_)
    if shape is None or shape.count(None) > 1:
        raise ValueError(f"raw bytes do not give the shape of {type_}; write it as in 2x3x{scalar_of(type_)}=@{name}")
    return read_raw(site, name, shape, type_)


def file_of(text: str) -> str | None:
    """The path of the file that an argument reads."""
    text = typed[5] or "" if (typed := _TYPED.fullmatch(text := text.strip())) else text
    return split_name(text[1:])[0] if text.startswith("@") else None


def parse_argument(site: Site, text: str, type_: Type) -> Lanes | MemRef:
    """Reads any form that names no file. Raises ValueError with the reason."""
    if file_of(text := text.strip()) is not None:
        raise ValueError(NO_FILES)
    with np.errstate(all="ignore"):
        if typed := _TYPED.fullmatch(text):
            return from_array(site, _typed(site, typed), type_)
        if takes_memory(type_):
            if not re.fullmatch(r"dense<.*>\s*:.*", text, re.S):
                raise ValueError(UNTYPED)
            return behind_pointer(site, _dense(site, text, type_))
        if match := _GENERATED.fullmatch(text):
            return as_argument(site, _generate(site, match, type_), type_)
        if text.startswith("dense<"):
            return as_argument(site, _dense(site, text, type_), type_)
    try:
        return from_array(site, text, type_)
    except NoNumber as error:
        raise ValueError(str(error) if text[:1] in "([" or "," in text else f"it is none of {FORMS}") from None


def load_argument(site: Site, text: str, type_: Type) -> Lanes | MemRef:
    """Reads any form, and so also a file. It is for what the user has typed, and never for a text from a file."""
    if file_of(text := text.strip()) is None:
        return parse_argument(site, text, type_)
    typed = _TYPED.fullmatch(text)
    return from_array(site, _typed(site, typed) if typed else _from_file(site, text[1:], type_), type_)


def example(site: Site, type_: Type, dynamic_size: int = _SAMPLE_SIZE) -> str:
    """An argument that would do."""
    if not isinstance(type_, ShapedType):
        return "@array.npy" if takes_memory(type_) else "1"
    try:
        expected = expected_shape(site, type_)
    except Fault:  # Reading it will say why there can be none.
        return "iota"
    if expected is not None and None not in expected:
        return "iota"
    return "iota:" + "x".join(str(dynamic_size if size is None else size) for size in expected or [None])


def samples(site: Site, parameters: list[Value]) -> list[str]:
    """Arguments that are likely to keep the function's accesses in bounds, and its loops running."""
    ops = list(site.op.walk())
    vectors = (value.type for op in ops for value in op.results if isinstance(value.type, VectorType))
    size = max([_SAMPLE_SIZE, *(each for vector in vectors for each in site.scaled(vector))])
    starts = {use.value for op in ops for name, uses in op.operands.items() if name in _STARTS for use in uses}

    def sample(parameter: Value) -> str:
        if parameter.type == INDEX:
            return "0" if parameter in starts else str(size)
        return (
            example(site, parameter.type, size)
            if isinstance(parameter.type, ShapedType) or parameter.type == I1
            else "2"
        )

    return list(map(sample, parameters))
