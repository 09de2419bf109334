"""Where a function's arguments come from: its comment, a caller, or samples."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from mlirvec.analysis.calls import Arguments, FirstCalls
from mlirvec.analysis.partial import MOST_DEPTH, PartialRun
from mlirvec.base.wording import count, joined
from mlirvec.dialects.shared.compilers import dispatch_of
from mlirvec.ide.dependencies import callers_of, placed_behind
from mlirvec.ide.inline.eval_comments import comment_of, read_options
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.dispatch.arguments import WrongArgument, parameters_of, read_all
from mlirvec.interpreter.io.arguments import parse_argument, samples
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.program.units import Unit
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Lanes

Checkpoint = Callable[[], None]
"""Called before each op of a run. It may wait, or raise to cancel the run."""

InputKind = Literal["comment", "caller", "sample"]

_MOST_CALLERS = 2
_LONGEST_CHAIN = 2
_KEPT_RUNS = 2


@dataclass(frozen=True, slots=True)
class Plan:
    """All that a function's evaluation depends on. Equal plans give equal results, in any version of the text."""

    function: Operation
    units: tuple[Unit, ...]
    comment: str | None
    callers: tuple["Plan", ...]


@dataclass(frozen=True, slots=True)
class Inputs:
    kind: InputKind
    label: str
    arguments: Arguments
    vscale: int | None


class BadComment(ValueError):
    pass


_PLANS: WeakKeyDictionary[Chunk, dict[tuple[Operation, int], Plan]] = WeakKeyDictionary()
"""A caller's plan is part of that of each of its callees."""


def plan_for(program: Program, chunk: Chunk, function: Operation, chain: int = _LONGEST_CHAIN) -> Plan:
    plans = _PLANS.setdefault(chunk, {})
    if (function, chain) not in plans:
        plans[function, chain] = _new_plan(program, chunk, function, chain)
    return plans[function, chain]


def _new_plan(program: Program, chunk: Chunk, function: Operation, chain: int) -> Plan:
    comment = comment_of(program, chunk, function)
    needs_callers = chain and comment is None and not function.broken and function["function_type"].inputs
    callers = callers_of(program, chunk, function)[:_MOST_CALLERS] if needs_callers else []
    plans = tuple(plan_for(program, chunk, caller, chain - 1) for caller in callers)
    units = tuple(placed.unit for placed in placed_behind(chunk, function, MOST_DEPTH))
    return Plan(function, units, comment.text if comment else None, plans)


def _read(site: Site, text: str, type_: Type) -> Lanes | MemRef:
    try:
        return parse_argument(site, text, type_)
    except Fault as error:
        # The limits of the command line are not those of the editor.
        raise ValueError(str(error).partition("; --max")[0]) from None


def _parse(site: Site, texts: list[str]) -> list[Lanes | MemRef | None]:
    try:
        return read_all(site, texts, _read)
    except WrongArgument as error:
        raise ValueError(f"--arg {texts[error.place][:40]} does not suit {error.parameter.name}: {error}") from None


def _from_comment(chunk: Chunk, function: Operation, comment: str, vscale: int | None) -> Inputs:
    try:
        parameters = parameters_of(chunk, function)
        options = read_options(comment, function)
        if len(options.arguments) != len(parameters):
            takes = count(len(parameters), "argument")
            raise ValueError(f"@{symbol_name(function)} takes {takes}, but gets {len(options.arguments)}")
        vscale = options.vscale or vscale or 1
        site = PartialRun(chunk, function, vscale).site
        arguments = _parse(site, options.arguments)
    except (ValueError, Fault) as error:
        raise BadComment(str(error)) from None
    return Inputs("comment", "the arguments of the vector-eval comment", arguments, vscale)


@dataclass(frozen=True, slots=True)
class _CallerRun:
    plan: Plan
    vscale: int | None
    calls: FirstCalls


class CallerRuns:
    """The last few runs of callers, since functions that stand together tend to have the same."""

    def __init__(self) -> None:
        self._runs: deque[_CallerRun] = deque(maxlen=_KEPT_RUNS)

    def of(
        self, chunk: Chunk, caller: Plan, callee: Operation, vscale: int | None, checkpoint: Checkpoint
    ) -> _CallerRun:
        for run in self._runs.copy():
            if run.plan == caller and run.calls.settles(callee):
                return run
        outer = given_inputs(chunk, caller, vscale, checkpoint, self)
        scale = outer.vscale if outer else vscale
        partial = PartialRun(chunk, caller.function, scale, checkpoint)
        self._runs.appendleft(
            run := _CallerRun(caller, scale, partial.first_calls(callee, outer.arguments if outer else None))
        )
        return run


def given_inputs(
    chunk: Chunk, plan: Plan, vscale: int | None, checkpoint: Checkpoint, runs: CallerRuns
) -> Inputs | None:
    """Gives the inputs that the file states. They are made anew each time, since a run changes their buffers."""
    if plan.comment is not None and not plan.function.broken:
        return _from_comment(chunk, plan.function, plan.comment, vscale)
    for caller in plan.callers:
        with suppress(BadComment):
            run = runs.of(chunk, caller, plan.function, vscale, checkpoint)
            if arguments := run.calls.passed_to(plan.function):
                label = f"the arguments of the first call from @{symbol_name(caller.function)}"
                return Inputs("caller", label, arguments, run.vscale)
    return None


def sample_inputs(chunk: Chunk, function: Operation, vscale: int | None) -> Inputs | None:
    # No sample could know what a push constant means, or have each binding right without it.
    if (dispatch := dispatch_of(chunk, function)) and dispatch.constants:
        return None
    site = PartialRun(chunk, function, vscale or 1).site
    arguments: list[Lanes | MemRef | None] = []
    shown = []
    with suppress(Fault):
        parameters = parameters_of(chunk, function)
        arguments += [None] * len(parameters)
        for number, (text, parameter) in enumerate(zip(samples(site, parameters), parameters, strict=True)):
            with suppress(ValueError):
                arguments[number] = _read(site, text, parameter.type)
                shown.append(f"{parameter.name} = {text}")
    if not shown:
        return None
    if vscale is None and any(op.has_scalable_type or op.kind == "vector.vscale" for op in function.walk()):
        shown.append("vscale = 1")
    return Inputs("sample", f"sample inputs {joined(shown)}", arguments, vscale or 1)
