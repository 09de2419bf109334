"""What the formulas of built-ins compute with: NumPy, and the numerics that it lacks."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.dialects.device_functions.overloads import CType, Overload
from mlirvec.interpreter.launch.forms import Declined
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.floats import NEAREST_EVEN, FloatFormat, round_half_away
from mlirvec.numerics.formats import Format, format_of
from mlirvec.numerics.integers import IntegerFormat
from mlirvec.numerics.lanes import Array, Shape, in_lane

# No float of 64 bits survives a scaling by more.
_WIDEST_SCALE = 4096
_QUOTIENT_BITS = 7
_TO_WHOLE: dict[str | None, Any] = {NEAREST_EVEN: np.rint, "upward": np.ceil, "downward": np.floor}
_whole = np.frompyfunc(int, 1, 1)


def _from_libm(function: Callable[[float], float], otherwise: float = math.nan) -> Callable[[Array], Array]:
    """Python raises an error at a pole or an overflow."""

    def guarded(number: float) -> float:
        try:
            return function(number)
        except (ValueError, OverflowError):
            return otherwise

    return lambda x: np.asarray(np.frompyfunc(guarded, 1, 1)(x), np.float64)


def _is_pole(x: Array) -> Array:
    return np.asarray((x <= 0) & (x == np.floor(x)))


def _scalar(x: Array) -> Array:
    """An operand that a formula takes whole. It has several lanes only if they are those of several threads."""
    if len(x) > 1:
        raise Declined
    return x


class Kit:
    """The `k` of one call. Operands are 1-D arrays, in which a scalar has one lane."""

    round_half_away = staticmethod(round_half_away)
    erf = staticmethod(_from_libm(math.erf))
    erfc = staticmethod(_from_libm(math.erfc))
    lgamma = staticmethod(_from_libm(math.lgamma, math.inf))

    def __init__(self, overload: Overload) -> None:
        self.overload = overload
        self.undefined: Any = False
        """The lanes for which the language promises no result."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    @property
    def _first(self) -> CType:
        return self.overload.parameters[0]

    @property
    def _floats(self) -> FloatFormat:
        stored = format_of(self._first.type)
        assert isinstance(stored, FloatFormat)
        return stored

    @property
    def width(self) -> int:
        """Of a lane of the first operand."""
        return format_of(self._first.type).width

    @property
    def signed(self) -> bool:
        return not self._first.is_unsigned

    def unless(self, is_undefined: Any, result: Any) -> Any:
        self.undefined = self.undefined | is_undefined
        return result

    def provided(self, is_defined: Any, result: Any) -> Any:
        return self.unless(~is_defined, result)

    # Integers

    def _range(self) -> tuple[int, int]:
        result = self.overload.results[0]
        stored = format_of(result.type)
        assert isinstance(stored, IntegerFormat)
        return (0, stored.mask) if result.is_unsigned else (stored.lowest, stored.highest)

    def saturate(self, x: Array) -> Array:
        low, high = self._range()
        exact = x.astype(object)
        return np.where(exact < low, low, np.where(exact > high, high, exact))

    def fits(self, x: Array, bits: int) -> Array:
        return (x + (self.signed << (bits - 1))) >> bits == 0  # type: ignore[no-any-return]

    def unsigned(self, x: Array) -> Array:
        return x & ((1 << self.width) - 1)

    def whole(self, x: Array) -> Array:
        """Floats that are whole, as exact integers; 0 for NaN."""
        return np.asarray(_whole(np.nan_to_num(x)))

    def split(self, x: Array, bits: int, count: int, signed: bool = False) -> Array:
        """A scalar's fields, the lowest first."""
        half = signed << (bits - 1)
        return np.asarray(
            ((_scalar(x).astype(object) >> bits * np.arange(count).astype(object)) + half) % (1 << bits) - half
        )

    def join(self, x: Array, bits: int) -> Array:
        fields = x.astype(object) % (1 << bits) << bits * np.arange(len(x)).astype(object)
        return np.asarray(fields.sum(keepdims=True))

    def _bits(self, x: Array) -> Array:
        """A row for each place, the lowest first."""
        return np.asarray(self.unsigned(x) >> np.arange(self.width)[:, None].astype(x.dtype) & 1)

    def popcount(self, x: Array) -> Any:
        return self._bits(x).sum(axis=0)

    def ctz(self, x: Array) -> Any:
        return self.popcount((x & -x) - 1)

    def clz(self, x: Array) -> Any:
        return self.ctz(self.bit_reverse(x))

    def bit_reverse(self, x: Array) -> Any:
        return (self._bits(x)[::-1] << np.arange(self.width)[:, None].astype(x.dtype)).sum(axis=0)

    def shift_count(self, counts: Array) -> Array:
        is_valid = (counts >= 0) & (counts < self.width)
        return np.asarray(self.provided(is_valid, np.where(is_valid, counts, 0).astype(object)))

    def divisor(self, y: Array) -> Array:
        if (zero := y == 0).any():
            raise UndefinedBehaviour(f"this divides by zero{in_lane(zero if len(y) > 1 else zero[0])}")
        return y

    def _field(self, offset: Array, count: Array) -> tuple[int, int]:
        start, size = int(_scalar(offset)[0]), int(_scalar(count)[0])
        is_outside = start < 0 or size < 0 or start + size > self.width
        self.unless(is_outside, None)
        return (0, 0) if is_outside else (start, size)

    def extract_field(self, x: Array, offset: Array, count: Array, signed: bool) -> Any:
        start, size = self._field(offset, count)
        half = signed << size >> 1
        return ((x >> start) + half) % (1 << size) - half

    def insert_field(self, x: Array, y: Array, offset: Array, count: Array) -> Any:
        start, size = self._field(offset, count)
        mask = (1 << size) - 1 << start
        return x & ~mask | y << start & mask

    # Conversions

    def convert(self, x: Array, mode: str | None, saturates: bool) -> Any:
        target = format_of(self.overload.results[0].type)
        if isinstance(target, FloatFormat):
            return target.round(x, mode) if self._first.is_float else _to_float(x, target, mode)
        if not self._first.is_float:
            return self.saturate(x) if saturates else x
        whole = self.whole(_TO_WHOLE.get(mode, np.trunc)(x))
        held = self.saturate(whole)
        return held if saturates else self.provided((held == whole) & (x == x), held)

    # Floats

    @property
    def below_one(self) -> float:
        return 1 - 2.0 ** -(self._floats.fraction_bits + 1)

    def isnormal(self, x: Array) -> Any:
        return np.isfinite(x) & (np.abs(x) >= self._floats.smallest_normal)

    def overflows(self, x: Array) -> Any:
        return np.abs(x) > self._floats.largest

    def fma(self, a: Array, b: Array, c: Array) -> Array:
        return self._floats.fma(a, b, c)

    def fmax(self, x: Array, y: Array) -> Array:
        """Of two zeros the positive one, where NumPy's choice depends on the machine."""
        return np.where((y > x) | (x != x) | ((x == y) & np.signbit(x.astype(float))), y, x)

    def fmin(self, x: Array, y: Array) -> Array:
        return -self.fmax(-x, -y)

    def ldexp(self, x: Any, n: Array) -> Any:
        return np.ldexp(x, np.clip(n.astype(np.int64), -_WIDEST_SCALE, _WIDEST_SCALE).astype(np.int32))

    def frexp(self, x: Array) -> tuple[Array, Array]:
        fraction, exponent = np.frexp(x)
        return fraction, np.where(np.isfinite(x), exponent, 0).astype(np.int64)

    def nextafter(self, x: Array, y: Array) -> Any:
        return np.nextafter(self._floats.round(x), self._floats.round(y))

    def sinpi(self, x: Array) -> Any:
        turn = np.fmod(np.abs(x), 2)
        part = np.fmod(turn, 1)
        return np.copysign(1, x) * np.where(turn > 1, -1, 1) * np.sin(np.pi * np.minimum(part, 1 - part))

    def cospi(self, x: Array) -> Any:
        turn = np.fmod(np.abs(x), 2)
        return np.sin(np.pi * (0.5 - np.minimum(turn, 2 - turn)))

    def powr(self, x: Array, y: Array) -> Array:
        is_open = ((y == 0) & ((x == 0) | np.isinf(x))) | ((x == 1) & np.isinf(y))
        return np.where(~(x >= 0) | np.isnan(y) | is_open, np.nan, np.power(np.abs(x), y))

    def rootn(self, x: Array, n: Array) -> Array:
        degree = np.where(n == 0, 1, n).astype(np.int64)
        fraction, exponent = self.frexp(np.abs(x))
        # 1 / n is rounded, and a large exponent would magnify that.
        quotient, rest = np.divmod(exponent, degree)
        root = np.ldexp(np.power(fraction, 1 / degree) * np.exp2(rest / degree), quotient.astype(np.int32))
        is_odd = degree % 2 == 1
        return np.where((n == 0) | ((x < 0) & ~is_odd), np.nan, np.where(is_odd, np.copysign(root, x), root))

    def remquo(self, x: Array, y: Array) -> tuple[Array, Array]:
        size = np.abs(y)
        near = np.fmod(np.abs(x), size * 2**_QUOTIENT_BITS)
        rest = np.fmod(near, size)
        quotient = np.nan_to_num(np.rint((near - rest) / size)).astype(np.int64)
        rounds_up = (rest > size - rest) | ((rest == size - rest) & (quotient % 2 == 1))
        sign = np.where(np.signbit(x) != np.signbit(y), -1, 1)
        remainder = np.copysign(1, x) * np.where(rounds_up, rest - size, rest)
        return remainder, sign * ((quotient + rounds_up) % 2**_QUOTIENT_BITS)

    def sign_of_gamma(self, x: Array) -> Array:
        return np.where(_is_pole(x) | np.isnan(x), 0, np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1))

    def tgamma(self, x: Array) -> Array:
        gamma = _from_libm(math.gamma, math.inf)(x)
        return np.where(_is_pole(x) & (x != 0), np.nan, np.where(np.isinf(gamma), np.copysign(np.inf, x), gamma))

    # Geometry

    def dot(self, x: Array, y: Array) -> Any:
        return (x * y).cumsum()[-1:]

    def cross(self, x: Array, y: Array) -> Array:
        return np.append(np.cross(x[:3], y[:3]), [0.0] * (len(x) - 3))

    def length(self, x: Array) -> Any:
        return np.nan if np.isnan(x).any() else np.hypot.reduce(x, initial=0.0)

    def normalize(self, x: Array) -> Any:
        if np.isnan(x).any() or not x.any():
            return x * (np.nan if x.any() else 1)
        if np.isinf(x).any():
            x = np.where(np.isinf(x), np.copysign(1, x), x * 0)
        scaled = np.ldexp(x, -np.frexp(np.abs(x).max())[1])
        return scaled / self.length(scaled)


def _to_float(x: Array, target: FloatFormat, mode: str | None) -> Array:
    """From exact integers. Python compares an integer with a float exactly."""
    exact = x.astype(object)
    nearest = target.from_exact(exact)
    if mode in (None, NEAREST_EVEN):
        return nearest
    goes_up = np.asarray(exact < 0) if mode == "toward_zero" else np.full(x.shape, mode == "upward")
    missed = np.where(goes_up, nearest.astype(object) < exact, nearest.astype(object) > exact)
    return np.where(missed, np.nextafter(nearest, target.round(np.where(goes_up, np.inf, -np.inf))), nearest)


def to_numbers(data: Array, type_: CType, stored: Format) -> Array:
    """An operand as a formula takes it."""
    flat = np.reshape(data, -1)
    if isinstance(stored, FloatFormat):
        return flat.astype(np.float64)
    if type_.scalar == "bool":
        return np.asarray(flat != 0)
    # A formula may shift, so it needs more room than a product does.
    return stored.exact(flat, not type_.is_unsigned).astype(np.int64 if stored.width < 32 else object)


def from_numbers(numbers: Any, type_: CType, stored: Format, threads: Shape = ()) -> Array:
    """True is all ones, except in a scalar integer. `threads` is the shape of the leading axis, if there is one."""
    flat = np.broadcast_to(np.asarray(numbers), (math.prod(threads) * type_.lanes,))
    if isinstance(stored, FloatFormat):
        data = stored.round(flat)
    else:
        data = stored.wrap(flat.astype(np.int8) * (-1 if type_.lanes > 1 else 1) if flat.dtype == bool else flat)
    return data.reshape(threads + (type_.lanes,) * (type_.lanes > 1))
