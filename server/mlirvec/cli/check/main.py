"""`vector-check`: all diagnostics of some files."""

import argparse
import json
import os
import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from mlirvec.base.processes import usable_cores
from mlirvec.cli.files import cause_of, read_raw, to_source
from mlirvec.cli.lifetime import run
from mlirvec.cli.options import at_least, new_parser
from mlirvec.cli.progress import Progress
from mlirvec.cli.report import as_json, render
from mlirvec.cli.status import FINE, INPUT_ERROR, WRONG_CALL, Refusal
from mlirvec.dialects import read_program
from mlirvec.ide.upgrade import upgraded
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.syntax.folders import mlir_files
from mlirvec.syntax.source import Source, encode_like

_QUIET_SECONDS = 0.5
# Checking this much takes a few times as long as starting a worker.
_BYTES_FOR_A_WORKER = 100_000
# Windows allows no more.
_MOST_WORKERS = 61 if sys.platform == "win32" else 1024


def _parse_options() -> argparse.Namespace:
    parser = new_parser("vector-check", "Reports every error and warning in MLIR files.")
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="an MLIR file, a directory of them, or - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print the diagnostics as one JSON array")
    parser.add_argument("--fix", action="store_true", help="upgrade old spellings in place; with -, to standard output")
    parser.add_argument(
        "--mlir-version", type=int, metavar="N", help="the MLIR release that the files are for (default: 22 or newer)"
    )
    parser.add_argument("--jobs", type=at_least(1), metavar="N", help="the most processes to use (default: all cores)")
    options = parser.parse_args()
    if options.fix and options.json and "-" in options.files:
        parser.error("--fix with - writes the text to standard output, so it does not go with --json")
    return options


def _check(name: str, options: argparse.Namespace, processes: int | None) -> tuple[Source, list[Diagnostic]]:
    raw = read_raw(name)
    program = original = read_program(to_source(name, raw))
    if processes != 1 and len(raw) > _BYTES_FOR_A_WORKER:
        from mlirvec.lsp.readers import start_readers  # Slow to import.

        start_readers(program, lambda: True, processes)
    if options.fix:
        program = upgraded(original, options.mlir_version)
        if name == "-":
            sys.stdout.buffer.write(encode_like(raw, program.source.text))
        elif program is not original:
            from mlirvec.cli.check.saving import replace_file  # Only --fix needs `tempfile`.

            replace_file(name, encode_like(raw, program.source.text))
    return program.source, program.diagnostics(options.mlir_version)


@dataclass(frozen=True, slots=True)
class _Outcome:
    status: int
    messages: list[str]
    records: Sequence[dict[str, Any]] = ()


def _outcome(options: argparse.Namespace, processes: int | None, name: str) -> _Outcome:
    try:
        source, diagnostics = _check(name, options, processes)
    except Refusal as refusal:
        return _Outcome(refusal.status, [str(refusal)])
    status = INPUT_ERROR if any(found.severity == "error" for found in diagnostics) else FINE
    is_empty = not source.text or source.text.isspace()
    notes = [f"{name}: note: the file is empty, so there is nothing to check"] * is_empty
    if options.json:
        return _Outcome(status, notes, [as_json(name, source, found) for found in diagnostics])
    return _Outcome(status, notes + [render(name, source, found) for found in diagnostics])


def _files(paths: list[str]) -> tuple[list[str], int]:
    """Gives the files that the paths stand for, and the exit status that listing them has earned."""
    names: list[str] = []
    errors: list[OSError] = []
    for path in paths:
        if path == "-" or not os.path.isdir(path):
            names.append(path)
        elif found := [name for name in mlir_files(path, on_error=errors.append) if os.path.isfile(name)]:
            names += found
        else:
            print(f"{path}: note: this directory has no .mlir file, so there is nothing to check", file=sys.stderr)
    for error in errors:
        print(Refusal(error.filename, f"cannot read it: {cause_of(error)}"), file=sys.stderr)
    return names, WRONG_CALL if errors else FINE


def _workers(names: list[str], most: int | None) -> int:
    # A pipe can be read only by the process that has it.
    if len(names) < 2 or "-" in names or not all(map(os.path.isfile, filter(os.path.exists, names))):
        return 1
    sizes = [os.path.getsize(name) for name in names if os.path.exists(name)]
    # One worker is busy with the largest file anyway.
    return min(
        most or usable_cores(),
        _MOST_WORKERS,
        len(names),
        1 + (sum(sizes) - max(sizes, default=0)) // _BYTES_FOR_A_WORKER,
    )


def _outcomes(names: list[str], options: argparse.Namespace) -> Generator[_Outcome, None, None]:
    """The cores go to several files, or else to the functions of each."""
    if (workers := _workers(names, options.jobs)) == 1:
        yield from map(partial(_outcome, options, options.jobs), names)
    else:
        from mlirvec.cli.check.workers import in_order  # Slow to import.

        yield from in_order(partial(_outcome, options, 1), names, workers)


def _check_all() -> int:
    options = _parse_options()
    names, status = _files(options.files)
    records: list[dict[str, Any]] = []
    with closing(_outcomes(names, options)) as outcomes, closing(Progress(_QUIET_SECONDS)) as progress:
        for done, outcome in enumerate(outcomes, 1):
            status = max(status, outcome.status)
            records += outcome.records
            if outcome.messages:
                progress.clear()
                print("\n".join(outcome.messages), file=sys.stderr)
            if done < len(names):
                progress.show(done, f"of {len(names):,} files checked")
    if options.json:
        print(json.dumps(records, indent=1))
    return status


def main() -> NoReturn:
    run(_check_all)
