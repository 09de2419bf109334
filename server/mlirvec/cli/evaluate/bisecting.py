"""`vector-eval --bisect`."""

import argparse
import difflib
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count as counting
from itertools import groupby
from typing import Any

from mlirvec.analysis.bisection.following import Break, Finding, Skipped, bisect
from mlirvec.analysis.bisection.log import Dump, Line, dumps_of
from mlirvec.analysis.bisection.tracks import Stage
from mlirvec.base.wording import count
from mlirvec.cli.evaluate.comparing import QUIET_SECONDS
from mlirvec.cli.evaluate.opening import settings_of
from mlirvec.cli.evaluate.verdicts import Text, details, error_text, indented, plan_of, repeat_command, verdict_as_json
from mlirvec.cli.files import read_raw, to_source
from mlirvec.cli.progress import Progress
from mlirvec.cli.status import FINE, INPUT_ERROR, Refusal
from mlirvec.ide.terminal import printable

_MOST_CHANGED_LINES, _WIDEST_LINE = 40, 160
_VALUE_NAME = re.compile(rb"%[\w$.-]+")


def _title(dump: Dump) -> str:
    return (dump.name or "the start") + (f" ({dump.argument})" if dump.argument else "")


def _changes(good: Stage, bad: Stage) -> list[tuple[str, Line]]:
    """A pass renumbers the values, so their names count only if nothing else has changed."""

    def changes(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[str, Line]]:
        for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                yield from (("-", line) for line in good.lines[old_start:old_end])
                yield from (("+", line) for line in bad.lines[new_start:new_end])

    old, new = ([line.text.strip() for line in stage.lines] for stage in (good, bad))
    nameless = list(changes(*([_VALUE_NAME.sub(b"%", text) for text in texts] for texts in (old, new))))
    named = list(changes(old, new))
    return named if not nameless or len(named) <= _MOST_CHANGED_LINES // 2 else nameless


def _shown(line: Line) -> str:
    text = line.text.strip().decode(errors="replace")
    return text[:_WIDEST_LINE] + "…" * (len(text) > _WIDEST_LINE)


def _texts(options: argparse.Namespace, *stages: Stage) -> list[Text]:
    return [Text(options.file, stage.source) for stage in stages]


def _command(options: argparse.Namespace, broken: Break) -> str | None:
    # The input is for the reference, which a search of another function would not start from.
    witness, name = broken.verdict.witness, broken.bad.function
    is_own = broken.reference.function == name
    return repeat_command(options, ["--bisect", "--entry", name], witness) if witness and is_own else None


def _break_lines(options: argparse.Namespace, broken: Break) -> Iterator[str]:
    bad, good, texts = broken.bad, broken.good, _texts(options, broken.reference, broken.bad)
    culprit = f"after {_title(bad.dump)}"
    if broken.suspects:
        first = broken.suspects[0].dump
        culprit = f"after one of the passes from {_title(first)} at line {first.line} to {_title(bad.dump)}"
    head = f"{options.file}:{bad.dump.line}: @{bad.function} differs {culprit}: {broken.verdict.message}"
    yield printable(head) + indented(details(broken.verdict, texts, _command(options, broken)))
    if error := error_text(broken.verdict, texts):
        yield error
    yield printable(f"changed since {_title(good.dump)} at line {good.dump.line}, the last version that agrees:")
    changes = _changes(good, bad)
    yield from (
        printable(f"  {sign} {line.number + 1}: {_shown(line)}") for sign, line in changes[:_MOST_CHANGED_LINES]
    )
    if len(changes) > _MOST_CHANGED_LINES:
        yield f"  and {count(len(changes) - _MOST_CHANGED_LINES, 'more line')}"


def _skipped_lines(options: argparse.Namespace, skipped: Sequence[Skipped]) -> Iterator[str]:
    """Neighbours with one reason share a line."""
    for _, group in groupby(skipped, lambda each: (each.stage.function, re.sub(r"^line \d+", "", each.reason))):
        first, *others = group
        more = f" and {len(others)} more, up to line {others[-1].stage.dump.line}" if others else ""
        where = f"{options.file}:{first.stage.dump.line}"
        which = f"@{first.stage.function} after {_title(first.stage.dump)}{more}"
        yield printable(f"{where}: note: not compared: {which}: {first.reason}")


def _agreement(options: argparse.Namespace, finding: Finding) -> str:
    assert finding.last
    first, last, verdict = finding.agreed[0].dump, finding.agreed[-1].dump, finding.last[2]
    fewest, most = min(finding.inputs), max(finding.inputs)
    inputs = f"{fewest} to " * (fewest < most) + count(most, "input")
    versions = f"{len(finding.agreed)} versions from line {first.line} to line {last.line}"
    head = f"@{finding.track.function}: {versions} agree on {inputs}"
    return printable(head) + indented(details(verdict, _texts(options, *finding.last[:2]), None))


def _dump_as_json(stage: Stage) -> dict[str, Any]:
    return {
        "pass": stage.dump.name,
        "argument": stage.dump.argument,
        "line": stage.dump.line,
        "function": stage.function,
    }


def _as_json(options: argparse.Namespace, verdict: str, findings: Sequence[Finding], broken: Break | None) -> str:
    report: dict[str, Any] = {"verdict": verdict, "pass": None, "line": None}
    if broken:
        texts = _texts(options, broken.reference, broken.bad)
        report |= _dump_as_json(broken.bad) | {
            "last_good": _dump_as_json(broken.good),
            "suspects": [_dump_as_json(each) for each in (*broken.suspects, broken.bad)],
            "comparison": verdict_as_json(broken.verdict, texts, _command(options, broken)),
            "changes": [
                {"sign": sign, "line": line.number + 1, "text": _shown(line)}
                for sign, line in _changes(broken.good, broken.bad)
            ],
        }
    report["agreed"] = [_dump_as_json(stage) for each in findings for stage in each.agreed]
    report["skipped"] = [
        {**_dump_as_json(each.stage), "reason": each.reason} for finding in findings for each in finding.skipped
    ]
    return json.dumps(report)


def _findings(options: argparse.Namespace) -> list[Finding]:
    if not (dumps := dumps_of(to_source(options.file, read_raw(options.file)).text)):
        raise Refusal(
            options.file,
            "this has no `IR Dump` line; --mlir-print-ir-after-all writes a log to standard error",
            INPUT_ERROR,
        )
    for dump in (each for each in dumps if each.is_cut_off):
        note = f"the dump after {_title(dump)} is cut off, and is left out"
        print(f"{options.file}:{dump.line}: note: {printable(note)}", file=sys.stderr)
    plan, name = plan_of(options), options.entry and options.entry.removeprefix("@")
    plan = replace(plan, tolerance=replace(plan.tolerance, reassociate=not options.exact))
    with closing(Progress(QUIET_SECONDS)) as progress:
        numbers = counting(1)
        findings = bisect(dumps, name, settings_of(options), plan, lambda: progress.show(next(numbers), "versions"))
    if name and not findings:
        raise Refusal(options.file, printable(f"no dump has a function @{name} with a body"))
    return findings


def bisect_log(options: argparse.Namespace) -> int:
    findings = _findings(options)
    broken = min((each.broken for each in findings if each.broken), key=lambda each: each.bad.dump.line, default=None)
    skipped = [each for finding in findings for each in finding.skipped]
    is_unchanged = not skipped and any(each.runnable and each.track.repeats for each in findings)
    verdict = "different" if broken else "same" if is_unchanged or any(each.agreed for each in findings) else "unknown"
    if options.json:
        print(_as_json(options, verdict, findings, broken))
        return FINE if verdict == "same" else INPUT_ERROR
    if broken:
        lines = list(_break_lines(options, broken))
        skipped = [each for each in skipped if each.stage.dump.line < broken.bad.dump.line]
    elif verdict == "same":
        lines = ["no difference" + f" among the versions that can run; {len(skipped)} cannot" * bool(skipped)]
        lines += [_agreement(options, each) for each in findings if each.agreed] or ["no pass changed any function"]
    else:
        lines = [f"{options.file}: nothing was compared, since no function has two distinct versions that can run"]
    print("\n".join([*lines, *_skipped_lines(options, skipped)]))
    return FINE if verdict == "same" else INPUT_ERROR
