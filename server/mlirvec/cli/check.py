"""`vector-check`: all diagnostics of some files."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from mlirvec.cli.common import FINE, INPUT_ERROR, Refusal, new_parser, read_raw, run, to_source
from mlirvec.cli.report import as_json, render
from mlirvec.dialects import read_program
from mlirvec.ide.upgrade import upgraded
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.syntax.source import Source, encode_like


def _parse_options() -> argparse.Namespace:
    parser = new_parser("vector-check", "Reports every error and warning in MLIR files.")
    parser.add_argument("files", nargs="+", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print the diagnostics as one JSON array")
    parser.add_argument("--fix", action="store_true", help="upgrade old spellings in place; with -, to standard output")
    parser.add_argument(
        "--mlir-version", type=int, metavar="N", help="the MLIR release that the files are for (default: 22 or newer)"
    )
    options = parser.parse_args()
    if options.fix and options.json and "-" in options.files:
        parser.error("--fix with - writes the text to standard output, so it does not go with --json")
    return options


def _replace(name: str, content: bytes) -> None:
    """All or nothing, and through a symbolic link."""
    path = Path(name).resolve()
    try:
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
            shutil.copymode(path, temporary)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(name, f"cannot write it: {(error.strerror or str(error)).lower()}") from None


def _check(name: str, options: argparse.Namespace) -> tuple[Source, list[Diagnostic]]:
    raw = read_raw(name)
    program = original = read_program(to_source(name, raw))
    if options.fix:
        program = upgraded(original, options.mlir_version)
        if name == "-":
            sys.stdout.buffer.write(encode_like(raw, program.source.text))
        elif program is not original:
            _replace(name, encode_like(raw, program.source.text))
    return program.source, program.diagnostics(options.mlir_version)


def _check_all() -> int:
    options = _parse_options()
    status = FINE
    records: list[dict[str, Any]] = []
    for name in options.files:
        try:
            source, diagnostics = _check(name, options)
        except Refusal as refusal:
            print(refusal, file=sys.stderr)
            status = max(status, refusal.status)
            continue
        if not source.text.strip():
            print(f"{name}: note: the file is empty, so there is nothing to check", file=sys.stderr)
        for diagnostic in diagnostics:
            status = max(status, INPUT_ERROR if diagnostic.severity == "error" else FINE)
            if options.json:
                records.append(as_json(name, source, diagnostic))
            else:
                print(render(name, source, diagnostic), file=sys.stderr)
    if options.json:
        print(json.dumps(records, indent=1))
    return status


def main() -> int:
    return run(_check_all)
