"""Evaluators of the `amdgpu` ops that pack small floats into a register, and unpack them."""

import numpy as np

from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import floats_of
from mlirvec.numerics.lanes import Array, Lanes, all_poison, move
from mlirvec.numerics.scalar_functions import lanewise

_F32_FRACTION_BITS, _F32_BIAS = 23, 127


def _padded(value: Lanes, length: int) -> Lanes:
    """What an op leaves out of a register is undefined."""
    rest = all_poison((max(length - value.data.size, 0),), value.data.dtype)
    return move(lambda given, missing: np.concatenate([np.ravel(given), missing]), value, rest)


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


@evaluates("amdgpu.ext_packed_fp8", "amdgpu.scaled_ext_packed")
def _extend(site: Site, source: Lanes, scale: Lanes | None = None) -> Lanes:
    """The index counts pairs, if the result is one."""
    shape, stored = site.shape(), floats_of(site.op.type("result"))
    part = _part(site, "source", site["index"], 2 if shape else 1)
    chosen = move(lambda data: data[part].reshape(shape), _padded(source, part.stop))
    return lanewise(lambda data, by: stored.round(widened(data) * _power(by)))(chosen, scale or Lanes(np.float32(1)))


def _insert(site: Site, value: Lanes, destination: Lanes | None, index: int) -> Lanes:
    part = _part(site, "result", index, value.data.size)
    around = destination or all_poison(site.shape(), value.data.dtype)
    return move(lambda new, old: np.concatenate([old[: part.start], np.ravel(new), old[part.stop :]]), value, around)


@evaluates("amdgpu.packed_trunc_2xfp8")
def _truncate(site: Site, lhs: Lanes, rhs: Lanes | None, destination: Lanes | None) -> Lanes:
    stored, pair = (
        floats_of(site.op.type("result")),
        move(lambda a, b: np.stack([a, b]), lhs, rhs or lhs.poisoned(True)),
    )
    return _insert(site, lanewise(stored.round)(pair), destination, site["wordIndex"])


@evaluates("amdgpu.packed_scaled_trunc")
def _scaled_truncate(site: Site, source: Lanes, scale: Lanes, destination: Lanes | None) -> Lanes:
    stored = floats_of(site.op.type("result"))
    pair = lanewise(lambda data, by: stored.round(widened(data) / _power(by)))(_padded(source, 2), scale)
    return _insert(site, pair, destination, site["index"])


@evaluates("amdgpu.packed_stoch_round_fp8")
def _round_at_random(site: Site, source: Lanes, seed: Lanes, destination: Lanes | None) -> Lanes:
    """The seed's high bits are added to the bits that do not fit, which are then cut off."""
    stored = floats_of(site.op.type("result"))
    lost = _F32_FRACTION_BITS - stored.fraction_bits

    def rounded(data: Array, random: Array) -> Array:
        number = widened(data)
        unit = np.ldexp(1.0, np.frexp(np.maximum(np.abs(number), stored.smallest_normal))[1] - 1 - stored.fraction_bits)
        fraction = np.ldexp(int(random) % 2**32 >> (32 - lost), -lost)
        return stored.round(np.copysign(np.floor(np.abs(number) / unit + fraction) * unit, number))

    return _insert(site, lanewise(rounded)(source, seed), destination, site["storeIndex"])
