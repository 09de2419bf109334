"""Where a function's arguments come from: its comment, a caller, or samples."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from mlirvec.analysis.partial import Arguments, PartialRun
from mlirvec.base.wording import count, joined
from mlirvec.ide.dependencies import callers_of, placed_behind
from mlirvec.ide.inline.eval_comments import comment_of, read_options
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.arguments import parse_argument, samples
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.program.units import Unit
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Lanes

Checkpoint = Callable[[], None]
"""Called before each op of a run. It may wait, or raise to cancel the run."""

_MOST_CALLERS = 2
_LONGEST_CHAIN = 2


@dataclass(frozen=True, slots=True)
class Plan:
    """All that a function's evaluation depends on. Equal plans give equal results, in any version of the text."""

    function: Operation
    units: tuple[Unit, ...]
    comment: str | None
    callers: tuple["Plan", ...]


@dataclass(frozen=True, slots=True)
class Inputs:
    kind: Literal["comment", "caller", "sample"]
    label: str
    arguments: Arguments
    vscale: int | None


class BadComment(ValueError):
    pass


def parameters_of(function: Operation) -> list[Value]:
    return [] if function.broken else function.regions[0].blocks[0].arguments[: len(function["function_type"].inputs)]


def plan_for(program: Program, chunk: Chunk, function: Operation, chain: int = _LONGEST_CHAIN) -> Plan:
    comment = comment_of(program, chunk, function)
    needs_callers = chain and comment is None and parameters_of(function)
    callers = callers_of(program, chunk, function)[:_MOST_CALLERS] if needs_callers else []
    plans = tuple(plan_for(program, chunk, caller, chain - 1) for caller in callers)
    units = tuple(placed.unit for placed in placed_behind(chunk, function))
    return Plan(function, units, comment.text if comment else None, plans)


def _parse(site: Site, text: str, parameter: Value) -> Lanes | MemRef:
    try:
        return parse_argument(site, text, parameter.type)
    except (ValueError, Fault) as error:
        # The limits of the command line are not those of the editor.
        reason = str(error).partition("; --max")[0]
        raise ValueError(f"--arg {text[:40]} does not suit {parameter.name}: {reason}") from None


def _from_comment(chunk: Chunk, function: Operation, comment: str, vscale: int | None) -> Inputs:
    parameters = parameters_of(function)
    try:
        options = read_options(comment, function)
        if len(options.arguments) != len(parameters):
            takes = count(len(parameters), "argument")
            raise ValueError(f"@{symbol_name(function)} takes {takes}, but gets {len(options.arguments)}")
        vscale = options.vscale or vscale or 1
        site = PartialRun(chunk, function, vscale).site
        arguments = [_parse(site, text, each) for text, each in zip(options.arguments, parameters, strict=True)]
    except ValueError as error:
        raise BadComment(str(error)) from None
    return Inputs("comment", "the arguments of the vector-eval comment", arguments, vscale)


def given_inputs(chunk: Chunk, plan: Plan, vscale: int | None, checkpoint: Checkpoint) -> Inputs | None:
    """Gives the inputs that the file states. They are made anew each time, since a run changes their buffers."""
    if plan.comment is not None and not plan.function.broken:
        return _from_comment(chunk, plan.function, plan.comment, vscale)
    for caller in plan.callers:
        with suppress(BadComment):
            outer = given_inputs(chunk, caller, vscale, checkpoint)
            scale = outer.vscale if outer else vscale
            run = PartialRun(chunk, caller.function, scale, checkpoint)
            if call := run.first_call(plan.function, outer.arguments if outer else None):
                label = f"the arguments of the first call from @{symbol_name(caller.function)}"
                return Inputs("caller", label, call.arguments, scale)
    return None


def sample_inputs(chunk: Chunk, function: Operation, vscale: int | None) -> Inputs | None:
    parameters = parameters_of(function)
    site = PartialRun(chunk, function, vscale or 1).site
    arguments: list[Lanes | MemRef | None] = [None] * len(parameters)
    shown = []
    with suppress(Fault):
        for number, (text, parameter) in enumerate(zip(samples(site, parameters), parameters, strict=True)):
            with suppress(ValueError):
                arguments[number] = _parse(site, text, parameter)
                shown.append(f"{parameter.name} = {text}")
    if not shown:
        return None
    if vscale is None and any(op.has_scalable_type or op.kind == "vector.vscale" for op in function.walk()):
        shown.append("vscale = 1")
    return Inputs("sample", f"sample inputs {joined(shown)}", arguments, vscale or 1)
