"""What the race check keeps beside an allocation: for each cell, stamps of the accesses that still matter."""

import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from mlirvec.interpreter.core.storage import Access, Allocation
from mlirvec.numerics.faults import LimitReached
from mlirvec.numerics.lanes import Array


class Shadow:
    """A cell is as wide as the narrowest element through which the allocation has been reached."""

    def __init__(self, allocation: Allocation, cell_bytes: int) -> None:
        self.allocation = allocation
        self.cell_bytes = cell_bytes
        self.stamps: dict[Hashable, Array] = {}
        """0 is no access."""
        self._view_cells()

    def _view_cells(self) -> None:
        whole = self.allocation.bytes
        self._marks = self.allocation.marks.view(f"i{self.cell_bytes}")
        self._data = whole if whole.dtype.hasobject else whole.view(self._marks.dtype)

    def array(self, key: Hashable) -> Array:
        if key not in self.stamps:
            try:
                self.stamps[key] = np.zeros(len(self._marks), np.int64)
            except MemoryError:
                raise LimitReached("there is no memory for the race check; --no-race-check turns it off") from None
        return self.stamps[key]

    def all_stamps(self) -> Iterator[Array]:
        return iter(self.stamps.values())

    def split_cells(self, cell_bytes: int) -> None:
        self.stamps = {key: np.repeat(each, self.cell_bytes // cell_bytes) for key, each in self.stamps.items()}
        self.cell_bytes = cell_bytes
        self._view_cells()

    def cells(self, access: Access) -> Any:
        """In the shape of the addresses, with one more axis if an element takes several."""
        start, width = access.buffer.start, access.buffer.data.itemsize
        if width == self.cell_bytes and not start:
            return access.addresses
        if (needed := math.gcd(self.cell_bytes, width, start)) != self.cell_bytes:
            self.split_cells(needed)
        first = access.addresses * (width // needed) + start // needed
        return first if width == needed else np.asarray(first)[..., None] + np.arange(width // needed)

    def written(self, access: Access, cells: Any) -> tuple[Any, Any]:
        """The bits and the marks that a write puts in the cells."""
        data, marks = np.asarray(access.data), access.marks
        if data.itemsize == self.cell_bytes:
            return data if data.dtype.hasobject else data.view(self._data.dtype), marks

        def split(whole: Array) -> Array:
            return np.ascontiguousarray(whole).reshape(-1).view(self._data.dtype).reshape(cells.shape)

        return split(data), marks if isinstance(marks, int) else split(marks)

    def changes(self, access: Access, cells: Any) -> Any:
        """Whether a write gives each cell another value than it has. Bits that are not defined are all alike."""
        data, marks = self.written(access, cells)
        return (self._marks[cells] != marks) | ((self._data[cells] ^ data) & marks != 0)
