"""What the terminators and loops of all dialects do alike."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlirvec.interpreter.core.registry import Evaluator, ThreadForm
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    decided_by,
    each_alone,
)
from mlirvec.interpreter.launch.loops import step_message
from mlirvec.interpreter.launch.threads import running_threads
from mlirvec.interpreter.launch.varying import (
    agreeing,
)
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.lanes import (
    Lanes,
    index_value,
)


def yield_all(site: Site, values: list[Any]) -> list[Any]:
    return values


def yield_one(site: Site, value: Any) -> list[Any]:
    return [value]


def trips(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise UndefinedBehaviour(step_message(step))
    return range(lower, upper, step)


def points(ranges: Sequence[range]) -> Iterator[list[Lanes]]:
    """Row-major, and lazy: `itertools.product` would first copy each range."""
    if not ranges:
        yield []
        return
    for first in ranges[0] if all(ranges) else ():
        for rest in points(ranges[1:]):
            yield [index_value(first), *rest]


def parallel_form(*bounds: int) -> ThreadForm:
    """For a parallel loop with these operands as its bounds. The running threads go through its iterations together."""

    def form(site: Site, ordinary: Evaluator) -> Evaluator:
        alone = each_alone(site, ordinary)

        def evaluate(*operands: Any) -> Any:
            groups = agreeing(running_threads(site), [operands[place] for place in bounds])
            return alone(*operands) if len(groups) > 1 else decided_by(*bounds)(site, ordinary)(*operands)

        return evaluate

    return form
