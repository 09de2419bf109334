"""`vector-eval --compare`, of one function."""

import argparse
import json
import sys
from contextlib import closing, suppress
from itertools import count

from mlirvec.analysis.comparison.files import compare
from mlirvec.analysis.comparison.verdicts import Verdict
from mlirvec.cli.evaluate.opening import HasErrors, entry_in, open_entry, open_program, settings_of
from mlirvec.cli.evaluate.verdicts import (
    Text,
    agreement,
    details,
    error_text,
    indented,
    plan_of,
    repeat_command,
    verdict_as_json,
)
from mlirvec.cli.progress import Progress
from mlirvec.cli.status import FINE, INPUT_ERROR, Refusal
from mlirvec.dialects.shared.compilers import drives_dispatches
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.entry import Entry, NoEntry, find_entries
from mlirvec.syntax.source import Source

QUIET_SECONDS = 1


def _counterpart(options: argparse.Namespace, first: Entry) -> Entry:
    """Its namesake or, where a compiler has made a kernel of it, that kernel."""
    program, name = open_program(options.compare), options.entry
    namesakes: list[Entry] = []
    with suppress(NoEntry):
        namesakes = find_entries(program, first.name)
    if namesakes and (namesakes[0].dispatch or not drives_dispatches(namesakes[0].function)):
        name = first.name
    elif name:
        with suppress(NoEntry):
            name = None if find_entries(program, None)[0].dispatch else name
    return entry_in(options.compare, program, name, options.link)


def _report(options: argparse.Namespace, verdict: Verdict, texts: list[Text]) -> int:
    mode = ["--compare", options.compare, *(["--entry", options.entry] if options.entry else [])]
    command = repeat_command(options, mode, verdict.witness) if verdict.witness else None
    rest = indented(details(verdict, texts, command))
    if options.json:
        print(json.dumps(verdict_as_json(verdict, texts, command)))
    elif verdict.witness:
        where = f"{options.file} and {options.compare} differ on input {verdict.witness.number}"
        print(f"{where}: {printable(verdict.message)}{rest}")
    elif verdict.verdict == "same":
        print(agreement(verdict, options.file) + rest)
    else:
        print(f"{options.file}: error: nothing was compared, since {printable(verdict.message)}{rest}", file=sys.stderr)
    if error := error_text(verdict, texts):
        sys.stdout.flush()
        print(error, file=sys.stderr)
    return FINE if verdict.verdict == "same" else INPUT_ERROR


def compare_files(options: argparse.Namespace) -> int:
    texts = [Text(name, Source(b"")) for name in (options.file, options.compare)]
    side = 0
    try:
        first, side = open_entry(options.file, options.entry, options.link), 1
        second = _counterpart(options, first)
    except HasErrors as failure:
        if not options.json:
            print(f"{failure.name}: error: nothing was compared, since it has errors", file=sys.stderr)
            return failure.report()
        texts[side] = Text(failure.name, failure.program.source)
        verdict = Verdict(options.entry or "", "unknown", f"{failure.name} has errors", error=(side, failure.errors[0]))
        return _report(options, verdict, texts)
    texts = [Text(options.file, first.program.source), Text(options.compare, second.program.source)]
    with closing(Progress(QUIET_SECONDS)) as progress:
        numbers = count(1)
        try:
            verdict = compare(
                first,
                second,
                settings_of(options),
                plan_of(options),
                lambda: progress.show(next(numbers), "inputs tried"),
            )
        except ValueError as error:
            raise Refusal(options.file, printable(f"an --arg does not suit its parameter: {error}")) from None
    return _report(options, verdict, texts)
