"""What lies at an offset."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait
from mlirvec.syntax.source import Span


@dataclass(frozen=True, slots=True)
class Target:
    chunk: Chunk
    op: Operation
    span: Span
    """The span of the name under the cursor, in the file."""
    values: list[Value]
    """The values that the name under the cursor stands for; an op's own name has none."""


def op_at(program: Program, offset: int) -> tuple[Chunk, Operation]:
    """Gives the innermost op at the offset. Between ops at the top level, that is the implicit module."""
    chunk, placed = program.unit_at(offset)
    op: Operation = placed.unit.root
    inside = placed.piece.from_file(offset)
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


def functions_in(program: Program, view: Span) -> Iterator[tuple[Chunk, Operation]]:
    """Yields the functions with a body that reach into the view."""
    for chunk, placed in program.units(view):
        for op in (op for op in placed.unit.symbol_definitions if op.has_trait(Trait.FUNCTION) and op.region("body")):
            start, end = placed.to_file(op.span)
            if view[0] <= end and start <= view[1]:
                yield chunk, op


def function_of(op: Operation) -> Operation | None:
    """Gives the function that holds the op, or the op itself if it is one."""
    return next(
        (each for each in (op, *op.ancestors()) if each.has_trait(Trait.FUNCTION) and each.region("body")), None
    )


def function_on(program: Program, line: int) -> tuple[Chunk, Operation] | None:
    """Gives the function that has a part of this line."""
    start = program.source.offset(line, 0)
    end = start + len(program.source.line(program.source.line_of(start)))
    return next(functions_in(program, (start, end)), None)


def owner_of(value: Value) -> Operation | None:
    """Gives the op that has the value as a result, or as an argument of a region."""
    return value.op or (value.block.region.op if value.block else None)


def user_at(program: Program, offset: int) -> tuple[Chunk, Operation]:
    """Gives an op that sees the symbols which one at the offset would see."""
    chunk, op = op_at(program, offset)
    return chunk, op if op.block else next(op.children(), op)
