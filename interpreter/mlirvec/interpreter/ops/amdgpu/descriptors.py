"""Memrefs that are reached through a buffer descriptor, which drops what lies outside its range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, Reach
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.types import width_of
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    Mask,
    Shape,
    first_lane,
)

_DWORD = 32
# The hardware's offset has 32 bits, and counts bytes.
_BITS_IN_REACH = 8 << 32


@dataclass(frozen=True, slots=True)
class Bounds:
    first: int
    """The place of the element that the descriptor points at."""
    valid_bits: int
    element_bits: int
    is_checked: bool
    by_dwords: bool
    """Whether a dword of a wider access is in or out as a whole, as on CDNA."""


class Descriptor(MemRef):
    """Its accesses are held against one range of its buffer, and not against each dimension."""

    __slots__ = ("bounds",)
    checks_dimensions = False

    def __init__(self, source: MemRef, bounds: Bounds) -> None:
        super().__init__(source.buffer, source.offset, source.shape, source.strides, source.element_shape)
        self.bounds = bounds

    def view(self, offset: Any, shape: Sequence[int], strides: Sequence[int]) -> MemRef:
        return Descriptor(super().view(offset, shape, strides), self.bounds)

    @property
    def layout(self) -> tuple[object, ...]:
        return *super().layout, self.bounds

    def inside(self, places: Array, active: Mask | None = None) -> tuple[Array, Mask]:
        """Where the places are once their offsets have wrapped, and which are in range."""
        bits, valid = self.bounds.element_bits, self.bounds.valid_bits
        relative = places - self.bounds.first
        if not places.size or (relative.min() >= 0 and relative.max() < valid // bits):
            return places, np.ones(places.shape, bool)
        begins = relative * bits % _BITS_IN_REACH
        ends = begins + bits
        if self.bounds.by_dwords and bits < _DWORD and places.ndim > len(self.threads):
            # A masked access is split into its elements.
            is_whole = (np.diff(places, axis=-1) == 1).all(axis=-1, keepdims=True)
            is_whole &= True if active is None else active.all(axis=-1, keepdims=True)
            within_row = np.arange(places.shape[-1]) * bits
            dword_ends = np.minimum((within_row // _DWORD + 1) * _DWORD, within_row[-1] + bits)
            ends = np.where(is_whole, np.maximum(begins + dword_ends - within_row, ends), ends)
        return self.bounds.first + begins // bits, np.asarray(ends <= valid)

    def guarded(self, places: Array, verb: str, active: Mask | None = None, unchecked_offset: Any = 0) -> Reach:
        self.buffer.allocation.check_alive()
        (places, inside), wanted = self.inside(places, active), True if active is None else active
        if not self.bounds.is_checked and (wanted & ~inside).any():
            raise UndefinedBehaviour(f"this {verb} outside its buffer, and boundsCheck is false")
        places, reached = np.asarray(places + unchecked_offset), np.asarray(inside & wanted)
        if (stray := reached & ((places < 0) | (places >= self.capacity))).any():
            raise self._outside_allocation(verb, int(places[first_lane(stray)]))
        return replace(self.reach_places(places, reached), masked_off=None if active is None else ~active)

    def reach(self, indices: Sequence[Any], shape: Shape, verb: str, active: Mask | None = None) -> Reach:
        return self.guarded(self.places(indices, shape), verb, active)

    def load(self, indices: Sequence[int], is_atomic: bool = False) -> Lanes:
        return self.reach(indices, (), "reads").read(is_atomic=is_atomic)

    def store(self, indices: Sequence[int], value: Lanes, is_atomic: bool = False) -> None:
        self.reach(indices, (), "writes").write(value, is_atomic)


def describe(site: Site, source: MemRef, group: str, first: int, valid_bytes: int | None = None) -> Descriptor:
    """CDNA checks the bounds whatever the op asks for."""
    bits = width_of(scalar_of(site.op.type(group))) * math.prod(source.element_shape)
    elements = max((size * stride for size, stride in zip(source.shape, source.strides, strict=True)), default=1)
    valid_bits = elements * bits if valid_bytes is None else valid_bytes * 8 % _BITS_IN_REACH
    is_cdna = site.machine.settings.target.is_cdna
    return Descriptor(source, Bounds(first, valid_bits, bits, site["boundsCheck"] or is_cdna, is_cdna))
