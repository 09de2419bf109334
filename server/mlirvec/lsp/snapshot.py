"""One version of one document, as a worker thread sees it."""

from collections.abc import Callable
from dataclasses import dataclass

from lsprotocol import types

from mlirvec.ide.facade import (
    Analysis,
    EditorSettings,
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


def supports(client: types.ClientCapabilities, path: str) -> bool:
    """Tells whether the client has a capability, given by a path such as `window.show_document.support`."""
    found: object = client
    for step in path.split("."):
        found = getattr(found, step, None)
    return bool(found)
