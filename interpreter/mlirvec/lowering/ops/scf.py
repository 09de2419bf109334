"""Lowerings of `scf`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mlirvec.lowering.core.flow import if_else, loops, merge, switch
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import Rows, regs
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.ops.shared.control import note_serial, yield_all, yield_each


@lowers("scf.for")
def _for(site: CodeSite, lower: Rows, upper: Rows, step: Rows, initial: list[Any]) -> Sequence[Any]:
    def body(point: list[Reg], carried: Sequence[Any]) -> Sequence[Any]:
        return site.inline("body", [*point, *carried])

    return loops(site, [(lower.reg, upper.reg, step.reg)], body, initial, site.result_types, not site["unsignedCmp"])


@lowers("scf.if")
def _if(site: CodeSite, condition: Rows) -> Sequence[Any]:
    return if_else(site, condition.reg)


@lowers("scf.condition")
def _condition(site: CodeSite, condition: Rows, values: list[Any]) -> list[Any]:
    return [condition, *values]


@lowers("scf.while")
def _while(site: CodeSite, initial: list[Any]) -> Sequence[Any]:
    code, types, carried = site.code, site.types, site.op.types["init"]
    header = code.label(types.slots(carried))
    code.jump(header, types.flatten(initial, carried))
    condition, *values = site.inline("before", types.assemble(code, code.begin(header), carried))
    inside, after = code.branch(condition.reg)
    code.begin(inside)
    code.jump(header, types.flatten(site.inline("after", values), carried))
    code.begin(after)
    return values


@lowers("scf.execute_region")
def _execute_region(site: CodeSite) -> Sequence[Any]:
    return site.inline(yielded=site.result_types)


@lowers("scf.index_switch")
def _index_switch(site: CodeSite, operand: Rows) -> Sequence[Any]:
    regions = sorted(site.op.regions, key=lambda region: region.field == "case")
    arms = zip(switch(site, operand.reg, site["cases"]), (partial(site.inline, each) for each in regions), strict=True)
    return merge(site, list(arms), site.result_types)


@lowers("scf.parallel")
def _parallel(site: CodeSite, *operands: list[Any]) -> Sequence[Any]:
    *bounds, initial = operands
    last = site.op.regions[0].blocks[0].terminator

    def body(point: list[Reg], totals: Sequence[Any]) -> Sequence[Any]:
        terms = zip(last.regions if last else (), totals, site.inline("body", point), strict=True)
        return [site.inline(region, [total, term])[0] for region, total, term in terms]

    note_serial(site)
    ranges = list(zip(*map(regs, bounds), strict=True))
    return loops(site, ranges, body, initial, site.result_types, not site["unsignedCmp"])


@lowers("scf.forall")
def _forall(site: CodeSite, *operands: list[Any]) -> Sequence[Any]:
    bounds = map(site.mixed, ("staticLowerBound", "staticUpperBound", "staticStep"), operands)
    note_serial(site)
    return loops(site, list(zip(*bounds, strict=True)), lambda point, _: site.inline("body", point))


lowers("scf.yield", "scf.reduce")(yield_all)
lowers("scf.reduce.return", "scf.forall.in_parallel")(yield_each)
