"""Between a memref and the struct that stands for it once it is lowered."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.llvm.casts import descriptor_type
from mlirvec.interpreter.core.addresses import Window
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.ops.amdgpu.descriptors import Descriptor
from mlirvec.interpreter.ops.llvm.memory import on_stack
from mlirvec.interpreter.ops.llvm.pointers import Access, addresses, pointer_to, window_on
from mlirvec.ir.types import MemRefType, Type
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import dtype_of, format_of
from mlirvec.numerics.lanes import Lanes, Shape, Struct, as_int, defined, index_value

_MOST_DIMENSIONS = 24


def _claim(site: Site, memory: MemRef, type_: MemRefType, is_from_llvm: bool) -> None:
    """A memref's vectors have no padding and a byte or more for each lane, so some suit memref ops alone."""
    known, is_packed = site.machine.heap.addresses, format_of(type_).width < 8
    if memory.element_shape and (is_packed or memory.element_shape[-1].bit_count() != 1):
        pointee = known.pointee(known.of(memory.buffer.allocation))
        if is_from_llvm and is_packed and pointee.user != "memref":
            raise CannotRun(f"LLVM packs each {type_.element}, so its memory cannot be evaluated as a memref")
        pointee.claim("memref")


def _memref(
    site: Site, pointer: Lanes, offset: int, sizes: Shape, strides: Shape, dtype: np.dtype[Any], inner: Shape = ()
) -> MemRef:
    address = int(addresses(pointer))
    pointee = site.machine.heap.addresses.pointee(address)
    before, skipped = divmod(address - pointee.base, dtype.itemsize * math.prod(inner))
    return window_on(
        site, pointee, MemRef(pointee.buffer(dtype, skipped), before + offset, sizes, strides, inner), skipped
    )


def _unpacked(site: Site, descriptor: Struct, dtype: np.dtype[Any], inner: Shape = ()) -> MemRef:
    _, aligned, offset, *lists = descriptor.parts
    sizes, strides = [tuple(defined(each, "a size or a stride").tolist()) for each in lists] or [(), ()]
    return _memref(site, aligned, as_int(offset, "the offset"), sizes, strides, dtype, inner)


def read_unranked(site: Site, rank: Lanes, pointer: Lanes, dtype: np.dtype[Any], inner: Shape = ()) -> MemRef:
    """From the rank, and the address of the descriptor."""
    if not 0 <= (dimensions := as_int(rank, "the rank")) <= _MOST_DIMENSIONS:
        raise UndefinedBehaviour(f"a memref has 0 to {_MOST_DIMENSIONS} dimensions here, not {dimensions}")
    return _unpacked(site, Access(site, descriptor_type(dimensions)).load(addresses(pointer)), dtype, inner)


def from_descriptor(site: Site, value: Any, type_: MemRefType, strides: Sequence[int] = ()) -> MemRef:
    """Takes a struct, or a bare pointer to a memref with these strides."""
    dtype, inner = dtype_of(type_), site.shape(type_.element)
    if not isinstance(value, Struct):
        memory = _memref(site, value, 0, site.shape(type_), tuple(strides), dtype, inner)
    elif type_.ranked:
        memory = _unpacked(site, value, dtype, inner)
    else:
        memory = read_unranked(site, value.parts[0], value.parts[1], dtype, inner)
    _claim(site, memory, type_, is_from_llvm=True)
    return memory


def aligned_pointer(site: Site, memory: MemRef, type_: MemRefType) -> Lanes:
    _claim(site, memory, type_, is_from_llvm=False)
    if not isinstance(memory, Descriptor):
        return pointer_to(site, memory.buffer)
    bounds = memory.bounds
    window = Window(
        memory.buffer.start + bounds.first * bounds.element_bits // 8, bounds.valid_bits // 8, bounds.is_checked
    )
    return index_value(site.machine.heap.addresses.of(memory.buffer.allocation, window))


def to_descriptor(site: Site, memory: MemRef, type_: MemRefType, types: tuple[Type, ...]) -> Struct:
    """`types` are those of the struct's members."""
    pointer, ranked = aligned_pointer(site, memory, type_), descriptor_type(len(memory.shape))
    lists = [Lanes(np.array(each, np.int64)) for each in (memory.shape, memory.strides) if memory.shape]
    parts = (pointer, pointer, index_value(memory.offset), *lists)
    if type_.ranked:
        return Struct(types, parts)
    place = on_stack(site, 8 * (3 + 2 * len(memory.shape)))
    Access(site, ranked).store(addresses(place), Struct(ranked.held, parts))
    return Struct(types, (index_value(len(memory.shape)), place))
