"""Other processes that read the functions of a large file from the longest on, while this one starts with the shortest.

They only save time: whatever one of them fails to deliver, this one reads when it gets there.
"""

import gc
import io
import pickle
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import MappingProxyType

from mlirvec.base.pool import Job, Pool, usable_cores
from mlirvec.dialects.table import DIALECTS
from mlirvec.ir.program.program import Program
from mlirvec.ir.program.units import Reading
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import Row

# One takes about as long to start as this one takes to read a third of this.
_BYTES_FOR_EACH = 300_000
_MOST_PROCESSES = 7
_BATCH = 128

Batch = tuple[bytes, list[Reading]]
"""The text of a skeleton, and some of its functions."""


class _Sender(pickle.Pickler):
    """Leaves out what the other side has of its own."""

    dispatch_table = MappingProxyType(
        {Row: lambda row: (_row, (row.name,)), **dict.fromkeys((Reading, Aliases), lambda _: (type(None), ()))}
    )


def _row(name: str) -> Row:
    return DIALECTS.rows[name]


@lru_cache(maxsize=1)
def _skeleton(text: bytes) -> Reading:
    return Reading(text, DIALECTS, None)


def _read(skeleton: bytes, functions: list[tuple[bytes, str]]) -> bytes:
    """Gives the pickled digests of some functions. It runs in a process of the pool."""
    # A digest leaves no cycles behind, and the process soon ends.
    gc.disable()
    aliases, pickled = _skeleton(skeleton).unit.aliases, io.BytesIO()
    _Sender(pickled).dump([Reading(text, DIALECTS, aliases, module).digest for text, module in functions])
    return pickled.getvalue()


def _adopt(readings: list[Reading], pickled: bytes) -> None:
    for reading, digest in zip(readings, pickle.loads(pickled), strict=True):
        reading.adopt(digest)


def _jobs(batches: list[Batch], is_wanted: Callable[[], bool]) -> Iterator[Job]:
    while batches and is_wanted():
        skeleton, functions = batches.pop()
        if readings := [reading for reading in functions if not reading.is_read]:
            yield partial(_read, skeleton, [(each.text, each.module) for each in readings]), partial(_adopt, readings)


def start_readers(program: Program, is_wanted: Callable[[], bool], processes: int | None = None) -> Pool:
    """Starts as many as pay off: up to `processes` with this one, or else one for each core."""
    batches: list[Batch] = []
    for chunk in program.chunks:
        waiting = [placed.reading for placed in chunk.unread() if not placed.keeps_all]
        batches += ((chunk.skeleton.piece.text, waiting[at : at + _BATCH]) for at in range(0, len(waiting), _BATCH))
    size = sum(len(reading.text) for _, readings in batches for reading in readings)
    count = min(size // _BYTES_FOR_EACH, (processes or usable_cores()) - 1, _MOST_PROCESSES)
    return Pool(_jobs(batches, is_wanted), count)
