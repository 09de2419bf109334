"""Evaluators of the `memref` ops that make, free and access memory."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mlirvec.dialects.shared.kernels import address_space, is_workgroup
from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.memory import MemRef, Reach
from mlirvec.interpreter.core.registry import Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.core.storage import Copies
from mlirvec.interpreter.launch.atomics import elements_of, queues
from mlirvec.interpreter.launch.forms import (
    Declined,
    accessing,
    apart,
    as_it_is,
    each_alone,
    for_access,
    in_groups,
    memory_of,
    once_for_each_value,
)
from mlirvec.interpreter.launch.threads import Threads, running_threads
from mlirvec.interpreter.launch.varying import rows, stacked, within
from mlirvec.interpreter.ops.shared.accesses import (
    check_alignment,
    load_element,
    starts,
    stated_alignment,
    store_element,
    update,
)
from mlirvec.interpreter.ops.shared.control import yield_all, yield_one
from mlirvec.ir.attributes import ElementsAttribute, StridedLayout
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import MemRefType
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import (
    Lanes,
    as_int,
    as_ints,
)
from mlirvec.numerics.literals import literal_value


def _kind(site: Site) -> str:
    """In a kernel, only memory on the heap is a thread's to free."""
    type_, kind = site.op.memref("result"), site.op.kind.partition(".")[2]
    if not site.machine.threads:
        return kind
    return (
        "workgroup"
        if is_workgroup(type_)
        else "private"
        if kind == "alloca" or address_space(type_) == "private"
        else kind
    )


def _alloc_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    return (each_alone if _kind(site) == "alloc" else once_for_each_value)(site, ordinary)


@builds("memref.alloc", "memref.alloca", threads=_alloc_threads)
def _alloc(site: Site) -> Evaluator:
    type_, kind = site.op.memref("result"), _kind(site)
    if site.op.has("symbols") and not isinstance(type_.layout, StridedLayout):
        raise CannotRun("an allocation whose affine layout has symbols cannot be evaluated")

    def evaluate(sizes: list[Lanes], symbols: list[Lanes]) -> MemRef:
        shape, threads = site.shape(type_, as_ints(sizes, "a size")), site.machine.threads
        if threads and kind == "workgroup":
            return threads.batch.shared(site.op, partial(allocate, site, kind, type_, shape, as_ints(symbols)))
        copies = threads.batch.private() if threads and kind == "private" else None
        return allocate(site, kind, type_, shape, as_ints(symbols), copies)

    return evaluate


def _dealloc_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    alone = each_alone(site, ordinary)

    def evaluate(source: Any) -> Any:
        has_copies = isinstance(source, MemRef) and source.buffer.allocation.copies
        return (ordinary if has_copies else alone)(source)

    return evaluate


def _is_in_space(site: Site) -> bool:
    return any(isinstance(use.type, MemRefType) and address_space(use.type) for use in site.op.uses())


@evaluates("memref.dealloc", threads=_dealloc_threads)
def dealloc(site: Site, source: MemRef) -> None:
    allocation = source.buffer.allocation
    if allocation.kind == "workgroup" or (allocation.kind == "private" and _is_in_space(site)):
        return  # It lasts as long as its block or its function, and other threads may still need their copies.
    if allocation.kind == "poison":
        allocation.check_alive()
    if allocation.kind not in ("alloc", "argument"):
        maker = "alloca" if allocation.kind == "private" else allocation.kind
        raise UndefinedBehaviour(f"this frees memory that came from memref.{maker}, not from memref.alloc")
    if allocation.ended:
        raise UndefinedBehaviour("this memory has already been freed")
    site.machine.heap.release(allocation)


@evaluates("memref.realloc")
def _realloc(site: Site, source: MemRef, size: Lanes | None) -> MemRef:
    result = allocate(
        site, "alloc", site.op.memref("result"), site.shape(dynamic=as_ints([size] if size else [], "a size"))
    )
    kept = min(source.shape, result.shape)
    result.view(0, kept, [1]).write_all(source.view(source.offset, kept, [1]).read_all())
    dealloc(site, source)
    return result


@evaluates("memref.alloca_scope")
def _alloca_scope(site: Site, frame: Frame) -> Sequence[Any]:
    with site.machine.heap.allocation_scope():
        return site.run(frame)


@evaluates("memref.get_global", threads=as_it_is)
def _get_global(site: Site) -> MemRef:
    machine = site.machine
    definition = machine.chunk.lookup(site.op, site["name"])
    if definition is None or definition.broken or definition.properties.get("type") != site.op.type("result"):
        raise CannotRun(f"@{site['name']} is no memref.global of this type")
    if definition["initial_value"] is None and definition["sym_visibility"] != "private":
        raise CannotRun(f"the contents of @{site['name']} are not in this file")
    if machine.threads and is_workgroup(site.op.memref("result")):
        return machine.threads.batch.shared(definition, partial(_initialised, site, definition, "workgroup"))
    if definition not in machine.globals:
        machine.globals[definition] = _initialised(site, definition, "global")
    return machine.globals[definition]


def _initialised(site: Site, definition: Operation, kind: str, copies: Copies | None = None) -> MemRef:
    memory = allocate(site, kind, site.op.memref("result"), site.shape(), copies=copies)
    if isinstance(value := definition["initial_value"], ElementsAttribute):
        if memory.element_shape:
            raise CannotRun("the initial value of a global of vectors cannot be evaluated")
        elements = literal_value(value, memory.shape, site.machine.chunk.owner(site.op).skeleton.unit.resources)
        with site.machine.heap.monitor.unobserved():
            memory.write_all(elements)
        memory.buffer.allocation.repeat_copy()
    memory.buffer.allocation.is_constant = definition["constant"]
    return memory


@builds("memref.load", threads=accessing)
def _load(site: Site) -> Evaluator:
    alignment = stated_alignment(site)

    def load(base: MemRef, indices: list[Lanes]) -> Lanes:
        if not base.threads and not alignment:
            return base.load(as_ints(indices))
        check_alignment(alignment, base, starts(indices))
        return load_element(base, starts(indices))

    return load


@builds("memref.store", threads=accessing)
def _store(site: Site) -> Evaluator:
    alignment = stated_alignment(site)

    def store(value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
        if not base.threads and not alignment:
            return base.store(as_ints(indices), value)
        check_alignment(alignment, base, starts(indices))
        return store_element(value, base, starts(indices))

    return store


@evaluates("memref.atomic_rmw", threads=accessing)
def _atomic_rmw(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> Lanes:
    return update(
        base.reach(starts(indices), base.threads, "updates"), value, site["kind"], format_of(site.op.type("result"))
    )


@evaluates("memref.copy", "memref.tensor_store", threads=accessing)
def _copy(site: Site, source: MemRef | Lanes, destination: MemRef) -> None:
    site.machine.heap.check_size(destination.threads + source.shape)
    # Bufferization leaves such copies, and they are folded away before they could race.
    if isinstance(source, MemRef) and source.is_same_view(destination):
        return destination.buffer.allocation.check_alive()
    value = source.read_all() if isinstance(source, MemRef) else source
    if value.shape != destination.threads + destination.shape + destination.element_shape:
        raise UndefinedBehaviour(f"this copies the shape {list(source.shape)} to the shape {list(destination.shape)}")
    return destination.write_all(value)


def _generic_atomic_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    """In each round, the next thread of every element runs the body."""
    alone = each_alone(site, ordinary)

    def reach_of(threads: Threads, base: Any, indices: list[Any]) -> Reach:
        memory = memory_of(base, threads)
        return memory.reach(starts(for_access(indices, threads)), memory.threads, "updates")

    def one_round(frame: Frame, base: Any, indices: list[Any]) -> Any:
        reach = reach_of(threads := running_threads(site), base, indices)
        old = stacked(threads, reach.read(is_atomic=True))
        reach.write(rows(site.run(frame, [old])[0], threads), is_atomic=True)
        return old

    def evaluate(frame: Frame, base: Any, indices: list[Any]) -> Any:
        threads = running_threads(site)
        try:
            reach = reach_of(threads, base, indices) if len(indices) == site.op.memref("base").rank else None
        except (Declined, UndefinedBehaviour):
            reach = None
        if not reach or reach.addresses.shape != (len(threads),):
            return alone(frame, base, indices)
        order, begins, lengths = queues(elements_of(reach))
        rounds = (threads.part(np.sort(order[begins[lengths > turn] + turn])) for turn in range(lengths[0]))
        return in_groups(
            site, ((apart(site, each), within([frame, base, indices], each)) for each in rounds), one_round
        )

    return evaluate


@evaluates("memref.generic_atomic_rmw", threads=_generic_atomic_threads)
def _generic_atomic_rmw(site: Site, frame: Frame, base: MemRef, indices: list[Lanes]) -> Lanes:
    if len(indices) != len(base.shape):
        raise UndefinedBehaviour(f"{site.op.type('base')} takes {len(base.shape)} indices, not {len(indices)}")
    old = base.load(as_ints(indices), is_atomic=True)
    base.store(as_ints(indices), site.run(frame, [old])[0], is_atomic=True)
    return old


@evaluates("memref.prefetch", "memref.dma_wait", threads=as_it_is)
def no_effect(site: Site, *operands: object) -> None:
    """A hint changes nothing, and a background copy is done as soon as it starts."""


def copy_run(
    source: MemRef, first: Sequence[int], destination: MemRef, target: Sequence[int], count: Lanes, strides: list[Lanes]
) -> None:
    """A DMA moves elements that follow each other in memory."""
    if (
        strides
        or source.buffer.data.dtype != destination.buffer.data.dtype
        or source.element_shape != destination.element_shape
    ):
        raise CannotRun("only a DMA without strides, between equal element types, can be evaluated")
    length = as_int(count, "the number of elements")
    if not 0 <= length <= source.capacity:
        raise UndefinedBehaviour(f"this copies {length} elements from an allocation that holds {source.capacity}")
    runs = []
    for memory, start in ((source, first), (destination, target)):
        memory.address(start, "copies")
        place = int(memory.places(start, ()))
        runs.append(memory.view(place, [length], [1]))
    runs[1].write_all(runs[0].read_all())


@evaluates("memref.dma_start")
def _dma_start(site: Site, *operands: Any) -> None:
    source, source_indices, destination, destination_indices, count, _tag, _tag_indices, strides = operands
    copy_run(source, as_ints(source_indices), destination, as_ints(destination_indices), count, strides)


evaluates("memref.alloca_scope.return")(yield_all)
evaluates("memref.atomic_yield")(yield_one)
