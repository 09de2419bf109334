"""The server's life: which handler gets which message."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.uris import to_fs_path

from mlirvec.lsp import work
from mlirvec.lsp.conversion import to_bytes
from mlirvec.lsp.documents import Document
from mlirvec.lsp.garbage import spare_the_imports
from mlirvec.lsp.handlers import actions, configuration, diagnostics, hover_and_hints, requests
from mlirvec.lsp.handlers.commands import COMMANDS
from mlirvec.lsp.session import Session
from mlirvec.lsp.settings import own_section
from mlirvec.lsp.transport import Connection
from mlirvec.syntax.source import Source


def _initialize(connection: Connection, ls: Session, params: types.InitializeParams) -> None:
    ls.client_name = params.client_info.name if params.client_info else ""
    ls.sent_settings = own_section(params.initialization_options) or {}
    ls.configure()
    if params.process_id:
        ls.start(connection.end_with(params.process_id))


def _shutdown(ls: Session, params: None) -> None:
    ls.was_shut_down = True
    for uri in list(ls.documents):
        _forget(ls, uri)


def _did_open(ls: Session, params: types.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    _forget(ls, opened.uri)
    ls.documents[opened.uri] = Document(Source(to_bytes(opened.text)), opened.version, ls.scheduler)
    diagnostics.report_soon(ls, opened.uri)


def _did_change(ls: Session, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    if (document := ls.documents.get(uri)) is None:
        return
    for change in params.content_changes:
        span = (0, len(document.source.text))
        if isinstance(change, types.TextDocumentContentChangePartial):
            span = ls.converter(uri, document.source).span(change.range)
            hover_and_hints.move_to(ls, uri, span)
        document.source = document.source.replaced(span, to_bytes(change.text))
    document.version = params.text_document.version
    diagnostics.report_soon(ls, uri)


def _forget(ls: Session, uri: str) -> None:
    if document := ls.documents.pop(uri, None):
        document.is_open = False
        ls.collector.after_close(uri)
        if document.reporting:
            document.reporting.cancel()


def _did_close(ls: Session, params: types.DidCloseTextDocumentParams) -> None:
    _forget(ls, params.text_document.uri)
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


async def _workspace_symbols(ls: Session, params: types.WorkspaceSymbolParams) -> list[types.WorkspaceSymbol]:
    compute = partial(requests.workspace_symbols, query=params.query)
    found = [symbol for uri in list(ls.documents) for symbol in await work.answer(ls, uri, compute) or []]
    roots = [*ls.workspace.folders] or [ls.workspace.root_uri or ""]
    folders = [path for uri in roots if uri.startswith("file:") and (path := to_fs_path(uri))]
    skipped = {to_fs_path(uri) or "" for uri in ls.documents}
    search = partial(ls.index.search, folders, skipped, params.query, ls.encoding)
    return found + await ls.scheduler.in_background("searching", search)


def _handler(request: requests.Request) -> Callable[..., Any]:
    async def handle(ls: Session, params: Any) -> Any:
        uri = params.text_document.uri
        if request.method not in requests.ABOUT_THE_WHOLE_FILE:
            return await work.answer(ls, uri, lambda snapshot: request.compute(snapshot, params))
        # The answer is for the text as it is now, whatever edits follow.
        if (snapshot := await work.take_snapshot(ls, uri)) is None:
            return None
        await work.after_reading_all(ls, uri, lambda _: None)
        return await work.survey(ls, snapshot, lambda surveyed: request.compute(surveyed, params))

    return handle


def serve(version: str) -> int:
    """Gives the exit status that the protocol asks for."""
    spare_the_imports()
    session = Session(version)
    connection = Connection(session.protocol, partial(session.tell, kind=types.MessageType.Error))
    handlers: dict[str, Callable[..., Any]] = {
        types.INITIALIZE: lambda params: _initialize(connection, session, params),
        types.INITIALIZED: lambda params: session.start(configuration.ask(session)),
        types.SHUTDOWN: _shutdown,
        types.WORKSPACE_DID_CHANGE_CONFIGURATION: configuration.did_change,
        types.TEXT_DOCUMENT_DID_OPEN: _did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: _did_change,
        types.TEXT_DOCUMENT_DID_CLOSE: _did_close,
        types.TEXT_DOCUMENT_DIAGNOSTIC: diagnostics.pull,
        types.TEXT_DOCUMENT_INLAY_HINT: hover_and_hints.inlay_hints,
        types.TEXT_DOCUMENT_HOVER: hover_and_hints.hover,
        types.WORKSPACE_SYMBOL: _workspace_symbols,
    }
    for method, handler in handlers.items():
        session.feature(method)(handler)
    for request in requests.REQUESTS:
        session.feature(request.method, request.options)(_handler(request))
    for name, command in COMMANDS.items():
        session.command(name)(command)
    session.command(actions.APPLY)(actions.apply_fix)
    try:
        asyncio.run(connection.serve())
    finally:
        session.close()
    return 0 if session.was_shut_down else 1
