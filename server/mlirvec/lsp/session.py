"""What the server holds for its client."""

import asyncio
from collections.abc import Coroutine
from typing import Any, cast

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
        self.sent_settings: dict[str, object] = {}
        self.asked_settings: dict[str, object] = {}
        self._tasks: set[asyncio.Task[None]] = set()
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
        return Converter(uri, source, self.encoding, self._shows("tag_support"), self._shows("related_information"))

    def _shows(self, part: str) -> bool:
        return any(self.supports(f"text_document.{way}.{part}") for way in ("publish_diagnostics", "diagnostic"))

    def supports(self, path: str) -> bool:
        return supports(self.client_capabilities, path)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        # Some editors turn a Markdown link in a message into a button.
        self.window_show_message(types.ShowMessageParams(kind, message.replace("](", "] (")))

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """Starts a task that nobody waits for. The event loop alone would not keep it alive."""
        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._tasks.discard)

    def configure(self) -> None:
        self.settings, complaints = read_settings(self.sent_settings | self.asked_settings)
        for complaint in complaints:
            self.tell(complaint, types.MessageType.Warning)

    def close(self) -> None:
        self.scheduler.close()
        self.compiler.close()
        self.results.close()
