"""Integers of any width. They are signless: stored sign-extended, and read without a sign where an op says so."""

from functools import cache
from typing import Any

import numpy as np

from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Array

# Python refuses to print much longer numbers.
_WIDEST = 8192


class IntegerFormat:
    def __init__(self, width: int) -> None:
        if not 0 < width <= _WIDEST:
            raise CannotRun(f"integers of 1 to {_WIDEST} bits can be evaluated, but not i{width}")
        self.width = width
        self.is_wide = width > 64
        """Wide integers are Python's own, in object arrays."""
        stored = next((bits for bits in (8, 16, 32, 64) if bits >= width), width)
        self.dtype: np.dtype[Any] = np.dtype(object if self.is_wide else f"i{stored // 8}")
        self.unsigned_dtype: np.dtype[Any] = np.dtype(object if self.is_wide else f"u{stored // 8}")
        self.is_native = stored == width and not self.is_wide
        """Whether NumPy's own arithmetic wraps at this width."""
        self._spare_bits = stored - width
        self.lowest, self.highest, self.mask = -(1 << (width - 1)), (1 << (width - 1)) - 1, (1 << width) - 1

    def wrap(self, numbers: Any) -> Array:
        """The low bits of any integers, as they are stored."""
        data = np.asarray(numbers, object if isinstance(numbers, int) else None)
        if self.is_wide:
            return np.asarray(((data.astype(object) - self.lowest) & self.mask) + self.lowest, object)
        if data.dtype == object:
            data = np.asarray(data & (2**64 - 1), object).astype(np.uint64)
        stored: Array = data.astype(self.dtype)
        return (stored << self._spare_bits) >> self._spare_bits if self._spare_bits else stored

    def unsigned(self, data: Array) -> Array:
        if self.is_wide:
            return np.asarray(data & self.mask, object)
        bits: Array = data.astype(self.unsigned_dtype)
        return bits & self.mask if self._spare_bits else bits

    def exact(self, data: Array, signed: bool = True) -> Array:
        """The numbers, in a dtype in which a product of two does not overflow."""
        numbers = np.asarray(data if signed else self.unsigned(data))
        is_small = self.width < 32 or (numbers.size > 1 and -(2**31) <= numbers.min() <= numbers.max() < 2**31)
        return numbers.astype(np.int64 if is_small and not self.is_wide else object)

    def holds(self, numbers: Any, signed: bool = True) -> Any:
        low, high = (self.lowest, self.highest) if signed else (0, self.mask)
        return np.asarray((numbers >= low) & (numbers <= high), bool)

    def to_bits(self, data: Array) -> Array:
        """With a new last dimension of zeros and ones, lowest bit first."""
        numbers = np.asarray(self.unsigned(data))
        return np.asarray((numbers[..., None] >> np.arange(self.width).astype(numbers.dtype)) & 1, np.uint8)

    def from_bits(self, bits: Array) -> Array:
        dtype = self.unsigned_dtype
        return self.wrap((bits.astype(dtype) << np.arange(self.width).astype(dtype)).sum(axis=-1, dtype=dtype))


@cache
def integer_format(width: int) -> IntegerFormat:
    return IntegerFormat(width)


def from_bool(truth: Any) -> Array:
    return np.asarray(np.negative(np.asarray(truth, bool).astype(np.int8)))
