"""Evaluators of the `vector` ops that make, move and reshape lanes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.vector.legacy import reshape_sources
from mlirvec.interpreter.core.memory import check_place, grid
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    with_leading_axis,
)
from mlirvec.numerics.conversions import recast
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import format_of, integers_of
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    Shape,
    as_ints,
    index_value,
    merged,
    move,
    reshaped,
)


def replaced(whole: Lanes, place: Any, part: Lanes) -> Lanes:
    def put(target: Array, source: Array) -> Array:
        result = np.array(target)
        result[place] = np.asarray(source)[()]
        return result

    return move(put, whole, part)


def _picked(source: Lanes, entries: Sequence[int]) -> Lanes:
    """Entries of the first dimension, where -1 is poison."""
    picks = np.array(entries)
    return move(lambda data: data[picks], source).poisoned((picks < 0).reshape(-1, *[1] * (len(source.shape) - 1)))


@evaluates("vector.vscale")
def _vscale(site: Site) -> Lanes:
    return index_value(site.machine.settings.vscale)


@evaluates("vector.step")
def _step(site: Site) -> Lanes:
    return Lanes(integers_of(site.op.type("result")).wrap(np.arange(*site.shape())))


@evaluates("vector.broadcast", "vector.splat")
def _broadcast(site: Site, source: Lanes) -> Lanes:
    shape = site.shape()
    return move(lambda data: np.broadcast_to(data, shape), source)


@evaluates("vector.shape_cast")
def _shape_cast(site: Site, source: Lanes) -> Lanes:
    return reshaped(source, site.shape())


@evaluates("vector.bitcast", threads=with_leading_axis)
def _bitcast(site: Site, source: Lanes) -> Lanes:
    before, after, shape = format_of(site.op.type("source")), format_of(site.op.type("result")), site.shape()
    site.machine.heap.check_size((*source.shape, -(-before.width // 8)))
    return recast(source, before, after, source.shape[: len(source.shape) - len(shape)] + shape)


@evaluates("vector.from_elements")
def _from_elements(site: Site, elements: list[Lanes]) -> Lanes:
    return move(lambda *scalars: np.stack(scalars).reshape(site.shape()), *elements)


@evaluates("vector.to_elements")
def _to_elements(site: Site, source: Lanes) -> list[Lanes]:
    if source.data.size != len(site.op.results):
        raise UndefinedBehaviour(f"the vector has {source.data.size} lanes at this vscale, not {len(site.op.results)}")
    return [source.lane(number) for number in range(source.data.size)]


def _place(site: Site, position: list[Lanes], shape: Shape, verb: str) -> Shape | None:
    """None where the position, and so the result, is poison."""
    if any(entry.poison is not None for entry in position):
        return None
    place = tuple(merged(site.op.constants("static_position"), position))
    check_place([0 if entry == -1 else entry for entry in place], shape, verb)
    return None if -1 in place else place


@evaluates("vector.extract")
def _extract(site: Site, source: Lanes, position: list[Lanes]) -> Lanes:
    place, shape = _place(site, position, source.shape, "extracts"), site.shape()
    if place is None:
        return Lanes(np.zeros(shape, source.data.dtype)).spoiled_by(*position).poisoned(True)
    part = move(lambda data: np.asarray(data)[place], source)
    # A lone lane may be written as a scalar or as a vector of one.
    return (
        part if part.shape == shape else move(lambda data: np.broadcast_to(data.ravel()[:1].reshape(()), shape), part)
    )


@evaluates("vector.insert")
def _insert(site: Site, source: Lanes, destination: Lanes, position: list[Lanes]) -> Lanes:
    place = _place(site, position, destination.shape, "inserts at")
    return destination.spoiled_by(*position).poisoned(True) if place is None else replaced(destination, place, source)


def _lane(site: Site, position: Lanes | None, vector: Lanes, verb: str) -> Shape:
    if position is None:
        return ()
    place = (as_ints([position])[0] & integers_of(site.op.type("position")).mask,)
    check_place(place, vector.shape, verb)
    return place


@evaluates("vector.extractelement")
def _extractelement(site: Site, vector: Lanes, position: Lanes | None) -> Lanes:
    place = _lane(site, position, vector, "extracts")
    return move(lambda data: np.asarray(data)[place], vector)


@evaluates("vector.insertelement")
def _insertelement(site: Site, source: Lanes, vector: Lanes, position: Lanes | None) -> Lanes:
    return replaced(vector, _lane(site, position, vector, "inserts at"), source)


def _stretch(site: Site, part: str, whole: Lanes, verb: str) -> slice:
    """The position of a scalable part counts in units of vscale."""
    start = site["pos"] * (site.machine.settings.vscale if site.op.vector(part).is_scalable else 1)
    end = start + site.shape(part)[0]
    check_place([start if start < 0 else end - 1], whole.shape, verb)
    return slice(start, end)


@evaluates("vector.scalable.extract")
def _scalable_extract(site: Site, source: Lanes) -> Lanes:
    stretch = _stretch(site, "result", source, "extracts")
    return move(lambda data: data[stretch], source)


@evaluates("vector.scalable.insert")
def _scalable_insert(site: Site, source: Lanes, destination: Lanes) -> Lanes:
    return replaced(destination, _stretch(site, "source", destination, "inserts at"), source)


@evaluates("vector.extract_strided_slice")
def _extract_strided_slice(site: Site, source: Lanes) -> Lanes:
    box = tuple(slice(offset, offset + size) for offset, size in zip(site["offsets"], site.shape(), strict=False))
    return move(lambda data: data[box], source)


@evaluates("vector.insert_strided_slice")
def _insert_strided_slice(site: Site, source: Lanes, destination: Lanes) -> Lanes:
    sizes = (1,) * (len(destination.shape) - len(source.shape)) + source.shape
    box = tuple(slice(offset, offset + size) for offset, size in zip(site["offsets"], sizes, strict=True))
    return replaced(destination, box, source)


@evaluates("vector.shuffle")
def _shuffle(site: Site, lhs: Lanes, rhs: Lanes) -> Lanes:
    return _picked(move(lambda a, b: np.concatenate([np.atleast_1d(a), np.atleast_1d(b)]), lhs, rhs), site["mask"])


@evaluates("vector.interleave")
def _interleave(site: Site, lhs: Lanes, rhs: Lanes) -> Lanes:
    return move(lambda a, b: np.stack([a, b], axis=-1).reshape(site.shape()), lhs, rhs)


@evaluates("vector.deinterleave")
def _deinterleave(site: Site, source: Lanes) -> list[Lanes]:
    return [move(lambda data: data[..., 0::2], source), move(lambda data: data[..., 1::2], source)]


@evaluates("vector.transpose")
def _transpose(site: Site, source: Lanes) -> Lanes:
    return move(lambda data: np.transpose(data, site["permutation"]), source)


@evaluates("vector.reshape")
def _reshape(site: Site, source: Lanes, input_shape: list[Lanes], output_shape: list[Lanes]) -> Lanes:
    before, after, shape = as_ints(input_shape), as_ints(output_shape), site.shape()
    lanes = reshape_sources(site.op, before, after) if math.prod(before) == math.prod(after) else None
    if lanes is None:
        raise UndefinedBehaviour(f"the shapes {before} and {after} do not fit each other and the vectors")
    return reshaped(_picked(reshaped(source, [-1]), lanes), shape)


def _mask_below(bounds: Sequence[Any], shape: Shape) -> Lanes:
    """The bounds are numbers, or arrays with one for each thread."""
    threads, sizes = np.shape(bounds[0]), shape or (1,)
    mask = np.ones(threads + sizes, bool)
    for lanes, bound in zip(grid(sizes), bounds, strict=True):
        mask &= lanes < np.reshape(bound, threads + (1,) * len(sizes))
    return Lanes(from_bool(mask.reshape(threads + shape)))


@evaluates("vector.constant_mask")
def _constant_mask(site: Site) -> Lanes:
    scales = [
        site.machine.settings.vscale if scalable else 1 for scalable in site.op.vector("result").scalable or [False]
    ]
    return _mask_below(
        [bound * scale for bound, scale in zip(site["mask_dim_sizes"], scales, strict=True)], site.shape()
    )


@evaluates("vector.create_mask", threads=with_leading_axis)
def _create_mask(site: Site, bounds: list[Lanes]) -> Lanes:
    shape = site.shape()
    mask = _mask_below([bound.data for bound in bounds], shape)
    return mask.spoiled_by(*(reshaped(bound, bound.shape + (1,) * len(shape)) for bound in bounds))
