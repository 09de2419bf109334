"""Lowerings of the `amdgpu` ops that go through a buffer descriptor, or move data between lanes and LDS."""

from dataclasses import replace
from functools import reduce

from mlirvec.amdgpu.targets import CDNA
from mlirvec.dialects.amdgpu.types import lanes_of
from mlirvec.ir.types import element_of, width_of
from mlirvec.lowering.core.access import address, element_bytes, first_address, to_memory
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import FAT_BUFFER, CannotLower, Rows, View, regs, stored_as
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, constant, i32, i64, pointer_type
from mlirvec.lowering.llvm.indices import times, weighted_sum
from mlirvec.lowering.ops.amdgpu.lanes import require

_DESCRIPTOR = 8
# The last word of a descriptor: 32-bit floats as the format, which raw accesses ignore but must have.
_FORMAT = 7 << 12 | 4 << 15
_RDNA_RESERVED, _RDNA_BOUNDS_MODE = 1 << 24, 28
_SWIZZLE_ON = 1 << 14
_ACCESS_BITS = (8, 16, 32, 64, 96, 128)


def _describe(
    site: CodeSite, view: View, start: Reg, space: int, size: Reg | None = None, stride: Reg | None = None
) -> Reg:
    code, flags = site.code, _FORMAT
    if not site.target.is_cdna:
        flags |= _RDNA_RESERVED | (3 if site["boundsCheck"] else 2) << _RDNA_BOUNDS_MODE
    if size is None:
        spans = [times(code, *pair) for pair in zip(view.sizes, view.strides, strict=True)] or [i64(1)]
        known = [span.number for span in spans if span.number is not None]
        unknown = [span for span in spans if span.number is None]
        longest = reduce(lambda a, b: code.intrinsic("umax", a, b), unknown, i64(max(known, default=0)))
        size = times(code, longest, i64(element_bytes(site, view)))
    operands = start, stride or constant("i16", 0), size, i32(flags)
    return code.call("@llvm.amdgcn.make.buffer.rsrc", Reg(pointer_type(space), 0), *operands)


@lowers("amdgpu.fat_raw_buffer_cast")
def _fat_cast(site: CodeSite, source: View, valid_bytes: Rows | None, swizzle_stride: Rows | None) -> View:
    code, stride = site.code, None
    if swizzle_stride and site.target.family in ("CDNA3", "CDNA4"):
        stride = code.binary("or", code.resize(swizzle_stride.reg, "i16"), _SWIZZLE_ON)
    if site["resetOffset"]:
        source = replace(source, pointer=first_address(site, source), offset=i64(0))
    size = valid_bytes.reg if valid_bytes else None
    return replace(source, pointer=_describe(site, source, source.pointer, FAT_BUFFER, size, stride))


def _raw_access(
    site: CodeSite,
    name: str,
    result: Reg | None,
    values: list[Reg],
    base: View,
    indices: list[Rows],
    offset: Rows | None,
) -> Reg:
    code, size = site.code, i32(element_bytes(site, base))
    descriptor = _describe(site, base, first_address(site, base), _DESCRIPTOR)
    strides = [code.resize(stride, "i32") if stride.number is None else i32(stride.number) for stride in base.strides]
    place = times(code, weighted_sum(code, i32(site["indexOffset"]), regs(indices), strides), size)
    extra = times(code, offset.reg, size) if offset else i32(0)
    return code.call(f"@llvm.amdgcn.raw.ptr.buffer.{name}", result, *values, descriptor, place, extra, i32(0))


def _as_words(site: CodeSite) -> Reg:
    """The type in which the value is moved."""
    rows = site.poison("value").rows
    bits = stored_as(rows[0]).width * (rows[0].lanes or 1)
    if len(rows) > 1 or bits not in _ACCESS_BITS:
        raise CannotLower(f"a buffer access moves one row of 1, 2, 4, 8, 12 or 16 bytes, not {site.op.type('value')}")
    return Reg("i32", bits // 32) if bits > 32 else Reg(f"i{bits}", 0)


@lowers("amdgpu.raw_buffer_load")
def _load(site: CodeSite, base: View, indices: list[Rows], offset: Rows | None) -> Reg:
    words = _raw_access(site, "load", _as_words(site), [], base, indices, offset)
    like = site.poison("value").reg
    return site.code.cast("trunc", site.code.bitcast(words, stored_as(like)), like.element)


@lowers("amdgpu.raw_buffer_store")
def _store(site: CodeSite, value: Rows, base: View, indices: list[Rows], offset: Rows | None) -> None:
    like = _as_words(site)
    _raw_access(site, "store", None, [site.code.bitcast(to_memory(site.code, value.reg), like)], base, indices, offset)


_FLOAT_ATOMICS = {
    ("fadd", "half"): (*CDNA, "RDNA4"),
    ("fadd", "bfloat"): ("CDNA4", "RDNA4"),
    ("fmax", "float"): ("RDNA3", "RDNA4"),
    ("fmax", "double"): CDNA,
}


@lowers(*(f"amdgpu.raw_buffer_atomic_{name}" for name in ("fadd", "fmax", "smax", "umin")))
def _atomic(site: CodeSite, value: Rows, base: View, indices: list[Rows], offset: Rows | None) -> list[Reg]:
    name = site.op.kind.rpartition("_")[2]
    if families := _FLOAT_ATOMICS.get((name, value.reg.element)):
        require(site, *families, what=f"an atomic {name} of {site.op.type('value')} in a buffer")
    return [_raw_access(site, f"atomic.{name}", value.reg, [value.reg], base, indices, offset)] * len(site.op.results)


@lowers("amdgpu.raw_buffer_atomic_cmpswap")
def _compare_and_swap(
    site: CodeSite, new: Rows, compared: Rows, base: View, indices: list[Rows], offset: Rows | None
) -> Reg:
    bits = Reg(f"i{new.rows[0].width * (new.rows[0].lanes or 1)}", 0)
    if len(new.rows) > 1 or bits.width not in (32, 64):
        raise CannotLower(f"a compare-and-swap takes 4 or 8 bytes, not {site.op.type('value')}")
    values = [site.code.bitcast(each.reg, bits) for each in (new, compared)]
    return site.code.bitcast(_raw_access(site, "atomic.cmpswap", bits, values, base, indices, offset), new.reg)


def _place(site: CodeSite, view: View, indices: list[Rows]) -> Reg:
    if len(indices) != len(view.sizes):
        raise CannotLower(f"a memref of rank {len(view.sizes)} takes as many indices, not {len(indices)}")
    return address(site, view, regs(indices))


@lowers("amdgpu.gather_to_lds")
def _gather_to_lds(site: CodeSite, source: View, start: list[Rows], destination: View, target: list[Rows]) -> None:
    moved = site["transferType"]
    bits = lanes_of(moved) * width_of(element_of(moved))
    require(site, *(("CDNA4",) if bits > 32 else CDNA), what=f"a gather of {bits} bits to LDS")
    places = _place(site, source, start), _place(site, destination, target)
    site.code.call("@llvm.amdgcn.load.to.lds", None, *places, i32(bits // 8), i32(0), i32(0))


@lowers("amdgpu.transpose_load")
def _transpose_load(site: CodeSite, base: View, indices: list[Rows]) -> Reg:
    require(site, "CDNA4")
    like = site.poison().rows[0]
    if len(site.shape()) > 1 or site.types.stored(base.element).width != max(like.width, 8):
        raise CannotLower(
            f"a transposing load of {site.op.type('result')} from {site.op.type('base')} cannot be lowered"
        )
    bits = like.width * like.lanes
    moved = like if like.width == 16 else Reg("i32", bits // 32)
    found = site.code.call(f"@llvm.amdgcn.ds.read.tr{like.width}.b{bits}", moved, _place(site, base, indices))
    return site.code.bitcast(found, like)
