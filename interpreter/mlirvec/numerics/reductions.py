"""Combines lanes in a fixed order, first to last, as floats need."""

import math
from collections.abc import Sequence

import numpy as np

from mlirvec.numerics.causes import Cause
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import Format
from mlirvec.numerics.lanes import Array, Lanes, move, select
from mlirvec.numerics.scalar_functions import binary, neutral, op_name

_UFUNCS = {
    "addf": np.add, "mulf": np.multiply, "addi": np.add, "muli": np.multiply, "andi": np.bitwise_and,
    "ori": np.bitwise_or, "xori": np.bitwise_xor, "maxsi": np.maximum, "minsi": np.minimum,
}  # fmt: skip


def running(kind: str, stored: Format, steps: Lanes) -> Lanes:
    """Entry i of the first dimension combines the entries up to i."""
    name, data = op_name(kind, stored), np.array(steps.data)
    combine = binary(kind, stored)
    if name in _UFUNCS and stored.is_native:
        data = _UFUNCS[name].accumulate(data, axis=0, dtype=stored.dtype)
    elif isinstance(stored, FloatFormat) and name in _UFUNCS:
        # Each step rounds, and NumPy has no loop that does so for this format.
        for step in range(1, len(data)):
            data[step] = combine(data[step - 1], data[step])
    else:
        # These are associative, so the reach can double each round.
        for reach in (1 << power for power in range((len(data) - 1).bit_length())):
            data[reach:] = combine(data[:-reach], data[reach:])
    if steps.poison is None:
        return Lanes(data)
    cause = steps.cause
    if not isinstance(cause, Cause):
        cause = np.broadcast_to(
            np.take_along_axis(cause, np.argmax(steps.poison, axis=0, keepdims=True), 0), data.shape
        )
    return Lanes(data, np.logical_or.accumulate(steps.poison, axis=0), cause)


def reduce(
    kind: str, stored: Format, terms: Lanes, axes: Sequence[int], start: Lanes | None, active: Array | None = None
) -> Lanes:
    """Combines `start` and then the active terms along the axes, in row-major order."""
    if active is not None:
        terms = select(active, terms, neutral(kind, stored))
    axes = sorted(axes)
    kept = [size for axis, size in enumerate(terms.shape) if axis not in axes]
    length = math.prod(terms.shape[axis] for axis in axes)
    steps = move(lambda data: np.moveaxis(data, axes, range(len(axes))).reshape(length, *kept), terms)
    if start is not None:
        steps = move(lambda first, rest: np.concatenate([np.reshape(first, (1, *kept)), rest]), start, steps)
    return move(lambda data: data[-1, ...], running(kind, stored, steps))
