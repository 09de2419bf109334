"""Messages over standard input and output."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from mlirvec.rpc.framing import bodies


def listen(on_body: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
    """Starts a thread that passes on each message of standard input. It does not keep the process alive."""

    def read() -> None:
        # Not sys.stdin, whose lock Python wants at exit.
        with suppress(OSError, MemoryError), open(0, "rb", closefd=False) as stream:
            for body in bodies(stream):
                on_body(body)
        on_end()

    threading.Thread(target=read, daemon=True).start()


def write_all(data: bytes) -> None:
    """Writes to standard output without a buffer. Raises `OSError` once that is closed."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(1, rest) :]
