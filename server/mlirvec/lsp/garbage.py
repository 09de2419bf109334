"""When Python's collector runs. The IR is full of cycles, and a pass over that of a large file takes a second."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

_LARGE_FILE = 1 << 20
_OBJECTS_BETWEEN_PASSES = 100_000
_SELDOM, _OFTEN = (10, 10), (1, 1)
"""How many passes over a younger generation come before one over the next."""


def _pass_over_old_objects(how_often: tuple[int, int]) -> None:
    gc.set_threshold(gc.get_threshold()[0], *how_often)


def spare_the_imports() -> None:
    """Call it once the server is imported. All of that lives for ever, so no pass need look at it."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_PASSES)


class Collector:
    """Times the collector's passes around the checks. Only the event loop may call it."""

    def __init__(self) -> None:
        self._waiting = 0
        self._spared: set[str] = set()

    @contextmanager
    def first_check(self, uri: str, size: int) -> Iterator[None]:
        """What a first check reads of a large file stays until that is closed, so no later pass need look at it."""
        _pass_over_old_objects(_SELDOM)
        with self._held_back():
            yield
            if size >= _LARGE_FILE:
                gc.freeze()
                self._spared.add(uri)

    def later_check(self) -> AbstractContextManager[None]:
        """Keeps old copies of a function from piling up."""
        _pass_over_old_objects(_OFTEN)
        return self._held_back()

    @contextmanager
    def _held_back(self) -> Iterator[None]:
        """The collector waits until the answer is out."""
        self._waiting += 1
        gc.disable()
        try:
            yield
        finally:
            self._waiting -= 1
            if not self._waiting:
                gc.enable()

    def after_all_work(self) -> None:
        """Frees what the evaluation of a long function has left, which would else hold up the next edit."""
        young, passes, _ = gc.get_count()
        if not self._waiting and (passes or young > _OBJECTS_BETWEEN_PASSES // 2):
            gc.collect()

    def after_close(self, uri: str) -> None:
        if uri in self._spared:
            self._spared.remove(uri)
            gc.unfreeze()
