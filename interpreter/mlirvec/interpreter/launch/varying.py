"""Values that differ between the running threads. Any other is the same in all, and is as outside a launch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.ir.operations import Operation
from mlirvec.numerics.lanes import Array, Lanes, Shape, Struct, as_int, first_lane, move, spread_to

Part = tuple[Threads, Any]
"""Some threads, and their value."""


@dataclass(eq=False, slots=True)
class Varying:
    threads: Threads
    """Two or more."""

    def take(self, rows: Array, threads: Threads) -> Any:
        """For some of its own threads, which are at these rows."""
        raise NotImplementedError

    def keys(self) -> list[Array]:
        """Arrays with a row for each thread, which are equal only where the values are."""
        raise NotImplementedError


@dataclass(eq=False, slots=True)
class Stacked(Varying):
    """Scalars, vectors or tensors of one shape."""

    lanes: Lanes
    """Its first axis is over the threads."""

    def take(self, rows: Array, threads: Threads) -> Any:
        if len(rows) == 1:
            return move(lambda data: data[rows[0]], self.lanes)
        return Stacked(threads, move(lambda data: data[rows], self.lanes))

    def keys(self) -> list[Array]:
        if self.lanes.poison is not None or self.lanes.data.dtype == object or not self.lanes.data.size:
            return [self.threads.numbers]
        return [self.lanes.data.view(f"u{self.lanes.data.itemsize}")]


@dataclass(eq=False, slots=True)
class Shifted(Varying):
    """Memrefs that differ in their offset alone."""

    view: MemRef
    """Its offset is an array."""

    def take(self, rows: Array, threads: Threads) -> Any:
        return shifted(threads, self.view.at(self.view.offset[rows]))

    def keys(self) -> list[Array]:
        return [self.view.offset]


@dataclass(eq=False, slots=True)
class Mixed(Varying):
    """Values that fit in no one array."""

    parts: list[Part]
    choices: Array
    """For each thread, the number of its part."""

    def take(self, rows: Array, threads: Threads) -> Any:
        choices = self.choices[rows]
        groups = [(threads.part(each), self.parts[choices[each[0]]][1]) for each in _equal_rows([choices])]
        return merged(threads, groups)

    def keys(self) -> list[Array]:
        is_plain = not any(isinstance(value, Varying) for _, value in self.parts)
        return [self.choices if is_plain else self.threads.numbers]


def stacked(threads: Threads, lanes: Lanes) -> Any:
    """The value of which each thread has one row."""
    return Stacked(threads, lanes) if len(threads) > 1 else move(lambda data: data[0], lanes)


def shifted(threads: Threads, view: MemRef) -> Any:
    """The value of a memref with an offset for each thread."""
    offsets = view.offset
    return view.at(int(offsets[0])) if (offsets == offsets[0]).all() else Shifted(threads, view)


def rows(value: Any, threads: Threads) -> Lanes:
    """With a row for each thread, whether or not they differ."""
    found: Lanes = value.lanes if isinstance(value, Stacked) else spread_to(value, (len(threads), *value.shape))
    return found


def within(value: Any, threads: Threads) -> Any:
    """What some threads have of a value, or of a list of values."""
    if isinstance(value, Varying):
        return value if value.threads is threads else value.take(value.threads.rows_of(threads), threads)
    if isinstance(value, Struct):
        return Struct(value.types, tuple(within(value.parts, threads)))
    return [within(each, threads) for each in value] if isinstance(value, list | tuple) else value


def varying_among(values: Iterable[Any]) -> Iterator[Varying]:
    for value in values:
        if isinstance(value, Varying):
            yield value
        elif isinstance(value, list):
            yield from varying_among(value)
        elif isinstance(value, Struct):
            yield from varying_among(value.parts)


def collapsed(value: Any) -> Any:
    """A plain value if all threads have the same."""
    if isinstance(value, Stacked) and all((key == key[0]).all() for key in value.keys()):  # noqa: SIM118
        return move(lambda data: data[0], value.lanes)
    return value


def numbers(value: Any, role: str = "an index") -> Any:
    """Of an integer that decides a branch or an address: one, or an array with one for each thread."""
    if not isinstance(value, Stacked):
        return as_int(value, role)
    if value.lanes.poison is not None:
        with (first := value.threads.one(first_lane(value.lanes.poison)[0])).running():
            as_int(within(value, first), role)
    return value.lanes.data


def _equal_rows(keys: Sequence[Array]) -> list[Array]:
    """The rows of each group of threads with equal keys, in the order of their first threads."""
    columns = [column for key in keys for column in key.reshape(len(key), -1).T if (column != column[0]).any()]
    if not columns:
        return [np.arange(len(keys[0]))]
    order = np.lexsort(columns)
    starts = np.logical_or.reduce([column[order][1:] != column[order][:-1] for column in columns])
    return sorted(np.split(order, np.flatnonzero(starts) + 1), key=lambda group: group[0])


def agreeing(threads: Threads, values: Iterable[Any], parted_at: Operation | None = None) -> list[tuple[Threads, Any]]:
    """The groups of threads in which the values are the same, each with those values as plain ones."""
    given = list(values)
    if not (keys := [key for value in varying_among(given) for key in value.keys()]):  # noqa: SIM118
        return [(threads, given)]
    return [(threads.part(group, parted_at), within(given, threads.one(group[0]))) for group in _equal_rows(keys)]


def _row_shape(value: Any) -> Shape | None:
    return value.lanes.shape[1:] if isinstance(value, Stacked) else value.shape if isinstance(value, Lanes) else None


def merged(threads: Threads, parts: Sequence[Part]) -> Any:
    """From the values, or lists of values, of groups that together are these threads."""
    first = parts[0][1]
    if isinstance(first, list | tuple):
        return [merged(threads, [(part, each[place]) for part, each in parts]) for place in range(len(first))]
    if all(value is first for _, value in parts):
        return within(first, threads)
    if all(isinstance(value, Struct) and value.types == first.types for _, value in parts):
        return Struct(first.types, tuple(merged(threads, [(part, each.parts) for part, each in parts])))
    values, places = [within(value, part) for part, value in parts], [threads.rows_of(part) for part, _ in parts]

    def fill(*arrays: Any) -> Array:
        whole = np.empty((len(threads), *(shape or ())), np.asarray(arrays[0]).dtype)
        for place, array in zip(places, arrays, strict=True):
            whole[place] = array
        return whole

    shape = _row_shape(values[0])
    if shape is not None and all(_row_shape(value) == shape for value in values):
        return Stacked(threads, move(fill, *(each.lanes if isinstance(each, Stacked) else each for each in values)))
    shape, views = None, [value.view if isinstance(value, Shifted) else value for value in values]
    if all(isinstance(view, MemRef) and view.layout == views[0].layout for view in views):
        return shifted(threads, views[0].at(fill(*(view.offset for view in views))))
    return Mixed(
        threads, [(part, each) for (part, _), each in zip(parts, values, strict=True)], fill(*range(len(parts)))
    )


def handed_over(value: Any, holders: Threads, sources: Array, threads: Threads) -> Any:
    """Each of the threads gets what the holder at its entry of `sources` has."""
    value = within(value, holders)
    if isinstance(value, Stacked):
        return stacked(threads, move(lambda data: data[sources], value.lanes))
    if not isinstance(value, Varying):
        return value
    groups = _equal_rows([sources])
    return merged(threads, [(threads.part(each), within(value, holders.one(sources[each[0]]))) for each in groups])
