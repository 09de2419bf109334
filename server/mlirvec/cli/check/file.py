"""`vector-check`: one file."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mlirvec.cli.files import read_raw, to_source
from mlirvec.cli.report import as_json, render
from mlirvec.cli.status import FINE, INPUT_ERROR, Refusal
from mlirvec.dialects import read_program
from mlirvec.ide.upgrade import upgraded
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.lsp.readers import start_readers
from mlirvec.syntax.source import Source, encode_like


def _check(name: str, options: argparse.Namespace, processes: int | None) -> tuple[Source, list[Diagnostic]]:
    raw = read_raw(name)
    program = original = read_program(to_source(name, raw))
    start_readers(program, lambda: True, processes)
    if options.fix:
        program = upgraded(original, options.mlir_version)
        if name == "-":
            sys.stdout.buffer.write(encode_like(raw, program.source.text))
        elif program is not original:
            from mlirvec.cli.saving import write_file  # Only --fix needs `tempfile`.

            if not os.path.isfile(name):
                raise Refusal(name, "--fix needs a plain file, or - for standard input")
            write_file(name, lambda file: file.write(encode_like(raw, program.source.text)))
    return program.source, program.diagnostics(options.mlir_version)


@dataclass(frozen=True, slots=True)
class Outcome:
    status: int
    messages: list[str]
    records: Sequence[dict[str, Any]] = ()


def check_file(options: argparse.Namespace, processes: int | None, name: str) -> Outcome:
    """Checks one file with up to that many processes, or with one for each core."""
    try:
        source, diagnostics = _check(name, options, processes)
    except Refusal as refusal:
        return Outcome(refusal.status, [str(refusal)])
    status = INPUT_ERROR if any(found.severity == "error" for found in diagnostics) else FINE
    is_empty = not source.text or source.text.isspace()
    notes = [f"{name}: note: the file is empty, so there is nothing to check"] * is_empty
    if options.json:
        return Outcome(status, notes, [as_json(name, source, found) for found in diagnostics])
    return Outcome(status, notes + [render(name, source, found) for found in diagnostics])
