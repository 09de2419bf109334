"""Makes the closure that runs one op."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

import numpy as np

from mlirvec.interpreter.core.heap import check_rank
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, WithThreadForm
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Step
from mlirvec.interpreter.core.storage import Monitor
from mlirvec.ir.operations import Use
from mlirvec.ir.types import UNKNOWN, ShapedType, Type
from mlirvec.numerics.causes import UNTRACED, Cause
from mlirvec.numerics.faults import CannotRun, Fault
from mlirvec.numerics.lanes import Lanes


def step_of(site: Site, bind: Callable[[Site, Evaluator], Step] | None = None) -> Step:
    op = site.op
    try:
        if op.kind not in BUILDERS or not op.row:
            raise CannotRun(f"{op.name} cannot be evaluated")
        if op.broken or any(use.value is None or use.value.type not in (use.type, UNKNOWN) for use in op.uses()):
            raise CannotRun(f"{op.name} cannot be evaluated as it is written")
        for value in op.results:
            check_rank(_rank_of(value.type))
        return (bind or _bind)(site, BUILDERS[op.kind](site))
    except Fault as fault:
        return _failing(fault)


def labelled(value: Lanes, monitor: Monitor, operands: Iterable[object]) -> Lanes:
    """With the op that is running in each cause that lacks one."""
    cause = value.cause
    for unlabelled in (each for each in value.causes() if each.op is None):
        found = monitor.cause(unlabelled.kind)
        if unlabelled is UNTRACED:
            given = {each for operand in operands if isinstance(operand, Lanes) for each in operand.causes()}
            found = monitor.cause("made") if not given else given.pop() if len(given) == 1 else found
        cause = found if isinstance(cause, Cause) else np.where(cause == unlabelled, np.array(found), cause)
    return value if cause is value.cause else Lanes(value.data, value.poison, cause, value.known)


def _rank_of(type_: Type) -> int:
    return type_.rank + _rank_of(type_.element) if isinstance(type_, ShapedType) else 0


def _failing(fault: Fault) -> Step:
    """An op that cannot be run is an error only once it is reached."""

    def step(frame: Frame) -> None:
        raise type(fault)(fault.message)

    return step


def getter(uses: list[Use], arity: str) -> Step:
    """Takes one group of operands from the frame."""
    values = [use.value for use in uses]
    if arity == "*" and len(values) == 1:
        (only,) = values
        return lambda frame: [frame[only]]
    if arity == "*":
        return lambda frame: [frame[value] for value in values]
    return itemgetter(values[0]) if values else (lambda frame: None)


def _calling(evaluate: Evaluator, getters: list[Step]) -> Step:
    """The usual numbers of groups are spelt out, since a loop over them takes as long as a scalar op."""
    match getters:
        case [a]:
            return lambda frame: evaluate(a(frame))
        case [a, b]:
            return lambda frame: evaluate(a(frame), b(frame))
        case [a, b, c]:
            return lambda frame: evaluate(a(frame), b(frame), c(frame))
    return lambda frame: evaluate(*[get(frame) for get in getters])


def _bind(site: Site, evaluator: Evaluator) -> Step:
    """The closure that takes an op's operands from the frame, and puts its results there."""
    op, monitor = site.op, site.machine.heap.monitor
    row, results, sources = op.row, op.results, [use.value for use in op.uses()]
    assert row
    evaluate = evaluator.ordinary if isinstance(evaluator, WithThreadForm) else evaluator
    getters = [getter(op.operands[group.name], group.arity) for group in row.operands]
    if row.bodies:
        getters.insert(0, lambda frame: frame)
    call = _calling(evaluate, getters)
    if row.terminator:
        return call

    def label(value: Lanes, frame: Frame) -> Lanes:
        return labelled(value, monitor, [frame[source] for source in sources])

    def store_none(frame: Frame) -> None:
        call(frame)

    def store_all(frame: Frame) -> None:
        for each, value in zip(results, call(frame), strict=True):
            frame[each] = label(value, frame) if type(value) is Lanes and value.poison is not None else value

    def store_one(frame: Frame) -> None:
        value: Any = call(frame)
        frame[result] = label(value, frame) if type(value) is Lanes and value.poison is not None else value

    def store_binary(frame: Frame) -> None:
        value: Any = evaluate(frame[lhs], frame[rhs])
        frame[result] = label(value, frame) if type(value) is Lanes and value.poison is not None else value

    if not row.has_one_result:
        return store_all if results else store_none
    result = results[0]
    if [group.arity for group in row.operands] != ["", ""] or row.bodies:
        return store_one
    lhs, rhs = sources
    return store_binary
