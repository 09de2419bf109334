"""Writes to a large tensor in place, so that a loop that fills one takes time only for what it writes.

The old value stays right for whoever still holds it: what was overwritten is kept, and put back in a copy if that value
is ever looked at. Once a value's arrays have been handed out they never change, and the next write makes a copy.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.numerics.causes import UNTRACED, Cause
from mlirvec.numerics.lanes import Array, Lanes, Mask, Shape, move

# What it costs to keep an overwritten part, beside its own lanes.
_LANES_FOR_A_PART = 512
_FEWEST_PARTS = 4


@dataclass(frozen=True, slots=True)
class Flat:
    """A place that counts lanes in row-major order. Any other place is a NumPy index."""

    numbers: Any


def _at(array: Array, place: Any) -> Any:
    if not isinstance(place, Flat):
        return np.asarray(array)[place]
    return (array.reshape(-1) if array.flags.c_contiguous else array.flat)[place.numbers]


def _assign(array: Array, place: Any, part: Any) -> None:
    if isinstance(place, Flat):
        array, place = array.reshape(-1), place.numbers
    array[place] = np.asarray(part)[()]


def _copy(array: Any) -> Any:
    return np.array(array, order="C") if isinstance(array, np.ndarray | np.generic) else array


class _Draft:
    """The fields of `Lanes`, in arrays that nobody else has."""

    __slots__ = ("cause", "data", "known", "overwritten", "poison", "room")

    def __init__(self, source: "Lanes | _Draft") -> None:
        self.data: Array = _copy(source.data)
        self.poison: Mask | None = _copy(source.poison)
        self.cause: Any = UNTRACED if source.poison is None else _copy(source.cause)
        self.known: Array | None = None if source.poison is None else _copy(source.known)
        self.overwritten: list[tuple[Any, Lanes]] = []
        self.room = self.data.size
        """For more overwritten lanes. When it is used up, a copy costs no more than the writes have."""

    def take(self, place: Any) -> Lanes:
        def part(array: Array) -> Any:
            found = _at(array, place)
            return np.array(found, array.dtype) if array.dtype.hasobject else found.copy()

        if self.poison is None:
            return Lanes(part(self.data))
        cause = self.cause if isinstance(self.cause, Cause) else part(self.cause)
        known = None if self.known is None else np.asarray(part(self.known))
        return _tidy(Lanes(part(self.data), np.asarray(part(self.poison)), cause, known))

    def put(self, place: Any, part: Lanes) -> None:
        _assign(self.data, place, part.data)
        if part.poison is not None:
            if self.poison is None:
                self.poison, self.cause = np.zeros(self.data.shape, bool), part.causes()[0]
            if part.cause is not self.cause:
                if isinstance(self.cause, Cause):
                    self.cause = np.full(self.data.shape, self.cause, object)
                _assign(self.cause, place, part.cause)
            if part.known is not None and self.known is None:
                self.known = np.zeros_like(self.data)
        if self.poison is not None:
            _assign(self.poison, place, False if part.poison is None else part.poison)
        if self.known is not None:
            _assign(self.known, place, 0 if part.poison is None or part.known is None else part.known)

    def finish(self) -> Lanes:
        self.room = 0
        return _tidy(Lanes(self.data, self.poison, self.cause, self.known))


def _tidy(value: Lanes) -> Lanes:
    if value.poison is not None and len(causes := value.causes()) == 1:
        value.cause = causes[0]
    return value


class _Version(Lanes):
    """A draft as it was after so many writes. Its fields are filled in when one is first read."""

    __slots__ = ("draft", "writes")

    def __init__(self, draft: _Draft) -> None:
        self.draft, self.writes = draft, len(draft.overwritten)

    @property
    def shape(self) -> Shape:
        return self.draft.data.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.draft.data.dtype

    @property
    def is_latest(self) -> bool:
        return self.writes == len(self.draft.overwritten)

    def __getattr__(self, name: str) -> Any:
        if name in Lanes.__slots__:
            draft = self.draft
            if not self.is_latest:
                later, draft = draft.overwritten[self.writes :], _Draft(draft)
                for place, part in reversed(later):
                    draft.put(place, part)
            value = draft.finish()
            self.data, self.poison = value.data, value.poison
            self.cause, self.known = (UNTRACED, None) if value.poison is None else (value.cause, value.known)
        return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lanes, (self.data, self.poison, self.cause, self.known)


def part_of(whole: Lanes, place: Any) -> Lanes:
    """Reads from a tensor, and leaves it free to be written in place."""
    if type(whole) is _Version and whole.is_latest and whole.draft.room:
        return whole.draft.take(place)
    return move(lambda data: _at(data, place), whole)


def _is_labelled(value: Lanes) -> bool:
    """The machine puts the op into the causes of plain values only."""
    return type(value) is _Version or all(cause.op for cause in value.causes())


def with_part(whole: Lanes, place: Any, part: Lanes) -> Lanes:
    """The tensor that has `part` at that place. Where places repeat, the last one wins."""
    # Before the draft's room is looked at, since the part may be a version of that draft.
    cost = part.data.size + _LANES_FOR_A_PART
    is_worth_it = math.prod(whole.shape) >= _FEWEST_PARTS * cost and _is_labelled(part)
    if is_worth_it and type(whole) is _Version and whole.is_latest and whole.draft.room > cost:
        draft = whole.draft
        draft.overwritten.append((place, draft.take(place)))
        draft.room -= cost
    else:
        draft = _Draft(whole.draft if type(whole) is _Version and whole.is_latest else whole)
    draft.put(place, part)
    return _Version(draft) if is_worth_it and _is_labelled(whole) else draft.finish()
