"""Evaluators of the `memref` ops that make, free and access memory."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.shared.kernels import is_workgroup
from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.ops.shared.control import yield_all, yield_one
from mlirvec.ir.attributes import ElementsAttribute, StridedLayout
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, as_int, as_ints
from mlirvec.numerics.literals import literal_value
from mlirvec.numerics.scalar_functions import combiner


@evaluates("memref.alloc", "memref.alloca")
def _alloc(site: Site, sizes: list[Lanes], symbols: list[Lanes]) -> MemRef:
    type_ = site.op.memref("result")
    if symbols and not isinstance(type_.layout, StridedLayout):
        raise CannotRun("an allocation whose affine layout has symbols cannot be evaluated")
    shape = site.shape(dynamic=as_ints(sizes, "a size"))
    if (thread := site.machine.thread) and is_workgroup(type_):
        return thread.workgroup.shared(site.op, lambda: allocate(site, "workgroup", type_, shape, as_ints(symbols)))
    return allocate(site, site.op.kind.partition(".")[2], type_, shape, as_ints(symbols))


@evaluates("memref.dealloc")
def _dealloc(site: Site, source: MemRef) -> None:
    allocation = source.buffer.allocation
    if allocation.kind == "workgroup":
        return  # It lasts as long as the workgroup, whose other threads may still need it.
    if allocation.kind == "poison":
        source.buffer.check_alive()
    if allocation.kind not in ("alloc", "argument"):
        raise UndefinedBehaviour(f"this frees memory that came from memref.{allocation.kind}, not from memref.alloc")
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
    _dealloc(site, source)
    return result


@evaluates("memref.alloca_scope")
def _alloca_scope(site: Site, frame: Frame) -> Sequence[Any]:
    with site.machine.heap.allocation_scope():
        return site.run(frame)


@evaluates("memref.get_global")
def _get_global(site: Site) -> MemRef:
    machine = site.machine
    definition = machine.chunk.lookup(site.op, site["name"])
    if definition is None or definition.broken or definition.properties.get("type") != site.op.type("result"):
        raise CannotRun(f"@{site['name']} is no memref.global of this type")
    if definition["initial_value"] is None and definition["sym_visibility"] != "private":
        raise CannotRun(f"the contents of @{site['name']} are not in this file")
    if definition not in machine.globals:
        memory = allocate(site, "global", site.op.memref("result"), site.shape())
        if isinstance(value := definition["initial_value"], ElementsAttribute):
            if memory.element_shape:
                raise CannotRun("the initial value of a global of vectors cannot be evaluated")
            memory.write_all(literal_value(value, memory.shape, machine.chunk.skeleton.unit.resources))
        memory.buffer.allocation.is_constant = definition["constant"]
        machine.globals[definition] = memory
    return machine.globals[definition]


def load(base: MemRef, indices: Sequence[int]) -> Lanes:
    return base.buffer.read(base.address(indices, "reads"))


def store(value: Lanes, base: MemRef, indices: Sequence[int]) -> None:
    base.buffer.write(base.address(indices, "writes"), value)


@evaluates("memref.load")
def _load(site: Site, base: MemRef, indices: list[Lanes]) -> Lanes:
    return load(base, as_ints(indices))


@evaluates("memref.store")
def _store(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> None:
    store(value, base, as_ints(indices))


@evaluates("memref.copy", "memref.tensor_store")
def _copy(site: Site, source: MemRef | Lanes, destination: MemRef) -> None:
    site.machine.heap.check_size(source.shape)
    value = source.read_all() if isinstance(source, MemRef) else source
    if value.shape != destination.shape + destination.element_shape:
        raise UndefinedBehaviour(f"this copies the shape {list(source.shape)} to the shape {list(destination.shape)}")
    destination.write_all(value)


@evaluates("memref.atomic_rmw")
def _atomic_rmw(site: Site, value: Lanes, base: MemRef, indices: list[Lanes]) -> Lanes:
    old = load(base, as_ints(indices))
    store(combiner(site["kind"], format_of(site.op.type("result")))(old, value), base, as_ints(indices))
    return old


@evaluates("memref.generic_atomic_rmw")
def _generic_atomic_rmw(site: Site, frame: Frame, base: MemRef, indices: list[Lanes]) -> Lanes:
    if len(indices) != len(base.shape):
        raise UndefinedBehaviour(f"{site.op.type('base')} takes {len(base.shape)} indices, not {len(indices)}")
    old = load(base, as_ints(indices))
    store(site.run(frame, [old])[0], base, as_ints(indices))
    return old


@evaluates("memref.prefetch", "memref.dma_wait")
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
        place = int(np.ravel(memory.address(start, "copies"))[0]) // math.prod(memory.element_shape)
        runs.append(memory.view(place, [length], [1]))
    runs[1].write_all(runs[0].read_all())


@evaluates("memref.dma_start")
def _dma_start(site: Site, *operands: Any) -> None:
    source, source_indices, destination, destination_indices, count, _tag, _tag_indices, strides = operands
    copy_run(source, as_ints(source_indices), destination, as_ints(destination_indices), count, strides)


evaluates("memref.alloca_scope.return")(yield_all)
evaluates("memref.atomic_yield")(yield_one)
