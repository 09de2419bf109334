"""Lowerings of the `bufferization` ops that take only memrefs."""

from functools import partial, reduce

from mlirvec.lowering.core.allocation import allocate, release
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows, View, regs
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.ops.memref.memory import copy_view


@lowers("bufferization.clone")
def _clone(site: CodeSite, source: View) -> View:
    type_ = site.op.memref("result")
    if not type_.ranked or not site.op.memref("source").ranked:
        raise CannotLower("a clone of an unranked memref cannot be lowered")
    dynamic = [size for size, stated in zip(source.sizes, type_.shape, strict=False) if stated is None]
    result = allocate(site, type_, dynamic)
    copy_view(site, source, result, site.op.memref("source"), type_)
    return result


@lowers("bufferization.dealloc")
def _dealloc(site: CodeSite, memrefs: list[View], conditions: list[Rows], retained: list[View]) -> list[Reg]:
    """Frees each allocation once, however many of the memrefs lie in it."""
    code, due = site.code, list(zip(memrefs, regs(conditions), strict=True))

    def is_among(view: View, others: list[tuple[View, Reg]]) -> Reg:
        matches = (
            code.binary("and", holds, code.compare("eq", view.pointer, other.pointer))
            for other, holds in others
            if other.pointer.type == view.pointer.type
        )
        return reduce(partial(code.binary, "or"), matches, Reg("i1", 0).filled(0))

    kept = [(view, Reg("i1", 0).filled(1)) for view in retained]
    for place, (view, holds) in enumerate(due):
        with code.only_if(code.binary("and", holds, code.binary("xor", is_among(view, kept + due[:place]), 1))):
            release(site, view)
    return [is_among(view, due) for view in retained]
