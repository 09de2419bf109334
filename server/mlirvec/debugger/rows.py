"""Values as rows of text that expand. Only the rows that are asked for are read."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mlirvec.debugger.expressions import Context
from mlirvec.debugger.terms import BadExpression, Term
from mlirvec.interpreter.core.memory import MemRef, is_freed
from mlirvec.interpreter.io.printing import exact_texts, lane_texts, show
from mlirvec.ir.operations import Value
from mlirvec.ir.types import ShapedType
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import Lanes, Struct, move

_LANES_IN_A_ROW = 16


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    text: str
    type: str = ""
    expression: str = ""
    children: "Rows | None" = None
    value: Value | None = None
    """Set if the row is a whole value of the file."""


@dataclass(frozen=True, slots=True)
class Rows:
    count: int
    row: Callable[[int, bool], Row]
    """From its number, and whether it is wanted as hex."""
    context: Context
    is_indexed: bool = False
    term: Term | None = None
    """That whose elements they are."""


def texts_of(lanes: Lanes, term: Term, as_hex: bool) -> list[str]:
    if as_hex:
        return lane_texts(lanes, term.type, as_hex)
    # NumPy writes an f16 of 2048 as 2.048e+03.
    pairs = zip(exact_texts(lanes, term.type), np.ravel(lanes.data), strict=True)
    return [(repr(float(number)) if "e+0" in text else text).removesuffix(".0") for text, number in pairs]


def text_of(term: Term, as_hex: bool = False) -> str:
    """For the one running thread. Of many lanes, only the first are read."""
    if is_freed(term.value) or not isinstance(term.value, Lanes | MemRef):
        return show(term.value, term.type, as_hex)
    room = _LANES_IN_A_ROW

    def nested(part: Term) -> str:
        nonlocal room
        if not part.shape:
            room -= 1
            return texts_of(part.lanes(), part, as_hex)[0]
        pieces: list[str] = []
        while len(pieces) < part.shape[0] and room > 0:
            pieces.append(nested(part.at(np.array([len(pieces)]))))
        room -= not pieces
        return "[" + ", ".join(pieces + ["…"] * (len(pieces) < part.shape[0])) + "]"

    try:
        return nested(term)
    except Fault as fault:
        return f"unreadable: {fault.message}"


def _subscripted(expression: str, index: int) -> str:
    return f"{expression[:-1]}, {index}]" if expression.endswith("]") else f"{expression}[{index}]"


def _children(term: Term, expression: str, context: Context) -> Rows | None:
    def element(index: int, as_hex: bool) -> Row:
        part = term.at(np.array([index]))
        type_ = "x".join([*map(str, part.shape), str(scalar_of(term.type))])
        return row_of(f"[{index}]", part, expression and _subscripted(expression, index), context, as_hex, type_)

    def member(index: int, as_hex: bool) -> Row:
        return row_of(
            f"[{index}]", Term.of(term.value.parts[index], term.value.types[index], None), "", context, as_hex
        )

    if isinstance(term.value, Struct):
        return Rows(len(term.value.parts), member, context, True)
    return Rows(term.shape[0], element, context, True, term) if term.shape and not is_freed(term.value) else None


def row_of(name: str, term: Term, expression: str, context: Context, as_hex: bool, type_: str = "") -> Row:
    if not type_:
        is_part = len(term.shape) < term.type.rank if isinstance(term.type, ShapedType) else bool(term.shape)
        type_ = "x".join([*map(str, term.shape), str(scalar_of(term.type))]) if is_part else str(term.type)
    with context.running():
        return Row(name, text_of(term, as_hex), type_, expression, _children(term, expression, context))


def _value_row(name: str, value: Value, context: Context, as_hex: bool) -> Row:
    try:
        row = row_of(name, context.term(value), value.name, context, as_hex)
    except BadExpression:
        return Row(name, "inactive", str(value.type))
    return Row(name, row.text, row.type, row.expression, row.children, value)


def value_rows(values: list[Value], context: Context) -> Rows:
    return Rows(len(values), lambda n, as_hex: _value_row(values[n].name, values[n], context, as_hex), context)


def wave_rows(values: list[Value], context: Context, wave: list[tuple[str, Context | None]]) -> Rows:
    """Each value expands to a row for each thread. An inactive thread has no context."""

    def of_thread(value: Value, number: int, as_hex: bool) -> Row:
        name, own = wave[number]
        row = _value_row(name, value, own, as_hex) if own else Row(name, "inactive")
        return Row(name, row.text, row.type, children=row.children)

    def of_value(number: int, as_hex: bool) -> Row:
        threads = Rows(len(wave), partial(of_thread, values[number]), context, True)
        first = ", ".join(threads.row(n, as_hex).text for n in range(min(len(wave), 4)))
        return Row(values[number].name, first + ", …" * (len(wave) > 4), str(values[number].type), children=threads)

    return Rows(len(values), of_value, context)


def all_lanes(term: Term, most: int) -> list[str] | None:
    """In row-major order, unless there are more than `most`."""
    if not isinstance(term.value, Lanes | MemRef) or is_freed(term.value) or math.prod(term.shape) > most:
        return None
    return texts_of(move(lambda data: data[0], term.lanes()), term, False)
