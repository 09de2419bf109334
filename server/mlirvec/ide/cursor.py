"""What lies at an offset."""

from dataclasses import dataclass

from mlirvec.ir.chunks import Chunk
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program import Program
from mlirvec.syntax.source import Span


@dataclass(frozen=True, slots=True)
class Target:
    chunk: Chunk
    op: Operation
    span: Span
    """In the file."""
    values: list[Value]
    """Those that the name under the cursor stands for; none on the op's own name."""


def op_at(program: Program, offset: int) -> tuple[Chunk, Operation]:
    """The innermost one; between ops at the top level, the implicit module."""
    chunk, placed = program.unit_at(offset)
    op, inside = placed.unit.root, placed.piece.from_file(offset)
    while inner := next((child for child in op.children() if child.span[0] <= inside < child.span[1]), None):
        op = inner
    return chunk, op


def target_at(program: Program, offset: int) -> Target | None:
    chunk, op = op_at(program, offset)
    placed = chunk.placed(op)
    inside = placed.piece.from_file(offset)

    def covers(span: Span) -> bool:
        return span[0] <= inside < span[1]

    if covers(op.name_span):
        return Target(chunk, op, placed.to_file(op.name_span), [])
    for use in op.uses():
        if covers(use.span) and use.value:
            return Target(chunk, op, placed.to_file(use.span), [use.value])
    defined = [value for value in op.defined_values() if value.name and covers(value.span)]
    return Target(chunk, op, placed.to_file(defined[0].span), defined) if defined else None
