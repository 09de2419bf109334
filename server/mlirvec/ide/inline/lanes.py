"""All that is known about each lane of the value under the cursor, for an inspector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mlirvec.amdgpu import targets
from mlirvec.amdgpu.matrix.drawing import UNCONFIRMED, as_data
from mlirvec.amdgpu.matrix.fitting import verdict
from mlirvec.analysis.provenance import MOST_LANES, Provenance, provenance
from mlirvec.analysis.watching import ThreadValues
from mlirvec.base.wording import joined
from mlirvec.dialects.vector.compute import masked_op
from mlirvec.ide.cursor import Target, function_of, owner_of, target_at
from mlirvec.ide.inline.evaluation import Evaluation, Seen, Values
from mlirvec.ide.inline.inputs import Checkpoint
from mlirvec.ide.inline.launches import Outcome, Runner
from mlirvec.ide.inline.pickers import Picker, pickers_at
from mlirvec.ide.inline.remarks import line_of, remarks_on, stop_of
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.io.printing import lane_texts
from mlirvec.interpreter.launch.threads import place_in
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import MemRefType, VectorType

_MOST_CELLS = 4 * MOST_LANES
_TOO_LARGE = f"Only up to {MOST_LANES:,} lanes are drawn."


@dataclass(frozen=True, slots=True)
class ThreadRow:
    number: int
    """In its block."""
    id: list[int]
    values: list[str] | None
    """None if the thread does not run the op."""


@dataclass(frozen=True, slots=True)
class LastWrite:
    thread: int
    wave: int
    block: list[int]
    line: int


@dataclass(frozen=True, slots=True)
class BufferView:
    origin: tuple[int, ...]
    """The indices of the first element that is drawn."""
    writers: list[LastWrite | None]


@dataclass(frozen=True, slots=True)
class LaneView:
    name: str
    type: str
    shape: tuple[int, ...] = ()
    values: list[str] | None = None
    sources: list[str] | None = None
    masked: list[bool] | None = None
    note: str = ""
    layout: dict[str, Any] | None = None
    """The lane layout of the matrix instruction that fits the op."""
    threads: list[ThreadRow] | None = None
    buffer: BufferView | None = None
    pickers: list[Picker] = field(default_factory=list)


def _origins(chunk: Chunk, value: Value, vscale: int) -> Provenance | None:
    if (op := value.op) is None:
        return None
    maker = (masked_op(op) if op.kind == "vector.mask" and not op.broken else None) or op
    moves = [each for each in provenance(chunk, maker, RunSettings(vscale)) if not each.is_write]
    return moves[place] if (place := op.results.index(value)) < len(moves) else None


def _sources(moved: Provenance, seen: Seen | None) -> list[str] | None:
    """A lane that the run did not read from memory comes from the padding."""
    if not moved.caveat or not moved.fallbacks or seen is None:
        return moved.places
    idle = [each for each in (seen.observation.masked_off, seen.observation.padded) if each is not None]
    if not idle or idle[0].shape != moved.shape:
        return None
    pairs = enumerate(zip(moved.places, moved.fallbacks, strict=True))
    return [fallback if any(each.flat[lane] for each in idle) else place for lane, (place, fallback) in pairs]


def _thread_rows(value: Value, threads: ThreadValues, wave: int) -> list[ThreadRow]:
    grid, rows = threads.grid, {int(threads.numbers[row]): row for row in threads.rows_in_wave(wave)}
    assert grid
    numbers = range(wave * grid.wave_size, min((wave + 1) * grid.wave_size, grid.block_size))
    return [
        ThreadRow(
            number,
            list(map(int, place_in(grid.threads, number))),
            lane_texts(threads.of_row(rows[number]), value.type, signed_index=True) if number in rows else None,
        )
        for number in numbers[: _MOST_CELLS // max(math.prod(threads.lanes.shape[1:]), 1)]
    ]


def _stop(runner: Runner, outcome: Outcome) -> str:
    return f"The run {stop_of(runner.program, runner.chunk, outcome)}: {outcome.reason}." if outcome.stop else ""


def _why_unknown(runner: Runner, evaluation: Evaluation | None) -> str:
    if evaluation and (launched := evaluation.launched) and (launched.seen or launched.outcome.stop):
        return _stop(runner, launched.outcome) or "The value was not seen in this block and trip, or is too large."
    return "The value does not follow from constants, or the chosen trip does not compute it."


def _value_view(runner: Runner, evaluation: Evaluation | None, value: Value) -> LaneView:
    view, found = LaneView(value.name, str(value.type)), evaluation.of(value) if evaluation else None
    seen = found.observation if found else None
    vscale = (evaluation and evaluation.vscale) or runner.settings.vscale
    if seen and math.prod(seen.value.shape) > MOST_LANES:
        return replace(view, note=_TOO_LARGE)
    moved, threads = _origins(runner.chunk, value, vscale), found.differing if found else None
    notes = [
        *(remarks_on(found, evaluation) if found and evaluation else [_why_unknown(runner, evaluation)]),
        f"Any {moved.caveat}." if moved and moved.caveat else "",
        f"At a vscale of {vscale}." if isinstance(value.type, VectorType) and value.type.is_scalable else "",
    ]
    return replace(
        view,
        shape=seen.value.shape if seen else moved.shape if moved else (),
        values=lane_texts(seen.value, value.type, signed_index=True) if seen and not threads else None,
        sources=_sources(moved, found) if moved else None,
        masked=seen.masked_off.ravel().tolist() if seen and seen.masked_off is not None else None,
        note=" ".join(filter(None, notes)),
        threads=_thread_rows(value, threads, evaluation.focus.wave) if threads and evaluation else None,
    )


def _buffer_view(runner: Runner, evaluation: Evaluation, op: Operation, memref: Value) -> LaneView:
    program, chunk, view = runner.program, runner.chunk, LaneView(memref.name, str(memref.type))
    state, outcome = runner.buffer_at(evaluation.plan.function, evaluation.focus, op, memref)
    if state is None:
        return replace(view, note=_stop(runner, outcome) or "Its elements do not follow from constants.")
    lines = {op: line_of(program, chunk, op) for op in {each.op for each in state.writers if each}}
    writers = [
        None
        if each is None
        else LastWrite(
            each.thread,
            each.thread // each.grid.wave_size,
            list(map(int, place_in(each.grid.blocks, each.block))),
            lines[each.op],
        )
        for each in state.writers
    ]
    notes = [
        f"As it is when the run stops: {outcome.reason}."
        if state.stopped_at
        else f"As it is after line {line_of(program, chunk, op) + 1}.",
        f"A part of its {joined(state.whole).replace(', ', 'x')} elements." * (state.whole != state.contents.shape),
        f"With {outcome.label}.",
    ]
    texts = lane_texts(state.contents, memref.type, signed_index=True)
    buffer = BufferView(state.origin, writers)
    return replace(view, shape=state.contents.shape, values=texts, note=" ".join(filter(None, notes)), buffer=buffer)


def _moment(target: Target, memref: Value) -> Operation:
    """A use shows a buffer after its op, and its definition at the end of the code that sees it."""
    if target.values and any(use.value is memref for use in target.op.uses()):
        return target.op
    block = memref.op.block if memref.op else memref.block
    ends = [each.ops[-1] for each in block.region.blocks if each.ops] if block else []
    return next((op for op in ends if not op.successors), target.op)


def _view(runner: Runner, values: Values, target: Target, value: Value) -> LaneView:
    program, chunk = runner.program, runner.chunk
    if (function := function_of(target.op)) is None:
        return _value_view(runner, None, value)
    evaluation = values.evaluate(program, chunk, function, runner.checkpoint)
    if isinstance(value.type, MemRefType):
        view, loops = _buffer_view(runner, evaluation, op := _moment(target, value), value), list(op.ancestors())
    else:
        view, owner = _value_view(runner, evaluation, value), owner_of(value) or target.op
        loops = [*([] if value.op else [owner]), *owner.ancestors()]
    return replace(view, pickers=pickers_at(program, chunk, evaluation, loops, has_waves=view.threads is not None))


def lanes_at(
    program: Program, values: Values, offset: int, gpu: targets.Target, checkpoint: Checkpoint = lambda: None,
    checked: Sequence[Diagnostic] = (),
) -> LaneView | None:  # fmt: skip
    """Describes the value whose name is at the offset or just before it. An op's name stands for its first result."""
    target = target_at(program, offset) or target_at(program, max(offset - 1, 0))
    if target is None or not (candidates := target.values or target.op.results):
        return None
    view = _view(values.runner(program, target.chunk, checked, checkpoint), values, target, candidates[0])
    if (fit := verdict(target.op, gpu)) is None:
        return view
    caveat = UNCONFIRMED if fit.instruction and not fit.instruction.is_confirmed else ""
    note = " ".join(filter(None, [view.note, f"Matrix cores of {gpu.name}: {fit.text}.", caveat]))
    return replace(view, note=note, layout=as_data(fit.instruction) if fit.instruction else None)
