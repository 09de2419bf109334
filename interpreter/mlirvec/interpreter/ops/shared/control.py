"""Evaluators of `func`, `cf` and `scf`, and of all that yield."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.shared.control import CALLABLES, branch_arguments
from mlirvec.interpreter.core.machine import Frame, Jump, Site
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.ops.func.runtime import call_runtime
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import AssertionFailed, CannotRun, Fault, UndefinedBehaviour
from mlirvec.numerics.formats import integers_of
from mlirvec.numerics.lanes import Lanes, as_int, as_ints, merged


@evaluates(
    "func.return", "scf.yield", "affine.yield", "vector.yield", "linalg.yield", "memref.alloca_scope.return",
    "gpu.return", "gpu.yield",
)  # fmt: skip
def _yield_all(site: Site, values: list[Any]) -> list[Any]:
    return values


@evaluates("scf.reduce.return", "tensor.yield", "memref.atomic_yield")
def _yield_one(site: Site, value: Any) -> list[Any]:
    return [value]


@evaluates("func.constant")
def _function(site: Site, name: str = "value") -> Operation:
    function = site.machine.chunk.lookup(site.op, site[name])
    if function is None or function.kind not in CALLABLES or function.broken:
        raise CannotRun(f"@{site[name]} is no func.func of this file, so it cannot be called")
    return function


@evaluates("func.call_indirect")
def _call_indirect(site: Site, function: Operation, arguments: list[Any]) -> Sequence[Any]:
    if not function.region("body"):
        return call_runtime(site, function, arguments)
    try:
        return site.machine.call(function, arguments, site.op)
    except Fault as fault:
        fault.callers += [site.op] if fault.op else []
        raise


@evaluates("func.call")
def _call(site: Site, arguments: list[Any]) -> Sequence[Any]:
    function = _function(site, "callee")
    signature = function["function_type"]
    if (list(signature.inputs), list(signature.results)) != (site.op.types["operands"], site.op.types["results"]):
        raise CannotRun(f"this call does not fit @{site['callee']}")
    return _call_indirect(site, function, arguments)


@evaluates("builtin.unrealized_conversion_cast")
def _unrealized_cast(site: Site, sources: list[Any]) -> list[Any]:
    if site.op.types["sources"] != site.op.types["results"]:
        raise CannotRun(f"{site.op.name} has no meaning of its own, so it cannot be evaluated")
    return sources


@evaluates("ub.unreachable")
def _unreachable(site: Site) -> None:
    raise UndefinedBehaviour("the run reached ub.unreachable")


@evaluates("cf.assert")
def _assert(site: Site, condition: Lanes) -> None:
    if not as_int(condition, "the condition"):
        raise AssertionFailed(f"assertion failed: {site['msg']}")


def _jump(site: Site, successor: int, arguments: Sequence[Any]) -> Jump:
    block = site.op.successors[successor].block
    if block is None:
        raise CannotRun("this branch has no block to go to")
    return Jump(block, arguments)


@evaluates("cf.br")
def _br(site: Site, arguments: list[Any]) -> Jump:
    return _jump(site, 0, arguments)


@evaluates("cf.cond_br")
def _cond_br(site: Site, condition: Lanes, then: list[Any], otherwise: list[Any]) -> Jump:
    return _jump(site, 0, then) if as_int(condition, "the condition") else _jump(site, 1, otherwise)


@evaluates("cf.switch")
def _switch(site: Site, flag: Lanes, default: list[Any], of_cases: list[Any]) -> Jump:
    number, mask = as_int(flag, "the flag"), integers_of(site.op.type("flag")).mask
    remaining = iter(of_cases)
    for position, (case, uses) in enumerate(zip(site["case_values"], branch_arguments(site.op)[1:], strict=True), 1):
        arguments = [next(remaining) for _ in uses]
        if (case - number) & mask == 0:
            return _jump(site, position, arguments)
    return _jump(site, 0, default)


def trips(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise UndefinedBehaviour(f"a loop's step must be positive, but it is {step}")
    return range(lower, upper, step)


def points(ranges: Sequence[range]) -> Iterator[list[Lanes]]:
    """Row-major, and lazy: `itertools.product` would first copy each range."""
    if not ranges:
        yield []
        return
    for first in ranges[0] if all(ranges) else ():
        for rest in points(ranges[1:]):
            yield [Lanes(np.int64(first)), *rest]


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
