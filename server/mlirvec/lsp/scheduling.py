"""Which thread does what.

Checks and quick answers each have a thread. All that may take long runs in the background, where it stands still
while either is busy, since the threads share one interpreter lock, and where it stops once nobody waits for it.
"""

import asyncio
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar, get_args

T = TypeVar("T")
Foreground = Literal["checking", "answering"]
Background = Literal["evaluating", "launching", "inspecting", "running", "compiling", "searching", "surveying"]

# How long a busy thread keeps the lock from one that wakes up. A request passes through four.
_SWITCH_SECONDS = 0.0005


class Outdated(Exception):
    """What a piece of background work was for has changed."""


class Scheduler:
    def __init__(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._workers = {name: ThreadPoolExecutor(1, name) for name in get_args(Foreground) + get_args(Background)}
        self._busy = 0
        self._last_answer: asyncio.Future[Any] | None = None
        self._is_idle = threading.Event()
        self._is_idle.set()
        self._is_closed = False

    async def at_once(self, worker: Foreground, work: Callable[[], T]) -> T:
        self._busy += 1
        self._is_idle.clear()
        try:
            future = asyncio.get_running_loop().run_in_executor(self._workers[worker], work)
            self._last_answer = future if worker == "answering" else self._last_answer
            return await future
        finally:
            self._busy -= 1
            if not self._busy:
                self._is_idle.set()

    async def answered(self) -> None:
        """Waits for the quick answers that have been asked for so far."""
        if self._last_answer and not self._last_answer.done():
            await asyncio.wait([self._last_answer])

    async def in_background(
        self, worker: Background, work: Callable[[Callable[[], None]], T], is_outdated: Callable[[], bool] = bool
    ) -> T:
        """Runs the work, which gets a checkpoint that it must call often. Raises `Outdated`."""
        is_abandoned = False

        def checkpoint() -> None:
            if not self._is_idle.is_set():
                self._is_idle.wait()
            if is_abandoned or self._is_closed or is_outdated():
                raise Outdated

        def start() -> T:
            checkpoint()
            return work(checkpoint)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._workers[worker], start)
        finally:
            is_abandoned = True

    def close(self) -> None:
        self._is_closed = True
        self._is_idle.set()
        for worker in self._workers.values():
            worker.shutdown(wait=False, cancel_futures=True)
