"""Evaluators of `math`. A function is computed in float64, and rounded once to its type."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.interpreter.core.registry import Evaluator
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.ops.shared.elementwise import elementwise, short_name
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.floats import round_half_away, widened
from mlirvec.numerics.formats import floats_of, integers_of
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import Array, Lanes, in_lane
from mlirvec.numerics.scalar_functions import binary, lanewise


def _from_libm(function: Callable[[float], float]) -> Callable[[Array], Array]:
    """NumPy has no error function."""
    return lambda data: np.asarray(np.frompyfunc(function, 1, 1)(data), np.float64)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "acos": np.arccos, "acosh": np.arccosh, "asin": np.arcsin, "asinh": np.arcsinh, "atan": np.arctan,
    "atanh": np.arctanh, "atan2": np.arctan2, "cbrt": np.cbrt, "ceil": np.ceil, "cos": np.cos, "cosh": np.cosh,
    "erf": _from_libm(math.erf), "erfc": _from_libm(math.erfc), "exp": np.exp, "exp2": np.exp2, "expm1": np.expm1,
    "floor": np.floor, "log": np.log, "log10": np.log10, "log1p": np.log1p, "log2": np.log2, "powf": np.power,
    "round": round_half_away, "roundeven": np.rint, "rsqrt": lambda data: 1 / np.sqrt(data), "sin": np.sin,
    "sinh": np.sinh, "sqrt": np.sqrt, "tan": np.tan, "tanh": np.tanh, "trunc": np.trunc,
}  # fmt: skip
_COUNTS: dict[str, Callable[[Array], Array]] = {
    "ctpop": lambda bits: bits.sum(axis=-1),
    "cttz": lambda bits: (bits.cumsum(axis=-1) == 0).sum(axis=-1),
    "ctlz": lambda bits: (bits[..., ::-1].cumsum(axis=-1) == 0).sum(axis=-1),
}


def _rounded(site: Site, function: Callable[..., Any]) -> Evaluator:
    stored = floats_of(site.op.results[0].type)
    return lanewise(lambda *operands: stored.round(function(*map(widened, operands))))


@elementwise(*(f"math.{name}" for name in _FUNCTIONS))
def _function(site: Site) -> Evaluator:
    return _rounded(site, _FUNCTIONS[short_name(site)])


@elementwise("math.absf", "math.copysign")
def _sign(site: Site) -> Evaluator:
    """These keep all other bits, those of a NaN too."""
    return lanewise(np.abs if short_name(site) == "absf" else np.copysign)


@elementwise("math.sincos")
def _sincos(site: Site) -> Evaluator:
    sin, cos = _rounded(site, np.sin), _rounded(site, np.cos)
    return lambda operand: (sin(operand), cos(operand))


@elementwise("math.fma")
def _fma(site: Site) -> Evaluator:
    stored, mode = floats_of(site.op.type("result")), site.op.properties.get("roundingmode")
    return lanewise(lambda a, b, c: stored.fma(a, b, c, mode))


@elementwise("math.clampf")
def _clamp(site: Site) -> Evaluator:
    stored = floats_of(site.op.type("result"))
    maximum, minimum = binary("maximumf", stored), binary("minimumf", stored)
    clamp = lanewise(lambda data, low, high: maximum(minimum(data, high), low))
    return lambda operand, low, high: clamp(operand, low, high).poisoned(widened(low.data) > widened(high.data))


@elementwise("math.fpowi")
def _fpowi(site: Site) -> Evaluator:
    stored = floats_of(site.op.type("result"))

    def power(base: Array, exponent: Array) -> Array:
        # A huge exponent loses its last bit in float64, so the sign comes from the integer.
        sign = np.where(np.asarray(exponent & 1, bool) & np.signbit(widened(base)), -1.0, 1.0)
        return stored.round(sign * np.power(np.abs(widened(base)), widened(exponent)))

    return lanewise(power)


@elementwise("math.isfinite", "math.isinf", "math.isnan", "math.isnormal")
def _classify(site: Site) -> Evaluator:
    smallest = floats_of(site.op.type("operand")).smallest_normal
    test = getattr(np, short_name(site), lambda numbers: np.isfinite(numbers) & (np.abs(numbers) >= smallest))
    return lanewise(lambda data: from_bool(test(widened(data))))


@elementwise("math.absi", *(f"math.{name}" for name in _COUNTS))
def _bits(site: Site) -> Evaluator:
    stored, count = integers_of(site.op.type("result")), _COUNTS.get(short_name(site))
    return lanewise(lambda data: stored.wrap(count(stored.to_bits(data)) if count else np.abs(data)))


@elementwise("math.ipowi")
def _ipowi(site: Site) -> Evaluator:
    stored = integers_of(site.op.type("result"))
    multiply = binary("muli", stored)

    def evaluate(lhs: Lanes, rhs: Lanes) -> Lanes:
        base, exponent = lhs.data, rhs.data
        if (by_zero := (base == 0) & (exponent < 0) & ~lhs.poison_mask() & ~rhs.poison_mask()).any():
            raise UndefinedBehaviour(f"zero to a negative power divides by zero{in_lane(by_zero)}")
        result, square = stored.wrap(np.ones(lhs.shape, np.int8)), base
        for bit in np.moveaxis(stored.to_bits(exponent), -1, 0):
            result, square = np.where(bit, multiply(result, square), result), multiply(square, square)
        # Only 1 and -1 survive a negative power, and for them the unsigned exponent has the same parity.
        return Lanes(stored.wrap(np.where((exponent < 0) & (base != 1) & (base != -1), 0, result))).spoiled_by(lhs, rhs)

    return evaluate
