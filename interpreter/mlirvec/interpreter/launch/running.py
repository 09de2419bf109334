"""Runs the blocks of a launch, in batches that take a bounded amount of memory."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mlirvec.dialects.shared.kernels import is_workgroup
from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.binding import step_for_threads
from mlirvec.interpreter.launch.threads import Batch, Grid, Threads
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import DialectType, MemRefType, ShapedType, Type, VectorType, width_of
from mlirvec.numerics.faults import CannotRun

# More threads are no faster, since their arrays leave the processor's cache.
_MOST_THREADS = 16_384
_MOST_BYTES = 256 << 20
# A batch refers to itself and has few objects but large arrays, so the collector would be too late by itself.
_THREADS_BETWEEN_COLLECTIONS = 1 << 15
_MOST_HELD_TEXTS = 1_000_000
# Of data, marks and the race check's shadow, for a byte of LDS.
_BYTES_FOR_LDS = 18
# Of addresses and stamps, while an op accesses memory.
_BYTES_FOR_A_LANE = 80


def _bytes_of(type_: Type) -> float:
    """Infinite if the type does not tell."""
    type_ = (isinstance(type_, DialectType) and type_.plain) or type_
    if not isinstance(type_, ShapedType):
        return -(-width_of(type_) // 8) or 8
    return math.prod(size or 0 for size in type_.shape) * _bytes_of(type_.element) if type_.is_static else math.inf


def _reached(machine: Machine, code: Operation) -> Iterator[Operation]:
    """The ops of some code, and of all that it names."""
    seen, pending = {code}, [code]
    while pending:
        for op in pending.pop().walk():
            yield op
            name = op.row and op.row.symbol and not op.broken and op[op.row.symbol]
            if isinstance(name, str) and (named := machine.chunk.lookup(op, name)) and named not in seen:
                seen.add(named)
                pending.append(named)


def _blocks_at_once(machine: Machine, grid: Grid, code: Operation, buffers: Sequence[Value], lds: int) -> int:
    """As many as fit if each thread keeps all its values. One, if their size is known only as it runs."""
    own, shared, most_lanes = 0.0, float(lds), 1
    for op in _reached(machine, code):
        is_view = any(isinstance(use.type, MemRefType) for use in op.uses())
        for value in op.defined_values():
            if not isinstance(type_ := value.type, MemRefType):
                own += 0 if op.has_trait(Trait.CONSTANT) else _bytes_of(type_)
                most_lanes = max(most_lanes, type_.lanes if isinstance(type_, VectorType) else 1)
            elif value in buffers or (value.op and not is_view and not op.has_trait(Trait.UNIFORM)):
                is_repeated = not op.has_trait(Trait.ALLOCATES) and any(
                    each.has_trait(Trait.LOOP) for each in op.ancestors()
                )
                if is_workgroup(type_):
                    shared += min(_bytes_of(type_), machine.settings.target.lds_bytes)
                else:
                    own += math.inf if is_repeated and value.op else 2 * _bytes_of(type_)
    machine.heap.check_size([grid.block_size, most_lanes])
    each = (
        (own + _BYTES_FOR_A_LANE * most_lanes) * grid.block_size * machine.settings.vscale + _BYTES_FOR_LDS * shared + 1
    )
    return max(1, int(min(_MOST_THREADS / grid.block_size, min(_MOST_BYTES, machine.settings.max_memory / 8) / each)))


@contextmanager
def _output_in_order(machine: Machine, batch: Batch) -> Iterator[None]:
    """Text comes out block by block, and between two meetings thread by thread, as if each ran until it had to wait."""
    write, held = machine.write, list[tuple[tuple[int, int, int], str]]()

    def flush() -> None:
        for _, text in sorted(held, key=lambda entry: entry[0]):
            write(text)
        held.clear()

    def hold(text: str) -> None:
        number = int((machine.threads or batch.everyone).numbers[0])
        held.append(((number // batch.grid.block_size, int(batch.last_meetings[number]), number), text))
        if len(held) > _MOST_HELD_TEXTS:
            flush()

    machine.write = hold
    try:
        yield
    finally:
        machine.write = write
        flush()


def _buffer(site: Site, batch: Batch, value: Value, is_shared: bool) -> MemRef:
    type_ = value.type
    if not isinstance(type_, MemRefType) or not type_.is_static:
        raise CannotRun(f"a workgroup or private buffer needs a static shape to be evaluated, unlike {type_}")
    if is_shared:
        return batch.shared(value, lambda copies: allocate(site, "workgroup", type_, site.shape(type_), copies=copies))
    return allocate(site, "private", type_, site.shape(type_), copies=batch.private())


def run_grid(
    site: Site, grid: Grid, code: Operation, body: Callable[[Threads, list[MemRef]], Any],
    buffers: Sequence[Value] = (), shared_count: int = 0, dynamic_bytes: int = 0,
) -> None:  # fmt: skip
    """Calls `body` for each batch, with its threads and the buffers. It is to run the regions of `code`.

    The first `shared_count` of the buffers belong to the block, and the others to the thread.
    """
    machine, heap, blocks = site.machine, site.machine.heap, grid.block_count
    heap.check_size([dynamic_bytes], 1)
    at_once = _blocks_at_once(machine, grid, code, buffers, dynamic_bytes)

    def run_batch(batch: Batch) -> None:
        with batch.everyone.running(), _output_in_order(machine, batch), heap.allocation_scope():
            batch.shared(
                None,
                lambda copies: MemRef(
                    heap.allocate("workgroup", dynamic_bytes, np.dtype(np.int8), copies), 0, (dynamic_bytes,), (1,)
                ),
            )
            body(
                batch.everyone, [_buffer(site, batch, each, place < shared_count) for place, each in enumerate(buffers)]
            )
        for memory in batch.lds.values():
            heap.release(memory.buffer.allocation)

    def run() -> None:
        with machine.variant("threads", step_for_threads):
            for first in range(0, blocks, at_once):
                run_batch(Batch(machine, grid, first, min(at_once, blocks - first)))
                if (first + at_once) * grid.block_size % _THREADS_BETWEEN_COLLECTIONS < at_once * grid.block_size:
                    gc.collect(1)

    wrapped: Callable[[], None] = run
    for listener in machine.listeners:
        wrapped = listener.wrap_launch(wrapped)
    wrapped()
