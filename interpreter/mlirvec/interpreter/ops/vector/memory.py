"""Evaluators of the `vector` ops that read and write memrefs and tensors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.vector.memory import permutation_map
from mlirvec.interpreter.core.memory import (
    MemRef,
    Reach,
    addressable,
    grid,
    out_of_bounds,
    row_major_strides,
    tensor_in,
)
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.storage import by_address
from mlirvec.interpreter.launch.forms import (
    accessing,
)
from mlirvec.interpreter.ops.shared.accesses import (
    check_alignment,
    starts,
    stated_alignment,
)
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of, scalar_of, to_pattern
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
    reshaped,
)
from mlirvec.numerics.versions import part_of, with_part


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


def _box(site: Site, base: MemRef, start: Sequence[Any], active: Mask | None = None) -> tuple[list[Any], Shape]:
    """The index of each lane, where the vector's dimensions are the last ones of the memref; and the access's shape."""
    shape = _lane_shape(site, base)
    leading = len(start) - len(shape)
    if any(size != 1 for size in shape[: max(-leading, 0)]):
        raise UndefinedBehaviour(f"{site.op.type('vector')} has more dimensions than {site.op.type('base')}")
    if alignment := stated_alignment(site):
        is_used = True if active is None else active.reshape(*base.threads, -1).any(axis=-1)
        check_alignment(alignment, base, start, is_used)
    lanes = [0] * leading + grid(shape)[max(-leading, 0) :]
    return [_before_lanes(first, shape) + lane for first, lane in zip(start, lanes, strict=True)], base.threads + shape


def _before_lanes(index: Any, shape: Shape) -> Any:
    """So that an index for each thread broadcasts against the lanes."""
    return index.reshape(-1, *[1] * len(shape)) if isinstance(index, np.ndarray) else index


def load_box(site: Site, base: MemRef, start: Sequence[Any]) -> Lanes:
    return base.gather(*_box(site, base, start))


def store_box(site: Site, value: Lanes, base: MemRef, start: Sequence[Any]) -> None:
    base.scatter(*_box(site, base, start), value)


@evaluates("vector.load", threads=accessing)
def _load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    return load_box(site, base, starts(indices))


@evaluates("vector.store", threads=accessing)
def _store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
    store_box(site, value, base, starts(indices))


def _masked(site: Site, base: MemRef, indices: list[Lanes], mask: Lanes, verb: str) -> Reach:
    active = defined(mask, "the mask") != 0
    places, shape = _box(site, base, starts(indices), active)
    if site.op.kind in ("vector.expandload", "vector.compressstore") and places:
        # Each row packs its own set lanes.
        places[-1] = places[-1][..., :1] + np.cumsum(active, axis=-1) - 1
    return base.reach(places, shape, verb, np.asarray(active))


@evaluates("vector.maskedload", "vector.expandload", threads=accessing)
def _masked_load(site: Site, base: MemRef, indices: list[Lanes], mask: Lanes, pass_thru: Lanes) -> Lanes:
    return _masked(site, base, indices, mask, "reads").read(pass_thru)


@evaluates("vector.maskedstore", "vector.compressstore", threads=accessing)
def _masked_store(site: Site, base: MemRef, indices: list[Lanes], mask: Lanes, value: Lanes) -> None:
    _masked(site, base, indices, mask, "writes").write(value)


def _scattered(site: Site, base: MemRef, indices: list[Lanes], offsets: Lanes, active: Mask, verb: str) -> Reach:
    """An offset counts elements from the base element in row-major order, so it may run on into later rows."""
    if offsets.poison is not None:
        defined(Lanes(offsets.data, offsets.poison & active, offsets.cause), "the offset")
    if not base.shape and (stray := active & (offsets.data != 0)).any():
        raise UndefinedBehaviour(f"a 0-D base has one element, but the offset is not 0{in_lane(stray)}")
    places = [_before_lanes(first, active.shape[1:]) for first in starts(indices)]
    if places:
        places[-1] = places[-1] + integer_format(64).wrap(offsets.data)
    for axis in range(len(places) - 1, 0, -1):
        carry, places[axis] = np.divmod(places[axis], max(base.shape[axis], 1))
        places[axis - 1] = places[axis - 1] + carry
    reach = base.reach(places, active.shape, verb, active)
    check_alignment(stated_alignment(site), base, places, active)
    return reach


@evaluates("vector.gather", threads=accessing)
def _gather(
    site: Site, base: MemRef | Lanes, indices: list[Lanes], offsets: Lanes, mask: Lanes, pass_thru: Lanes
) -> Lanes:
    active = _set_lanes(site, mask)
    assert active is not None
    return _scattered(site, addressable(base, len(indices)), indices, offsets, active, "reads").read(pass_thru)


def _written(base: MemRef | Lanes, memory: MemRef) -> list[Lanes]:
    return [] if base is memory else [tensor_in(memory)]


def _check_agreement(site: Site, reach: Reach, value: Lanes) -> None:
    """Lanes of one thread that meet in an element must bring the same value."""
    given, places = reach.picked(value), reach.addresses
    owners = np.broadcast_to(
        0 if reach.rows is None else by_address(np.arange(len(value.data)), places, reach.rows), places.shape
    )
    order = np.lexsort((np.ravel(places), np.ravel(owners)))
    patterns = to_pattern(given.data, format_of(site.op.type("vector")))
    places, owners, patterns, poison = (
        np.ravel(each)[order] for each in (places, owners, patterns, given.poison_mask())
    )
    differ = (patterns[1:] != patterns[:-1]) & ~poison[1:] & ~poison[:-1]
    if (clashes := np.flatnonzero((places[1:] == places[:-1]) & (owners[1:] == owners[:-1]) & differ)).size:
        lanes = np.ravel(reach.picked(Lanes(np.arange(value.data.size).reshape(value.shape))).data)[order]
        first, second = lanes[clashes[0] : clashes[0] + 2]
        raise UndefinedBehaviour(f"lanes {first} and {second} scatter different values to one element")


@evaluates("vector.scatter", threads=accessing)
def _scatter(
    site: Site, base: MemRef | Lanes, indices: list[Lanes], offsets: Lanes, mask: Lanes, value: Lanes
) -> list[Lanes]:
    memory = addressable(base, len(indices))
    reach = _scattered(site, memory, indices, offsets, np.asarray(defined(mask, "the mask") != 0), "writes")
    _check_agreement(site, reach, value)
    reach.write(value)
    return _written(base, memory)


def in_vector_order(op: Operation, mask: Array, threads: Shape = ()) -> Array:
    """A transfer's mask follows the dimensions in memory; this one broadcasts against the vector."""
    layout, lead = permutation_map(op), len(threads)
    if not layout.selected:
        return mask.reshape(threads + (1,) * len(layout.positions) * lead)
    broadcast = tuple(lead + axis for axis, position in enumerate(layout.positions) if position is None)
    return np.expand_dims(
        np.transpose(mask, [*range(lead), *lead + np.argsort(np.argsort(layout.selected))]), broadcast
    )


def _false_in_bounds(memory: MemRef, axis: int, places: Array, outside: Array) -> str:
    index = np.broadcast_to(places, outside.shape)[first_lane(outside)]
    message = f"in_bounds is false: this reaches index {index} of dimension {axis}{in_lane(outside)}"
    return f"{message}, but the size is {memory.shape[axis]}"


def _transfer(site: Site, memory: MemRef, indices: list[Lanes], mask: Lanes | None, verb: str) -> Reach:
    lane_sizes = _lane_shape(site, memory)
    shape, places = memory.threads + lane_sizes, [_before_lanes(first, lane_sizes) for first in starts(indices)]
    set_lanes, promised = _set_lanes(site, mask), []
    active: Any = True if set_lanes is None else in_vector_order(site.op, set_lanes, memory.threads)
    unmasked, in_bounds = active, site["in_bounds"] or [False] * len(lane_sizes)
    axes = permutation_map(site.op).positions
    # The dimensions that the vector does not step through must be in bounds, whatever the mask says. In a launch an
    # empty mask excuses them, since that is how compilers switch off the threads past an edge.
    is_used = set_lanes is None or not site.machine.threads or set_lanes.reshape(*memory.threads, -1).any(axis=-1)
    for fixed, (start, size) in enumerate(zip(places, memory.shape, strict=True) if memory.checks_dimensions else ()):
        if fixed not in axes and np.any(((start < 0) | (start >= size)) & _before_lanes(is_used, lane_sizes)):
            raise out_of_bounds("starts at", start, fixed, size)
    for lanes, axis, is_promised in zip(grid(lane_sizes), axes, in_bounds, strict=True):
        if axis is not None:
            places[axis] = places[axis] + lanes
            if is_promised:
                promised.append(axis)
            else:
                active = active & (places[axis] < memory.shape[axis])
    for axis in promised if memory.checks_dimensions else ():
        if np.any(beyond := unmasked & (places[axis] >= memory.shape[axis])):
            if np.any(reached := beyond & active):
                raise UndefinedBehaviour(_false_in_bounds(memory, axis, places[axis], np.broadcast_to(reached, shape)))
            # Another dimension keeps these lanes from memory.
            if not site.machine.threads:
                message = _false_in_bounds(memory, axis, places[axis], np.broadcast_to(beyond, shape))
                site.machine.note_broken_promise(site.op, message)
    return memory.reach(places, shape, verb, None if active is True else np.broadcast_to(active, shape))


def _plain_box(site: Site, base: Lanes, indices: list[Lanes], mask: Lanes | None) -> tuple[Any, ...] | None:
    """As a NumPy index, the part of a tensor that a transfer moves whole and in order. That needs no addresses."""
    if mask or site.enclosing_mask() or site["permutation_map"] or len(base.shape) != len(indices):
        return None
    first, shape = as_ints(indices), lane_shape(site, ())
    if not shape or (fixed := len(first) - len(shape)) < 0:
        return None
    ends = zip(first, (1,) * fixed + shape, base.shape, strict=True)
    if not all(0 <= start <= size - length for start, length, size in ends):
        return None
    return (*first[:fixed], *(slice(start, start + length) for start, length in zip(first[fixed:], shape, strict=True)))


@evaluates("vector.transfer_read", threads=accessing)
def _transfer_read(site: Site, base: MemRef | Lanes, indices: list[Lanes], padding: Lanes, mask: Lanes | None) -> Lanes:
    if isinstance(base, Lanes) and (box := _plain_box(site, base, indices, mask)):
        return part_of(base, box)
    memory = addressable(base, len(indices))
    reach = _transfer(site, memory, indices, mask, "reads")
    if memory.threads and reach.active is not None:
        padding = reshaped(padding, memory.threads + (1,) * (reach.active.ndim - 1) + memory.element_shape)
    return reach.read(padding)


@evaluates("vector.transfer_write", threads=accessing)
def _transfer_write(
    site: Site, value: Lanes, base: MemRef | Lanes, indices: list[Lanes], mask: Lanes | None
) -> list[Lanes]:
    if isinstance(base, Lanes) and (box := _plain_box(site, base, indices, mask)):
        return [with_part(base, box, value)]
    memory = addressable(base, len(indices))
    _transfer(site, memory, indices, mask, "writes").write(value)
    return _written(base, memory)


@evaluates("vector.type_cast")
def _type_cast(site: Site, source: MemRef) -> MemRef:
    shape, element_shape = site.shape(), site.element_shape()
    if math.prod(shape + element_shape) != math.prod(source.shape + source.element_shape):
        raise CannotRun("a cast to scalable vectors cannot be evaluated at this vscale")
    return MemRef(source.buffer, 0, shape, row_major_strides(shape), element_shape)
