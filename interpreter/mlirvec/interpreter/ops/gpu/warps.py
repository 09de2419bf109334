"""The evaluator of `gpu.warp_execute_on_lane_0`, whose region sees the vectors of a warp whole."""

import math
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import (
    as_it_is,
)
from mlirvec.interpreter.launch.meetings import (
    listed,
    meet,
    refuse,
)
from mlirvec.interpreter.launch.varying import (
    handed_over,
    numbers,
    rows,
    stacked,
    within,
)
from mlirvec.ir.operations import Value
from mlirvec.ir.types import Type
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    Shape,
    move,
)


def _ratios(whole: Shape, part: Shape) -> Shape:
    return tuple(size // each for size, each in zip(whole, part, strict=True))


def _joined_shares(shares: Lanes, members: Array, whole: Shape) -> Lanes:
    """By warp. Each lane has a block of the whole, and the blocks are in row-major order."""
    part, rank = shares.shape[1:], len(whole)
    order = [0, *(1 + axis + half for axis in range(rank) for half in (0, rank))]
    blocks = (len(members), *_ratios(whole, part), *part)
    return move(lambda data: data[members].reshape(blocks).transpose(order).reshape(-1, *whole), shares)


def _shares(wholes: Lanes, part: Shape, warp: Array, lane: Array) -> Lanes:
    """By thread."""
    ratios, rank = _ratios(wholes.shape[1:], part), len(part)
    blocks = (-1, *(size for pair in zip(ratios, part, strict=True) for size in pair))
    order = [0, *range(1, 2 * rank, 2), *range(2, 2 * rank + 1, 2)]
    count = math.prod(ratios)
    return move(
        lambda data: data.reshape(blocks).transpose(order).reshape(-1, count, *part)[warp, lane % count], wholes
    )


@evaluates("gpu.warp_execute_on_lane_0", threads=as_it_is)
def _warp_execute(site: Site, frame: Frame, lane_id: Any, operands: list[Any]) -> list[Any]:
    """A warp is `warp_size` threads in a row, whatever the size of a wave."""
    threads, size = meet(site, "wave", whole=False), site["warp_size"]
    lane = np.broadcast_to(numbers(lane_id, "the lane"), len(threads))
    _, warp = np.unique(threads.block_index * MOST_THREADS + threads.number // max(size, 1), return_inverse=True)
    order = np.lexsort((lane, warp))
    is_wrong = (np.bincount(warp)[warp] != size) | (
        lane[order] != np.arange(len(threads)) - np.searchsorted(warp, warp)
    )
    refuse(
        threads, is_wrong, "workgroup",
        lambda row: f"a warp has lanes 0 to {size - 1}, but this gets "
        + listed("lane", np.unique(lane[warp == warp[row]]).tolist()),
    )  # fmt: skip
    members = order.reshape(-1, size)
    leaders = threads.part(members[:, 0], site.op)

    def whole(operand: Any, argument: Value, given: Type) -> Any:
        if argument.type == given:
            return within(operand, leaders)
        return stacked(leaders, _joined_shares(rows(operand, threads), members, site.shape(argument.type)))

    def share(value: Any, result: Value, yielded: Type) -> Any:
        if result.type == yielded:
            return handed_over(value, leaders, warp, threads)
        return stacked(threads, _shares(rows(value, leaders), site.shape(result.type), warp, lane))

    block = site.op.regions[0].blocks[0]
    with leaders.running():
        outcome = site.run(frame, list(map(whole, operands, block.arguments, [use.type for use in site.op.uses()[1:]])))
    meet(site, "wave", whole=False)
    return list(map(share, outcome, site.op.results, [use.type for op in block.ops[-1:] for use in op.uses()]))
