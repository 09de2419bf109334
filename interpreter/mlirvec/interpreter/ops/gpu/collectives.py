"""Evaluators of the `gpu` ops in which the threads of a wave or a workgroup meet."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.dialects.gpu.device import reduction_kind
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import (
    as_it_is,
)
from mlirvec.interpreter.launch.meetings import (
    ALL_MEMORY,
    by_thread,
    first_rows,
    from_lanes,
    in_table,
    listed,
    meet,
    pass_barrier,
    refuse,
    rows_of_lanes,
)
from mlirvec.interpreter.launch.threads import Scope, Threads
from mlirvec.interpreter.launch.varying import (
    Stacked,
    handed_over,
    numbers,
    rows,
    stacked,
    within,
)
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    all_poison,
    move,
    reshaped,
)
from mlirvec.numerics.reductions import reduce
from mlirvec.numerics.scalar_functions import neutral

_SOURCE_LANES: dict[str, Callable[[Array, Any], Any]] = {
    "xor": operator.xor, "up": operator.sub, "down": operator.add, "idx": lambda lane, offset: offset + 0 * lane,
}  # fmt: skip


def waves_of(site: Site) -> str:
    target = site.machine.settings.target
    return f"a wave has {target.wave_size} lanes on {target.name}"


@evaluates("gpu.barrier", threads=as_it_is)
def _barrier(site: Site, named: object) -> None:
    if named or site["scope"] == "cluster":
        raise CannotRun("a barrier with a name, or for a cluster, cannot be evaluated")
    if site.machine.bindings and not site.machine.threads:
        return  # The code of this dispatch still stands for a whole block, which has nobody to wait for.
    if site["scope"] == "subgroup":
        meet(site, "wave")
    else:
        fenced = site["address_spaces"]
        pass_barrier(site, [space for space in ALL_MEMORY if fenced is None or space in fenced])


def _check_width(site: Site, threads: Threads, width: Any) -> None:
    """The first segment of each wave that has a running lane must be all there."""
    width, first = np.broadcast_to(width, len(threads)), first_rows(threads, "wave")

    def different(row: int) -> str:
        widths = width[first == first[row]]
        return f"the width must be the same in all lanes, not {widths.min()} and {widths.max()}"

    def lacking(row: int) -> str:
        absent = np.setdiff1d(np.arange(start[row], start[row] + width[row]), threads.lane[first == first[row]])
        which = f"lanes {start[row]}-{start[row] + width[row] - 1}" if start[row] else f"the first {width[row]} lanes"
        return f"{which} must take part, but this runs without {listed('lane', absent.tolist())}"

    refuse(threads, width != width[first], "wave", different)
    is_odd = (width <= 0) | (width > threads.grid.wave_size)
    refuse(threads, is_odd, "wave", lambda row: f"the width is {width[row]}, but {waves_of(site)}")
    start = threads.lane[first] // width * width
    last, is_running = rows_of_lanes(threads, start + width - 1)
    refuse(threads, ~is_running | (last - first != width - 1), "wave", lacking)


def _poison_like(threads: Threads, value: Any) -> Lanes:
    lanes = rows(value, threads)
    return all_poison(lanes.shape[1:], lanes.data.dtype)


@evaluates("gpu.shuffle", threads=as_it_is)
def _shuffle(site: Site, value: Any, offset: Any, width: Any) -> list[Any]:
    """As MLIR lowers it for AMD: a source counts if it lies before the end of the lane's own segment."""
    threads, size = meet(site, "wave", whole=False), numbers(width, "the width")
    _check_width(site, threads, size)
    source = _SOURCE_LANES[site["mode"]](threads.lane, numbers(offset, "the offset")).astype(np.int32)
    # That holds only for a power of two. With any other width, the op's definition is all that there is to go by.
    is_defined = (threads.lane < size) & (source >= 0) & (source < size)
    has_segments = size & (size - 1) == 0
    is_valid = np.where(has_segments, source < ((threads.lane + size) & -size), is_defined)
    lanes = np.where(is_valid, source, threads.lane) % threads.grid.wave_size
    return [
        from_lanes(threads, value, lanes, _poison_like(threads, value), has_segments | is_valid),
        stacked(threads, Lanes(from_bool(is_valid))),
    ]


@evaluates("gpu.rotate", threads=as_it_is)
def _rotate(site: Site, value: Any) -> list[Any]:
    threads, width = meet(site, "wave", whole=False), site["width"]
    _check_width(site, threads, width)
    is_valid = threads.lane < width
    rotated = from_lanes(
        threads, value, (threads.lane + site["offset"]) % width, _poison_like(threads, value), is_valid
    )
    return [rotated, stacked(threads, Lanes(from_bool(is_valid)))]


@evaluates("gpu.subgroup_broadcast", threads=as_it_is)
def _broadcast(site: Site, value: Any, lane: Any) -> Any:
    threads = meet(site, "wave", whole=False)
    first = first_rows(threads, "wave")
    wanted = threads.lane[first] if lane is None else np.broadcast_to(numbers(lane, "the lane"), len(threads))
    sources, is_running = rows_of_lanes(threads, wanted)
    is_unclear = np.isin(first, first[~is_running | (wanted != wanted[first])])
    result = handed_over(value, threads, sources, threads)
    if not is_unclear.any():
        return result
    message = "this does not name one active lane, and its result is no value that can be poison"
    refuse(threads, is_unclear & (not isinstance(result, Lanes | Stacked)), "thread", message)
    lanes = rows(result, threads)
    return stacked(threads, lanes.poisoned(by_thread(is_unclear, lanes)))


def _totals(site: Site, threads: Threads, scope: Scope, value: Any, size: int, stride: int = 1) -> Any:
    """Over each cluster of `size` threads that are `stride` apart, from the first to the last."""
    kind, stored = reduction_kind(site.op), format_of(site.op.type("result"))
    table, (unit, place) = in_table(threads, scope, rows(value, threads), neutral(kind, stored))
    clusters = reshaped(table, (len(table.data), -1, size, stride, *table.shape[2:]))
    totals = reduce(kind, stored, clusters, [2], None)
    return stacked(threads, move(lambda data: data[unit, place // (size * stride), place % stride], totals))


@evaluates("gpu.subgroup_reduce", threads=as_it_is)
def _subgroup_reduce(site: Site, value: Any) -> Any:
    threads = meet(site, "wave", whole=site["uniform"])
    size, stride = site["cluster_size"] or threads.grid.wave_size, site["cluster_stride"]
    refuse(
        threads,
        size * stride > threads.grid.wave_size,
        "wave",
        f"a cluster spans {size * stride} lanes, but {waves_of(site)}",
    )
    return _totals(site, threads, "wave", value, size, stride)


@evaluates("gpu.all_reduce", threads=as_it_is)
def _all_reduce(site: Site, frame: Frame, value: Any) -> Any:
    threads = meet(site, "workgroup")
    size = threads.grid.block_size
    if site["op"]:
        return _totals(site, threads, "workgroup", value, size)
    firsts = np.arange(0, len(threads), size)
    with (leaders := threads.part(firsts)).running():
        total = within(value, leaders)
        for number in range(1, size):
            total = site.run(frame, [total, handed_over(value, threads, firsts + number, leaders)])[0]
    return handed_over(total, leaders, np.arange(len(threads)) // size, threads)
