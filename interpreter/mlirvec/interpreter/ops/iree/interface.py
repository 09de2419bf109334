"""Evaluators of the ops by which a dispatch reaches its buffers, its constants and its place in the grid."""

import math
from copy import copy
from typing import Any

from mlirvec.dialects import ROWS
from mlirvec.dialects.iree.attributes import as_memref
from mlirvec.dialects.iree.interface import WORKGROUP_QUERIES
from mlirvec.dialects.shared.slices import slice_dimensions
from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is
from mlirvec.interpreter.ops.shared.shapes import check_fits, check_slice, slice_lists
from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.types import INDEX
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, as_int, as_ints


@evaluates("iree_codegen.workgroup_count_hint", threads=as_it_is)
def _count_hint(site: Site, sizes: list[Lanes]) -> None:
    """It has done its work once the dispatch is launched."""


@builds(*WORKGROUP_QUERIES)
def _workgroup(site: Site) -> Evaluator:
    if site["dimension"] is None or site.op.type("result") != INDEX:
        raise CannotRun(f"{site.op.name} cannot be evaluated as it is written")
    query = copy(site.op)
    query.row = ROWS[f"gpu.{WORKGROUP_QUERIES[site.op.kind]}"]
    query.properties = site.op.properties | {"dimension": "xyz"[site["dimension"]]}
    return BUILDERS[query.kind](Site(query, site.machine))


def _argument(site: Site, given: Any, number: int | None) -> Any:
    if number is None or number >= len(given):
        raise CannotRun(f"{site.op.name} can be evaluated only in the dispatch that is the entry")
    return given[number]


@evaluates("hal.interface.constant.load")
def _constant(site: Site) -> Any:
    constant = _argument(site, site.machine.push_constants, site["ordinal"])
    if constant.data.dtype != format_of(site.op.type("result")).dtype:
        raise CannotRun(f"push constant {site['ordinal']} is loaded with two types")
    return constant


@evaluates("stream.binding.subspan")
def _subspan(site: Site, binding: MemRef, offset: Lanes | None, sizes: list[Lanes]) -> MemRef:
    """It reaches to the end of the binding, since a cast may give it more elements."""
    if (type_ := as_memref(site.op.type("result"))) is None or (layout := strided_layout(type_)) is None:
        raise CannotRun(f"a binding of type {site.op.type('result')} cannot be evaluated")
    stored, element_shape, whole = format_of(type_), site.shape(type_.element), binding.buffer
    shape = site.machine.heap.check_size(site.shape(type_, as_ints(sizes, "a size")), 0)
    pairs = zip(layout.strides, row_major_strides(shape), strict=True)
    strides = tuple(dense if stride is None else stride for stride, dense in pairs)
    start, lanes = as_int(offset, "the offset") if offset else 0, math.prod(element_shape)
    first, misalignment = divmod(start * 8, stored.width * lanes)
    if misalignment or first < 0:
        raise UndefinedBehaviour(f"no element of {type_} starts at byte {start} of the binding")
    end = first + 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if all(shape) and end * lanes > (length := whole.viewed(stored.dtype, 0).length):
        raise UndefinedBehaviour(f"this views {end * lanes:,} elements of the binding, but its array has {length:,}")
    # A layout with an offset counts from the start of the binding.
    skipped = first if layout.offset == 0 else 0
    buffer = whole.viewed(stored.dtype, skipped * lanes * stored.dtype.itemsize)
    return MemRef(buffer, first - skipped, shape, strides, element_shape)


@evaluates("hal.interface.binding.subspan")
def _numbered_subspan(site: Site, offset: Lanes | None, sizes: list[Lanes]) -> MemRef:
    return _subspan(site, _argument(site, site.machine.bindings, site["binding"]), offset, sizes)


def _slice(site: Site, whole: MemRef, part: str, operands: tuple[list[Lanes], ...]) -> MemRef:
    names = ("static_offsets", "static_sizes", "static_strides")
    if any(len(site[name]) != len(whole.shape) for name in names):
        raise CannotRun(f"the lists of this {site.op.name} do not fit a binding of rank {len(whole.shape)}")
    if [site.op.constants(name).count(None) for name in names] != list(map(len, operands)):
        raise CannotRun(f"the lists of this {site.op.name} do not have one place for each of its operands")
    offsets, sizes, steps = slice_lists(site, *operands)
    check_slice(whole.shape, offsets, sizes, steps)
    # IREE leaves a size as a value where the type has a constant, and the other way round.
    is_whole = site.op.shaped(part).rank == len(sizes)
    kept = range(len(sizes)) if is_whole else slice_dimensions(site.op, part)
    if kept is None or format_of(site.op.type(part)).dtype != whole.buffer.data.dtype:
        raise CannotRun(f"{site.op.type(part)} is no slice of this binding")
    first = whole.offset + sum(start * stride for start, stride in zip(offsets, whole.strides, strict=True))
    return whole.view(first, [sizes[axis] for axis in kept], [steps[axis] * whole.strides[axis] for axis in kept])


@evaluates("iree_codegen.load_from_buffer")
def _load(site: Site, source: MemRef) -> Lanes:
    site.machine.heap.check_size(check_fits(source.shape, site.op.shaped("result")))
    return source.read_all()


@evaluates("iree_codegen.store_to_buffer")
def _store(site: Site, source: Lanes, destination: MemRef) -> None:
    if source.shape != destination.shape + destination.element_shape:
        raise UndefinedBehaviour(f"this puts the shape {list(source.shape)} into the shape {list(destination.shape)}")
    destination.write_all(source)


@evaluates("iree_tensor_ext.dispatch.tensor.load")
def _load_slice(site: Site, source: MemRef, whole_sizes: list[Lanes], *operands: list[Lanes]) -> Lanes:
    return _load(site, _slice(site, source, "result", operands))


@evaluates("iree_tensor_ext.dispatch.tensor.store")
def _store_slice(
    site: Site, source: Lanes, destination: MemRef, whole_sizes: list[Lanes], *operands: list[Lanes]
) -> None:
    _store(site, source, _slice(site, destination, "source", operands))
