"""Applies the fixes of old spellings to a whole file."""

import re
from collections.abc import Iterable

from mlirvec.dialects import read_program
from mlirvec.ir.diagnostics import Edit
from mlirvec.ir.program.program import Program
from mlirvec.syntax.source import Source

# Fixes that overlap, or that uncover another old spelling, take a round each.
_MOST_ROUNDS = 20


def in_line_ends_of(source: Source, edits: Iterable[Edit]) -> list[Edit]:
    first = re.search(rb"\r\n?|\n", source.text)
    line_end = first[0].decode() if first else "\n"
    return [Edit(edit.span, re.sub(r"\r?\n", line_end, edit.text)) for edit in edits]


def with_edits(source: Source, edits: Iterable[Edit]) -> Source:
    """Applies edits that are in order and do not overlap."""
    pieces, copied = [], 0
    for edit in edits:
        pieces += [source.text[copied : edit.span[0]], edit.text.encode(errors="surrogateescape")]
        copied = edit.span[1]
    return Source(b"".join([*pieces, source.text[copied:]]))


def _compatible_edits(program: Program, version: int | None) -> list[Edit]:
    edits: list[Edit] = []
    reached = -1
    for fix in sorted((d.fix for d in program.diagnostics(version) if d.fix), key=lambda fix: min(e.span for e in fix)):
        if min(edit.span[0] for edit in fix) > reached:
            edits += sorted(fix, key=lambda edit: edit.span)
            reached = max(edit.span[1] for edit in fix)
    return in_line_ends_of(program.source, edits)


def upgraded(program: Program, version: int | None = None) -> Program:
    """Gives the program in the spellings of that MLIR release; the same object if it has them already."""
    for _ in range(_MOST_ROUNDS):
        edits = _compatible_edits(program, version)
        if not edits:
            break
        program = read_program(with_edits(program.source, edits), program)
    return program
