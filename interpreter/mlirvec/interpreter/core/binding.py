"""Makes the closure that runs one op."""

from mlirvec.interpreter.core.heap import check_rank
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Step
from mlirvec.ir.operations import Operation, Use
from mlirvec.ir.types import ShapedType, Type
from mlirvec.numerics.faults import CannotRun, Fault


def step_of(site: Site) -> Step:
    op = site.op
    try:
        if op.kind not in BUILDERS or not op.row:
            raise CannotRun(f"{op.name} cannot be evaluated")
        if op.broken or any(use.value is None or use.value.type != use.type for use in op.uses()):
            raise CannotRun(f"{op.name} cannot be evaluated as it is written")
        for value in op.results:
            check_rank(_rank_of(value.type))
        return _bind(op, BUILDERS[op.kind](site))
    except Fault as fault:
        return _failing(fault)


def _rank_of(type_: Type) -> int:
    return type_.rank + _rank_of(type_.element) if isinstance(type_, ShapedType) else 0


def _failing(fault: Fault) -> Step:
    """An op that cannot be run is an error only once it is reached."""

    def step(frame: Frame) -> None:
        raise type(fault)(fault.message)

    return step


def _getter(uses: list[Use], arity: str) -> Step:
    values = [use.value for use in uses]
    if arity == "*":
        return lambda frame: [frame[value] for value in values]
    return (lambda frame: frame[values[0]]) if values else (lambda frame: None)


def _bind(op: Operation, evaluate: Evaluator) -> Step:
    """The closure that takes an op's operands from the frame, and puts its results there."""
    row, results = op.row, op.results
    assert row
    getters = [_getter(op.operands[group.name], group.arity) for group in row.operands]
    if row.bodies:
        getters.insert(0, lambda frame: frame)
    if row.terminator:
        return lambda frame: evaluate(*[get(frame) for get in getters])

    def store_all(frame: Frame) -> None:
        frame.update(zip(results, evaluate(*[get(frame) for get in getters]) or (), strict=True))

    def store_one(frame: Frame) -> None:
        frame[result] = evaluate(*[get(frame) for get in getters])

    def store_binary(frame: Frame) -> None:
        frame[result] = evaluate(frame[lhs], frame[rhs])

    if [group.arity for group in row.results] != [""]:
        return store_all
    result = results[0]
    if [group.arity for group in row.operands] != ["", ""] or row.bodies:
        return store_one
    lhs, rhs = (use.value for use in op.uses())
    return store_binary
