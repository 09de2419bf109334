"""Evaluators of the `vector` ops that combine lanes, and of `vector.mask`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.vector.compute import masked_op
from mlirvec.interpreter.core.registry import BUILDERS, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.interpreter.ops.vector.memory import in_vector_order
from mlirvec.numerics.conversions import converter
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, move, select, with_unit_axes
from mlirvec.numerics.reductions import reduce, running
from mlirvec.numerics.scalar_functions import combiner, lanewise, neutral


def _reduce_masked(site: Site, terms: Lanes, axes: Sequence[int], acc: Lanes | None) -> Lanes:
    mask, active = site.enclosing_mask(), None
    if mask is not None:
        # A poison lane of the mask may be set, so it spoils the result.
        terms, active = terms.poisoned(mask.poison_mask()), (mask.data != 0) | mask.poison_mask()
    return reduce(site["kind"], format_of(site.op.type("result")), terms, axes, acc, active)


@evaluates("vector.reduction")
def _reduction(site: Site, source: Lanes, acc: Lanes | None) -> Lanes:
    return _reduce_masked(site, source, range(len(source.shape)), acc)


@evaluates("vector.multi_reduction")
def _multi_reduction(site: Site, source: Lanes, acc: Lanes) -> Lanes:
    return _reduce_masked(site, source, site["reduction_dims"], acc)


def spread(value: Lanes, loops: Sequence[int], rank: int) -> Lanes:
    """An operand whose dimension i is loop `loops[i]`, shaped to broadcast over all the loops."""
    absent = tuple(loop for loop in range(rank) if loop not in loops)
    return move(lambda data: with_unit_axes(np.transpose(data, np.argsort(loops)), absent), value)


@evaluates("vector.contract")
def _contract(site: Site, lhs: Lanes, rhs: Lanes, acc: Lanes, lhs_mask: Lanes | None, rhs_mask: Lanes | None) -> Lanes:
    rank, stored = len(site["iterator_types"]), format_of(site.op.type("result"))
    left, right, kept = (indexing.selected for indexing in site["indexing_maps"])
    widen = converter(format_of(site.op.type("lhs")), stored)
    lhs, rhs = spread(widen(lhs), left, rank), spread(widen(rhs), right, rank)
    if any(lhs.shape[loop] != rhs.shape[loop] for loop in left if loop in right):
        raise CannotRun("a dimension is scalable on one side only, so the two sizes differ at this vscale")
    site.machine.heap.check_size(np.broadcast_shapes(lhs.shape, rhs.shape))
    products = combiner("mul", stored)(lhs, rhs)
    if acc.shape != tuple(products.shape[loop] for loop in kept):
        raise CannotRun("the result is not scalable as the operands are, so the sizes differ at this vscale")
    if lhs_mask and rhs_mask:
        both = (spread(lhs_mask, left, rank).data & spread(rhs_mask, right, rank).data) != 0
        products = select(both, products, neutral(site["kind"], stored))
    in_loop_order = np.argsort(kept)
    start = move(lambda data: np.transpose(data, in_loop_order), acc)
    result = _reduce_masked(site, products, [loop for loop in range(rank) if loop not in kept], start)
    return move(lambda data: np.transpose(data, np.argsort(in_loop_order)), result)


@evaluates("vector.outerproduct")
def _outerproduct(site: Site, lhs: Lanes, rhs: Lanes, acc: Lanes | None) -> Lanes:
    stored = format_of(site.op.type("result"))
    site.machine.heap.check_size(lhs.shape + rhs.shape)
    column = move(lambda data: data[:, None], lhs) if rhs.shape else lhs
    result = combiner("mul", stored)(column, rhs)
    if acc is not None and site["kind"] == "add" and isinstance(stored, FloatFormat):
        result = lanewise(stored.fma)(column, rhs, acc)
    elif acc is not None:
        result = combiner(site["kind"], stored)(result, acc)
    mask = site.enclosing_mask()
    if mask is None:
        return result
    # Without acc, a lane that is masked off has nothing to fall back on.
    return select(mask.data != 0, result, acc or result.poisoned(True)).poisoned(mask.poison_mask())


@evaluates("vector.scan")
def _scan(site: Site, source: Lanes, initial: Lanes) -> list[Lanes]:
    axis = site["reduction_dim"]
    steps = move(lambda data: np.moveaxis(data, axis, 0), source)
    if not site["inclusive"]:
        steps = move(lambda first, rest: np.concatenate([np.asarray(first)[None], rest[:-1]]), initial, steps)
    totals = running(site["kind"], format_of(site.op.type("source")), steps)
    return [move(lambda data: np.moveaxis(data, 0, axis), totals), move(lambda data: data[-1, ...], totals)]


@evaluates("vector.mask")
def _mask(site: Site, frame: Frame, mask: Lanes, pass_thru: Lanes | None) -> Sequence[Any]:
    inner = masked_op(site.op)
    if inner and (inner.broken or not inner.row):
        raise CannotRun(f"{inner.name} cannot be evaluated here")
    site.machine.masks[site.op] = mask
    yielded = site.run(frame)
    results = [frame[value] for value in inner.results] if inner else yielded
    if pass_thru is None:
        return results
    if not inner and mask.shape != pass_thru.shape:
        raise CannotRun("the mask does not have a lane for each lane of the result")
    return [select(in_vector_order(inner, mask.data != 0) if inner else mask.data != 0, results[0], pass_thru)]


evaluates("vector.yield")(yield_all)


builds("vector.fma")(lambda site: BUILDERS["math.fma"](site))
