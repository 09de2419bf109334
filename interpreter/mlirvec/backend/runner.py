"""Compiles for this machine in the worker, runs the code there, and reaches into its memory."""

import os
from collections.abc import Callable
from typing import Self

from mlirvec.backend.client import Worker, WorkerEnded

START = "vector_start"
"""The function that is run. It takes the arguments from a buffer, and leaves the results there."""
CALLBACK = "vector_runtime"
"""The function that compiled code calls to print or stop. It takes the number of a request, and the buffer."""

_BYTES_AT_ONCE = 16 << 20


class Runner:
    """A worker for one run. Its methods raise `WorkerEnded`, also if it could not start."""

    def __init__(self) -> None:
        self._started: Worker | None = None
        self._obstacle = "the native engine needs Linux or macOS"
        if os.name == "posix":
            try:
                self._started = Worker("host")
            except OSError as error:
                self._obstacle = f"no process could be started: {error.strerror}".lower()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._started:
            self._started.stop()

    @property
    def _worker(self) -> Worker:
        if self._started is None:
            raise WorkerEnded(self._obstacle)
        return self._started

    def load(self, llvm: str) -> None:
        """Compiles the module. Raises `Rejected`."""
        self._worker.ask("compile", llvm, CALLBACK)

    def reserve(self, size: int) -> int | None:
        """Takes memory from the C heap, since a function may free its argument."""
        address: int | None = self._worker.ask("reserve", size)
        return address

    def read(self, address: int, size: int) -> bytes:
        starts = range(0, size, _BYTES_AT_ONCE)
        return b"".join([self._worker.ask("read", address + at, min(size - at, _BYTES_AT_ONCE)) for at in starts])

    def write(self, address: int, raw: bytes) -> None:
        for at in range(0, len(raw), _BYTES_AT_ONCE):
            self._worker.tell("write", address + at, raw[at : at + _BYTES_AT_ONCE])

    def run(self, buffer: int, requests: list[tuple[int, bool]], answer: Callable[[int, int, bytes], None]) -> None:
        """Calls `START`. Each call of `CALLBACK` goes to `answer`, with the buffer and its first bytes.

        `requests` says for each how many bytes those are, and whether the code waits for the answer.
        """
        self._worker.tell("start", START, buffer, requests)
        while request := self._worker.listen():
            answer(*request)
            if requests[request[0]][1]:
                self._worker.tell("resume")
