"""Lets through to pygls the messages that are well formed and come at the right time, and refuses the others.

pygls's own loop leaves a malformed or untimely request without an answer, and cannot end while the input stays open.
"""

import asyncio
import json
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from lsprotocol import types
from lsprotocol.types import ErrorCodes
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol

from mlirvec.rpc.framing import framed
from mlirvec.rpc.stdio import listen, write_all

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 1


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """A request that is refused on purpose is no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


def _hand_over(loop: asyncio.AbstractEventLoop, callback: Callable[..., None], *arguments: object) -> None:
    # A loop that is closed raises this.
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *arguments)


class Connection:
    """The link to the client. It ends on `exit` or a signal, with the client's process, or when a stream closes."""

    def __init__(self, protocol: LanguageServerProtocol, complain: Callable[[str], None]) -> None:
        self._protocol = protocol
        self._complain = complain
        self._ended = asyncio.Event()
        self._is_initialized = self._is_shut_down = False

    def write(self, data: bytes) -> None:
        try:
            write_all(data)
        except OSError:
            self.close()

    def close(self) -> None:
        self._ended.set()

    async def end_with(self, pid: int) -> None:
        """Closes once that process has ended. One that cannot be seen at first is on another host or in a container."""
        # On Windows, signal 0 is Ctrl-C.
        if os.name == "posix" and pid > 0 and _is_running(pid):
            while _is_running(pid):
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            self.close()

    def _refuse(self, message: dict[str, Any], code: ErrorCodes, reason: str) -> None:
        """Only a request gets an answer."""
        if "id" in message:
            error = {"code": code.value, "message": reason}
            body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error}).encode()
            self.write(framed(body))
        else:
            _log.warning("ignored %s: %s", message.get("method"), reason)

    def _receive(self, body: bytes) -> None:
        if self._ended.is_set():
            return
        try:
            message = json.loads(body.decode(errors="replace"))
        except (ValueError, RecursionError):
            self._refuse({"id": None}, ErrorCodes.ParseError, "this is not JSON")
            return
        if not isinstance(message, dict) or type(message.get("id", 0)) not in (int, str):
            self._refuse(
                {"id": None}, ErrorCodes.InvalidRequest, "a message is one object, with a number or text as id"
            )
        elif "method" not in message and ("result" in message or "error" in message):
            with suppress(JsonRpcException):
                self._protocol.handle_message(self._protocol.structure_message(message | {"jsonrpc": "2.0"}))
        elif message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
            self._refuse({"id": None} | message, ErrorCodes.InvalidRequest, "a message needs jsonrpc 2.0 and a method")
        else:
            self._call(message["method"], message)

    def _call(self, method: str, message: dict[str, Any]) -> None:
        kinds = types.METHOD_TO_TYPES.get(method)
        if method == types.EXIT:
            self.close()
        elif not self._is_initialized and method != types.INITIALIZE:
            self._refuse(message, ErrorCodes.ServerNotInitialized, "initialize must come first")
        elif self._is_shut_down or (self._is_initialized and method == types.INITIALIZE):
            reason = "the server has been shut down" if self._is_shut_down else "the server is initialized already"
            self._refuse(message, ErrorCodes.InvalidRequest, reason)
        elif kinds is None:
            self._refuse(message, ErrorCodes.MethodNotFound, "there is no such method")
        elif ("id" in message) != (kinds[1] is not None):
            self._refuse(message, ErrorCodes.InvalidRequest, "a request has an id, and a notification has none")
        else:
            self._dispatch(method, message)

    def _dispatch(self, method: str, message: dict[str, Any]) -> None:
        known: dict[str, Any] = {key: message[key] for key in ("jsonrpc", "id", "method", "params") if key in message}
        if method == types.SHUTDOWN:
            # Some clients send an empty object.
            known.pop("params", None)
        try:
            structured = self._protocol.structure_message(known)
        except JsonRpcException:
            self._refuse(message, ErrorCodes.InvalidParams, f"these are not the parameters of {method}")
            if method == types.TEXT_DOCUMENT_DID_CHANGE:
                self._complain("The editor sent an edit that vector-lsp cannot read. Close the file and open it again.")
            return
        self._is_initialized = True
        self._is_shut_down = method == types.SHUTDOWN
        self._protocol.handle_message(structured)

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        self._protocol.set_writer(self)
        logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_worth_logging)
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            # Windows has neither the last nor such handlers.
            with suppress(AttributeError, NotImplementedError):
                loop.add_signal_handler(getattr(signal, name), self.close)
        listen(partial(_hand_over, loop, self._receive), partial(_hand_over, loop, self.close))
        await self._ended.wait()
