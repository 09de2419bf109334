"""What the server holds for its client, and how work on a document gets to a thread."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, cast

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from mlirvec.backend.compiler import Compiler
from mlirvec.lsp.conversion import Converter
from mlirvec.lsp.documents import Document
from mlirvec.lsp.garbage import Collector
from mlirvec.lsp.scheduling import Background, Foreground, Outdated, Scheduler
from mlirvec.lsp.settings import Settings, read_settings
from mlirvec.lsp.snapshot import Context, supports
from mlirvec.lsp.symbol_index import Results, SymbolIndex
from mlirvec.syntax.source import Encoding, Source

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Plain:
    """A result that is JSON already. pygls would convert a large one on the event loop, and hold up all else."""

    value: object


class _Protocol(LanguageServerProtocol):
    """Keeps pygls from holding its own copy of each text, which it corrupts around form feeds and the like."""

    def _execute_handler(self, msg_id: Any, *arguments: Any, **options: Any) -> None:
        """pygls would keep the future of every notification for ever."""
        super()._execute_handler(msg_id, *arguments, **options)
        if future := self._request_futures.get(msg_id):
            future.add_done_callback(lambda _: self._request_futures.pop(msg_id, None))

    def _send_response(self, msg_id: Any, result: Any = None, error: Any = None) -> None:
        if isinstance(result, Plain):
            self._result_types.pop(msg_id, None)
            self._send_data({"jsonrpc": "2.0", "id": msg_id, "result": result.value})
        else:
            super()._send_response(msg_id, result, error)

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

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(self, params: types.ExecuteCommandParams) -> Any:  # type: ignore[override]
        """pygls runs a command as a task of its own, which a cancellation does not reach."""
        handler, arguments, options = next(super().lsp_workspace__execute_command(params))
        return await handler(*arguments, **options)


class Session(LanguageServer):
    def __init__(self, version: str) -> None:
        super().__init__("vector-lsp", version, types.TextDocumentSyncKind.Incremental, protocol_cls=_Protocol)
        self.documents: dict[str, Document] = {}
        self.settings = Settings()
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

    def notify_plainly(self, method: str, **params: object) -> None:
        """With parameters that are JSON already."""
        self.protocol._send_data({"jsonrpc": "2.0", "method": method, "params": params})

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        # Some editors turn a Markdown link in a message into a button.
        self.window_show_message(types.ShowMessageParams(kind, message.replace("](", "] (")))

    def configure(self, raw: object) -> None:
        self.settings, complaints = read_settings(raw)
        for complaint in complaints:
            self.tell(complaint, types.MessageType.Warning)

    async def context(self, uri: str) -> Context | None:
        """None for a document that is not open."""
        if (document := self.documents.get(uri)) is None:
            return None
        program = await document.program()
        return Context(document, program, self.converter(uri, program.source), self.settings, self.client_capabilities)

    async def answer(self, uri: str, compute: Callable[[Context], T], worker: Foreground = "answering") -> T | None:
        context = await self.context(uri)
        return None if context is None else await self.scheduler.at_once(worker, partial(compute, context))

    async def survey(self, context: Context, compute: Callable[[Context], object]) -> Plain:
        """For a question about a whole file, whose answer may be long."""
        unstructure = self.protocol._converter.unstructure

        def work(checkpoint: Callable[[], None]) -> Plain:
            def plain(item: object) -> object:
                checkpoint()
                return unstructure(item)

            found = compute(replace(context, checkpoint=checkpoint))
            return Plain(list(map(plain, found)) if isinstance(found, list) else plain(found))

        return await self.scheduler.in_background("surveying", work)

    async def work_on(self, context: Context, worker: Background, compute: Callable[[Context], T]) -> T:
        """Raises Outdated once the document is edited or closed."""
        document = context.document
        return await self.scheduler.in_background(
            worker,
            lambda checkpoint: compute(replace(context, checkpoint=checkpoint)),
            lambda: document.source is not context.program.source or not document.is_open,
        )

    async def work_out(self, uri: str, worker: Background, compute: Callable[[Context], T]) -> T | None:
        """An edit makes it start again."""
        while context := await self.context(uri):
            with suppress(Outdated):
                return await self.work_on(context, worker, compute)
        return None

    def close(self) -> None:
        self.scheduler.close()
        self.compiler.close()
        self.results.close()
