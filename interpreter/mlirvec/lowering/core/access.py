"""Reads and writes of memory, a row at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mlirvec.interpreter.core.memory import row_major_strides
from mlirvec.ir.types import VectorType
from mlirvec.lowering.core.lanes import moved
from mlirvec.lowering.core.representation import Rows, View, stored_as
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Code, Reg, i64, steps
from mlirvec.lowering.llvm.indices import plus, times, weighted_sum
from mlirvec.numerics.lanes import Shape


@dataclass(frozen=True, slots=True)
class Run:
    """Where the lanes of one row lie."""

    pointer: Reg
    """Points to the first lane if they follow each other; else it is a vector of pointers."""
    mask: Reg | None = None


def element_lanes(site: CodeSite, view: View) -> int:
    return math.prod(site.types.shape(view.element))


def element_bytes(site: CodeSite, view: View) -> int:
    return element_lanes(site, view) * site.types.stored(view.element).width // 8


def address(site: CodeSite, view: View, indices: Sequence[Reg]) -> Reg:
    code = site.code
    place = times(code, weighted_sum(code, view.offset, indices, view.strides), i64(element_lanes(site, view)))
    return code.advance(view.pointer, site.types.stored(view.element).element, place)


def first_address(site: CodeSite, view: View) -> Reg:
    return address(site, view, [i64(0)] * len(view.sizes))


def natural_alignment(site: CodeSite, view: View) -> int:
    """The alignment of a scalar; on a GPU, that of a row where the elements are vectors."""
    lanes = 1 if site.on_host else (site.types.shape(view.element) or (1,))[-1]
    size = lanes * site.types.stored(view.element).width // 8
    return size & -size


def alignment(site: CodeSite, view: View) -> int:
    """The host takes no promises, so that a wrong one cannot crash it."""
    if site.on_host:
        return min(natural_alignment(site, view), 8)
    return site.op.properties.get("alignment") or natural_alignment(site, view)


def _hints(site: CodeSite) -> str:
    return ", !nontemporal " + site.output.metadata("!{i32 1}") if site.op.properties.get("nontemporal") else ""


def _aligned(run: Run, bytes_: int) -> str:
    return f"{run.pointer.type} align {bytes_} {run.pointer.name}"


def to_memory(code: Code, value: Reg) -> Reg:
    return code.cast("zext", value, stored_as(value).element)


def read_row(site: CodeSite, run: Run, otherwise: Reg, bytes_: int) -> Reg:
    """`otherwise` gives the type, and fills the lanes that are masked off."""
    code, like = site.code, stored_as(otherwise)
    if run.mask is None and not run.pointer.lanes:
        found = code.load(like, run.pointer, bytes_, _hints(site))
    else:
        name, mask = "gather" if run.pointer.lanes else "load", run.mask or like.of("i1").filled(1)
        found = code.call(f"@llvm.masked.{name}", like, _aligned(run, bytes_), mask, to_memory(site.code, otherwise))
    return code.cast("trunc", found, otherwise.element)


def write_row(site: CodeSite, run: Run, value: Reg, bytes_: int) -> None:
    code, value = site.code, to_memory(site.code, value)
    if run.mask is None and not run.pointer.lanes:
        code.store(value, run.pointer, bytes_, _hints(site))
    else:
        name, mask = "scatter" if run.pointer.lanes else "store", run.mask or value.of("i1").filled(1)
        code.call(f"@llvm.masked.{name}", None, value, _aligned(run, bytes_), mask)


@dataclass(frozen=True, slots=True)
class Box:
    """The elements that an access spans, from `start` on. The lanes of an element that is a vector come last."""

    view: View
    start: Sequence[Reg]
    shape: Shape = ()
    axes: Sequence[int | None] = ()
    """For each dimension that of the memref; None is a dimension of size 1 that the memref lacks."""
    checked: Sequence[int] = ()
    """The dimensions of the box that may run past the end."""
    mask: Rows | None = None

    def runs(self, site: CodeSite) -> Iterator[tuple[Run, int]]:
        """Yields the run of each row, with its alignment."""
        code, view, inner = site.code, self.view, site.types.shape(self.view.element)
        stored, scale = site.types.stored(view.element), i64(math.prod(inner))
        strides = [i64(1) if axis is None else times(code, view.strides[axis], scale) for axis in self.axes]
        strides += map(i64, row_major_strides(inner))
        shape, mask = self.shape + inner, self.mask
        if not shape:
            shape, strides = (1,), [i64(1)]
        if mask and inner:
            mask = moved(
                code, mask, lambda lanes: np.broadcast_to(lanes.reshape(self.shape + (1,) * len(inner)), shape)
            )
        first, width = address(site, view, self.start), shape[-1]
        promised, natural = alignment(site, view), min(alignment(site, view), natural_alignment(site, view))
        room = {each: self._room(site, each) for each in self.checked}
        inside = None
        if len(shape) - 1 in room:
            inside = code.compare("slt", steps(width), code.splat(room.pop(len(shape) - 1), width))
        for number, point in enumerate(np.ndindex(shape[:-1])):
            distance = weighted_sum(code, i64(0), list(map(i64, point)), strides[:-1])
            pointer = code.advance(first, stored.element, distance)
            if width > 1 and strides[-1].number != 1:
                apart = code.binary("mul", steps(width), code.splat(strides[-1], width))
                pointer = code.advance(pointer, stored.element, apart)
            conditions = [code.splat(code.compare("sgt", left, point[each]), width) for each, left in room.items()]
            active = inside
            for condition in conditions + ([mask.rows[number]] if mask else []):
                active = code.binary("and", active, condition) if active else condition
            is_known = distance.number is not None and not pointer.lanes
            known = math.gcd(promised, (distance.number or 0) * stored.width // 8)
            yield Run(pointer, active), known if is_known else natural

    def _room(self, site: CodeSite, dimension: int) -> Reg:
        axis = self.axes[dimension]
        assert axis is not None
        return plus(site.code, self.view.sizes[axis], times(site.code, self.start[axis], i64(-1)))

    def read(self, site: CodeSite, otherwise: Rows) -> Rows:
        pairs = zip(self.runs(site), otherwise.rows, strict=True)
        return Rows(otherwise.shape, [read_row(site, run, row, bytes_) for (run, bytes_), row in pairs])

    def write(self, site: CodeSite, value: Rows) -> None:
        for (run, bytes_), row in zip(self.runs(site), value.rows, strict=True):
            write_row(site, run, row, bytes_)


def load(site: CodeSite, view: View, indices: Sequence[Reg]) -> Rows:
    """One element."""
    return Box(view, indices).read(site, site.types.poison(view.element))


def store(site: CodeSite, value: Rows, view: View, indices: Sequence[Reg]) -> None:
    Box(view, indices).write(site, value)


def holds_vectors(view: View) -> bool:
    return isinstance(view.element, VectorType)
