"""Lowerings of the `memref` ops that view memory in another way."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlirvec.dialects.memref.views import subview_dimensions
from mlirvec.lowering.core.access import address, first_address, load
from mlirvec.lowering.core.allocation import in_space
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import MOST_DIMENSIONS, CannotLower, Rows, View, regs
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, i64
from mlirvec.lowering.llvm.indices import product, row_major, times, weighted_sum


def _viewed(site: CodeSite, source: View, offset: Reg, sizes: Sequence[Reg], strides: Sequence[Reg]) -> View:
    """As the result's type, whose static parts count in place of those that are given."""
    type_, rank = site.op.memref("result"), i64(len(sizes))
    if not type_.ranked:
        if len(sizes) > MOST_DIMENSIONS:
            raise CannotLower(f"an unranked memref can be lowered with {MOST_DIMENSIONS} dimensions at most")
        padding = [i64(1)] * (MOST_DIMENSIONS - len(sizes))
        return View(source.pointer, offset, [*sizes, *padding], [*strides, *padding], type_.element, rank)
    view = View(source.pointer, offset, sizes, strides, type_.element)
    result: View = site.types.assemble(site.code, site.types.flatten([view], [type_]), [type_])[0]
    return result


@lowers("memref.cast")
def _cast(site: CodeSite, source: View) -> View:
    type_ = site.op.memref("result")
    if source.rank and (not type_.ranked or type_.rank > MOST_DIMENSIONS):
        raise CannotLower(f"a cast from an unranked memref to {type_} cannot be lowered")
    rank = type_.rank if source.rank else len(source.sizes)
    return _viewed(site, source, source.offset, source.sizes[:rank], source.strides[:rank])


@lowers("memref.memory_space_cast")
def _memory_space_cast(site: CodeSite, source: View) -> View:
    return replace(source, pointer=in_space(site, source.pointer, site.types.space(site.op.memref("result"))))


@lowers("memref.assume_alignment")
def _assume_alignment(site: CodeSite, source: View) -> Any:
    if not site.on_host:
        first = first_address(site, source)
        site.code.do(f'call void @llvm.assume(i1 true) [ "align"({first}, {i64(site["alignment"])}) ]')
    return source


@lowers("memref.distinct_objects")
def _distinct_objects(site: CodeSite, views: list[View]) -> list[View]:
    for place, view in enumerate(views):
        for other in views[:place]:
            site.code.do(f'call void @llvm.assume(i1 true) [ "separate_storage"({other.pointer}, {view.pointer}) ]')
    return views


def _slice_lists(site: CodeSite, *operands: list[Rows]) -> list[list[Reg]]:
    names = ("offsets", "sizes", "strides")
    return [site.mixed(f"static_{name}", values) for name, values in zip(names, operands, strict=True)]


@lowers("memref.subview")
def _subview(site: CodeSite, source: View, *operands: list[Rows]) -> View:
    code, (offsets, sizes, steps), kept = site.code, _slice_lists(site, *operands), subview_dimensions(site.op) or []
    strides = [times(code, steps[axis], source.strides[axis]) for axis in kept]
    offset = weighted_sum(code, source.offset, offsets, source.strides)
    return _viewed(site, source, offset, [sizes[axis] for axis in kept], strides)


@lowers("memref.reinterpret_cast")
def _reinterpret_cast(site: CodeSite, source: View, *operands: list[Rows]) -> View:
    (offset,), sizes, strides = _slice_lists(site, *operands)
    return _viewed(site, source, offset, sizes, strides)


@lowers("memref.view")
def _view(site: CodeSite, source: View, offset: Rows, dynamic: list[Rows]) -> View:
    remaining = iter(regs(dynamic))
    sizes = [next(remaining) if size is None else i64(size) for size in site.op.memref("result").shape]
    shifted = replace(source, pointer=address(site, source, [offset.reg]))
    return _viewed(site, shifted, i64(0), sizes, row_major(site.code, sizes))


@lowers("memref.transpose")
def _transpose(site: CodeSite, source: View) -> View:
    sizes, strides = ([each[axis] for axis in site["permutation"].selected] for each in (source.sizes, source.strides))
    return _viewed(site, source, source.offset, sizes, strides)


@lowers("memref.collapse_shape")
def _collapse_shape(site: CodeSite, source: View) -> View:
    code, sizes, strides = site.code, [], []
    for group in site["reassociation"]:
        sizes.append(product(code, (source.sizes[axis] for axis in group)))
        # That of the innermost dimension whose size is not 1.
        stride = source.strides[group[0]]
        for axis in group[1:]:
            size, inner = source.sizes[axis], source.strides[axis]
            if size.number != 1:
                stride = inner if size.number else code.select(code.compare("eq", size, 1), stride, inner)
        strides.append(stride)
    return _viewed(site, source, source.offset, sizes, strides)


def _expanded_sizes(site: CodeSite, source: View, given: list[Rows]) -> list[Reg]:
    if site["static_output_shape"] is not None:
        return site.mixed("static_output_shape", given)
    shape = site.op.memref("result").shape
    sizes = [i64(size or 1) for size in shape]
    for whole, group in zip(source.sizes, site["reassociation"], strict=True):
        rest = product(site.code, (sizes[axis] for axis in group))
        for axis in (axis for axis in group if shape[axis] is None):
            sizes[axis] = site.code.binary("udiv", whole, rest)
    return sizes


@lowers("memref.expand_shape")
def _expand_shape(site: CodeSite, source: View, given: list[Rows]) -> View:
    code, sizes = site.code, _expanded_sizes(site, source, given)
    strides = [
        times(code, stride, inner)
        for group, stride in zip(site["reassociation"], source.strides, strict=True)
        for inner in row_major(code, [sizes[axis] for axis in group])
    ]
    return _viewed(site, source, source.offset, sizes, strides or [i64(1)] * len(sizes))


@lowers("memref.reshape")
def _reshape(site: CodeSite, source: View, request: View) -> View:
    if (rank := request.sizes[0].number) is None:
        raise CannotLower("a reshape to a rank that is not known cannot be lowered")
    sizes = [site.code.resize(load(site, request, [i64(axis)]).reg, "i64", signed=True) for axis in range(rank)]
    return _viewed(site, source, source.offset, sizes, row_major(site.code, sizes))


@lowers("memref.extract_strided_metadata")
def _extract_strided_metadata(site: CodeSite, source: View) -> list[Any]:
    return [View(source.pointer, i64(0), [], [], source.element), source.offset, *source.sizes, *source.strides]


@lowers("memref.extract_aligned_pointer_as_index")
def _pointer_as_index(site: CodeSite, source: View) -> Reg:
    return site.code.cast("ptrtoint", source.pointer, "i64")


@lowers("memref.dim")
def _dim(site: CodeSite, source: View, index: Rows) -> Reg:
    if (axis := index.reg.number) is not None and 0 <= axis < len(source.sizes):
        return source.sizes[axis]
    return site.code.extract(site.code.gather_lanes(source.sizes or [i64(0)]), index.reg)


@lowers("memref.rank")
def _rank(site: CodeSite, source: View) -> Reg:
    return source.rank or i64(len(source.sizes))
