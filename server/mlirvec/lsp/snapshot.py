"""One version of one document, as a worker thread sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lsprotocol import types

from mlirvec.ir.program.program import Program
from mlirvec.lsp.conversion import Converter
from mlirvec.lsp.documents import Document
from mlirvec.lsp.settings import Settings

if TYPE_CHECKING:
    from mlirvec.ide.inline.evaluation import Values


@dataclass(frozen=True, slots=True)
class Context:
    document: Document
    program: Program
    convert: Converter
    settings: Settings
    client: types.ClientCapabilities
    checkpoint: Callable[[], None] = lambda: None
    """Background work calls it often."""

    @property
    def values(self) -> "Values":
        return self.document.values(self.settings)

    def supports(self, path: str) -> bool:
        return supports(self.client, path)


def supports(client: types.ClientCapabilities, path: str) -> bool:
    """The path has dots between its steps."""
    found: object = client
    for step in path.split("."):
        found = getattr(found, step, None)
    return bool(found)
