"""The choices of block, wave and trip that apply at a place, and making one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mlirvec.ide.cursor import function_on
from mlirvec.ide.inline.evaluation import Evaluation, Values
from mlirvec.ide.inline.focus import Axis, loops_of
from mlirvec.ide.inline.remarks import line_of
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait


@dataclass(frozen=True, slots=True)
class Picker:
    kind: Axis
    line: int
    """Of the loop, or else of the function. Like the next, it counts from 0."""
    chosen: int
    count: int


def pickers_at(
    program: Program, chunk: Chunk, evaluation: Evaluation, around: Sequence[Operation], has_waves: bool
) -> list[Picker]:
    """`around` has the ops that hold the place, the innermost first. A choice among fewer than two is left out."""
    function, focus, found = evaluation.plan.function, evaluation.focus, []
    if grid := evaluation.launched and evaluation.launched.grid:
        line = line_of(program, chunk, function)
        found.append(Picker("block", line, focus.block, math.prod(grid.blocks)))
        found += [Picker("wave", line, focus.wave, grid.waves)] * has_waves
    for loop in (op for op in reversed(around) if op.has_trait(Trait.LOOP)):
        chosen = focus.trips_in(function).get(loop, 0)
        found.append(Picker("trip", line_of(program, chunk, loop), chosen, evaluation.trips_of(loop) or 0))
    return [each for each in found if each.count > 1 or each.chosen]


def _loops_on(program: Program, chunk: Chunk, function: Operation, line: int) -> list[Operation]:
    return [loop for loop in loops_of(function) if line_of(program, chunk, loop) == line][:1]


def pickers_on(program: Program, values: Values, line: int) -> list[Picker]:
    """Gives those of the function or loop that starts on the line, as far as they are known without a run."""
    if (found := function_on(program, line)) is None or (evaluation := values.known(program, *found)) is None:
        return []
    evaluation = replace(evaluation, focus=values.focus_of(program, *found))
    pickers = pickers_at(program, found[0], evaluation, _loops_on(program, *found, line), has_waves=True)
    return [each for each in pickers if each.line == line]


def choose(program: Program, values: Values, line: int, kind: Axis, number: int) -> bool:
    """Tells whether the line has a function, or for a trip the start of a loop."""
    if (found := function_on(program, line)) is None:
        return False
    focus = values.focus_of(program, *found)
    if kind != "trip":
        focus = replace(focus, block=number) if kind == "block" else replace(focus, wave=number)
    elif loops := _loops_on(program, *found, line):
        focus = focus.with_trip(found[1], loops[0], number)
    else:
        return False
    values.set_focus(program, *found, focus)
    return True
