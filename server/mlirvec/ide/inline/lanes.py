"""All that is known about each lane of the value under the cursor, for an inspector."""

import math
from dataclasses import dataclass, replace
from typing import Any

from mlirvec.amdgpu import targets
from mlirvec.amdgpu.matrix.drawing import UNCONFIRMED, as_data
from mlirvec.amdgpu.matrix.fitting import verdict
from mlirvec.analysis.provenance import MOST_LANES, provenance
from mlirvec.ide.cursor import Target, function_of, target_at
from mlirvec.ide.inline.evaluation import Values
from mlirvec.ide.inline.inputs import Checkpoint
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.io.printing import lane_texts
from mlirvec.ir.operations import Value
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import VectorType


@dataclass(frozen=True, slots=True)
class LaneView:
    name: str
    type: str
    shape: tuple[int, ...]
    values: list[str] | None
    sources: list[str] | None
    masked: list[bool] | None
    note: str
    layout: dict[str, Any] | None = None
    """The lane layout of the matrix instruction that fits the op."""


def _view(program: Program, values: Values, target: Target, value: Value, checkpoint: Checkpoint) -> LaneView:
    function = function_of(target.op)
    evaluation = values.evaluate(program, target.chunk, function, checkpoint) if function else None
    found = evaluation.of(value) if evaluation else None
    seen = found.observation if found else None
    vscale = (evaluation.vscale if evaluation else values.vscale) or 1
    if seen and math.prod(seen.last.shape) > MOST_LANES:
        return LaneView(
            value.name, str(value.type), (), None, None, None, f"Only up to {MOST_LANES:,} lanes are drawn."
        )
    moves = provenance(target.chunk, value.op, RunSettings(vscale)) if value.op else []
    moved = next((each for each in moves if each.value == value.name and not each.is_write), None)
    notes = [
        "The value does not follow from constants." if seen is None else "",
        f"The last of {seen.visits} values." if seen and seen.varies else "",
        f"With {evaluation.label}." if evaluation and found and found.inputs else "",
        f"Any {moved.caveat}." if moved and moved.caveat else "",
        f"At a vscale of {vscale}." if isinstance(value.type, VectorType) and value.type.is_scalable else "",
    ]
    return LaneView(
        value.name,
        str(value.type),
        seen.last.shape if seen else moved.shape if moved else (),
        lane_texts(seen.last, value.type, signed_index=True) if seen else None,
        moved.places if moved else None,
        seen.masked_off.ravel().tolist() if seen and seen.masked_off is not None else None,
        " ".join(filter(None, notes)),
    )


def lanes_at(
    program: Program, values: Values, offset: int, gpu: targets.Target, checkpoint: Checkpoint = lambda: None
) -> LaneView | None:
    """Describes the value whose name is at the offset or just before it. An op's name stands for its first result."""
    target = target_at(program, offset) or target_at(program, max(offset - 1, 0))
    if target is None or not (candidates := target.values or target.op.results):
        return None
    view = _view(program, values, target, candidates[0], checkpoint)
    if (fit := verdict(target.op, gpu)) is None:
        return view
    caveat = UNCONFIRMED if fit.instruction and not fit.instruction.is_confirmed else ""
    note = " ".join(filter(None, [view.note, f"Matrix cores of {gpu.name}: {fit.text}.", caveat]))
    return replace(view, note=note, layout=as_data(fit.instruction) if fit.instruction else None)
