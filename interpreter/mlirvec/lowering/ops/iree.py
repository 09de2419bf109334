"""Lowerings of the ops that are left in IREE's dispatches once their work is dealt to threads."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlirvec.dialects.iree.attributes import numbers
from mlirvec.dialects.iree.codegen import HINTS
from mlirvec.dialects.iree.interface import WORKGROUP_QUERIES
from mlirvec.dialects.iree.util import assumptions
from mlirvec.ir.types import MemRefType
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows, View, layout_of, regs
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.threads import coordinate
from mlirvec.lowering.llvm.code import Reg, i64, pointer_type
from mlirvec.lowering.llvm.indices import row_major
from mlirvec.lowering.ops.func import call_by_name
from mlirvec.lowering.ops.shared.control import yield_all

lowers("util.call")(call_by_name)
lowers("util.return", "util.optimization_barrier")(yield_all)


def _is_for_one_thread(layout: object) -> bool:
    return set(numbers(layout, "subgroup_tile") + numbers(layout, "thread_tile")) == {1}


@lowers(*HINTS)
def _hint(site: CodeSite, source: Any, *others: Any) -> Any:
    if site.op.kind == "iree_vector_ext.to_layout" and not _is_for_one_thread(site.op.attribute("layout")):
        raise CannotLower(
            "this dump cannot be lowered, since its vectors are not yet dealt to threads; take a later one"
        )
    if site.op.kind == "iree_codegen.swizzle_hint":
        site.note("the swizzle is left to a later pass, so this code accesses the elements in their plain order")
    return source


@lowers("iree_codegen.workgroup_count_hint")
def _count_hint(site: CodeSite, sizes: list[Rows]) -> None:
    """It is for the launch, and has no code."""


@lowers("util.assume.int")
def _assume(site: CodeSite, values: list[Rows]) -> list[Rows]:
    """LLVM needs the upper bounds to compute addresses in 32 bits, as it does for IREE."""
    for value, choices in zip(values, assumptions(site.op), strict=True):
        limits = [each.most for each in choices if each.most is not None]
        if limits and len(limits) == len(choices) and not value.shape and max(limits) < 1 << value.reg.width - 1:
            site.code.call("@llvm.assume", None, site.code.compare("ule", value.reg, max(limits)))
    return values


@lowers(*WORKGROUP_QUERIES)
def _workgroup(site: CodeSite) -> Reg:
    if site["dimension"] is None:
        raise CannotLower(f"{site.op.name} cannot be lowered as it is written")
    return site.code.resize(
        coordinate(site, WORKGROUP_QUERIES[site.op.kind], site["dimension"]), site.poison().reg.type
    )


def _interface(site: CodeSite) -> tuple[Sequence[Any], Sequence[Any]]:
    """The kernel's bindings and push constants."""
    site.require_gpu()
    dispatch = site.output.dispatch(site.scope.function)
    if dispatch is None or dispatch.obstacle:
        reason = dispatch.obstacle[1] if dispatch and dispatch.obstacle else "this function is no dispatch"
        raise CannotLower(f"{site.op.name} cannot be lowered, since {reason}")
    if dispatch.swizzles:
        raise CannotLower("this dump cannot be lowered, since its reads of LDS are not yet swizzled; take a later one")
    parameters = site.scope.handed_down[site.scope.function]
    return parameters[: len(dispatch.bindings)], parameters[len(dispatch.bindings) :]


@lowers("hal.interface.constant.load")
def _constant(site: CodeSite) -> Any:
    constant = _interface(site)[1][site["ordinal"]]
    if constant.rows[0].type != site.poison().rows[0].type:
        raise CannotLower(f"push constant {site['ordinal']} is loaded with two types")
    return constant


@lowers("stream.binding.subspan")
def _subspan(site: CodeSite, binding: View, offset: Rows | None, dynamic: list[Rows]) -> View:
    code, types, type_ = site.code, site.types, site.op.type("result")
    if not isinstance(type_, MemRefType) or not type_.ranked or type_.shape.count(None) != len(dynamic):
        raise CannotLower(f"{type_} cannot be lowered")
    pointer, first, bytes_ = binding.pointer, i64(0), offset.reg if offset else i64(0)
    if pointer.type != (wanted := pointer_type(types.space(type_))):
        pointer = code.emit(Reg(wanted, 0), f"addrspacecast {pointer} to {wanted}")
    # A layout with an offset counts from the start of the binding, and so includes the subspan's.
    if layout_of(type_).offset == 0:
        pointer = code.advance(pointer, "i8", bytes_)
    else:
        first = code.binary("udiv", bytes_, types.stored(type_).width // 8 * math.prod(types.shape(type_.element)))
    remaining = iter(regs(dynamic))
    sizes = [next(remaining) if size is None else i64(size) for size in type_.shape]
    view = replace(binding, pointer=pointer, offset=first, sizes=sizes, strides=row_major(code, sizes))
    result: View = types.assemble(code, types.flatten([view], [type_]), [type_])[0]
    return result


@lowers("hal.interface.binding.subspan")
def _numbered_subspan(site: CodeSite, offset: Rows | None, dynamic: list[Rows]) -> View:
    return _subspan(site, _interface(site)[0][site["binding"]], offset, dynamic)
