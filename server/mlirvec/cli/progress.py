"""The line that shows on a terminal how far a long job has come."""

import os
import sys
import threading
import time
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


def _new_bar(count: int, text: str) -> "tqdm[NoReturn]":
    from tqdm import tqdm  # Slow to import, and a short job never needs it.

    # Its own lock is a semaphore for several processes, which `os._exit` would leak.
    tqdm.set_lock(threading.RLock())
    # A terminal may give its size as 0, and tqdm would then draw nothing.
    columns, rows = os.get_terminal_size(sys.stderr.fileno())
    return tqdm(
        desc=text, initial=count, bar_format="{n:,} {desc}", miniters=1, leave=False,
        ncols=(columns or 80) - 1, nrows=rows or 24,
    )  # fmt: skip


class Progress:
    """Draws a count and a text on standard error, if that is a terminal and the job outlasts the quiet time."""

    def __init__(self, quiet_seconds: float) -> None:
        self._due = time.monotonic() + quiet_seconds if sys.stderr.isatty() else float("inf")
        self._bar: tqdm[NoReturn] | None = None
        self._is_drawn = False

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def show(self, count: int, text: str) -> None:
        if self._bar is not None:
            self._bar.set_description_str(text, refresh=False)
            if not self._bar.update(count - self._bar.n) and not self._is_drawn:
                self._bar.refresh()
        elif self.is_due:
            self._bar = _new_bar(count, text)
        self._is_drawn = self._bar is not None

    def clear(self) -> None:
        """Takes the line away, so that other output can be written. A later `show` draws it again."""
        if self._bar is not None and self._is_drawn:
            self._bar.clear()
            self._is_drawn = False

    def close(self) -> None:
        if self._bar is not None:
            self.clear()
            self._bar.close()
