"""IREE's functions, and its promises about integers."""

import re
from dataclasses import dataclass

from mlirvec.dialects.iree.attributes import lenient, numbers, row
from mlirvec.dialects.shared.functions import FUNCTION_TYPE, function_body, returned, verify_call
from mlirvec.dialects.shared.properties import SYMBOL_NAME
from mlirvec.ir.attributes import ArrayAttribute
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Body, Property
from mlirvec.ir.schema.traits import Trait


@dataclass(frozen=True, slots=True)
class Assumption:
    """What is promised of an integer, read as unsigned."""

    least: int
    most: int | None
    divisor: int

    def holds(self, number: int) -> bool:
        return self.least <= number <= (number if self.most is None else self.most) and number % self.divisor == 0

    def __str__(self) -> str:
        limits = f"at least {self.least}" if self.most is None else f"from {self.least} to {self.most}"
        return limits + f" and a multiple of {self.divisor}" * (self.divisor > 1)


def _assumption(text: str) -> Assumption:
    least, most, divisor = (next(iter(numbers(text, name)), None) for name in ("umin", "umax", "udiv"))
    return Assumption(least or 0, most, divisor or 1)


def assumptions(op: Operation) -> list[list[Assumption]]:
    """For each operand of a `util.assume.int`, those of which one holds."""
    listed = op["assumptions"].items if isinstance(op["assumptions"], ArrayAttribute) else ()
    found = [list(map(_assumption, re.findall(r"<[^<>]*>", str(each)))) for each in listed]
    return found if len(found) == len(op.results) else [[] for _ in op.results]


def _verify_call(op: Operation, target: Operation) -> None:
    verify_call(op, target, target.kind if target.has_trait(Trait.FUNCTION) else "util.func")


_SAME_VALUES = "operands*: any -> results*: =operands"

ROWS = [
    row(
        "util.func", "Defines or declares a function.", "->", "", Trait.FUNCTION, SYMBOL_NAME, FUNCTION_TYPE,
        isolated=True,
        bodies=[Body(arguments=function_body, terminators=None, yields=returned, single_block=False, arity="?")],
    ),
    row(
        "util.return", "Leaves the function with its results.", "operands*: any ->", "operands", Trait.RETURN,
        terminator=True, parents=("util.func",),
    ),
    row(
        "util.call", "Calls a function by name.", "operands*: any -> results*: any", FUNCTIONAL,
        Trait.CALL | Trait.UNIFORM, Property("callee", decoders.symbol), symbol="callee", verify_symbol=_verify_call,
    ),
    row(
        "util.assume.int", "Its operands, with a promise of the range and a divisor of each.", _SAME_VALUES, "operands",
        Trait.DETERMINED, lenient("assumptions"),
    ),
    row(
        "util.optimization_barrier", "Its operands, hidden from the compiler.", _SAME_VALUES, "operands", Trait.UNIFORM,
    ),
]  # fmt: skip
