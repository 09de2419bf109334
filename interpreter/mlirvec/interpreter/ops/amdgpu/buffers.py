"""Evaluators of the `amdgpu` ops that go through a buffer descriptor, or move data between lanes and LDS."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import CDNA
from mlirvec.dialects.amdgpu.types import lanes_of
from mlirvec.interpreter.core.memory import Buffer, MemRef
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.threads import current_thread
from mlirvec.interpreter.ops.amdgpu.lanes import require
from mlirvec.interpreter.ops.gpu.collectives import stacked, unstacked, wave_offers
from mlirvec.ir.types import element_of, width_of
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of, scalar_of, to_pattern
from mlirvec.numerics.lanes import Array, Lanes, Mask, as_int, as_ints, move, select
from mlirvec.numerics.scalar_functions import combiner

_OUTSIDE = -1
_ATOMICS = {"fadd": "add", "fmax": "maxnumf", "smax": "maxsi", "umin": "minui"}
_TRANSPOSING_LANES = 16


class _Guarded(Buffer):
    """Reads zero at a negative address, and drops a write there."""

    __slots__ = ()

    def read(self, addresses: Any) -> Lanes:
        inside = np.asarray(addresses) >= 0
        zeros = Lanes(np.zeros(inside.shape, self.data.dtype))
        return select(inside, super().read(np.asarray(np.maximum(addresses, 0))), zeros) if inside.any() else zeros

    def write(self, addresses: Any, value: Lanes) -> None:
        inside = np.asarray(addresses) >= 0
        super().write(np.asarray(addresses)[inside], move(lambda data: np.asarray(data)[inside], value))


class Descriptor(MemRef):
    """A memref whose accesses are held against one range of its buffer, and not against each dimension."""

    __slots__ = ("is_checked", "valid")

    def __init__(self, source: MemRef, valid: range, is_checked: bool) -> None:
        whole = source.buffer
        guarded = _Guarded(whole.allocation, whole.data, whole.marks)
        super().__init__(guarded, source.offset, source.shape, source.strides, source.element_shape)
        self.valid = valid
        self.is_checked = is_checked

    def view(self, offset: int, shape: Sequence[int], strides: Sequence[int]) -> MemRef:
        return Descriptor(super().view(offset, shape, strides), self.valid, self.is_checked)

    def inside(self, places: Array) -> Mask:
        return (places >= self.valid.start) & (places < self.valid.stop)

    def guard(self, places: Array, verb: str, unchecked_offset: int = 0) -> Any:
        """The addresses of the elements at these places."""
        inside, moved = self.inside(places), places + unchecked_offset
        if not self.is_checked and not inside.all():
            raise UndefinedBehaviour(f"this {verb} outside its buffer, and boundsCheck is false")
        if (stray := inside & ((moved < 0) | (moved >= self.capacity))).any():
            raise self._outside_allocation(verb, int(np.asarray(moved)[stray][0]))
        return self._scalars(np.where(inside, moved, _OUTSIDE))

    def place(self, indices: Sequence[Any]) -> Array:
        return np.asarray(
            sum((np.int64(stride) * i for i, stride in zip(indices, self.strides, strict=True)), np.int64(self.offset))
        )

    def address(self, indices: Sequence[int], verb: str) -> Any:
        return self.guard(self.place(indices), verb)

    def addresses(self, indices: Sequence[Any], active: Mask, verb: str) -> Any:
        return self.guard(np.broadcast_to(self.place(indices), active.shape)[active], verb)


def _describe(site: Site, source: MemRef, start: int, elements: int | None = None) -> Descriptor:
    """CDNA checks the bounds whatever the op asks for."""
    if elements is None:
        elements = max((size * stride for size, stride in zip(source.shape, source.strides, strict=True)), default=1)
    return Descriptor(
        source, range(start, start + elements), site["boundsCheck"] or site.machine.settings.target.is_cdna
    )


@evaluates("amdgpu.fat_raw_buffer_cast")
def _fat_cast(site: Site, source: MemRef, valid_bytes: Lanes | None, swizzle_stride: Lanes | None) -> MemRef:
    bits = width_of(scalar_of(site.op.type("source"))) * math.prod(source.element_shape)
    elements = as_int(valid_bytes, "the number of valid bytes") % 2**32 * 8 // bits if valid_bytes else None
    if not site["resetOffset"]:
        return _describe(site, source, 0, elements)
    scalars, whole = source.offset * math.prod(source.element_shape), source.buffer
    rest = Buffer(whole.allocation, whole.data[scalars:], whole.marks[scalars:])
    return _describe(site, MemRef(rest, 0, source.shape, source.strides, source.element_shape), 0, elements)


class _RawAccess:
    """Whether a vector that lies partly outside is moved at all depends on the chip, so its other part is poison."""

    def __init__(self, site: Site, base: MemRef, indices: list[Lanes], offset: Lanes | None, verb: str) -> None:
        if base.element_shape:
            raise CannotRun(f"a buffer access to {site.op.type('base')} cannot be evaluated")
        descriptor, shape = _describe(site, base, base.offset), site.shape("value")
        first = descriptor.place(as_ints(indices)) + site["indexOffset"]
        places = first + np.arange(math.prod(shape)).reshape(shape)
        extra = as_int(offset, "the offset") if offset else 0
        inside = descriptor.inside(places)
        if (inside != descriptor.inside(places + extra)).any():
            raise UndefinedBehaviour(
                "sgprOffset moves this across the end of the buffer, and the check may leave it out"
            )
        self._buffer, self._addresses = descriptor.buffer, descriptor.guard(places, verb, extra)
        self._doubtful = inside & ~inside.all()

    def read(self) -> Lanes:
        return self._buffer.read(self._addresses).poisoned(self._doubtful)

    def write(self, value: Lanes) -> None:
        self._buffer.write(self._addresses, value.poisoned(self._doubtful))


@evaluates("amdgpu.raw_buffer_load")
def _load(site: Site, base: MemRef, indices: list[Lanes], offset: Lanes | None) -> Lanes:
    return _RawAccess(site, base, indices, offset, "reads").read()


@evaluates("amdgpu.raw_buffer_store")
def _store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes], offset: Lanes | None) -> None:
    _RawAccess(site, base, indices, offset, "writes").write(value)


@evaluates(*(f"amdgpu.raw_buffer_atomic_{name}" for name in _ATOMICS))
def _atomic(site: Site, value: Lanes, base: MemRef, indices: list[Lanes], offset: Lanes | None) -> list[Lanes]:
    if element_of(site.op.type("base")) != element_of(site.op.type("value")):
        raise CannotRun(f"an atomic {site.op.type('value')} in {site.op.type('base')} cannot be evaluated")
    access = _RawAccess(site, base, indices, offset, "writes")
    old = access.read()
    access.write(combiner(_ATOMICS[site.op.kind.rpartition("_")[2]], format_of(site.op.type("value")))(old, value))
    return [old] * len(site.op.results)


@evaluates("amdgpu.raw_buffer_atomic_cmpswap")
def _compare_and_swap(
    site: Site, new: Lanes, compared: Lanes, base: MemRef, indices: list[Lanes], offset: Lanes | None
) -> Lanes:
    access, stored = _RawAccess(site, base, indices, offset, "writes"), format_of(site.op.type("value"))
    old = access.read()
    is_equal = np.array_equal(to_pattern(old.data, stored), to_pattern(compared.data, stored))
    access.write((new if is_equal else old).poisoned(old.poison is not None or compared.poison is not None))
    return old


def _run_of(base: MemRef, indices: Sequence[int], length: int, verb: str, skipped: int = 0) -> Any:
    """The addresses of elements that follow each other in memory."""
    if base.element_shape or len(indices) != len(base.shape):
        raise CannotRun("this needs a memref of scalars, and an index for each of its dimensions, to be evaluated")
    if isinstance(base, Descriptor):
        return base.guard(base.place(indices) + np.arange(length), verb)
    first = base.address(indices, verb) + skipped
    return base.view(first, [length], [1]).addresses([np.arange(length)], np.ones(length, bool), verb)


@evaluates("amdgpu.gather_to_lds")
def _gather_to_lds(site: Site, source: MemRef, start: list[Lanes], destination: MemRef, target: list[Lanes]) -> None:
    """Lane by lane from the first lane's place on. Each takes 4 or 16 bytes, padded with zeros."""
    moved, element = site["transferType"], width_of(element_of(site.op.type("source")))
    bits = lanes_of(moved) * width_of(element_of(moved))
    require(site, *(("CDNA4",) if bits > 32 else CDNA), what=f"a gather of {bits} bits to LDS")
    if not element or bits % element:
        raise CannotRun(f"a gather of {moved} from {site.op.type('source')} cannot be evaluated")
    length, padded = bits // element, (32 if bits <= 32 else 128) // element
    value = source.buffer.read(_run_of(source, as_ints(start), length, "reads"))
    first = next(iter(wave_offers(site, as_ints(target)).values()))
    addresses = _run_of(destination, first, padded, "writes", current_thread(site).lane * padded)
    destination.buffer.write(
        addresses, move(lambda data: np.append(data, np.zeros(padded - length, data.dtype)), value)
    )


@evaluates("amdgpu.transpose_load")
def _transpose_load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    """What 16 lanes read, one after the other, is a matrix with 16 columns. Each of them gets one column."""
    require(site, "CDNA4")
    result, thread = site.op.vector("result"), current_thread(site)
    if result.element != element_of(site.op.type("base")) or width_of(result.element) == 6:
        raise CannotRun(f"a transposing load of {result} from {site.op.type('base')} cannot be evaluated")

    def transpose(offers: dict[int, Lanes]) -> dict[int, Lanes]:
        if len(offers) != thread.grid.wave_size:
            raise UndefinedBehaviour(f"this takes all {thread.grid.wave_size} lanes, but the wave has {len(offers)}")
        shape = (-1, result.lanes, _TRANSPOSING_LANES)
        columns = move(
            lambda data: data.reshape(shape).swapaxes(1, 2).reshape(-1, *result.shape), stacked(offers.values())
        )
        return unstacked(columns)

    value = base.buffer.read(_run_of(base, as_ints(indices), result.lanes, "reads"))
    answer: Lanes = thread.meet(site, "wave", value, transpose)
    return answer
