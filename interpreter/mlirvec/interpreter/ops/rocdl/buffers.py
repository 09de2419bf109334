"""Evaluators of the `rocdl` ops that go through a buffer descriptor, or move data between lanes and LDS."""

from typing import Any

import numpy as np

from mlirvec.interpreter.core.addresses import Window
from mlirvec.interpreter.core.registry import Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is, with_leading_axis
from mlirvec.interpreter.launch.meetings import first_rows, meet, refuse, wave_sizes
from mlirvec.interpreter.launch.varying import handed_over, rows, stacked
from mlirvec.interpreter.ops.amdgpu.lanes import require
from mlirvec.interpreter.ops.llvm.memory import exchange_at, unsigned, update_at
from mlirvec.interpreter.ops.llvm.pointers import BYTE, Access, addresses, gather, scatter
from mlirvec.interpreter.ops.rocdl.lanes import controls
from mlirvec.ir.types import IntegerType, VectorType
from mlirvec.numerics.conversions import recast
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Array, Lanes, as_int, defined, index_value, move

_ATOMICS = {"fadd": "add", "fmax": "maxnumf", "smax": "maxsi", "umin": "minui"}
_TRANSPOSING_LANES = 16
# In the flags of a descriptor: on RDNA, two bits choose how the range is checked.
_CHECKS, _UNCHECKED, _ADDS_THREAD_ID = 28, 2, 1 << 23
_SWIZZLES = 1 << 15


@evaluates("rocdl.make.buffer.rsrc")
def _describe(site: Site, base: Lanes, stride: Lanes, size: Lanes, flags: Lanes) -> Lanes:
    known, address, word = site.machine.heap.addresses, int(addresses(base)), as_int(flags, "the flags")
    pointee = known.pointee(address)
    if pointee.window or address < pointee.base or word & _ADDS_THREAD_ID or as_int(stride, "the stride") & _SWIZZLES:
        raise CannotRun("only a descriptor of plain bytes that start inside an allocation can be evaluated")
    window = Window(address - pointee.base, unsigned(site, size, "size") % 2**32, word >> _CHECKS & 3 != _UNCHECKED)
    return index_value(known.of(pointee.allocation, window))


def _place(resource: Lanes, *offsets: Lanes, constant: int = 0) -> Array:
    total = sum(np.asarray(defined(each, "an offset"), np.int64) for each in offsets) + constant
    return np.asarray(addresses(resource) + total % 2**32)


@builds("rocdl.raw.ptr.buffer.load", threads=with_leading_axis)
def _load(site: Site) -> Evaluator:
    access = Access(site, site.op.type("result"))
    return lambda resource, offset, extra, _: access.load(_place(resource, offset, extra))


@builds("rocdl.raw.ptr.buffer.store", threads=with_leading_axis)
def _store(site: Site) -> Evaluator:
    access = Access(site, site.op.type("value"))
    return lambda value, resource, offset, extra, _: access.store(_place(resource, offset, extra), value)


@evaluates(*(f"rocdl.raw.ptr.buffer.atomic.{name}" for name in _ATOMICS), threads=with_leading_axis)
def _atomic(site: Site, value: Lanes, resource: Lanes, offset: Lanes, extra: Lanes, _: Any) -> list[Lanes]:
    old = update_at(site, _place(resource, offset, extra), value, _ATOMICS[site.op.kind.rpartition(".")[2]])
    return [old] * len(site.op.results)


@evaluates("rocdl.raw.ptr.buffer.atomic.cmpswap")
def _compare_and_swap(
    site: Site, value: Lanes, expected: Lanes, resource: Lanes, offset: Lanes, extra: Lanes, _: Any
) -> Lanes:
    return exchange_at(site, _place(resource, offset, extra), expected, value)[0]


def lds_transfer(site: Site) -> tuple[int, int]:
    """The bytes that each lane loads, and the offset that counts on both sides."""
    given = controls(site)
    if given["size"] not in (1, 2, 4, 12, 16):
        raise CannotRun(f"a lane loads 1, 2, 4, 12 or 16 bytes to LDS, not {given['size']}")
    if given["size"] > 4:
        require(site, "CDNA4", what=f"a load of {given['size']} bytes to LDS")
    return given["size"], given["offset"]


@builds(
    "rocdl.load.to.lds",
    "rocdl.load.async.to.lds",
    "rocdl.global.load.lds",
    "rocdl.raw.ptr.buffer.load.lds",
    threads=as_it_is,
)
def _load_to_lds(site: Site) -> Evaluator:
    """Each lane takes 4 or 16 bytes there, padded with zeros."""
    (size, offset), octet = lds_transfer(site), integer_format(8)
    room = 4 if size <= 4 else 16

    def copy(source: Lanes, destination: Lanes, lane: Lanes, *offsets: Lanes) -> None:
        first = _place(source, *offsets, constant=offset) if offsets else addresses(source) + offset
        value = gather(site, np.add.outer(first, np.arange(size)), octet, bool(lane.shape))
        padded = move(lambda *both: np.concatenate(both, -1), value, Lanes(np.zeros((*lane.shape, room - size), BYTE)))
        places = np.add.outer(addresses(destination) + offset + lane.data * room, np.arange(room))
        scatter(site, places, padded, octet, bool(lane.shape))

    def evaluate(source: Any, destination: Any, *rest: Any) -> None:
        threads = meet(site, "wave", whole=False)
        start = handed_over(destination, threads, first_rows(threads, "wave"), threads)
        with_leading_axis(site, copy)(source, start, stacked(threads, Lanes(threads.lane)), *rest[:-1])

    return evaluate


@builds(*(f"rocdl.ds.read.tr{bits}.b64" for bits in (4, 8, 16)), threads=as_it_is)
def _transposing_read(site: Site) -> Evaluator:
    """What 16 lanes read, one after the other, is a matrix with 16 columns. Each of them gets one column."""
    controls(site)
    bits, stored = int(site.op.kind.split(".")[3].removeprefix("tr")), format_of(site.op.type("result"))
    if stored.width * int(np.prod(site.shape())) != 64:
        raise CannotRun(f"{site.op.name} reads 64 bits, so it cannot give {site.op.type('result')}")
    access = Access(site, VectorType.fixed([64 // bits], IntegerType(bits)))

    def evaluate(pointer: Any) -> Any:
        threads = meet(site, "wave")
        size, present = threads.grid.wave_size, wave_sizes(threads)
        refuse(
            threads,
            present != size,
            "wave",
            lambda row: f"this takes all {size} lanes, but the wave has {present[row]}",
        )
        value = rows(with_leading_axis(site, lambda each: access.load(addresses(each)))(pointer), threads)
        columns = move(
            lambda data: data.reshape(-1, 64 // bits, _TRANSPOSING_LANES).swapaxes(1, 2).reshape(data.shape), value
        )
        return stacked(threads, recast(columns, integer_format(bits), stored, (len(threads), *site.shape())))

    return evaluate
