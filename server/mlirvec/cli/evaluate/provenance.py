"""`vector-eval --provenance`."""

import argparse

from mlirvec.analysis.provenance import provenance
from mlirvec.cli.evaluate.opening import HasErrors, settings_of
from mlirvec.cli.files import read_raw, to_source
from mlirvec.cli.report import place
from mlirvec.cli.status import FINE, Refusal
from mlirvec.dialects import read_to_run
from mlirvec.ide.hover.grids import provenance_text
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.entry import NoEntry, errors_of, find_entries


def show_provenance(options: argparse.Namespace) -> int:
    settings, program = settings_of(options), read_to_run(to_source(options.file, read_raw(options.file)))
    if errors := errors_of(program):
        return HasErrors(options.file, program, errors).report()
    try:
        roots = (
            [(entry.chunk, entry.function) for entry in find_entries(program, options.entry)] if options.entry else []
        )
    except NoEntry as error:
        raise Refusal(options.file, printable(str(error))) from None
    for chunk, root in roots or [(chunk, placed.unit.root) for chunk, placed in program.units()]:
        for op in root.walk():
            for found in provenance(chunk, op, settings):
                print(f"{place(options.file, program.source, chunk.locate(op, op.name_span)[0])}: {op.name}")
                print(provenance_text(found))
    return FINE
