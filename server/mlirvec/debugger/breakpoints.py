"""Breakpoints, bound to the ops and values of a file."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlirvec.debugger.expressions import Context, Expression
from mlirvec.debugger.places import first_op_of, in_scope, op_from_line
from mlirvec.debugger.rows import text_of
from mlirvec.debugger.terms import BadExpression
from mlirvec.debugger.wishes import Breakpoint
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.launch.varying import Stacked
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import FloatType
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import Array, Lanes

_HIT_CONDITION = re.compile(r"\s*(==?|>=?|<=?|%|)\s*(\d{1,18})\s*")
_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    ">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le,
    "%": lambda hits, number: number > 0 and hits % number == 0,
}  # fmt: skip
FILTERS = {"nan": "a NaN", "infinity": "an infinity", "poison": "poison"}


def hit_test(text: str) -> Callable[[int], bool]:
    if not (found := _HIT_CONDITION.fullmatch(text)):
        raise BadExpression(f"cannot read the hit count `{text[:40]}`; write it like 5, >= 5 or % 5")
    relation, number = _RELATIONS.get(found[1], operator.eq), int(found[2])
    return lambda hits: relation(hits, number)


@dataclass(frozen=True, slots=True)
class Bound:
    wish: Breakpoint
    op: Operation
    condition: Expression | None
    message: list[str | Expression]

    def logged(self, context: Context) -> str:
        with context.running():
            return "".join(part if isinstance(part, str) else text_of(part.evaluate(context)) for part in self.message)


def bind(entry: Entry, wish: Breakpoint) -> Bound:
    """Of a line or a function. Raises `BadExpression` with the reason."""
    if isinstance(wish.where, int):
        op, absence = op_from_line(entry, wish.where), f"this line is in no function of the module of @{entry.name}"
    else:
        op, absence = first_op_of(entry, str(wish.where)), f"there is no function {wish.where} with a body"
    if op is None:
        raise BadExpression(absence)
    if wish.hit_condition:
        hit_test(wish.hit_condition)
    scope, parts = in_scope(op), re.split(r"\{([^{}]*)\}", wish.log_message)
    message = [Expression(part, scope) if number % 2 else part for number, part in enumerate(parts)]
    return Bound(wish, op, Expression(wish.condition, scope) if wish.condition else None, message)


def _rows_with(kind: str, value: Value | None, context: Context) -> Array:
    """For each thread, or once for all, whether a lane is of that kind."""
    found = context.frame.get(value)
    lanes = found.lanes if isinstance(found, Stacked) else found
    if not value or not isinstance(lanes, Lanes):
        return np.zeros(1, bool)
    if kind == "poison":
        marked = lanes.poison_mask()
    elif isinstance(scalar_of(value.type), FloatType):
        marked = (np.isnan if kind == "nan" else np.isinf)(widened(lanes.data)) & ~lanes.poison_mask()
    else:
        return np.zeros(1, bool)
    if not isinstance(found, Stacked) or not context.threads:
        return np.atleast_1d(marked.any())
    return np.asarray(marked.reshape(len(marked), -1).any(axis=1))[found.threads.rows_of(context.threads)]


def arising(kind: str, op: Operation, context: Context) -> int | None:
    """The row of the first thread in which the op, which has run, gave such a lane without being given one."""
    for result in op.results:
        if (rows := _rows_with(kind, result, context)).any():
            for use in op.uses():
                rows = rows & ~_rows_with(kind, use.value, context)
            if rows.any():
                return int(rows.argmax())
    return None
