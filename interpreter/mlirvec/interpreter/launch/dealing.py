"""Deals the trips of a loop with a mapping to blocks, waves or threads."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.dialects.shared.mappings import LoopMapping
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.meetings import pass_barrier
from mlirvec.interpreter.launch.running import run_grid
from mlirvec.interpreter.launch.threads import Grid, Threads, running_threads
from mlirvec.interpreter.launch.varying import collapsed, stacked
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Lanes

Trip = Callable[[list[Any]], object]
"""Runs the body for the running threads, on their values of the loop's variables."""


def _workers(threads: Threads, mapping: LoopMapping) -> tuple[Sequence[Any], Sequence[int]]:
    """Along each axis: for each thread the number of its block, its wave or itself, and how many of those there are."""
    grid = threads.grid
    if mapping.is_linear:
        number, count = {
            "block": (threads.batch.first_block + threads.block_index, math.prod(grid.blocks)),
            "warp": (threads.wave, grid.waves),
            "thread": (threads.number, grid.block_size),
            "lane": (threads.lane, grid.wave_size),
        }[mapping.unit]
        return (number, 0, 0), (count, 1, 1)
    if mapping.unit == "block":
        return threads.block, grid.blocks
    if mapping.unit == "thread":
        return threads.id, grid.threads
    if mapping.unit == "lane" or grid.threads[0] % grid.wave_size:
        raise CannotRun(f"a mapping to the x, y and z of {mapping.unit}s cannot be evaluated in this block")
    return (threads.id[0] // grid.wave_size, *threads.id[1:]), (grid.threads[0] // grid.wave_size, *grid.threads[1:])


def _totals(mapping: LoopMapping, ranges: Sequence[range]) -> list[int]:
    """The trips along each axis. `len` would fail on a huge range."""
    trips = [max(-((each.start - each.stop) // each.step), 0) for each in ranges]
    return [math.prod(trips[loop] for loop in nest) for nest in mapping.axes]


def deal_out(site: Site, mapping: LoopMapping, ranges: Sequence[range], trip: Trip) -> None:
    """Each worker takes the trip of its own number, and every one that is a whole round further.

    The threads of a block start and end such a loop together.
    """
    threads, totals = running_threads(site), _totals(mapping, ranges)
    places, counts = _workers(threads, mapping)
    has_barriers = mapping.unit in ("thread", "warp") and not (
        len(threads) % threads.grid.block_size or threads.alone_in
    )
    if has_barriers:
        pass_barrier(site)
    for firsts in _rounds(totals, counts):
        numbers = [np.broadcast_to(place + first, len(threads)) for place, first in zip(places, firsts, strict=True)]
        has_trip = np.logical_and.reduce([number < total for number, total in zip(numbers, totals, strict=True)])
        site.machine.spend(site.op, 0)
        if not has_trip.any():
            continue
        workers, point = threads.part(has_trip, site.op), {}
        for nest, number in zip(mapping.axes, numbers, strict=True):
            rest = number[has_trip]
            for loop in nest:
                rest, place = np.divmod(rest, len(ranges[loop]))
                point[loop] = collapsed(stacked(workers, Lanes(ranges[loop].start + place * ranges[loop].step)))
        with workers.running():
            trip([point[loop] for loop in sorted(point)])
    if has_barriers:
        pass_barrier(site)


def _rounds(totals: Sequence[int], counts: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """The first trip of each, along x, y and z."""
    if max(totals) >> 62:
        raise CannotRun(f"a loop of {max(totals):,} trips cannot be evaluated")
    along_x, along_y, along_z = map(range, (0, 0, 0), totals, counts)
    return ((x, y, z) for z in along_z for y in along_y for x in along_x) if all(totals) else iter(())


def on_one_block(site: Site, mapping: LoopMapping, ranges: Sequence[range], trip: Trip) -> None:
    """For a loop over the threads of a block, in code that stands for the block as a whole."""
    wave_size, sizes, room = site.machine.settings.target.wave_size, [], MOST_THREADS
    for axis, total in enumerate(_totals(mapping, ranges)):
        wanted = total * wave_size if mapping.unit == "warp" and not axis else total
        sizes.append(max(min(wanted, wave_size if mapping.unit == "lane" else room), 1))
        room //= sizes[-1]
    grid = Grid((1, 1, 1), tuple(sizes), (1, 1, 1), wave_size)
    run_grid(site, grid, site.op, lambda threads, buffers: deal_out(site, mapping, ranges, trip))
