"""Which function evaluates which op."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from mlirvec.base.op_table import OpTable
from mlirvec.interpreter.core.site import Site

Evaluator = Callable[..., Any]
"""Takes one argument for each operand group of the op's row: a value, a value or None, or a list of values. An op with
regions gets the frame first. Returns the result if the row has just one, and else a sequence of them."""
Builder = Callable[[Site], Evaluator]
ThreadForm = Callable[[Site, Evaluator], Evaluator]
"""From an op's ordinary evaluator to one that runs it for all running threads. `launch/forms.py` has the usual ones."""
F = TypeVar("F", bound=Callable[..., Any])

BUILDERS: OpTable[Builder] = OpTable("mlirvec.interpreter.ops", besides=["shared"])


@dataclass(frozen=True, slots=True)
class WithThreadForm:
    """An evaluator that brings its form along, so that an op which stands for another gets both."""

    ordinary: Evaluator
    form: ThreadForm
    site: Site

    def __call__(self, *operands: Any) -> Any:
        return self.ordinary(*operands)


def with_form(site: Site, ordinary: Evaluator, form: ThreadForm | None) -> Evaluator:
    return WithThreadForm(ordinary, form, site) if form else ordinary


def builds(*names: str, threads: ThreadForm | None = None) -> Callable[[F], F]:
    """For a function that makes an op's evaluator once, from the op's site."""

    def register(builder: F) -> F:
        for name in names:
            BUILDERS.add(name, lambda site: with_form(site, builder(site), threads))
        return builder

    return register


def evaluates(*names: str, threads: ThreadForm | None = None) -> Callable[[F], F]:
    """For an evaluator that takes the op's site before its other arguments."""

    def register(evaluator: F) -> F:
        builds(*names, threads=threads)(lambda site: partial(evaluator, site))
        return evaluator

    return register
