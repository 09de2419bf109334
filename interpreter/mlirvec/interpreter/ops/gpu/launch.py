"""Evaluators of the `gpu` ops that start threads, and of those that tell a thread where it is."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.base.wording import joined
from mlirvec.dialects.shared.kernels import is_kernel, known_size, workgroup_buffers
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import (
    as_it_is,
)
from mlirvec.interpreter.launch.meetings import (
    refuse,
)
from mlirvec.interpreter.launch.running import run_grid
from mlirvec.interpreter.launch.threads import Grid, Threads, running_threads
from mlirvec.interpreter.launch.varying import (
    collapsed,
    stacked,
)
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import CannotRun, Fault, UndefinedBehaviour
from mlirvec.numerics.lanes import (
    Lanes,
    as_int,
    as_ints,
    index_value,
)

TOKEN = "done"
"""What an async op gives. It has run by then, since ops run in the order of the text."""


def token_of(site: Site) -> list[Any]:
    return [TOKEN] * len(site.op.types["token"])


def grid_of(site: Site, sizes: Sequence[int]) -> Grid:
    """From x, y and z of the grid, of a block and perhaps of a cluster."""
    if site.machine.threads:
        raise CannotRun("a launch from inside a kernel cannot be evaluated")
    numbers = tuple(sizes)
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


def _grid(site: Site, sizes: Sequence[Lanes | None]) -> Grid:
    return grid_of(site, as_ints([size for size in sizes if size], "a size of the launch"))


def _dynamic_bytes(size: Lanes | None) -> int:
    return as_int(size, "the size of the shared memory") if size else 0


@evaluates("gpu.launch")
def _launch(site: Site, frame: Frame, dependencies: list[Any], *operands: Any) -> list[Any]:
    *sizes, shared_bytes, _stream = operands
    grid, region = _grid(site, sizes), site.op.regions[0]
    queries = [_DIMENSIONS[name] for name in _LAUNCH_ARGUMENTS[: 6 if site.op.has("cluster_x") else 4]]

    def body(threads: Threads, buffers: list[MemRef]) -> None:
        ids = [_index(threads, number) for query in queries for number in query(threads)]
        site.machine.run_region(region, dict(frame), [*ids, *buffers])

    buffers = region.blocks[0].arguments[3 * len(queries) :]
    run_grid(site, grid, site.op, body, buffers, workgroup_buffers(site.op), _dynamic_bytes(shared_bytes))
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


def launch_kernel(site: Site, grid: Grid, kernel: Operation, arguments: Sequence[Any], dynamic_bytes: int = 0) -> None:
    """Runs a function on each thread of a grid."""

    def body(threads: Threads, buffers: list[MemRef]) -> None:
        site.machine.call(kernel, [*arguments, *buffers])

    buffers = kernel.regions[0].blocks[0].arguments[len(arguments) :]
    run_grid(site, grid, kernel, body, buffers, workgroup_buffers(kernel) if buffers else 0, dynamic_bytes)


@evaluates("gpu.launch_func")
def _launch_function(site: Site, dependencies: list[Any], *operands: Any) -> list[Any]:
    *sizes, shared_bytes, arguments, _stream = operands
    grid, kernel = _grid(site, sizes), _kernel(site)
    for name, actual in (("block", grid.threads), ("grid", grid.blocks)):
        if (known := known_size(kernel, name)) not in (None, actual):
            raise UndefinedBehaviour(
                f"the {name} size is ({joined(actual)}), but the kernel's known_{name}_size is ({joined(known or ())})"
            )
    try:
        launch_kernel(site, grid, kernel, arguments, _dynamic_bytes(shared_bytes))
    except Fault as fault:
        fault.callers += [site.op] if fault.op else []
        raise
    return token_of(site)


@evaluates("gpu.terminator")
def _terminator(site: Site) -> list[Any]:
    return []


def _each(function: Callable[..., Any], *triples: Sequence[Any]) -> Sequence[Any]:
    return tuple(map(function, *triples))


_DIMENSIONS: dict[str, Callable[[Threads], Sequence[Any]]] = {
    "thread_id": lambda threads: threads.id,
    "block_id": lambda threads: threads.block,
    "block_dim": lambda threads: threads.grid.threads,
    "grid_dim": lambda threads: threads.grid.blocks,
    "global_id": lambda threads: threads.global_id,
    "cluster_id": lambda threads: _each(operator.floordiv, threads.block, threads.grid.cluster),
    "cluster_dim": lambda threads: _each(operator.floordiv, threads.grid.blocks, threads.grid.cluster),
    "cluster_block_id": lambda threads: _each(operator.mod, threads.block, threads.grid.cluster),
    "cluster_dim_blocks": lambda threads: threads.grid.cluster,
}
_LAUNCH_ARGUMENTS = ("block_id", "thread_id", "grid_dim", "block_dim", "cluster_id", "cluster_dim_blocks")
_QUERIES: dict[str, Callable[[Threads], Any]] = {
    "lane_id": lambda threads: threads.lane,
    "subgroup_id": lambda threads: threads.wave,
    "num_subgroups": lambda threads: threads.grid.waves,
    "subgroup_size": lambda threads: threads.grid.wave_size,
}


def _index(threads: Threads, number: Any) -> Any:
    """From one number, or one for each thread."""
    return collapsed(stacked(threads, Lanes(number))) if isinstance(number, np.ndarray) else index_value(number)


@evaluates(*(f"gpu.{name}" for name in (*_DIMENSIONS, *_QUERIES)), threads=as_it_is)
def _query(site: Site) -> Any:
    name, threads = site.op.kind.removeprefix("gpu."), running_threads(site)
    number = _QUERIES[name](threads) if name in _QUERIES else _DIMENSIONS[name](threads)["xyz".index(site["dimension"])]
    if (bound := site["upper_bound"]) is not None:
        each = np.broadcast_to(number, len(threads))
        # The bound of an id is that of the size that it counts through.
        refuse(
            threads, each + name.endswith("_id") > bound, "thread",
            lambda row: f"{site.op.name} is {each[row]}, which its upper_bound of {bound} rules out",
        )  # fmt: skip
    return _index(threads, number)


@evaluates("gpu.dynamic_shared_memory", threads=as_it_is)
def _dynamic_shared_memory(site: Site) -> MemRef:
    return running_threads(site).batch.lds[None]


evaluates("gpu.return", "gpu.yield")(yield_all)
