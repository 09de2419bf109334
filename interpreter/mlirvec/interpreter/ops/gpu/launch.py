"""Evaluators of the `gpu` ops that start threads, and of those that tell a thread where it is."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.base.wording import joined
from mlirvec.dialects.shared.kernels import is_kernel, is_workgroup, known_size, workgroup_buffers
from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.threads import Grid, Scheduler, Thread, Triple, Workgroup, current_thread, places
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import MemRefType
from mlirvec.numerics.faults import CannotRun, Fault, UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes, as_int, as_ints, index_value

TOKEN = "done"
"""What an async op gives. It has run by then, since ops run in the order of the text."""


def token_of(site: Site) -> list[Any]:
    return [TOKEN] * len(site.op.types["token"])


def _grid(site: Site, sizes: Sequence[Lanes | None]) -> Grid:
    """From the sizes of the grid, of a block and perhaps of a cluster."""
    if site.machine.thread:
        raise CannotRun("a launch from inside a kernel cannot be evaluated")
    numbers = tuple(as_ints([size for size in sizes if size], "a size of the launch"))
    grid = Grid(numbers[:3], numbers[3:6], numbers[6:] or (1, 1, 1), site.machine.settings.target.wave_size)
    if min(grid.threads) < 1 or math.prod(grid.threads) > MOST_THREADS:
        raise UndefinedBehaviour(f"a block has 1 to {MOST_THREADS} threads, but its size is ({joined(grid.threads)})")
    if min(grid.blocks) < 0:
        raise UndefinedBehaviour(f"a size cannot be negative, but the grid is ({joined(grid.blocks)})")
    if len(grid.cluster) != 3 or any(
        part < 1 or whole % part for whole, part in zip(grid.blocks, grid.cluster, strict=True)
    ):
        raise UndefinedBehaviour(
            f"clusters of ({joined(grid.cluster)}) do not make up a grid of ({joined(grid.blocks)})"
        )
    return grid


def _buffer(site: Site, value: Value) -> MemRef:
    type_ = value.type
    if not isinstance(type_, MemRefType) or not type_.is_static:
        raise CannotRun(f"a workgroup or private buffer needs a static shape to be evaluated, unlike {type_}")
    return allocate(site, "alloca", type_, site.shape(type_))


def _end_memory(site: Site, workgroup: Workgroup) -> None:
    """Each workgroup has its own copy of a global in workgroup memory."""
    machine = site.machine
    own = [machine.globals.pop(definition) for definition in list(machine.globals) if is_workgroup(definition["type"])]
    for memory in [*own, *workgroup.allocated.values()]:
        machine.heap.release(memory.buffer.allocation)


def _run_grid(
    site: Site, grid: Grid, shared_bytes: Lanes | None, buffers: Sequence[Value], shared_count: int,
    body: Callable[[Thread, list[MemRef]], object],
) -> None:  # fmt: skip
    """The first `shared_count` of the buffers belong to the workgroup, and the others to the thread."""
    machine, target = site.machine, site.machine.settings.target
    dynamic = as_int(shared_bytes, "the size of the shared memory") if shared_bytes else 0
    machine.heap.check_size([dynamic], 1)

    def run_workgroup(block: Triple) -> Workgroup:
        shared = [_buffer(site, value) for value in buffers[:shared_count]]
        if (size := dynamic + sum(each.buffer.allocation.size for each in shared)) > target.lds_bytes:
            message = f"a workgroup has {target.lds_bytes:,} bytes of LDS on {target.name}, but this takes {size:,}"
            raise UndefinedBehaviour(message)

        def run_thread(thread: Thread) -> None:
            with machine.heap.allocation_scope():
                body(thread, shared + [_buffer(site, value) for value in buffers[shared_count:]])

        bytes_ = MemRef(machine.heap.allocate("alloca", dynamic, np.dtype(np.int8)), 0, (dynamic,), (1,))
        workgroup = Workgroup(grid, block, bytes_)
        Scheduler(machine, workgroup, run_thread).run()
        return workgroup

    for block in places(grid.blocks):
        with machine.heap.allocation_scope():
            _end_memory(site, run_workgroup(block))


@evaluates("gpu.launch")
def _launch(site: Site, frame: Frame, dependencies: list[Any], *operands: Any) -> list[Any]:
    *sizes, shared_bytes, _stream = operands
    grid, region = _grid(site, sizes), site.op.regions[0]
    queries = [_DIMENSIONS[name] for name in _LAUNCH_ARGUMENTS[: 6 if site.op.has("cluster_x") else 4]]

    def body(thread: Thread, buffers: list[MemRef]) -> None:
        ids = [index_value(number) for query in queries for number in query(thread)]
        site.machine.run_region(region, dict(frame), [*ids, *buffers])

    _run_grid(
        site, grid, shared_bytes, region.blocks[0].arguments[3 * len(queries) :], workgroup_buffers(site.op), body
    )
    return token_of(site)


def _kernel(site: Site) -> Operation:
    chunk, (module_name, name) = site.machine.chunk, site["kernel"]
    module = chunk.lookup(site.op, module_name)
    kernel = module and chunk.member(module, name)
    if not kernel or not kernel.row or kernel.broken or not is_kernel(kernel) or not kernel.region("body"):
        raise CannotRun(f"@{module_name}::@{name} is no kernel with a body in this file, so it cannot be launched")
    if list(kernel["function_type"].inputs) != site.op.types["operands"]:
        raise CannotRun(f"this launch does not fit @{name}")
    return kernel


@evaluates("gpu.launch_func")
def _launch_function(site: Site, dependencies: list[Any], *operands: Any) -> list[Any]:
    *sizes, shared_bytes, arguments, _stream = operands
    grid, kernel = _grid(site, sizes), _kernel(site)
    for name, actual in (("block", grid.threads), ("grid", grid.blocks)):
        if (known := known_size(kernel, name)) not in (None, actual):
            raise UndefinedBehaviour(
                f"the {name} size is ({joined(actual)}), but the kernel's known_{name}_size is ({joined(known or ())})"
            )

    def body(thread: Thread, buffers: list[MemRef]) -> None:
        site.machine.call(kernel, [*arguments, *buffers])

    buffers = kernel.regions[0].blocks[0].arguments[len(arguments) :]
    try:
        _run_grid(site, grid, shared_bytes, buffers, workgroup_buffers(kernel) if buffers else 0, body)
    except Fault as fault:
        fault.callers += [site.op] if fault.op else []
        raise
    return token_of(site)


@evaluates("gpu.terminator")
def _terminator(site: Site) -> list[Any]:
    return []


def _each(function: Callable[..., int], *triples: Triple) -> Triple:
    return tuple(map(function, *triples))


_DIMENSIONS: dict[str, Callable[[Thread], Triple]] = {
    "thread_id": lambda thread: thread.id,
    "block_id": lambda thread: thread.block,
    "block_dim": lambda thread: thread.grid.threads,
    "grid_dim": lambda thread: thread.grid.blocks,
    "global_id": lambda t: _each(lambda block, size, id_: block * size + id_, t.block, t.grid.threads, t.id),
    "cluster_id": lambda thread: _each(int.__floordiv__, thread.block, thread.grid.cluster),
    "cluster_dim": lambda thread: _each(int.__floordiv__, thread.grid.blocks, thread.grid.cluster),
    "cluster_block_id": lambda thread: _each(int.__mod__, thread.block, thread.grid.cluster),
    "cluster_dim_blocks": lambda thread: thread.grid.cluster,
}
_LAUNCH_ARGUMENTS = ("block_id", "thread_id", "grid_dim", "block_dim", "cluster_id", "cluster_dim_blocks")
_QUERIES: dict[str, Callable[[Thread], int]] = {
    "lane_id": lambda thread: thread.lane,
    "subgroup_id": lambda thread: thread.wave,
    "num_subgroups": lambda thread: thread.grid.waves,
    "subgroup_size": lambda thread: thread.grid.wave_size,
}


@evaluates(*(f"gpu.{name}" for name in (*_DIMENSIONS, *_QUERIES)))
def _query(site: Site) -> Lanes:
    name, thread = site.op.kind.removeprefix("gpu."), current_thread(site)
    number = _QUERIES[name](thread) if name in _QUERIES else _DIMENSIONS[name](thread)["xyz".index(site["dimension"])]
    # The bound of an id is that of the size that it counts through.
    if (bound := site["upper_bound"]) is not None and number + name.endswith("_id") > bound:
        raise UndefinedBehaviour(f"{site.op.name} is {number}, which its upper_bound of {bound} rules out")
    return index_value(number)


@evaluates("gpu.dynamic_shared_memory")
def _dynamic_shared_memory(site: Site) -> MemRef:
    return current_thread(site).workgroup.dynamic_memory


evaluates("gpu.return", "gpu.yield")(yield_all)
