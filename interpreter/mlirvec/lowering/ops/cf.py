"""Lowerings of `cf`."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.shared.jumps import branch_arguments
from mlirvec.lowering.core.flow import switch
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.requests import call_back
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Label


def _go_on(site: CodeSite, edges: Sequence[Label | None]) -> None:
    """From each of these blocks to the successor in its place. None is the present block."""
    for edge, successor, uses in zip(edges, site.op.successors, branch_arguments(site.op), strict=True):
        if successor.block not in site.scope.labels:
            raise CannotLower("this branch has no block to go to")
        if edge:
            site.code.begin(edge)
        flat = site.types.flatten([site.scope.values[use.value] for use in uses], [use.type for use in uses])
        site.code.jump(site.scope.labels[successor.block], flat)


@lowers("cf.br")
def _br(site: CodeSite, *_: Any) -> None:
    _go_on(site, [None])


@lowers("cf.cond_br")
def _cond_br(site: CodeSite, condition: Rows, *_: Any) -> None:
    _go_on(site, site.code.branch(condition.reg))


@lowers("cf.switch")
def _switch(site: CodeSite, flag: Rows, *_: Any) -> None:
    _go_on(site, switch(site, flag.reg, site["case_values"]))


@lowers("cf.assert")
def _assert(site: CodeSite, condition: Rows) -> None:
    with site.code.only_if(site.code.binary("xor", condition.reg, 1)):
        if site.on_host:
            call_back(site, [condition], site.op.types["condition"], [])
        else:
            site.code.call("@llvm.trap", None)
