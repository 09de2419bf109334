"""Evaluators of the `amdgpu` ops that pack small floats into a register, and unpack them."""

import numpy as np

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    with_leading_axis,
)
from mlirvec.interpreter.ops.amdgpu.lanes import require
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import floats_of, scalar_of
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    all_poison,
    move,
    reshaped,
)
from mlirvec.numerics.scalar_functions import lanewise

_F32_FRACTION_BITS, _F32_BIAS = 23, 127


def _flat(site: Site, value: Lanes, group: str) -> Lanes:
    """With its lanes along the last axis, after any axis over threads."""
    return reshaped(value, (*value.shape[: len(value.shape) - len(site.shape(group))], -1))


def _padded(value: Lanes, length: int) -> Lanes:
    """What an op leaves out of a register is undefined."""
    rest = all_poison((*value.shape[:-1], max(length - value.shape[-1], 0)), value.data.dtype)
    return move(lambda given, missing: np.concatenate([given, missing], axis=-1), value, rest)


def _require_conversion(site: Site, group: str) -> None:
    name = str(scalar_of(site.op.type(group)))
    if "scaled" in site.op.kind:
        require(site, "CDNA4")
    if name != "f4E2M1FN":
        require(site, *(target.family for target in TARGETS.values() if name in target.fp8), what=f"converting {name}")


def _power(scale: Array) -> Array:
    """Only the exponent of a scale counts."""
    exponent = (np.asarray(scale).view(np.int32) >> _F32_FRACTION_BITS) & 0xFF
    return np.where(exponent == 0xFF, np.nan, np.ldexp(1.0, exponent - _F32_BIAS))


def _part(site: Site, group: str, index: int, length: int) -> slice:
    """Of the register that holds the group's elements."""
    capacity = 32 // floats_of(site.op.type(group)).width
    if (index + 1) * length > capacity:
        raise CannotRun(f"a register holds {capacity // length} pairs of these floats, so the index cannot be {index}")
    return slice(index * length, (index + 1) * length)


@evaluates("amdgpu.ext_packed_fp8", "amdgpu.scaled_ext_packed", threads=with_leading_axis)
def _extend(site: Site, source: Lanes, scale: Lanes | None = None) -> Lanes:
    """The index counts pairs, if the result is one."""
    _require_conversion(site, "source")
    shape, stored = site.shape(), floats_of(site.op.type("result"))
    part = _part(site, "source", site["index"], 2 if shape else 1)
    chosen = move(lambda data: data[..., part], _padded(_flat(site, source, "source"), part.stop))
    by = move(lambda data: np.asarray(data)[..., None], scale or Lanes(np.float32(1)))
    return reshaped(
        lanewise(lambda data, by: stored.round(widened(data) * _power(by)))(chosen, by), chosen.shape[:-1] + shape
    )


def _insert(site: Site, value: Lanes, destination: Lanes | None, index: int) -> Lanes:
    """The value's last axis has the lanes that are put in."""
    _require_conversion(site, "result")
    part = _part(site, "result", index, value.shape[-1])
    around = destination or all_poison(value.shape[:-1] + site.shape(), value.data.dtype)
    return move(
        lambda new, old: np.concatenate([old[..., : part.start], new, old[..., part.stop :]], axis=-1), value, around
    )


@evaluates("amdgpu.packed_trunc_2xfp8", threads=with_leading_axis)
def _truncate(site: Site, lhs: Lanes, rhs: Lanes | None, destination: Lanes | None) -> Lanes:
    pair = move(lambda a, b: np.stack([a, b], axis=-1), lhs, rhs or lhs.poisoned(True))
    return _insert(site, lanewise(floats_of(site.op.type("result")).round)(pair), destination, site["wordIndex"])


@evaluates("amdgpu.packed_scaled_trunc", threads=with_leading_axis)
def _scaled_truncate(site: Site, source: Lanes, scale: Lanes, destination: Lanes | None) -> Lanes:
    stored, by = floats_of(site.op.type("result")), reshaped(scale, (*scale.shape, 1))
    pair = lanewise(lambda data, by: stored.round(widened(data) / _power(by)))(
        _padded(_flat(site, source, "source"), 2), by
    )
    return _insert(site, pair, destination, site["index"])


@evaluates("amdgpu.packed_stoch_round_fp8", threads=with_leading_axis)
def _round_at_random(site: Site, source: Lanes, seed: Lanes, destination: Lanes | None) -> Lanes:
    """The seed's high bits are added to the bits that do not fit, which are then cut off."""
    stored = floats_of(site.op.type("result"))
    lost = _F32_FRACTION_BITS - stored.fraction_bits

    def rounded(data: Array, random: Array) -> Array:
        number = widened(data)
        unit = np.ldexp(1.0, np.frexp(np.maximum(np.abs(number), stored.smallest_normal))[1] - 1 - stored.fraction_bits)
        fraction = np.ldexp(np.asarray(random, np.int64) % 2**32 >> (32 - lost), -lost)
        return stored.round(np.copysign(np.floor(np.abs(number) / unit + fraction) * unit, number))

    return _insert(site, reshaped(lanewise(rounded)(source, seed), (*source.shape, 1)), destination, site["storeIndex"])
