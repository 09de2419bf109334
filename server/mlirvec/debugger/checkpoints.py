"""Earlier states of a run, each a forked copy of this process that sleeps until it is wanted.

A copy holds everything, Python's stack and the race check included, and shares the pages that have not changed since.
"""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import TYPE_CHECKING, Generic, NoReturn, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

_FEWEST, _MOST = 3, 12
_MOST_BYTES = 1 << 30


class StartOver(BaseException):
    """There is no copy to go back to, so the run has to be repeated from its start."""


@dataclass(frozen=True, slots=True)
class _Sleeper:
    time: int
    line: "Connection"
    """Wakes it, or with None ends it. It also ends when this is closed in all processes."""

    def end(self) -> None:
        with suppress(OSError), self.line:
            self.line.send(None)


def _most_copies() -> int:
    import resource  # Windows has none.

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return min(max(_MOST_BYTES // peak, _FEWEST), _MOST)


class Checkpoints(Generic[T]):
    def __init__(self) -> None:
        self._sleepers: list[_Sleeper] = []
        """The earliest first."""

    def take(self, time: int) -> T | None:
        """Gives None at once. Later it may return again, in a copy, with what `go_back` was given."""
        if sys.platform == "win32":
            return None
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        self._thin_out(time)
        handed: T | None = None
        while True:
            ear, line = Pipe(duplex=False)
            if os.fork():
                ear.close()
                self._sleepers.append(_Sleeper(time, line))
                return handed
            line.close()
            with ear:
                try:
                    handed = ear.recv()
                except EOFError:
                    handed = None
            if handed is None:
                os._exit(0)

    def _thin_out(self, now: int) -> None:
        """Leaves them dense near the present, and sparse far from it. The first one stays."""
        while len(self._sleepers) >= _most_copies():
            times = [*(each.time for each in self._sleepers), now]
            gaps = {n: (times[n + 1] - times[n - 1]) / (now + 1 - times[n]) for n in range(1, len(times) - 1)}
            self._sleepers.pop(min(gaps, key=gaps.__getitem__)).end()

    def go_back(self, time: int, handed: T) -> NoReturn:
        """Ends this process in favour of the latest copy that is not past the time."""
        while self._sleepers:
            sleeper = self._sleepers.pop()
            if sleeper.time <= time:
                # The copy may have been ended by a process whose list was later than this one.
                with suppress(OSError):
                    sleeper.line.send(handed)
                    os._exit(0)
            sleeper.end()
        raise StartOver

    def clear(self) -> None:
        while self._sleepers:
            self._sleepers.pop().end()
