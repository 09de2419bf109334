"""Converts lanes between element types, by value or by their bits."""

from collections.abc import Callable

import numpy as np

from mlirvec.numerics import defined_bits
from mlirvec.numerics.causes import UNTRACED
from mlirvec.numerics.floats import FloatFormat, to_integer, widened
from mlirvec.numerics.formats import Format, from_pattern, to_pattern
from mlirvec.numerics.integers import from_bool, integer_format
from mlirvec.numerics.lanes import Array, Lanes, Shape
from mlirvec.numerics.scalar_functions import lanewise

UNSIGNED_CASTS = ("extui", "index_castui", "uitofp", "fptoui")


def converter(source: Format, target: Format, signed: bool = True, mode: str | None = None) -> Callable[[Lanes], Lanes]:
    """Between any two element types, by value."""
    if source is target:
        return lambda value: value
    if isinstance(source, FloatFormat):
        if isinstance(target, FloatFormat):
            return lanewise(lambda data: target.round(widened(data), mode))

        def truncate(value: Lanes) -> Lanes:
            data, too_large = to_integer(value.data, target, signed)
            return Lanes(data).spoiled_by(value).poisoned(too_large)

        return truncate
    store = target.from_exact if isinstance(target, FloatFormat) else target.wrap
    resize = store if signed else lambda data: store(source.unsigned(data))
    convert = lanewise(resize)
    if isinstance(target, FloatFormat):
        return convert
    return lambda value: defined_bits.shifted(convert(value), value, resize, False)


def recast(value: Lanes, before: Format, after: Format, shape: Shape) -> Lanes:
    """The same bits, lowest first, as lanes of another width."""
    source, target = integer_format(before.width), integer_format(after.width)

    def regroup(pattern: Array) -> Array:
        if source.is_native and target.is_native:
            return np.ascontiguousarray(pattern).reshape(-1).view(target.dtype).reshape(shape)
        return target.from_bits(source.to_bits(pattern).reshape(*shape, after.width))

    data = from_pattern(regroup(to_pattern(value.data, before)), after)
    if value.poison is None:
        return Lanes(data)
    poison = np.asarray(regroup(source.wrap(from_bool(value.poison))) != 0)
    causes = value.causes()
    result = Lanes(data, poison, causes[0] if len(causes) == 1 else UNTRACED)
    return result if FloatFormat in (type(before), type(after)) else defined_bits.regrouped(result, value, regroup)
