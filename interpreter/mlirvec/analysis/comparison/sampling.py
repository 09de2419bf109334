"""Chooses inputs: fresh ones, variations of those that ran, and repairs of those on which the first version stopped."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TypeVar

import numpy as np

from mlirvec.analysis.comparison.code import Hints, sources_of
from mlirvec.analysis.comparison.inputs import Argument, Input, Parameter, laid_out, share_elements
from mlirvec.analysis.comparison.lanes import LaneSource, Style, narrower_formats
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import I1, INDEX, is_integer_or_index
from mlirvec.numerics.faults import Fault, LimitReached
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of, integers_of, scalar_of
from mlirvec.numerics.lanes import Lanes, Shape

T = TypeVar("T")
Call = Sequence[Lanes | Shape | None]

# To draw it, to run and judge both versions, and to keep the first few inputs.
_BYTES_FOR_A_LANE = 320
# Those that show the most come first, since a long run gets only a few.
_STYLES: tuple[Style, ...] = (
    "whole", "unit", "constants", "edges", "positive", "wide", "ties", "constants", "splat", "unit", "edges", "wide",
)  # fmt: skip
_FEW_LANES, _USUAL_LANES, _MOST_LANES = 1 << 10, 1 << 13, 1 << 20
_WIDEST, _LARGEST_SIZE = 256, 4096
_REPAIRS_IN_A_ROW = 5
_TIES_WANTED = 120


@dataclass(frozen=True, slots=True)
class Space:
    """What may vary."""

    parameters: Sequence[Parameter]
    fixed: Mapping[int, Mapping[int, Argument]]
    """For each vscale to try, the arguments that the user gave, by their places."""
    steering: set[Value]
    may_alias: bool
    may_stride: bool
    max_memory: int


@dataclass(slots=True)
class _Draft:
    vscale: int
    style: Style
    sizes: list[list[int]]
    values: list[Lanes | None]
    """None is drawn once the sizes are settled."""
    is_plain: bool = False
    """Whether its buffers are apart and without gaps."""

    def copy(self) -> "_Draft":
        return replace(self, sizes=[list(each) for each in self.sizes], values=list(self.values))


class Sampler:
    def __init__(self, space: Space, hints: Hints, calls: Sequence[Call], seed: int, is_moderate: bool) -> None:
        self._space, self._parameters, self._hints, self._seed = space, space.parameters, hints, seed
        self._random = np.random.default_rng(seed)
        self._lanes = LaneSource(self._random, hints, is_moderate)
        given = next(iter(space.fixed.values()))
        self._free = [place for place in range(len(self._parameters)) if place not in given]
        self._integers = [
            place
            for place in self._free
            if is_integer_or_index(scalar := scalar_of(self._parameters[place].type)) and scalar != I1
        ]
        self._scalars = [place for place in self._integers if is_integer_or_index(self._parameters[place].type)]
        self._styles = cycle(_STYLES)
        self._openings = self._opening_drafts(calls)
        self._draft = self._blank(1, "whole")
        self._valid: list[_Draft] = []
        self._stop: Fault | None = None
        self._repairs = self._drawn = self._ties = 0
        self._repair: tuple[Operation | None, int] | None = None
        self._merits: Counter[tuple[Operation | None, int]] = Counter()
        """For each op that has stopped a run and each repair, how well that has worked."""
        formats = [format_of(self._parameters[place].type) for place in self._free]
        self._rounds = not is_moderate and any(
            narrower_formats(each, hints) for each in formats if isinstance(each, FloatFormat)
        )
        self.gaps: list[int] = []
        """How far apart the operands of the comparisons were that have never been equal."""

    @property
    def varies(self) -> bool:
        return bool(self._free)

    @property
    def has_open_numbers(self) -> bool:
        """Whether an input can make a run longer."""
        return bool(self._scalars) or any(map(self._steers, self._integers)) or bool(self._open_sizes(self._draft))

    @property
    def wants_more(self) -> bool:
        """Whether a float is narrowed somewhere, and few lanes have been near a tie so far."""
        return self._rounds and self._ties < _TIES_WANTED

    def _choice(self, choices: Sequence[T]) -> T:
        return choices[int(self._random.integers(len(choices)))]

    def _chance(self, share: float) -> bool:
        return bool(self._random.random() < share)

    def _open_sizes(self, draft: _Draft, places: Sequence[int] | None = None) -> list[tuple[int, int]]:
        return [
            (place, axis)
            for place in (self._free if places is None else places)
            for axis in range(len(draft.sizes[place]))
            if (sizes := self._parameters[place].sizes) is None or sizes[axis] is None
        ]

    def _blank(self, vscale: int, style: Style, size: int = 1) -> _Draft:
        sizes = [
            [size] * self._choice(self._hints.ranks or [1, 2])
            if parameter.sizes is None
            else [size if each is None else each for each in parameter.sizes]
            for parameter in self._parameters
        ]
        return _Draft(vscale, style, sizes, [None] * len(sizes))

    def _set(self, draft: _Draft, place: int, number: int) -> None:
        draft.values[place] = Lanes(integers_of(self._parameters[place].type).wrap(number))

    def _width(self, draft: _Draft) -> int:
        return min(max(self._hints.widest * draft.vscale, 4), _WIDEST)

    def _size(self, draft: _Draft) -> int:
        width, kind = self._width(draft), self._random.random()
        constants = [abs(each) for each in self._hints.integers if 1 < abs(each) <= _LARGEST_SIZE]
        if kind < 0.2:
            return self._choice([0, 1, 1, 2, 3])
        if kind < 0.6:
            unit = self._choice(constants) if constants and self._chance(0.5) else width
            return unit * self._choice([1, 1, 2, 3]) + self._choice([-1, 0, 0, 1, 2])
        return int(self._random.integers(1, 4 * width + 2))

    def _position(self, draft: _Draft) -> int:
        """For an integer that may be an index, a size or a bound."""
        size = self._choice([size for sizes in draft.sizes for size in sizes] or [self._size(draft)])
        constant = self._choice([each for each in self._hints.integers if abs(each) <= _LARGEST_SIZE] or [0])
        inside, last_start = int(self._random.integers(0, size + 1)), max(size - self._width(draft), 0)
        return self._choice([
            0, 1, 2, self._choice([-1, -2, -inside]), size, size, size - 1, last_start + self._choice([0, 1]),
            inside, inside, inside // 2, constant, constant + self._choice([-1, 1]), self._size(draft),
        ])  # fmt: skip

    def _steers(self, place: int) -> bool:
        return self._parameters[place].value in self._space.steering

    def _opening_drafts(self, calls: Sequence[Call]) -> Iterator[_Draft]:
        vscale = next(iter(self._space.fixed))
        size = 2 * min(max(self._hints.widest * vscale, 4), _WIDEST) + 1
        zeros = self._blank(vscale, "zeros", size)
        if sum(map(math.prod, zeros.sizes)) <= _FEW_LANES or not self._free:
            yield replace(zeros, is_plain=True)
        for call in (call for call in calls if len(call) == len(self._parameters)):
            draft = self._blank(vscale, "whole", size)
            for place in self._free:
                known, sizes = call[place], self._parameters[place].sizes
                shape = known.shape if isinstance(known, Lanes) else known
                if shape is not None and (sizes is None or None in sizes):
                    draft.sizes[place] = list(shape[: len(shape) if sizes is None else len(sizes)])
                if isinstance(known, Lanes) and known.data.dtype == format_of(self._parameters[place].type).dtype:
                    draft.values[place] = known
            yield replace(draft, is_plain=True)
        for number in (0, 1, size - 1) if self._scalars else (0,) * bool(self._open_sizes(zeros)):
            draft = self._blank(vscale, "whole", size)
            for place in self._scalars:
                self._set(draft, place, number)
            yield replace(draft, is_plain=True)

    def _next_style(self) -> Style:
        return "ties" if self.wants_more and self._chance(0.4) else next(self._styles)

    def _fresh(self) -> _Draft:
        draft = self._blank(self._choice(list(self._space.fixed)), self._next_style())
        shared = [self._size(draft) for _ in range(self._choice([0, 0, 0, 1, 2]))]
        for place, axis in self._open_sizes(draft):
            draft.sizes[place][axis] = self._choice(shared) if shared else self._size(draft)
        for place in self._scalars:
            is_index = self._parameters[place].type == INDEX
            if self._chance((0.9 if is_index else 0.4) if self._steers(place) else 0.3 * is_index):
                self._set(draft, place, self._position(draft))
        return draft

    def _varied(self) -> _Draft:
        """Keeps most of what steers a run that ended well, and draws the data anew."""
        aims = bool(self.gaps) and self._draft is self._valid[-1] and self._chance(0.5)
        base = self._draft if aims else self._choice(self._valid)
        draft = replace(base.copy(), style=self._next_style(), is_plain=False)
        for place in self._free:
            if not (aims and place in self._scalars) and not (
                place in self._integers
                and self._steers(place)
                and self._chance(0.95 if place in self._scalars else 0.4)
            ):
                draft.values[place] = None
        if self._chance(0.3):
            draft.vscale = self._choice(list(self._space.fixed))
        knobs = [*self._open_sizes(draft), *((place, -1) for place in self._scalars)]

        def read(place: int, axis: int) -> int:
            value = base.values[place]
            return draft.sizes[place][axis] if axis >= 0 else int(value.data) if value else 0

        for _ in range(1 if aims else self._choice([1, 1, 2, 3]) if knobs else 0):
            if not knobs:
                break
            knob = self._choice(knobs)
            old, new = read(*knob), self._size(draft) if knob[1] >= 0 else self._position(draft)
            if aims:
                new = old + self._choice(self.gaps) * self._choice([-1, 1]) // self._choice([1, 1, 1, 1, 1, 2, 3, 4])
            # Those that are equal may have to be.
            for place, axis in [each for each in knobs if read(*each) == old] if self._chance(0.35) else [knob]:
                if axis < 0:
                    self._set(draft, place, new)
                else:
                    draft.sizes[place][axis] = min(max(new, 0), _LARGEST_SIZE)
        return draft

    def _lower_integers(self, draft: _Draft, suspects: Sequence[int]) -> None:
        places = [place for place in suspects if place in self._integers]
        for place in [place for place in places if self._chance(0.7)] or places:
            if value := draft.values[place]:
                bound = self._choice([1, 2, 4, max(abs(int(np.max(value.data, initial=0))) // 2, 1)])
                lower = self._random.integers(0, min(bound, _LARGEST_SIZE), value.shape) + self._choice([0, 0, 1])
                draft.values[place] = Lanes(integers_of(self._parameters[place].type).wrap(lower))

    def _grow_sizes(self, draft: _Draft, suspects: Sequence[int]) -> None:
        numbers = [int(value.data) for place in self._scalars if (value := draft.values[place])]
        reach = max([0, *(each for each in numbers if each <= _LARGEST_SIZE)]) + self._width(draft)
        statics = [each for each in self._hints.integers if 0 < each <= _LARGEST_SIZE]
        reach = max(reach, self._choice([0, max(statics, default=0)]))
        for place, axis in self._open_sizes(draft, suspects):
            draft.sizes[place][axis] += reach

    def _equate_sizes(self, draft: _Draft, suspects: Sequence[int]) -> None:
        numbers = [size for place in suspects for size in draft.sizes[place]]
        size = self._choice(numbers if numbers and self._chance(0.7) else [*numbers, *self._hints.integers, 1])
        for place, axis in self._open_sizes(draft, suspects):
            draft.sizes[place][axis] = min(abs(size), _LARGEST_SIZE)
        for place in suspects:
            if place in self._scalars and self._chance(0.3):
                self._set(draft, place, size)

    def _borrow(self, draft: _Draft, suspects: Sequence[int]) -> None:
        model = self._choice(self._valid)
        draft.vscale = model.vscale
        for place in suspects:
            draft.sizes[place] = list(model.sizes[place])
            if place in self._integers:
                draft.values[place] = model.values[place]

    def _redraw(self, draft: _Draft, suspects: Sequence[int]) -> None:
        draft.style, draft.is_plain = self._choice(["positive", "positive", "whole", "constants"]), True
        for place in suspects:
            draft.values[place] = None

    def _repaired(self, fault: Fault) -> _Draft:
        """Changes only the arguments that the op which stopped depends on, in the way that has helped most there."""
        op = fault.callers[-1] if fault.callers else fault.op
        values = sources_of([op, *op.ancestors()] if op else [])
        suspects = [place for place in self._free if self._parameters[place].value in values]
        suspects = suspects if suspects and self._repairs < _REPAIRS_IN_A_ROW else self._free
        draft = self._draft.copy()
        has_sizes = bool(self._open_sizes(draft, suspects))
        repairs: list[tuple[Callable[[_Draft, Sequence[int]], None], bool]] = [
            (self._lower_integers, any(place in self._integers for place in suspects)),
            (self._grow_sizes, has_sizes and not isinstance(fault, LimitReached)),
            (self._equate_sizes, has_sizes),
            (self._borrow, bool(self._valid) and self._repairs > 1),
            (self._redraw, True),
        ]
        usable = [number for number, (_, applies) in enumerate(repairs) if applies]
        number = max(usable, key=lambda each: min(max(self._merits[op, each], -2), 2) + 5 * self._random.random())
        self._repair = op, number
        repairs[number][0](draft, suspects)
        return draft

    def _fit(self, draft: _Draft, most: int) -> None:
        """Keeps rows from running into each other, and the arrays small."""
        for place, axis in self._open_sizes(draft):
            layout = self._parameters[place].layout
            if layout and (stride := layout.strides[axis]):
                wider = [abs(each) // abs(stride) for each in layout.strides if each and abs(each) > abs(stride)]
                draft.sizes[place][axis] = min([draft.sizes[place][axis], *wider])
        for place in self._free:
            sizes, axes = draft.sizes[place], [axis for _, axis in self._open_sizes(draft, [place])]
            while math.prod(sizes) > most and (largest := max((sizes[axis] for axis in axes), default=0)) > 2:
                together = self._open_sizes(draft) if self._chance(0.5) else [(place, self._choice(axes))]
                for other, axis in together:
                    if draft.sizes[other][axis] == largest:
                        draft.sizes[other][axis] = largest * 2 // 3

    def _check_room(self, draft: _Draft) -> None:
        shapes = ((*draft.sizes[place], *self._parameters[place].lane_shape(draft.vscale)) for place in self._free)
        if (lanes := sum(map(math.prod, shapes))) * _BYTES_FOR_A_LANE > self._space.max_memory:
            limit = f"the limit of {self._space.max_memory >> 20} MiB"
            raise LimitReached(f"comparing on inputs of {lanes:,} elements would pass {limit}; --max-memory raises it")

    def _argument(self, draft: _Draft, place: int, earlier: Sequence[Argument]) -> Argument:
        parameter, sizes, value = self._parameters[place], tuple(draft.sizes[place]), draft.values[place]
        shape = sizes + parameter.lane_shape(draft.vscale)
        if value is None or value.shape != shape:
            is_mixed = self._drawn > len(_STYLES) // 2 and not self._stop and self._chance(0.25)
            style = self._choice(_STYLES) if is_mixed else draft.style
            value = draft.values[place] = Lanes(self._lanes.draw(parameter.type, shape, style))
        self._ties += np.size(value.data) * (draft.style == "ties")
        layout, alias, open_ = None, None, parameter.layout
        has_choice = open_ and None in (*open_.strides, open_.offset) and self._space.may_stride
        if open_ and has_choice and not draft.is_plain and self._chance(0.6):
            layout = laid_out(
                open_, sizes, self._random.integers(0, 3, len(sizes)).tolist(), self._choice([0, 1, 3, 8])
            )
        if parameter.may_alias and self._space.may_alias and not draft.is_plain and self._drawn % 4 == 3:
            others = [
                other
                for other in self._free
                if other < place and not earlier[other].alias and self._parameters[other].may_alias
                if share_elements(self._parameters[other], parameter)
            ]
            alias = (self._choice(others), self._choice([0, 0, 1])) if others and self._chance(0.8) else None
        return Argument(value, layout, alias)

    def next(self) -> Input:
        self._repair = None
        if self._stop and self._repairs < _REPAIRS_IN_A_ROW and self._free:
            self._repairs += 1
            draft, most = self._repaired(self._stop), _USUAL_LANES * 8 if self._valid else _MOST_LANES
        else:
            self._repairs, self._stop, most = 0, None, _MOST_LANES
            if (opening := next(self._openings, None)) is None:
                opening = self._varied() if self._valid and self._chance(0.5) else self._fresh()
                most = _USUAL_LANES * self._choice([1, 1, 8])
            elif opening.style == "whole" and self._drawn:
                most = _USUAL_LANES * 8
            draft = opening
        if not self._free:
            draft.vscale = list(self._space.fixed)[self._drawn % len(self._space.fixed)]
        self._fit(draft, most)
        self._check_room(draft)
        arguments: list[Argument] = []
        with np.errstate(all="ignore"):
            for place in range(len(self._parameters)):
                arguments.append(self._space.fixed[draft.vscale].get(place) or self._argument(draft, place, arguments))
        self._draft, self._drawn = draft, self._drawn + 1
        return Input(tuple(arguments), draft.vscale, self._seed + self._drawn - 1)

    def learn(self, stop: Fault | None, is_novel: bool = False) -> None:
        """Takes how the first version fared on the last input, and whether that reached code that none had before."""
        if self._repair:
            self._merits[self._repair] += -1 if stop and self._stop and stop.op is self._stop.op else 1
        self._stop = stop
        if not stop:
            self._valid += [self._draft] * (4 if is_novel else 1)
