"""Evaluators of IREE's functions, and of the ops that only promise or hint something."""

from typing import Any

from mlirvec.dialects.iree.codegen import HINTS, TENSOR_HINTS
from mlirvec.dialects.iree.util import assumptions
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import integers_of
from mlirvec.numerics.lanes import Lanes, as_int

evaluates("util.return", "util.optimization_barrier", threads=as_it_is)(yield_all)
builds("util.call")(lambda site: BUILDERS["func.call"](site))


@builds(*HINTS, *TENSOR_HINTS, threads=as_it_is)
def _hint(site: Site) -> Evaluator:
    return lambda source, *others: source


@builds("util.assume.int")
def _assume(site: Site) -> Evaluator:
    promises = list(zip(site.op.operands["operands"], assumptions(site.op), strict=True))

    def evaluate(values: list[Any]) -> list[Any]:
        for value, (use, choices) in zip(values, promises, strict=True):
            if choices and isinstance(value, Lanes) and not value.shape and value.poison is None:
                number = as_int(value) & integers_of(use.type).mask
                if not any(each.holds(number) for each in choices):
                    raise UndefinedBehaviour(
                        f"{use} is {number}, but is promised to be {' or '.join(map(str, choices))}"
                    )
        return values

    return evaluate
