"""Evaluators of the `gpu` ops in which the threads of a wave or a workgroup meet."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce as fold
from operator import itemgetter
from typing import Any

import numpy as np

from mlirvec.dialects.gpu.device import reduction_kind
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.threads import Scope, current_thread, listed, share
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import Lanes, Shape, as_int, move
from mlirvec.numerics.reductions import reduce


def stacked(values: Iterable[Lanes]) -> Lanes:
    return move(lambda *each: np.stack(each), *values)


def unstacked(values: Lanes) -> dict[int, Lanes]:
    return {lane: move(itemgetter(lane), values) for lane in range(len(values.data))}


def wave_offers(site: Site, offer: Any) -> dict[int, Any]:
    """What each active lane of the wave brings to this op."""
    offers: dict[int, Any] = current_thread(site).meet(
        site, "wave", offer, lambda all_: dict.fromkeys(all_, all_), False
    )
    return offers


def waves_of(site: Site) -> str:
    target = site.machine.settings.target
    return f"a wave has {target.wave_size} lanes on {target.name}"


@evaluates("gpu.barrier")
def barrier(site: Site) -> None:
    current_thread(site).meet(site, "workgroup", None, lambda offers: offers)


def _from_lane(site: Site, value: Lanes, source: int, width: int) -> list[Lanes]:
    """The value of the source lane, if both are among the first `width`, and whether they are."""

    def exchange(offers: dict[int, tuple[Lanes, int, int]]) -> dict[int, list[Lanes]]:
        if len(widths := {offer[2] for offer in offers.values()}) > 1:
            raise UndefinedBehaviour(f"the width must be the same in all lanes, not {min(widths)} and {max(widths)}")
        if not 0 < width <= site.machine.settings.target.wave_size:
            raise UndefinedBehaviour(f"the width is {width}, but {waves_of(site)}")
        if absent := [lane for lane in range(width) if lane not in offers]:
            raise UndefinedBehaviour(
                f"the first {width} lanes must take part, but this runs without {listed('lane', absent)}"
            )
        return {
            lane: [offers[wanted][0], yes] if lane < width and 0 <= wanted < width else [own.poisoned(True), no]
            for lane, (own, wanted, _) in offers.items()
        }

    yes, no = Lanes(from_bool(True)), Lanes(from_bool(False))
    answer: list[Lanes] = current_thread(site).meet(site, "wave", (value, source, width), exchange, whole=False)
    return answer


_SOURCE_LANES: dict[str, Callable[[int, int], int]] = {
    "xor": int.__xor__, "up": int.__sub__, "down": int.__add__, "idx": lambda lane, offset: offset,
}  # fmt: skip


@evaluates("gpu.shuffle")
def _shuffle(site: Site, value: Lanes, offset: Lanes, width: Lanes) -> list[Lanes]:
    source = _SOURCE_LANES[site["mode"]](current_thread(site).lane, as_int(offset, "the offset"))
    return _from_lane(site, value, source, as_int(width, "the width"))


@evaluates("gpu.rotate")
def _rotate(site: Site, value: Lanes) -> list[Lanes]:
    return _from_lane(site, value, (current_thread(site).lane + site["offset"]) % site["width"], site["width"])


@evaluates("gpu.subgroup_broadcast")
def _broadcast(site: Site, value: Any, lane: Lanes | None) -> Any:
    offers = wave_offers(site, (value, lane and as_int(lane, "the lane")))
    sources = {min(offers)} if lane is None else {source for _, source in offers.values()}
    if len(sources) == 1 and sources <= offers.keys():
        return offers[sources.pop()][0]
    if not isinstance(value, Lanes):
        raise UndefinedBehaviour("this does not name one active lane, and its result is no value that can be poison")
    return value.poisoned(True)


def _total(site: Site, values: Iterable[Lanes]) -> Lanes:
    return reduce(reduction_kind(site.op), format_of(site.op.type("result")), stacked(values), [0], None)


@evaluates("gpu.subgroup_reduce")
def _subgroup_reduce(site: Site, value: Lanes) -> Any:
    thread = current_thread(site)
    size, stride = site["cluster_size"] or thread.grid.wave_size, site["cluster_stride"]

    def by_cluster(offers: dict[int, Lanes]) -> dict[int, Lanes]:
        if size * stride > thread.grid.wave_size:
            raise UndefinedBehaviour(f"a cluster spans {size * stride} lanes, but {waves_of(site)}")
        clusters: dict[tuple[int, int], list[int]] = {}
        for lane in offers:
            clusters.setdefault((lane // (size * stride), lane % stride), []).append(lane)
        totals = [(lanes, _total(site, map(offers.__getitem__, lanes))) for lanes in clusters.values()]
        return {lane: total for lanes, total in totals for lane in lanes}

    return thread.meet(site, "wave", value, by_cluster, whole=site["uniform"])


@evaluates("gpu.all_reduce")
def _all_reduce(site: Site, frame: Frame, value: Lanes) -> Any:
    def total(values: list[Lanes]) -> Lanes:
        return _total(site, values) if site["op"] else fold(lambda a, b: site.run({}, [a, b])[0], values)

    return current_thread(site).meet(site, "workgroup", value, share(total))


def _ratios(whole: Shape, part: Shape) -> Shape:
    return tuple(size // each for size, each in zip(whole, part, strict=True))


def _joined_shares(shares: Sequence[Any], whole: Shape) -> Any:
    """Each lane has a block of the whole, and the blocks are in row-major order."""
    if not isinstance(shares[0], Lanes) or shares[0].shape == whole:
        return shares[0]
    part, rank = shares[0].shape, len(whole)
    order = [axis + half for axis in range(rank) for half in (0, rank)]
    return move(lambda data: data.reshape(_ratios(whole, part) + part).transpose(order).reshape(whole), stacked(shares))


def _share_of(whole: Any, part: Shape, lane: int) -> Any:
    if not isinstance(whole, Lanes) or whole.shape == part:
        return whole
    ratios = _ratios(whole.shape, part)
    block = np.unravel_index(lane % math.prod(ratios), ratios)
    return move(lambda data: data[tuple(slice(i * n, (i + 1) * n) for i, n in zip(block, part, strict=True))], whole)


@evaluates("gpu.warp_execute_on_lane_0")
def _warp_execute(site: Site, frame: Frame, lane_id: Lanes, operands: list[Any]) -> list[Any]:
    """A warp is `warp_size` threads in a row, whatever the size of a wave."""
    thread, size, lane = current_thread(site), site["warp_size"], as_int(lane_id, "the lane")
    scope: Scope = "wave" if size > 0 and thread.grid.wave_size % size == 0 else "workgroup"

    def by_warp(offers: dict[int, tuple[int, Any]]) -> dict[int, list[Any]]:
        warps: dict[int, dict[int, Any]] = {}
        for key, (number, offer) in offers.items():
            warps.setdefault(key // max(size, 1), {})[number] = offer
        for warp in warps.values():
            if len(warp) != size or (min(warp), max(warp)) != (0, size - 1):
                raise UndefinedBehaviour(
                    f"a warp has lanes 0 to {size - 1}, but this gets {listed('lane', sorted(warp))}"
                )
        in_order = {number: [warp[each] for each in range(size)] for number, warp in warps.items()}
        return {key: in_order[key // size] for key in offers}

    shares, yielded = thread.meet(site, scope, (lane, operands), by_warp, whole=False), None
    if lane == 0:
        wholes = [site.shape(argument.type) for argument in site.op.regions[0].blocks[0].arguments]
        yielded = site.run(frame, list(map(_joined_shares, zip(*shares, strict=True), wholes)))
    results = thread.meet(site, scope, (lane, yielded), by_warp, whole=False)[0]
    return [
        _share_of(whole, site.shape(value.type), lane) for whole, value in zip(results, site.op.results, strict=True)
    ]
