"""`vector-eval`: one run of one file. What only some options need is imported late."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from typing import Any, TextIO

import numpy as np

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.cli.common import FINE, INPUT_ERROR, INTERRUPTED, WRONG_CALL, Refusal, read_raw, to_source
from mlirvec.cli.evaluate.watching import Progress, Tracer
from mlirvec.cli.report import as_json, place, printable, render
from mlirvec.dialects import read_to_run
from mlirvec.interpreter.core.memory import MemRef, contents, is_freed
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry, NoEntry, errors_of, find_entries, run
from mlirvec.interpreter.io.printing import BYTES_PER_PRINTED_LANE, show
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import Fault, Interrupted
from mlirvec.numerics.lanes import Lanes

Named = list[tuple[str, Any, Type]]
Engine = Callable[[Entry, Site, Sequence[Any]], Sequence[Any]]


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
    return RunSettings(
        options.vscale, options.matrix_layout == "row-major", options.hex, target=TARGETS[options.target], **given
    )


def open_entry(name: str, entry_name: str | None) -> Entry:
    program = read_to_run(to_source(name, read_raw(name)))
    try:
        entry, *others = find_entries(program, entry_name)
    except NoEntry as error:
        # An error may be why there is no function.
        if errors := errors_of(program):
            raise HasErrors(name, program, errors) from None
        raise Refusal(name, printable(str(error)), WRONG_CALL if entry_name else INPUT_ERROR) from None
    if errors := entry.errors():
        raise HasErrors(name, program, errors)
    if others:
        where = place(name, program.source, entry.chunk.locate(entry.function, entry.function.name_span)[0])
        print(f"{where}: note: this is the first of {len(others) + 1} functions of that name", file=sys.stderr)
    return entry


def _arguments(options: argparse.Namespace, entry: Entry, site: Site) -> list[Any]:
    if not options.arg and not entry.parameters:
        return []
    from mlirvec.cli.evaluate.arguments import read_arguments

    return read_arguments(options, entry, site)


def _run(options: argparse.Namespace, engine: Engine, output: TextIO) -> tuple[Named, Named]:
    """The results, and the memref arguments."""
    settings = settings_of(options)
    entry = open_entry(options.file, options.entry)
    progress = Progress(options.file, entry)
    listeners = [Tracer(entry, options.hex)] if options.trace else []
    try:
        site = entry.start(settings, progress.around(output.write), listeners, None if options.trace else progress.show)
        arguments = _arguments(options, entry, site)
        returned = zip(engine(entry, site, arguments), entry.signature.results, strict=True)
        results: Named = [(f"result{number}", value, type_) for number, (value, type_) in enumerate(returned)]
        pairs = zip(entry.parameters, arguments, strict=True)
        buffers: Named = [(each.name, value, each.type) for each, value in pairs if isinstance(value, MemRef)]
        # What would stop the printing of a value is a fault of the run.
        for _, value, _ in results + buffers:
            if isinstance(value, Lanes | MemRef) and not is_freed(value):
                site.machine.heap.check_size(value.shape, BYTES_PER_PRINTED_LANE)
                contents(value)
    except Fault as fault:
        raise HasErrors(options.file, entry.program, [entry.describe(fault)]) from None
    finally:
        progress.clear()
    return results, buffers


def _interpret(_: Entry, site: Site, arguments: Sequence[Any]) -> Sequence[Any]:
    return run(site, arguments)


def run_file(options: argparse.Namespace, engine: Engine = _interpret) -> int:
    output = io.StringIO() if options.json else sys.stdout
    results: Named = []
    buffers: Named = []
    status, errors = FINE, []
    try:
        results, buffers = _run(options, engine, output)
    except HasErrors as failure:
        sys.stdout.flush()
        status, errors = (
            failure.report(),
            [as_json(failure.name, failure.program.source, each) for each in failure.errors],
        )
    with np.errstate(all="ignore"):
        if isinstance(output, io.StringIO):
            from mlirvec.cli.evaluate.exporting import as_json_text

            print(as_json_text(output.getvalue(), results, buffers, errors))
        else:
            for _, value, type_ in results:
                print(show(value, type_, options.hex))
            for name, value, type_ in buffers:
                print(f"{name} = {show(value, type_, options.hex)}")
        if options.save and status == FINE:
            from mlirvec.cli.evaluate.exporting import save

            save(options.save, results + buffers)
    return status
