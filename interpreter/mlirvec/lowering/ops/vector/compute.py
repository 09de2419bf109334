"""Lowerings of the `vector` ops that combine lanes, and of `vector.mask`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.vector.compute import masked_op
from mlirvec.interpreter.ops.vector.compute import spread
from mlirvec.interpreter.ops.vector.memory import in_vector_order
from mlirvec.ir.types import FloatType, VectorType
from mlirvec.lowering.core.lanes import Picker, broadcast, moved, numbered
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows, scalar
from mlirvec.lowering.core.scalars import combine, convert, fast_math, fused_multiply_add, llvm_name, neutral_element
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.ops.shared.control import yield_all
from mlirvec.lowering.ops.shared.elementwise import elementwise
from mlirvec.lowering.ops.shared.reductions import Operand, fold, fusing
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Lanes, Shape
from mlirvec.numerics.scalar_functions import op_name


def _or_neutral(site: CodeSite, value: Reg, *masks: Reg) -> Reg:
    for mask in masks:
        value = site.code.select(mask, value, neutral_element(site, site["kind"], site.op.type("result"), value.lanes))
    return value


def _reduce_row(site: CodeSite, row: Reg, start: Reg | None) -> Reg:
    """By LLVM's own reductions, which keep the order of floats unless a flag frees them."""
    code, type_, flags = site.code, site.op.type("result"), fast_math(site)
    name, like = llvm_name(op_name(site["kind"], format_of(type_))), Reg(row.element, 0)
    if name in ("fadd", "fmul"):
        first = start or neutral_element(site, site["kind"], type_)
        return code.call(f"@llvm.vector.reduce.{name}", like, first, row, flags=flags)
    name = f"f{name.removesuffix('num')}" if row.is_float else name
    total = code.call(f"@llvm.vector.reduce.{name}", like, row, flags=flags)
    return combine(site, site["kind"], type_, start, total, flags) if start else total


@lowers("vector.reduction", "vector.multi_reduction")
def _reduction(site: CodeSite, source: Rows, acc: Rows | None) -> Rows:
    type_, rank = site.op.type("result"), len(source.shape)
    if mask := site.enclosing_mask():
        source = source.each(lambda row, active: _or_neutral(site, row, active), mask)
    has_intrinsic = not isinstance(type_, FloatType | VectorType) or (
        isinstance(type_, FloatType) and source.rows[0].is_float and not (site.on_host and "num" in site["kind"])
    )
    if has_intrinsic:
        for row in source.rows:
            acc = scalar(_reduce_row(site, row, acc.reg if acc else None))
        assert acc
        return acc
    kept = [axis for axis in range(rank) if axis not in site.op.properties.get("reduction_dims", range(rank))]
    return fold(site, site["kind"], lambda row: row, [(source, numbered(source.shape))], kept, acc, fast_math(site))


def _over_loops(value: Rows, loops: Sequence[int], rank: int) -> Operand:
    return value, spread(Lanes(numbered(value.shape)), loops, rank).data


@lowers("vector.contract")
def _contract(site: CodeSite, lhs: Rows, rhs: Rows, acc: Rows, lhs_mask: Rows | None, rhs_mask: Rows | None) -> Rows:
    rank, type_ = len(site["iterator_types"]), site.op.type("result")
    left, right, kept = (indexing.selected for indexing in site["indexing_maps"])
    lhs, rhs = (side.each(lambda row: convert(site, row, site.op.type("lhs"), type_)) for side in (lhs, rhs))
    given = [(lhs, left), (rhs, right), (lhs_mask, left), (rhs_mask, right), (site.enclosing_mask(), range(rank))]
    operands = [_over_loops(value, loops, rank) for value, loops in given if value]
    flags = fusing(site, type_)

    def term(a: Reg, b: Reg, *masks: Reg) -> Reg:
        return _or_neutral(site, combine(site, "mul", type_, a, b, flags), *masks)

    return fold(site, site["kind"], term, operands, kept, acc, flags)


@lowers("vector.outerproduct")
def _outerproduct(site: CodeSite, lhs: Rows, rhs: Rows, acc: Rows | None) -> Rows:
    code, type_, shape = site.code, site.op.type("result"), site.shape()
    column = moved(code, lhs, lambda numbers: np.broadcast_to(numbers[:, None] if rhs.shape else numbers, shape))
    row = broadcast(code, rhs, shape)
    if acc and site["kind"] == "add" and isinstance(scalar_of(type_), FloatType):
        result = column.each(lambda *rows: fused_multiply_add(site, type_, *rows), row, acc)
    else:
        result = column.each(lambda a, b: combine(site, "mul", type_, a, b), row)
        result = result.each(lambda a, b: combine(site, site["kind"], type_, a, b), acc) if acc else result
    mask = site.enclosing_mask()
    return mask.each(code.select, result, acc) if mask and acc else result


@lowers("vector.scan")
def _scan(site: CodeSite, source: Rows, initial: Rows) -> list[Rows]:
    code, axis, type_ = site.code, site["reduction_dim"], site.op.type("source")
    picker = Picker(code, source)
    slices = [picker.pick(numbers) for numbers in np.moveaxis(numbered(source.shape), axis, 0)]
    first, *rest = slices if site["inclusive"] else [initial, *slices[:-1]]
    totals = [first]
    for each in rest:
        totals.append(totals[-1].each(lambda a, b: combine(site, site["kind"], type_, a, b), each))
    stacked: Shape = (len(totals), *first.shape)
    return [Picker(code, *totals).pick(np.moveaxis(numbered(stacked), 0, axis)), totals[-1]]


@lowers("vector.mask")
def _mask(site: CodeSite, mask: Rows, pass_thru: Rows | None) -> Sequence[Any]:
    inner = masked_op(site.op)
    site.scope.handed_down[site.op] = mask
    yielded = site.inline()
    results = [site.scope.values[value] for value in inner.results] if inner else yielded
    if pass_thru is None:
        return results
    if inner:
        shape = pass_thru.shape
        mask = moved(site.code, mask, lambda numbers: np.broadcast_to(in_vector_order(inner, numbers), shape))
    if mask.shape != pass_thru.shape:
        raise CannotLower("the mask does not have a lane for each lane of the result")
    return [mask.each(site.code.select, results[0], pass_thru)]


@elementwise("vector.fma")
def _fma(site: CodeSite, lhs: Reg, rhs: Reg, acc: Reg) -> Reg:
    return fused_multiply_add(site, site.op.type("result"), lhs, rhs, acc)


lowers("vector.yield")(yield_all)
