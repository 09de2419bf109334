"""Hands out a run's memory, and holds it and each value to the limit."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mlirvec.interpreter.core.addresses import Addresses
from mlirvec.interpreter.core.storage import Allocation, Buffer, Copies, Monitor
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
        self.monitor = Monitor()
        self.addresses = Addresses()
        self._limit = limit
        self._allocated = 0
        self._scopes: list[list[Allocation]] = [[]]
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

    def allocate(self, kind: str, scalars: int, dtype: np.dtype[Any], copies: Copies | None = None) -> Buffer:
        size = scalars * dtype.itemsize
        total = size * (copies.count if copies else 1)
        if self._allocated + total > self._limit:
            raise self._out_of_memory(f"{total:,} more bytes")
        self._allocated += total
        allocation = Allocation(kind, size, self.monitor, copies, dtype.hasobject)
        if kind in ("alloca", "private"):
            self._scopes[-1].append(allocation)
        return Buffer(allocation, dtype)

    def release(self, allocation: Allocation) -> None:
        if not allocation.ended:
            self._allocated -= allocation.size * (allocation.copies.count if allocation.copies else 1)
            allocation.ended = True
            self.monitor.since_last_change.clear()
            for observer in self.monitor.observers:
                observer.forget(allocation)

    def unwind_to(self, mark: Allocation) -> None:
        """Ends the allocas that the innermost scope has made since this one."""
        scope = self._scopes[-1]
        if not any(each is mark for each in reversed(scope)):
            raise UndefinedBehaviour("this is no mark on the stack of the running function")
        while scope[-1] is not mark:
            self.release(scope.pop())

    @contextmanager
    def allocation_scope(self) -> Iterator[None]:
        self._scopes.append([])
        try:
            yield
        finally:
            for allocation in self._scopes.pop():
                self.release(allocation)
