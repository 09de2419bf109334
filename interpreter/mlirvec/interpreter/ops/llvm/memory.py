"""Evaluators of the `llvm` ops that make pointers and go through them."""

from typing import Any

import numpy as np

from mlirvec.dialects.llvm.layout import offset_of, size_of
from mlirvec.dialects.llvm.memory import ATOMIC_KINDS, is_atomic
from mlirvec.dialects.llvm.types import StructType, is_compatible, part_of, space_of
from mlirvec.interpreter.core.registry import Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    Declined,
    as_it_is,
    decided_by,
    once_for_each_value,
    with_leading_axis,
)
from mlirvec.interpreter.ops.llvm.pointers import (
    BYTE,
    Access,
    addresses,
    check_aligned,
    gather,
    pointer_to,
    reaches,
    scatter,
)
from mlirvec.interpreter.ops.shared.accesses import update
from mlirvec.ir.types import I1, Type, VectorType, element_of
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of, integers_of, to_pattern
from mlirvec.numerics.integers import from_bool, integer_format
from mlirvec.numerics.lanes import Array, Lanes, Mask, Struct, all_poison, as_int, defined, move, reshaped, spread_to
from mlirvec.numerics.scalar_functions import lanewise

_FAT_BUFFER = 7
_BUFFER_OFFSETS = 2**32 - 1


def bytes_of(site: Site, type_: Type) -> int:
    if not is_compatible(type_) or not (size := size_of(type_, site.machine.settings.vscale)) < 2**63:
        raise CannotRun(f"{type_} has no size that can be evaluated")
    return size


def on_stack(site: Site, size: int) -> Lanes:
    """In a launch, each running thread gets its own copy, at the same address."""
    threads = site.machine.threads
    kind, copies = ("private", threads.batch.private()) if threads else ("alloca", None)
    return pointer_to(site, site.machine.heap.allocate(kind, size, BYTE, copies))


def unsigned(site: Site, value: Lanes, group: str) -> int:
    return as_int(value, f"the {group}") & integers_of(site.op.type(group)).mask


@evaluates("llvm.alloca", threads=once_for_each_value)
def _alloca(site: Site, number: Lanes) -> Lanes:
    return on_stack(site, unsigned(site, number, "count") * bytes_of(site, site["elem_type"]))


@evaluates("llvm.intr.stacksave", threads=as_it_is)
def _save_stack(site: Site) -> Lanes:
    return on_stack(site, 0)


@evaluates("llvm.intr.stackrestore", threads=once_for_each_value)
def _restore_stack(site: Site, pointer: Lanes) -> None:
    heap, threads = site.machine.heap, site.machine.threads
    mark = heap.addresses.pointee(int(addresses(pointer))).allocation
    # Threads that are not running may still need their copies.
    if not threads or threads is threads.batch.everyone:
        heap.unwind_to(mark)


@builds("llvm.getelementptr", threads=with_leading_axis)
def _element_pointer(site: Site) -> Evaluator:
    found, constant, scales = site["elem_type"], 0, []
    for place, index in enumerate(site.op.constants("indices")):
        if place and isinstance(found, StructType):
            constant += offset_of(found, index or 0, site.machine.settings.vscale)
            found = part_of(found, index or 0)
            continue
        found = found if not place else found.element if isinstance(found, VectorType) else part_of(found, 0)
        if index is None:
            scales.append(np.int64(bytes_of(site, found)))
        else:
            constant += index * bytes_of(site, found)
    shape, start, as_address = site.shape(), integer_format(64).wrap(constant), integer_format(64).wrap
    is_scalar = [bool(shape) and not isinstance(use.type, VectorType) for use in site.op.uses()]
    wraps = space_of(site.op.type("base")) == _FAT_BUFFER

    def add(base: Array, *indices: Array) -> Array:
        total = base + start
        for index, scale in zip(indices, scales, strict=True):
            total = total + (as_address(index) if index.dtype == object else index.astype(np.int64)) * scale
        return (base & ~_BUFFER_OFFSETS) | (total & _BUFFER_OFFSETS) if wraps else total

    def evaluate(base: Lanes, indices: list[Lanes]) -> Lanes:
        given = zip([base, *indices], is_scalar, strict=True)
        return lanewise(add)(
            *(
                spread_to(reshaped(each, (*each.shape, 1)), each.shape + shape) if spreads else each
                for each, spreads in given
            )
        )

    return evaluate


@builds("llvm.load", threads=with_leading_axis)
def _load(site: Site) -> Evaluator:
    access = Access(site, site.op.type("result"), is_atomic(site.op))

    def load(pointer: Lanes) -> Any:
        check_aligned(site, at := addresses(pointer), site["alignment"])
        return access.load(at)

    return load


@builds("llvm.store", threads=with_leading_axis)
def _store(site: Site) -> Evaluator:
    access = Access(site, site.op.type("value"), is_atomic(site.op))

    def store(value: Any, pointer: Lanes) -> None:
        check_aligned(site, at := addresses(pointer), site["alignment"])
        access.store(at, value)

    return store


def update_at(site: Site, at: Array, value: Lanes, kind: str) -> Lanes:
    """An atomic change of the op's `value`, which gives what was there."""
    stored, has_threads = format_of(site.op.type("value")), bool(at.ndim)
    if stored.dtype.hasobject:
        raise CannotRun(f"an atomic {site.op.type('value')} cannot be evaluated")
    places = np.asarray(np.add.outer(at, np.arange(value.data.size // at.size) * stored.dtype.itemsize)).reshape(
        value.shape
    )
    first, *others = reaches(site, places, stored.dtype, None, has_threads, "updates")
    if others:
        raise Declined
    return update(first, value, kind, stored)


def exchange_at(site: Site, at: Array, expected: Lanes, value: Lanes) -> tuple[Lanes, bool]:
    """For one thread. Gives what was there, and whether that was what it expected."""
    access, stored = Access(site, site.op.type("value"), is_atomic=True), format_of(site.op.type("value"))
    old = access.load(at)
    found, wanted = (to_pattern(defined(each, "a compared value"), stored) for each in (old, expected))
    is_equal = np.array_equal(found, wanted)
    if is_equal:
        access.store(at, value)
    return old, bool(is_equal)


@evaluates("llvm.atomicrmw", threads=with_leading_axis)
def _atomic(site: Site, pointer: Lanes, value: Lanes) -> Lanes:
    if (kind := ATOMIC_KINDS[site["bin_op"]]) is None:
        raise CannotRun(f"an atomic '{site['bin_op']}' cannot be evaluated")
    check_aligned(site, at := addresses(pointer), site["alignment"])
    return update_at(site, at, lanewise(np.negative)(value) if site["bin_op"].endswith("sub") else value, kind)


@evaluates("llvm.cmpxchg")
def _compare_and_exchange(site: Site, pointer: Lanes, expected: Lanes, value: Lanes) -> Struct:
    check_aligned(site, at := addresses(pointer), site["alignment"])
    old, is_equal = exchange_at(site, at, expected, value)
    return Struct((site.op.type("value"), I1), (old, Lanes(from_bool(is_equal))))


def _masked_places(site: Site, pointer: Lanes, mask: Lanes, vector: str) -> tuple[Array, Mask]:
    """The address of each lane, and which are active."""
    active, step = np.asarray(defined(mask, "the mask") != 0), bytes_of(site, element_of(site.op.type(vector)))
    is_used = active if site.op.has("pointers") else np.asarray(active.any(axis=-1))
    check_aligned(site, at := addresses(pointer, is_used), site["alignment"], is_used)
    if site.op.has("pointers"):
        return at, active
    is_packed = site.op.kind.endswith(("expandload", "compressstore"))
    return at[..., None] + step * (np.cumsum(active, axis=-1) - 1 if is_packed else np.arange(active.shape[-1])), active


@evaluates("llvm.intr.masked.load", "llvm.intr.masked.gather", "llvm.intr.masked.expandload", threads=with_leading_axis)
def _masked_load(site: Site, pointer: Lanes, mask: Lanes, pass_thru: Lanes | None) -> Lanes:
    (at, active), stored = _masked_places(site, pointer, mask, "result"), format_of(site.op.type("result"))
    return gather(site, at, stored, at.ndim > 1, active, pass_thru or all_poison(at.shape, stored.dtype))


@evaluates(
    "llvm.intr.masked.store", "llvm.intr.masked.scatter", "llvm.intr.masked.compressstore", threads=with_leading_axis
)
def _masked_store(site: Site, value: Lanes, pointer: Lanes, mask: Lanes) -> None:
    at, active = _masked_places(site, pointer, mask, "value")
    scatter(site, at, value, format_of(site.op.type("value")), at.ndim > 1, active)


def _matrix_places(site: Site, pointer: Lanes, stride: Lanes, vector: str) -> Array:
    column, row = np.divmod(np.arange(site["rows"] * site["columns"]), site["rows"])
    elements = np.multiply.outer(integer_format(64).wrap(defined(stride, "the stride")), column) + row
    return np.asarray(addresses(pointer)[..., None] + elements * bytes_of(site, element_of(site.op.type(vector))))


@evaluates("llvm.intr.matrix.column.major.load", threads=with_leading_axis)
def _load_matrix(site: Site, pointer: Lanes, stride: Lanes) -> Lanes:
    at = _matrix_places(site, pointer, stride, "result")
    return gather(site, at, format_of(site.op.type("result")), at.ndim > 1)


@evaluates("llvm.intr.matrix.column.major.store", threads=with_leading_axis)
def _store_matrix(site: Site, value: Lanes, pointer: Lanes, stride: Lanes) -> None:
    at = _matrix_places(site, pointer, stride, "value")
    scatter(site, at, value, format_of(site.op.type("value")), at.ndim > 1)


def _run_of_bytes(site: Site, pointer: Lanes, length: Lanes, verb: str) -> Array:
    """The length is the same in all threads. Without one, the pointer may be anything."""
    size = unsigned(site, length.lane(0), "length")
    if not size:
        return np.zeros((*pointer.shape, 0), np.int64)
    at = addresses(pointer)
    # First the last byte alone, so that a wild length is named as such.
    reaches(site, np.asarray(at + min(size, 2**34) - 1), BYTE, None, bool(at.ndim), verb)
    site.machine.heap.check_size((*at.shape, size))
    site.machine.spend(site.op, at.size * size)
    return np.add.outer(at, np.arange(size))


_SAME_LENGTH = decided_by(2, then=with_leading_axis)


@evaluates("llvm.intr.memcpy", "llvm.intr.memmove", threads=_SAME_LENGTH)
def _copy(site: Site, destination: Lanes, source: Lanes, length: Lanes) -> None:
    read, written = _run_of_bytes(site, source, length, "reads"), _run_of_bytes(site, destination, length, "writes")
    distance = np.abs(read[..., :1] - written[..., :1])
    if site.op.kind.endswith("memcpy") and ((distance > 0) & (distance < read.shape[-1])).any():
        raise UndefinedBehaviour("the source and the destination overlap, which only memmove allows")
    scatter(site, written, gather(site, read, integer_format(8), read.ndim > 1), integer_format(8), read.ndim > 1)


@evaluates("llvm.intr.memset", threads=_SAME_LENGTH)
def _fill(site: Site, destination: Lanes, value: Lanes, length: Lanes) -> None:
    at = _run_of_bytes(site, destination, length, "writes")
    filled = move(lambda data: np.broadcast_to(np.asarray(data)[..., None], at.shape), value)
    scatter(site, at, filled, integer_format(8), at.ndim > 1)


@evaluates("llvm.fence", "llvm.intr.prefetch", "llvm.intr.lifetime.start", "llvm.intr.lifetime.end", threads=as_it_is)
def _no_effect(site: Site, *operands: object) -> None:
    """Accesses happen in order here. A barrier asks the fence before it which memory it orders."""


@evaluates("llvm.intr.assume", threads=decided_by(0))
def _assume(site: Site, condition: Lanes, bundles: list[Any]) -> None:
    if not as_int(condition, "the condition"):
        raise UndefinedBehaviour("what this assumes does not hold")
