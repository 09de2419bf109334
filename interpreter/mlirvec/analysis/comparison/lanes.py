"""Draws the lanes of an input, in one of several styles."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mlirvec.analysis.comparison.code import Hints
from mlirvec.ir.types import INDEX, Type
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.integers import IntegerFormat
from mlirvec.numerics.lanes import Array, Shape

Style = Literal["zeros", "whole", "positive", "unit", "constants", "edges", "splat", "wide", "ties"]
# MLIR's lowerings take an index for 32 bits in places, and sums of indices must not overflow.
_INDEX_BITS = 24
# Floats of up to this size can be multiplied and summed in any order without an overflow.
_MODERATE = 1000.0


def narrower_formats(stored: FloatFormat, hints: Hints) -> list[FloatFormat]:
    return [each for each in hints.formats if each.fraction_bits < stored.fraction_bits]


def nudged(stored: FloatFormat, data: Array, steps: Array) -> Array:
    """So many floats further from zero. Zeros and what is not finite stay."""
    patterns = np.asarray(stored.to_integers(data))
    moved = stored.from_integers(stored.bits.wrap(patterns + steps.astype(patterns.dtype)))
    stays = (widened(data) == 0) | ~np.isfinite(widened(data)) | ~np.isfinite(widened(moved))
    return np.where(stays, data, moved)


class LaneSource:
    def __init__(self, generator: np.random.Generator, hints: Hints, is_moderate: bool) -> None:
        """Moderate floats are those that neither overflow nor vanish when the arithmetic is reordered."""
        self._random, self._hints, self._is_moderate = generator, hints, is_moderate

    def draw(self, type_: Type, shape: Shape, style: Style) -> Array:
        stored = format_of(type_)
        if isinstance(stored, FloatFormat):
            return np.asarray(self._floats(stored, shape, style))
        return np.asarray(stored.wrap(self._integers(stored, scalar_of(type_) == INDEX, shape, style)))

    def _pick(self, choices: Sequence[float], shape: Shape, dtype: type = float) -> Array:
        return np.asarray(np.array(choices, dtype)[self._random.integers(0, len(choices), shape), ...])

    def _sprinkled(self, special: Array, ordinary: Array) -> Array:
        """One special lane can decide a whole sum, so at times they are rare."""
        share = self._random.choice([1, 0.5, min(0.5, 2 / max(ordinary.size, 1))]) if ordinary.shape else 1
        return np.where(self._random.random(ordinary.shape) < share, special, ordinary)

    def _integers(self, stored: IntegerFormat, is_index: bool, shape: Shape, style: Style) -> Array:
        random, bits = self._random, _INDEX_BITS if is_index else stored.width
        small = np.asarray(random.integers(-8, 9, shape))
        if style == "zeros":
            return np.zeros(shape, np.int64)
        if bits == 1:
            share = random.choice([0, 1, 1]) if style == "splat" else random.choice([0.5, 0.5, 0.8, 0.2])
            return np.asarray(random.random(shape) < share, np.int64)
        if style in ("whole", "positive") or (style == "unit" and is_index):
            return small if style == "whole" else np.asarray(random.integers(style == "positive", 8, shape))
        if style == "constants":
            near = [each + step for each in self._hints.integers or [0] for step in (0, 0, 1, -1)]
            return self._sprinkled(self._pick(near + [-each for each in near[::4]], shape, object), small)
        if style == "ties":
            powers = [
                sign * (1 << bit) + step for bit in range(min(bits, 128)) for sign in (1, -1) for step in (-1, 0, 1)
            ]
            return self._pick(powers, shape, object)
        if style in ("edges", "splat"):
            edges = [0, 1, -1, 2, *([3, 4] if is_index else [stored.lowest, stored.highest, bits, bits - 1])]
            chosen = self._pick(edges, shape if style == "edges" else (), object)
            return self._sprinkled(chosen, small) if style == "edges" else np.broadcast_to(chosen, shape)
        anything = stored.from_bits(random.integers(0, 2, (*shape, stored.width), np.uint8))
        dropped = stored.width - (bits if style == "unit" else random.integers(1, bits + 1, shape))
        return np.asarray(anything >> np.asarray(dropped).astype(stored.dtype))

    def _floats(self, stored: FloatFormat, shape: Shape, style: Style) -> Array:
        random = self._random
        most = 8 if stored.fraction_bits > 10 or not self._is_moderate else 3
        whole = np.asarray(random.integers(-most, most + 1, shape), float)
        if style == "zeros":
            return stored.round(np.zeros(shape))
        if style in ("whole", "positive"):
            return stored.round(whole if style == "whole" else random.integers(1, most + 1, shape).astype(float))
        if style == "unit":
            return stored.round(random.uniform(-1, 1, shape))
        if style == "constants":
            return self._near_constants(stored, whole)
        if style == "ties":
            return self._ties(stored, whole)
        if style == "wide":
            reach = np.log2(stored.largest) if random.random() < 0.4 else min(np.log2(stored.largest), 12)
            lowest, highest = (-3, 3) if self._is_moderate else (-reach - 8, reach)
            return stored.round(np.exp2(random.uniform(lowest, highest, shape)) * random.choice([-1, 1], shape))
        tiny = stored.smallest_normal
        extremes = [stored.largest, -stored.largest, tiny, tiny / 2**stored.fraction_bits] * (not self._is_moderate)
        edges = [0.0, 1.0, -1.0, -0.0, *extremes, *[np.inf, -np.inf, np.nan, np.nan] * stored.has_nan]
        if style == "splat":
            return np.broadcast_to(stored.round(self._pick(edges, ())), shape)
        return stored.round(self._sprinkled(self._pick(edges, shape), whole))

    def _near_constants(self, stored: FloatFormat, whole: Array) -> Array:
        known = [*self._hints.floats, *(self._hints.integers[:8] if not self._hints.floats else ()), 1.0]
        limit = min(_MODERATE, stored.largest**0.25) if self._is_moderate else stored.largest
        near = [number for each in known for number in (each, each, each, -each, each + 1, each - 1, each * 2)]
        near = [each for each in near if abs(each) <= limit and not (self._is_moderate and 0 < abs(each) < 1 / limit)]
        data = stored.round(self._sprinkled(self._pick(near, whole.shape), whole))
        return data if self._is_moderate else nudged(stored, data, self._pick([0, 0, 1, -1], whole.shape, int))

    def _ties(self, stored: FloatFormat, whole: Array) -> Array:
        """Half way between two integers, or between two numbers of a narrower format, and just beside that."""
        random, shape, ties = self._random, whole.shape, whole + 0.5
        if self._is_moderate:
            return stored.round(ties)
        if (narrower := narrower_formats(stored, self._hints)) and random.random() < 0.9:
            bits = self._pick([each.fraction_bits for each in narrower], shape, int)
            odd = 2 * random.integers(1 << bits, 2 << bits) + 1
            ties = np.ldexp(odd * random.choice([-1.0, 1.0], shape), random.integers(-3, 3, shape) - bits - 1)
        return nudged(stored, stored.round(ties), self._pick([0, 1, -1], shape, int))
