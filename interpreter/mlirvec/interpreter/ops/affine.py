"""Evaluators of `affine`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.ops.memref import memory as memref
from mlirvec.interpreter.ops.shared.control import points, trips, yield_all
from mlirvec.interpreter.ops.vector.memory import load_box, store_box
from mlirvec.ir.affine import OPERATORS, AffineMap, Expression, Variable
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, as_index, as_ints, index_value, merged, poison_in
from mlirvec.numerics.scalar_functions import combiner, neutral


def apply_map(applied: AffineMap, inputs: Sequence[Any]) -> list[Any]:
    """On integers, or on arrays of them."""

    def evaluate(expression: Expression) -> Any:
        if isinstance(expression, int):
            return as_index(expression)
        if isinstance(expression, Variable):
            return inputs[expression.position + applied.dimensions * expression.is_symbol]
        lhs, rhs = evaluate(expression.lhs), evaluate(expression.rhs)
        if expression.operator not in "+*" and rhs <= 0:
            raise UndefinedBehaviour(f"the right side of '{expression.operator}' must be positive, but it is {rhs}")
        result = OPERATORS[expression.operator](lhs, rhs)
        return as_index(result) if isinstance(result, int) else result

    return [evaluate(result) for result in applied.results]


def _applied(site: Site, name: str, operands: list[Lanes]) -> list[int]:
    return apply_map(site[name], as_ints(operands))


@evaluates("affine.apply", "affine.min", "affine.max")
def _apply(site: Site, operands: list[Lanes]) -> Lanes:
    if poison_in(operands, ()) is not None:
        return index_value(0).poisoned(True)
    return index_value((max if site.op.kind == "affine.max" else min)(_applied(site, "map", operands)))


@evaluates("affine.for")
def _for(site: Site, frame: Frame, lower: list[Lanes], upper: list[Lanes], carried: Sequence[Any]) -> Sequence[Any]:
    first, end = max(_applied(site, "lowerBoundMap", lower)), min(_applied(site, "upperBoundMap", upper))
    for index in trips(first, end, site["step"]):
        carried = site.run(frame, [index_value(index), *carried])
    return carried


@evaluates("affine.if")
def _if(site: Site, frame: Frame, operands: list[Lanes]) -> Sequence[Any]:
    constraints = zip(apply_map(site["condition"].map, as_ints(operands)), site["condition"].equalities, strict=True)
    holds = all(value == 0 if is_equality else value >= 0 for value, is_equality in constraints)
    return site.run(frame, field="then" if holds else "else")


def _grouped(site: Site, side: str, operands: list[Lanes]) -> list[list[int]]:
    results = iter(_applied(site, f"{side}BoundsMap", operands))
    return [[next(results) for _ in range(size)] for size in site[f"{side}BoundsGroups"]]


@evaluates("affine.parallel")
def _parallel(site: Site, frame: Frame, lower: list[Lanes], upper: list[Lanes]) -> Sequence[Any]:
    ranges = list(
        map(trips, map(max, _grouped(site, "lower", lower)), map(min, _grouped(site, "upper", upper)), site["steps"])
    )
    reductions = [
        (kind, format_of(value.type)) for kind, value in zip(site["reductions"], site.op.results, strict=True)
    ]
    # A sum starts from +0, so that an empty one is not -0.
    totals = [
        Lanes(np.zeros((), stored.dtype)) if kind == "addf" else neutral(kind, stored) for kind, stored in reductions
    ]
    for point in points(ranges):
        terms = zip(reductions, totals, site.run(frame, point), strict=True)
        totals = [combiner(*reduction)(total, term) for reduction, total, term in terms]
    return totals


@evaluates("affine.load")
def _load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    return memref.load(base, _applied(site, "map", indices))


@evaluates("affine.store")
def _store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
    memref.store(value, base, _applied(site, "map", indices))


@evaluates("affine.vector_load")
def _vector_load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    return load_box(site, base, _applied(site, "map", indices))


@evaluates("affine.vector_store")
def _vector_store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
    store_box(site, value, base, _applied(site, "map", indices))


@evaluates("affine.dma_start")
def _dma_start(site: Site, *operands: Any) -> None:
    source, source_indices, destination, destination_indices, _tag, _tag_indices, count, strides = operands
    first, target = _applied(site, "src_map", source_indices), _applied(site, "dst_map", destination_indices)
    memref.copy_run(source, first, destination, target, count, strides)


def _inner_basis(site: Site, basis: list[Lanes], indices: int) -> list[int]:
    """Without the outermost size, which takes no part in the arithmetic."""
    sizes = merged(site.op.constants("static_basis"), basis, "a size of the basis")
    return sizes[len(sizes) - indices + 1 :]


@evaluates("affine.delinearize_index")
def _delinearize(site: Site, index: Lanes, basis: list[Lanes]) -> list[Lanes]:
    sizes, rest, parts = _inner_basis(site, basis, len(site.op.results)), index.data, []
    if min(sizes, default=1) <= 0:
        raise UndefinedBehaviour(f"the sizes of a basis must be positive, but they are {sizes}")
    for size in reversed(sizes):
        rest, part = np.divmod(rest, size)
        parts.append(part)
    return [Lanes(part, index.poison) for part in (rest, *reversed(parts))]


@evaluates("affine.linearize_index")
def _linearize(site: Site, indices: list[Lanes], basis: list[Lanes]) -> Lanes:
    sizes = _inner_basis(site, basis, len(indices))
    terms = (index.data * index_value(math.prod(sizes[axis:])).data for axis, index in enumerate(indices))
    total = np.asarray(sum(terms, np.zeros(site.shape(), np.int64)))
    return Lanes(total, poison_in(indices, total.shape))


evaluates("affine.yield")(yield_all)


evaluates("affine.prefetch", "affine.dma_wait")(memref.no_effect)
