"""What the evaluators of all ops that work lane by lane have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.dialects.index import COUNTERPARTS
from mlirvec.interpreter.core.registry import Evaluator, builds
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.types import TensorType
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.floats import widened
from mlirvec.numerics.lanes import Lanes


def elementwise(*names: str) -> Callable[[Callable[[Site], Evaluator]], None]:
    """Registers a builder, and adds the checks that all lanewise ops share."""

    def register(builder: Callable[[Site], Evaluator]) -> None:
        builds(*names)(lambda site: _with_assumptions(site, with_shape_check(site, builder(site))))

    return register


def short_name(site: Site) -> str:
    return COUNTERPARTS.get(site.op.kind, site.op.kind).partition(".")[2]


def with_shape_check(site: Site, evaluate: Evaluator) -> Evaluator:
    is_tensor = [isinstance(use.type, TensorType) for use in site.op.uses()]
    if sum(is_tensor) < 2:
        return evaluate

    def checked(*operands: Lanes) -> Any:
        first, *others = (operand.shape for operand, counts in zip(operands, is_tensor, strict=True) if counts)
        if different := [shape for shape in others if shape != first]:
            raise UndefinedBehaviour(f"the operands have different shapes: {list(first)} and {list(different[0])}")
        return evaluate(*operands)

    return checked


def ruled_out(site: Site) -> list[np.ufunc]:
    """The tests for the floats that the op's `nnan` and `ninf` promise not to meet."""
    flags = site.op.properties.get("fastmath", ())
    return [test for flag, test in (("nnan", np.isnan), ("ninf", np.isinf)) if flag in flags or "fast" in flags]


def _with_assumptions(site: Site, evaluate: Evaluator) -> Evaluator:
    """With `nnan` or `ninf`, such an operand or result makes the lane poison."""
    tests = ruled_out(site)
    if not tests or len(site.op.results) != 1:
        return evaluate

    def assuming(*operands: Lanes) -> Lanes:
        result: Lanes = evaluate(*operands)
        for value in (*operands, result):
            for test in tests:
                result = result.poisoned(test(widened(value.data)))
        return result

    return assuming
