"""The server's life: documents, settings, and which thread does what."""

import asyncio
import logging
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, cast

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from mlirvec.lsp import requests
from mlirvec.lsp.conversion import Converter, to_bytes
from mlirvec.lsp.documents import Document
from mlirvec.lsp.requests import Context
from mlirvec.lsp.settings import Settings, read_settings
from mlirvec.syntax.source import Encoding, Source

T = TypeVar("T")
_log = logging.getLogger(__name__)


class _Protocol(LanguageServerProtocol):
    """Keeps pygls from holding its own copy of each text, which it corrupts around form feeds and the like."""

    def _pass_on(self, method: str, params: object) -> Generator[Any, Any, None]:
        yield self.fm.features[method], (params,), None

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: object) -> Generator[Any, Any, None]:
        yield from self._pass_on(types.TEXT_DOCUMENT_DID_OPEN, params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: object) -> Generator[Any, Any, None]:
        yield from self._pass_on(types.TEXT_DOCUMENT_DID_CHANGE, params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: object) -> Generator[Any, Any, None]:
        yield from self._pass_on(types.TEXT_DOCUMENT_DID_CLOSE, params)


class Server(LanguageServer):
    def __init__(self, version: str) -> None:
        super().__init__("vector-lsp", version, types.TextDocumentSyncKind.Incremental, protocol_cls=_Protocol)
        self.documents: dict[str, Document] = {}
        self.settings = Settings()
        self.was_shut_down = False
        # Apart, so that a long evaluation holds up no diagnostics.
        self.checking = ThreadPoolExecutor(1, "checking")
        self.evaluating = ThreadPoolExecutor(1, "evaluating")

    def converter(self, uri: str, source: Source) -> Converter:
        chosen = self.workspace.position_encoding
        return Converter(uri, source, cast(Encoding, getattr(chosen, "value", chosen) or "utf-16"))

    def configure(self, raw: object) -> None:
        self.settings, complaints = read_settings(raw)
        for complaint in complaints:
            self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, complaint))

    def publish_soon(self, uri: str) -> None:
        """Cancelling drops a check that has not started, so a burst of edits costs two at most."""
        document = self.documents[uri]
        if document.publishing:
            document.publishing.cancel()
        document.publishing = asyncio.ensure_future(self._publish(uri, document))

    async def _publish(self, uri: str, document: Document) -> None:
        version = document.version
        try:
            found = await self.answer(uri, self.checking, requests.diagnostics)
        except Exception:
            _log.exception("checking %s failed", uri)
            start = types.Position(0, 0)
            message = "vector-lsp failed on this text, so nothing is checked; its log has the details"
            found = [types.Diagnostic(types.Range(start, start), message, types.DiagnosticSeverity.Warning)]
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found or [], version))

    async def answer(self, uri: str, worker: ThreadPoolExecutor, compute: Callable[[Context], T]) -> T | None:
        """None for a document that is not open: the server never reads the disk."""
        if (document := self.documents.get(uri)) is None:
            return None
        program = await document.program()
        context = Context(document, program, self.converter(uri, program.source), self.settings)
        return await asyncio.get_running_loop().run_in_executor(worker, compute, context)


def _initialize(ls: Server, params: types.InitializeParams) -> None:
    ls.configure(params.initialization_options)


def _shutdown(ls: Server, params: None) -> None:
    ls.was_shut_down = True


def _did_change_configuration(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    # Some clients send an empty change just to say hello.
    if not params.settings:
        return
    ls.configure(params.settings)
    for uri in ls.documents:
        ls.publish_soon(uri)


def _did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    _forget(ls, opened.uri)
    ls.documents[opened.uri] = Document(Source(to_bytes(opened.text)), opened.version, ls.checking)
    ls.publish_soon(opened.uri)


def _did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    if (document := ls.documents.get(uri)) is None:
        return
    for change in params.content_changes:
        span = (0, len(document.source.text))
        if isinstance(change, types.TextDocumentContentChangePartial):
            span = ls.converter(uri, document.source).span(change.range)
        document.source = document.source.replaced(span, to_bytes(change.text))
    document.version = params.text_document.version
    ls.publish_soon(uri)


def _forget(ls: Server, uri: str) -> None:
    if (document := ls.documents.pop(uri, None)) and document.publishing:
        document.publishing.cancel()


def _did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    _forget(ls, params.text_document.uri)
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


async def _workspace_symbols(ls: Server, params: types.WorkspaceSymbolParams) -> list[types.WorkspaceSymbol]:
    compute = partial(requests.workspace_symbols, query=params.query)
    return [symbol for uri in list(ls.documents) for symbol in await ls.answer(uri, ls.checking, compute) or []]


async def _lanes(ls: Server, uri: str, line: int, character: int) -> dict[str, Any] | None:
    return await ls.answer(uri, ls.evaluating, partial(requests.lanes, position=types.Position(line, character)))


def _handler(request: requests.Request) -> Callable[..., Any]:
    async def handle(ls: Server, params: Any) -> Any:
        worker = ls.evaluating if request.evaluates else ls.checking
        return await ls.answer(params.text_document.uri, worker, lambda context: request.compute(context, params))

    return handle


def serve(version: str) -> int:
    """Gives the exit status that the protocol asks for."""
    server = Server(version)
    handlers: dict[str, Callable[..., Any]] = {
        types.INITIALIZE: _initialize,
        types.SHUTDOWN: _shutdown,
        types.WORKSPACE_DID_CHANGE_CONFIGURATION: _did_change_configuration,
        types.TEXT_DOCUMENT_DID_OPEN: _did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: _did_change,
        types.TEXT_DOCUMENT_DID_CLOSE: _did_close,
        types.WORKSPACE_SYMBOL: _workspace_symbols,
    }
    for method, handler in handlers.items():
        server.feature(method)(handler)
    for request in requests.REQUESTS:
        server.feature(request.method, request.options)(_handler(request))
    server.command("vectorLsp.lanes")(_lanes)
    server.start_io()
    for worker in (server.checking, server.evaluating):
        worker.shutdown(wait=False, cancel_futures=True)
    return 0 if server.was_shut_down else 1
