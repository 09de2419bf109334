"""Evaluators of `scf`."""

from collections.abc import Sequence
from typing import Any

from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.ops.shared.control import points, trips, yield_all, yield_one
from mlirvec.numerics.formats import integers_of
from mlirvec.numerics.lanes import Lanes, as_int, as_ints, merged

evaluates("scf.yield")(yield_all)
evaluates("scf.reduce.return")(yield_one)


@evaluates("scf.for")
def _for(site: Site, frame: Frame, lower: Lanes, upper: Lanes, step: Lanes, carried: Sequence[Any]) -> Sequence[Any]:
    stored, bounds = integers_of(site.op.type("step")), as_ints([lower, upper, step], "a bound of the loop")
    make = stored.dtype.type if stored.is_native and not site["unsignedCmp"] else stored.wrap
    run, body = site.machine.run_region, site.op.regions[0]
    for index in trips(*(bound & stored.mask if site["unsignedCmp"] else bound for bound in bounds)):
        carried = run(body, frame, [Lanes(make(index)), *carried])
    return carried


@evaluates("scf.if")
def _if(site: Site, frame: Frame, condition: Lanes) -> Sequence[Any]:
    return site.run(frame, field="then" if as_int(condition, "the condition") else "else")


@evaluates("scf.condition")
def _condition(site: Site, condition: Lanes, values: list[Any]) -> list[Any]:
    return [as_int(condition, "the condition"), *values]


@evaluates("scf.while")
def _while(site: Site, frame: Frame, carried: Sequence[Any]) -> Sequence[Any]:
    while True:
        goes_on, *values = site.run(frame, carried, "before")
        if not goes_on:
            return values
        carried = site.run(frame, values, "after")


@evaluates("scf.execute_region")
def _execute_region(site: Site, frame: Frame) -> Sequence[Any]:
    return site.run(frame)


@evaluates("scf.index_switch")
def _index_switch(site: Site, frame: Frame, operand: Lanes) -> Sequence[Any]:
    cases = dict(zip(site["cases"], (region for region in site.op.regions if region.field == "case"), strict=True))
    region = cases.get(as_int(operand, "the operand of the switch"))
    return site.machine.run_region(region, frame) if region else site.run(frame, field="default")


@evaluates("scf.parallel")
def _parallel(site: Site, frame: Frame, *operands: list[Any]) -> Sequence[Any]:
    *bounds, totals = operands
    ranges = list(map(trips, *(as_ints(each, "a bound of the loop") for each in bounds)))
    last = site.op.regions[0].blocks[0].terminator
    for point in points(ranges):
        terms = zip(last.regions if last else (), totals, site.run(frame, point), strict=True)
        totals = [site.machine.run_region(region, frame, [total, term])[0] for region, total, term in terms]
    return totals


@evaluates("scf.reduce")
def _reduce(site: Site, frame: Frame, values: list[Any]) -> list[Any]:
    """The loop runs the regions, since it holds the totals."""
    return values


@evaluates("scf.forall")
def _forall(site: Site, frame: Frame, *operands: list[Any]) -> Sequence[Any]:
    *bounds, initial = operands
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    lists = (
        merged(site.op.constants(name), each, "a bound of the loop") for name, each in zip(names, bounds, strict=True)
    )
    ranges = list(map(trips, *lists))
    shared, outputs = site.op.regions[0].blocks[0].arguments[len(ranges) :], site.machine.shared_outputs
    totals = initial
    for point in points(ranges):
        site.run(frame, [*point, *totals])
        totals = [outputs.pop(argument, total) for argument, total in zip(shared, totals, strict=True)]
    return totals


@evaluates("scf.forall.in_parallel")
def _in_parallel(site: Site, frame: Frame) -> None:
    assert site.op.block
    site.machine.shared_outputs.update((argument, frame[argument]) for argument in site.op.block.arguments)
    site.run(frame)
