"""Reads numbers, and lists of them, as this program, MLIR's runner, NumPy and IREE print them."""

import re
from typing import Any

import numpy as np

from mlirvec.interpreter.io.printing import POISON
from mlirvec.ir.types import Type
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of, from_pattern, scalar_of
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Lanes, Shape

_LABEL = re.compile(r"(?:%[\w$.-]+|(?:binding|result)\d+)\s*=|(?:Unranked )?Memref base@[^\n]*? data =")
_CALL = re.compile(r"(?:np\.|numpy\.|torch\.)?(?:array|tensor)\((.*?)(?:, *\n? *dtype=[\w.]+)?\)", re.S)
_TOKEN = re.compile(r"[][(),]|[^][(),\s]+")
_INTEGER = re.compile(r"[-+]?[0-9]{1,4000}")
_HEX = re.compile(r"[-+]?0x[0-9a-f]+")
_FLOAT = re.compile(r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]+)?|inf(?:inity)?|nan)")
_TRUTHS = {"true": "1", "false": "0"}
# In JSON, and in a masked array.
_POISONS = (POISON, "null", "--")
_CLOSERS = {"(": ")", "[": "]"}
_RAGGED = "it must hold numbers, in rows of equal length"


class NoNumber(ValueError):
    """A word of the text is no number."""


def words_of(text: str) -> list[str]:
    """The numbers, whatever their brackets."""
    return [token for token in _TOKEN.findall(text) if token not in "[](),"]


def _shape_and_words(text: str) -> tuple[Shape, list[str]]:
    words: list[str] = []
    sizes: dict[int, int] = {}
    """By the depth of a list."""
    closers, counts = [""], [0]
    depths, separators, last = set[int](), set[bool](), "("
    for token in _TOKEN.findall(text):
        if token == ",":
            if last in ("(", "[", ","):
                raise ValueError("a comma has no number before it")
        elif token in ")]":
            if token != closers.pop():
                raise ValueError(f"a '{token}' closes nothing")
            if sizes.setdefault(len(closers), size := counts.pop()) != size:
                raise ValueError(_RAGGED)
        elif token in _CLOSERS:
            counts[-1] += 1
            closers.append(_CLOSERS[token])
            counts.append(0)
        else:
            separators |= {last == ","} if counts[-1] else set()
            depths.add(len(counts) - 1)
            counts[-1] += 1
            words.append(token)
        last = token
    if len(closers) > 1:
        raise ValueError(f"a '{closers[-1]}' is missing; a value with spaces needs quotes")
    if counts[0] != 1 or last == ",":
        raise NoNumber("several numbers need brackets around them, and a fraction a point" if words else "it is empty")
    if len(separators) > 1:
        raise ValueError("both commas and spaces stand between its numbers; a fraction takes a point")
    if depths - {len(sizes)}:
        raise ValueError(_RAGGED)
    return tuple(sizes[depth] for depth in sorted(sizes)), words


def _number(word: str, is_float: bool) -> int | float:
    if _INTEGER.fullmatch(word):
        return int(word) or (float(word) if is_float else 0)
    if _FLOAT.fullmatch(word):
        return float(word)
    if word in ("…", "..."):
        raise ValueError("it is abridged, so elements are missing; save the array, and pass @file.npy")
    raise NoNumber(f"'{word[:40]}' is no number")


def from_words(words: list[str], type_: Type) -> Lanes:
    """A row of lanes. A hexadecimal number gives the bits."""
    stored, scalar = format_of(type_), scalar_of(type_)
    bits, is_float = integer_format(stored.width), isinstance(stored, FloatFormat)
    words = [word.strip('"').lower().replace("\N{MINUS SIGN}", "-") for word in words]
    patterns, fractions, wholes = dict[int, Any](), dict[int, Any](), dict[int, Any]()
    for place, word in enumerate(words):
        is_hex = _HEX.fullmatch(word)
        number = int(word, 16) if is_hex else 0 if word in _POISONS else _number(_TRUTHS.get(word, word), is_float)
        if isinstance(number, float) and not is_float:
            raise ValueError(f"{scalar} takes integers")
        if (is_hex or not is_float) and not (0 if is_float else bits.lowest) <= number <= bits.mask:
            raise ValueError(f"{word[:40]} does not fit in {scalar}")
        (patterns if is_hex or not is_float else fractions if isinstance(number, float) else wholes)[place] = number
    data = np.zeros(len(words), stored.dtype)
    data[list(patterns)] = from_pattern(bits.wrap(np.array(list(patterns.values()), object)), stored)
    if isinstance(stored, FloatFormat):
        data[list(fractions)] = stored.round(np.array(list(fractions.values()), np.float64))
        data[list(wholes)] = stored.from_exact(np.array(list(wholes.values()), object))
    return Lanes(data, np.array([word in _POISONS for word in words], bool))


def read_list(text: str, type_: Type) -> tuple[Shape, Lanes]:
    """The shape that the brackets give, and the lanes in a row. Raises ValueError with the reason."""
    text = text[label.end() :] if (label := _LABEL.match(text := text.strip())) else text
    shape, words = _shape_and_words(call[1] if (call := _CALL.fullmatch(text)) else text)
    return shape, from_words(words, type_)
