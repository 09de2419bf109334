"""Finds the first difference between two runs. The second may refine the first: poison may become anything."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from mlirvec.analysis.comparison.running import Output, Run, Version
from mlirvec.base.wording import count
from mlirvec.interpreter.io.printing import POISON, exact_texts
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import DataRace
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Array, Lanes, Mask, in_lane, reshaped

# How many roundings' worth of error another order of the arithmetic may bring, and at most what share of a number.
_ROUNDINGS, _LARGEST_SHARE = 64, 1 / 32
_SIX_DIGITS = 1e-5
_ADDRESS = re.compile(r"base@ = 0x[0-9a-f]+")
_WORDS = re.compile(r"([\s,()\[\]]+)")
_NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?")
_SHOWN_OF_A_LINE = 200


@dataclass(frozen=True, slots=True)
class Tolerance:
    ulps: int = 0
    atol: float = 0
    rtol: float = 0
    reassociate: bool = False


@dataclass(frozen=True, slots=True)
class Difference:
    description: str
    output: str | None = None
    """The name of the output that differs, if one does."""
    lane: int = 0
    """The first that differs, in row-major order."""
    lanes: int = 0
    total: int = 0
    printed_at: tuple[int, int] | None = None
    """Where the printed texts start to differ."""
    ops: tuple[Operation | None, Operation | None] = (None, None)
    is_of_floats: bool = False
    """Whether both versions gave numbers there, which another order of the arithmetic might change."""


def _beyond_ulps(before: Array, after: Array, stored: FloatFormat, ulps: int) -> Mask:
    a, b = (np.asarray(stored.to_integers(side)) for side in (before, after))
    if not ulps:
        return np.asarray(a != b)
    # Sign and magnitude become one rising scale, on which -0 is one step below +0.
    a, b = (np.where(bits < 0, -1 - (bits & stored.bits.highest), bits).astype(object) for bits in (a, b))
    return np.asarray(np.abs(a - b) > ulps, bool)


def _is_short(numbers: Array, epsilon: float) -> Mask:
    """Whole numbers that are too small for any rounding to have made them so."""
    return np.asarray((numbers == np.rint(numbers)) & (np.abs(numbers) * epsilon < 0.125))


@dataclass(frozen=True, slots=True)
class Judge:
    tolerance: Tolerance
    epsilon: float
    """The relative spacing of the coarsest floats in which the first version computes."""
    nudge: float
    """That of the coarsest floats among the inputs."""
    versions: tuple[Version, Version]
    neighbours: Callable[[], Sequence[Run]]
    """Runs of the first version on inputs that are one rounding away."""

    def _is_rounding(self, name: str, a: Array, b: Array, stored: FloatFormat, wrong: Mask) -> Mask:
        epsilon = max(self.epsilon, 2.0**-stored.fraction_bits)
        share = max(min(_ROUNDINGS * epsilon, _LARGEST_SHARE), epsilon)
        finite = np.isfinite(a) & np.isfinite(b)
        may_be = finite & ~(_is_short(a, epsilon) & _is_short(b, epsilon))
        typical = float(np.median(sizes)) if (sizes := np.abs(a[finite & (a != 0)])).size else 0
        error, scale = np.abs(a - b), np.maximum(np.abs(a), max(typical, stored.smallest_normal))
        is_close = (a == b) | (may_be & (error <= share * scale))
        if not (wrong & ~is_close).any() or (wrong & ~is_close & ~may_be).any():
            return np.asarray(is_close)
        # Where terms cancel, the error is large beside the result. Then so is the effect of rounding the inputs.
        others = (each.outputs[name].value for each in self.neighbours() if name in each.outputs)
        moves = [np.abs(widened(each.data) - a) for each in others if isinstance(each, Lanes) and each.shape == a.shape]
        spread = np.fmax.reduce([np.zeros(a.shape), *moves])
        is_smooth = spread <= np.sqrt(max(self.nudge, epsilon)) * np.maximum(scale, 1)
        spread = spread * epsilon / max(self.nudge, epsilon)
        allowed = np.minimum(_ROUNDINGS * np.where(is_smooth, spread, 0), _LARGEST_SHARE * np.maximum(scale, 1))
        return np.asarray(is_close | (may_be & (error <= allowed)))

    def _lanes(self, name: str, before: Lanes, after: Lanes, type_: Type) -> Mask:
        stored, tolerance, defined = format_of(type_), self.tolerance, ~before.poison_mask()
        if not isinstance(stored, FloatFormat):
            return np.asarray((np.asarray(before.data != after.data, bool) | after.poison_mask()) & defined)
        a, b = widened(before.data), widened(after.data)
        if tolerance.reassociate:
            # An approximation of `exp` turns its argument into an integer, and so a NaN into poison.
            defined = defined & ~(np.isnan(a) & after.poison_mask())
        wrong = _beyond_ulps(before.data, after.data, stored, tolerance.ulps) & defined
        wrong = np.where(np.isnan(a) | np.isnan(b), (np.isnan(a) != np.isnan(b)) & defined, wrong)
        if wrong.any() and (tolerance.atol or tolerance.rtol):
            wrong = wrong & ~np.isclose(b, a, tolerance.rtol, tolerance.atol)
        if wrong.any() and tolerance.reassociate:
            wrong = wrong & ~self._is_rounding(name, a, b, stored, wrong)
        return np.asarray(wrong | (after.poison_mask() & defined))

    def _values(self, name: str, before: Lanes | str, after: Lanes | str, type_: Type) -> Difference | None:
        if isinstance(before, str) or isinstance(after, str):
            if before in ("freed", after):
                return None
            old, new = (each if isinstance(each, str) else "written" for each in (before, after))
            return Difference(
                f"{name} is freed only in the second" if new == "freed" else f"{name} is {old}, then {new}"
            )
        if before.shape != after.shape:
            return Difference(f"{name} has the shape {list(before.shape)}, then {list(after.shape)}", name)
        if not (wrong := self._lanes(name, before, after, type_)).any():
            return None
        lane = int(np.argmax(wrong))
        old, new = (exact_texts(side.lane(lane), type_)[0] for side in (before, after))
        is_of_floats = isinstance(format_of(type_), FloatFormat) and new != POISON
        description = f"{name}{in_lane(wrong)} is {old}, then {new}"
        return Difference(description, name, lane, int(wrong.sum()), wrong.size, is_of_floats=is_of_floats)

    def _output(self, name: str, before: Output | None, after: Output | None) -> Difference | None:
        if not before or not after:
            present, side = before or after, int(not before)
            if not present or present.kind != "global" or (side and not self.versions[0].defines(name)):
                return None
            initial = self.versions[side].initial_global(name).value
            changed = self._values(name, present.value, initial, present.type)
            return changed and replace(
                changed, description=f"{name} is written only in the {('first', 'second')[side]}"
            )
        old, new = before.value, after.value
        if isinstance(old, Lanes) and isinstance(new, Lanes):
            if before.kind == "gaps" and old.shape != new.shape:
                return None
            if before.kind == "global" and old.data.dtype != new.data.dtype:
                return Difference(f"{name} has the type {before.type}, then {after.type}")
            if before.kind == "global" and old.data.size == new.data.size:
                new = reshaped(new, old.shape)
        return self._values(name, old, new, before.type)

    def _same_word(self, a: str, b: str) -> bool:
        if a in (b, POISON) or a.lstrip("-") == b.lstrip("-") == "nan":
            return True
        tolerance, numbers = self.tolerance, (_NUMBER.fullmatch(a), _NUMBER.fullmatch(b))
        if not numbers[0] or not numbers[1] or not (tolerance.atol or tolerance.rtol or tolerance.reassociate):
            return False
        is_float = any(numbers[0].groups() + numbers[1].groups())
        share = max(min(_ROUNDINGS * self.epsilon, _LARGEST_SHARE), _SIX_DIGITS) * tolerance.reassociate
        allowed = tolerance.atol + max(tolerance.rtol, share) * abs(float(a))
        return abs(float(a) - float(b)) <= allowed if is_float else {a, b} == {"0", "-0"}

    def _printed(self, before: str, after: str) -> Difference | None:
        if before == after:
            return None
        old, new, starts = before.split("\n"), after.split("\n"), (0, 0)
        for number, lines in enumerate(zip(old, new, strict=False), 1):
            a, b = (_WORDS.split(_ADDRESS.sub("base@", line)) for line in lines)
            pairs = zip_longest(a, b, fillvalue="\n")
            if wrong := next((pair for pair in pairs if not self._same_word(*pair)), None):
                shown = [line[:_SHOWN_OF_A_LINE] + "…" * (len(line) > _SHOWN_OF_A_LINE) for line in lines]
                description = f"line {number} of the output is {shown[0]!r}, then {shown[1]!r}"
                is_of_floats = all(map(_NUMBER.fullmatch, wrong)) and any("." in each or each == "-0" for each in wrong)
                return Difference(description, printed_at=starts, is_of_floats=is_of_floats)
            starts = starts[0] + len(lines[0]) + 1, starts[1] + len(lines[1]) + 1
        if len(old) == len(new):
            return None
        return Difference(f"the output has {count(len(old) - 1, 'line')}, then {len(new) - 1}")

    def _effects(self, first: Run, second: Run) -> Iterator[Difference | None]:
        for number, (a, b) in enumerate(zip_longest(first.effects, second.effects), 1):
            ops = a.op if a else None, b.op if b else None
            if not a or not b or a.name != b.name or len(a.operands) != len(b.operands):
                names = [each.name if each else "none" for each in (a, b)]
                yield Difference(f"unknown op {number} to run is {names[0]}, then {names[1]}", ops=ops)
                return
            for place, ((old, type_), (new, _)) in enumerate(zip(a.operands, b.operands, strict=True)):
                name = f"operand {place} of {a.name} (unknown op {number} to run)"
                if found := self._values(name, old, new, type_):
                    yield Difference(
                        found.description, None, found.lane, found.lanes, found.total, None, ops, found.is_of_floats
                    )

    def _all(self, first: Run, second: Run) -> Iterator[Difference | None]:
        yield from self._effects(first, second)
        for name in first.outputs | second.outputs:
            yield self._output(name, first.outputs.get(name), second.outputs.get(name))
        yield self._printed(first.printed, second.printed)

    def difference(self, first: Run, second: Run) -> Difference | None:
        """The first version has run to its end."""
        if second.stop:
            return Difference(f"only the second {'has a race' if isinstance(second.stop, DataRace) else 'stops'}")
        with np.errstate(all="ignore"):
            return next(filter(None, self._all(first, second)), None)
