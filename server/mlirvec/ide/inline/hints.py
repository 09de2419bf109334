"""Inlay hints: values, what is printed, the trips of loops, where the arguments come from, and instruction counts."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.base.wording import count
from mlirvec.ide.cursor import function_of, functions_in
from mlirvec.ide.gpu.descriptions import instruction_counts
from mlirvec.ide.inline.evaluation import Evaluation, Seen, Values
from mlirvec.ide.inline.inputs import Checkpoint
from mlirvec.interpreter.io.printing import show, summary
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.preview.records import Preview
from mlirvec.syntax.source import Span

_MOST_LANES = 16
_MOST_RESULTS = 8


@dataclass(frozen=True, slots=True)
class Hint:
    offset: int
    label: str


def _labelled(text: str, seen: Seen) -> str:
    remarks = [f"last of {seen.observation.visits}"] * seen.observation.varies + ["sample"] * (seen.inputs == "sample")
    return f"{text} ({', '.join(remarks)})" if remarks else text


def _results(op: Operation, evaluation: Evaluation) -> Iterator[str]:
    for value in op.results[:_MOST_RESULTS]:
        if seen := evaluation.of(value):
            name = f"{value.name} " if len(op.results) > 1 else ""
            yield _labelled(f"{name}= {summary(seen.observation.last, value.type, _MOST_LANES)}", seen)


def _printed(op: Operation, seen: Seen) -> str:
    value, type_ = seen.observation.last, op.uses()[0].type
    is_whole = op.kind == "vector.print" and value.data.size <= _MOST_LANES
    return _labelled(f"prints {show(value, type_) if is_whole else summary(value, type_, _MOST_LANES)}", seen)


def _of_op(op: Operation, evaluation: Evaluation) -> Iterator[tuple[int, str]]:
    """Yields the op's hints, with offsets in its unit."""
    if seen := evaluation.of(op):
        if op.regions:
            yield op.regions[-1].span[0] + 1, _labelled(count(int(seen.observation.last.data), "trip"), seen)
        else:
            yield op.span[1], _printed(op, seen)
    # A constant shows its value already, and the op in a mask has that of the mask.
    is_masked = op.parent is not None and op.parent.kind == "vector.mask"
    if not op.kind.lower().endswith(".constant") and not is_masked and (labels := list(_results(op, evaluation))):
        yield op.span[1], ", ".join(labels)


def _of_function(chunk: Chunk, function: Operation, evaluation: Evaluation) -> Iterator[Hint]:
    piece = chunk.placed(function).piece
    remarks = [f"with {evaluation.label}"] * (evaluation.kind != "comment" and evaluation.needs_inputs)
    remarks += ["too long to evaluate in full"] * evaluation.is_cut_short
    if remarks:
        yield Hint(piece.to_file(function.regions[0].span[0]) + 1, "; ".join(remarks))
    for op in (op for op in function.walk() if function_of(op) is function):
        yield from (Hint(piece.to_file(end - 1) + 1, label) for end, label in _of_op(op, evaluation))


def value_hints(program: Program, values: Values, view: Span, checkpoint: Checkpoint = lambda: None) -> Iterator[Hint]:
    for chunk, function in functions_in(program, view):
        found = _of_function(chunk, function, values.evaluate(program, chunk, function, checkpoint))
        yield from (hint for hint in found if view[0] <= hint.offset <= view[1])


def count_hints(program: Program, chunk: Chunk, function: Operation, preview: Preview, view: Span) -> Iterator[Hint]:
    """Yields the number of instructions of each line, at its end."""
    for line, label in sorted(instruction_counts(program, chunk, function, preview).items()):
        if view[0] <= (end := program.source.offset(line, 0) + len(program.source.line(line))) <= view[1]:
            yield Hint(end, label)
