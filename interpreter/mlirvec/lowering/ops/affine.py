"""Lowerings of `affine`."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from mlirvec.ir.affine import AffineMap, Expression, Variable
from mlirvec.lowering.core import access
from mlirvec.lowering.core.flow import if_else, loops
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import Rows, View, regs, scalar
from mlirvec.lowering.core.scalars import combine, neutral_element
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Code, Reg, i64
from mlirvec.lowering.llvm.indices import floor_divide, plus, split_index, times
from mlirvec.lowering.ops.memref import memory as memref
from mlirvec.lowering.ops.shared.control import note_serial, yield_all
from mlirvec.lowering.ops.vector.memory import trailing_box


def apply_map(code: Code, applied: AffineMap, inputs: Sequence[Reg]) -> list[Reg]:
    def lower(expression: Expression) -> Reg:
        if isinstance(expression, int):
            return i64(expression)
        if isinstance(expression, Variable):
            return inputs[expression.position + applied.dimensions * expression.is_symbol]
        lhs, rhs = lower(expression.lhs), lower(expression.rhs)
        if expression.operator in "+*":
            return (plus if expression.operator == "+" else times)(code, lhs, rhs)
        if expression.operator == "ceildiv":
            return plus(code, floor_divide(code, plus(code, lhs, i64(-1)), rhs)[0], i64(1))
        return floor_divide(code, lhs, rhs)[expression.operator == "mod"]

    return [lower(result) for result in applied.results]


def _applied(site: CodeSite, name: str, operands: list[Rows]) -> list[Reg]:
    return apply_map(site.code, site[name], regs(operands))


def _extreme(site: CodeSite, intrinsic: str, values: Sequence[Reg]) -> Reg:
    return reduce(lambda a, b: site.code.intrinsic(intrinsic, a, b), values)


@lowers("affine.apply", "affine.min", "affine.max")
def _apply(site: CodeSite, operands: list[Rows]) -> Reg:
    return _extreme(site, "smax" if site.op.kind == "affine.max" else "smin", _applied(site, "map", operands))


@lowers("affine.for")
def _for(site: CodeSite, lower: list[Rows], upper: list[Rows], initial: list[Any]) -> Sequence[Any]:
    first = _extreme(site, "smax", _applied(site, "lowerBoundMap", lower))
    nest = [(first, _extreme(site, "smin", _applied(site, "upperBoundMap", upper)), i64(site["step"]))]
    return loops(site, nest, lambda point, carried: site.inline("body", [*point, *carried]), initial, site.result_types)


@lowers("affine.if")
def _if(site: CodeSite, operands: list[Rows]) -> Sequence[Any]:
    code, condition, holds = site.code, site["condition"], Reg("i1", 0, "true")
    for value, is_equality in zip(apply_map(code, condition.map, regs(operands)), condition.equalities, strict=True):
        holds = code.binary("and", holds, code.compare("eq" if is_equality else "sge", value, 0))
    return if_else(site, holds)


def _grouped(site: CodeSite, side: str, intrinsic: str, operands: list[Rows]) -> list[Reg]:
    results = iter(_applied(site, f"{side}BoundsMap", operands))
    return [_extreme(site, intrinsic, [next(results) for _ in range(size)]) for size in site[f"{side}BoundsGroups"]]


@lowers("affine.parallel")
def _parallel(site: CodeSite, lower: list[Rows], upper: list[Rows]) -> Sequence[Any]:
    bounds = _grouped(site, "lower", "smax", lower), _grouped(site, "upper", "smin", upper), map(i64, site["steps"])
    reductions = list(zip(site["reductions"], site.result_types, strict=True))
    # A sum starts from +0, so that an empty one is not -0.
    initial = [
        scalar(site.types.poison(type_).reg.filled(0) if kind == "addf" else neutral_element(site, kind, type_))
        for kind, type_ in reductions
    ]

    def body(point: list[Reg], totals: Sequence[Any]) -> Sequence[Any]:
        terms = zip(reductions, totals, site.inline("body", point), strict=True)
        return [scalar(combine(site, kind, type_, total.reg, term.reg)) for (kind, type_), total, term in terms]

    note_serial(site)
    return loops(site, list(zip(*bounds, strict=True)), body, initial, site.result_types)


@lowers("affine.load")
def _load(site: CodeSite, base: View, indices: list[Rows]) -> Rows:
    return access.load(site, base, _applied(site, "map", indices))


@lowers("affine.store")
def _store(site: CodeSite, value: Rows, base: View, indices: list[Rows]) -> None:
    access.store(site, value, base, _applied(site, "map", indices))


@lowers("affine.vector_load")
def _vector_load(site: CodeSite, base: View, indices: list[Rows]) -> Rows:
    return trailing_box(site, base, _applied(site, "map", indices)).read(site, site.poison("vector"))


@lowers("affine.vector_store")
def _vector_store(site: CodeSite, value: Rows, base: View, indices: list[Rows]) -> None:
    trailing_box(site, base, _applied(site, "map", indices)).write(site, value)


@lowers("affine.prefetch")
def _prefetch(site: CodeSite, base: View, indices: list[Rows]) -> None:
    memref.prefetch(site, base, _applied(site, "map", indices))


@lowers("affine.dma_start")
def _dma_start(site: CodeSite, *operands: Any) -> None:
    source, source_indices, destination, destination_indices, _tag, _tag_indices, count, strides = operands
    first, target = _applied(site, "src_map", source_indices), _applied(site, "dst_map", destination_indices)
    memref.copy_run(site, source, first, destination, target, count, strides)


def _inner_basis(site: CodeSite, basis: list[Rows], indices: int) -> list[Reg]:
    """The sizes of a basis without the outermost, which takes no part in the arithmetic."""
    sizes = site.mixed("static_basis", basis)
    return sizes[len(sizes) - indices + 1 :]


@lowers("affine.delinearize_index")
def _delinearize(site: CodeSite, index: Rows, basis: list[Rows]) -> list[Rows]:
    sizes = _inner_basis(site, basis, len(site.op.results))
    by_row = [split_index(site.code, row, sizes) for row in index.rows]
    return [Rows(index.shape, rows) for rows in zip(*by_row, strict=True)]


@lowers("affine.linearize_index")
def _linearize(site: CodeSite, indices: list[Rows], basis: list[Rows]) -> Rows:
    code, sizes = site.code, _inner_basis(site, basis, len(indices))

    def linear(total: Reg, *parts: Reg) -> Reg:
        for part, size in zip(parts, sizes, strict=True):
            total = code.binary("add", code.binary("mul", total, code.splat(size, total.lanes)), part)
        return total

    return indices[0].each(linear, *indices[1:]) if indices else site.poison().each(lambda like: like.filled(0))


lowers("affine.yield")(yield_all)


lowers("affine.dma_wait")(memref.dma_wait)
