"""What the server holds for its client."""

from typing import cast

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from mlirvec.backend.compiler import Compiler
from mlirvec.ide.facade import (
    EditorSettings,
)
from mlirvec.lsp.conversion import Converter
from mlirvec.lsp.documents import Document
from mlirvec.lsp.garbage import Collector
from mlirvec.lsp.protocol import Protocol
from mlirvec.lsp.results import Results
from mlirvec.lsp.scheduling import Scheduler
from mlirvec.lsp.settings import read_settings
from mlirvec.lsp.snapshot import supports
from mlirvec.lsp.symbol_index import SymbolIndex
from mlirvec.syntax.source import Encoding, Source


class Session(LanguageServer):
    protocol: Protocol

    def __init__(self, version: str) -> None:
        super().__init__("vector-lsp", version, types.TextDocumentSyncKind.Incremental, protocol_cls=Protocol)
        self.documents: dict[str, Document] = {}
        self.settings = EditorSettings()
        self.was_shut_down = False
        self.scheduler = Scheduler()
        self.collector = Collector()
        self.results = Results()
        self.index = SymbolIndex()
        self.compiler = Compiler()
        self.client_name = ""
        self.runs = 0

    @property
    def encoding(self) -> Encoding:
        chosen = self.workspace.position_encoding
        return cast(Encoding, getattr(chosen, "value", chosen) or "utf-16")

    def converter(self, uri: str, source: Source) -> Converter:
        return Converter(uri, source, self.encoding)

    def supports(self, path: str) -> bool:
        return supports(self.client_capabilities, path)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        # Some editors turn a Markdown link in a message into a button.
        self.window_show_message(types.ShowMessageParams(kind, message.replace("](", "] (")))

    def configure(self, raw: object) -> None:
        self.settings, complaints = read_settings(raw)
        for complaint in complaints:
            self.tell(complaint, types.MessageType.Warning)

    def close(self) -> None:
        self.scheduler.close()
        self.compiler.close()
        self.results.close()
