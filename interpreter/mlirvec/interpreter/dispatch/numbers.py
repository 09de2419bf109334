"""Computes the sizes and offsets of a dispatch ahead of its run, from its push constants."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.shared.dispatches import Dispatch, Number
from mlirvec.interpreter.core.binding import step_of
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.ir.operations import Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.faults import CannotRun, Fault
from mlirvec.numerics.lanes import as_int


class Numbers:
    """Runs only the ops that a number depends on, on a machine that no listener watches."""

    def __init__(self, chunk: Chunk, dispatch: Dispatch, bindings: Sequence[Any], constants: Sequence[Any]) -> None:
        """The lists are empty while their values are not known."""
        self._machine = Machine(chunk, RunSettings(), str)
        self._machine.bindings, self._machine.push_constants = bindings, constants
        self._frame: Frame = {each.parameter: value for each, value in zip(dispatch.bindings, bindings, strict=False)}
        self._frame |= {each.parameter: value for each, value in zip(dispatch.constants, constants, strict=False)}

    def of(self, number: Number, inputs: Mapping[Value, Value] | None = None) -> int | None:
        """None if it does not follow from what is known. `inputs` gives values that stand for others."""
        if isinstance(number, int):
            return number
        frame = dict(self._frame)
        try:
            with np.errstate(all="ignore"):
                self._compute(number, inputs or {}, frame)
            return as_int(frame[number], "a size")
        except CannotRun:
            return None

    def _compute(self, wanted: Value, inputs: Mapping[Value, Value], frame: Frame) -> None:
        pending, started = [wanted], set()
        while pending:
            value, op = pending[-1], pending[-1].op
            if value in frame:
                pending.pop()
                continue
            if value not in inputs and (not op or op.regions or op.may_write or not op.has_trait(Trait.UNIFORM)):
                raise CannotRun("this is known only as the kernel runs")
            sources = [inputs[value]] if value in inputs or not op else [use.value for use in op.uses() if use.value]
            if missing := [source for source in sources if source not in frame]:
                if value in started:
                    raise CannotRun("this depends on itself")
                started.add(value)
                pending += missing
            elif value in inputs or not op:
                frame[value] = frame[sources[0]]
            else:
                try:
                    step_of(Site(op, self._machine))(frame)
                except Fault as fault:
                    fault.op = fault.op or op
                    raise
