"""Keeps a worker process for LLVM's back end, so that a crash or a hang there costs one message."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from mlirvec.amdgpu.targets import TRIPLE, Target
from mlirvec.backend.native_client import isolated_python

DEFAULT_TIMEOUT = 60.0
_POLL_SECONDS = 0.02
# A compilation that ends this soon after it is cancelled costs less than a new worker.
_GRACE_SECONDS = 0.2
# LLVM does not give all of its memory back.
_MOST_REQUESTS = 500
_MOST_REMEMBERED = 32
_MOST_QUOTED = 200
_COMPLAINT = r"(?:LLVM ERROR: |\berror: |: (?=Assertion `))(.*)"


class Cancelled(Exception):
    """The caller no longer wants the result."""


class BackEndFailure(Exception):
    """The message continues `LLVM's back end …`."""


class Compiled(NamedTuple):
    llvm: str
    """After the optimiser."""
    assembly: str
    renamed: list[dict[str, str]]
    """For each module, the symbols that had to make way for those of another."""


def _request(modules: Sequence[str], target: Target, generate: bool) -> bytes:
    return json.dumps({"modules": modules, "triple": TRIPLE, "cpu": target.name, "generate": generate}).encode()


def _gist(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    telling = (match[1] for line in lines if (match := re.search(_COMPLAINT, line)))
    gist = next(telling, lines[0] if lines else "")
    return re.sub(r"^\S+:\d+:\d+: (in function \S+ .*?\): )?|0x[0-9a-f]{8,}: ", "", gist)[:_MOST_QUOTED]


class _Worker:
    def __init__(self) -> None:
        here = os.path.dirname(os.path.abspath(__file__))
        self.process = subprocess.Popen(
            isolated_python(os.path.join(here, "worker.py")),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=here,
        )  # fmt: skip
        self.requests = 0
        self.answer = b""
        self._complaints: list[bytes] = []
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self.process.stderr
        with self.process.stderr as stream:
            for line in stream:
                if len(self._complaints) < _MOST_QUOTED:
                    self._complaints.append(line)

    def ask(self, request: bytes) -> threading.Thread:
        """The thread ends when `answer` is there, or the process has gone."""

        def exchange() -> None:
            assert self.process.stdin and self.process.stdout
            with suppress(OSError, ValueError):
                self.process.stdin.write(request + b"\n")
                self.process.stdin.flush()
                self.answer = self.process.stdout.readline()

        self.requests += 1
        self.answer = b""
        self._complaints.clear()
        thread = threading.Thread(target=exchange, daemon=True)
        thread.start()
        return thread

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._listener.join()
        for stream in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                assert stream
                stream.close()

    def last_words(self) -> str:
        status = self.process.returncode
        if gist := _gist(b"".join(self._complaints).decode(errors="replace")):
            return f"stopped: {gist}"
        return f"crashed ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})"


class Compiler:
    """Threads may share one; they take turns. The worker starts with the first need, and again after a failure."""

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.timeout = timeout
        self._worker: _Worker | None = None
        self._turn = threading.Lock()
        self._state = threading.Lock()
        self._is_closed = False
        self._remembered: dict[bytes, Compiled] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> int:
        """Lets the worker load LLVM while the caller does something else. Gives its process id."""
        return self._running().process.pid

    def close(self) -> None:
        """A compilation that another thread waits for is cancelled."""
        with self._state:
            self._is_closed = True
            if self._worker:
                self._worker.stop()

    def _running(self) -> _Worker:
        with self._state:
            if self._is_closed:
                raise Cancelled
            worker = self._worker
            if worker and (worker.process.poll() is not None or worker.requests >= _MOST_REQUESTS):
                worker.stop()
                worker = None
            try:
                self._worker = worker or _Worker()
            except OSError as error:
                raise BackEndFailure(f"could not be started: {error}") from None
            return self._worker

    def compile(
        self, modules: Sequence[str], target: Target, is_cancelled: Callable[[], bool] = lambda: False
    ) -> Compiled:
        """Links the modules of LLVM IR, optimises them and compiles them."""
        request = _request(modules, target, generate=True)
        while not self._turn.acquire(timeout=_POLL_SECONDS):
            if is_cancelled():
                raise Cancelled
        try:
            compiled = self._remembered.pop(request, None) or self._ask(request, is_cancelled)
            self._remembered[request] = compiled
            if len(self._remembered) > _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
            return compiled
        finally:
            self._turn.release()

    def link(self, modules: Sequence[str], target: Target) -> str:
        """The modules as one, not optimised."""
        with self._turn:
            return self._ask(_request(modules, target, generate=False), lambda: False).llvm

    def _ask(self, request: bytes, is_cancelled: Callable[[], bool]) -> Compiled:
        if is_cancelled():
            raise Cancelled
        worker = self._running()
        exchange, deadline = worker.ask(request), time.monotonic() + self.timeout
        try:
            while exchange.is_alive() and time.monotonic() < deadline and not is_cancelled():
                exchange.join(_POLL_SECONDS)
            exchange.join(_GRACE_SECONDS)
        finally:
            is_late = exchange.is_alive()
            if not (is_answered := worker.answer.endswith(b"\n")):
                worker.stop()
        if not is_answered:
            if is_cancelled() or self._is_closed:
                raise Cancelled
            raise BackEndFailure(f"gave no answer in {self.timeout:g} s" if is_late else worker.last_words())
        answer = json.loads(worker.answer)
        if "error" in answer:
            raise BackEndFailure(f"rejected the LLVM IR: {_gist(answer['error'])}")
        return Compiled(**answer)
