"""Where we change pygls's behaviour. This is the only module that uses its private names."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol, lsp_method


@dataclass(frozen=True, slots=True)
class Plain:
    """A result that is JSON already. pygls would convert a large one on the event loop, and hold up all else."""

    value: object


class Protocol(LanguageServerProtocol):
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

    def notify_plainly(self, method: str, **params: object) -> None:
        """Sends a notification whose parameters are JSON already."""
        self._send_data({"jsonrpc": "2.0", "method": method, "params": params})

    def to_json(self, item: object) -> object:
        return self._converter.unstructure(item)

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
