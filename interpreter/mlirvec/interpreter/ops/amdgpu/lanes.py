"""Evaluators of the `amdgpu` ops that exchange values between lanes, or only steer the hardware."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.amdgpu.targets import CDNA, TARGETS
from mlirvec.base.wording import joined
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.threads import current_thread
from mlirvec.interpreter.ops.gpu.collectives import barrier, wave_offers
from mlirvec.ir.schema import decoders
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Lanes

_ROW, _BANK, _WAVE = 16, 4, 64
_NO_LANE = -1


def require(site: Site, *families: str, what: str = "") -> None:
    target = site.machine.settings.target
    if target.family not in families:
        others = joined(other.name for other in TARGETS.values() if other.family in families)
        raise CannotRun(f"{target.name} has no instruction for {what or site.op.name}; it is on {others}")


def _zero(value: Lanes) -> Lanes:
    return Lanes(np.zeros_like(value.data))


def _in_row(lane: int, column: int) -> int:
    return lane - lane % _ROW + column if 0 <= column < _ROW else _NO_LANE


# From a lane and the op's argument to the lane that it reads.
_WITHIN_ROWS: dict[str, Callable[[int, Any], int]] = {
    "quad_perm": lambda lane, order: lane - lane % 4 + decoders.integers(order)[lane % 4],
    "row_shl": lambda lane, steps: _in_row(lane, lane % _ROW + decoders.integer(steps)),
    "row_shr": lambda lane, steps: _in_row(lane, lane % _ROW - decoders.integer(steps)),
    "row_ror": lambda lane, steps: _in_row(lane, (lane - decoders.integer(steps)) % _ROW),
    "row_mirror": lambda lane, _: lane ^ 15,
    "row_half_mirror": lambda lane, _: lane ^ 7,
}
_ACROSS_ROWS: dict[str, Callable[[int, Any], int]] = {
    "wave_shl": lambda lane, _: lane + 1,
    "wave_shr": lambda lane, _: lane - 1,
    "wave_rol": lambda lane, _: (lane + 1) % _WAVE,
    "wave_ror": lambda lane, _: (lane - 1) % _WAVE,
    "row_bcast_15": lambda lane, _: lane - lane % _ROW - 1,
    "row_bcast_31": lambda lane, _: 31 if lane > 31 else _NO_LANE,
}


@evaluates("amdgpu.dpp")
def _dpp(site: Site, old: Any, source: Any) -> Any:
    lane, kind = current_thread(site).lane, site["kind"]
    if kind in _ACROSS_ROWS:
        require(site, *CDNA, what=kind)
    if not isinstance(source, Lanes):
        raise CannotRun(f"{site.op.name} of {site.op.type('result')} cannot be evaluated")
    offers = wave_offers(site, source)
    if not (site["row_mask"] >> (lane // _ROW)) & (site["bank_mask"] >> (lane % _ROW // _BANK)) & 1:
        return old
    wanted = (_WITHIN_ROWS.get(kind) or _ACROSS_ROWS[kind])(lane, site["permArgument"])
    return offers.get(wanted) or (_zero(source) if site["bound_ctrl"] else old)


@evaluates("amdgpu.swizzle_bitmode")
def _swizzle(site: Site, source: Lanes) -> Lanes:
    """The masks apply within each 32 lanes. A lane that is not active gives zero."""
    lane = current_thread(site).lane
    wanted = lane - lane % 32 + (((lane & site["and_mask"]) | site["or_mask"]) ^ site["xor_mask"]) % 32
    return wave_offers(site, source).get(wanted) or _zero(source)


@evaluates("amdgpu.permlane_swap")
def _permlane_swap(site: Site, source: Lanes) -> Lanes:
    require(site, "CDNA4")
    inactive = source.poisoned(True) if site["fetch_inactive"] else _zero(source) if site["bound_ctrl"] else source
    return wave_offers(site, source).get(current_thread(site).lane ^ site["row_length"]) or inactive


@evaluates("amdgpu.sched_barrier", "amdgpu.memory_counter_wait")
def _no_effect(site: Site) -> None:
    """Ops run in order here, and an access is done as soon as it starts."""


evaluates("amdgpu.lds_barrier")(barrier)
