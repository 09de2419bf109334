"""An op that moves lanes, as one gather for all threads."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.lane_numbers import POSITIONS, numbered_operands
from mlirvec.interpreter.core.registry import Evaluator
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import Declined, decided_by, from_rows, on_arrays
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import Stacked, rows
from mlirvec.numerics.lanes import Array, Lanes, move

_MOST_PLANS = 256
Gather = Callable[[Sequence[Lanes]], Lanes]


def rearranger(numbers: Lanes, sizes: Sequence[int]) -> tuple[list[int], Callable[..., Array]]:
    """From the lane numbers of one result, which count through sources of these sizes: the sources that it needs, and
    the function of their rows."""
    picks, starts = np.ravel(numbers.data), np.cumsum([0, *sizes])
    owners = np.searchsorted(starts, picks, "right") - 1
    used = sorted(set(owners.tolist()))
    places = np.cumsum([0, *(sizes[owner] for owner in used)])[np.searchsorted(used, owners)] + picks - starts[owners]
    is_run = bool((np.diff(places) == 1).all())
    first, shape = int(places[0]), (-1, *numbers.shape)
    run = np.s_[:, first : first + len(places)] if numbers.shape else np.s_[:, first]

    def from_one(array: Array) -> Array:
        flat = array if array.ndim == 2 else array.reshape(len(array), -1)
        picked = flat[run] if is_run else flat.take(places, 1)
        return picked if picked.ndim == len(shape) else picked.reshape(shape)

    def from_many(*arrays: Array) -> Array:
        return from_one(np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1))

    return used, from_one if len(used) == 1 else from_many


def _gather_for(numbers: Lanes, sizes: Sequence[int]) -> Gather:
    used, rearrange = rearranger(numbers, sizes)
    return lambda sources: move(rearrange, *(sources[owner] for owner in used)).spoiled_by(numbers)


def moving_lanes(site: Site, ordinary: Evaluator) -> Evaluator:
    assert site.op.row
    groups = site.op.row.operands
    positions = [place for place, group in enumerate(groups) if group.name in POSITIONS and site.op.has(group.name)]
    plans: dict[tuple[int, ...], Gather | list[Gather]] = {}

    def together(site: Site, ordinary: Evaluator, threads: Threads, *operands: Any) -> Any:
        known: list[Lanes] = []
        sources: list[Any] = []
        for place, operand in enumerate(operands[: len(groups)]):
            (known if place in positions else sources).extend(operand if isinstance(operand, list) else [operand])
        if not any(isinstance(source, Stacked) for source in sources):
            return ordinary(*operands)
        if any(each.poison is not None for each in known):
            raise Declined
        key, given = tuple(int(each.data) for each in known), [rows(each, threads) for each in sources if each]
        if key not in plans:
            if len(plans) > _MOST_PLANS:
                plans.clear()
            sizes, outcome = [math.prod(each.shape[1:]) for each in given], ordinary(*numbered_operands(site, known)[1])
            is_one = isinstance(outcome, Lanes)
            plans[key] = _gather_for(outcome, sizes) if is_one else [_gather_for(each, sizes) for each in outcome]
        plan = plans[key]
        return from_rows([gather(given) for gather in plan] if isinstance(plan, list) else plan(given), threads)

    return decided_by(*positions, then=on_arrays(together))(site, ordinary)
