"""Ops at which the threads of a wave or a block meet: who must be there, and who is next to whom."""

from collections.abc import Collection
from itertools import groupby
from typing import Any

import numpy as np

from mlirvec.base.wording import joined
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.threads import Scope, Threads, running_threads
from mlirvec.interpreter.launch.varying import rows, stacked
from mlirvec.numerics.faults import CannotRun, Fault, UndefinedBehaviour
from mlirvec.numerics.lanes import Array, Lanes, Mask, first_lane, move, select

ALL_MEMORY = ("workgroup", "global")
_MOST_RANGES = 4


def listed(noun: str, numbers: list[int]) -> str:
    """Gives a text such as `lanes 0-3, 8`."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RANGES]]
    return f"{noun}{'s' * (len(numbers) > 1)} {joined(texts + ['…'] * (len(runs) > _MOST_RANGES))}"


def units(threads: Threads, scope: Scope) -> Array:
    """For each thread, the number of its wave or block in the batch."""
    return threads.wave_index if scope == "wave" else threads.block_index


def first_rows(threads: Threads, scope: Scope) -> Array:
    """For each thread, the row of the first running one of its wave or block."""
    return np.searchsorted(units(threads, scope), units(threads, scope))


def wave_sizes(threads: Threads) -> Array:
    """For each thread, how many of its wave are running."""
    return np.bincount(threads.wave_index)[threads.wave_index]


def _divergence(site: Site, threads: Threads, scope: Scope, unit: int) -> Fault:
    everyone, noun = threads.batch.everyone, "lane" if scope == "wave" else "thread"
    members = everyone.numbers[units(everyone, scope) == unit]
    absent = np.setdiff1d(members, threads.numbers)
    fault = UndefinedBehaviour(
        f"all {len(members)} {noun}s must reach this {site.op.name} together, but"
        f" {listed(noun, (absent - members[0]).tolist())} went another way"
    )
    group = threads
    while group.parent and absent[0] not in group.parent.numbers:
        group = group.parent
    if group.parted_at:
        fault.notes.append((f"they parted at this {group.parted_at.name}", group.parted_at))
    return everyone.blame(fault, members[0], scope)


def meet(site: Site, scope: Scope, whole: bool = True, what: str = "") -> Threads:
    """With `whole`, it is undefined behaviour if only a part of some wave or block is there."""
    threads = running_threads(site, what)
    batch, everyone = threads.batch, threads.batch.everyone
    if threads.alone_in:
        raise CannotRun(
            f"{what or site.op.name} cannot be evaluated in this {threads.alone_in.name}, where threads run apart"
        )
    if whole and threads is not everyone:
        expected = np.bincount(units(everyone, scope))
        present = np.bincount(units(threads, scope), minlength=len(expected))
        if (lacking := (present != 0) & (present != expected)).any():
            raise _divergence(site, threads, scope, first_lane(lacking)[0])
    batch.meetings += 1
    batch.last_meetings[threads.numbers] = batch.meetings
    return threads


def pass_barrier(site: Site, fenced: Collection[str] = ALL_MEMORY, what: str = "") -> None:
    """The threads are in step already, so it only checks that all are there, and orders their accesses."""
    meet(site, "workgroup", what=what)
    for listener in site.machine.listeners:
        listener.pass_barrier(site.op, fenced)


def refuse(threads: Threads, where: Any, scope: Scope, message: Any) -> None:
    """Stops the run if `where` holds for some thread. `message` is a text, or makes one from the first such row."""
    if np.any(where):
        row = first_lane(np.broadcast_to(where, len(threads)))[0]
        raise threads.blame(UndefinedBehaviour(message if isinstance(message, str) else message(row)), row, scope)


def rows_of_lanes(threads: Threads, lanes: Any) -> tuple[Array, Mask]:
    """For each thread, the row of that lane of its wave, and whether the wave has it and it is running."""
    grid, distance = threads.grid, lanes - threads.lane
    wanted = threads.numbers + distance
    found = np.minimum(np.searchsorted(threads.numbers, wanted), len(threads) - 1)
    exists = (lanes >= 0) & (lanes < grid.wave_size) & (threads.number + distance < grid.block_size)
    return found, exists & (threads.numbers[found] == wanted)


def by_thread(truth: Any, value: Lanes) -> Array:
    """A truth value for each thread, shaped to broadcast against its row of the value."""
    return np.broadcast_to(truth, value.shape[:1]).reshape(-1, *[1] * (len(value.shape) - 1))


def from_lanes(threads: Threads, value: Any, lanes: Any, otherwise: Any, allowed: Any = True) -> Any:
    """Each thread gets what that lane of its wave has, or `otherwise` if the lane is not running or not allowed."""
    found, is_running = rows_of_lanes(threads, lanes)
    taken = move(lambda data: data[found], rows(value, threads))
    return stacked(threads, select(by_thread(is_running & allowed, taken), taken, rows(otherwise, threads)))


def in_table(threads: Threads, scope: Scope, value: Lanes, filler: Lanes) -> tuple[Lanes, tuple[Array, Array]]:
    """A value by wave and lane, or by block and thread; and the index at which each running thread is in that."""
    _, unit = np.unique(units(threads, scope), return_inverse=True)
    place = unit, threads.lane if scope == "wave" else threads.number
    width = threads.grid.wave_size if scope == "wave" else threads.grid.block_size

    def arrange(data: Array, background: Array) -> Array:
        table = np.array(np.broadcast_to(background, (unit[-1] + 1, width, *data.shape[1:])))
        table[place] = data
        return table

    return move(arrange, value, filler), place
