"""Hands out a run's memory, and holds it and each value to the limit."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import Allocation, Buffer
from mlirvec.numerics.faults import LimitReached, UndefinedBehaviour
from mlirvec.numerics.lanes import Shape

# No run-time value is wider, unless it is an integer of over 64 bits.
_BYTES_PER_LANE = 8
# Parts of NumPy end at 32, and some evaluators add axes.
_HIGHEST_RANK = 24


def check_rank(rank: int) -> None:
    if rank > _HIGHEST_RANK:
        raise LimitReached(f"a value may have {_HIGHEST_RANK} dimensions at most, not {rank}")


class Heap:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._allocated = 0
        self.scopes: list[list[Allocation]] = [[]]
        """For each open allocation scope, its allocas."""

    def check_size(self, shape: Sequence[int], bytes_per_lane: int = _BYTES_PER_LANE) -> Shape:
        """Before a value of this shape is made."""
        if any(size < 0 for size in shape):
            raise UndefinedBehaviour(f"a size cannot be negative, but the shape is {list(shape)}")
        check_rank(len(shape))
        lanes = math.prod(size or 1 for size in shape)
        if lanes * bytes_per_lane > self._limit:
            raise self._out_of_memory(f"a value of {lanes:,} elements")
        return tuple(shape)

    def _out_of_memory(self, what: str) -> LimitReached:
        return LimitReached(f"{what} would pass the limit of {self._limit >> 20} MiB; --max-memory raises it")

    def allocate(self, kind: str, scalars: int, dtype: np.dtype[Any]) -> Buffer:
        size = scalars * dtype.itemsize
        if self._allocated + size > self._limit:
            raise self._out_of_memory(f"{size:,} more bytes")
        self._allocated += size
        buffer = Buffer.uninitialised(kind, scalars, dtype)
        if kind == "alloca":
            self.scopes[-1].append(buffer.allocation)
        return buffer

    def release(self, allocation: Allocation) -> None:
        self._allocated -= 0 if allocation.ended else allocation.size
        allocation.ended = True

    @contextmanager
    def allocation_scope(self) -> Iterator[None]:
        self.scopes.append([])
        try:
            yield
        finally:
            for allocation in self.scopes.pop():
                self.release(allocation)
