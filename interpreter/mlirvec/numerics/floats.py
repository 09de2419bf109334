"""Float formats, and arithmetic that rounds exactly once."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from mlirvec.ir.types import FLOAT_WIDTHS
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.integers import IntegerFormat, integer_format
from mlirvec.numerics.lanes import Array

NEAREST_EVEN = "to_nearest_even"
_NUMPY = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "tf32": np.float32}
_WITHOUT_DTYPE = ("f80", "f128", "f8E5M3FNU")


def round_half_away(numbers: Array) -> Array:
    whole = np.trunc(numbers)
    return np.where(np.abs(numbers - whole) >= 0.5, whole + np.copysign(1.0, numbers), whole)


_ROUNDERS: dict[str, Callable[[Array], Array]] = {
    NEAREST_EVEN: np.rint,
    "downward": np.floor,
    "upward": np.ceil,
    "toward_zero": np.trunc,
    "to_nearest_away": round_half_away,
}


class FloatFormat:
    def __init__(self, name: str) -> None:
        if name in _WITHOUT_DTYPE:
            raise CannotRun(f"{name} cannot be evaluated")
        self.name, self.width = name, FLOAT_WIDTHS[name]
        self.is_native = name in ("f16", "f32", "f64")
        """Whether NumPy's own arithmetic and casts round correctly."""
        if name in _NUMPY:
            self.dtype: np.dtype[Any] = np.dtype(_NUMPY[name])
            info: Any = np.finfo(self.dtype)
        else:
            import ml_dtypes  # Most programs never need it.

            numpy_name = "bfloat16" if name == "bf16" else f"float{name[1]}_{name[2:].lower()}"
            self.dtype = np.dtype(getattr(ml_dtypes, numpy_name))
            info = ml_dtypes.finfo(self.dtype)  # type: ignore[no-untyped-call]
        # tf32 is kept in an f32 whose low bits are zero.
        self._unused_bits = 13 if name == "tf32" else 0
        self.fraction_bits = int(info.nmant) - self._unused_bits
        self.smallest_normal = float(info.smallest_normal)
        self.largest = math.ldexp(2 - 2.0**-10, 127) if name == "tf32" else float(info.max)
        self.has_nan = self.width >= 8
        self.bits = integer_format(self.width)

    def round(self, numbers: Any, mode: str | None = None) -> Array:
        """From float64. Casts of ml_dtypes go through float32 and so round twice; these numbers cast exactly."""
        if self.is_native and mode in (None, NEAREST_EVEN):
            return np.asarray(numbers).astype(self.dtype)
        numbers = np.asarray(numbers, np.float64)
        exponents = np.frexp(np.maximum(np.abs(numbers), self.smallest_normal))[1] - 1 - self.fraction_bits
        rounded = np.ldexp(_ROUNDERS[mode or NEAREST_EVEN](np.ldexp(numbers, -exponents)), exponents)
        towards_zero = {"toward_zero": True, "downward": numbers > 0, "upward": numbers < 0}.get(mode or "", False)
        stays_finite = (towards_zero & np.isfinite(numbers)) | (not self.has_nan)
        beyond = np.copysign(np.where(stays_finite, self.largest, np.inf), numbers)
        return np.asarray(np.where(np.abs(rounded) > self.largest, beyond, rounded).astype(self.dtype))

    def to_integers(self, data: Array) -> Array:
        """The bit patterns, as integers of the same width are stored."""
        return self.bits.wrap(np.asarray(data).view(f"u{self.dtype.itemsize}") >> self._unused_bits)

    def from_integers(self, patterns: Array) -> Array:
        stored = np.asarray(self.bits.unsigned(patterns)).astype(f"u{self.dtype.itemsize}")
        return np.asarray(stored << self._unused_bits).view(self.dtype)

    def from_exact(self, numbers: Array) -> Array:
        """The nearest floats to integers, signed or unsigned."""
        numbers = np.asarray(numbers)
        if numbers.dtype != object and (self.name in ("f32", "f64") or numbers.dtype.itemsize < 8):
            return numbers.astype(self.dtype) if self.name in ("f32", "f64") else self.round(numbers.astype(np.float64))
        convert = _nearest if self.name == "f64" else _to_odd
        return self.round(np.asarray(np.frompyfunc(convert, 1, 1)(numbers.astype(object)), np.float64))

    def fma(self, a: Array, b: Array, c: Array, mode: str | None = None) -> Array:
        a, b, c = widened(a), widened(b), widened(c)
        if self.name != "f64":
            # The product is exact in float64, and a sum rounded to odd can be rounded again without harm.
            return self.round(_sum_to_odd(a * b, c), mode)
        if mode not in (None, NEAREST_EVEN):
            raise CannotRun(f"the rounding mode {mode} cannot be evaluated in f64")
        return _fma_in_float64(*np.broadcast_arrays(a, b, c))


@cache
def float_format(name: str) -> FloatFormat:
    return FloatFormat(name)


def widened(data: Array) -> Array:
    return np.asarray(data).astype(np.float64)


def to_integer(data: Array, target: IntegerFormat, signed: bool) -> tuple[Array, Array]:
    """Cut towards zero; and the lanes in which that does not fit."""
    whole = np.trunc(widened(data))
    limit = _nearest(1 << (target.width - signed))
    fits = np.isfinite(whole) & (whole >= (-limit if signed else 0)) & (whole < limit)
    safe = np.where(fits, whole, 0)
    exact = np.frompyfunc(int, 1, 1)(safe) if target.is_wide else safe.astype(np.int64 if signed else np.uint64)
    return target.wrap(exact), ~fits


def _nearest(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _to_odd(number: int) -> float:
    spare = max(abs(number).bit_length() - 53, 0)
    kept = abs(number) >> spare
    return _nearest((kept | (kept << spare != abs(number))) << spare) * (-1 if number < 0 else 1)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum and its exact error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _sum_to_odd(a: Array, b: Array) -> Array:
    total, error = _two_sum(a, b)
    if not np.count_nonzero(error):
        return total
    is_even = np.asarray(total).view(np.int64) & 1 == 0
    inexact = np.isfinite(total) & (error != 0)
    return np.where(inexact & is_even, np.nextafter(total, np.copysign(np.inf, error)), total)


def _halves(numbers: Array) -> tuple[Array, Array]:
    """Veltkamp's split into two numbers of 26 bits."""
    scaled = numbers * (2.0**27 + 1)
    high = scaled - (scaled - numbers)
    return high, numbers - high


def _fma_in_float64(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's emulation, which holds while nothing overflows or underflows. Fractions do the rest."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product_error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, total_error = _two_sum(c, product)
    finite_factors = np.isfinite(a) & np.isfinite(b)
    is_plain = ~(finite_factors & np.isfinite(c)) | (a == 0) | (b == 0)
    plain = np.where(finite_factors & ~np.isfinite(c), c, product + c)
    result = np.where(is_plain, plain, total + _sum_to_odd(total_error, product_error))
    is_moderate = [(np.abs(np.frexp(numbers)[1]) < 400) for numbers in (a, b, c)]
    extreme = ~is_plain & ~np.logical_and.reduce(is_moderate)
    if extreme.any():
        from fractions import Fraction  # Slow to import.

        triples = zip(a[extreme], b[extreme], c[extreme], strict=True)
        result[extreme] = [_nearest(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in triples]
    return result
