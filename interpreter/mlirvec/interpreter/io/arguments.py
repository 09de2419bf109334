"""Reads the text of an `--arg`, and makes sample inputs."""

import json
import math
import re
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.arrays import as_argument, expected_shape, from_array
from mlirvec.interpreter.io.pointers import UNTYPED, behind_pointer, takes_memory
from mlirvec.ir.attributes import ElementsAttribute
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Value
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.types import I1, INDEX, ShapedType, TensorType, Type, VectorType
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Array, Lanes, Shape
from mlirvec.numerics.literals import literal_value
from mlirvec.syntax.parser import child, parse, parts

FORMS = "3, [[1,2],[3,4]], dense<…>, @file.npy, iota or random:SEED"
_GENERATED = re.compile(r"(?:iota|random(?::(\d+)(?!x|\d))?)(?::(\d+(?:x\d+)*)x?)?")
_JSON_WORDS = {"inf": "Infinity", "nan": "NaN"}
_SAMPLE_SIZE = 4
_STARTS = ("indices", "position", "offsets", "lower")
_RANDOM_INDEX_LIMIT = 8


def random_lanes(generator: "np.random.Generator", type_: Type, shape: Shape) -> Array:
    """Floats from -1 to 1, indices from 0 to 7, and other integers over their whole range."""
    stored = format_of(type_)
    if isinstance(stored, FloatFormat):
        return stored.round(generator.uniform(-1, 1, shape))
    if scalar_of(type_) == INDEX:
        return np.asarray(generator.integers(0, _RANDOM_INDEX_LIMIT, shape))
    return stored.from_bits(generator.integers(0, 2, (*shape, stored.width), np.uint8))


def _generate(site: Site, match: re.Match[str], type_: Type) -> Lanes:
    expected = [int(size) for size in match[2].split("x")] if match[2] else expected_shape(site, type_)
    if expected is None or None in expected:
        raise ValueError(f"{type_} has no static shape, so give one, as in {example(site, type_)}")
    shape, stored = site.machine.heap.check_size([size or 0 for size in expected]), format_of(type_)
    if match[0].startswith("random"):
        return Lanes(random_lanes(np.random.default_rng(int(match[1] or 0)), type_, shape))
    counted = np.arange(math.prod(shape)).reshape(shape)
    return Lanes(stored.from_exact(counted) if isinstance(stored, FloatFormat) else stored.wrap(counted))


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
    return literal_value(attribute, site.machine.heap.check_size(site.shape(attribute.type)), {})


def _load(path: str) -> Any:
    try:
        loaded = np.load(path, allow_pickle=False)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {(error.strerror or 'it is no .npy file').lower()}") from None
    except (ValueError, EOFError):
        loaded = None
    if not isinstance(loaded, np.ndarray) or loaded.dtype.kind == "V":
        raise ValueError(f"{path} is no .npy file of numbers")
    return loaded


def parse_argument(site: Site, text: str, type_: Type) -> Lanes | MemRef:
    """Raises ValueError with the reason."""
    text = text.strip()
    if takes_memory(type_) and not text.startswith("@"):
        if not re.fullmatch(r"dense<.*>\s*:.*", text, re.S):
            raise ValueError(UNTYPED)
        return behind_pointer(site, _dense(site, text, type_))
    with np.errstate(all="ignore"):
        if match := _GENERATED.fullmatch(text):
            return as_argument(site, _generate(site, match, type_), type_)
        if re.match(r"[-\[\s\d,.\]]*\b0x", text):
            text = f"dense<{text}>"
        if text.startswith("dense<"):
            return as_argument(site, _dense(site, text, type_), type_)
    if text.startswith("@"):
        return from_array(site, _load(text[1:]), type_)
    spelled = re.sub(r"\b(inf|nan)\b", lambda word: _JSON_WORDS[word[0]], text)
    spelled = re.sub(r"(?<=\d)\.(?!\d)", ".0", re.sub(r"(?<!\d)\.(?=\d)", "0.", spelled))
    try:
        numbers = json.loads(spelled)
    except (ValueError, RecursionError):
        raise ValueError(f"it is none of {FORMS}") from None
    return from_array(site, numbers, type_)


def example(site: Site, type_: Type, dynamic_size: int = _SAMPLE_SIZE) -> str:
    """An argument that would do."""
    expected = expected_shape(site, type_)
    if not isinstance(type_, ShapedType):
        return "@array.npy" if takes_memory(type_) else "1"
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
