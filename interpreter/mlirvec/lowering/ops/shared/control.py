"""Lowerings of `cf` and `scf`, and of all that yield."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mlirvec.dialects.shared.jumps import branch_arguments
from mlirvec.lowering.core.flow import if_else, loops, merge, switch
from mlirvec.lowering.core.representation import CannotLower, Rows, regs
from mlirvec.lowering.core.site import Site, lowers
from mlirvec.lowering.llvm.code import Label, Reg


@lowers(
    "func.return", "scf.yield", "affine.yield", "vector.yield", "linalg.yield", "memref.alloca_scope.return",
    "scf.reduce", "gpu.return", "gpu.yield",
)  # fmt: skip
def _yield_all(site: Site, values: list[Any]) -> list[Any]:
    return values


@lowers("scf.reduce.return", "memref.atomic_yield", "scf.forall.in_parallel", "gpu.terminator")
def _yield_each(site: Site, *values: Any) -> Sequence[Any]:
    return values


@lowers("builtin.unrealized_conversion_cast")
def _unrealized_cast(site: Site, sources: list[Any]) -> list[Any]:
    if site.op.types["sources"] != site.op.types["results"]:
        raise CannotLower(f"{site.op.name} has no meaning of its own, so it cannot be lowered")
    return sources


@lowers("ub.unreachable")
def _unreachable(site: Site) -> None:
    if site.on_host:
        site.code.call("@llvm.trap", None)
    site.code.do("unreachable")


def _go_on(site: Site, edges: Sequence[Label | None]) -> None:
    """From each of these blocks to the successor in its place. None is the present block."""
    for edge, successor, uses in zip(edges, site.op.successors, branch_arguments(site.op), strict=True):
        if successor.block not in site.scope.labels:
            raise CannotLower("this branch has no block to go to")
        if edge:
            site.code.begin(edge)
        flat = site.types.flatten([site.scope.values[use.value] for use in uses], [use.type for use in uses])
        site.code.jump(site.scope.labels[successor.block], flat)


@lowers("cf.br")
def _br(site: Site, *_: Any) -> None:
    _go_on(site, [None])


@lowers("cf.cond_br")
def _cond_br(site: Site, condition: Rows, *_: Any) -> None:
    _go_on(site, site.code.branch(condition.reg))


@lowers("cf.switch")
def _switch(site: Site, flag: Rows, *_: Any) -> None:
    _go_on(site, switch(site, flag.reg, site["case_values"]))


@lowers("scf.for")
def _for(site: Site, lower: Rows, upper: Rows, step: Rows, initial: list[Any]) -> Sequence[Any]:
    def body(point: list[Reg], carried: Sequence[Any]) -> Sequence[Any]:
        return site.inline("body", [*point, *carried])

    return loops(site, [(lower.reg, upper.reg, step.reg)], body, initial, site.result_types, not site["unsignedCmp"])


@lowers("scf.if")
def _if(site: Site, condition: Rows) -> Sequence[Any]:
    return if_else(site, condition.reg)


@lowers("scf.condition")
def _condition(site: Site, condition: Rows, values: list[Any]) -> list[Any]:
    return [condition, *values]


@lowers("scf.while")
def _while(site: Site, initial: list[Any]) -> Sequence[Any]:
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
def _execute_region(site: Site) -> Sequence[Any]:
    return site.inline(yielded=site.result_types)


@lowers("scf.index_switch")
def _index_switch(site: Site, operand: Rows) -> Sequence[Any]:
    regions = sorted(site.op.regions, key=lambda region: region.field == "case")
    arms = zip(switch(site, operand.reg, site["cases"]), (partial(site.inline, each) for each in regions), strict=True)
    return merge(site, list(arms), site.result_types)


def note_serial(site: Site) -> None:
    if not site.on_host:
        site.note(f"{site.op.name} is shown as plain loops in one thread, since nothing has mapped it to a grid")


@lowers("scf.parallel")
def _parallel(site: Site, *operands: list[Any]) -> Sequence[Any]:
    *bounds, initial = operands
    last = site.op.regions[0].blocks[0].terminator

    def body(point: list[Reg], totals: Sequence[Any]) -> Sequence[Any]:
        terms = zip(last.regions if last else (), totals, site.inline("body", point), strict=True)
        return [site.inline(region, [total, term])[0] for region, total, term in terms]

    note_serial(site)
    return loops(site, list(zip(*map(regs, bounds), strict=True)), body, initial, site.result_types)


@lowers("scf.forall")
def _forall(site: Site, *operands: list[Any]) -> Sequence[Any]:
    bounds = map(site.mixed, ("staticLowerBound", "staticUpperBound", "staticStep"), operands)
    note_serial(site)
    return loops(site, list(zip(*bounds, strict=True)), lambda point, _: site.inline("body", point))
