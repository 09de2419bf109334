"""Lowerings of `scf`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mlirvec.dialects.shared.mappings import LoopMapping, mapping_of
from mlirvec.lowering.core.flow import if_else, loops, merge, switch
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows, regs
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.kernels import is_kernel
from mlirvec.lowering.gpu.threads import coordinate, lane_id, place_in_block, threads_in_block, wave_id, waves_in_block
from mlirvec.lowering.llvm.code import Reg, i64
from mlirvec.lowering.llvm.indices import plus, product, times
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


def _workers(site: CodeSite, mapping: LoopMapping, axis: int) -> tuple[Reg, Reg]:
    """Along one axis of a mapping: the number of this block, wave or thread, and how many there are."""
    if mapping.unit == "lane":
        return site.code.resize(lane_id(site), "i64"), i64(site.target.wave_size)
    if mapping.is_linear and mapping.unit != "block":
        return (
            (place_in_block(site), threads_in_block(site))
            if mapping.unit == "thread"
            else (wave_id(site), waves_in_block(site))
        )
    if mapping.is_linear or mapping.unit == "warp":
        raise CannotLower(f"an scf.forall with this mapping to {mapping.unit}s cannot be lowered")
    names = ("block_id", "grid_dim") if mapping.unit == "block" else ("thread_id", "block_dim")
    return coordinate(site, names[0], axis), coordinate(site, names[1], axis)


def _dealt_out(site: CodeSite, mapping: LoopMapping, bounds: list[tuple[Reg, Reg, Reg]]) -> Sequence[Any]:
    """Each worker takes the trip of its own number, and every one that is a whole round further."""
    code = site.code
    counts = [
        code.binary("sdiv", code.binary("add", code.binary("sub", upper, lower), code.binary("sub", step, 1)), step)
        for lower, upper, step in bounds
    ]
    counts = [code.intrinsic("smax", each, i64(0)) for each in counts]
    axes = [(axis, nest) for axis, nest in enumerate(mapping.axes) if nest]

    def body(numbers: list[Reg], _: Sequence[Any]) -> Sequence[Any]:
        point = {}
        for number, (_axis, nest) in zip(numbers, axes, strict=True):
            for loop in nest:
                trip = number if loop == nest[-1] else code.binary("urem", number, counts[loop])
                point[loop] = plus(code, bounds[loop][0], times(code, trip, bounds[loop][2]))
                number = code.binary("udiv", number, counts[loop])
        return site.inline("body", [point[loop] for loop in sorted(point)])

    rounds = [(*_workers(site, mapping, axis), product(code, (counts[loop] for loop in nest))) for axis, nest in axes]
    return loops(site, [(first, total, workers) for first, workers, total in rounds], body)


@lowers("scf.forall")
def _forall(site: CodeSite, *operands: list[Any]) -> Sequence[Any]:
    lists = map(site.mixed, ("staticLowerBound", "staticUpperBound", "staticStep"), operands)
    bounds = list(zip(*lists, strict=True))
    if (mapping := mapping_of(site.op)) and not site.on_host and is_kernel(site.output, site.scope.function):
        return _dealt_out(site, mapping, bounds)
    note_serial(site)
    return loops(site, bounds, lambda point, _: site.inline("body", point))


lowers("scf.yield", "scf.reduce")(yield_all)
lowers("scf.reduce.return", "scf.forall.in_parallel")(yield_each)
