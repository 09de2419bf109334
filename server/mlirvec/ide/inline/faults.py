"""The diagnostics that only running finds."""

from collections.abc import Iterable

from mlirvec.ide.cursor import op_at
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.program.program import Program

_LINTS = ("out-of-bounds", "false-in-bounds", "shift-overflow", "division-by-zero", "poison-use")


def new_faults(program: Program, found: Iterable[Diagnostic], checked: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Keeps one fault for each op, and none where the checks have said the same."""
    faults = {each.span: each for each in reversed(list(found))}
    units = {program.unit_at(span[0])[1] for span in faults}
    lints = (each.span[0] for each in checked if faults and each.code in _LINTS)
    linted = {op_at(program, start)[1] for start in lints if program.unit_at(start)[1] in units}
    return [faults[span] for span in sorted(faults) if op_at(program, span[0])[1] not in linted]
