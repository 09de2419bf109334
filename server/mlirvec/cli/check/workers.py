"""Spreads work on files over all cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from typing import TypeVar

from mlirvec.syntax.limits import allow_deepest

T = TypeVar("T")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start_worker() -> None:
    # Ctrl-C reaches every process, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    allow_deepest()


def in_order(work: Callable[[str], T], names: Sequence[str], workers: int) -> Generator[T, None, None]:
    """If a worker is killed, or none can be started, this process does the rest."""
    done = 0
    # A fork has all modules loaded already, but only Linux makes it safe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with suppress(BrokenExecutor, OSError, NotImplementedError):
        pool = ProcessPoolExecutor(workers, context, _start_worker)
        try:
            waiting = [pool.submit(work, name) for name in names][::-1]
            while waiting:
                yield waiting.pop().result()
                done += 1
        finally:
            for worker in multiprocessing.active_children():
                worker.kill()
            pool.shutdown()
    yield from map(work, names[done:])
