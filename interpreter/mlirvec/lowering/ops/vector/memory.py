"""Lowerings of the `vector` ops that read and write memrefs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mlirvec.dialects.vector.memory import permutation_map
from mlirvec.interpreter.core.memory import row_major_strides
from mlirvec.interpreter.ops.vector.memory import in_vector_order, lane_shape
from mlirvec.ir.layouts import has_identity_layout
from mlirvec.lowering.core.access import (
    Box,
    Run,
    address,
    alignment,
    first_address,
    holds_vectors,
    read_row,
    to_memory,
    write_row,
)
from mlirvec.lowering.core.lanes import broadcast, moved
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows, View, regs, stored_as
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, i64
from mlirvec.lowering.llvm.indices import split_index
from mlirvec.numerics.lanes import Array, Shape


def _outer_shape(site: CodeSite, base: View) -> Shape:
    if (shape := lane_shape(site.interpreted, site.types.shape(base.element))) is None:
        raise CannotLower(f"an access to {site.op.type('base')} as {site.op.type('vector')} cannot be lowered")
    return shape


def trailing_box(site: CodeSite, base: View, start: Sequence[Reg], mask: Rows | None = None) -> Box:
    """The box of an access whose vector's dimensions are the last ones of the memref."""
    shape = _outer_shape(site, base)
    axes = range(len(start) - len(shape), len(start))
    if any(size != 1 for size, axis in zip(shape, axes, strict=True) if axis < 0):
        raise CannotLower(f"{site.op.type('vector')} has more dimensions than {site.op.type('base')}")
    return Box(base, start, shape, [axis if axis >= 0 else None for axis in axes], mask=mask)


@lowers("vector.load", "vector.maskedload")
def _load(
    site: CodeSite, base: View, indices: list[Rows], mask: Rows | None = None, pass_thru: Rows | None = None
) -> Rows:
    return trailing_box(site, base, regs(indices), mask).read(site, pass_thru or site.poison("vector"))


@lowers("vector.store")
def _store(site: CodeSite, value: Rows, base: View, indices: list[Rows]) -> None:
    trailing_box(site, base, regs(indices)).write(site, value)


@lowers("vector.maskedstore")
def _masked_store(site: CodeSite, base: View, indices: list[Rows], mask: Rows, value: Rows) -> None:
    trailing_box(site, base, regs(indices), mask).write(site, value)


@lowers("vector.expandload", "vector.compressstore")
def _packed(site: CodeSite, base: View, indices: list[Rows], mask: Rows, value: Rows) -> Rows | None:
    code, rows = site.code, []
    for (run, _), row in zip(trailing_box(site, base, regs(indices), mask).runs(site), value.rows, strict=True):
        assert run.mask
        if run.pointer.lanes:
            raise CannotLower(f"{site.op.name} can be lowered only where the last stride is 1")
        if site.op.results:
            found = code.call(
                "@llvm.masked.expandload", stored_as(row), run.pointer, run.mask, to_memory(site.code, row)
            )
            rows.append(code.cast("trunc", found, row.element))
        else:
            code.call("@llvm.masked.compressstore", None, to_memory(site.code, row), run.pointer, run.mask)
    return Rows(value.shape, rows) if rows else None


def _all_masks(site: CodeSite, mask: Rows | None) -> Rows | None:
    """The op's own and the enclosing one."""
    outer = site.enclosing_mask()
    return mask.each(lambda a, b: site.code.binary("and", a, b), outer) if mask and outer else mask or outer


def _scattered(site: CodeSite, base: View, indices: list[Rows], offsets: Rows, mask: Rows) -> Iterator[Run]:
    """An offset counts elements in row-major order, so it may run on into later rows."""
    if holds_vectors(base):
        raise CannotLower(f"{site.op.name} cannot be lowered where the elements are vectors")
    code, start = site.code, regs(indices)
    is_linear = has_identity_layout(site.op.memref("base")) or not start
    first = address(site, base, start if is_linear else [i64(0)] * len(start))
    for row, active in zip(offsets.rows, (_all_masks(site, mask) or mask).rows, strict=True):
        distance = code.resize(row, "i64", signed=True)
        if not is_linear:
            place = start[0]
            for index, size in zip(start[1:], base.sizes[1:], strict=True):
                place = code.binary("add", code.binary("mul", place, size), index)
            parts = split_index(code, code.binary("add", distance, code.splat(place, row.lanes)), base.sizes[1:])
            distance = distance.filled(0)
            for part, stride in zip(parts, base.strides, strict=True):
                distance = code.binary("add", distance, code.binary("mul", part, code.splat(stride, row.lanes)))
        yield Run(code.advance(first, site.types.stored(base.element).element, distance), active)


@lowers("vector.gather")
def _gather(site: CodeSite, base: View, indices: list[Rows], offsets: Rows, mask: Rows, pass_thru: Rows) -> Rows:
    pairs = zip(_scattered(site, base, indices, offsets, mask), pass_thru.rows, strict=True)
    return Rows(pass_thru.shape, [read_row(site, run, row, alignment(site, base)) for run, row in pairs])


@lowers("vector.scatter")
def _scatter(site: CodeSite, base: View, indices: list[Rows], offsets: Rows, mask: Rows, value: Rows) -> None:
    for run, row in zip(_scattered(site, base, indices, offsets, mask), value.rows, strict=True):
        write_row(site, run, row, alignment(site, base))


def _transfer_box(site: CodeSite, base: View, indices: list[Rows], mask: Rows | None) -> tuple[Box, Array]:
    """A transfer goes through memory in the memref's order, which is that of its mask too. The second result has the
    shape of the vector, and for each lane its place in that order."""
    shape, inner = _outer_shape(site, base), site.types.shape(base.element)
    positions = permutation_map(site.op).positions
    in_bounds = site["in_bounds"] or [False] * len(shape)
    order = sorted((axis, dimension) for dimension, axis in enumerate(positions) if axis is not None)
    sizes = tuple(shape[dimension] for _, dimension in order)
    checked = [place for place, (_, dimension) in enumerate(order) if not in_bounds[dimension]]
    box = Box(base, regs(indices), sizes, [axis for axis, _ in order], checked, _all_masks(site, mask))
    elements = np.broadcast_to(in_vector_order(site.op, np.arange(math.prod(sizes)).reshape(sizes)), shape)
    return box, np.add.outer(elements * math.prod(inner), np.arange(math.prod(inner)).reshape(inner))


@lowers("vector.transfer_read")
def _transfer_read(site: CodeSite, base: View, indices: list[Rows], padding: Rows, mask: Rows | None) -> Rows:
    box, places = _transfer_box(site, base, indices, mask)
    found = box.read(site, broadcast(site.code, padding, box.shape + site.types.shape(base.element)))
    return moved(site.code, found, lambda _: places)


@lowers("vector.transfer_write")
def _transfer_write(site: CodeSite, value: Rows, base: View, indices: list[Rows], mask: Rows | None) -> None:
    box, places = _transfer_box(site, base, indices, mask)
    shape = box.shape + site.types.shape(base.element)
    box.write(site, moved(site.code, value, lambda _: np.argsort(places, axis=None).reshape(shape)))


@lowers("vector.type_cast")
def _type_cast(site: CodeSite, source: View) -> View:
    result = site.op.memref("result")
    shape = [size or 0 for size in result.shape]
    first = first_address(site, source)
    return View(first, i64(0), list(map(i64, shape)), list(map(i64, row_major_strides(shape))), result.element)
