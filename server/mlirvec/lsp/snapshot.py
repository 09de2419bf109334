"""One version of one document, as a worker thread sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lsprotocol import types

from mlirvec.ide.facade import (
    Analysis,
    EditorSettings,
    plain_text,
)
from mlirvec.ir.program.program import Program
from mlirvec.lsp.conversion import Converter
from mlirvec.lsp.documents import Document


@dataclass(frozen=True, slots=True)
class Snapshot:
    document: Document
    program: Program
    convert: Converter
    settings: EditorSettings
    client: types.ClientCapabilities
    checkpoint: Callable[[], None] = lambda: None
    """Background work calls it often."""

    @property
    def analysis(self) -> Analysis:
        return Analysis(self.program, self.document.findings, self.settings, self.checkpoint)

    def supports(self, path: str) -> bool:
        return supports(self.client, path)

    def markup(self, markdown: str, formats: str) -> types.MarkupContent:
        """Gives Markdown if the capability at the path `formats` lists it, and else plain text."""
        if types.MarkupKind.Markdown in (declared(self.client, formats) or ()):
            return types.MarkupContent(types.MarkupKind.Markdown, markdown)
        return types.MarkupContent(types.MarkupKind.PlainText, plain_text(markdown))


def declared(client: types.ClientCapabilities, path: str) -> Any:
    """Gives what the client says of a capability, given by a path such as `window.show_document.support`."""
    found: object = client
    for step in path.split("."):
        found = getattr(found, step, None)
    return found


def supports(client: types.ClientCapabilities, path: str) -> bool:
    return bool(declared(client, path))
