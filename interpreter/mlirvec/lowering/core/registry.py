"""Which function lowers which op. A dialect's module is imported when its first op is asked for."""

from collections.abc import Callable
from typing import Any, TypeVar

from mlirvec.base.op_table import OpTable

F = TypeVar("F", bound=Callable[..., Any])
LOWERINGS: OpTable[Callable[..., Any]] = OpTable("mlirvec.lowering.ops", besides=["shared"])
"""Each takes the op's site, then one argument for each operand group, as an evaluator does: `Rows`, a `View`, None or a
list. It returns the result if the row has just one, and else a sequence; a `Reg` will do for a value of one row. A
terminator returns what it passes out of its region, or None if it has left the block in another way."""


def lowers(*names: str) -> Callable[[F], F]:
    def register(lowering: F) -> F:
        for name in names:
            LOWERINGS.add(name, lowering)
        return lowering

    return register
