"""The process that the client starts. It passes messages on, since the one that holds the run changes."""

import json
import multiprocessing
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any

from mlirvec.rpc.framing import framed
from mlirvec.rpc.stdio import listen, write_all

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Message = dict[str, Any]


def response(request: Message, body: Message | None = None, error: str | None = None) -> Message:
    message = {"type": "response", "request_seq": request["seq"], "command": request["command"], "success": not error}
    return message | ({"message": error, "body": {}} if error else {} if body is None else {"body": body})


def event(name: str, **body: Any) -> Message:
    return {"type": "event", "event": name, "body": body}


def _request_in(body: bytes) -> Message:
    """Raises `ValueError` with the reason."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not (isinstance(message, dict) and type(message.get("seq")) is int and message.get("type") == "request"):
        raise ValueError('it is no object with a number as "seq" and "request" as "type"')
    return message | {"command": str(message.get("command", ""))}


def _work(work: Callable[["Connection"], None], own: "Connection", other: "Connection") -> None:
    other.close()
    # The client waits for the end of these, and nothing but messages may reach it.
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        work(own)
    os._exit(0)


def relay(work: Callable[["Connection"], None]) -> int:
    """Has another process do the work. Gives the exit status once the client has gone, and that process ends then."""
    own, other = multiprocessing.Pipe()
    multiprocessing.Process(target=_work, args=(work, other, own)).start()
    other.close()
    numbers, lock, status, has_ended = count(1), threading.Lock(), [], threading.Event()

    def end(code: int = 0) -> None:
        status.append(code)
        has_ended.set()

    def send(message: Message) -> None:
        with lock:
            try:
                write_all(framed(json.dumps({"seq": next(numbers), **message}).encode()))
            except OSError:
                end()

    def take(body: bytes) -> None:
        try:
            request = _request_in(body)
        except ValueError as error:
            send(event("output", category="important", output=f"a message was ignored: {error}\n"))
            return
        if request["command"] == "disconnect":
            send(response(request))
            end()
        else:
            own.send(request)

    def pass_on() -> None:
        with suppress(EOFError, OSError):
            while True:
                send(own.recv())
        send(event("output", category="important", output="the process of the run has ended unexpectedly\n"))
        send(event("terminated"))
        end(1)

    threading.Thread(target=pass_on, daemon=True).start()
    listen(take, end)
    has_ended.wait()
    # No message is cut off.
    lock.acquire(timeout=1)
    return status[0]
