"""Evaluators of the `memref` ops that view memory in another way."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from mlirvec.dialects.memref.views import subview_dimensions
from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.core.registry import Evaluator, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    as_it_is,
    decided_by,
    keeping_shifts,
    memory_of,
    on_arrays,
    once_for_each_value,
)
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import (
    Shifted,
    numbers,
    shifted,
    stacked,
    varying_among,
)
from mlirvec.interpreter.ops.shared.accesses import (
    check_alignment,
    stated_alignment,
)
from mlirvec.interpreter.ops.shared.shapes import (
    check_fits,
    check_slice,
    collapsed_shape,
    dimension_size,
    expanded_shape,
    rank,
    requested_shape,
    slice_lists,
)
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.layouts import strided_layout
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import (
    Lanes,
    as_int,
    as_ints,
    index_value,
)


def _cast_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    """A static offset has to be held against each thread's."""
    result = site.op.memref("result")
    stated = strided_layout(result) if result.ranked else None
    return (once_for_each_value if stated and stated.offset is not None else keeping_shifts)(site, ordinary)


@evaluates("memref.cast", threads=_cast_threads)
def _cast(site: Site, source: MemRef) -> MemRef:
    result = site.op.memref("result")
    check_fits(source.shape, result)
    stated = strided_layout(result) if result.ranked and all(source.shape) else None
    if stated:
        triples = zip(stated.strides, source.strides, source.shape, strict=True)
        if stated.offset not in (None, source.offset) or any(a not in (None, b) and size > 1 for a, b, size in triples):
            actual = StridedLayout(source.strides, source.offset)
            raise UndefinedBehaviour(f"the layout is {actual} at run time, which does not fit {result}")
    return source


@evaluates("memref.memory_space_cast", "memref.distinct_objects", threads=as_it_is)
def _same_view(site: Site, source: Any) -> Any:
    return source


@on_arrays
def _assume_alignment_threads(site: Site, ordinary: Evaluator, threads: Threads, source: Any) -> Any:
    ordinary(source.view if isinstance(source, Shifted) else source)
    return source


@evaluates("memref.assume_alignment", threads=_assume_alignment_threads)
def _assume_alignment(site: Site, source: MemRef) -> MemRef:
    check_alignment(stated_alignment(site, "source"), source, [0] * len(source.shape))
    return source


@on_arrays
def _subview_threads(
    site: Site, ordinary: Evaluator, threads: Threads, source: Any, offsets: list[Any], *rest: Any
) -> Any:
    """If the slices at the lowest and at the highest offsets fit, all do."""
    memory, given = memory_of(source, threads), [numbers(offset) for offset in offsets]
    lowest, highest = ([int(extreme(each)) for each in given] for extreme in (np.min, np.max))
    _, result = (ordinary(memory.at(0), list(map(index_value, corner)), *rest) for corner in (highest, lowest))
    strides = (
        step for step, fixed in zip(memory.strides, site.op.constants("static_offsets"), strict=True) if fixed is None
    )
    moves = ((each - low) * step for each, low, step in zip(given, lowest, strides, strict=True))
    return shifted(threads, result.at(sum(moves, memory.offset + result.offset)))


@evaluates("memref.subview", threads=decided_by(2, 3, then=_subview_threads))
def _subview(site: Site, source: MemRef, *operands: list[Lanes]) -> MemRef:
    offsets, sizes, steps = slice_lists(site, *operands)
    check_slice(source.shape, offsets, sizes, steps)
    offset = source.offset + sum(start * stride for start, stride in zip(offsets, source.strides, strict=True))
    kept = subview_dimensions(site.op) or []
    return source.view(offset, [sizes[axis] for axis in kept], [steps[axis] * source.strides[axis] for axis in kept])


@on_arrays
def _reinterpret_threads(
    site: Site, ordinary: Evaluator, threads: Threads, source: Any, offset: list[Any], *rest: Any
) -> Any:
    memory = memory_of(source, threads).at(0)
    if not any(varying_among(offset)):
        return ordinary(memory, offset, *rest)
    return shifted(threads, ordinary(memory, [index_value(0)], *rest).at(numbers(offset[0])))


@evaluates("memref.reinterpret_cast", threads=decided_by(2, 3, then=_reinterpret_threads))
def _reinterpret_cast(site: Site, source: MemRef, *operands: list[Lanes]) -> MemRef:
    (offset,), sizes, strides = slice_lists(site, *operands)
    return source.view(offset, sizes, strides)


@evaluates("memref.view")
def _view(site: Site, source: MemRef, offset: Lanes, sizes: list[Lanes]) -> MemRef:
    stored, element_shape = format_of(site.op.type("result")), site.element_shape()
    if stored.width != 8 * stored.dtype.itemsize:
        raise CannotRun(f"a view of bytes as {site.op.type('result')} cannot be evaluated")
    shape, start = site.shape(dynamic=as_ints(sizes, "a size")), as_int(offset, "the offset")
    end = start + math.prod(shape + element_shape) * stored.dtype.itemsize
    if min(shape, default=0) < 0 or not 0 <= start <= end <= source.shape[0]:
        raise UndefinedBehaviour(f"this views the bytes from {start} to {end}, but there are {source.shape[0]}")
    buffer = source.buffer.viewed(stored.dtype, source.offset + start, math.prod(shape + element_shape))
    return MemRef(buffer, 0, shape, row_major_strides(shape), element_shape)


@evaluates("memref.transpose", threads=keeping_shifts)
def _transpose(site: Site, source: MemRef) -> MemRef:
    order = site["permutation"].selected
    return source.view(source.offset, [source.shape[axis] for axis in order], [source.strides[axis] for axis in order])


@evaluates("memref.collapse_shape", threads=keeping_shifts)
def _collapse_shape(site: Site, source: MemRef) -> MemRef:
    strides = []
    for group in site["reassociation"]:
        axes = [axis for axis in group if source.shape[axis] != 1] or [group[0]]
        for outer, inner in pairwise(axes):
            if source.strides[outer] != source.strides[inner] * source.shape[inner] and all(source.shape):
                raise UndefinedBehaviour(
                    f"the dimensions {list(group)} are not contiguous: the strides are {list(source.strides)}"
                )
        strides.append(source.strides[axes[-1]])
    return source.view(source.offset, collapsed_shape(site, source.shape), strides)


@evaluates("memref.expand_shape", threads=keeping_shifts)
def _expand_shape(site: Site, source: MemRef, sizes: list[Lanes]) -> MemRef:
    shape = expanded_shape(site, source.shape, sizes)
    pairs = zip(site["reassociation"], source.strides, strict=True)
    strides = [stride * math.prod(shape[axis + 1 : group[-1] + 1]) for group, stride in pairs for axis in group]
    return source.view(source.offset, shape, strides or [1] * len(shape))


@evaluates("memref.reshape")
def _reshape(site: Site, source: MemRef, request: MemRef) -> MemRef:
    shape = requested_shape(site, source.shape, request.read_all())
    return source.view(source.offset, shape, row_major_strides(shape))


@on_arrays
def _metadata_threads(site: Site, ordinary: Evaluator, threads: Threads, source: Any) -> list[Any]:
    memory = memory_of(source, threads)
    base, _, *rest = ordinary(memory.at(0))
    return [base, stacked(threads, Lanes(memory.offset)), *rest]


@evaluates("memref.extract_strided_metadata", threads=_metadata_threads)
def _extract_strided_metadata(site: Site, source: MemRef) -> list[Any]:
    return [source.view(0, (), ()), *map(index_value, (source.offset, *source.shape, *source.strides))]


@evaluates("memref.extract_aligned_pointer_as_index")
def _address(site: Site, source: MemRef) -> Lanes:
    return index_value(site.machine.heap.addresses.of(source.buffer.allocation) + source.buffer.start)


evaluates("memref.dim", threads=keeping_shifts)(dimension_size)
evaluates("memref.rank", threads=keeping_shifts)(rank)
