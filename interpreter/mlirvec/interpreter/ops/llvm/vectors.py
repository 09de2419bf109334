"""Evaluators of the `llvm` ops that move and reduce the lanes of vectors."""

import numpy as np

from mlirvec.dialects.llvm.vectors import PREDICATED, REDUCTIONS, stand_in
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import with_leading_axis
from mlirvec.interpreter.ops.vector.shapes import replaced
from mlirvec.ir.types import VectorType
from mlirvec.numerics.formats import format_of, integers_of
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import Lanes, Struct, defined, move, reshaped
from mlirvec.numerics.reductions import reduce


def _as_vector_op(site: Site) -> Evaluator:
    op = stand_in(site.op)
    return BUILDERS[op.kind](Site(op, site.machine))


builds("llvm.intr.vector.extract", "llvm.intr.vector.interleave2", "llvm.intr.stepvector")(_as_vector_op)


@builds("llvm.intr.vector.insert")
def _insert_run(site: Site) -> Evaluator:
    insert = _as_vector_op(site)
    return lambda destination, source: insert(source, destination)


def _lane(site: Site, vector: Lanes, position: Lanes) -> int | None:
    """None where the result is poison."""
    lane = int(position.data) & integers_of(site.op.type("position")).mask
    return lane if position.poison is None and lane < len(vector.data) else None


@evaluates("llvm.extractelement")
def _extract(site: Site, vector: Lanes, position: Lanes) -> Lanes:
    lane = _lane(site, vector, position)
    return vector.lane(0).spoiled_by(position).poisoned(True) if lane is None else vector.lane(lane)


@evaluates("llvm.insertelement")
def _insert(site: Site, vector: Lanes, source: Lanes, position: Lanes) -> Lanes:
    lane = _lane(site, vector, position)
    return vector.spoiled_by(position).poisoned(True) if lane is None else replaced(vector, lane, source)


@builds("llvm.shufflevector")
def _shuffle(site: Site) -> Evaluator:
    picks = np.resize(site["mask"], site.shape())
    return lambda lhs, rhs: move(lambda *both: np.concatenate(both)[picks], lhs, rhs).poisoned(picks < 0)


@evaluates("llvm.intr.vector.deinterleave2", threads=with_leading_axis)
def _deinterleave(site: Site, source: Lanes) -> Struct:
    whole = site.op.vector("source")
    half = VectorType((whole.lanes // 2,), whole.element, whole.scalable)
    return Struct(
        (half, half), (move(lambda data: data[..., 0::2], source), move(lambda data: data[..., 1::2], source))
    )


@evaluates(*REDUCTIONS, threads=with_leading_axis)
def _reduce(site: Site, *operands: Lanes) -> Lanes:
    *start, source = operands
    stored = format_of(site.op.type("result"))
    return reduce(REDUCTIONS[site.op.kind], stored, source, [len(source.shape) - 1], start[0] if start else None)


@evaluates(*PREDICATED, threads=with_leading_axis)
def _reduce_some(site: Site, start: Lanes, source: Lanes, mask: Lanes, length: Lanes) -> Lanes:
    is_within = np.greater.outer(
        np.asarray(defined(length, "the length")).astype(np.uint32), np.arange(source.shape[-1])
    )
    # A poison lane of the mask may be set, so it spoils the result.
    active = ((mask.data != 0) | mask.poison_mask()) & is_within
    stored = format_of(site.op.type("result"))
    return reduce(PREDICATED[site.op.kind], stored, source.spoiled_by(mask), [len(source.shape) - 1], start, active)


@evaluates("llvm.intr.vscale")
def _vscale(site: Site) -> Lanes:
    return Lanes(integers_of(site.op.type("result")).wrap(site.machine.settings.vscale))


@evaluates("llvm.intr.get.active.lane.mask", threads=with_leading_axis)
def _lane_mask(site: Site, base: Lanes, limit: Lanes) -> Lanes:
    base, limit = (reshaped(each, (*each.shape, 1)) for each in (base, limit))
    first, end = (
        integers_of(site.op.type(name)).unsigned(each.data).astype(object)
        for name, each in (("base", base), ("limit", limit))
    )
    return Lanes(from_bool(first + np.arange(*site.shape()) < end)).spoiled_by(base, limit)
