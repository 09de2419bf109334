"""Converts lanes between element types, by value."""

from collections.abc import Callable

from mlirvec.numerics.floats import FloatFormat, to_integer, widened
from mlirvec.numerics.formats import Format
from mlirvec.numerics.lanes import Lanes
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
            return Lanes(data, value.poison).poisoned(too_large)

        return truncate
    store = target.from_exact if isinstance(target, FloatFormat) else target.wrap
    return lanewise(store if signed else lambda data: store(source.unsigned(data)))
