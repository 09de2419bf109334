"""A child process that runs one of our functions, and the link to it, from both ends.

Messages are pickled, and travel over the child's standard input and output. The child ends when its parent does.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn, Self

_START = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(*sys.argv[1:3])"


class ChildEnded(Exception):
    """The child has gone. The message is how, such as `Killed` or `exit status 1`."""


def _command(module: str) -> list[str]:
    """Python is told to ignore its environment and the working directory, which the user may merely have opened."""
    # The child must encode file names as we do, and see the same packages.
    flags = ["-E", "-P", f"-Xutf8={sys.flags.utf8_mode}", *["-s"] * sys.flags.no_user_site]
    return [sys.executable, *flags, "-c", _START, module, str(sys.getrecursionlimit()), *filter(None, sys.path)]


class Child:
    """The parent's end of the link. The child calls `main(parent)` of the module. Starting may raise `OSError`."""

    def __init__(self, module: str, stderr: int = subprocess.DEVNULL, cwd: str | None = None) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(_command(module), stdin=pipe, stdout=pipe, stderr=stderr, cwd=cwd)
        assert self.process.stdin and self.process.stdout
        self._requests, self._answers = self.process.stdin, self.process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def send(self, message: object) -> None:
        # If the child has gone, `receive` says so.
        with suppress(OSError, ValueError):
            pickle.dump(message, self._requests)
            self._requests.flush()

    def receive(self) -> Any:
        """Waits for the next message. Raises `ChildEnded`."""
        try:
            return pickle.load(self._answers)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            raise ChildEnded(self._how_it_ended()) from None

    def _how_it_ended(self) -> str:
        status = self.process.returncode
        if status < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        # No status is to be had if SIGCHLD came down to us ignored.
        return f"exit status {status}" if status else "for no known cause"

    def stop(self) -> None:
        """Kills the child. Any thread may call it, and more than once."""
        self.process.kill()
        self.process.wait()
        for stream in (self._requests, self._answers):
            with suppress(OSError):
                stream.close()


class Parent:
    """The child's end of the link."""

    def __init__(self) -> None:
        # Whatever a library prints must not be taken for a message.
        self._answers = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        """The pipe closes when the parent ends, however it ends. This thread sees that even while the work hangs."""
        try:
            while True:
                self._requests.put(pickle.load(sys.stdin.buffer))
        except Exception as error:
            give_up(error)

    def send(self, message: object) -> None:
        self._answers.write(pickle.dumps(message))
        self._answers.flush()

    def receive(self) -> Any:
        return self._requests.get()


def give_up(error: Exception) -> NoReturn:
    """Ends a child, with the reason on standard error. An orderly exit would wait for the thread that listens."""
    with suppress(OSError):
        print(f"error: {str(error) or type(error).__name__}", file=sys.stderr, flush=True)
    os._exit(1)


def serve(module: str, recursion_limit: str) -> None:
    """This is where a child starts."""
    # Ctrl-C reaches every process, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.setrecursionlimit(int(recursion_limit))
    try:
        parent = Parent()
        import_module(module).main(parent)
    except Exception as error:
        give_up(error)
