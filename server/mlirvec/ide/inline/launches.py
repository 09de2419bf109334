"""Full runs within a budget, for what partial evaluation cannot tell: the values of threads, races and buffers."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from mlirvec.analysis.watching import Focused, ThreadValues, Watch
from mlirvec.analysis.writers import BufferProbe, BufferState, Taken
from mlirvec.ide.dependencies import placed_behind
from mlirvec.ide.inline.focus import Focus
from mlirvec.ide.inline.inputs import BadComment, Checkpoint
from mlirvec.ide.inline.starts import Start, begin, starts_for
from mlirvec.interpreter.core.budget import Checkpoints
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.launch.threads import Grid
from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.numerics.faults import AssertionFailed, CannotRun, Fault, LimitReached, UndefinedBehaviour

L = TypeVar("L", bound=Focused)

# Of this thread's processor time, so that a busy machine shows the same values.
_MOST_SECONDS = 4
_MOST_MEMORY = 256 << 20
_MOST_DEPTH = 20
_MOST_KEPT = 8


@dataclass(frozen=True, slots=True)
class Outcome:
    kind: str = ""
    label: str = ""
    """What the inputs were."""
    stop: Fault | None = None
    is_proven: bool = False
    """Whether the stop is a fault of the program."""
    complaint: str = ""
    """What is wrong with the function's `vector-eval` comment."""

    @property
    def reason(self) -> str:
        """Why the run stopped. The limits of the command line are not those of the editor."""
        return self.stop.message.partition("; --max")[0] if self.stop else ""


@dataclass(frozen=True, slots=True)
class Launched:
    starts: tuple[Start, ...]
    focus: Focus
    outcome: Outcome
    grid: Grid | None = None
    seen: dict[Value | Operation, ThreadValues] = field(default_factory=dict)
    unfinished: frozenset[Operation] = frozenset()

    def diagnostics(self, program: Program, chunk: Chunk) -> Iterator[Diagnostic]:
        if self.outcome.stop and self.outcome.is_proven:
            found = Entry(program, chunk, self.starts[-1].function).describe(self.outcome.stop)
            inputs = [Note(f"with {self.outcome.label}", None)] * (self.outcome.kind != "caller")
            yield replace(found, severity="warning", notes=(*found.notes, *inputs))


def _bare(fault: Fault) -> Fault:
    """Gives a new one, since the traceback of the old holds all frames."""
    bare = type(fault)(fault.message)
    bare.op, bare.callers, bare.notes = fault.op, fault.callers, fault.notes
    return bare


@dataclass(frozen=True, slots=True)
class Runner:
    program: Program
    chunk: Chunk
    settings: RunSettings
    uses_samples: bool
    checked: Sequence[Diagnostic]
    checkpoint: Checkpoint

    def _has_errors(self, function: Operation) -> bool:
        own = {placed.unit for placed in placed_behind(self.chunk, function)}
        start, end = self.chunk.span
        errors = (each.span[0] for each in self.checked if each.severity == "error" and start <= each.span[0] <= end)
        return function.broken or any(self.program.unit_at(offset)[1].unit in own for offset in errors)

    def _attempt(self, start: Start, listener: Focused) -> Outcome:
        deadline, started = time.thread_time() + _MOST_SECONDS, None

        def check() -> None:
            self.checkpoint()
            if time.thread_time() > deadline:
                raise LimitReached(f"the run has taken {_MOST_SECONDS} seconds, which is the limit in the background")

        if self._has_errors(start.function):
            return Outcome()
        settings = replace(self.settings, max_steps=0, max_depth=_MOST_DEPTH, max_memory=_MOST_MEMORY)
        try:
            entry = Entry(self.program, self.chunk, start.function)
            started = begin(entry, start.comment, settings, [listener, Checkpoints(check)])
            if started.kind == "sample" and not self.uses_samples:
                return Outcome()
            with suppress(Taken):
                run(started.site, started.arguments)
        except BadComment as error:
            return Outcome(complaint=str(error))
        except Fault as fault:
            if started is None:
                return Outcome(stop=_bare(fault))
            is_proven = isinstance(fault, UndefinedBehaviour | AssertionFailed) and started.proves(fault)
            return Outcome(started.kind, started.label, _bare(fault), is_proven)
        return Outcome(started.kind, started.label)

    def _run(self, starts: Sequence[Start], make: Callable[[], L]) -> tuple[L, Outcome]:
        """Tries each start until one gets to the function."""
        for start in starts:
            outcome = self._attempt(start, listener := make())
            if listener.is_reached:
                break
        return listener, outcome

    def watch(self, function: Operation, focus: Focus) -> Launched:
        starts = starts_for(self.program, self.chunk, function)
        watch, outcome = self._run(starts, lambda: Watch(function, focus.block, focus.trips_in(function)))
        return Launched(starts, focus, outcome, watch.grid, watch.seen, frozenset(watch.unfinished))

    def buffer_at(
        self, function: Operation, focus: Focus, op: Operation, memref: Value
    ) -> tuple[BufferState | None, Outcome]:
        starts = starts_for(self.program, self.chunk, function)
        probe, outcome = self._run(
            starts, lambda: BufferProbe(function, op, memref, focus.block, focus.trips_in(function))
        )
        if probe.state is None and outcome.stop is None and probe.is_reached:
            outcome = replace(outcome, stop=CannotRun("the run does not come here in this block and trip"))
        return probe.state, outcome


class Launches:
    """Holds the latest launches of a document. Threads may share it: at worst, a launch is run again."""

    def __init__(self) -> None:
        self._kept: dict[Operation, Launched] = {}

    def known(self, program: Program, chunk: Chunk, function: Operation) -> Launched | None:
        """Gives the function's launch, with whatever focus it had."""
        found = self._kept.get(function)
        return found if found and found.starts == starts_for(program, chunk, function) else None

    def keep(self, function: Operation, launched: Launched) -> None:
        others = [each for each in self._kept.items() if each[0] is not function]
        self._kept = dict([*others[1 - _MOST_KEPT :], (function, launched)])

    @property
    def with_reports(self) -> list[Operation]:
        return [function for function, each in self._kept.items() if each.outcome.is_proven or each.outcome.complaint]
