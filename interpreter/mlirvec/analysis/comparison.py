"""Runs two versions of a function on the same inputs, and finds the first on which they differ."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, contents, is_freed
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.arguments import parse_argument, random_lanes
from mlirvec.interpreter.io.arrays import as_argument, expected_shape
from mlirvec.interpreter.io.printing import POISON, exact_texts
from mlirvec.ir.types import INDEX, Type
from mlirvec.numerics.faults import AssertionFailed, Fault, LimitReached, UndefinedBehaviour
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Array, Lanes, Mask, Struct, in_lane

_LARGEST_DYNAMIC_SIZE = 8


@dataclass(eq=False, slots=True)
class Difference:
    trial: int
    inputs: list[Lanes]
    description: str
    fault: Fault | None = None
    """Set if the second version stopped."""


@dataclass(eq=False, slots=True)
class Comparison:
    agreed: int = 0
    skipped: list[Fault] = field(default_factory=list)
    """The faults of the trials that were skipped: where the first version stops, the second may do anything."""
    difference: Difference | None = None


class FaultIn(Exception):
    """One of the versions cannot be run at all."""

    def __init__(self, entry: Entry, fault: Fault) -> None:
        self.entry, self.fault = entry, fault


def edge_values(type_: Type) -> Array:
    stored = format_of(type_)
    if isinstance(stored, FloatFormat):
        tiny = stored.smallest_normal
        finite = [0.0, 1.0, -1.0, -0.0, stored.largest, -stored.largest, tiny, tiny / 2**stored.fraction_bits]
        return stored.round(np.array(finite + [np.inf, -np.inf, np.nan] * stored.has_nan))
    # An index is mostly a position or a bound, where a huge value shows nothing.
    extremes = [3, 4] if scalar_of(type_) == INDEX else [stored.lowest, stored.highest, stored.width]
    return stored.wrap(np.array([0, 1, -1, 2, *extremes], object))


def _sample(site: Site, type_: Type, trial: int, generator: np.random.Generator, common_size: int) -> Lanes:
    """First each edge value in all lanes, then in turn mixed edge values and random ones."""
    expected = expected_shape(site, type_)
    sizes = [common_size if size is None else size for size in ([None] if expected is None else expected)]
    shape, edges = site.machine.heap.check_size(sizes), edge_values(type_)
    if trial < len(edges):
        return Lanes(np.broadcast_to(edges[trial, ...], shape))
    if trial % 2:
        return Lanes(np.asarray(edges[generator.integers(0, len(edges), shape), ...]))
    return Lanes(random_lanes(generator, type_, shape))


def differing_lanes(before: Lanes, after: Lanes, type_: Type, ulps: int) -> Mask:
    """A poison lane may become anything, and any NaN equals any other."""
    stored = format_of(type_)
    if isinstance(stored, FloatFormat):
        a, b = (np.asarray(stored.to_integers(side.data)).astype(object) for side in (before, after))
        # Sign and magnitude become one rising scale, on which -0 is one step below +0.
        a, b = (np.where(bits < 0, -1 - (bits & stored.bits.highest), bits) for bits in (a, b))
        nans = np.isnan(widened(before.data)), np.isnan(widened(after.data))
        differs = np.where(nans[0] | nans[1], nans[0] != nans[1], np.asarray(np.abs(a - b) > ulps, bool))
    else:
        differs = np.asarray(before.data != after.data, bool)
    return np.asarray((differs | after.poison_mask()) & ~before.poison_mask())


def _compare_value(name: str, before: Any, after: Any, type_: Type, ulps: int) -> str | None:
    if isinstance(before, Struct):
        members = enumerate(zip(before.parts, after.parts, before.types, strict=False))
        return next(filter(None, (_compare_value(f"member {n} of {name}", *each, ulps) for n, each in members)), None)
    if not isinstance(before, Lanes | MemRef):
        return None if before["sym_name"] == after["sym_name"] else f"{name} is another function"
    freed = [is_freed(side) for side in (before, after)]
    if any(freed):
        return None if freed[0] else f"{name} is freed only in the second"
    before, after = contents(before), contents(after)
    if before.shape != after.shape:
        return f"{name} has the shape {list(before.shape)}, then {list(after.shape)}"
    differs = differing_lanes(before, after, type_, ulps)
    if not differs.any():
        return None
    old, new = (exact_texts(side.lane(int(np.argmax(differs))), type_)[0] for side in (before, after))
    return f"{name}{in_lane(differs)} is {old}, then {new}"


def _compare_output(before: str, after: str) -> str | None:
    old, new = before.split("\n"), after.split("\n")
    for number, (a, b) in enumerate(zip(old, new, strict=False), 1):
        words = list(zip(a.replace(",", "").split(" "), b.replace(",", "").split(" "), strict=False))
        same_length = a.count(" ") == b.count(" ")
        if not same_length or any(
            x.lstrip("-") != y.lstrip("-") if "nan" in x else x not in (y, POISON)
            for x, y in words
            if not x.startswith("0x")
        ):
            return f"line {number} of the output is {a!r}, then {b!r}"
    return None if len(old) == len(new) else f"the output has {len(old) - 1} lines, then {len(new) - 1}"


def _observe(entry: Entry, settings: RunSettings, inputs: Sequence[Lanes]) -> tuple[list[tuple[str, Any, Type]], str]:
    output = io.StringIO()
    site = entry.start(settings, output.write)
    arguments = [as_argument(site, value, type_) for value, type_ in zip(inputs, entry.signature.inputs, strict=True)]
    results = zip(run(site, arguments), entry.signature.results, strict=True)
    observed = [(f"result {number}", value, type_) for number, (value, type_) in enumerate(results)]
    pairs = zip(entry.parameters, arguments, strict=True)
    return observed + [(p.name, value, p.type) for p, value in pairs if isinstance(value, MemRef)], output.getvalue()


def compare(
    before: Entry, after: Entry, settings: RunSettings, fixed: Sequence[str | None], trials: int, seed: int, ulps: int
) -> Comparison:
    """`fixed` has the text of each argument, or None to have it generated. Raises ValueError for a wrong text."""
    generator, outcome = np.random.default_rng(seed), Comparison()
    for trial in range(trials if None in fixed else 1):
        entry, inputs = before, []
        try:
            site, size = before.start(settings, str), int(generator.integers(1, _LARGEST_DYNAMIC_SIZE + 1))
            with np.errstate(all="ignore"):
                for text, type_ in zip(fixed, before.signature.inputs, strict=True):
                    given = None if text is None else parse_argument(site, text, type_)
                    inputs.append(contents(given) if given else _sample(site, type_, trial, generator, size))
            old, old_output = _observe(before, settings, inputs)
            entry = after
            new, new_output = _observe(after, settings, inputs)
        except (UndefinedBehaviour, AssertionFailed, LimitReached) as fault:
            if entry is before:
                outcome.skipped.append(fault)
                continue
            outcome.difference = Difference(trial, inputs, "only the second stops", fault)
            break
        except Fault as fault:
            raise FaultIn(entry, fault) from None
        with np.errstate(all="ignore"):
            found = (
                _compare_value(name, a, b, type_, ulps) for (name, a, type_), (_, b, _) in zip(old, new, strict=True)
            )
            description = next(filter(None, found), None) or _compare_output(old_output, new_output)
        if description:
            outcome.difference = Difference(trial, inputs, description)
            break
        outcome.agreed += 1
    return outcome
