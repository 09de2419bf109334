"""Makes an input on which two versions differ as small and as plain as it can."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlirvec.analysis.comparison.inputs import Argument, Input, Parameter, shaped_text, text_of
from mlirvec.analysis.comparison.pairs import Trial
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Array, Lanes, Shape, move

_MOST_RUNS, _RUNS_ALWAYS_ALLOWED, _MOST_COST = 300, 4, 150_000
_LANES_ONE_BY_ONE = 8


def _cut(argument: Argument, shape: Shape) -> Argument:
    kept: Any = (*map(slice, shape), ...)
    value = move(lambda data: np.asarray(data)[kept], argument.value)
    return argument if shape == argument.value.shape else replace(argument, value=value, text=None)


class _Shrinker:
    def __init__(
        self,
        trial: Trial,
        parameters: Sequence[Parameter],
        free: Sequence[int],
        attempt: Callable[[Input], Trial],
    ) -> None:
        self.best, self._parameters, self._free, self._attempt = trial, parameters, free, attempt
        self._runs = self._cost = 0

    @property
    def _input(self) -> Input:
        return self.best.input

    def keeps(self, candidate: Input, at_any_cost: bool = False) -> bool:
        if not at_any_cost and (
            self._runs >= _MOST_RUNS or (self._runs >= _RUNS_ALWAYS_ALLOWED and self._cost >= _MOST_COST)
        ):
            return False
        trial = self._attempt(candidate)
        self._runs, self._cost = self._runs + 1, self._cost + trial.cost
        stops = [bool(each.second and each.second.stop) for each in (trial, self.best)]
        if trial.difference and stops[0] == stops[1]:
            self.best = trial
        return self.best is trial

    def _keeps_argument(self, place: int, argument: Argument) -> bool:
        return self.keeps(self._input.with_argument(place, argument))

    def placement(self, vscales: Sequence[int]) -> None:
        """What is left after this is needed for the difference, so it is tried whatever that costs."""
        for place in self._free:
            if (argument := self._input.arguments[place]).alias:
                self.keeps(self._input.with_argument(place, replace(argument, alias=None)), at_any_cost=True)
            if (argument := self._input.arguments[place]).layout:
                self.keeps(self._input.with_argument(place, replace(argument, layout=None)), at_any_cost=True)
        for vscale in (each for each in vscales if each < self._input.vscale):
            arguments = []
            for argument, parameter in zip(self._input.arguments, self._parameters, strict=True):
                inner, shape = parameter.lane_shape(vscale), argument.value.shape
                arguments.append(_cut(argument, shape[: len(shape) - len(inner)] + inner))
            if self.keeps(replace(self._input, arguments=tuple(arguments), vscale=vscale), at_any_cost=True):
                break

    def _open_axes(self) -> Iterator[tuple[int, int]]:
        for place in self._free:
            parameter = self._parameters[place]
            rank = len(self._input.arguments[place].value.shape) - len(parameter.lane_shape(1))
            yield from (
                (place, axis) for axis in range(rank) if parameter.sizes is None or parameter.sizes[axis] is None
            )

    def _number(self, place: int, axis: int) -> int:
        value = self._input.arguments[place].value
        return value.shape[axis] if axis >= 0 else int(value.data)

    def _with_number(self, knobs: Sequence[tuple[int, int]], number: int) -> Input:
        given = self._input
        for place, axis in knobs:
            argument = given.arguments[place]
            if axis >= 0:
                argument = _cut(argument, (*argument.value.shape[:axis], number, *argument.value.shape[axis + 1 :]))
            else:
                argument = Argument(Lanes(np.array(number, argument.value.data.dtype)))
            given = given.with_argument(place, argument)
        return given

    def numbers(self) -> None:
        """Sizes and single integers go towards zero: first all that are equal together, then each alone."""
        scalars = [
            (place, -1)
            for place in self._free
            if self._parameters[place].sizes == () and not (value := self._input.arguments[place].value).shape
            if value.data.dtype.kind in "iO"
        ]
        knobs = [*scalars, *self._open_axes()]
        numbers = sorted({self._number(*knob) for knob in knobs})
        groups = [[knob for knob in knobs if self._number(*knob) == number] for number in numbers]
        for group in [*(each for each in groups if len(each) > 1), *([knob] for knob in knobs)]:
            step = abs(self._number(*group[0]))
            while step and (number := self._number(*group[0])):
                smaller = number - min(step, abs(number)) * (1 if number > 0 else -1)
                if not self.keeps(self._with_number(group, smaller)):
                    step //= 2 if step < 1 << 16 else 1 << 8

    def _plainer(self, place: int) -> Iterator[tuple[Array, str | None]]:
        value, stored = self._input.arguments[place].value, format_of(self._parameters[place].type)
        make = stored.round if isinstance(stored, FloatFormat) else stored.wrap
        yield from ((make(np.full(value.shape, number)), None) for number in (0, 1))
        if value.data.size > 1:
            counted = np.arange(value.data.size).reshape(value.shape)
            yield (
                stored.from_exact(counted) if isinstance(stored, FloatFormat) else stored.wrap(counted),
                shaped_text("iota", value.shape),
            )
        if isinstance(stored, FloatFormat):
            yield from ((stored.round(np.round(widened(value.data), digits)), None) for digits in (0, 1))

    def lanes(self, place: int) -> None:
        argument = self._input.arguments[place]
        if not np.size(argument.value.data):
            return
        for data, text in self._plainer(place):
            is_same = np.asarray(data).tobytes() == np.asarray(argument.value.data).tobytes()
            if (is_same and not text) or self._keeps_argument(place, replace(argument, value=Lanes(data), text=text)):
                if text or np.all(data == data.flat[:1]):
                    return
                break
        if text_of(self._input.arguments[place], self._parameters[place]) is None:
            return
        size = argument.value.data.size
        length = size // 2
        while length and size // length <= 2 * _LANES_ONE_BY_ONE:
            for start in range(0, size, length):
                argument = self._input.arguments[place]
                data = np.array(argument.value.data)
                if np.any(data.flat[start : start + length] != 0):
                    data.flat[start : start + length] = 0
                    self._keeps_argument(place, replace(argument, value=Lanes(data), text=None))
            length //= 2

    def name_long_arrays(self, read: Callable[[str, int, int], Argument]) -> None:
        """An array that is too long to print may do as `random:SEED`."""
        named = self._input
        for place in self._free:
            if text_of(argument := named.arguments[place], self._parameters[place]) is None:
                found = read(shaped_text(f"random:{place}", argument.value.shape), place, named.vscale)
                named = named.with_argument(place, replace(found, layout=argument.layout, alias=argument.alias))
        if named is not self._input:
            self.keeps(named, at_any_cost=True)


def shrunk(
    trial: Trial,
    parameters: Sequence[Parameter],
    free: Sequence[int],
    vscales: Sequence[int],
    attempt: Callable[[Input], Trial],
    read: Callable[[str, int, int], Argument],
) -> Trial:
    """Only the arguments at the `free` places change. `read` takes an `--arg`, its place and the vscale."""
    shrinker = _Shrinker(trial, parameters, free, attempt)
    with np.errstate(all="ignore"):
        shrinker.placement(vscales)
        shrinker.numbers()
        for place in free:
            shrinker.lanes(place)
        shrinker.numbers()
        shrinker.name_long_arrays(read)
    return shrinker.best
