"""Turns an input into the arguments of one version, and what that gives into values that can be compared."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.analysis.comparison.inputs import Argument, Input, laid_out
from mlirvec.analysis.comparison.interfaces import Convention, Interface, Result, Slot, members_of
from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.storage import Buffer
from mlirvec.interpreter.io.arrays import as_argument
from mlirvec.interpreter.ops.llvm.descriptors import aligned_pointer, from_descriptor, to_descriptor
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.diagnostics import Unreadable
from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.types import MemRefType, ShapedType, Type, element_of, sizes_agree
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import dtype_of, format_of
from mlirvec.numerics.lanes import Lanes, Shape, reshaped

# What the gaps between the elements of a strided memref hold.
_FILLER = 77


def _layout(slot: Slot, wanted: Type, shape: Shape, chosen: StridedLayout | None) -> StridedLayout:
    """What the version's type states, and for the rest what the input has chosen."""
    own = slot.types[0] if isinstance(slot.types[0], MemRefType) else wanted
    try:
        stated = strided_layout(own) if isinstance(own, MemRefType) and own.ranked and own.layout else None
    except Unreadable:
        raise CannotRun(f"{own} cannot be evaluated") from None
    if stated is None or slot.form == "binding":
        return StridedLayout(row_major_strides(shape), (stated.offset or 0) if stated else 0)
    if chosen and all(map(sizes_agree, (*stated.strides, stated.offset), (*chosen.strides, chosen.offset))):
        return chosen
    return laid_out(stated, shape)


def _as_memref(type_: Type) -> MemRefType:
    assert isinstance(type_, ShapedType)
    return MemRefType(type_.shape, type_.element, ranked=type_.ranked)


def _extent(layout: StridedLayout, shape: Shape) -> int:
    reach = sum(max(stride or 0, 0) * (size - 1) for stride, size in zip(layout.strides, shape, strict=True))
    return max((layout.offset or 0) + reach + 1, 0) if all(shape) else 0


@dataclass(frozen=True, slots=True)
class _Placement:
    owner: int
    """The argument whose allocation it lies in."""
    start: int
    length: int
    """Like the start, in scalars."""
    layout: StridedLayout
    shape: Shape
    element_shape: Shape


class Passing:
    """The arguments of one run."""

    def __init__(
        self, site: Site, interface: Interface, convention: Convention, given: Input, outputs: Sequence[Shape]
    ) -> None:
        """`outputs` has the shape of each output argument."""
        self._site, self._convention = site, convention
        moved = [
            each
            for each, result in zip(interface.results, convention.results, strict=True)
            if result.place >= len(given.arguments) and result.among == "arguments"
        ]
        self._types = [*(each.type for each in interface.parameters), *moved]
        self._given = given.arguments
        self._shapes = [*(each.value.shape for each in given.arguments), *outputs]
        self.memories: dict[int, MemRef] = {}
        """By the place of its slot, each argument that is in memory, with the shape and the elements of the input."""
        self._allocate([place for place, slot in enumerate(convention.slots) if slot.form != "value"])
        self.arguments = [each for place in range(len(convention.slots)) for each in self._passed(place)]

    def _argument(self, place: int) -> Argument | None:
        return self._given[place] if place < len(self._given) else None

    def _placement(self, place: int, earlier: Mapping[int, _Placement]) -> _Placement:
        site, type_, slot = self._site, self._types[place], self._convention.slots[place]
        argument, own, inner = self._argument(place), slot.types[0], site.shape(element_of(type_))
        shape = site.machine.heap.check_size(self._shapes[place])[: len(self._shapes[place]) - len(inner)]
        if slot.form == "memref" and isinstance(own, ShapedType) and not all(map(sizes_agree, own.shape, shape)):
            raise UndefinedBehaviour(f"an argument of the shape {list(shape)} is no {own}")
        layout, owner, start = _layout(slot, type_, shape, argument.layout if argument else None), place, 0
        if argument and argument.alias:
            other, shift = earlier[argument.alias[0]], argument.alias[1]
            owner, start = other.owner, other.start + shift * math.prod(inner)
        return _Placement(owner, start, _extent(layout, shape) * math.prod(inner), layout, shape, inner)

    def _allocate(self, places: Sequence[int]) -> None:
        placements, buffers = dict[int, _Placement](), dict[int, Buffer]()
        for place in places:
            placements[place] = self._placement(place, placements)
        for place, at in placements.items():
            stored, argument = format_of(self._types[place]), self._argument(place)
            if at.owner == place:
                length = max(each.start + each.length for each in placements.values() if each.owner == place)
                buffers[place] = self._site.machine.heap.allocate("argument", length, stored.dtype)
                if argument and length != np.size(argument.value.data):
                    filler = stored.round(float(_FILLER)) if isinstance(stored, FloatFormat) else stored.wrap(_FILLER)
                    buffers[place].write(np.arange(length), Lanes(np.broadcast_to(filler, length)))
            buffer = buffers[at.owner].viewed(stored.dtype, at.start * stored.dtype.itemsize, at.length)
            strides = tuple(each or 0 for each in at.layout.strides)
            self.memories[place] = MemRef(buffer, at.layout.offset, at.shape, strides, at.element_shape)
            if argument:
                self.memories[place].write_all(argument.value)
            buffer.allocation.is_written = False

    def _passed(self, place: int) -> Sequence[Any]:
        slot, site = self._convention.slots[place], self._site
        if slot.form == "value":
            value, own = self._given[place].value, slot.types[0]
            if isinstance(own, ShapedType) and own != self._types[place] and own.is_static and value.data.size == 1:
                value = reshaped(value, site.shape(own))
            try:
                return [
                    value
                    if own == self._types[place] or not isinstance(own, ShapedType)
                    else as_argument(site, value, own)
                ]
            except ValueError as error:
                raise UndefinedBehaviour(f"argument {place} does not suit it: {error}") from None
        memory = self.memories[place]
        if slot.form == "binding":
            buffer = memory.buffer.viewed(dtype_of(slot.types[0]), 0)
            is_same = buffer.data.dtype == memory.buffer.data.dtype and not memory.element_shape
            return [memory if is_same else MemRef(buffer, memory.offset, (buffer.length - memory.offset,), (1,))]
        if slot.form == "memref":
            return [memory]
        if slot.form == "pointer":
            return [aligned_pointer(site, memory, _as_memref(self._types[place]))]
        members = slot.types if len(slot.types) > 1 else members_of(slot.types[0])
        descriptor = to_descriptor(site, memory, _as_memref(self._types[place]), members)
        if len(slot.types) == 1:
            return [descriptor]
        return [part.lane(lane) for part in descriptor.parts for lane in range(np.size(part.data))]

    def result(self, result: Result, wanted: Type, returned: Sequence[Any]) -> Any:
        if result.among == "arguments":
            return self.memories[result.place]
        value = returned[0].parts[result.place] if result.among == "members" else returned[result.place]
        if result.slot.form in ("descriptor", "pointer"):
            memref = _as_memref(wanted)
            return from_descriptor(self._site, value, memref, row_major_strides([size or 0 for size in memref.shape]))
        is_lone_lane = (
            isinstance(value, Lanes) and value.shape == (1,) and isinstance(wanted, ShapedType) and wanted.is_static
        )
        return reshaped(value, self._site.shape(wanted)) if is_lone_lane and wanted != result.slot.types[0] else value
