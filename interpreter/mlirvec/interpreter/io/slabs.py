"""Large arguments are made a slab at a time, so that they take little more memory than their own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import Format
from mlirvec.numerics.lanes import Array, Lanes, Shape, move

_SLAB = 1 << 14
# The pointer to one of Python's integers, and all of it but its digits.
_BYTES_BESIDE_DIGITS = 48


def checked_shape(site: Site, shape: Shape, stored: Format) -> Shape:
    """Before a value of this shape is made."""
    if isinstance(stored, FloatFormat) or not stored.is_wide:
        return site.machine.heap.check_size(shape)
    return site.machine.heap.check_size(shape, _BYTES_BESIDE_DIGITS + stored.width // 7)


def in_slabs(shape: Shape, dtype: np.dtype[Any], make: Callable[[int, int], Array], slab: int = _SLAB) -> Array:
    """`make` gives the lanes from one place in row-major order up to another."""
    data = np.empty(size := math.prod(shape), dtype)
    for start in range(0, size, slab):
        data[start : start + slab] = make(start, min(start + slab, size))
    return data.reshape(shape)


def flat_part(data: Array, start: int, end: int) -> Array:
    return data.reshape(-1)[start:end] if data.flags.c_contiguous else data.flat[start:end]


def fill(memory: MemRef, value: Lanes) -> None:
    """Gives an argument its elements, which does not count as a write of the function."""
    size, lanes = math.prod(memory.shape), math.prod(memory.element_shape)

    def write(start: int, end: int) -> None:
        shape = (end - start, *memory.element_shape)
        part = move(lambda data: flat_part(data, start * lanes, end * lanes).reshape(shape), value)
        memory.scatter(np.unravel_index(np.arange(start, end), memory.shape), shape[:1], part)

    if size <= _SLAB:
        memory.write_all(value)
    else:
        for start in range(0, size, _SLAB):
            write(start, min(start + _SLAB, size))
    memory.buffer.allocation.is_written = False
