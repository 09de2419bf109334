"""Puts the outcome of a search into plain records and sentences, which hold no IR."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from mlirvec.analysis.comparison.inputs import Input, Parameter, text_of
from mlirvec.analysis.comparison.search import Outcome, Search
from mlirvec.base.wording import count, joined
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import FloatType, is_integer_or_index
from mlirvec.numerics.formats import scalar_of

_MOST_RANGES = 6


@dataclass(frozen=True, slots=True)
class Place:
    op: str
    line: int
    column: int


@dataclass(frozen=True, slots=True)
class Witness:
    """An input on which the versions differ."""

    number: int
    arguments: Sequence[tuple[str, str | None]]
    """Each parameter's name and its `--arg`, which is None where that would be too long."""
    vscale: int | None
    """Set if it matters."""
    seed: int | None
    """Set if it matters, which it does for unknown ops."""
    lanes: int
    total: int
    culprits: tuple[Place | None, Place | None]


@dataclass(slots=True)
class Verdict:
    function: str
    verdict: Literal["same", "different", "unknown"]
    message: str = ""
    """What differs, or why nothing was compared."""
    inputs: int = 0
    left_out: int = 0
    tried: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unknowns: list[str] = field(default_factory=list)
    unreached: tuple[Sequence[int], Sequence[int]] = ((), ())
    """The lines of each version."""
    witness: Witness | None = None
    error: tuple[int, Diagnostic] | None = None
    """Which version stopped, and where."""


def as_ranges(lines: Iterable[int]) -> str:
    """As in `3, 7-9`."""
    runs = [
        [line for _, line in run] for _, run in groupby(enumerate(sorted(set(lines))), lambda pair: pair[1] - pair[0])
    ]
    return joined(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)


def place_of(entry: Entry, op: Operation) -> Place:
    _, line, column = entry.program.source.origin("", entry.chunk.locate(op, op.name_span)[0])
    return Place(op.name, line + 1, column + 1)


def _span(numbers: Sequence[int]) -> str:
    return f"{min(numbers)} to {max(numbers)}" if min(numbers) < max(numbers) else str(numbers[0])


def _ranges(parameters: Sequence[Parameter], inputs: Sequence[Input]) -> Iterator[str]:
    for place, parameter in enumerate(parameters):
        values = [each.arguments[place].value for each in inputs]
        if is_integer_or_index(parameter.type):
            yield f"{parameter.name} {_span([int(value.data) for value in values])}"
        elif parameter.sizes is None or None in parameter.sizes:
            axes = (
                range(len(values[0].shape))
                if parameter.sizes is None
                else [axis for axis, size in enumerate(parameter.sizes) if size is None]
            )
            if sizes := [value.shape[axis] for value in values for axis in axes if axis < len(value.shape)]:
                yield f"sizes of {parameter.name} {_span(sizes)}"


def _tried(search: Search, inputs: Sequence[Input]) -> list[str]:
    parameters, plan = search.pair.interface.parameters, search.plan
    ranges = list(_ranges(parameters, inputs))
    tried = ranges[:_MOST_RANGES] + ["…"] * (len(ranges) > _MOST_RANGES)
    if search.is_scalable:
        tried.append(f"vscale {joined(sorted({each.vscale for each in inputs}))}")
    for words, has in (("strides and offsets", lambda each: each.layout), ("aliasing", lambda each: each.alias)):
        if number := sum(any(map(has, each.arguments)) for each in inputs):
            tried.append(f"{words} on {count(number, 'input')}")
    if plan.tolerance.reassociate and any(isinstance(scalar_of(each.type), FloatType) for each in parameters):
        tried.append("no huge or tiny floats, since rounding is allowed for")
    return tried


def _needs(parameters: Sequence[Parameter], given: Input) -> Iterator[str]:
    if given.vscale > 1:
        yield f"this input has a vscale of {given.vscale}; --vscale N tries only that one"
    for parameter, argument in zip(parameters, given.arguments, strict=True):
        if argument.alias:
            other = parameters[argument.alias[0]].name
            yield f"this needs {other} and {parameter.name} to share a buffer; --no-alias rules that out"
        if argument.layout:
            yield f"this needs {parameter.name} to be laid out as {argument.layout}; --contiguous rules that out"


def _differing(search: Search, outcome: Outcome, verdict: Verdict) -> None:
    search.explain(outcome)
    trial, pair = outcome.differing, search.pair
    assert trial and trial.difference and trial.second
    parameters, entries, given = pair.interface.parameters, [each.entry for each in pair.versions], trial.input
    first, second = (
        place_of(entry, op) if op else None for entry, op in zip(entries, pair.culprits(trial), strict=True)
    )
    verdict.verdict, verdict.message = "different", trial.difference.description
    verdict.witness = Witness(
        outcome.number,
        [(each.name, text_of(argument, each)) for each, argument in zip(parameters, given.arguments, strict=True)],
        given.vscale if search.is_scalable else None,
        given.seed if outcome.unknowns else None,
        trial.difference.lanes,
        trial.difference.total,
        (first, second),
    )
    verdict.notes += _needs(parameters, given)
    if outcome.looks_like_rounding:
        verdict.notes.append(
            "this looks like rounding alone; --reassociate allows for it, as may --ulp, --atol or --rtol"
        )
    if outcome.needs_extremes:
        verdict.notes.append(
            "on floats of moderate size they agree but for rounding, and --reassociate tries only those"
        )
    if trial.second.stop:
        verdict.error = 1, entries[1].describe(trial.second.stop)


def verdict_of(search: Search, outcome: Outcome) -> Verdict:
    entries = [version.entry for version in search.pair.versions]
    verdict = Verdict(
        entries[0].name, "same", "", len(outcome.agreed), outcome.stops, unknowns=sorted(outcome.unknowns)
    )
    if outcome.differing:
        _differing(search, outcome, verdict)
    elif reason := outcome.why_nothing:
        verdict.verdict, verdict.message = "unknown", reason
        if blamed := outcome.obstacle or (outcome.first_stop and not outcome.agreed and (0, outcome.first_stop)):
            verdict.error = blamed[0], entries[blamed[0]].describe(blamed[1])
    else:
        verdict.tried = _tried(search, outcome.agreed)
        first, second = (
            sorted({place_of(entry, op).line for op in search.unreached(outcome, side)})
            for side, entry in enumerate(entries)
        )
        verdict.unreached = first, second
        if not outcome.saw_values:
            verdict.notes.append("the first version returned, wrote and printed nothing, and the second did the same")
        elif outcome.saw_poison:
            verdict.notes.append("some lanes of the first version were poison, and the second may give anything there")
        if outcome.is_out_of_effort:
            verdict.notes.append("the runs are long, so fewer inputs were tried than usual; --trials N tries more")
    if verdict.unknowns:
        verdict.notes.append(f"taken as unknown but repeatable functions of their operands: {joined(verdict.unknowns)}")
    return verdict
