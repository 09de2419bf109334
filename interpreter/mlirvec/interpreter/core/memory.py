"""Buffers, and the views of them that memrefs are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.lanes import Array, Lanes, Mask, Shape, first_lane, in_lane, move

_DEFINED = -1
_WHY_GONE = {"alloca": "ended with the scope of its alloca", "poison": "is poison"}


class Allocation:
    """What all views of one piece of memory share."""

    __slots__ = ("ended", "is_constant", "is_written", "kind", "size")

    def __init__(self, kind: str, size: int) -> None:
        self.kind = kind
        """`alloc`, `alloca`, `global`, `argument`, `poison`, or `workgroup` for what a kernel allocates there."""
        self.size = size
        """In bytes."""
        self.ended = False
        self.is_constant = False
        self.is_written = False


class Buffer:
    """A flat array of scalars. `marks` has all bits set for each that is defined: zeros cost nothing until they are
    touched, and marks of bytes can be viewed as marks of wider elements."""

    __slots__ = ("allocation", "data", "marks")

    def __init__(self, allocation: Allocation, data: Array, marks: Array) -> None:
        self.allocation = allocation
        self.data = data
        self.marks = marks

    @staticmethod
    def uninitialised(kind: str, scalars: int, dtype: np.dtype[Any]) -> "Buffer":
        return Buffer(Allocation(kind, scalars * dtype.itemsize), np.zeros(scalars, dtype), np.zeros(scalars, np.int8))

    def check_alive(self) -> None:
        if self.allocation.ended:
            raise UndefinedBehaviour("this memory " + _WHY_GONE.get(self.allocation.kind, "has been freed"))

    def read(self, addresses: Any) -> Lanes:
        self.check_alive()
        data = self.data[addresses]
        if isinstance(addresses, int):
            scalar = np.array(data, object) if isinstance(data, int) else data
            return Lanes(scalar, None if self.marks[addresses] == _DEFINED else np.array(True))
        return Lanes(np.asarray(data, self.data.dtype), np.asarray(self.marks[addresses] != _DEFINED))

    def write(self, addresses: Any, value: Lanes) -> None:
        self.check_alive()
        if self.allocation.is_constant:
            raise UndefinedBehaviour("this writes to a constant global")
        self.allocation.is_written = True
        self.data[addresses] = value.data[()]
        self.marks[addresses] = _DEFINED if value.poison is None else np.where(value.poison, 0, _DEFINED)


def row_major_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def grid(shape: Sequence[int]) -> list[Array]:
    """For each dimension its indices, shaped so that they broadcast against each other."""
    return list(np.indices(tuple(shape), np.int64, sparse=True))


def out_of_bounds(verb: str, index: int, axis: int, size: int, lane: str = "") -> UndefinedBehaviour:
    return UndefinedBehaviour(f"this {verb} index {index} of dimension {axis}{lane}, but the size is {size}")


def check_place(place: Sequence[int], shape: Shape, verb: str) -> None:
    for axis, (index, size) in enumerate(zip(place, shape, strict=False)):
        if not 0 <= index < size:
            raise out_of_bounds(verb, index, axis, size)


class MemRef:
    """Offset and strides count elements. An element that is a vector takes `element_shape` scalars of the buffer."""

    __slots__ = ("_lanes", "buffer", "element_shape", "offset", "shape", "strides")

    def __init__(self, buffer: Buffer, offset: int, shape: Shape, strides: Shape, element_shape: Shape = ()) -> None:
        self.buffer = buffer
        self.offset = offset
        self.shape = shape
        self.strides = strides
        self.element_shape = element_shape
        self._lanes = math.prod(element_shape)

    @staticmethod
    def holding(kind: str, value: Lanes, rank: int) -> "MemRef":
        buffer = Buffer.uninitialised(kind, value.data.size, value.data.dtype)
        buffer.write(slice(None), move(np.ravel, value))
        return MemRef(buffer, 0, value.shape[:rank], row_major_strides(value.shape[:rank]), value.shape[rank:])

    def view(self, offset: int, shape: Sequence[int], strides: Sequence[int]) -> "MemRef":
        return MemRef(self.buffer, offset, tuple(shape), tuple(strides), self.element_shape)

    @property
    def capacity(self) -> int:
        return len(self.buffer.data) // self._lanes

    def _outside_allocation(self, verb: str, place: int, lane: str = "") -> UndefinedBehaviour:
        return UndefinedBehaviour(f"this {verb} element {place}{lane} of an allocation that holds {self.capacity}")

    def _scalars(self, places: Any) -> Any:
        if not self.element_shape:
            return places
        inside = np.arange(self._lanes).reshape(self.element_shape)
        return np.reshape(places, np.shape(places) + (1,) * inside.ndim) * self._lanes + inside

    def address(self, indices: Sequence[int], verb: str) -> Any:
        """Of one element."""
        place = self.offset
        for axis, (index, size, stride) in enumerate(zip(indices, self.shape, self.strides, strict=True)):
            if not 0 <= index < size:
                self.buffer.check_alive()
                raise out_of_bounds(verb, index, axis, size)
            place += index * stride
        if not 0 <= place < self.capacity:
            self.buffer.check_alive()
            raise self._outside_allocation(verb, place)
        return self._scalars(place)

    def addresses(self, indices: Sequence[Any], active: Mask, verb: str) -> Any:
        """Of the active ones among many elements, in row-major order. Each index broadcasts against `active`."""
        self.buffer.check_alive()
        if max(map(abs, (self.offset, *self.strides))) >> 63:
            raise UndefinedBehaviour(f"this {verb} a memref whose offset or strides do not fit in 64 bits")
        places = np.full(active.shape, self.offset, np.int64)
        for axis, (index, size, stride) in enumerate(zip(indices, self.shape, self.strides, strict=True)):
            outside = ((index < 0) | (index >= size)) & active
            if outside.any():
                found = int(np.broadcast_to(index, active.shape)[first_lane(outside)])
                raise out_of_bounds(verb, found, axis, size, in_lane(outside))
            places += index * np.int64(stride)
        outside = ((places < 0) | (places >= self.capacity)) & active
        if outside.any():
            raise self._outside_allocation(verb, int(places[first_lane(outside)]), in_lane(outside))
        return self._scalars(places[active])

    def gather(self, indices: Sequence[Any], active: Mask, otherwise: Lanes | None = None) -> Lanes:
        """`otherwise` fills the lanes that are not active."""
        found = self.buffer.read(self.addresses(indices, active, "reads"))
        shape = active.shape + self.element_shape
        if otherwise is None:
            return move(lambda flat: flat.reshape(shape), found)

        def fill(flat: Array, background: Array) -> Array:
            result = np.array(np.broadcast_to(background, shape))
            result[active] = flat
            return result

        return move(fill, found, otherwise)

    def scatter(self, indices: Sequence[Any], active: Mask, value: Lanes) -> None:
        """Where lanes meet in one element, the last one wins."""
        self.buffer.write(self.addresses(indices, active, "writes"), move(lambda data: np.asarray(data)[active], value))

    def read_all(self) -> Lanes:
        return self.gather(grid(self.shape), np.ones(self.shape, bool))

    def write_all(self, value: Lanes) -> None:
        self.scatter(grid(self.shape), np.ones(self.shape, bool), value)


def readable(base: "MemRef | Lanes", rank: int) -> MemRef:
    """A tensor as memory, so that one routine reads and writes both. It is a copy."""
    return base if isinstance(base, MemRef) else MemRef.holding("tensor", base, rank)


def is_freed(value: Any) -> bool:
    return isinstance(value, MemRef) and value.buffer.allocation.ended


def contents(value: Lanes | MemRef) -> Lanes:
    return value.read_all() if isinstance(value, MemRef) else value
