"""What a program computes with: lanes of bits, each of which may be poison."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from mlirvec.ir.types import Type
from mlirvec.numerics.faults import UndefinedBehaviour

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Mask = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
Shape = tuple[int, ...]


class Lanes:
    """A scalar, vector or tensor. It is never changed, so arrays may be shared. Its MLIR type is that of its IR value.

    An integer is sign-extended in the smallest signed dtype that holds it, so a true `i1` is -1. The vectors in a
    tensor of vectors are its last dimensions. A scalar's data may be a NumPy scalar, which is much faster.
    """

    __slots__ = ("data", "poison")

    def __init__(self, data: Any, poison: Mask | None = None) -> None:
        self.data: Array = data
        self.poison = poison if poison is not None and poison.any() else None
        """Has the shape of `data`; None if no lane is poison."""

    @property
    def shape(self) -> Shape:
        return self.data.shape

    def lane(self, number: int) -> "Lanes":
        """By its place in row-major order."""
        return move(lambda data: np.asarray(data).flat[number], self)

    def poison_mask(self) -> Mask:
        return np.zeros(self.shape, bool) if self.poison is None else self.poison

    def poisoned(self, where: Any) -> "Lanes":
        return Lanes(self.data, self.poison_mask() | where) if np.any(where) else self


@dataclass(frozen=True, slots=True)
class Struct:
    """Of `!spirv.struct`."""

    types: tuple[Type, ...]
    parts: tuple[Any, ...]


def move(rearrange: Callable[..., Any], *sources: Lanes) -> Lanes:
    """Applies a function that only moves elements to the data, and to the poison alike."""
    data = rearrange(*[source.data for source in sources])
    if not isinstance(data, np.ndarray | np.generic):
        data = np.array(data, object)
    if all(source.poison is None for source in sources):
        return Lanes(data)
    return Lanes(data, np.asarray(rearrange(*[source.poison_mask() for source in sources])))


def poison_in(sources: Sequence[Lanes], shape: Shape) -> Mask | None:
    """The lanes in which any of the sources is poison."""
    found = None
    for source in sources:
        if source.poison is not None:
            found = source.poison if found is None else found | source.poison
    return None if found is None else np.broadcast_to(found, shape)


def all_poison(shape: Shape, dtype: np.dtype[Any]) -> Lanes:
    return Lanes(np.broadcast_to(np.zeros((), dtype), shape), np.broadcast_to(np.True_, shape))


def select(mask: Any, chosen: Lanes, other: Lanes) -> Lanes:
    return move(lambda a, b: np.where(mask, a, b), chosen, other)


def coordinates_in(shape: Sequence[int]) -> Iterator[Shape]:
    """In row-major order. This and `with_unit_axes` spare a run the import of `numpy.lib`."""
    return product(*map(range, shape))


def with_unit_axes(data: Any, axes: Sequence[int]) -> Array:
    """The axes count in the result."""
    sizes = iter(np.shape(data))
    return np.reshape(data, [1 if axis in axes else next(sizes) for axis in range(np.ndim(data) + len(axes))])


def as_index(number: int) -> int:
    """Wrapped to 64 bits."""
    return (number + 2**63) % 2**64 - 2**63


def index_value(number: int) -> Lanes:
    return Lanes(np.int64(as_index(number)))


def first_lane(where: Any) -> Shape:
    return tuple(map(int, np.unravel_index(int(np.argmax(where)), np.shape(where))))


def in_lane(where: Any) -> str:
    """For a message: ` in lane 3`, ` in lane [1, 2]`, or nothing for a scalar."""
    lane = first_lane(where)
    return f" in lane {lane[0] if len(lane) == 1 else list(lane)}" if lane else ""


def defined(value: Lanes, role: str) -> Array:
    """The data of a value that decides a branch or an address."""
    if value.poison is not None:
        raise UndefinedBehaviour(f"{role} is poison{in_lane(value.poison)}")
    return value.data


def as_int(value: Lanes, role: str = "an index") -> int:
    return int(defined(value, role))


def as_ints(values: Sequence[Lanes], role: str = "an index") -> list[int]:
    return [int(defined(value, role)) for value in values]


def merged(constants: Sequence[int | None], values: Sequence[Lanes], role: str = "an index") -> list[int]:
    """A mixed list, with the operands in their places."""
    remaining = iter(values)
    return [as_int(next(remaining), role) if entry is None else entry for entry in constants]
