"""The warnings of a preview as marks on the text, with their quick fixes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.ir.diagnostics import Diagnostic, Edit
from mlirvec.preview.records import Preview, Replacement
from mlirvec.syntax.source import Source

_NAME = re.compile(rb'"?[\w.]*"?')


@dataclass(frozen=True, slots=True)
class Mark:
    diagnostic: Diagnostic
    fix_title: str
    edits: tuple[Edit, ...]
    """There are none if it has no fix."""


def _edit(source: Source, change: Replacement) -> Edit:
    start = source.offset(change.line - 1, change.column - 1)
    return Edit((start, source.offset(change.line - 1, change.column - 1 + change.length)), change.text)


def marks(source: Source, preview: Preview) -> Iterator[Mark]:
    """They are no warnings in the editor, since the code is right, and only slower than it could be."""
    for remark in (each for function in preview.functions for each in function.advice if each.severity == "warning"):
        title, changes = (remark.fix.title, remark.fix.edits) if remark.fix else ("", ())
        edits = tuple(_edit(source, change) for change in changes)
        for line, column in remark.places:
            name = _NAME.match(source.text, source.offset(line - 1, column - 1))
            assert name
            seen = f" (as for line {remark.line})" * (line != remark.line)
            found = Diagnostic(remark.code, f"{preview.target}: {remark.message}{seen}", name.span(), "info")
            yield Mark(found, title, edits)
