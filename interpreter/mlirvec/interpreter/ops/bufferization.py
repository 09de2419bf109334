"""Evaluators of `bufferization`. A tensor is a value, so it never shares memory with a memref."""

from typing import Any

import numpy as np

from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.ops.memref.memory import dealloc
from mlirvec.interpreter.ops.shared.shapes import check_fits
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import dtype_of
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import Lanes, all_poison, as_ints


@evaluates("bufferization.alloc_tensor")
def _alloc_tensor(site: Site, sizes: list[Lanes], copy: Lanes | None, size_hint: Lanes | None) -> Lanes:
    if copy:
        return copy
    shape = site.shape(dynamic=as_ints(sizes, "a size")) + site.element_shape()
    return all_poison(site.machine.heap.check_size(shape), dtype_of(site.op.type("result")))


@evaluates("bufferization.dealloc_tensor")
def _dealloc_tensor(site: Site, source: Lanes) -> None:
    """Until it is bufferized, a tensor has no memory to free."""


@evaluates("bufferization.to_tensor")
def _to_tensor(site: Site, source: MemRef) -> Lanes:
    site.machine.heap.check_size(source.shape)
    return source.read_all()


@evaluates("bufferization.to_buffer", "bufferization.clone")
def _in_new_buffer(site: Site, source: Lanes | MemRef) -> MemRef:
    site.machine.heap.check_size(source.shape)
    value, type_ = contents(source), site.op.memref("result")
    shape = value.shape[: len(value.shape) - len(site.element_shape())]
    check_fits(shape, type_)
    memory = allocate(site, "alloc", type_, shape)
    memory.write_all(value)
    return memory


@evaluates("bufferization.materialize_in_destination")
def _materialize(site: Site, source: Lanes, destination: Any) -> list[Lanes]:
    is_memory = isinstance(destination, MemRef)
    if source.shape != destination.shape + (destination.element_shape if is_memory else ()):
        raise UndefinedBehaviour(f"this puts the shape {list(source.shape)} into the shape {list(destination.shape)}")
    if not is_memory:
        return [source]
    if site.op.shaped("source").element != site.op.shaped("destination").element:
        raise UndefinedBehaviour(f"this puts {site.op.type('source')} into {site.op.type('destination')}")
    destination.write_all(source)
    return []


@evaluates("bufferization.dealloc")
def _dealloc(site: Site, memrefs: list[MemRef], conditions: list[Lanes], retained: list[MemRef]) -> list[Lanes]:
    """Frees each allocation once, however many of the memrefs lie in it."""
    pairs = zip(memrefs, as_ints(conditions, "a condition"), strict=True)
    due = {memory.buffer.allocation: memory for memory, holds in pairs if holds}
    kept = [memory.buffer.allocation for memory in retained]
    for allocation, memory in due.items():
        if allocation not in kept:
            dealloc(site, memory)
    return [Lanes(from_bool(np.array(allocation in due))) for allocation in kept]
