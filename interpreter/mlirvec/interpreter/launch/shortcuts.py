"""Quick ways round the forms, for the commonest case: no poison, and no thread that parts from the others.

Code for a processor has few blocks and very many small ops, so its time goes into each op's way to NumPy.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.lane_numbers import POSITIONS, numbered_operands
from mlirvec.interpreter.core.registry import Evaluator
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Step
from mlirvec.interpreter.launch.moves import rearranger
from mlirvec.interpreter.launch.varying import Stacked
from mlirvec.numerics.faults import Fault, Interrupted
from mlirvec.numerics.lanes import Array, Lanes

Compute = Callable[[list[Array]], Sequence[Array] | None]
"""From the operands to the results, each with a row for each thread. None leaves the op to its form."""


def with_shortcut(site: Site, compute: Compute, general: Step) -> Step:
    machine, sources, results = site.machine, [use.value for use in site.op.uses()], site.op.results

    def step(frame: Frame) -> Any:
        threads, arrays, same = machine.threads, list[Array](), []
        for source in sources:
            value = frame[source]
            if type(value) is Stacked and value.threads is threads:
                value = value.lanes
            elif type(value) is Lanes:
                same.append(len(arrays))
            else:
                return general(frame)
            if value.poison is not None:
                return general(frame)
            arrays.append(value.data)
        if not threads or len(same) == len(arrays):
            return general(frame)
        for place in same:
            arrays[place] = _for_each_thread(arrays[place], len(threads))
        if (outcome := compute(arrays)) is None:
            return general(frame)
        for place, data in enumerate(outcome):
            frame[results[place]] = Stacked(threads, Lanes(data))
        return None

    return step


def _for_each_thread(data: Array, count: int) -> Array:
    """Copying a small value takes less time than making a view that repeats it."""
    return (
        np.asarray(data)[None].repeat(count, 0)
        if data.size * count < 4096
        else np.broadcast_to(data, (count, *data.shape))
    )


def on_whole_arrays(site: Site, ordinary: Evaluator) -> Compute | None:
    """For an elementwise op."""
    assert site.op.row
    if len(site.op.results) != 1 or any(group.arity for group in (*site.op.row.operands, *site.op.row.results)):
        return None

    def compute(arrays: list[Array]) -> list[Array] | None:
        shape = arrays[0].shape
        if arrays[0].size > 1 << 20 or any(each.shape != shape for each in arrays):
            return None
        try:
            result = ordinary(*map(Lanes, arrays))
        except Interrupted:
            raise
        except Fault:
            return None
        return [result.data] if result.poison is None else None

    return compute


def by_fixed_plan(site: Site, ordinary: Evaluator) -> Compute | None:
    """For an op that moves lanes, and takes no position as an operand."""
    if any(map(site.op.has, POSITIONS)):
        return None
    plans: list[tuple[list[int], Callable[..., Array]] | None] = []

    def compute(arrays: list[Array]) -> list[Array] | None:
        if not plans:
            sizes, outcome = [math.prod(each.shape[1:]) for each in arrays], ordinary(*numbered_operands(site, [])[1])
            for numbers in [outcome] if isinstance(outcome, Lanes) else outcome:
                plans.append(rearranger(numbers, sizes) if numbers.poison is None else None)
        results = []
        for plan in plans:
            if plan is None:
                return None
            used, rearrange = plan
            results.append(rearrange(arrays[used[0]]) if len(used) == 1 else rearrange(*[arrays[n] for n in used]))
        return results

    return compute
