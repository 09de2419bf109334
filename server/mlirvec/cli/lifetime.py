"""What a short command can save at its start and its end."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_OBJECTS_OF_A_SHORT_RUN = 100_000


@contextmanager
def importing() -> Iterator[None]:
    """What is imported lives for ever, so the collector need look at it neither now nor later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


def collect_seldom() -> None:
    """A short run ends before the first collection, which would only walk over all that was imported."""
    gc.set_threshold(_OBJECTS_OF_A_SHORT_RUN)


def leave(status: int) -> NoReturn:
    """Without tearing anything down, which takes time, and which a thread that still runs may not survive."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status)
