"""Compiles for a GPU in the worker, so that a crash or a hang of LLVM costs one message."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from mlirvec.amdgpu.targets import TRIPLE, Target
from mlirvec.backend.client import Rejected, Worker, WorkerEnded, gist_of

DEFAULT_TIMEOUT = 60.0
_POLL_SECONDS = 0.02
# A compilation that ends this soon after it is cancelled costs less than a new worker.
_GRACE_SECONDS = 0.2
# LLVM does not give all of its memory back.
_MOST_REQUESTS = 500
_MOST_REMEMBERED = 32

_Request = tuple[str, tuple[str, ...], str, str]
"""The command, the modules, the triple and the processor."""


class Cancelled(Exception):
    """The caller no longer wants the result."""


class BackEndFailure(Exception):
    """The message continues `LLVM's back end …`."""


@dataclass(frozen=True, slots=True)
class Compiled:
    llvm: str
    """The IR as the optimiser left it."""
    assembly: str
    renamed: list[dict[str, str]]
    """For each module, the symbols that had to make way for those of another."""


class Compiler:
    """Threads that share a compiler take turns. Its worker starts at the first need, and again after a failure."""

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.timeout = timeout
        self._worker: Worker | None = None
        self._turn = threading.Lock()
        self._state = threading.Lock()
        self._is_closed = False
        self._remembered: dict[_Request, Compiled] = {}
        self._requests = 0
        # The caller must stay free to give up while the worker neither reads nor writes.
        self._asking = ThreadPoolExecutor(1, "asking")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> int:
        """Lets the worker load LLVM while the caller does something else. Gives its process id."""
        return self._running().pid

    def close(self) -> None:
        """Ends the worker, and cancels a compilation that another thread waits for."""
        with self._state:
            self._is_closed = True
            if self._worker:
                self._worker.stop()

    def _running(self) -> Worker:
        with self._state:
            if self._is_closed:
                raise Cancelled
            worker = self._worker
            if worker and (not worker.is_running or self._requests >= _MOST_REQUESTS):
                worker.stop()
                worker = None
            self._requests = self._requests if worker else 0
            try:
                self._worker = worker or Worker("gpu")
            except OSError as error:
                raise BackEndFailure(f"could not be started: {error}") from None
            return self._worker

    def compile(
        self, modules: Sequence[str], target: Target, is_cancelled: Callable[[], bool] = lambda: False,
        meanwhile: Iterable[object] = (),
    ) -> Compiled:  # fmt: skip
        """Links the modules of LLVM IR, optimises them and compiles them.

        While the worker is busy, this thread does the caller's own work by taking items from `meanwhile`.
        """
        request = ("compile", tuple(modules), TRIPLE, target.name)
        while not self._turn.acquire(timeout=_POLL_SECONDS):
            if is_cancelled():
                raise Cancelled
        try:
            compiled = self._remembered.pop(request, None) or self._ask(request, is_cancelled, meanwhile)
            self._remembered[request] = compiled
            if len(self._remembered) > _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
            return compiled
        finally:
            self._turn.release()

    def link(self, modules: Sequence[str], target: Target) -> str:
        """Gives the modules as one, not optimised."""
        with self._turn:
            return self._ask(("link", tuple(modules), TRIPLE, target.name), lambda: False).llvm

    def _ask(self, request: _Request, is_cancelled: Callable[[], bool], meanwhile: Iterable[object] = ()) -> Compiled:
        if is_cancelled():
            raise Cancelled
        worker = self._running()
        worker.forget_complaints()
        self._requests += 1
        answer, deadline = self._asking.submit(worker.ask, *request), time.monotonic() + self.timeout
        try:
            with suppress(Cancelled):
                for _ in meanwhile:
                    if answer.done() or time.monotonic() > deadline:
                        break
            while not answer.done() and time.monotonic() < deadline and not is_cancelled():
                wait([answer], _POLL_SECONDS)
            wait([answer], _GRACE_SECONDS)
        finally:
            if is_late := not answer.done():
                worker.stop()
        try:
            return Compiled(*answer.result())
        except Rejected as rejection:
            raise BackEndFailure(f"rejected the LLVM IR: {gist_of(str(rejection))}") from None
        except WorkerEnded as ended:
            if is_cancelled() or self._is_closed:
                raise Cancelled from None
            cause = f"stopped: {ended.complaint}" if ended.complaint else f"crashed ({ended.how})"
            raise BackEndFailure(f"gave no answer in {self.timeout:g} s" if is_late else cause) from None
