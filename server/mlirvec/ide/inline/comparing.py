"""The commands that compare results: of the passes of a log, and of two open files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from mlirvec.amdgpu.targets import Target
from mlirvec.analysis.bisection.following import Break, bisect
from mlirvec.analysis.bisection.log import dumps_of
from mlirvec.analysis.comparison.differences import Tolerance
from mlirvec.analysis.comparison.files import Namesakes, compare, namesakes
from mlirvec.analysis.comparison.search import Plan
from mlirvec.analysis.comparison.verdicts import Verdict, as_ranges
from mlirvec.base.wording import count
from mlirvec.dialects import read_to_run
from mlirvec.ide.inline.inputs import Checkpoint
from mlirvec.ide.inline.running import MOST_MEMORY
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import NoEntry, find_entries
from mlirvec.ir.program.program import Program
from mlirvec.syntax.source import Source

_SIDES = ("first", "second")


@dataclass(frozen=True, slots=True)
class Report:
    verdict: str
    """`same`, `different` or `unknown`."""
    text: str
    line: int | None = None
    """Of the header of the first dump that differs, from 0."""


def _settings(target: Target, vscale: int | None) -> RunSettings:
    return RunSettings(vscale or 1, max_memory=MOST_MEMORY, target=target)


def _details(verdict: Verdict, sources: tuple[Source, Source]) -> Iterator[str]:
    if witness := verdict.witness:
        yield from (f"  {name} = {text or 'too long to print'}" for name, text in witness.arguments)
        for side, culprit in zip(_SIDES, witness.culprits, strict=True):
            if culprit:
                yield f"  in the {side} it comes from {culprit.op}, on line {culprit.line}"
    if verdict.error:
        side_number, error = verdict.error
        line = sources[side_number].origin("", error.span[0])[1] + 1
        yield f"  line {line} of the {_SIDES[side_number]}: {error.message}"
    for side, lines in zip(_SIDES, verdict.unreached, strict=True):
        if lines:
            yield f"  no input reached these lines of the {side}: {as_ranges(lines)}"
    yield from (f"  note: {note}" for note in verdict.notes)


def _broken(found: Break) -> Iterator[str]:
    bad, good = found.bad.dump, found.good.dump
    yield f"@{found.bad.function} differs after {bad.name or 'the start'}, on line {bad.line}: {found.verdict.message}"
    yield from _details(found.verdict, (found.reference.source, found.bad.source))
    yield f"The last version that agrees is on line {good.line}."
    if found.suspects:
        yield f"The {count(len(found.suspects), 'version')} between them cannot be run, and may be to blame too."


def first_change(
    source: Source, name: str | None, target: Target, vscale: int | None, checkpoint: Checkpoint
) -> Report:
    """Follows the function of that name through a log, or else those that `vector-eval --bisect` would."""
    plan = Plan(Tolerance(reassociate=True), vscale=vscale)
    findings = bisect(dumps_of(source.text), name, _settings(target, vscale), plan, checkpoint)
    breaks = [each.broken for each in findings if each.broken]
    if broken := min(breaks, key=lambda each: each.bad.dump.line, default=None):
        return Report("different", "\n".join(_broken(broken)) + "\n", broken.bad.dump.line - 1)
    lines = [
        f"@{each.track.function}: no difference among {len(each.agreed)} versions,"
        f" from line {each.agreed[0].dump.line} to line {each.agreed[-1].dump.line}"
        for each in findings
        if each.agreed
    ]
    verdict, lines = (
        "same" if lines else "unknown",
        lines or ["Nothing was compared: no two distinct versions can run."],
    )
    lines += [
        f"not compared: @{each.stage.function} on line {each.stage.dump.line}: {each.reason}"
        for finding in findings
        for each in finding.skipped
    ]
    return Report(verdict, "\n".join(lines) + "\n")


def _pairs(first: Program, second: Program) -> list[Namesakes]:
    """Gives the functions of one name or, if there are none, the entry of each file."""
    pairs = namesakes(first, second)
    if not any(each.second for each in pairs):
        with suppress(NoEntry):
            return [Namesakes(find_entries(first, None)[0], find_entries(second, None)[0])]
    return pairs


def _verdict(pair: Namesakes, target: Target, vscale: int | None, checkpoint: Checkpoint) -> Verdict:
    if pair.second is None:
        return Verdict(pair.first.name, "unknown", "the second file has no function that is clearly its namesake")
    for side, entry in enumerate((pair.first, pair.second)):
        if errors := entry.errors():
            return Verdict(pair.first.name, "unknown", "a file has errors", error=(side, errors[0]))
    return compare(pair.first, pair.second, _settings(target, vscale), Plan(vscale=vscale), checkpoint)


def compare_texts(first: Source, second: Source, target: Target, vscale: int | None, checkpoint: Checkpoint) -> Report:
    lines, verdicts = [], set()
    for pair in _pairs(read_to_run(first), read_to_run(second)):
        found = _verdict(pair, target, vscale, checkpoint)
        verdicts.add(found.verdict)
        if found.witness:
            lines.append(f"@{pair.first.name} differs on input {found.witness.number}: {found.message}")
        elif found.verdict == "same":
            lines.append(f"@{pair.first.name}: no difference on {count(found.inputs, 'input')}")
        else:
            lines.append(f"@{pair.first.name}: nothing was compared, since {found.message}")
        lines += _details(found, (first, second))
    verdict = "different" if "different" in verdicts else "same" if verdicts == {"same"} else "unknown"
    return Report(verdict, "\n".join(lines or ["Nothing was compared: the first file has no function."]) + "\n")
