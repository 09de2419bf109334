"""Messages over standard input and output.

pygls's own loop leaves a malformed or untimely request without an answer, and cannot end while the input stays open.
"""

import asyncio
import json
import logging
import os
import re
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from lsprotocol import types
from lsprotocol.types import ErrorCodes
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol

from mlirvec.syntax.limits import LARGEST_FILE

_log = logging.getLogger(__name__)
# Not anchored, so that what is left of a message with too short a length does not hide the next.
_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,20})\s*\Z", re.IGNORECASE)
_LONGEST_HEADER = 1 << 20
# JSON's escapes make a text longer.
_LONGEST_BODY = 2 * LARGEST_FILE


def _bodies(stream: BinaryIO) -> Iterator[bytes]:
    length = None
    while line := stream.readline(_LONGEST_HEADER):
        if found := _LENGTH.search(line):
            length = int(found[1])
        elif length is not None and not line.strip():
            if length > _LONGEST_BODY:
                _log.error("a message may have %d bytes at most, not %d", _LONGEST_BODY, length)
            else:
                yield stream.read(length)
            length = None


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """A request that is refused on purpose is no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


class Connection:
    """It ends on `exit`, on a signal, or when either stream closes."""

    def __init__(self, protocol: LanguageServerProtocol, complain: Callable[[str], None]) -> None:
        self._protocol = protocol
        self._complain = complain
        self._ended = asyncio.Event()
        self._is_initialized = self._is_shut_down = False

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[os.write(1, rest) :]
        except OSError:
            self.close()

    def close(self) -> None:
        self._ended.set()

    def _refuse(self, message: dict[str, Any], code: ErrorCodes, reason: str) -> None:
        """Only a request gets an answer."""
        if "id" in message:
            error = {"code": code.value, "message": reason}
            body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error}).encode()
            self.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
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

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        # Not sys.stdin, whose lock Python wants at exit. Once the loop is closed, it raises RuntimeError.
        with suppress(RuntimeError):
            with suppress(OSError, MemoryError), open(0, "rb", closefd=False) as stream:
                for body in _bodies(stream):
                    loop.call_soon_threadsafe(self._receive, body)
            loop.call_soon_threadsafe(self.close)

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        self._protocol.set_writer(self)
        logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_worth_logging)
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            # Windows has neither the last nor such handlers.
            with suppress(AttributeError, NotImplementedError):
                loop.add_signal_handler(getattr(signal, name), self.close)
        threading.Thread(target=self._listen, args=[loop], daemon=True).start()
        await self._ended.wait()
