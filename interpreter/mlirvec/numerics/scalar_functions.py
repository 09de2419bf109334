"""The two-operand functions of `arith` on bare arrays, which reductions and atomics combine with too."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mlirvec.numerics import defined_bits
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import Format
from mlirvec.numerics.integers import IntegerFormat
from mlirvec.numerics.lanes import Array, Lanes

Binary = Callable[[Array, Array], Array]


def _extremum(wins: Callable[[Any, Any], Any], zero_sign: bool, keeps_nan: bool) -> Binary:
    def pick(a: Array, b: Array) -> Array:
        x, y = widened(a), widened(b)
        by_nan = np.isnan(x) if keeps_nan else np.isnan(y)
        return np.where(wins(x, y) | ((x == y) & (np.signbit(x) == zero_sign)) | by_nan, a, b)

    return pick


_EXTREMA = {
    "maximumf": _extremum(operator.gt, False, keeps_nan=True),
    "minimumf": _extremum(operator.lt, True, keeps_nan=True),
    "maxnumf": _extremum(operator.gt, False, keeps_nan=False),
    "minnumf": _extremum(operator.lt, True, keeps_nan=False),
    "maximumnumf": _extremum(operator.gt, False, keeps_nan=False),
    "minimumnumf": _extremum(operator.lt, True, keeps_nan=False),
}
_ROUNDED: dict[str, Binary] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "remf": np.fmod,
}
_WRAPPING: dict[str, Binary] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "maxsi": np.maximum,
    "minsi": np.minimum,
}
_UNSIGNED: dict[str, Binary] = {"maxui": np.maximum, "minui": np.minimum}
NAMES = [*_EXTREMA, *_ROUNDED, *_WRAPPING, *_UNSIGNED]
COMMUTATIVE = [name for name in NAMES if name[:3] not in ("sub", "div", "rem")]

# The kinds of `vector` and of atomics, where they are not named as the op is.
_KINDS = {"and": "andi", "or": "ori", "xor": "xori", "maxs": "maxsi", "mins": "minsi", "maxu": "maxui", "minu": "minui"}


def op_name(kind: str, stored: Format) -> str:
    if kind in ("add", "mul"):
        return kind + ("f" if isinstance(stored, FloatFormat) else "i")
    return _KINDS.get(kind, kind)


def binary(kind: str, stored: Format) -> Binary:
    name = op_name(kind, stored)
    if name == "assign":
        return lambda old, new: new
    if name in _EXTREMA:
        return _EXTREMA[name]
    if isinstance(stored, FloatFormat):
        # float64 has more than twice the bits of any narrower format, so rounding twice does no harm.
        rounded = _ROUNDED[name]
        return rounded if stored.is_native else lambda a, b: stored.round(rounded(widened(a), widened(b)))
    if name in _UNSIGNED:
        return lambda a, b: stored.wrap(_UNSIGNED[name](stored.unsigned(a), stored.unsigned(b)))
    wrapping = _WRAPPING[name]
    return wrapping if stored.is_native else lambda a, b: stored.wrap(wrapping(a, b))


def lanewise(function: Callable[..., Array]) -> Callable[..., Lanes]:
    """A lane of the result is poison where an operand's is."""

    def evaluate(*operands: Lanes) -> Lanes:
        return Lanes(function(*[operand.data for operand in operands])).spoiled_by(*operands)

    return evaluate


def combiner(kind: str, stored: Format) -> Callable[[Lanes, Lanes], Lanes]:
    function = binary(kind, stored)
    name, general = op_name(kind, stored), lanewise(function)
    if name in ("andi", "ori", "xori"):
        general = partial(defined_bits.combined, name, general)

    def combine(a: Lanes, b: Lanes) -> Lanes:
        return Lanes(function(a.data, b.data)) if a.poison is None and b.poison is None else general(a, b)

    return combine if kind != "assign" else lambda old, new: new


def neutral(kind: str, stored: Format) -> Lanes:
    """The value that leaves any other as it is."""
    name = op_name(kind, stored)
    if isinstance(stored, IntegerFormat):
        number = {"muli": 1, "andi": -1, "minui": -1, "maxsi": stored.lowest, "minsi": stored.highest}.get(name, 0)
        return Lanes(stored.wrap(number))
    has_infinity = np.isinf(widened(stored.round(np.inf)))
    top = np.inf if has_infinity else stored.largest
    nan = np.nan if stored.has_nan else None
    numbers = {"mulf": 1.0, "maximumf": -top, "minimumf": top, "maxnumf": nan or -top, "minnumf": nan or top}
    return Lanes(stored.round(numbers.get(name, -0.0)))
