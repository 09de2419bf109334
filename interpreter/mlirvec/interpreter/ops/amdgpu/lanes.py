"""Evaluators of the `amdgpu` ops that exchange values between lanes, or only steer the hardware."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import CDNA, TARGETS
from mlirvec.base.wording import joined
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    as_it_is,
)
from mlirvec.interpreter.launch.meetings import (
    by_thread,
    from_lanes,
    meet,
    pass_barrier,
)
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import (
    Stacked,
    rows,
    stacked,
)
from mlirvec.ir.schema import decoders
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    select,
)

_ROW, _BANK, _WAVE = 16, 4, 64
_NO_LANE = -1


def require(site: Site, *families: str, what: str = "") -> None:
    target = site.machine.settings.target
    if target.family not in families:
        others = joined(other.name for other in TARGETS.values() if other.family in families)
        raise CannotRun(f"{target.name} has no instruction for {what or site.op.name}; it is on {others}")


def zero_like(threads: Threads, value: Any) -> Lanes:
    lanes = rows(value, threads)
    return Lanes(np.zeros(lanes.shape[1:], lanes.data.dtype))


def _in_row(lane: Array, column: Array) -> Array:
    return np.where((column >= 0) & (column < _ROW), lane - lane % _ROW + column, _NO_LANE)


# From a lane and the op's argument to the lane that it reads.
_WITHIN_ROWS: dict[str, Callable[[Array, Any], Array]] = {
    "quad_perm": lambda lane, order: lane - lane % 4 + np.array(decoders.integers(order))[lane % 4],
    "row_shl": lambda lane, steps: _in_row(lane, lane % _ROW + decoders.integer(steps)),
    "row_shr": lambda lane, steps: _in_row(lane, lane % _ROW - decoders.integer(steps)),
    "row_ror": lambda lane, steps: _in_row(lane, (lane - decoders.integer(steps)) % _ROW),
    "row_mirror": lambda lane, _: lane ^ 15,
    "row_half_mirror": lambda lane, _: lane ^ 7,
    "row_share": lambda lane, column: lane - lane % _ROW + decoders.integer(column),
    "row_xmask": lambda lane, mask: lane ^ decoders.integer(mask),
}
ACROSS_ROWS: dict[str, Callable[[Array, Any], Array]] = {
    "wave_shl": lambda lane, _: lane + 1,
    "wave_shr": lambda lane, _: lane - 1,
    "wave_rol": lambda lane, _: (lane + 1) % _WAVE,
    "wave_ror": lambda lane, _: (lane - 1) % _WAVE,
    "row_bcast_15": lambda lane, _: lane - lane % _ROW - 1,
    "row_bcast_31": lambda lane, _: np.where(lane > 31, 31, _NO_LANE),
}


@evaluates("amdgpu.dpp", threads=as_it_is)
def _dpp(site: Site, old: Any, source: Any) -> Any:
    threads, kind = meet(site, "wave", whole=False), site["kind"]
    if kind in ACROSS_ROWS:
        require(site, *CDNA, what=kind)
    if not isinstance(source, Lanes | Stacked):
        raise CannotRun(f"{site.op.name} of {site.op.type('result')} cannot be evaluated")
    lane = threads.lane
    wanted = (_WITHIN_ROWS.get(kind) or ACROSS_ROWS[kind])(lane, site["permArgument"])
    moved = rows(
        from_lanes(threads, source, wanted, zero_like(threads, source) if site["bound_ctrl"] else old), threads
    )
    is_on = (site["row_mask"] >> (lane // _ROW)) & (site["bank_mask"] >> (lane % _ROW // _BANK)) & 1 == 1
    return stacked(threads, select(by_thread(is_on, moved), moved, rows(old, threads)))


@evaluates("amdgpu.swizzle_bitmode", threads=as_it_is)
def _swizzle(site: Site, source: Any) -> Any:
    """The masks apply within each 32 lanes. A lane that is not active gives zero."""
    threads = meet(site, "wave", whole=False)
    lane = threads.lane
    wanted = lane - lane % 32 + (((lane & site["and_mask"]) | site["or_mask"]) ^ site["xor_mask"]) % 32
    return from_lanes(threads, source, wanted, zero_like(threads, source))


@evaluates("amdgpu.permlane_swap", threads=as_it_is)
def _permlane_swap(site: Site, source: Any) -> Any:
    require(site, "CDNA4")
    threads = meet(site, "wave", whole=False)
    zero = zero_like(threads, source)
    inactive = zero.poisoned(True) if site["fetch_inactive"] else zero if site["bound_ctrl"] else source
    return from_lanes(threads, source, threads.lane ^ site["row_length"], inactive)


@evaluates("amdgpu.sched_barrier", "amdgpu.memory_counter_wait", threads=as_it_is)
def _no_effect(site: Site) -> None:
    """Ops run in order here, and an access is done as soon as it starts."""


@evaluates("amdgpu.lds_barrier", threads=as_it_is)
def _lds_barrier(site: Site) -> None:
    pass_barrier(site, ["workgroup"])
