"""Says where each lane of an op's result comes from, without any values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlirvec.base.wording import joined
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.dialects.vector.memory import permutation_map
from mlirvec.interpreter.core.lane_numbers import POSITIONS, numbered_operands
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.printing import POISON
from mlirvec.ir.operations import Operation, Use
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import VectorType
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Lanes, Mask, Shape, index_value

MOST_LANES = 4096


@dataclass(frozen=True, slots=True)
class Provenance:
    value: str
    """The result; for a write, the vector that is written."""
    shape: Shape
    places: list[str]
    """For each lane in row-major order, the lane or memory element that it comes from, or goes to."""
    is_write: bool = False
    caveat: str = ""
    fallbacks: list[str] | None = None
    """For a read, what each lane gets if it is masked off or out of bounds."""


def _subscripted(name: object, indices: Sequence[object]) -> str:
    return f"{name}[{joined(indices)}]" if indices else str(name)


def trace_lanes(site: Site) -> tuple[list[Use], Sequence[Lanes]] | None:
    """Runs the op's own evaluator on lane numbers, which count through the operands that it gives first.

    None if a position is no constant.
    """
    known = [constant_integer(use) for group in POSITIONS for use in site.op.operands.get(group, ())]
    if None in known:
        return None
    sources, arguments = numbered_operands(site, (index_value(number or 0) for number in known))
    outcome = BUILDERS[site.op.kind](site)(*arguments)
    return sources, [outcome] if isinstance(outcome, Lanes) else outcome


def _moved(site: Site) -> list[Provenance]:
    if not (traced := trace_lanes(site)):
        return []
    names = [_subscripted(use, lane) for use in traced[0] for lane in np.ndindex(site.shape(use.type))]
    found = []
    for value, result in zip(site.op.results, traced[1], strict=True):
        lanes = zip(np.ravel(result.data).tolist(), np.ravel(result.poison_mask()).tolist(), strict=True)
        found.append(Provenance(value.name, result.shape, [POISON if lost else names[lane] for lane, lost in lanes]))
    return found


def _plus(use: Use, step: int | str) -> str:
    start = constant_integer(use)
    if start is not None and isinstance(step, int):
        return str(start + step)
    return str(step) if start == 0 else f"{use} + {step}" if step else str(use)


def _steps(op: Operation, lane: Shape) -> list[int | str]:
    """How far the lane lies from the op's indices, in each dimension of memory."""
    steps: list[int | str] = [0] * len(op.operands["indices"])
    if "transfer" in op.kind:
        axes = permutation_map(op).positions
    else:
        outer = 0 if isinstance(op.shaped("base").element, VectorType) or op.has("offsets") else len(lane)
        axes = [axis if axis >= 0 else None for axis in range(len(steps) - outer, len(steps))]
    for axis, position in zip(axes, lane, strict=False):
        if axis is not None:
            steps[axis] = position
    if steps and op.has("offsets"):
        steps[-1] = _subscripted(op.operands["offsets"][0], lane)
    elif steps and op.kind in ("vector.expandload", "vector.compressstore") and lane[-1]:
        steps[-1] = f"count({_subscripted(op.operands['mask'][0], [*lane[:-1], f':{lane[-1]}'])})"
    return steps


def outside_lanes(op: Operation, starts: Sequence[int | None], sizes: Sequence[int | None], shape: Shape) -> Mask:
    """The lanes of a transfer that are sure to lie outside its memory. None stands for a number that is not known."""
    outside = np.zeros(shape, bool)
    for place, axis in enumerate(permutation_map(op).positions):
        if axis is not None and (start := starts[axis]) is not None and (size := sizes[axis]) is not None:
            is_outside = [not 0 <= start + step < size for step in range(shape[place])]
            outside |= np.array(is_outside, bool).reshape(-1, *[1] * (len(shape) - place - 1))
    return outside


def _fallbacks(op: Operation, shape: Shape, inside: int) -> list[str] | None:
    if padding := op.operands.get("padding"):
        return [_subscripted(padding[0], lane[len(lane) - inside :]) for lane in np.ndindex(shape)]
    passed = op.operands.get("pass_thru")
    return [_subscripted(passed[0], lane) for lane in np.ndindex(shape)] if passed else None


def _accessed(site: Site) -> list[Provenance]:
    op, shape = site.op, site.shape("vector")
    inside = len(site.element_shape("base"))
    places = [
        _subscripted(
            f"{op.operands['base'][0]}[{joined(map(_plus, op.operands['indices'], _steps(op, lane)))}]",
            lane[len(lane) - inside :],
        )
        for lane in np.ndindex(shape)
    ]
    is_write = op.has_trait(Trait.WRITES)
    fallbacks = None if is_write else _fallbacks(op, shape, inside)
    if "transfer" in op.kind:
        starts = [constant_integer(use) for use in op.operands["indices"]]
        for lane in np.flatnonzero(outside_lanes(op, starts, op.shaped("base").shape, shape)):
            places[lane] = fallbacks[lane] if fallbacks else "nowhere"
    masked = op.has("mask") or (op.parent is not None and op.parent.kind == "vector.mask")
    may_leave = "transfer" in op.kind and not all(op["in_bounds"] or [False] * len(permutation_map(op).selected))
    which = " or ".join(["masked off"] * masked + ["out of bounds"] * may_leave)
    fallback = (
        "are not written"
        if is_write
        else f"get {joined(op.operands.get('padding') or op.operands.get('pass_thru', []))}"
    )
    value = str(op.operands["vector"][0]) if is_write else op.results[0].name
    return [Provenance(value, shape, places, is_write, which and f"lanes that are {which} {fallback}", fallbacks)]


def provenance(chunk: Chunk, op: Operation, settings: RunSettings) -> list[Provenance]:
    """The provenance of each result. None is given for an op that computes, is too large or has a run-time position."""
    if op.broken or not (op.has_trait(Trait.MOVES_LANES) or op.has_trait(Trait.VECTOR_ACCESS)):
        return []
    site = Site(op, Machine(chunk, settings, str))
    vectors = [type_ for types in op.types.values() for type_ in types if isinstance(type_, VectorType)]
    if any(math.prod(site.scaled(vector)) > MOST_LANES for vector in vectors):
        return []
    try:
        return _moved(site) if op.has_trait(Trait.MOVES_LANES) else _accessed(site)
    except Fault:
        return []
