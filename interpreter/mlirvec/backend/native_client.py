"""The process in which the native engine's code is compiled and run, as its parent sees it.

Compiled code checks nothing, and LLVM aborts on what it cannot compile, so both stay away from the user's process. The
worker loads LLVM while its parent still reads the file, which is why this module imports so little.
"""

import marshal
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.machinery import PathFinder
from typing import Any, Self

START = "vector_start"
"""Takes the arguments from a buffer, and leaves the results there."""
CALLBACK = "vector_runtime"
"""Takes the number of the op in `Output.requests`, and the buffer."""

_BYTES_AT_ONCE = 16 << 20


class WorkerEnded(Exception):
    """The message is the cause."""


def isolated_python(script: str) -> list[str]:
    """The command for a script that imports from the standard library and from llvmlite's folder, and nowhere else."""
    spec = PathFinder.find_spec("llvmlite")
    folders = [os.path.dirname(os.path.dirname(spec.origin))] if spec and spec.origin else []
    return [sys.executable, "-I", "-S", os.path.abspath(script), *folders]


class Worker:
    """For one run. If it cannot start, that is the cause of its end."""

    def __init__(self) -> None:
        self._owned = ExitStack()
        self._pid, self._cause = 0, "the native engine needs Linux or macOS"
        # `subprocess` is slow to import, and a fork slows its parent.
        if hasattr(os, "posix_spawn"):
            try:
                self._spawn()
            except OSError as error:
                self._cause = f"no process could be started: {error.strerror}".lower()

    def _spawn(self) -> None:
        (commands, commanding), (answers, answering), (lifeline, held) = os.pipe(), os.pipe(), os.pipe()
        # A write that the worker's end cut short would fail again in `close`.
        self._owned.enter_context(suppress(BrokenPipeError))
        self._commands, self._answers, _ = (
            self._owned.enter_context(os.fdopen(*each)) for each in ((commanding, "wb"), (answers, "rb"), (held, "wb"))
        )
        theirs = {0: commands, 1: answering, 3: lifeline}
        command = isolated_python(os.path.join(os.path.dirname(__file__), "native_worker.py"))
        moves = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in theirs.items()]
        try:
            # Ctrl-C is for the parent.
            self._pid = os.posix_spawn(command[0], command, os.environ, file_actions=moves, setsigmask=[signal.SIGINT])
        finally:
            for descriptor in theirs.values():
                os.close(descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pid:
            self._end()
        self._owned.close()

    def _end(self) -> str:
        """Gives the cause, if it had ended already."""
        pid, self._pid = self._pid, 0
        try:
            os.kill(pid, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        except (ChildProcessError, ProcessLookupError):
            # SIGCHLD came down to us ignored.
            return "for no known cause"
        return (signal.strsignal(-status) or f"signal {-status}").lower() if status < 0 else f"exit status {status}"

    def _tell(self, *command: Any) -> None:
        if not self._pid:
            raise WorkerEnded(self._cause)
        # The next answer shows that it has gone, and why.
        with suppress(BrokenPipeError):
            marshal.dump(command, self._commands)
            self._commands.flush()

    def _ask(self, *command: Any) -> Any:
        self._tell(*command)
        return self._listen()

    def _listen(self) -> Any:
        try:
            answer = marshal.load(self._answers)
        except (EOFError, ValueError):
            self._cause = self._end()
            raise WorkerEnded(self._cause) from None
        if isinstance(answer, str):
            raise WorkerEnded(answer.partition("\n")[0])
        return answer

    def load(self, llvm: str) -> None:
        self._ask("compile", llvm, CALLBACK)

    def reserve(self, size: int) -> int | None:
        """From the C heap, since a function may free its argument."""
        address: int | None = self._ask("reserve", size)
        return address

    def read(self, address: int, size: int) -> bytes:
        starts = range(0, size, _BYTES_AT_ONCE)
        return b"".join([self._ask("read", address + at, min(size - at, _BYTES_AT_ONCE)) for at in starts])

    def write(self, address: int, raw: bytes) -> None:
        for at in range(0, len(raw), _BYTES_AT_ONCE):
            self._tell("write", address + at, raw[at : at + _BYTES_AT_ONCE])

    def run(self, buffer: int, requests: list[tuple[int, bool]], answer: Callable[[int, int, bytes], None]) -> None:
        """Calls `START`. Each call of `CALLBACK` goes to `answer`, with the buffer and its first bytes.

        `requests` says for each how many bytes those are, and whether the code waits for the answer.
        """
        self._tell("start", START, buffer, requests)
        while request := self._listen():
            answer(*request)
            if requests[request[0]][1]:
                self._tell("resume")
