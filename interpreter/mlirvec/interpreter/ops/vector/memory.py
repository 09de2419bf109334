"""Evaluators of the `vector` ops that read and write memrefs and tensors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.vector.memory import permutation_map
from mlirvec.interpreter.core.memory import MemRef, grid, out_of_bounds, readable, row_major_strides
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    Mask,
    Shape,
    as_ints,
    defined,
    first_lane,
    in_lane,
    with_unit_axes,
)


def _set_lanes(site: Site, mask: Lanes | None) -> Mask | None:
    """Under the op's own mask and the enclosing one."""
    masks = [defined(each, "the mask") != 0 for each in (mask, site.enclosing_mask()) if each is not None]
    return np.logical_and.reduce(masks) if masks else None


def lane_shape(site: Site, element_shape: Shape) -> Shape | None:
    """The vector's dimensions, without those that lie inside one element of the memref. None if they do not fit."""
    shape = site.shape("vector")
    outer = len(shape) - len(element_shape)
    fits = scalar_of(site.op.type("base")) == scalar_of(site.op.type("vector")) and shape[outer:] == element_shape
    return shape[:outer] if fits else None


def _lane_shape(site: Site, base: MemRef) -> Shape:
    if (shape := lane_shape(site, base.element_shape)) is None:
        raise CannotRun(f"an access to {site.op.type('base')} as {site.op.type('vector')} cannot be evaluated")
    return shape


def box(site: Site, base: MemRef, start: Sequence[int]) -> tuple[list[Any], Shape]:
    """The index of each lane, where the vector's dimensions are the last ones of the memref."""
    shape = _lane_shape(site, base)
    leading = len(start) - len(shape)
    if any(size != 1 for size in shape[: max(-leading, 0)]):
        raise UndefinedBehaviour(f"{site.op.type('vector')} has more dimensions than {site.op.type('base')}")
    lanes = [0] * leading + grid(shape)[max(-leading, 0) :]
    return [first + lane for first, lane in zip(start, lanes, strict=True)], shape


def load_box(site: Site, base: MemRef, start: Sequence[int]) -> Lanes:
    indices, shape = box(site, base, start)
    return base.gather(indices, np.ones(shape, bool))


def store_box(site: Site, value: Lanes, base: MemRef, start: Sequence[int]) -> None:
    indices, shape = box(site, base, start)
    base.scatter(indices, np.ones(shape, bool), value)


@evaluates("vector.load")
def _load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    return load_box(site, base, as_ints(indices))


@evaluates("vector.store")
def _store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
    store_box(site, value, base, as_ints(indices))


def _masked_places(site: Site, base: MemRef, indices: list[Lanes], mask: Lanes) -> tuple[list[Any], Mask]:
    active, start = defined(mask, "the mask") != 0, as_ints(indices)
    places = box(site, base, start)[0]
    if site.op.kind in ("vector.expandload", "vector.compressstore") and start:
        # Each row packs its own set lanes.
        places[-1] = start[-1] + np.cumsum(active, axis=-1) - 1
    return places, active


@evaluates("vector.maskedload", "vector.expandload")
def _masked_load(site: Site, base: MemRef, indices: list[Lanes], mask: Lanes, pass_thru: Lanes) -> Lanes:
    return base.gather(*_masked_places(site, base, indices, mask), pass_thru)


@evaluates("vector.maskedstore", "vector.compressstore")
def _masked_store(site: Site, base: MemRef, indices: list[Lanes], mask: Lanes, value: Lanes) -> None:
    base.scatter(*_masked_places(site, base, indices, mask), value)


def _scattered_places(base: MemRef, indices: list[Lanes], offsets: Lanes, active: Mask) -> list[Any]:
    """An offset counts elements from the base element in row-major order, so it may run on into later rows."""
    if offsets.poison is not None and (offsets.poison & active).any():
        raise UndefinedBehaviour(f"the offset is poison{in_lane(offsets.poison & active)}")
    if not base.shape:
        if (stray := active & (offsets.data != 0)).any():
            raise UndefinedBehaviour(f"a 0-D base has one element, but the offset is not 0{in_lane(stray)}")
        return []
    places: list[Any] = as_ints(indices)
    places[-1] = places[-1] + integer_format(64).wrap(offsets.data)
    for axis in range(len(places) - 1, 0, -1):
        carry, places[axis] = np.divmod(places[axis], max(base.shape[axis], 1))
        places[axis - 1] = places[axis - 1] + carry
    return places


@evaluates("vector.gather")
def _gather(
    site: Site, base: MemRef | Lanes, indices: list[Lanes], offsets: Lanes, mask: Lanes, pass_thru: Lanes
) -> Lanes:
    memory, active = readable(base, len(indices)), _set_lanes(site, mask)
    assert active is not None
    return memory.gather(_scattered_places(memory, indices, offsets, active), active, pass_thru)


def _written(base: MemRef | Lanes, memory: MemRef) -> list[Lanes]:
    return [] if base is memory else [memory.read_all()]


@evaluates("vector.scatter")
def _scatter(
    site: Site, base: MemRef | Lanes, indices: list[Lanes], offsets: Lanes, mask: Lanes, value: Lanes
) -> list[Lanes]:
    memory, active = readable(base, len(indices)), defined(mask, "the mask") != 0
    memory.scatter(_scattered_places(memory, indices, offsets, active), active, value)
    return _written(base, memory)


def in_vector_order(op: Operation, mask: Array) -> Array:
    """A transfer's mask follows the dimensions in memory; this one broadcasts against the vector."""
    layout = permutation_map(op)
    if not layout.selected:
        return mask.reshape(())
    broadcast = tuple(axis for axis, position in enumerate(layout.positions) if position is None)
    return with_unit_axes(np.transpose(mask, np.argsort(np.argsort(layout.selected))), broadcast)


def _transfer_places(site: Site, memory: MemRef, indices: list[Lanes], mask: Lanes | None) -> tuple[list[Any], Mask]:
    shape, places = _lane_shape(site, memory), list[Any](as_ints(indices))
    set_lanes = _set_lanes(site, mask)
    unmasked = np.broadcast_to(True if set_lanes is None else in_vector_order(site.op, set_lanes), shape)
    active, promised = np.array(unmasked), []
    in_bounds = site["in_bounds"] or [False] * len(shape)
    axes = permutation_map(site.op).positions
    # The dimensions that the vector does not step through must be in bounds, whatever the mask says.
    for fixed, (start, size) in enumerate(zip(places, memory.shape, strict=True)):
        if fixed not in axes and not 0 <= start < size:
            raise out_of_bounds("starts at", start, fixed, size)
    for lanes, axis, is_promised in zip(grid(shape), axes, in_bounds, strict=True):
        if axis is not None:
            places[axis] = places[axis] + lanes
            if is_promised:
                promised.append(axis)
            else:
                active &= places[axis] < memory.shape[axis]
    for axis in promised:
        if (outside := active & (places[axis] >= memory.shape[axis])).any():
            index = np.broadcast_to(places[axis], shape)[first_lane(outside)]
            message = f"in_bounds is false: this reaches index {index} of dimension {axis}{in_lane(outside)}"
            raise UndefinedBehaviour(f"{message}, but the size is {memory.shape[axis]}")
    return places, active


@evaluates("vector.transfer_read")
def _transfer_read(site: Site, base: MemRef | Lanes, indices: list[Lanes], padding: Lanes, mask: Lanes | None) -> Lanes:
    memory = readable(base, len(indices))
    return memory.gather(*_transfer_places(site, memory, indices, mask), padding)


@evaluates("vector.transfer_write")
def _transfer_write(
    site: Site, value: Lanes, base: MemRef | Lanes, indices: list[Lanes], mask: Lanes | None
) -> list[Lanes]:
    memory = readable(base, len(indices))
    memory.scatter(*_transfer_places(site, memory, indices, mask), value)
    return _written(base, memory)


@evaluates("vector.type_cast")
def _type_cast(site: Site, source: MemRef) -> MemRef:
    shape, element_shape = site.shape(), site.element_shape()
    if math.prod(shape + element_shape) != math.prod(source.shape + source.element_shape):
        raise CannotRun("a cast to scalable vectors cannot be evaluated at this vscale")
    return MemRef(source.buffer, 0, shape, row_major_strides(shape), element_shape)
