"""Converts between byte offsets and plain results on one side, and the protocol's types on the other."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from lsprotocol import types
from lsprotocol.converters import get_converter

from mlirvec.ide.facade import (
    Symbol,
    in_line_ends_of,
)
from mlirvec.ir.diagnostics import Diagnostic, Edit, Note
from mlirvec.syntax.source import Encoding, Source, Span

Json = dict[str, Any]

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}
_PLAIN = re.compile(rb"[ -~]+")
"""Text of one line, in which each byte is a column in any encoding."""
_TAGS = {"unused-value": [types.DiagnosticTag.Unnecessary], "deprecated": [types.DiagnosticTag.Deprecated]}


@cache
def _structure() -> Callable[[Json, type[types.Diagnostic]], types.Diagnostic]:
    return get_converter().structure


def to_bytes(text: str) -> bytes:
    """A lone surrogate becomes U+FFFD, which also counts as one unit of UTF-16."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def symbol_kind(symbol: Symbol) -> types.SymbolKind:
    kinds = {"func": types.SymbolKind.Function, "module": types.SymbolKind.Module, "global": types.SymbolKind.Variable}
    kinds["pass"] = types.SymbolKind.Namespace
    return kinds.get(symbol.kind.rpartition(".")[2], types.SymbolKind.Class)


@dataclass(frozen=True, slots=True)
class Converter:
    uri: str
    source: Source
    encoding: Encoding
    shows_tags: bool = False
    shows_places: bool = False
    """Whether the client takes related information. If not, a diagnostic's message has its notes."""

    def offset(self, position: types.Position) -> int:
        return self.source.offset(position.line, position.character, self.encoding)

    def span(self, range_: types.Range) -> Span:
        start, end = sorted((self.offset(range_.start), self.offset(range_.end)))
        return start, end

    def position(self, offset: int) -> types.Position:
        return types.Position(*self.source.position(offset, self.encoding))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span[0]), self.position(span[1]))

    def _plain_range(self, span: Span) -> Json:
        line, column = self.source.position(span[0], self.encoding)
        is_plain = _PLAIN.fullmatch(self.source.text, *span) and span[1] <= len(self.source.text)
        last, end = (line, column + span[1] - span[0]) if is_plain else self.source.position(span[1], self.encoding)
        return {"start": {"line": line, "character": column}, "end": {"line": last, "character": end}}

    def _note(self, note: Note) -> str:
        return f"note: {note.message}" + (f" (line {self.source.line_of(note.span[0]) + 1})" if note.span else "")

    def diagnostic(self, found: Diagnostic) -> Json:
        """Gives JSON: each edit sends all diagnostics, and the protocol's classes would take five times as long."""
        plain = {
            "range": self._plain_range(found.span), "message": found.message, "severity": _SEVERITIES[found.severity],
            "code": found.code, "source": "vector-lsp",
        }  # fmt: skip
        if found.code in _TAGS and self.shows_tags:
            plain["tags"] = _TAGS[found.code]
        if found.notes:
            told = (self._note(note) for note in found.notes if not (note.span and self.shows_places))
            plain["message"] = "\n".join([found.message, *told])
        if found.notes and self.shows_places:
            plain["relatedInformation"] = [
                {"location": {"uri": self.uri, "range": self._plain_range(note.span)}, "message": note.message}
                for note in found.notes
                if note.span
            ]
        return plain

    def edits(self, edits: Iterable[Edit]) -> list[types.TextEdit]:
        return [types.TextEdit(self.range(edit.span), edit.text) for edit in in_line_ends_of(self.source, edits)]

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri, self.range(span))

    def workspace_symbol(self, symbol: Symbol) -> types.WorkspaceSymbol:
        return types.WorkspaceSymbol(self.location(symbol.name_span), symbol.name, symbol_kind(symbol))

    def typed_diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        return _structure()(self.diagnostic(found), types.Diagnostic)
