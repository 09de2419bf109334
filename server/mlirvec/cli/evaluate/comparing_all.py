"""`vector-eval --compare --all`."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from mlirvec.analysis.comparison.files import Namesakes, compare, namesakes
from mlirvec.analysis.comparison.search import Plan
from mlirvec.analysis.comparison.verdicts import Verdict
from mlirvec.base.pool import in_order, usable_cores
from mlirvec.base.wording import count
from mlirvec.cli.evaluate.comparing import QUIET_SECONDS
from mlirvec.cli.evaluate.opening import settings_of
from mlirvec.cli.evaluate.verdicts import Text, details, error_text, indented, plan_of, repeat_command, verdict_as_json
from mlirvec.cli.files import read_raw, to_source
from mlirvec.cli.progress import Progress
from mlirvec.cli.status import FINE, INPUT_ERROR
from mlirvec.dialects import read_to_run
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import errors_of
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.syntax.limits import allow_deepest
from mlirvec.syntax.source import Source

# A process takes as long to start as a few small functions to compare, and each job carries both texts.
_FUNCTIONS_FOR_A_PROCESS, _MOST_JOBS = 4, 256
_SHARE_OF_EFFORT = 4


@dataclass(frozen=True, slots=True)
class _Files:
    pairs: Sequence[Namesakes]
    errors: Sequence[Sequence[Diagnostic]]


@lru_cache(1)
def _read(first: bytes, second: bytes) -> _Files:
    allow_deepest()
    programs = [read_to_run(Source(text)) for text in (first, second)]
    return _Files(namesakes(*programs), [errors_of(program) for program in programs])


def _compare_pair(pair: Namesakes, files: _Files, settings: RunSettings, plan: Plan) -> Verdict:
    if pair.second is None:
        return Verdict(pair.first.name, "unknown", "the second file has no function that is clearly its namesake")
    for side, entry in enumerate((pair.first, pair.second)):
        start, end = entry.chunk.span
        errors = [error for error in files.errors[side] if start <= error.span[0] <= end]
        if errors := errors or (entry.errors() if entry.function.broken or entry.dispatch else []):
            return Verdict(entry.name, "unknown", "its chunk has errors", error=(side, errors[0]))
    return compare(pair.first, pair.second, settings, plan)


def _compare_some(texts: tuple[bytes, bytes], settings: RunSettings, plan: Plan, places: range) -> list[Verdict]:
    files = _read(*texts)
    return [_compare_pair(files.pairs[place], files, settings, plan) for place in places]


def _verdicts(options: argparse.Namespace, texts: tuple[bytes, bytes]) -> Iterator[Verdict]:
    total, plan = len(_read(*texts).pairs), plan_of(options)
    work = partial(_compare_some, texts, settings_of(options), replace(plan, effort=plan.effort // _SHARE_OF_EFFORT))
    length = total // _MOST_JOBS + 1
    jobs = [range(start, min(start + length, total)) for start in range(0, total, length)]
    size = min(usable_cores(), total // _FUNCTIONS_FOR_A_PROCESS)
    for verdicts in in_order(work, jobs, size) if size > 1 else map(work, jobs):
        yield from verdicts


def _lines(verdict: Verdict, where: str, texts: Sequence[Text], command: str | None) -> str | None:
    """A function that agrees is named only if there is something to add."""
    error = error_text(verdict, texts)
    if verdict.verdict == "unknown":
        cause = f"\n  {error.splitlines()[0]}" if error else ""
        return f"{where}: not compared, since {printable(verdict.message)}{cause}"
    if verdict.verdict == "same":
        rest = indented(details(replace(verdict, tried=[], notes=[]), texts, None))
        return f"{where}: agrees on {count(verdict.inputs, 'input')}, but{rest}" if rest else None
    rest = indented(details(verdict, texts, command)) + (f"\n{error}" if error else "")
    return f"{where}: the versions differ: {printable(verdict.message)}{rest}"


def _summary(verdicts: Sequence[Verdict]) -> tuple[str, str]:
    totals = Counter(each.verdict for each in verdicts)
    rest = f"; {totals['unknown']} not compared" * bool(totals["unknown"])
    if with_unknowns := sum(bool(each.unknowns) for each in verdicts if each.verdict == "same"):
        rest += f"; in {with_unknowns} that agree, unknown ops were taken as repeatable functions of their operands"
    if totals["different"]:
        return (
            "different",
            f"the versions differ in {count(totals['different'], 'function')}, and agree in {totals['same']}{rest}",
        )
    if totals["same"]:
        return "same", f"no difference in {count(totals['same'], 'function')}{rest}"
    return "unknown", f"nothing was compared, of {count(len(verdicts), 'function')}"


def compare_all(options: argparse.Namespace) -> int:
    texts = [Text(name, to_source(name, read_raw(name))) for name in (options.file, options.compare)]
    both = texts[0].source.text, texts[1].source.text
    pairs, verdicts, reports = _read(*both).pairs, [], []
    with closing(Progress(QUIET_SECONDS)) as progress:
        for pair, verdict in zip(pairs, _verdicts(options, both), strict=True):
            line, column = pair.first.chunk.line_and_column(pair.first.program.source, pair.first.function)
            mode = ["--compare", options.compare, "--entry", verdict.function]
            command = repeat_command(options, mode, verdict.witness) if verdict.witness else None
            verdicts.append(verdict)
            where = printable(f"{options.file}:{line}:{column}: @{verdict.function}")
            if options.json:
                reports.append({**verdict_as_json(verdict, texts, command), "line": line})
            elif text := _lines(verdict, where, texts, command):
                progress.clear()
                print(text, flush=True)
            progress.show(len(verdicts), f"of {len(pairs):,} functions")
    overall, summary = _summary(verdicts)
    print(json.dumps({"verdict": overall, "message": summary, "functions": reports}) if options.json else summary)
    return FINE if overall == "same" else INPUT_ERROR
