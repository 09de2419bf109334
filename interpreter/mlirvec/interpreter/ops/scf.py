"""Evaluators of `scf`."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.shared.mappings import LoopMapping, mapping_of
from mlirvec.interpreter.core.registry import Evaluator, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.dealing import deal_out, on_one_block
from mlirvec.interpreter.launch.forms import (
    decided_by,
    each_alone,
)
from mlirvec.interpreter.launch.loops import Loop, run_chosen, run_counted
from mlirvec.interpreter.launch.varying import (
    collapsed,
    numbers,
    varying_among,
    within,
)
from mlirvec.interpreter.ops.shared.control import parallel_form, points, trips, yield_all, yield_one
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import integers_of
from mlirvec.numerics.lanes import (
    Lanes,
    as_int,
    as_ints,
    merged,
)

evaluates("scf.yield")(yield_all)
evaluates("scf.reduce.return")(yield_one)


def _for_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    stored = integers_of(site.op.type("step"))

    def evaluate(frame: Frame, *operands: Any) -> Any:
        *given, carried = map(collapsed, operands)
        if not any(varying_among(given)):
            return ordinary(frame, *given, carried)
        bounds = [numbers(bound, "a bound of the loop") for bound in given]
        bounds = [stored.unsigned(stored.wrap(bound)) for bound in bounds] if site["unsignedCmp"] else bounds
        return run_counted(site, frame, bounds, stored.wrap, carried)

    return evaluate


@evaluates("scf.for", threads=_for_threads)
def _for(site: Site, frame: Frame, lower: Lanes, upper: Lanes, step: Lanes, carried: Sequence[Any]) -> Sequence[Any]:
    stored, bounds = integers_of(site.op.type("step")), as_ints([lower, upper, step], "a bound of the loop")
    make = stored.dtype.type if stored.is_native and not site["unsignedCmp"] else stored.wrap
    run, body = site.machine.run_region, site.op.regions[0]
    for index in trips(*(bound & stored.mask if site["unsignedCmp"] else bound for bound in bounds)):
        carried = run(body, frame, [Lanes(make(index)), *carried])
    return carried


def _if_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    return lambda frame, condition: run_chosen(site, frame, numbers(condition, "the condition") != 0)


@evaluates("scf.if", threads=_if_threads)
def _if(site: Site, frame: Frame, condition: Lanes) -> Sequence[Any]:
    return site.run(frame, field="then" if as_int(condition, "the condition") else "else")


@evaluates("scf.condition")
def _condition(site: Site, condition: Lanes, values: list[Any]) -> list[Any]:
    return [numbers(condition, "the condition"), *values]


def _while_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    def evaluate(frame: Frame, carried: Sequence[Any]) -> Sequence[Any]:
        loop = Loop(site)
        while True:
            with loop.inside.running():
                goes_on, *values = site.run(frame, carried, "before")
            if not loop.goes_on(goes_on != 0, values):
                return loop.results()
            with loop.inside.running():
                carried = site.run(frame, within(values, loop.inside), "after")

    return evaluate


@evaluates("scf.while", threads=_while_threads)
def _while(site: Site, frame: Frame, carried: Sequence[Any]) -> Sequence[Any]:
    while True:
        goes_on, *values = site.run(frame, carried, "before")
        if not goes_on:
            return values
        carried = site.run(frame, values, "after")


@evaluates("scf.execute_region")
def _execute_region(site: Site, frame: Frame) -> Sequence[Any]:
    return site.run(frame)


@evaluates("scf.index_switch", threads=decided_by(1))
def _index_switch(site: Site, frame: Frame, operand: Lanes) -> Sequence[Any]:
    cases = dict(zip(site["cases"], (region for region in site.op.regions if region.field == "case"), strict=True))
    region = cases.get(as_int(operand, "the operand of the switch"))
    return site.machine.run_region(region, frame) if region else site.run(frame, field="default")


@evaluates("scf.parallel", threads=parallel_form(1, 2, 3))
def _parallel(site: Site, frame: Frame, *operands: list[Any]) -> Sequence[Any]:
    *bounds, totals = operands
    lists = [as_ints(each, "a bound of the loop") for each in bounds]
    ranges = list(map(trips, *([bound % 2**64 for bound in each] if site["unsignedCmp"] else each for each in lists)))
    last = site.op.regions[0].blocks[0].terminator
    for point in points(ranges):
        terms = zip(last.regions if last else (), totals, site.run(frame, point), strict=True)
        totals = [site.machine.run_region(region, frame, [total, term])[0] for region, total, term in terms]
    return totals


@evaluates("scf.reduce")
def _reduce(site: Site, frame: Frame, values: list[Any]) -> list[Any]:
    """The loop runs the regions, since it holds the totals."""
    return values


def _forall_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    """The machine holds one set of shared tensors, so each thread runs a loop that has any on its own."""
    if site.op.results:
        return each_alone(site, ordinary)
    return (decided_by if mapping_of(site.op) else parallel_form)(1, 2, 3)(site, ordinary)


def _starts_threads(site: Site, mapping: LoopMapping) -> bool:
    """For a loop outside a launch. Trips that never meet may as well run one after the other."""
    inside = [op for child in site.op.children() for op in child.walk() if op.row and not op.row.terminator]
    meetings = [
        op
        for op in inside
        if not (op.has_trait(Trait.WAVE_UNIFORM) or op.has_trait(Trait.PURE) or op.has_trait(Trait.ALLOCATES))
    ]
    if mapping.unit == "block":
        return False
    if mapping.unit == "warp" and site.op.results:
        if meeting := next((op for op in meetings if op.regions), None):
            raise CannotRun(
                f"an scf.forall over warps that gives tensors cannot be evaluated with {meeting.name} in it"
            )
        return False
    return bool(site.machine.bindings) or any(op.has_trait(Trait.THREAD_ID) for op in inside) or bool(meetings)


@evaluates("scf.forall", threads=_forall_threads)
def _forall(site: Site, frame: Frame, *operands: list[Any]) -> Sequence[Any]:
    *bounds, initial = operands
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    lists = (
        merged(site.op.constants(name), each, "a bound of the loop") for name, each in zip(names, bounds, strict=True)
    )
    ranges = list(map(trips, *lists))
    shared, outputs = site.op.regions[0].blocks[0].arguments[len(ranges) :], site.machine.shared_outputs
    totals, mapping = list(initial), mapping_of(site.op)

    def trip(point: list[Any]) -> None:
        site.run(frame, [*point, *totals])
        totals[:] = [outputs.pop(argument, total) for argument, total in zip(shared, totals, strict=True)]

    if mapping and site.machine.threads and not shared:
        deal_out(site, mapping, ranges, trip)
    elif mapping and not site.machine.threads and _starts_threads(site, mapping):
        on_one_block(site, mapping, ranges, trip)
    else:
        for point in points(ranges):
            trip(point)
    for argument in shared:
        if stand_in := site.machine.shared_memory.pop(argument, None):
            site.machine.heap.release(stand_in.buffer.allocation)
    return totals


@evaluates("scf.forall.in_parallel")
def _in_parallel(site: Site, frame: Frame) -> None:
    assert site.op.block
    site.machine.shared_outputs.update((argument, frame[argument]) for argument in site.op.block.arguments)
    site.run(frame)
