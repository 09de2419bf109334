"""`vector-eval --compare`."""

import argparse
import shlex
import sys
from dataclasses import replace

from mlirvec.analysis.comparison import Comparison, FaultIn, compare
from mlirvec.base.wording import count
from mlirvec.cli.evaluate.opening import HasErrors, open_entry, settings_of
from mlirvec.cli.report import render
from mlirvec.cli.status import FINE, INPUT_ERROR, Refusal
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.printing import exact_texts, nested

_GENERATE = "_"
# An edge value can make a loop all but endless, and there are many trials.
_STEPS_PER_TRIAL = 1_000_000


def _report(options: argparse.Namespace, before: Entry, after: Entry, outcome: Comparison) -> int:
    if difference := outcome.difference:
        print(
            f"{options.file} and {options.compare} differ on input {difference.trial + 1}:"
            f" {printable(difference.description)}"
        )
        for parameter, value in zip(before.parameters, difference.inputs, strict=True):
            text = nested(exact_texts(value, parameter.type), value.shape, "[", "]")
            print(f"  {parameter.name}: --arg={shlex.quote(text)}")
        if difference.fault:
            sys.stdout.flush()
            print(render(options.compare, after.program.source, after.describe(difference.fault)), file=sys.stderr)
        return INPUT_ERROR
    if not outcome.agreed:
        print(
            f"{options.file}: error: nothing was compared, since it stops on every input; fix some with --arg",
            file=sys.stderr,
        )
        return HasErrors(options.file, before.program, [before.describe(outcome.skipped[0])]).report()
    skipped = (
        f"; {len(outcome.skipped)} more were left out, since {options.file} stops on them" if outcome.skipped else ""
    )
    print(f"no difference on {count(outcome.agreed, 'input')}{skipped}")
    return FINE


def compare_files(options: argparse.Namespace) -> int:
    settings = settings_of(options)
    if options.max_steps is None:
        settings = replace(settings, max_steps=_STEPS_PER_TRIAL)
    try:
        before = open_entry(options.file, options.entry, options.link)
        after = open_entry(options.compare, options.entry, options.link)
    except HasErrors as failure:
        return failure.report()
    try:
        if before.signature != after.signature:
            message = f"@{after.name} has the type {after.signature}, but in {options.file} it is {before.signature}"
            raise Refusal(options.compare, printable(message), INPUT_ERROR)
        spare = len(before.parameters) - len(options.arg)
        if spare < 0:
            raise Refusal(options.file, f"@{before.name} takes {count(len(before.parameters), 'argument')}")
        fixed = [None if text == _GENERATE else text for text in options.arg] + [None] * spare
        outcome = compare(before, after, settings, fixed, options.trials, options.seed, options.ulp)
    except ValueError as error:
        raise Refusal(options.file, printable(f"an --arg does not suit its parameter: {error}")) from None
    except FaultIn as failure:
        name = options.file if failure.entry is before else options.compare
        return HasErrors(name, failure.entry.program, [failure.entry.describe(failure.fault)]).report()
    return _report(options, before, after, outcome)
