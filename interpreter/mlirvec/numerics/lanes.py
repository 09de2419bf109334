"""What a program computes with: lanes of bits, each of which may be poison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.ir.types import Type
from mlirvec.numerics.causes import MADE, UNTRACED, Cause
from mlirvec.numerics.faults import UndefinedBehaviour

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Mask = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
Shape = tuple[int, ...]


class Lanes:
    """A scalar, vector or tensor. It is never changed, so arrays may be shared. Its MLIR type is that of its IR value.

    An integer is sign-extended in the smallest signed dtype that holds it, so a true `i1` is -1. The vectors in a
    tensor of vectors are its last dimensions. A scalar's data may be a NumPy scalar, which is much faster.
    """

    __slots__ = ("cause", "data", "known", "poison")

    def __init__(
        self, data: Any, poison: Mask | None = None, cause: Any = UNTRACED, known: Array | None = None
    ) -> None:
        self.data: Array = data
        self.poison: Mask | None = None
        """Has the shape of `data`; None if no lane is poison. The next two exist only with poison."""
        if poison is not None and poison.any():
            self.poison = poison
            self.cause = cause
            """One `Cause` for all poison lanes, or an array with one for each lane."""
            self.known = known
            """Of integers from memory that was partly written: the bits of each poison lane that are defined."""

    @property
    def shape(self) -> Shape:
        return self.data.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def lane(self, number: int) -> "Lanes":
        """By its place in row-major order."""
        return move(lambda data: np.asarray(data).flat[number], self)

    def poison_mask(self) -> Mask:
        return np.zeros(self.shape, bool) if self.poison is None else self.poison

    def poisoned(self, where: Any, cause: Any = MADE) -> "Lanes":
        """Lanes that are poison already keep their cause."""
        if not np.any(where):
            return self
        if not isinstance(cause, Cause):
            cause = np.broadcast_to(cause, self.shape)
        if self.poison is not None and self.cause is not cause:
            cause = np.where(self.poison, self.cause, cause)
        return Lanes(self.data, self.poison_mask() | where, cause)

    def spoiled_by(self, *sources: "Lanes") -> "Lanes":
        """Poison in the lanes where one of the sources is, which broadcast against this."""
        result = self
        for source in sources:
            if source.poison is not None:
                result = result.poisoned(source.poison, source.cause)
        return result

    def causes(self) -> list[Cause]:
        """Each once, from the first poison lane on."""
        if self.poison is None:
            return []
        return [self.cause] if isinstance(self.cause, Cause) else list(dict.fromkeys(self.cause[self.poison]))


@dataclass(frozen=True, slots=True)
class Struct:
    """A struct, or an array of structs. In a launch, each part may differ between the threads."""

    types: tuple[Type, ...]
    parts: tuple[Any, ...]


def move(rearrange: Callable[..., Any], *sources: Lanes) -> Lanes:
    """Applies a function that only moves elements to the data, and to the poison alike."""
    data = rearrange(*[source.data for source in sources])
    if not isinstance(data, np.ndarray | np.generic):
        data = np.array(data, object)
    if not (spoiled := [source for source in sources if source.poison is not None]):
        return Lanes(data)
    result = Lanes(data, np.asarray(rearrange(*[source.poison_mask() for source in sources])), spoiled[0].cause)
    if result.poison is None:
        return result

    def moved(attribute: str, otherwise: Any, dtype: Any) -> Array:
        parts = (None if source.poison is None else getattr(source, attribute) for source in sources)
        whole = (
            np.broadcast_to(np.asarray(otherwise if part is None else part, dtype), source.shape)
            for source, part in zip(sources, parts, strict=True)
        )
        return np.asarray(rearrange(*whole), dtype)

    if not all(source.cause is result.cause for source in spoiled) or not isinstance(result.cause, Cause):
        result.cause = moved("cause", UNTRACED, object)
        if len(causes := result.causes()) == 1:
            result.cause = causes[0]
    if any(source.known is not None for source in spoiled):
        result.known = moved("known", 0, data.dtype)
    return result


def spread_to(value: Lanes, shape: Shape) -> Lanes:
    return value if value.shape == shape else move(lambda data: np.broadcast_to(data, shape), value)


def reshaped(value: Lanes, shape: Sequence[int]) -> Lanes:
    return value if value.shape == shape else move(lambda data: np.reshape(data, shape), value)


def all_poison(shape: Shape, dtype: np.dtype[Any]) -> Lanes:
    return Lanes(np.broadcast_to(np.zeros((), dtype), shape), np.broadcast_to(np.True_, shape), MADE)


def select(mask: Any, chosen: Lanes, other: Lanes) -> Lanes:
    return move(lambda a, b: np.where(mask, a, b), chosen, other)


def differs(value: Lanes, other: Lanes) -> Mask:
    """Where the two, which broadcast against each other, have other bits, or only one has poison."""
    a, b = (
        data if (data := np.asarray(each.data)).dtype.hasobject else data.view(f"u{data.itemsize}")
        for each in (value, other)
    )
    if value.poison is None and other.poison is None:
        return np.asarray(a != b)
    return np.asarray((value.poison_mask() != other.poison_mask()) | ((a != b) & ~value.poison_mask()))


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
        fault = UndefinedBehaviour(f"{role} is poison{in_lane(value.poison)}")
        cause = value.causes()[0]
        fault.notes.append((f"the poison comes from {cause.text}", cause.op))
        raise fault
    return value.data


def as_int(value: Lanes, role: str = "an index") -> int:
    return int(value.data if value.poison is None else defined(value, role))


def as_ints(values: Sequence[Lanes], role: str = "an index") -> list[int]:
    return [int(value.data if value.poison is None else defined(value, role)) for value in values]


def merged(constants: Sequence[int | None], values: Sequence[Lanes], role: str = "an index") -> list[int]:
    """A mixed list, with the operands in their places."""
    remaining = iter(values)
    return [as_int(next(remaining), role) if entry is None else entry for entry in constants]
