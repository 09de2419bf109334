"""`vector-check`: all diagnostics of some files."""

import argparse
import json
import os
import sys
from collections.abc import Generator
from contextlib import closing
from functools import partial
from typing import Any, NoReturn

from mlirvec.base.pool import in_order, usable_cores
from mlirvec.cli.check.file import Outcome, check_file
from mlirvec.cli.files import cause_of
from mlirvec.cli.lifetime import run
from mlirvec.cli.options import at_least, new_parser
from mlirvec.cli.progress import Progress
from mlirvec.cli.status import FINE, WRONG_CALL, Refusal
from mlirvec.syntax.folders import mlir_files

_QUIET_SECONDS = 0.5
# Checking this much takes longer than starting a worker.
_BYTES_FOR_A_WORKER = 200_000
# Each takes two of our file descriptors.
_MOST_WORKERS = 256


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


def _is_ours_alone(name: str) -> bool:
    """A pipe, or a name for a file descriptor, can be read only by the process that has it."""
    is_descriptor = name == "-" or name.startswith(("/dev/stdin", "/dev/fd/", "/proc/"))
    return is_descriptor or (os.path.exists(name) and not os.path.isfile(name))


def _workers(names: list[str], most: int | None) -> int:
    if len(names) < 2 or any(map(_is_ours_alone, names)):
        return 1
    sizes = [os.path.getsize(name) for name in names if os.path.exists(name)]
    # One worker is busy with the largest file anyway.
    return min(
        most or usable_cores(),
        _MOST_WORKERS,
        len(names),
        1 + (sum(sizes) - max(sizes, default=0)) // _BYTES_FOR_A_WORKER,
    )


def _outcomes(names: list[str], options: argparse.Namespace) -> Generator[Outcome, None, None]:
    """Checks the files in order. The cores go to several files, or else to the functions of each."""
    # A file with several names is fixed in place, and no other process may read it meanwhile.
    has_links = options.fix and any(os.path.isfile(name) and os.stat(name).st_nlink > 1 for name in names)
    if has_links or (workers := _workers(names, options.jobs)) == 1:
        yield from map(partial(check_file, options, options.jobs), names)
    else:
        yield from in_order(partial(check_file, options, 1), names, workers)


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
