"""`vector-eval`: one run of one file."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TextIO

import numpy as np

from mlirvec.cli.evaluate.arguments import read_arguments
from mlirvec.cli.evaluate.exporting import Named, as_json_text, save
from mlirvec.cli.evaluate.opening import HasErrors, note, open_entry, settings_of
from mlirvec.cli.evaluate.poison import explain_poison
from mlirvec.cli.evaluate.watching import StepCounter, Tracer
from mlirvec.cli.report import as_json
from mlirvec.cli.status import FINE, Refusal
from mlirvec.interpreter.core.memory import MemRef, contents, is_freed
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.printing import BYTES_PER_PRINTED_LANE, show
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Lanes

Engine = Callable[[Entry, Site, Sequence[Any]], Sequence[Any]]


def _run(options: argparse.Namespace, engine: Engine | None, output: TextIO) -> tuple[Named, Named]:
    """Gives the results of the run, and its memref arguments."""
    settings = settings_of(options)
    entry = open_entry(options.file, options.entry, options.link)
    counter = StepCounter(options.file, entry)
    listeners = [Tracer(entry, options)] if options.trace else []
    try:
        site = entry.start(settings, counter.around(output.write), listeners, None if options.trace else counter.show)
        counter.machine = site.machine
        arguments = read_arguments(options, entry, site)
        if engine and (entry.dispatch or options.grid or options.block):
            raise Refusal(options.file, "--engine native does not launch kernels; leave it out")
        values = engine(entry, site, arguments) if engine else run(site, arguments, partial(note, options.file, entry))
        returned = zip(values, entry.signature.results, strict=True)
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
        counter.close()
    explain_poison(options.file, entry, site.machine, results + buffers)
    return results, buffers


def run_file(options: argparse.Namespace, engine: Engine | None = None) -> int:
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
            print(as_json_text(output.getvalue(), results, buffers, errors))
        else:
            for _, value, type_ in results:
                print(show(value, type_, options.hex))
            for name, value, type_ in buffers:
                print(f"{name} = {show(value, type_, options.hex)}")
        if options.save and status == FINE:
            save(options.save, results + buffers)
    return status
