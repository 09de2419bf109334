"""Evaluators of `affine`."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import Evaluator, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import (
    accessing,
    as_it_is,
    decided_by,
    each_alone,
    for_access,
    from_rows,
    on_arrays,
    to_rows,
)
from mlirvec.interpreter.launch.loops import run_chosen, run_counted
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import (
    collapsed,
    numbers,
    stacked,
    varying_among,
)
from mlirvec.interpreter.ops.memref import memory as memref
from mlirvec.interpreter.ops.shared.accesses import (
    load_element,
    starts,
    store_element,
)
from mlirvec.interpreter.ops.shared.control import parallel_form, points, trips, yield_all
from mlirvec.interpreter.ops.vector.memory import load_box, store_box
from mlirvec.ir.affine import OPERATORS, AffineMap, Expression, Variable
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import (
    Lanes,
    as_index,
    index_value,
    merged,
)
from mlirvec.numerics.scalar_functions import combiner, neutral


def apply_map(applied: AffineMap, inputs: Sequence[Any]) -> list[Any]:
    """On integers, or on arrays of them."""

    def evaluate(expression: Expression) -> Any:
        if isinstance(expression, Variable):
            return inputs[expression.position + applied.dimensions * expression.is_symbol]
        if isinstance(expression, int):
            return as_index(expression)
        lhs, rhs = evaluate(expression.lhs), evaluate(expression.rhs)
        if expression.operator not in "+*" and (rhs <= 0 if isinstance(rhs, int) else np.any(rhs <= 0)):
            raise UndefinedBehaviour(
                f"the right side of '{expression.operator}' must be positive, but it is {np.min(rhs)}"
            )
        result = OPERATORS[expression.operator](lhs, rhs)
        return as_index(result) if isinstance(result, int) else result

    return [evaluate(result) for result in applied.results]


def _applied(site: Site, name: str, operands: list[Lanes]) -> list[Any]:
    return apply_map(site[name], starts(operands))


@on_arrays
def _apply_threads(site: Site, ordinary: Evaluator, threads: Threads, operands: list[Any]) -> Any:
    results = _applied(site, "map", for_access(operands, threads))
    extreme = reduce(np.maximum if site.op.kind == "affine.max" else np.minimum, results)
    return stacked(threads, Lanes(np.broadcast_to(extreme, len(threads))))


@evaluates("affine.apply", "affine.min", "affine.max", threads=_apply_threads)
def _apply(site: Site, operands: list[Lanes]) -> Lanes:
    for operand in operands:
        if operand.poison is not None:
            return index_value(0).spoiled_by(*operands)
    return index_value((max if site.op.kind == "affine.max" else min)(_applied(site, "map", operands)))


def _for_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    def evaluate(frame: Frame, lower: list[Any], upper: list[Any], carried: Sequence[Any]) -> Any:
        lower, upper = list(map(collapsed, lower)), list(map(collapsed, upper))
        if not any(varying_among([lower, upper])):
            return ordinary(frame, lower, upper, carried)
        first = reduce(np.maximum, apply_map(site["lowerBoundMap"], list(map(numbers, lower))))
        end = reduce(np.minimum, apply_map(site["upperBoundMap"], list(map(numbers, upper))))
        return run_counted(site, frame, [first, end, site["step"]], integer_format(64).wrap, carried)

    return evaluate


@evaluates("affine.for", threads=_for_threads)
def _for(site: Site, frame: Frame, lower: list[Lanes], upper: list[Lanes], carried: Sequence[Any]) -> Sequence[Any]:
    first, end = max(_applied(site, "lowerBoundMap", lower)), min(_applied(site, "upperBoundMap", upper))
    for index in trips(first, end, site["step"]):
        carried = site.run(frame, [index_value(index), *carried])
    return carried


@evaluates("affine.if", threads=as_it_is)
def _if(site: Site, frame: Frame, operands: list[Any]) -> Sequence[Any]:
    holds: Any = True
    values = apply_map(site["condition"].map, list(map(numbers, operands)))
    for value, is_equality in zip(values, site["condition"].equalities, strict=True):
        holds = holds & (value == 0 if is_equality else value >= 0)
    return run_chosen(site, frame, holds)


def _grouped(site: Site, side: str, operands: list[Lanes]) -> list[list[int]]:
    results = iter(_applied(site, f"{side}BoundsMap", operands))
    return [[next(results) for _ in range(size)] for size in site[f"{side}BoundsGroups"]]


def _parallel_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    return (each_alone if site.op.results else parallel_form(1, 2))(site, ordinary)


@evaluates("affine.parallel", threads=_parallel_threads)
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


@evaluates("affine.load", threads=accessing)
def _load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    return load_element(base, _applied(site, "map", indices))


@evaluates("affine.store", threads=accessing)
def _store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
    store_element(value, base, _applied(site, "map", indices))


@evaluates("affine.vector_load", threads=accessing)
def _vector_load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    return load_box(site, base, _applied(site, "map", indices))


@evaluates("affine.vector_store", threads=accessing)
def _vector_store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
    store_box(site, value, base, _applied(site, "map", indices))


@evaluates("affine.dma_start")
def _dma_start(site: Site, *operands: Any) -> None:
    source, source_indices, destination, destination_indices, _tag, _tag_indices, count, strides = operands
    first, target = _applied(site, "src_map", source_indices), _applied(site, "dst_map", destination_indices)
    memref.copy_run(source, first, destination, target, count, strides)


def _basis(site: Site, basis: list[Lanes]) -> list[int]:
    return merged(site.op.constants("static_basis"), basis, "a size of the basis")


def _inner(sizes: list[int], indices: int) -> list[int]:
    """Without the outermost size, which takes no part in the arithmetic."""
    return sizes[len(sizes) - indices + 1 :]


@on_arrays
def _same_basis(site: Site, ordinary: Evaluator, threads: Threads, indices: Any, basis: list[Lanes]) -> Any:
    return from_rows(ordinary(to_rows(indices, threads), basis), threads)


@evaluates("affine.delinearize_index", threads=decided_by(1, then=_same_basis))
def _delinearize(site: Site, index: Lanes, basis: list[Lanes]) -> list[Lanes]:
    sizes, rest, parts = _inner(_basis(site, basis), len(site.op.results)), index.data, []
    if min(sizes, default=1) <= 0:
        raise UndefinedBehaviour(f"the sizes of a basis must be positive, but they are {sizes}")
    for size in reversed(sizes):
        rest, part = np.divmod(rest, size)
        parts.append(part)
    return [Lanes(part).spoiled_by(index) for part in (rest, *reversed(parts))]


def _note_overlap(site: Site, indices: list[Lanes], sizes: list[int]) -> None:
    """`disjoint` promises that each index is below its size, and that only the first is negative."""
    for axis, size in enumerate(sizes, len(indices) - len(sizes)):
        if ((data := indices[axis].data) >= size).any() or (axis and (data < 0).any()):
            message = f"disjoint is false: the index for dimension {axis} is {data}, but the size is {size}"
            site.machine.note_broken_promise(site.op, message)


@evaluates("affine.linearize_index", threads=decided_by(1, then=_same_basis))
def _linearize(site: Site, indices: list[Lanes], basis: list[Lanes]) -> Lanes:
    whole = _basis(site, basis)
    sizes = _inner(whole, len(indices))
    if site["disjoint"] and not site.machine.threads:
        _note_overlap(site, indices, whole)
    terms = (index.data * index_value(math.prod(sizes[axis:])).data for axis, index in enumerate(indices))
    return Lanes(np.asarray(sum(terms, np.zeros(site.shape(), np.int64)))).spoiled_by(*indices)


evaluates("affine.yield")(yield_all)


evaluates("affine.prefetch", "affine.dma_wait", threads=as_it_is)(memref.no_effect)
