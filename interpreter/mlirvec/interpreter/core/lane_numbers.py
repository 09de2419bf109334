"""An op that only moves lanes tells where each goes if it is run on their numbers."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from mlirvec.interpreter.core.site import Site
from mlirvec.ir.operations import Use
from mlirvec.numerics.lanes import Lanes

POSITIONS = ("position", "input_shape", "output_shape")
"""The groups of operands that say where lanes go, and that hold none of them."""


def numbered_operands(site: Site, positions: Iterable[Lanes]) -> tuple[list[Use], list[Any]]:
    """The operands through whose lanes the numbers count, and the arguments for the op's evaluator."""
    op, remaining, first = site.op, iter(positions), 0
    assert op.row
    sources: list[Use] = []
    arguments: list[Any] = []
    for group in op.row.operands:
        uses, values = op.operands[group.name], []
        if group.name in POSITIONS:
            values = [next(remaining) for _ in uses]
        else:
            for shape in (site.shape(use.type) for use in uses):
                values.append(Lanes(np.arange(first, first := first + math.prod(shape)).reshape(shape)))
            sources += uses
        arguments.append(values if group.arity == "*" else values[0] if values else None)
    return sources, arguments
