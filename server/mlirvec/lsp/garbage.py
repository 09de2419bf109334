"""When Python's collector runs. The IR is full of cycles, and a pass over that of a large file takes a second."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_LARGE_FILE = 1 << 20
_OBJECTS_BETWEEN_PASSES = 100_000
_PASSES_BETWEEN_OLDER_ONES = 1
"""With more, old copies of a long function would pile up."""


def spare_the_imports() -> None:
    """Call it once the server is imported. All of that lives for ever, so no pass need look at it."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_PASSES, _PASSES_BETWEEN_OLDER_ONES, _PASSES_BETWEEN_OLDER_ONES)


class Collector:
    """Times the collector's passes around the checks. Only the event loop may call it."""

    def __init__(self) -> None:
        self._checks = 0
        self._spared: set[str] = set()

    @contextmanager
    def first_check(self, uri: str, size: int) -> Iterator[None]:
        """What a first check reads of a large file stays until that is closed, so no later pass need look at it."""
        with self.waiting():
            yield
            if size >= _LARGE_FILE:
                gc.freeze()
                self._spared.add(uri)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """The collector waits until the answer is out."""
        self._checks += 1
        gc.disable()
        try:
            yield
        finally:
            self._checks -= 1
            if not self._checks:
                gc.enable()

    def after_close(self, uri: str) -> None:
        if uri in self._spared:
            self._spared.remove(uri)
            gc.unfreeze()
