"""Evaluators of the `amdgpu` ops that go through a buffer descriptor, or move data between lanes and LDS."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import CDNA
from mlirvec.dialects.amdgpu.types import lanes_of
from mlirvec.interpreter.core.memory import MemRef, Reach
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    Declined,
    accessing,
    as_it_is,
)
from mlirvec.interpreter.launch.meetings import (
    first_rows,
    meet,
    refuse,
    wave_sizes,
)
from mlirvec.interpreter.launch.varying import (
    handed_over,
    rows,
    stacked,
)
from mlirvec.interpreter.ops.amdgpu.descriptors import Descriptor, describe
from mlirvec.interpreter.ops.amdgpu.lanes import require
from mlirvec.interpreter.ops.shared.accesses import (
    compare_and_swap,
    starts,
    update,
)
from mlirvec.ir.types import element_of, width_of
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of, to_pattern
from mlirvec.numerics.lanes import (
    Lanes,
    as_int,
    defined,
    move,
)

_ATOMICS = {"fadd": "add", "fmax": "maxnumf", "smax": "maxsi", "umin": "minui"}
_TRANSPOSING_LANES = 16


@evaluates("amdgpu.fat_raw_buffer_cast")
def _fat_cast(site: Site, source: MemRef, valid_bytes: Lanes | None, swizzle_stride: Lanes | None) -> MemRef:
    valid = as_int(valid_bytes, "the number of valid bytes") if valid_bytes else None
    if site["resetOffset"] and source.offset:
        data = source.buffer.data
        rest = source.buffer.viewed(data.dtype, source.offset * math.prod(source.element_shape) * data.itemsize)
        source = MemRef(rest, 0, source.shape, source.strides, source.element_shape)
    return describe(site, source, "source", 0, valid)


class _RawAccess:
    """On RDNA it depends on the chip whether a vector that lies partly outside moves, so its other part is poison."""

    def __init__(self, site: Site, base: MemRef, indices: list[Lanes], offset: Lanes | None, verb: str) -> None:
        if base.element_shape:
            raise CannotRun(f"a buffer access to {site.op.type('base')} cannot be evaluated")
        if np.ptp(base.offset):
            raise Declined
        descriptor, shape = describe(site, base, "base", int(np.min(base.offset))), site.shape("value")
        by_lane = base.threads + (1,) * len(shape)
        first = descriptor.places(starts(indices), base.threads).reshape(by_lane) + site["indexOffset"]
        places = np.asarray(first + np.arange(math.prod(shape)).reshape(shape))
        extra = defined(offset, "the offset").astype(np.int64).reshape(by_lane) if offset else 0
        inside = descriptor.inside(places)[1]
        if (inside != descriptor.inside(np.asarray(places + extra))[1]).any():
            raise UndefinedBehaviour(
                "sgprOffset moves this across the end of the buffer, and the check may leave it out"
            )
        self.reach = descriptor.guarded(places, verb, unchecked_offset=extra)
        is_whole = inside.reshape(*base.threads, -1).all(axis=-1).reshape(by_lane)
        self.doubtful = inside & ~is_whole & (not descriptor.bounds.by_dwords)


@evaluates("amdgpu.raw_buffer_load", threads=accessing)
def _load(site: Site, base: MemRef, indices: list[Lanes], offset: Lanes | None) -> Lanes:
    access = _RawAccess(site, base, indices, offset, "reads")
    return access.reach.read().poisoned(access.doubtful)


@evaluates("amdgpu.raw_buffer_store", threads=accessing)
def _store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes], offset: Lanes | None) -> None:
    access = _RawAccess(site, base, indices, offset, "writes")
    access.reach.write(value.poisoned(access.doubtful))


@evaluates(*(f"amdgpu.raw_buffer_atomic_{name}" for name in _ATOMICS), threads=accessing)
def _atomic(site: Site, value: Lanes, base: MemRef, indices: list[Lanes], offset: Lanes | None) -> list[Lanes]:
    if element_of(site.op.type("base")) != element_of(site.op.type("value")):
        raise CannotRun(f"an atomic {site.op.type('value')} in {site.op.type('base')} cannot be evaluated")
    access, kind = _RawAccess(site, base, indices, offset, "writes"), _ATOMICS[site.op.kind.rpartition("_")[2]]
    old = update(access.reach, value.poisoned(access.doubtful), kind, format_of(site.op.type("value")))
    return [old.poisoned(access.doubtful)] * len(site.op.results)


@evaluates("amdgpu.raw_buffer_atomic_cmpswap", threads=accessing)
def _compare_and_swap(
    site: Site, new: Lanes, compared: Lanes, base: MemRef, indices: list[Lanes], offset: Lanes | None
) -> Lanes:
    access, stored = _RawAccess(site, base, indices, offset, "writes"), format_of(site.op.type("value"))
    if not site.shape("value"):
        return compare_and_swap(access.reach, compared, new, stored)
    if base.threads:
        raise Declined
    old = access.reach.read(is_atomic=True).poisoned(access.doubtful)
    is_equal = np.array_equal(to_pattern(old.data, stored), to_pattern(compared.data, stored))
    causes = old.causes() + compared.causes()
    access.reach.write((new if is_equal else old).poisoned(bool(causes), *causes[:1]), is_atomic=True)
    return old


def _run_of(base: MemRef, indices: Sequence[Any], length: int, verb: str, skipped: Any = 0) -> Reach:
    """Elements that follow each other in memory."""
    if base.element_shape or len(indices) != len(base.shape):
        raise CannotRun("this needs a memref of scalars, and an index for each of its dimensions, to be evaluated")
    if not isinstance(base, Descriptor):
        base.reach(indices, base.threads, verb)
    first = base.places(indices, base.threads) + skipped
    return base.view(first if base.threads else int(first), [length], [1]).reach(
        [np.arange(length)], (*base.threads, length), verb
    )


@evaluates("amdgpu.gather_to_lds", threads=as_it_is)
def _gather_to_lds(site: Site, source: Any, start: list[Any], destination: Any, target: list[Any]) -> None:
    """Lane by lane from the first lane's place on. Each takes 4 or 16 bytes, padded with zeros."""
    moved, element = site["transferType"], width_of(element_of(site.op.type("source")))
    bits = lanes_of(moved) * width_of(element_of(moved))
    require(site, *(("CDNA4",) if bits > 32 else CDNA), what=f"a gather of {bits} bits to LDS")
    if not element or bits % element:
        raise CannotRun(f"a gather of {moved} from {site.op.type('source')} cannot be evaluated")
    length, padded, threads = bits // element, (32 if bits <= 32 else 128) // element, meet(site, "wave", whole=False)
    if (swizzle := site.machine.swizzles.get(site.op)) and swizzle.run % padded:
        raise CannotRun(f"a gather of {moved} cannot be evaluated with a swizzle of {swizzle.run} elements")

    def copy(source: MemRef, start: list[Lanes], destination: MemRef, target: list[Lanes], lane: Lanes) -> None:
        value = _run_of(source, starts(start), length, "reads").read()
        zeros = Lanes(np.zeros((*source.threads, padded - length), value.data.dtype))
        first, skipped = starts(target), lane.data * padded
        if swizzle:
            place = destination.places(first, destination.threads)
            skipped = swizzle.swapped(place + skipped) - place
        reach = _run_of(destination, first, padded, "writes", skipped)
        reach.write(move(lambda data, rest: np.concatenate([data, rest], axis=-1), value, zeros))

    first = [handed_over(index, threads, first_rows(threads, "wave"), threads) for index in target]
    accessing(site, copy)(source, start, destination, first, stacked(threads, Lanes(threads.lane)))


@evaluates("amdgpu.transpose_load", threads=as_it_is)
def _transpose_load(site: Site, base: Any, indices: list[Any]) -> Any:
    """What 16 lanes read, one after the other, is a matrix with 16 columns. Each of them gets one column."""
    require(site, "CDNA4")
    result, threads = site.op.vector("result"), meet(site, "wave")
    if result.element != element_of(site.op.type("base")) or width_of(result.element) == 6:
        raise CannotRun(f"a transposing load of {result} from {site.op.type('base')} cannot be evaluated")
    size, present = threads.grid.wave_size, wave_sizes(threads)
    refuse(
        threads, present != size, "wave", lambda row: f"this takes all {size} lanes, but the wave has {present[row]}"
    )

    def read(base: MemRef, indices: list[Lanes]) -> Lanes:
        return _run_of(base, starts(indices), result.lanes, "reads").read()

    value, shape = rows(accessing(site, read)(base, indices), threads), (-1, result.lanes, _TRANSPOSING_LANES)
    return stacked(threads, move(lambda data: data.reshape(shape).swapaxes(1, 2).reshape(-1, *result.shape), value))
