"""Evaluators of `tensor`."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mlirvec.dialects.shared.slices import slice_dimensions
from mlirvec.interpreter.core.memory import MemRef, addressable, check_place, grid, row_major_strides, tensor_in
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import Declined, decided_by, from_rows, on_arrays
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import Stacked, numbers, rows
from mlirvec.interpreter.ops.shared.control import yield_one
from mlirvec.interpreter.ops.shared.shapes import (
    check_fits,
    check_slice,
    collapsed_shape,
    dimension_size,
    expanded_shape,
    outer_shape,
    rank,
    requested_shape,
    slice_lists,
)
from mlirvec.interpreter.ops.vector.shapes import replaced
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import dtype_of
from mlirvec.numerics.lanes import (
    Lanes,
    Shape,
    all_poison,
    as_ints,
    defined,
    differs,
    index_value,
    merged,
    move,
    reshaped,
)
from mlirvec.numerics.versions import part_of, with_part


def _full_shape(site: Site, shape: Sequence[int]) -> Shape:
    return site.machine.heap.check_size((*shape, *site.element_shape()))


def stacked(site: Site, elements: Sequence[Lanes], shape: Shape) -> Lanes:
    if not elements:
        return Lanes(np.zeros(shape, dtype_of(site.op.results[0].type)))
    return move(lambda *items: np.stack(items).reshape(shape), *elements)


def _blank(tensor: Any) -> Lanes:
    """With the shape of one thread's tensor, for what asks only about that."""
    shape = tensor.lanes.shape[1:] if isinstance(tensor, Stacked) else tensor.shape
    return Lanes(np.broadcast_to(np.int8(0), shape))


@on_arrays
def _by_shape(site: Site, ordinary: Evaluator, threads: Threads, source: Any, *others: Any) -> Any:
    return ordinary(_blank(source), *others)


@on_arrays
def _reshape_each(site: Site, ordinary: Evaluator, threads: Threads, source: Any, *sizes: Any) -> Any:
    shape = ordinary(_blank(source), *sizes).shape
    return from_rows(reshaped(rows(source, threads), (len(threads), *shape)), threads)


@evaluates("tensor.cast", threads=_reshape_each)
def _cast(site: Site, source: Lanes) -> Lanes:
    check_fits(outer_shape(site, source), site.op.shaped("result"))
    return source


@evaluates("tensor.empty")
def _empty(site: Site, sizes: list[Lanes]) -> Lanes:
    return all_poison(_full_shape(site, site.shape(dynamic=as_ints(sizes, "a size"))), dtype_of(site.op.type("result")))


@evaluates("tensor.from_elements")
def _from_elements(site: Site, elements: list[Lanes]) -> Lanes:
    return stacked(site, elements, _full_shape(site, site.shape()))


@evaluates("tensor.splat")
def _splat(site: Site, source: Lanes, sizes: list[Lanes]) -> Lanes:
    shape = _full_shape(site, site.shape(dynamic=as_ints(sizes, "a size")))
    return move(lambda data: np.broadcast_to(data, shape), source)


def _generated(site: Site, frame: Frame, places: Any) -> list[Lanes]:
    return [site.run(frame, [index_value(int(index)) for index in place])[0] for place in places]


@evaluates("tensor.generate")
def _generate(site: Site, frame: Frame, sizes: list[Lanes]) -> Lanes:
    shape = site.shape(dynamic=as_ints(sizes, "a size"))
    full = _full_shape(site, shape)
    return stacked(site, _generated(site, frame, np.ndindex(shape)), full)


@evaluates("tensor.pad")
def _pad(site: Site, frame: Frame, source: Lanes, low: list[Lanes], high: list[Lanes]) -> Lanes:
    before, after = merged(site.op.constants("static_low"), low), merged(site.op.constants("static_high"), high)
    if min(before + after, default=0) < 0:
        raise UndefinedBehaviour(f"padding cannot be negative, but it is {before} and {after}")
    inner = outer_shape(site, source)
    shape = check_fits([sum(sizes) for sizes in zip(before, inner, after, strict=True)], site.op.shaped("result"))
    box = tuple(slice(start, start + size) for start, size in zip(before, inner, strict=True))
    result = replaced(all_poison(_full_shape(site, shape), source.data.dtype), box, source)
    is_padding = np.ones(shape, bool)
    is_padding[box] = False
    places = np.argwhere(is_padding)
    if not any(argument.uses for argument in site.op.regions[0].blocks[0].arguments):
        places = places[:1]
    return replaced(
        result, is_padding, stacked(site, _generated(site, frame, places), (len(places), *site.element_shape()))
    )


@evaluates("tensor.concat")
def _concat(site: Site, parts: list[Lanes]) -> Lanes:
    axis = site["dim"]
    if len({part.shape[:axis] + part.shape[axis + 1 :] for part in parts}) > 1:
        raise UndefinedBehaviour(f"the shapes {[list(part.shape) for part in parts]} differ outside dimension {axis}")
    site.machine.heap.check_size([sum(part.data.size for part in parts)])
    result = move(lambda *arrays: np.concatenate(arrays, axis), *parts)
    check_fits(outer_shape(site, result, "result"), site.op.shaped("result"))
    return result


def _place(tensor: Lanes, indices: list[Lanes], verb: str) -> Shape:
    place = tuple(as_ints(indices))
    check_place(place, tensor.shape, verb)
    return place


def _places(threads: Threads, tensor: Any, indices: list[Any]) -> tuple[Any, ...]:
    """The row of each thread, and its indices."""
    place = [numbers(index) for index in indices]
    if any(np.any((index < 0) | (index >= size)) for index, size in zip(place, _blank(tensor).shape, strict=False)):
        raise Declined
    return np.arange(len(threads)), *place


def _of_each(tensor: Any, place: tuple[Any, ...]) -> Lanes:
    """The place starts with the row of each thread, which a tensor that all share does not have."""
    if isinstance(tensor, Stacked):
        return part_of(tensor.lanes, place)
    return part_of(tensor, tuple(np.broadcast_arrays(*place)[1:]))


@on_arrays
def _extract_each(site: Site, ordinary: Evaluator, threads: Threads, source: Any, indices: list[Any]) -> Any:
    return from_rows(_of_each(source, _places(threads, source, indices)), threads)


@evaluates("tensor.extract", threads=_extract_each)
def _extract(site: Site, source: Lanes, indices: list[Lanes]) -> Lanes:
    return part_of(source, _place(source, indices, "extracts"))


@on_arrays
def _insert_each(site: Site, ordinary: Evaluator, threads: Threads, value: Any, whole: Any, indices: list[Any]) -> Any:
    copies = rows(whole, threads)
    site.machine.heap.check_size(copies.shape)
    return from_rows(with_part(copies, _places(threads, whole, indices), rows(value, threads)), threads)


@evaluates("tensor.insert", threads=_insert_each)
def _insert(site: Site, value: Lanes, destination: Lanes, indices: list[Lanes]) -> Lanes:
    return with_part(destination, _place(destination, indices, "inserts at"), value)


_kept_dimensions = lru_cache(maxsize=256)(slice_dimensions)


def _slice(
    site: Site, whole: Lanes, part: str, operands: Sequence[list[Lanes]], as_arrays: bool = False
) -> tuple[Any, Shape, Shape]:
    """The slice as a NumPy index, its shape, and that shape without the sizes that the part leaves out."""
    offsets, sizes, strides = slice_lists(site, *operands)
    check_slice(whole.shape, offsets, sizes, strides)
    site.machine.heap.check_size(sizes)
    kept = _kept_dimensions(site.op, part) or []
    index: tuple[Any, ...]
    if as_arrays or min(strides, default=0) <= 0:
        index = tuple(first + lanes * step for first, lanes, step in zip(offsets, grid(sizes), strides, strict=True))
    else:
        index = tuple(
            slice(first, first + size * step, step) for first, size, step in zip(offsets, sizes, strides, strict=True)
        )
    element = whole.shape[len(sizes) :]
    return index if all(sizes) else None, (*sizes, *element), (*(sizes[axis] for axis in kept), *element)


def _slices(
    site: Site, threads: Threads, whole: Any, part: str, operands: Sequence[list[Any]]
) -> tuple[Any, Shape, Shape]:
    """What `_slice` gives, with a leading axis, for threads that differ only in their offsets."""
    (offsets, *rest), first = operands, _blank(whole)
    given = [numbers(offset) for offset in offsets]
    lowest, highest = ([int(extreme(each)) for each in given] for extreme in (np.min, np.max))
    _, (index, full, shape) = (
        _slice(site, first, part, [list(map(index_value, corner)), *rest], as_arrays=True)
        for corner in (highest, lowest)
    )
    moves = iter(
        np.reshape(each - low, (-1, *[1] * len(site["static_sizes"]))) for each, low in zip(given, lowest, strict=True)
    )
    if index is not None:
        pairs = zip(index, site.op.constants("static_offsets"), strict=True)
        rows_ = np.arange(len(threads)).reshape(-1, *[1] * len(index))
        index = (rows_, *(lanes + next(moves) if fixed is None else lanes for lanes, fixed in pairs))
    return index, site.machine.heap.check_size((len(threads), *full)), (len(threads), *shape)


def _no_elements(site: Site, shape: Shape) -> Lanes:
    return Lanes(np.zeros(shape, dtype_of(site.op.type("result"))))


def _fitted(source: Lanes, full: Shape, shape: Shape) -> Lanes:
    if source.shape != shape:
        raise UndefinedBehaviour(
            f"this puts a tensor of shape {list(source.shape)} into a slice of shape {list(shape)}"
        )
    return reshaped(source, full)


@on_arrays
def _extract_slices(site: Site, ordinary: Evaluator, threads: Threads, source: Any, *operands: list[Any]) -> Any:
    index, _, shape = _slices(site, threads, source, "result", operands)
    return from_rows(_no_elements(site, shape) if index is None else reshaped(_of_each(source, index), shape), threads)


@evaluates("tensor.extract_slice", threads=decided_by(2, 3, then=_extract_slices))
def _extract_slice(site: Site, source: Lanes, *operands: list[Lanes]) -> Lanes:
    index, _, shape = _slice(site, source, "result", operands)
    return _no_elements(site, shape) if index is None else reshaped(part_of(source, index), shape)


@on_arrays
def _insert_slices(site: Site, ordinary: Evaluator, threads: Threads, source: Any, whole: Any, *operands: Any) -> Any:
    index, full, shape = _slices(site, threads, whole, "source", operands)
    part, copies = _fitted(rows(source, threads), full, shape), rows(whole, threads)
    site.machine.heap.check_size(copies.shape)
    return whole if index is None else from_rows(with_part(copies, index, part), threads)


@evaluates("tensor.insert_slice", threads=decided_by(3, 4, then=_insert_slices))
def insert_slice(site: Site, source: Lanes, destination: Lanes, *operands: list[Lanes]) -> Lanes:
    index, full, shape = _slice(site, destination, "source", operands)
    part = _fitted(source, full, shape)
    return destination if index is None else with_part(destination, index, part)


def _insert_shared(site: Site, part: Lanes, destination: Lanes, index: Any, lead: Shape = ()) -> None:
    """Threads that run at once may each pass on all of a tensor in which they wrote a part, so only changes count."""
    machine, shared = site.machine, site.op.operands["destination"][0].value
    shape, outer = outer_shape(site, destination, "destination"), part.shape[: len(lead) + len(index)]
    is_new: Any = np.ones(outer, bool)
    if machine.threads and not machine.threads.alone_in:
        is_new = differs(part, part_of(destination, index)).reshape(*outer, -1).any(axis=-1)
    places = tuple(np.broadcast_to(each, outer)[is_new] for each in index)
    if is_new.any():
        changes = move(lambda data: np.asarray(data)[is_new] if index else np.asarray(data)[is_new][-1], part)
        machine.shared_outputs[shared] = with_part(machine.shared_outputs[shared], places, changes)
    if machine.heap.monitor.observers:
        if shared not in machine.shared_memory:
            buffer = machine.heap.allocate("tensor", math.prod(destination.shape), destination.dtype)
            machine.shared_memory[shared] = MemRef(
                buffer, 0, shape, row_major_strides(shape), destination.shape[len(shape) :]
            )
        memory = machine.shared_memory[shared]
        memory.at(np.zeros(lead, np.int64) if lead else 0).scatter(index, outer, part, is_new)


@on_arrays
def _parallel_insert_slices(
    site: Site, ordinary: Evaluator, threads: Threads, source: Any, whole: Any, *operands: Any
) -> None:
    index, full, shape = _slices(site, threads, whole, "source", operands)
    if index is not None:
        _insert_shared(site, _fitted(rows(source, threads), full, shape), whole, index[1:], full[:1])


@evaluates("tensor.parallel_insert_slice", threads=decided_by(3, 4, then=_parallel_insert_slices))
def _parallel_insert_slice(site: Site, source: Lanes, destination: Lanes, *operands: list[Lanes]) -> None:
    index, full, shape = _slice(site, destination, "source", operands, as_arrays=True)
    part = _fitted(source, full, shape)
    if index is not None:
        _insert_shared(site, part, destination, index)


@evaluates("tensor.collapse_shape", threads=_reshape_each)
def _collapse_shape(site: Site, source: Lanes) -> Lanes:
    return reshaped(source, _full_shape(site, collapsed_shape(site, outer_shape(site, source))))


@evaluates("tensor.expand_shape", threads=decided_by(1, then=_reshape_each))
def _expand_shape(site: Site, source: Lanes, sizes: list[Lanes]) -> Lanes:
    return reshaped(source, _full_shape(site, expanded_shape(site, outer_shape(site, source), sizes)))


@evaluates("tensor.reshape")
def _reshape(site: Site, source: Lanes, request: Lanes) -> Lanes:
    return reshaped(source, _full_shape(site, requested_shape(site, outer_shape(site, source), request)))


def _coordinates(site: Site, shape: Shape, rows: Lanes, axes: Sequence[int]) -> tuple[list[Any], Shape]:
    """An index for each dimension of the whole, over the rows and then the dimensions that they leave free."""
    free = [axis for axis in range(len(shape)) if axis not in axes]
    space = site.machine.heap.check_size((*rows.shape[:-1], *(shape[axis] for axis in free)))
    indices = dict(zip(free, grid(space)[len(rows.shape) - 1 :], strict=True))
    for column, axis in enumerate(axes):
        indices[axis] = (
            defined(rows, "a coordinate")[..., column].astype(np.int64).reshape(*rows.shape[:-1], *[1] * len(free))
        )
    return [indices[axis] for axis in range(len(shape))], space


@evaluates("tensor.gather")
def _gather(site: Site, source: Lanes, rows: Lanes) -> Lanes:
    shape, axes = outer_shape(site, source), site["gather_dims"]
    indices, space = _coordinates(site, shape, rows, axes)
    result = addressable(source, len(shape)).gather(indices, space)
    if site.op.shaped("result").rank == len(space):
        return result
    return reshaped(
        result, _full_shape(site, [*rows.shape[:-1], *(1 if axis in axes else size for axis, size in enumerate(shape))])
    )


@evaluates("tensor.scatter")
def _scatter(site: Site, source: Lanes, destination: Lanes, rows: Lanes) -> Lanes:
    shape = outer_shape(site, destination, "destination")
    indices, space = _coordinates(site, shape, rows, site["scatter_dims"])
    listed = rows.data.reshape(-1, rows.shape[-1]).astype(np.int64)
    if len(np.unique(listed, axis=0)) != len(listed):
        raise UndefinedBehaviour("the coordinates are promised to be unique, but one occurs twice")
    full = _full_shape(site, space)
    if [size for size in source.shape if size != 1] != [size for size in full if size != 1]:
        raise UndefinedBehaviour(
            f"this scatters a tensor of shape {list(source.shape)} to places of shape {list(space)}"
        )
    memory = addressable(destination, len(shape))
    memory.scatter(indices, space, reshaped(source, full))
    return tensor_in(memory)


evaluates("tensor.yield")(yield_one)


builds("tensor.bitcast")(lambda site: BUILDERS["arith.bitcast"](site))
evaluates("tensor.dim", threads=decided_by(1, then=_by_shape))(dimension_size)
evaluates("tensor.rank", threads=_by_shape)(rank)
