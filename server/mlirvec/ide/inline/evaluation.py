"""The values of a document's functions. Each is worked out when it is first asked about, and kept across edits."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mlirvec.amdgpu.targets import DEFAULT_TARGET, Target
from mlirvec.analysis.partial import Findings, Observation, PartialRun
from mlirvec.analysis.watching import ThreadValues
from mlirvec.ide.inline.eval_comments import comment_of
from mlirvec.ide.inline.focus import Focus
from mlirvec.ide.inline.inputs import BadComment, CallerRuns, Checkpoint, Plan, given_inputs, plan_for, sample_inputs
from mlirvec.ide.inline.launches import Launched, Launches, Runner
from mlirvec.ide.inline.starts import is_launched
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import UNKNOWN
from mlirvec.syntax.source import Span

_QUICK_SECONDS = 0.25
_SPARE_ENTRIES = 32


@dataclass(frozen=True, slots=True)
class Seen:
    observation: Observation
    inputs: str
    """The kind of inputs that the observation rests on; empty if it holds for all arguments."""
    label: str = ""
    """Those inputs, in words."""
    threads: ThreadValues | None = None
    """Set inside a launch, where the observation is that of the first of these threads."""

    @property
    def differing(self) -> ThreadValues | None:
        return self.threads if self.threads and not self.threads.is_uniform else None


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
    focus: Focus = field(default_factory=Focus)
    launched: Launched | None = None

    def of(self, key: Value | Operation) -> Seen | None:
        if isinstance(key, Value) and key.type == UNKNOWN:
            return None
        # A run with inputs also knows how often a constant is reached, but only a constant needs no label.
        if found := self.constant.seen.get(key):
            return Seen(found, "")
        if (launched := self.launched) and launched.seen:
            outcome = launched.outcome
            if threads := launched.seen.get(key):
                first = Observation(threads.of_row(0))
                return Seen(first, outcome.kind, outcome.label, threads if threads.grid else None)
            # Values from two sets of inputs would not fit together.
            if outcome.label != self.label:
                return None
        return Seen(found, self.kind, self.label) if (found := self.with_inputs.seen.get(key)) else None

    def trips_of(self, loop: Operation) -> int | None:
        """Gives the most that a thread was seen to make."""
        if (seen := self.of(loop)) is None:
            return None
        return int((seen.threads.lanes if seen.threads else seen.observation.value).data.max())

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
        if comment and (complaint := self.launched.outcome.complaint if self.launched else self.complaint):
            yield Diagnostic("eval-comment", f"this comment is not used: {complaint}", comment.span, "warning")
        if self.launched:
            yield from self.launched.diagnostics(program, chunk)
        if fault := self.constant.fault:
            yield replace(Entry(program, chunk, function).describe(fault), severity="warning")
        elif comment and self.kind == "comment" and (fault := self.with_inputs.fault):
            found = Entry(program, chunk, function).describe(fault)
            yield replace(found, severity="warning", notes=(*found.notes, Note("with these arguments", comment.span)))


class _TooSlow(Exception):
    pass


class Values:
    """Keeps the evaluations of a document. Threads may share it: at worst, two work out the same function."""

    def __init__(self, vscale: int | None = None, uses_samples: bool = True, target: Target = DEFAULT_TARGET) -> None:
        self.vscale = vscale
        self.uses_samples = uses_samples
        self.target = target
        self._launches = Launches()
        self._caller_runs = CallerRuns()
        self._foci: dict[tuple[int, str | None], Focus] = {}
        self._evaluations: dict[Operation, Evaluation] = {}
        self._slow: Plan | None = None
        self._kept = 0

    def focus_of(self, program: Program, chunk: Chunk, function: Operation) -> Focus:
        found = self._foci and self._foci.get((program.chunks.index(chunk), symbol_name(function)))
        return found or Focus()

    def set_focus(self, program: Program, chunk: Chunk, function: Operation, focus: Focus) -> None:
        self._foci[program.chunks.index(chunk), symbol_name(function)] = focus

    def _known(self, plan: Plan) -> Evaluation | None:
        found = self._evaluations.get(plan.function)
        return found if found and found.plan == plan else None

    def _known_at(self, plan: Plan, focus: Focus) -> Evaluation | None:
        found = self._known(plan)
        return found if found and found.focus.trips == focus.trips else None

    def _launched(self, program: Program, chunk: Chunk, function: Operation) -> Launched | None:
        """Gives the function's launch if it is known for the block and trips that are chosen now."""
        found, focus = self._launches.known(program, chunk, function), self.focus_of(program, chunk, function)
        return found if found and (found.focus.block, found.focus.trips) == (focus.block, focus.trips) else None

    def known(self, program: Program, chunk: Chunk, function: Operation) -> Evaluation | None:
        """Gives the function's evaluation if there is one, with whatever focus it had, and runs nothing."""
        found = self._known(plan_for(program, chunk, function)) if function in self._evaluations else None
        return found and replace(found, launched=self._launches.known(program, chunk, function))

    def known_diagnostics(self, program: Program, view: Span) -> Iterator[Diagnostic]:
        """Yields the faults found so far. It runs nothing, and spends next to nothing on a function without any."""
        chunks = program.chunks_in(view)
        suspects = [function for function, last in self._evaluations.copy().items() if last.may_report]
        for function in dict.fromkeys(suspects + self._launches.with_reports):
            for chunk in (chunk for chunk in chunks if chunk.holds(function)):
                start, end = chunk.locate(function, function.span)
                if view[0] <= end and start <= view[1] and (current := self.known(program, chunk, function)):
                    yield from current.diagnostics(program, chunk)

    def evaluate(
        self, program: Program, chunk: Chunk, function: Operation, checkpoint: Checkpoint = lambda: None
    ) -> Evaluation:
        """It takes in the function's launch if that is known, but starts none."""
        plan, focus = plan_for(program, chunk, function), self.focus_of(program, chunk, function)
        if (found := self._known_at(plan, focus)) is None:
            found = self._evaluations[function] = self._run(chunk, plan, focus, checkpoint)
            self._drop_edited(program)
        return replace(found, focus=focus, launched=self._launched(program, chunk, function))

    def if_known(self, program: Program, chunk: Chunk, function: Operation) -> Evaluation | None:
        """Gives what `evaluate` would, if that need run nothing."""
        found = self._known_at(plan_for(program, chunk, function), focus := self.focus_of(program, chunk, function))
        return found and replace(found, focus=focus, launched=self._launched(program, chunk, function))

    def quickly(self, program: Program, chunk: Chunk, function: Operation, steps: int) -> Evaluation | None:
        """Gives the function's evaluation, or None if that is not known yet and takes more steps, or over a moment."""
        plan, ops = plan_for(program, chunk, function), iter(range(steps))
        deadline = time.thread_time() + _QUICK_SECONDS

        def count() -> None:
            if next(ops, None) is None or time.thread_time() > deadline:
                raise _TooSlow

        if plan == self._slow and not self._known(plan):
            return None
        try:
            return self.evaluate(program, chunk, function, count)
        except _TooSlow:
            self._slow = plan
            return None

    def needs_launch(self, program: Program, chunk: Chunk, function: Operation) -> bool:
        return is_launched(chunk, function) and not self._launched(program, chunk, function)

    def runner(self, program: Program, chunk: Chunk, checked: Sequence[Diagnostic], checkpoint: Checkpoint) -> Runner:
        settings = RunSettings(self.vscale or 1, target=self.target)
        return Runner(program, chunk, settings, self.uses_samples, checked, checkpoint)

    def launch(self, runner: Runner, function: Operation) -> None:
        """Runs the function's launch, unless there is none or it is known."""
        if self.needs_launch(runner.program, runner.chunk, function):
            focus = self.focus_of(runner.program, runner.chunk, function)
            self._launches.keep(function, runner.watch(function, focus))

    def _run(self, chunk: Chunk, plan: Plan, focus: Focus, checkpoint: Checkpoint) -> Evaluation:
        function, trips = plan.function, focus.trips_in(plan.function)
        constant = PartialRun(chunk, function, self.vscale, checkpoint, trips).findings()
        plain = Evaluation(plan, constant, vscale=self.vscale, focus=focus)
        try:
            inputs = given_inputs(chunk, plan, self.vscale, checkpoint, self._caller_runs)
        except BadComment as error:
            # A kernel's comment may give bindings and sizes, so its launch is the judge.
            return plain if is_launched(chunk, function) else replace(plain, complaint=str(error))
        if inputs is None and self.uses_samples:
            inputs = sample_inputs(chunk, function, self.vscale)
        if inputs is None:
            return plain
        found = PartialRun(chunk, function, inputs.vscale, checkpoint, trips).findings(inputs.arguments)
        return replace(plain, with_inputs=found, kind=inputs.kind, label=inputs.label, vscale=inputs.vscale)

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
