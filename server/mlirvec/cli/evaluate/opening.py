"""`vector-eval`: from the options to the function that is to run, and its settings."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace

from mlirvec.amdgpu.targets import DEFAULT_TARGET, TARGETS
from mlirvec.base.wording import joined
from mlirvec.cli.files import read_raw, to_source
from mlirvec.cli.report import place, render
from mlirvec.cli.status import INPUT_ERROR, INTERRUPTED, WRONG_CALL, Refusal
from mlirvec.dialects import read_to_run
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import Entry, NoEntry, errors_of, find_entries
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import symbol_name
from mlirvec.ir.program.program import Program
from mlirvec.numerics.faults import Interrupted
from mlirvec.syntax.run_lines import entry_names


class HasErrors(Exception):
    def __init__(self, name: str, program: Program, errors: Sequence[Diagnostic]) -> None:
        self.name, self.program, self.errors = name, program, errors

    def report(self) -> int:
        for error in self.errors:
            print(render(self.name, self.program.source, error), file=sys.stderr)
        return INTERRUPTED if self.errors[0].code == Interrupted.code else INPUT_ERROR


def settings_of(options: argparse.Namespace) -> RunSettings:
    limits = {
        "max_steps": options.max_steps,
        "max_depth": options.max_depth,
        "max_memory": options.max_memory and options.max_memory << 20,
    }
    given = {name: limit for name, limit in limits.items() if limit is not None}
    given |= {"grid": options.grid, "block": options.block, "is_target_chosen": options.target is not None}
    return RunSettings(
        options.vscale or 1,
        options.matrix_layout == "row-major",
        options.hex,
        target=TARGETS.get(options.target, DEFAULT_TARGET),
        check_races=not options.no_race_check,
        **given,
    )


def note(name: str, entry: Entry, message: str) -> None:
    where = place(name, entry.program.source, entry.chunk.locate(entry.function, entry.function.name_span)[0])
    print(f"{where}: note: {printable(message)}", file=sys.stderr)


def _entry_of_run_lines(name: str, program: Program) -> str | None:
    """The first function that a test file gives to its runner, unless there is a @main."""
    if not (named := entry_names(program.source.text)):
        return None
    defined = {symbol_name(op) for chunk in program.chunks for op in chunk.definitions if op.region("body")}
    if "main" in defined or defined.isdisjoint(named):
        return None
    first, *others = (each for each in named if each in defined)
    if others:
        listed = joined(f"@{each}" for each in others)
        print(f"{name}: note: this runs @{first}; the RUN lines also name {listed}, for --entry", file=sys.stderr)
    return first


def _linked(name: str, entry: Entry, libraries: Sequence[str]) -> Entry:
    from mlirvec.ir.program.linking import link  # Most runs link nothing.

    programs = [(each, open_program(each)) for each in dict.fromkeys(libraries)]
    program, chunk, errors = link(name, entry.program, entry.chunk, programs)
    if errors:
        raise HasErrors(name, program, errors)
    return replace(entry, program=program, chunk=chunk)


def open_program(name: str) -> Program:
    return read_to_run(to_source(name, read_raw(name)))


def open_entry(name: str, entry_name: str | None, libraries: Sequence[str] = ()) -> Entry:
    return entry_in(name, open_program(name), entry_name, libraries)


def entry_in(name: str, program: Program, entry_name: str | None, libraries: Sequence[str] = ()) -> Entry:
    try:
        entry, *others = find_entries(program, entry_name or _entry_of_run_lines(name, program))
    except NoEntry as error:
        # An error may be why there is no function.
        if errors := errors_of(program):
            raise HasErrors(name, program, errors) from None
        raise Refusal(name, printable(str(error)), WRONG_CALL if entry_name else INPUT_ERROR) from None
    if errors := entry.errors():
        raise HasErrors(name, program, errors)
    if others:
        note(name, entry, f"this is the first of {len(others) + 1} functions of that name")
    return _linked(name, entry, libraries) if libraries else entry
