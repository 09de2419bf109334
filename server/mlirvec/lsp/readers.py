"""Other processes that read the functions of a large file from its end, while the server reads from its start.

They only save time: whatever one of them fails to deliver, the server reads when it gets there.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from mlirvec.base.processes import usable_cores
from mlirvec.dialects.table import DIALECTS
from mlirvec.ir.program.program import Program
from mlirvec.ir.program.units import Reading
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import Row
from mlirvec.syntax.limits import allow_deepest

# One takes about as long to start as the server takes to read a third of this.
_BYTES_FOR_EACH = 300_000
_MOST_PROCESSES = 7
_BATCH = 64
# Isolated, since the working directory may be one that the user has merely opened.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

Batch = tuple[bytes, list[Reading]]
"""The text of a skeleton, and some of its functions."""


class _Sender(pickle.Pickler):
    """Leaves out what the other side has of its own."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, Row):
            return _row, (item.name,)
        return (type(None), ()) if isinstance(item, Reading | Aliases) else NotImplemented


def _row(name: str) -> Row:
    return DIALECTS.rows[name]


def serve() -> None:
    """Until its input ends, as it does with the server."""
    allow_deepest()
    skeleton = Reading(b"", DIALECTS, None)
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            text, functions = pickle.load(sys.stdin.buffer)
            skeleton = skeleton if skeleton.text == text else Reading(text, DIALECTS, None)
            digests = [Reading(text, DIALECTS, skeleton.unit.aliases, module).digest for text, module in functions]
            _Sender(sys.stdout.buffer).dump(digests)
            sys.stdout.buffer.flush()


def _exchange(batch: Batch, requests: IO[bytes], answers: IO[bytes]) -> None:
    if readings := [reading for reading in batch[1] if not reading.is_read]:
        pickle.dump((batch[0], [(reading.text, reading.module) for reading in readings]), requests)
        requests.flush()
        for reading, digest in zip(readings, pickle.load(answers), strict=True):
            reading.adopt(digest)


def _feed(batches: list[Batch], is_wanted: Callable[[], bool]) -> None:
    command, pipe = [sys.executable, "-I", "-c", _START, *filter(None, sys.path)], subprocess.PIPE
    with (
        suppress(OSError, EOFError, IndexError, pickle.PickleError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process,
    ):
        assert process.stdin and process.stdout
        while batches and is_wanted():
            _exchange(batches.pop(), process.stdin, process.stdout)


def start_readers(
    program: Program, is_wanted: Callable[[], bool], processes: int | None = None
) -> list[threading.Thread]:
    """As many as pay off, up to `processes` with this one, or one for each core. Gives the threads that serve them."""
    batches: list[Batch] = []
    for chunk in program.chunks:
        waiting = [placed.reading for placed in chunk.unread() if not placed.keeps_all]
        batches += ((chunk.skeleton.piece.text, waiting[at : at + _BATCH]) for at in range(0, len(waiting), _BATCH))
    size = sum(len(reading.text) for _, readings in batches for reading in readings)
    count = min(size // _BYTES_FOR_EACH, (processes or usable_cores()) - 1, _MOST_PROCESSES)
    threads = [threading.Thread(target=_feed, args=(batches, is_wanted), daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    return threads
