"""The values of a document's functions. Each is worked out when it is first asked about, and kept across edits."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from mlirvec.analysis.partial import Findings, Observation, PartialRun
from mlirvec.ide.inline.eval_comments import comment_of
from mlirvec.ide.inline.inputs import BadComment, Checkpoint, Plan, given_inputs, plan_for, sample_inputs
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import UNKNOWN
from mlirvec.syntax.source import Span

_QUICK_STEPS = 1000
_QUICK_SECONDS = 0.25
_SPARE_ENTRIES = 32


@dataclass(frozen=True, slots=True)
class Seen:
    observation: Observation
    inputs: str
    """The kind of inputs that the observation rests on; empty if it holds for all arguments."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    plan: Plan
    constant: Findings
    with_inputs: Findings = field(default_factory=Findings)
    kind: str = ""
    label: str = ""
    vscale: int | None = None
    complaint: str = ""
    """What is wrong with the function's `vector-eval` comment."""

    def of(self, key: Value | Operation) -> Seen | None:
        if isinstance(key, Value) and key.type == UNKNOWN:
            return None
        # A run with inputs also knows how often a constant is reached, but only a constant needs no label.
        if found := self.constant.seen.get(key):
            return Seen(found, "")
        return Seen(found, self.kind) if (found := self.with_inputs.seen.get(key)) else None

    @property
    def is_cut_short(self) -> bool:
        return self.constant.is_cut_short or self.with_inputs.is_cut_short

    @property
    def may_report(self) -> bool:
        return bool(self.complaint or self.constant.fault or (self.kind == "comment" and self.with_inputs.fault))

    @property
    def needs_inputs(self) -> bool:
        return bool(self.with_inputs.seen.keys() - self.constant.seen.keys())

    def diagnostics(self, program: Program, chunk: Chunk) -> Iterator[Diagnostic]:
        """Yields the faults of the run. Samples give none, and those of a caller's arguments are the caller's."""
        function = self.plan.function
        comment = comment_of(program, chunk, function) if self.plan.comment is not None else None
        if comment and self.complaint:
            yield Diagnostic("eval-comment", f"this comment is not used: {self.complaint}", comment.span, "warning")
        if fault := self.constant.fault:
            yield replace(Entry(program, chunk, function).describe(fault), severity="warning")
        elif comment and self.kind == "comment" and (fault := self.with_inputs.fault):
            found = Entry(program, chunk, function).describe(fault)
            yield replace(found, severity="warning", notes=(*found.notes, Note("with these arguments", comment.span)))


class _TooSlow(Exception):
    pass


class Values:
    """Keeps the evaluations of a document. Threads may share it: at worst, two work out the same function."""

    def __init__(self, vscale: int | None = None, uses_samples: bool = True) -> None:
        self.vscale = vscale
        self.uses_samples = uses_samples
        self._evaluations: dict[Operation, Evaluation] = {}
        self._slow: Plan | None = None
        self._kept = 0

    def _known(self, plan: Plan) -> Evaluation | None:
        found = self._evaluations.get(plan.function)
        return found if found and found.plan == plan else None

    def known(self, program: Program, chunk: Chunk, function: Operation) -> Evaluation | None:
        """Gives the function's evaluation if there is one, and runs nothing."""
        return self._known(plan_for(program, chunk, function)) if function in self._evaluations else None

    def known_diagnostics(self, program: Program, view: Span) -> Iterator[Diagnostic]:
        """Yields the faults found so far. It runs nothing, and spends next to nothing on a function without any."""
        chunks = program.chunks_in(view)
        for function in [function for function, last in self._evaluations.copy().items() if last.may_report]:
            for chunk in (chunk for chunk in chunks if chunk.holds(function)):
                start, end = chunk.locate(function, function.span)
                if view[0] <= end and start <= view[1] and (current := self.known(program, chunk, function)):
                    yield from current.diagnostics(program, chunk)

    def evaluate(
        self, program: Program, chunk: Chunk, function: Operation, checkpoint: Checkpoint = lambda: None
    ) -> Evaluation:
        plan = plan_for(program, chunk, function)
        if (found := self._known(plan)) is None:
            found = self._evaluations[function] = self._run(chunk, plan, checkpoint)
            self._drop_edited(program)
        return found

    def quickly(self, program: Program, chunk: Chunk, function: Operation) -> Evaluation | None:
        """Gives the function's evaluation, or None if that is not known yet and takes more than a moment."""
        plan, ops = plan_for(program, chunk, function), iter(range(_QUICK_STEPS))
        deadline = time.thread_time() + _QUICK_SECONDS

        def count() -> None:
            if next(ops, None) is None or time.thread_time() > deadline:
                raise _TooSlow

        if (found := self._known(plan)) or plan == self._slow:
            return found
        try:
            return self.evaluate(program, chunk, function, count)
        except _TooSlow:
            self._slow = plan
            return None

    def _run(self, chunk: Chunk, plan: Plan, checkpoint: Checkpoint) -> Evaluation:
        function = plan.function
        constant = PartialRun(chunk, function, self.vscale, checkpoint).findings()
        try:
            inputs = given_inputs(chunk, plan, self.vscale, checkpoint)
        except BadComment as error:
            return Evaluation(plan, constant, vscale=self.vscale, complaint=str(error))
        if inputs is None and self.uses_samples:
            inputs = sample_inputs(chunk, function, self.vscale)
        if inputs is None:
            return Evaluation(plan, constant, vscale=self.vscale)
        found = PartialRun(chunk, function, inputs.vscale, checkpoint).findings(inputs.arguments)
        return Evaluation(plan, constant, found, inputs.kind, inputs.label, inputs.vscale)

    def _drop_edited(self, program: Program) -> None:
        """Forgets the functions that are gone. It does so only now and then, since it looks at the whole file."""
        if len(self._evaluations) > self._kept + max(_SPARE_ENTRIES, self._kept // 8):
            live = {
                each.unit_if_kept for chunk in program.chunks for each in (chunk.skeleton.reading, *chunk.functions)
            }
            self._evaluations = {
                op: each for op, each in self._evaluations.copy().items() if each.plan.units[0] in live
            }
            self._kept = len(self._evaluations)
