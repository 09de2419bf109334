"""Inlay hints: the value of each op that follows from constants."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.ide.values import Values
from mlirvec.interpreter.printing import summary
from mlirvec.ir.program import Program
from mlirvec.syntax.source import Span

_MOST_LANES = 16
_MOST_RESULTS = 8


@dataclass(frozen=True, slots=True)
class Hint:
    offset: int
    label: str


def value_hints(program: Program, values: Values, view: Span) -> Iterator[Hint]:
    for chunk, placed in program.units():
        start, end = placed.to_file(placed.unit.root.span)
        if end < view[0] or start > view[1]:
            continue
        for op in placed.unit.root.walk():
            offset = placed.to_file(op.span)[1]
            # A constant shows its value already.
            if not op.results or op.kind.endswith(".constant") or not view[0] <= offset <= view[1]:
                continue
            labels = []
            for value in op.results[:_MOST_RESULTS]:
                if seen := values.of(chunk, value):
                    name = f"{value.name} " if len(op.results) > 1 else ""
                    trips = f" (last of {seen.visits})" if seen.varies else ""
                    labels.append(f"{name}= {summary(seen.last, value.type, _MOST_LANES)}{trips}")
            if labels:
                yield Hint(offset, ", ".join(labels))
