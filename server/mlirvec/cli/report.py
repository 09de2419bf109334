"""Diagnostics for a terminal, and as JSON."""

import re
from typing import Any

from mlirvec.ide.terminal import printable
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.syntax.source import Source, Span

_SHOWN_AROUND = 80


def place(name: str, source: Source, offset: int) -> str:
    name, line, column = source.origin(name, offset)
    return f"{name}:{line + 1}:{column + 1}"


def _excerpt(source: Source, span: Span) -> list[str]:
    (number, start), (last, end) = source.position(span[0]), source.position(span[1])
    line = source.line(number).decode(errors="replace")
    end = min(end if last == number else len(line), start + _SHOWN_AROUND)
    first = max(start - 2 * _SHOWN_AROUND, 0)
    shown = line[first : end + _SHOWN_AROUND]
    lead = re.sub(r"[^\t]", " ", line[first:start])
    return [printable(shown), lead + "^" + "~" * (end - start - 1)]


def render(name: str, source: Source, diagnostic: Diagnostic) -> str:
    lines = [f"{place(name, source, diagnostic.span[0])}: {diagnostic.severity}: {printable(diagnostic.message)}"]
    lines += _excerpt(source, diagnostic.span)
    for note in diagnostic.notes:
        lines.append(
            f"  note: {printable(note.message)}" + (f" ({place(name, source, note.span[0])})" if note.span else "")
        )
    return "\n".join(lines)


def as_json(name: str, source: Source, diagnostic: Diagnostic) -> dict[str, Any]:
    (file, line, column), (_, end_line, end_column) = (source.origin(name, offset) for offset in diagnostic.span)
    return {
        "file": file,
        "line": line + 1,
        "column": column + 1,
        "end_line": end_line + 1,
        "end_column": end_column + 1,
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "notes": [
            {"message": note.message, "line": source.origin(name, note.span[0])[1] + 1 if note.span else None}
            for note in diagnostic.notes
        ],
    }
