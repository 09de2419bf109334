"""Makes the closure that runs one op for all running threads."""

from typing import Any

from mlirvec.interpreter.core.binding import getter, labelled, step_of
from mlirvec.interpreter.core.registry import Evaluator, ThreadForm, WithThreadForm
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Step
from mlirvec.interpreter.launch.forms import as_it_is, each_alone, lane_by_lane, once_for_each_value
from mlirvec.interpreter.launch.moves import moving_lanes
from mlirvec.interpreter.launch.shortcuts import by_fixed_plan, on_whole_arrays, with_shortcut
from mlirvec.interpreter.launch.varying import Stacked, varying_among, within
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.lanes import Lanes

_SHORTCUTS = {lane_by_lane: on_whole_arrays, moving_lanes: by_fixed_plan}


def _is_determined(op: Operation) -> bool:
    return op.has_trait(Trait.DETERMINED) and not op.regions


def _form_by_traits(op: Operation) -> ThreadForm:
    """For an op whose evaluator brings none."""
    assert op.row
    if op.row.terminator or op.has_trait(Trait.SCOPE):
        return as_it_is
    if op.has_trait(Trait.ELEMENTWISE):
        return lane_by_lane
    if op.has_trait(Trait.MOVES_LANES):
        return moving_lanes
    return once_for_each_value if _is_determined(op) else each_alone


def thread_form(site: Site, evaluator: Evaluator) -> Evaluator:
    """For an op that runs another inside it: that one's evaluator for all running threads."""
    if isinstance(evaluator, WithThreadForm):
        return evaluator.form(evaluator.site, evaluator.ordinary)
    return _form_by_traits(site.op)(site, evaluator)


def _under_mask(site: Site, ordinary: Evaluator) -> Evaluator:
    """Takes the enclosing mask as a last operand, so that a form treats it as it does the others."""

    def evaluate(*operands: Any) -> Any:
        site.machine.masks[site.op.parent] = operands[-1]
        return ordinary(*operands[:-1])

    return evaluate


def _bind(site: Site, evaluator: Evaluator) -> Step:
    op, machine, row = site.op, site.machine, site.op.row
    assert row
    ordinary, form, form_site = evaluator, _form_by_traits(op), site
    if isinstance(evaluator, WithThreadForm):
        ordinary, form, form_site = evaluator.ordinary, evaluator.form, evaluator.site
    getters = [getter(op.operands[group.name], group.arity) for group in row.operands]
    if row.bodies:
        getters.insert(0, lambda frame: frame)
    if op.parent and op.parent.kind == "vector.mask" and not row.terminator:
        getters.append(getter(op.parent.operands["mask"], ""))
        ordinary, form = _under_mask(site, ordinary), each_alone if form is moving_lanes else form
    together, is_determined = form(form_site, ordinary), _is_determined(op) and not row.terminator

    def label(value: Any, operands: list[Any]) -> Any:
        lanes = value.lanes if isinstance(value, Stacked) else value
        if type(lanes) is not Lanes or lanes.poison is None:
            return value
        flat = (each for operand in operands for each in (operand if isinstance(operand, list) else [operand]))
        given = [each.lanes if isinstance(each, Stacked) else each for each in flat]
        lanes = labelled(lanes, machine.heap.monitor, given)
        return Stacked(value.threads, lanes) if isinstance(value, Stacked) else lanes

    def step(frame: Frame) -> Any:
        threads = machine.threads
        assert threads
        operands = [within(get(frame), threads) for get in getters]
        runs_once = is_determined and next(varying_among(operands), None) is None
        outcome = (ordinary if runs_once else together)(*operands)
        if row.terminator:
            return outcome
        for result, value in zip(op.results, [outcome] if row.has_one_result else outcome or (), strict=True):
            frame[result] = label(value, operands)
        return None

    shortcut = _SHORTCUTS.get(form)
    compute = shortcut(form_site, ordinary) if shortcut and len(getters) == len(row.operands) else None
    return with_shortcut(site, compute, step) if compute else step


def step_for_threads(site: Site) -> Step:
    return step_of(site, _bind)
