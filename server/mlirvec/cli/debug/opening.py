"""`vector-dap`: from a launch to the function that is to run, and its arguments."""

import argparse
import shlex
from dataclasses import replace
from typing import Any

from mlirvec.cli.evaluate.arguments import read_arguments
from mlirvec.cli.evaluate.opening import HasErrors, open_entry
from mlirvec.cli.files import read_raw, to_source
from mlirvec.cli.report import render
from mlirvec.cli.status import Refusal
from mlirvec.dap.arguments import BadRequest, Launch, Opened
from mlirvec.dialects import read_to_run
from mlirvec.ide.cursor import function_on
from mlirvec.ide.inline.eval_comments import comment_of, read_options
from mlirvec.ide.inline.starts import begin, is_launched
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.arguments import NO_FILES, file_of, samples
from mlirvec.numerics.faults import Fault

_MOST_ERRORS = 5


def _entry_of(launch: Launch) -> Entry:
    if launch.line is not None and not launch.entry:
        program = read_to_run(to_source(launch.program, read_raw(launch.program)))
        if 0 < launch.line <= program.source.line_count and (found := function_on(program, launch.line - 1)):
            if errors := (entry := Entry(program, *found)).errors():
                raise HasErrors(launch.program, program, errors)
            return entry
    return open_entry(launch.program, launch.entry)


def _open(launch: Launch) -> Opened:
    entry, texts, vscale, note = _entry_of(launch), launch.arguments, launch.vscale, ""
    settings = launch.settings
    if not texts and (comment := comment_of(entry.program, entry.chunk, entry.function)):
        try:
            options = read_options(comment.text, entry.function)
            if any(file_of(text) is not None for text in options.arguments):
                raise ValueError(NO_FILES)
        except ValueError as error:
            raise BadRequest(f"the vector-eval comment of @{entry.name} cannot be used: {error}") from None
        texts, vscale = options.arguments, vscale or options.vscale
        settings = replace(settings, grid=settings.grid or options.grid, block=settings.block or options.block)
        note = f"@{entry.name} with the arguments of the vector-eval comment"
    settings = replace(settings, vscale=vscale or 1)
    if not texts and launch.takes_samples and is_launched(entry.chunk, entry.function):
        # Those of the editor's hints, so that both show the same values.
        started = begin(entry, None, settings, ())
        texts, settings, note = (
            started.texts,
            started.settings,
            f"@{entry.name} with {started.label}" * (started.kind == "sample"),
        )
    trial = entry.start(settings, str)
    if not texts and entry.parameters and launch.takes_samples:
        texts = samples(trial, entry.parameters)
        note = f"@{entry.name} with the sample inputs {shlex.join(texts)}"

    def read(site: Site) -> list[Any]:
        return read_arguments(argparse.Namespace(file=launch.program, entry=entry.name, arg=texts or []), entry, site)

    # Wrong arguments fail the launch itself.
    read(trial)
    return Opened(entry, settings, read, note)


def open_launch(launch: Launch) -> Opened:
    if launch.program in ("", "-") or "\0" in launch.program:
        raise BadRequest('"program" must be the path of a file')
    try:
        return _open(launch)
    except HasErrors as failure:
        errors = (render(failure.name, failure.program.source, each) for each in failure.errors[:_MOST_ERRORS])
        raise BadRequest("\n".join(errors)) from None
    except Refusal as refusal:
        raise BadRequest(str(refusal)) from None
    except Fault as fault:
        raise BadRequest(f"{launch.program}: error: {fault.message}") from None
