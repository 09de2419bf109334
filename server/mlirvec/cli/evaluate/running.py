"""`vector-eval`: one run of one file."""

import argparse
import io
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TextIO

import numpy as np

from mlirvec.base.wording import joined
from mlirvec.cli.evaluate.arguments import read_arguments
from mlirvec.cli.evaluate.exporting import Named, as_json_text, check_save, save
from mlirvec.cli.evaluate.opening import HasErrors, note, open_entry, settings_of
from mlirvec.cli.evaluate.poison import explain_poison
from mlirvec.cli.evaluate.watching import StepCounter, Tracer
from mlirvec.cli.report import as_json
from mlirvec.cli.status import FINE, WRONG_CALL, Refusal
from mlirvec.interpreter.core.memory import MemRef, contents, is_freed
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.pointers import held_type
from mlirvec.interpreter.io.printing import BYTES_PER_PRINTED_LANE, show, summary
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Lanes

Engine = Callable[[Entry, Site, Sequence[Any]], Sequence[Any]]


_MOST_ON_A_TERMINAL, _LANES_WHEN_ABRIDGED = 1024, 64


@dataclass(frozen=True, slots=True)
class _Outcome:
    entry: Entry
    site: Site
    results: Named
    buffers: Named
    """The memref arguments."""

    @property
    def values(self) -> Named:
        return self.results + self.buffers


def _lanes_of(value: Any) -> int:
    if isinstance(value, MemRef) and not is_freed(value):
        return math.prod(value.shape + value.element_shape)
    return math.prod(value.shape) if isinstance(value, Lanes) else 0


def _run(options: argparse.Namespace, engine: Engine | None, output: TextIO) -> _Outcome:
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
        # What would stop the reading of a value is a fault of the run.
        for _, value, _ in results + buffers:
            if lanes := _lanes_of(value):
                site.machine.heap.check_size([lanes])
                contents(value)
    except Fault as fault:
        raise HasErrors(options.file, entry.program, [entry.describe(fault)]) from None
    finally:
        counter.close()
    return _Outcome(entry, site, results, buffers)


def _check_printable(options: argparse.Namespace, outcome: _Outcome) -> None:
    for name, value, _ in outcome.values:
        try:
            outcome.site.machine.heap.check_size([_lanes_of(value)], BYTES_PER_PRINTED_LANE)
        except Fault as fault:
            advice = f"{options.save} has it, and --quiet" if options.save else "--save FILE.npz with --quiet"
            fault.notes = [*fault.notes, (f"that is to print {name}; {advice} leaves the printing out", None)]
            raise HasErrors(options.file, outcome.entry.program, [outcome.entry.describe(fault)]) from None


def _print_values(options: argparse.Namespace, outcome: _Outcome, abridges: bool) -> None:
    abridged = []
    for place, (name, value, type_) in enumerate(outcome.values):
        if abridges and _lanes_of(value) > _MOST_ON_A_TERMINAL:
            text = summary(contents(value), held_type(value, type_), _LANES_WHEN_ABRIDGED, options.hex)
            abridged.append(f"{name} has {_lanes_of(value):,} elements")
        else:
            text = show(value, type_, options.hex)
        print(text if place < len(outcome.results) else f"{name} = {text}")
    if abridged:
        advice = "for all of them, use --save FILE.npz or redirect the output"
        print(f"{options.file}: note: {joined(abridged)}; {advice}", file=sys.stderr)


def _saved(options: argparse.Namespace, outcome: _Outcome) -> bool:
    """A failure does not keep the values from being printed, which may then be their only copy."""
    try:
        save(options.save, outcome.values)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        options.save = None
    return options.save is not None


def run_file(options: argparse.Namespace, engine: Engine | None = None) -> int:
    if options.save:
        check_save(options)
    output = io.StringIO() if options.json else sys.stdout
    shown: tuple[Named, Named] = [], []
    status, errors = FINE, []
    try:
        outcome = _run(options, engine, output)
        with np.errstate(all="ignore"):
            if options.save and not _saved(options, outcome):
                status = WRONG_CALL
            explain_poison(options.file, outcome.entry, outcome.site.machine, outcome.values)
            if not options.quiet and not output.isatty():
                _check_printable(options, outcome)
            if not options.quiet and not options.json:
                _print_values(options, outcome, abridges=output.isatty())
        shown = outcome.results, outcome.buffers
    except HasErrors as failure:
        sys.stdout.flush()
        status = max(status, failure.report())
        errors = [as_json(failure.name, failure.program.source, each) for each in failure.errors]
    if isinstance(output, io.StringIO):
        with np.errstate(all="ignore"):
            print(as_json_text(output.getvalue(), *shown, errors))
    return status
