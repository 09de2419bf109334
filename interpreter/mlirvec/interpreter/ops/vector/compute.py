"""Evaluators of the `vector` ops that combine lanes, and of `vector.mask`."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mlirvec.dialects.vector.compute import masked_op
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import (
    as_it_is,
    in_groups,
    with_leading_axis,
)
from mlirvec.interpreter.launch.threads import running_threads
from mlirvec.interpreter.launch.varying import (
    within,
)
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.interpreter.ops.shared.elementwise import ruled_out
from mlirvec.interpreter.ops.vector.memory import in_vector_order
from mlirvec.ir.types import dimensions_of
from mlirvec.numerics.conversions import converter
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import (
    Lanes,
    move,
    select,
)
from mlirvec.numerics.reductions import reduce, running
from mlirvec.numerics.scalar_functions import combiner, lanewise, neutral

_MOST_PRODUCTS = 1 << 21


def _lead(site: Site, value: Lanes, group: str) -> int:
    """1 if the value has a leading axis over threads, and else 0."""
    return len(value.shape) - len(dimensions_of(site.op.type(group)))


def _reduce_masked(site: Site, terms: Lanes, axes: Sequence[int], acc: Lanes | None) -> Lanes:
    mask, active = site.enclosing_mask(), None
    if mask is not None:
        # A poison lane of the mask may be set, so it spoils the result.
        terms, active = terms.spoiled_by(mask), (mask.data != 0) | mask.poison_mask()
    return reduce(site["kind"], format_of(site.op.type("result")), terms, axes, acc, active)


@evaluates("vector.reduction", threads=with_leading_axis)
def _reduction(site: Site, source: Lanes, acc: Lanes | None) -> Lanes:
    def promised(value: Lanes) -> Lanes:
        for test in ruled_out(site):
            value = value.poisoned(test(widened(value.data)))
        return value

    axes = range(_lead(site, source, "source"), len(source.shape))
    return promised(_reduce_masked(site, promised(source), axes, acc and promised(acc)))


@evaluates("vector.multi_reduction", threads=with_leading_axis)
def _multi_reduction(site: Site, source: Lanes, acc: Lanes) -> Lanes:
    return _reduce_masked(site, source, [_lead(site, source, "source") + axis for axis in site["reduction_dims"]], acc)


def spread(value: Lanes, loops: Sequence[int], rank: int) -> Lanes:
    """An operand whose dimension i is loop `loops[i]`, shaped to broadcast over all the loops."""
    absent = tuple(loop for loop in range(rank) if loop not in loops)
    return move(lambda data: np.expand_dims(np.transpose(data, np.argsort(loops)), absent), value)


def _contract_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    """All products exist at once, so the threads go in as many groups as keep those few."""
    together, (left, right, _) = with_leading_axis(site, ordinary), site["indexing_maps"]
    sizes = dict(zip([*left.selected, *right.selected], site.shape("lhs") + site.shape("rhs"), strict=True))
    at_once = max(1, _MOST_PRODUCTS // math.prod(sizes.values()))

    def evaluate(*operands: Any) -> Any:
        threads = running_threads(site)
        groups = (threads.part(slice(first, first + at_once)) for first in range(0, len(threads), at_once))
        return in_groups(site, ((group, within(operands, group)) for group in groups), together)

    return evaluate


@evaluates("vector.contract", threads=_contract_threads)
def _contract(site: Site, lhs: Lanes, rhs: Lanes, acc: Lanes, lhs_mask: Lanes | None, rhs_mask: Lanes | None) -> Lanes:
    # The threads are one more loop, which all operands have first.
    lead, stored = _lead(site, lhs, "lhs"), format_of(site.op.type("result"))
    rank = lead + len(site["iterator_types"])
    left, right, kept = ([*range(lead), *(lead + loop for loop in each.selected)] for each in site["indexing_maps"])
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


@evaluates("vector.outerproduct", threads=with_leading_axis)
def _outerproduct(site: Site, lhs: Lanes, rhs: Lanes, acc: Lanes | None) -> Lanes:
    stored, lead = format_of(site.op.type("result")), _lead(site, lhs, "lhs")
    site.machine.heap.check_size(lhs.shape + rhs.shape[lead:])
    column = move(lambda data: data[..., None], lhs) if rhs.shape[lead:] else lhs
    row = move(lambda data: np.expand_dims(data, lead), rhs)
    result = combiner("mul", stored)(column, row)
    if acc is not None and site["kind"] == "add" and isinstance(stored, FloatFormat):
        result = lanewise(stored.fma)(column, row, acc)
    elif acc is not None:
        result = combiner(site["kind"], stored)(result, acc)
    mask = site.enclosing_mask()
    if mask is None:
        return result
    # Without acc, a lane that is masked off has nothing to fall back on.
    return select(mask.data != 0, result, acc or result.poisoned(True)).spoiled_by(mask)


@evaluates("vector.scan", threads=with_leading_axis)
def _scan(site: Site, source: Lanes, initial: Lanes) -> list[Lanes]:
    axis = _lead(site, source, "source") + site["reduction_dim"]
    steps = move(lambda data: np.moveaxis(data, axis, 0), source)
    if not site["inclusive"]:
        steps = move(lambda first, rest: np.concatenate([np.asarray(first)[None], rest[:-1]]), initial, steps)
    totals = running(site["kind"], format_of(site.op.type("source")), steps)
    return [move(lambda data: np.moveaxis(data, 0, axis), totals), move(lambda data: data[-1, ...], totals)]


def _pass_through(site: Site, mask: Lanes, result: Lanes, pass_thru: Lanes) -> Lanes:
    inner, threads = masked_op(site.op), mask.shape[: _lead(site, mask, "mask")]
    if not inner and mask.shape != pass_thru.shape:
        raise CannotRun("the mask does not have a lane for each lane of the result")
    return select(in_vector_order(inner, mask.data != 0, threads) if inner else mask.data != 0, result, pass_thru)


@evaluates("vector.mask", threads=as_it_is)
def _mask(site: Site, frame: Frame, mask: Any, pass_thru: Any) -> Sequence[Any]:
    inner = masked_op(site.op)
    if inner and (inner.broken or not inner.row):
        raise CannotRun(f"{inner.name} cannot be evaluated here")
    site.machine.masks[site.op] = mask
    yielded = site.run(frame)
    results = [frame[value] for value in inner.results] if inner else yielded
    if pass_thru is None:
        return results
    choose = partial(_pass_through, site)
    return [(with_leading_axis(site, choose) if site.machine.threads else choose)(mask, results[0], pass_thru)]


builds("vector.fma")(lambda site: BUILDERS["math.fma"](site))


evaluates("vector.yield")(yield_all)
