"""Memrefs: views of a buffer, with a shape and strides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mlirvec.interpreter.core.storage import EACH_ROW, Buffer, Rows, TensorBuffer
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.lanes import Array, Lanes, Mask, Shape, first_lane, in_lane, move, reshaped, select

_SMALL_GRID = 1024


def row_major_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def grid(shape: Sequence[int]) -> list[Array]:
    """For each dimension its indices, shaped so that they broadcast against each other."""
    return list((_small_grid if sum(shape) < _SMALL_GRID else _small_grid.__wrapped__)(tuple(shape)))


@lru_cache(maxsize=256)
def _small_grid(shape: Shape) -> tuple[Array, ...]:
    return tuple(np.indices(shape, np.int64, sparse=True))


def out_of_bounds(verb: str, index: int, axis: int, size: int, lane: str = "") -> UndefinedBehaviour:
    return UndefinedBehaviour(f"this {verb} index {index} of dimension {axis}{lane}, but the size is {size}")


def check_place(place: Sequence[int], shape: Shape, verb: str) -> None:
    for axis, (index, size) in enumerate(zip(place, shape, strict=False)):
        if not 0 <= index < size:
            raise out_of_bounds(verb, index, axis, size)


@dataclass(frozen=True, slots=True)
class Reach:
    """Where in a buffer an access to many elements goes."""

    buffer: Buffer
    addresses: Array
    """Of the active elements: in their shape if all are active, and else in a row."""
    active: Mask | None
    """None if all are."""
    rows: Rows
    masked_off: Mask | None = None
    """Those of the others that the op did not ask for. The rest lie outside a buffer descriptor's range."""

    def read(self, otherwise: Lanes | None = None, is_atomic: bool = False) -> Lanes:
        return self.filled(self.buffer.read(self.addresses, self.rows, is_atomic), otherwise)

    def filled(self, found: Lanes, otherwise: Lanes | None = None) -> Lanes:
        """From the shape of the addresses to that of the access. What is masked off is `otherwise`, the rest zero."""
        if (active := self.active) is None:
            return found

        background = zero = Lanes(np.zeros((), found.data.dtype))
        if otherwise and self.masked_off is not None:
            is_off = self.masked_off.reshape(active.shape + (1,) * (len(found.shape) - 1))
            background = (
                otherwise if self.masked_off.sum() + len(found.data) == active.size else select(is_off, otherwise, zero)
            )

        def fill(flat: Array, background: Array) -> Array:
            result = np.array(np.broadcast_to(background, active.shape + flat.shape[1:]))
            result[active] = flat
            return result

        return move(fill, found, background)

    def picked(self, value: Lanes) -> Lanes:
        """In the shape of the addresses."""
        return value if self.active is None else move(lambda data: np.asarray(data)[self.active], value)

    def write(self, value: Lanes, is_atomic: bool = False) -> None:
        self.buffer.write(self.addresses, self.picked(value), self.rows, is_atomic)


class MemRef:
    """Offset and strides count elements. An element that is a vector takes `element_shape` scalars of the buffer.

    While all threads of a launch make an access at once, the offset is an array with an entry for each. All shapes of
    that access then start with the same axis.
    """

    __slots__ = ("buffer", "capacity", "element_shape", "offset", "shape", "strides", "threads")
    checks_dimensions = True
    """Whether an index outside its dimension is undefined behaviour."""

    def __init__(self, buffer: Buffer, offset: Any, shape: Shape, strides: Shape, element_shape: Shape = ()) -> None:
        self.buffer = buffer
        self.offset = offset
        self.shape = shape
        self.strides = strides
        self.element_shape = element_shape
        self.threads: Shape = offset.shape if isinstance(offset, np.ndarray) else ()
        """The shape of the leading axis, or () if there is none."""
        self.capacity = buffer.length // math.prod(element_shape)

    @staticmethod
    def holding(kind: str, value: Lanes, rank: int) -> "MemRef":
        buffer = Buffer.unmanaged(kind, value.data.size, value.data.dtype)
        buffer.write(
            slice(value.data.size) if value.poison is None else np.arange(value.data.size), reshaped(value, [-1])
        )
        return MemRef(buffer, 0, value.shape[:rank], row_major_strides(value.shape[:rank]), value.shape[rank:])

    def view(self, offset: Any, shape: Sequence[int], strides: Sequence[int]) -> "MemRef":
        return MemRef(self.buffer, offset, tuple(shape), tuple(strides), self.element_shape)

    def at(self, offset: Any) -> "MemRef":
        return self.view(offset, self.shape, self.strides)

    @property
    def layout(self) -> tuple[object, ...]:
        """Equal for memrefs that differ in their offset at most."""
        return self.buffer, self.shape, self.strides, self.element_shape

    def is_same_view(self, other: "MemRef") -> bool:
        return self.layout == other.layout and bool(np.all(self.offset == other.offset))

    def _outside_allocation(self, verb: str, place: int, lane: str = "") -> UndefinedBehaviour:
        return UndefinedBehaviour(f"this {verb} element {place}{lane} of an allocation that holds {self.capacity}")

    def _scalars(self, places: Any) -> Any:
        if not self.element_shape:
            return places
        inside = np.arange(math.prod(self.element_shape)).reshape(self.element_shape)
        return np.reshape(places, np.shape(places) + (1,) * inside.ndim) * inside.size + inside

    def address(self, indices: Sequence[int], verb: str) -> Any:
        """Of one element, for one thread."""
        place = self.offset
        for axis, index in enumerate(indices):
            if not 0 <= index < self.shape[axis]:
                self.buffer.allocation.check_alive()
                raise out_of_bounds(verb, index, axis, self.shape[axis])
            place += index * self.strides[axis]
        if not 0 <= place < self.capacity:
            self.buffer.allocation.check_alive()
            raise self._outside_allocation(verb, place)
        return self._scalars(place) if self.element_shape else place

    def load(self, indices: Sequence[int], is_atomic: bool = False) -> Lanes:
        return self.buffer.read(self.address(indices, "reads"), None, is_atomic)

    def store(self, indices: Sequence[int], value: Lanes, is_atomic: bool = False) -> None:
        self.buffer.write(self.address(indices, "writes"), value, None, is_atomic)

    def places(self, indices: Sequence[Any], shape: Shape) -> Array:
        """Of elements, unchecked. Each index broadcasts against the shape."""
        if max(map(abs, (0 if self.threads else self.offset, *self.strides))) >> 63:
            raise UndefinedBehaviour("the offset or the strides of this memref do not fit in 64 bits")
        places = self.offset.reshape(-1, *[1] * (len(shape) - 1)) if self.threads else np.int64(self.offset)
        for index, stride in zip(indices, self.strides, strict=True):
            places = places + (index if stride == 1 else index * np.int64(stride))
        return np.asarray(places if places.shape == shape else np.broadcast_to(places, shape))

    def reach_places(self, places: Array, active: Mask | None) -> Reach:
        """Unchecked."""
        if active is None or active.all():
            return Reach(self.buffer, self._scalars(places), None, EACH_ROW if self.threads else None)
        rows = np.nonzero(active)[0] if self.threads else None
        return Reach(self.buffer, self._scalars(places[active]), active, rows, ~active)

    def reach(self, indices: Sequence[Any], shape: Shape, verb: str, active: Mask | None = None) -> Reach:
        """Checks the indices of the active elements."""
        self.buffer.allocation.check_alive()
        for axis, (index, size) in enumerate(zip(indices, self.shape, strict=True)):
            if (outside := _outside(index, size, shape, active)) is not None:
                found = int(np.broadcast_to(index, shape)[first_lane(outside)])
                raise out_of_bounds(verb, found, axis, size, in_lane(outside))
        places = self.places(indices, shape)
        if (outside := _outside(places, self.capacity, shape, active)) is not None:
            raise self._outside_allocation(verb, int(places[first_lane(outside)]), in_lane(outside))
        return self.reach_places(places, active)

    def gather(
        self, indices: Sequence[Any], shape: Shape, active: Mask | None = None, otherwise: Lanes | None = None
    ) -> Lanes:
        """`otherwise` fills the elements that are not active."""
        return self.reach(indices, shape, "reads", active).read(otherwise)

    def scatter(self, indices: Sequence[Any], shape: Shape, value: Lanes, active: Mask | None = None) -> None:
        """Where lanes meet in one element, the last one wins."""
        self.reach(indices, shape, "writes", active).write(value)

    def read_all(self) -> Lanes:
        return self.gather(grid(self.shape), self.threads + self.shape)

    def write_all(self, value: Lanes) -> None:
        self.scatter(grid(self.shape), self.threads + self.shape, value)


def _outside(index: Any, size: int, shape: Shape, active: Mask | None) -> Mask | None:
    """The active elements whose index is not below the size, if there are any."""
    if isinstance(index, int) and 0 <= index < size:
        return None
    index = np.asarray(index, np.int64)
    # Without its sign, a negative index is too large.
    if not index.size or int(index.view(np.uint64).max()) < size:
        return None
    outside = np.broadcast_to((index < 0) | (index >= size), shape) & (True if active is None else active)
    return outside if outside.any() else None


def readable(base: "MemRef | Lanes", rank: int) -> MemRef:
    """A tensor as memory, so that one routine reads and writes both. It is a copy."""
    return base if isinstance(base, MemRef) else MemRef.holding("tensor", base, rank)


def addressable(base: "MemRef | Lanes", rank: int) -> MemRef:
    """A tensor as memory, for an op that makes few accesses: each costs more than in a copy, but there is no copy."""
    if isinstance(base, MemRef):
        return base
    return MemRef(TensorBuffer(base), 0, base.shape[:rank], row_major_strides(base.shape[:rank]), base.shape[rank:])


def tensor_in(memory: MemRef) -> Lanes:
    """What has become of the tensor that `addressable` was given."""
    assert isinstance(memory.buffer, TensorBuffer)
    return memory.buffer.value


def is_freed(value: Any) -> bool:
    return isinstance(value, MemRef) and value.buffer.allocation.ended


def contents(value: Lanes | MemRef) -> Lanes:
    return value.read_all() if isinstance(value, MemRef) else value
