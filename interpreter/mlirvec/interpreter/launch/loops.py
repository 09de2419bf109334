"""Loops and choices whose threads disagree, but stay in step."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.meetings import refuse
from mlirvec.interpreter.launch.threads import Threads, running_threads
from mlirvec.interpreter.launch.varying import Part, merged, stacked, within
from mlirvec.numerics.lanes import Array, Lanes


def step_message(step: int) -> str:
    return f"a loop's step must be positive, but it is {step}"


class Loop:
    """Threads leave it one group after the other, each with its results."""

    def __init__(self, site: Site) -> None:
        self._op = site.op
        self._everyone = running_threads(site)
        self.inside = self._everyone
        self._left: list[Part] = []

    @property
    def rows(self) -> Array:
        """Of those inside, among all that came."""
        return self._everyone.rows_of(self.inside)

    def goes_on(self, stays: Any, results: Sequence[Any]) -> bool:
        """`stays` is one truth value, or one for each thread inside."""
        if np.all(stays):
            return True
        stays = np.broadcast_to(stays, len(self.inside))
        leaving: Threads = self.inside.part(~stays)
        self._left.append((leaving, within(results, leaving)))
        self.inside = self._everyone.part(self.rows[stays], self._op)
        return bool(stays.any())

    def results(self) -> Sequence[Any]:
        results: list[Any] = merged(self._everyone, self._left)
        return results


def run_counted(
    site: Site, frame: Frame, bounds: Sequence[Any], store: Callable[[Array], Array], carried: Sequence[Any]
) -> Sequence[Any]:
    """The bounds are the first index, the end and the step, of which some differ between the threads."""
    loop = Loop(site)
    refuse(
        loop.inside,
        bounds[2] <= 0,
        "thread",
        lambda row: step_message(np.broadcast_to(bounds[2], len(loop.inside))[row]),
    )
    lower, upper, step = (np.broadcast_to(np.asarray(each).astype(object), len(loop.inside)) for each in bounds)
    # Python's integers, since the distance may not fit in the loop's type.
    trips = np.clip((upper - lower + step - 1) // step, 0, 2**62).astype(np.int64)
    index, step = store(lower), store(step)
    for trip in count():
        if not loop.goes_on(trips[loop.rows] > trip, carried):
            break
        with loop.inside.running():
            arguments = [stacked(loop.inside, Lanes(index[loop.rows])), *within(carried, loop.inside)]
            carried = site.machine.run_region(site.op.regions[0], frame, arguments)
        index = store(index + step)
    return loop.results()


def run_chosen(site: Site, frame: Frame, holds: Any) -> Sequence[Any]:
    """Runs the region `then` where it holds, and `else` for the other threads. The first thread's goes first."""
    if not isinstance(holds, np.ndarray):
        return site.run(frame, field="then" if holds else "else")
    if holds.all() or not holds.any():
        return run_chosen(site, frame, bool(holds[0]))
    threads, outcomes = running_threads(site), []
    for side in (holds[0], not holds[0]):
        with (part := threads.part(holds == side, site.op)).running():
            outcomes.append((part, list(site.run(frame, field="then" if side else "else"))))
    results: list[Any] = merged(threads, outcomes)
    return results
