"""Spreads jobs over several processes. That only saves time: the caller does what a process fails to deliver."""

import gc
import os
import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from mlirvec.base.processes import Child, Parent

T = TypeVar("T")
R = TypeVar("R")
Job = tuple[Callable[[], Any], Callable[[Any], object]]
"""The work, which is pickled and done in another process, and the function that takes its result in this one."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def main(parent: Parent) -> None:
    """This is what each process of a pool runs."""
    gc.set_threshold(parent.receive())
    while True:
        parent.send(parent.receive()())


class Pool:
    """Each process takes the next job when it is free, and ends when there is none.

    `on_failure` is called if a process cannot start, or ends in a job. It and the jobs' results come on other threads.
    """

    def __init__(self, jobs: Iterator[Job], size: int, on_failure: Callable[[], object] = lambda: None) -> None:
        self._jobs = jobs
        self._on_failure = on_failure
        self._lock = threading.Lock()
        self._children: list[Child] = []
        self._threads = [threading.Thread(target=self._feed, daemon=True) for _ in range(size)]
        for thread in self._threads:
            thread.start()

    def _start_next(self, child: Child) -> Callable[[Any], object] | None:
        """Gives the function that takes the job's result, or None if there is no job left."""
        with self._lock:
            job = next(self._jobs, None)
        if job is None:
            return None
        work, take = job
        child.send(work)
        return take

    def _feed(self) -> None:
        try:
            with Child(__name__) as child:
                self._children.append(child)
                child.send(gc.get_threshold()[0])
                take = self._start_next(child)
                while take:
                    result = child.receive()
                    # The child goes on while this process takes the result.
                    following = self._start_next(child)
                    take(result)
                    take = following
        except Exception:
            # Whatever the cause, the caller must not wait for this job.
            self._on_failure()

    @property
    def is_busy(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def close(self) -> None:
        """Drops the jobs that are left, and ends the processes."""
        with self._lock:
            self._jobs = iter(())
        for child in self._children:
            child.stop()
        self.join()


def in_order(work: Callable[[T], R], items: Sequence[T], size: int) -> Generator[R, None, None]:
    """Works like `map`, in a pool. If one of its processes is killed or cannot start, this one does the rest."""
    arrivals: queue.SimpleQueue[tuple[int, R] | None] = queue.SimpleQueue()

    def take(number: int, result: R) -> None:
        arrivals.put((number, result))

    jobs = ((partial(work, item), partial(take, number)) for number, item in enumerate(items))
    early: dict[int, R] = {}
    done = 0
    with closing(Pool(jobs, size, partial(arrivals.put, None))):
        while done < len(items) and (arrival := arrivals.get()):
            early[arrival[0]] = arrival[1]
            while done in early:
                yield early.pop(done)
                done += 1
    yield from map(work, items[done:])
