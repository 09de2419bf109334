"""Says where the poison in a run's output came from."""

import sys

from mlirvec.cli.evaluate.exporting import Named
from mlirvec.cli.report import place
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.memory import MemRef, contents, is_freed
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.operations import Operation
from mlirvec.numerics.lanes import Lanes

_MOST_NOTES = 8


def explain_poison(name: str, entry: Entry, machine: Machine, outputs: Named) -> None:
    """Prints a note at the op that each piece of poison came from."""
    source = entry.program.source

    def start_of(op: Operation) -> int:
        return entry.chunk.locate(op, op.name_span)[0]

    found = {
        cause: f"that line {source.line_of(start_of(op)) + 1} prints" for cause, op in machine.printed_poison.items()
    }
    for output, value, _ in outputs:
        if isinstance(value, Lanes | MemRef) and not is_freed(value):
            for cause in contents(value).causes():
                found.setdefault(cause, f"in {output}")
    sys.stdout.flush()
    for cause, which in list(found.items())[:_MOST_NOTES]:
        where = place(name, source, start_of(cause.op or entry.function))
        print(f"{where}: note: {printable(f'the poison {which} comes from {cause.text}')}", file=sys.stderr)
    if len(found) > _MOST_NOTES:
        print(f"{name}: note: more poison comes from {len(found) - _MOST_NOTES} other places", file=sys.stderr)
