"""Which function evaluates which op."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from mlirvec.base.op_table import OpTable

if TYPE_CHECKING:
    from mlirvec.interpreter.core.site import Site

Evaluator = Callable[..., Any]
"""Takes one argument for each operand group of the op's row: a value, a value or None, or a list of values. An op with
regions or successors gets the frame first. Returns the result if the row has just one, and else a sequence of them."""
Builder = Callable[["Site"], Evaluator]
F = TypeVar("F", bound=Callable[..., Any])

BUILDERS: OpTable[Builder] = OpTable("mlirvec.interpreter.ops", besides=["shared"])


def builds(*names: str) -> Callable[[F], F]:
    """For a function that makes an op's evaluator once, from the op's site."""

    def register(builder: F) -> F:
        for name in names:
            BUILDERS.add(name, builder)
        return builder

    return register


def evaluates(*names: str) -> Callable[[F], F]:
    """For an evaluator that takes the op's site before its other arguments."""

    def register(evaluator: F) -> F:
        builds(*names)(lambda site: partial(evaluator, site))
        return evaluator

    return register
