"""What a reader must know besides a value, in the same words for hints, hover and the inspector."""

from mlirvec.ide.inline.evaluation import Evaluation, Seen
from mlirvec.ide.inline.launches import Outcome
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program


def line_of(program: Program, chunk: Chunk, op: Operation) -> int:
    """Counts from 0."""
    return program.source.line_of(chunk.locate(op, op.name_span)[0])


def stop_of(program: Program, chunk: Chunk, outcome: Outcome) -> str:
    op = outcome.stop.op if outcome.stop else None
    return f"stops at line {line_of(program, chunk, op) + 1}" if op else "does not start"


def remarks_on(seen: Seen, evaluation: Evaluation) -> list[str]:
    found, remarks = seen.observation, []
    if found.varies:
        which = "The first" if found.chosen_visits > 1 or not evaluation.focus.trips else "The chosen one"
        remarks.append(f"{which} of {found.visits} values.")
    if seen.threads and seen.threads.grid:
        block = seen.threads.grid.block_name(evaluation.focus.block)
        remarks.append(f"By thread, in {block}." if seen.differing else f"The same in all threads of {block}.")
    return remarks + [f"With {seen.label}."] * bool(seen.inputs)
