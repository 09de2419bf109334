"""Reads and writes through pointers. With `has_threads`, the first axis of addresses and values is over the threads."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlirvec.base.wording import count
from mlirvec.dialects.llvm.layout import offset_of, size_of, stored_bytes
from mlirvec.dialects.llvm.types import ArrayType, StructType, part_of, parts_of
from mlirvec.interpreter.core.addresses import Pointee, range_of
from mlirvec.interpreter.core.memory import MemRef, Reach
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.storage import Buffer
from mlirvec.interpreter.ops.amdgpu.descriptors import Bounds, Descriptor
from mlirvec.ir.types import Type, VectorType
from mlirvec.numerics.conversions import recast
from mlirvec.numerics.faults import CannotRun, LimitReached, UndefinedBehaviour
from mlirvec.numerics.formats import Format, format_of, from_pattern, to_pattern
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Array, Lanes, Mask, Struct, defined, first_lane, in_lane, move, reshaped

BYTE = np.dtype(np.int8)
_MOST_PARTS = 100_000
_KINDS = {
    "alloc": "an allocation", "alloca": "an alloca", "private": "an alloca", "global": "a global",
    "argument": "an argument", "workgroup": "a buffer in LDS",
}  # fmt: skip


def addresses(pointer: Lanes, active: Mask | None = None) -> Array:
    """Only the active ones may not be poison."""
    if pointer.poison is not None:
        defined(
            Lanes(pointer.data, pointer.poison if active is None else pointer.poison & active, pointer.cause),
            "the pointer",
        )
    return np.asarray(pointer.data)


def pointer_to(site: Site, buffer: Buffer) -> Lanes:
    return Lanes(np.int64(site.machine.heap.addresses.of(buffer.allocation) + buffer.start))


def _outside(pointee: Pointee, offset: int, width: int, verb: str, lane: str = "") -> UndefinedBehaviour:
    allocation = pointee.allocation
    reached = f"byte {offset}" if width == 1 else f"bytes {offset} to {offset + width - 1}"
    what = _KINDS.get(allocation.kind, "an allocation")
    return UndefinedBehaviour(f"this {verb} {reached}{lane} of {what} that holds {count(allocation.size, 'byte')}")


def window_on(site: Site, pointee: Pointee, memory: MemRef, skipped: int = 0) -> MemRef:
    """The memory, behind the pointee's buffer descriptor if that has one."""
    if pointee.window is None:
        return memory
    is_cdna, bits = site.machine.settings.target.is_cdna, 8 * memory.buffer.data.itemsize
    bits *= int(np.prod(memory.element_shape, dtype=np.int64))
    valid = 8 * max(pointee.window.size - skipped, 0)
    return Descriptor(memory, Bounds(0, valid, bits, pointee.window.is_checked or is_cdna, is_cdna))


def _reach(
    site: Site, at: Array, first: int, dtype: np.dtype[Any], active: Mask | None, has_threads: bool, verb: str
) -> Reach:
    """All active addresses lie in the range of `first`, and whole scalars away from it."""
    pointee, width = site.machine.heap.addresses.pointee(first), dtype.itemsize
    pointee.allocation.check_alive()
    pointee.claim("pointer")
    skipped = (first - pointee.base) % width
    buffer, places = pointee.buffer(dtype, skipped), np.asarray((at - (pointee.base + skipped)) // width)
    memory = window_on(
        site, pointee, MemRef(buffer, np.zeros(len(at), np.int64) if has_threads else 0, (), ()), skipped
    )
    if isinstance(memory, Descriptor):
        return memory.guarded(places, verb, active)
    if places.min() < 0 or places.max() >= buffer.length:
        stray = np.asarray(((places < 0) | (places >= buffer.length)) & (True if active is None else active))
        if stray.any():
            raise _outside(
                pointee, int(at[first_lane(stray)]) - pointee.base, width, verb, in_lane(stray) * (width > 1)
            )
    return memory.reach_places(places, active)


def reaches(
    site: Site, at: Array, dtype: np.dtype[Any], active: Mask | None, has_threads: bool, verb: str
) -> list[Reach]:
    """Takes the address of each scalar. Nearly always they are in one allocation, and one reach serves."""
    wanted = at if active is None else at[active]
    if not wanted.size:
        return []
    lowest, width = int(wanted.min()), dtype.itemsize
    if range_of(lowest) == range_of(int(wanted.max())) and not ((wanted - lowest) & (width - 1)).any():
        return [_reach(site, at, lowest, dtype, active, has_threads, verb)]

    def groups() -> Iterator[Reach]:
        keys = range_of(at) * width + at % width
        for key in np.unique(keys if active is None else keys[active]):
            members = (keys == key) & (True if active is None else active)
            yield _reach(site, at, int(at[first_lane(members)]), dtype, members, has_threads, verb)

    return list(groups())


def _check_whole_bytes(stored: Format) -> None:
    if stored.dtype.hasobject:
        raise CannotRun(f"this access to lanes of {stored.width} bits cannot be evaluated")


def gather(
    site: Site,
    at: Array,
    stored: Format,
    has_threads: bool,
    active: Mask | None = None,
    otherwise: Lanes | None = None,
    is_atomic: bool = False,
) -> Lanes:
    _check_whole_bytes(stored)
    value = otherwise or Lanes(np.zeros(at.shape, stored.dtype))
    for reach in reaches(site, at, stored.dtype, active, has_threads, "reads"):
        value = reach.read(value, is_atomic)
    if stored.width == 8 * stored.dtype.itemsize:
        return value
    pattern = integer_format(stored.width).wrap(to_pattern(value.data, stored))
    return Lanes(from_pattern(pattern, stored)).spoiled_by(value)


def scatter(
    site: Site,
    at: Array,
    value: Lanes,
    stored: Format,
    has_threads: bool,
    active: Mask | None = None,
    is_atomic: bool = False,
) -> None:
    _check_whole_bytes(stored)
    for reach in reaches(site, at, stored.dtype, active, has_threads, "writes"):
        reach.write(value, is_atomic)


def check_aligned(site: Site, at: Array, alignment: int | None, active: Any = True) -> None:
    """Every allocation counts as aligned to any size."""
    if alignment and alignment > 1 and (wrong := np.asarray((at % alignment != 0) & active)).any():
        address = int(at[first_lane(wrong)])
        pointee = site.machine.heap.addresses.pointee(address)
        if pointee.window is None:
            raise UndefinedBehaviour(
                f"this promises an alignment of {alignment} bytes, but the address{in_lane(wrong)} is byte"
                f" {address - pointee.base} of its allocation"
            )


def _scalar_offsets(site: Site, type_: Type) -> Array | None:
    """Of each lane of a value from its address. None if the value is no `Lanes`, or its lanes are not whole scalars."""
    if isinstance(type_, StructType):
        return None
    vscale = site.machine.settings.vscale
    if isinstance(type_, ArrayType):
        if (inner := _scalar_offsets(site, type_.item)) is None:
            return None
        site.shape(type_)
        return np.add.outer(np.arange(type_.length) * size_of(type_.item, vscale), inner)
    dtype = format_of(type_).dtype
    offsets = (
        np.arange(site.shape(type_)[0]) * dtype.itemsize if isinstance(type_, VectorType) else np.zeros((), np.int64)
    )
    is_whole = not isinstance(type_, VectorType) or format_of(type_).width == 8 * dtype.itemsize
    return (
        offsets
        if is_whole and not dtype.hasobject and stored_bytes(type_, vscale) == offsets.size * dtype.itemsize
        else None
    )


def from_parts(type_: Type, parts: Sequence[Any], lead: int = 0) -> Any:
    """An aggregate. `lead` is the number of axes that its parts have before their own."""
    if isinstance(type_, ArrayType) and type_.plain:
        return move(lambda *items: np.stack(items, lead), *parts)
    return Struct(tuple(part_of(type_, index) for index in range(len(parts))), tuple(parts))


def to_parts(value: Any, lead: int = 0) -> Sequence[Any]:
    if isinstance(value, Struct):
        return value.parts
    return [move(lambda data, index=index: np.take(data, index, lead), value) for index in range(value.shape[lead])]


def _all_parts(type_: Type) -> int:
    """An array of numbers is one."""
    if isinstance(type_, ArrayType) and type_.plain is None:
        return type_.length * _all_parts(type_.item)
    return max(sum(map(_all_parts, type_.held)), 1) if isinstance(type_, StructType) else 1


class Access:
    """Loads and stores values of one type."""

    def __init__(self, site: Site, type_: Type, is_atomic: bool = False) -> None:
        self._site, self._type, self._is_atomic = site, type_, is_atomic
        self._offsets = _scalar_offsets(site, type_)
        self._parts: list[tuple[int, Access]] = []
        self._is_split = self._offsets is None and isinstance(type_, ArrayType | StructType)
        if self._is_split:
            if (parts := _all_parts(type_)) > _MOST_PARTS:
                raise LimitReached(
                    f"a value of {parts:,} parts cannot be loaded or stored; the limit is {_MOST_PARTS:,}"
                )
            vscale = site.machine.settings.vscale
            self._parts = [
                (offset_of(type_, at, vscale), Access(site, part_of(type_, at))) for at in range(parts_of(type_))
            ]
        else:
            self._stored = format_of(type_)

    def _bytes(self, at: Array) -> Array:
        return np.add.outer(at, np.arange(stored_bytes(self._type, self._site.machine.settings.vscale)))

    def load(self, at: Array) -> Any:
        """Takes one address, or one for each thread."""
        site, has_threads = self._site, bool(at.ndim)
        if self._is_split:
            return from_parts(self._type, [part.load(np.asarray(at + offset)) for offset, part in self._parts], at.ndim)
        if self._offsets is not None:
            places = np.asarray(np.add.outer(at, self._offsets))
            return gather(site, places, self._stored, has_threads, is_atomic=self._is_atomic)
        octets, shape = gather(site, self._bytes(at), integer_format(8), has_threads), site.shape(self._type)
        bits = recast(octets, integer_format(8), integer_format(1), (*at.shape, 8 * octets.shape[-1]))
        used = int(np.prod(shape, dtype=np.int64)) * self._stored.width
        return recast(move(lambda data: data[..., :used], bits), integer_format(1), self._stored, at.shape + shape)

    def store(self, at: Array, value: Any) -> None:
        site, has_threads = self._site, bool(at.ndim)
        if self._is_split:
            for (offset, part), each in zip(self._parts, to_parts(value, at.ndim), strict=True):
                part.store(np.asarray(at + offset), each)
        elif self._offsets is not None:
            places = np.asarray(np.add.outer(at, self._offsets))
            scatter(site, places, value, self._stored, has_threads, is_atomic=self._is_atomic)
        else:
            places, flat = self._bytes(at), reshaped(value, (*at.shape, -1))
            bits = recast(flat, self._stored, integer_format(1), (*at.shape, flat.shape[-1] * self._stored.width))
            padding = Lanes(np.zeros((*at.shape, 8 * places.shape[-1] - bits.shape[-1]), BYTE))
            bits = move(lambda *both: np.concatenate(both, -1), bits, padding)
            scatter(
                site,
                places,
                recast(bits, integer_format(1), integer_format(8), places.shape),
                integer_format(8),
                has_threads,
            )
