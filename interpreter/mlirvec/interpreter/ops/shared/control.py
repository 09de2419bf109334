"""What the terminators and loops of all dialects do alike."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.site import Site
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes


def yield_all(site: Site, values: list[Any]) -> list[Any]:
    return values


def yield_one(site: Site, value: Any) -> list[Any]:
    return [value]


def trips(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise UndefinedBehaviour(f"a loop's step must be positive, but it is {step}")
    return range(lower, upper, step)


def points(ranges: Sequence[range]) -> Iterator[list[Lanes]]:
    """Row-major, and lazy: `itertools.product` would first copy each range."""
    if not ranges:
        yield []
        return
    for first in ranges[0] if all(ranges) else ():
        for rest in points(ranges[1:]):
            yield [Lanes(np.int64(first)), *rest]
