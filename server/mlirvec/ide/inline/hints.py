"""Inlay hints: values, what is printed, the trips of loops, where the arguments come from, and instruction counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlirvec.analysis.watching import ThreadValues
from mlirvec.base.wording import count
from mlirvec.ide.cursor import function_of, functions_in
from mlirvec.ide.gpu.descriptions import instruction_counts
from mlirvec.ide.inline.evaluation import Evaluation, Seen, Values
from mlirvec.ide.inline.inputs import Checkpoint
from mlirvec.ide.inline.remarks import remarks_on, stop_of
from mlirvec.interpreter.io.printing import show, summary
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import Type
from mlirvec.numerics.lanes import Lanes
from mlirvec.preview.records import Preview
from mlirvec.syntax.source import Span

_MOST_LANES = 16
_MOST_RESULTS = 8
_LONGEST_VALUE, _LONGEST_FOR_THREADS, _LONGEST_REMARK = 28, 36, 56
_LANES_IN_TOOLTIP, _THREADS_IN_TOOLTIP = 64, 8
_SAMPLE_MARK = "~"


@dataclass(frozen=True, slots=True)
class Hint:
    offset: int
    label: str
    tooltip: str | None = None
    """Plain text."""


def _fitting(text_of: Callable[[int], str], most: int, room: int) -> str:
    """Gives the text with as many items as fit, but at least one."""
    texts = [text_of(1)]
    while len(texts) < most and len(texts[-1]) <= 2 * room:
        texts.append(text_of(len(texts) + 1))
    return next((text for text in reversed(texts) if len(text) <= room), texts[0])


def _short(value: Lanes, type_: Type, room: int) -> str:
    whole = summary(value, type_, _MOST_LANES)
    if len(whole) <= room:
        return whole
    return _fitting(lambda lanes: summary(value, type_, lanes), min(value.data.size, _MOST_LANES), room)


def _across(threads: ThreadValues, type_: Type, wave: int) -> tuple[str, str]:
    """Gives the values from the wave's first thread on, in short and in full. Neighbours that agree are one entry."""
    runs = threads.runs_from(wave, _THREADS_IN_TOOLTIP + 1)
    parts = [f"{name}: {_short(value, type_, _LONGEST_FOR_THREADS // 3)}" for name, value in runs[:4]]

    def text_of(shown: int) -> str:
        return ", ".join(parts[:shown] + ["…"] * (shown < len(runs)))

    short = max(_fitting(text_of, len(parts), _LONGEST_FOR_THREADS), text_of(min(2, len(parts))), key=len)
    whole = [f"{name}: {summary(value, type_, _MOST_LANES)}" for name, value in runs]
    return short, "\n".join(whole[:_THREADS_IN_TOOLTIP] + ["…"] * (len(whole) > _THREADS_IN_TOOLTIP))


def _tooltip(whole: str, seen: Seen, evaluation: Evaluation) -> str:
    return "\n".join([whole, *remarks_on(seen, evaluation)])


def _suffix(seen: Seen) -> str:
    """A loop that is made of branches has no line on which to say which trip is shown."""
    found = seen.observation
    return f" (first of {found.chosen_visits})" if found.varies and found.chosen_visits > 1 else ""


def _results(op: Operation, evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    for value in op.results[:_MOST_RESULTS]:
        if seen := evaluation.of(value):
            lanes, room = seen.observation.value, _LONGEST_VALUE // min(len(op.results), 2)
            if threads := seen.differing:
                short, whole = _across(threads, value.type, evaluation.focus.wave)
            else:
                short, whole = _short(lanes, value.type, room), summary(lanes, value.type, _LANES_IN_TOOLTIP)
            name, sign = f"{value.name} " * (len(op.results) > 1), _SAMPLE_MARK if seen.inputs == "sample" else "="
            yield f"{name}{sign} {short}{_suffix(seen)}", _tooltip(name + whole, seen, evaluation)


def _marked(text: str, seen: Seen) -> str:
    return f"{_SAMPLE_MARK} " * (seen.inputs == "sample") + text + _suffix(seen)


def _printed(op: Operation, seen: Seen, evaluation: Evaluation) -> Hint:
    value, type_ = seen.observation.value, op.uses()[0].type
    text = show(value, type_) if op.kind == "vector.print" and value.data.size <= _MOST_LANES else ""
    text = text if 0 < len(text) <= _LONGEST_VALUE else _short(value, type_, _LONGEST_VALUE)
    tooltip = _tooltip(summary(value, type_, _LANES_IN_TOOLTIP), seen, evaluation)
    return Hint(op.span[1], _marked(f"prints {text}", seen), tooltip)


def _trips(loop: Operation, seen: Seen, evaluation: Evaluation) -> Hint:
    trips, chosen = evaluation.trips_of(loop) or 0, evaluation.focus.trips_in(evaluation.plan.function).get(loop, 0)
    is_open = seen.inputs and evaluation.launched and loop in evaluation.launched.unfinished
    differs = seen.threads and int(seen.threads.lanes.data.min()) < trips
    bound = "at least " if is_open else "up to " if differs else ""
    if chosen < trips and (trips > 1 or is_open):
        label = f"trip {chosen + 1} of {bound}{trips}"
    else:
        label = bound + count(trips, "trip") + f", so no trip {chosen + 1}" * bool(chosen)
    tooltip = "The values in this loop are those of one trip. The code actions on this line choose another."
    return Hint(loop.regions[-1].span[0] + 1, _marked(label, seen), tooltip if trips > 1 or chosen else None)


def _of_op(op: Operation, evaluation: Evaluation) -> Iterator[Hint]:
    """Yields the op's hints, with offsets in its unit."""
    if seen := evaluation.of(op):
        yield (_trips if op.regions else _printed)(op, seen, evaluation)
    # A constant shows its value already, and the op in a mask has that of the mask.
    is_masked = op.parent is not None and op.parent.kind == "vector.mask"
    if not op.kind.lower().endswith(".constant") and not is_masked and (found := list(_results(op, evaluation))):
        labels, tooltips = zip(*found, strict=True)
        yield Hint(op.span[1], ", ".join([*labels[:2], *["…"] * (len(labels) > 2)]), "\n".join(tooltips))


def _heading(program: Program, chunk: Chunk, evaluation: Evaluation) -> tuple[str, str]:
    """Gives what is said once for a whole function, in short and in full."""
    kind, label = evaluation.kind, evaluation.label if evaluation.needs_inputs else ""
    remarks, details = ["too long to evaluate in full"] * evaluation.is_cut_short, []
    if (launched := evaluation.launched) and (launched.seen or launched.outcome.stop):
        if launched.seen:
            kind, label = launched.outcome.kind, launched.outcome.label
        remarks = [launched.grid.block_name(evaluation.focus.block)] if launched.grid else []
        if launched.outcome.stop:
            remarks.append(stop := stop_of(program, chunk, launched.outcome))
            details.append(f"The run {stop}: {launched.outcome.reason}.")
    if label and kind != "comment":
        text = f"{_SAMPLE_MARK} " * (kind == "sample") + f"with {label}"
        is_long = len("; ".join([text, *remarks])) > _LONGEST_REMARK and kind == "sample"
        remarks.insert(0, f"{_SAMPLE_MARK} with samples" if is_long else text)
        marked = f"Values marked {_SAMPLE_MARK}" if kind == "sample" else "Values"
        details.insert(0, f"{marked} come from {label}.")
    return "; ".join(remarks), "\n".join(details)


def _of_function(program: Program, chunk: Chunk, function: Operation, evaluation: Evaluation) -> Iterator[Hint]:
    piece = chunk.placed(function).piece
    label, tooltip = _heading(program, chunk, evaluation)
    if label:
        yield Hint(piece.to_file(function.regions[0].span[0]) + 1, label, tooltip or None)
    for op in (op for op in function.walk() if function_of(op) is function):
        yield from (
            Hint(piece.to_file(each.offset - 1) + 1, each.label, each.tooltip) for each in _of_op(op, evaluation)
        )


def value_hints(program: Program, values: Values, view: Span, checkpoint: Checkpoint = lambda: None) -> Iterator[Hint]:
    for chunk, function in functions_in(program, view):
        found = _of_function(program, chunk, function, values.evaluate(program, chunk, function, checkpoint))
        yield from (hint for hint in found if view[0] <= hint.offset <= view[1])


def count_hints(program: Program, chunk: Chunk, function: Operation, preview: Preview, view: Span) -> Iterator[Hint]:
    """Yields the number of instructions of each line, at its end."""
    for line, label in sorted(instruction_counts(program, chunk, function, preview).items()):
        if view[0] <= (end := program.source.offset(line, 0) + len(program.source.line(line))) <= view[1]:
            yield Hint(end, label)
