"""Moves fragments: between memory and the lanes, and between their spread form and a whole vector."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlirvec.dialects.vector.memory import permutation_map
from mlirvec.interpreter.core.memory import row_major_strides
from mlirvec.ir.types import Type
from mlirvec.lowering.core.access import Box, Run, address, natural_alignment, read_row, write_row
from mlirvec.lowering.core.lanes import Picker, numbered
from mlirvec.lowering.core.representation import PRIVATE, Rows, View
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.threads import lane_id, wave_barrier
from mlirvec.lowering.llvm.code import Reg, i32, i64
from mlirvec.lowering.llvm.indices import plus, weighted_sum
from mlirvec.lowering.wave.spreads import Spread
from mlirvec.numerics.lanes import Shape


def flat(reg: Reg) -> Rows:
    return Rows((reg.lanes,), [reg])


def chained(site: CodeSite, parts: Sequence[Reg]) -> Reg:
    """One vector with the lanes of all."""
    return Picker(site.code, *map(flat, parts)).row(range(sum(part.lanes for part in parts)))


def part_of(site: CodeSite, whole: Reg, first: int, length: int) -> Reg:
    return site.code.shuffle(whole, None, range(first, first + length))


def _runs(
    site: CodeSite, view: View, start: Sequence[Reg], spread: Spread, checked: Sequence[int]
) -> Iterator[tuple[Run, int]]:
    """This lane's elements in memory, with the length of each run. The spread is over the view's dimensions."""
    code, lane, start = site.code, lane_id(site), list(start)
    for dimension, weight, size, step in spread.terms:
        offset = code.binary("mul", code.binary("urem", code.binary("udiv", lane, weight), size), step)
        start[dimension] = plus(code, start[dimension], code.resize(offset, "i64"))
    rank = len(start)
    is_contiguous = rank and view.strides[-1].number == 1
    own = address(site, view, start)
    for first, length in spread.runs() if is_contiguous else ((slot, 1) for slot in spread.slots):
        if checked:
            corner = [plus(code, index, i64(distance)) for index, distance in zip(start, first, strict=True)]
            ((run, _),) = Box(view, corner, ((1,) * rank + (length,))[1:], range(rank), checked).runs(site)
        else:
            # Without `inbounds`, a flat access cannot take the distance as its offset.
            distance = weighted_sum(code, i64(0), list(map(i64, first)), view.strides)
            run = Run(
                code.emit(own, f"getelementptr inbounds {site.types.stored(view.element).element}, {own}, {distance}")
            )
        yield run, length


def _read(site: CodeSite, view: View, runs: Iterator[tuple[Run, int]], padding: Reg) -> Reg:
    aligned = natural_alignment(site, view)
    return chained(site, [read_row(site, run, site.code.splat(padding, length), aligned) for run, length in runs])


def _accessed(site: CodeSite, view: View, start: Sequence[Reg], spread: Spread) -> Iterator[tuple[Run, int]]:
    """Yields the runs of memory that the site's load or store reaches."""
    rank = site.op.vector("vector").rank
    axes: Sequence[int | None] = range(len(start) - rank, len(start))
    checked = []
    if "transfer" in site.op.kind:
        axes, promises = permutation_map(site.op).positions, site["in_bounds"] or [False] * rank
        checked = [
            axis for axis, is_promised in zip(axes, promises, strict=True) if axis is not None and not is_promised
        ]
    return _runs(site, view, start, spread.moved(axes, [0] * len(start)), checked)


def load_fragment(site: CodeSite, view: View, start: Sequence[Reg], spread: Spread, padding: Reg | None) -> Reg:
    return _read(site, view, _accessed(site, view, start, spread), padding or site.types.poison(view.element).reg)


@contextmanager
def _in_step(site: CodeSite) -> Iterator[None]:
    """One lane may read what another writes. This costs no instruction, but keeps LLVM from reordering the two."""

    wave_barrier(site)
    yield
    wave_barrier(site)


def store_fragment(site: CodeSite, fragment: Reg, view: View, start: Sequence[Reg], spread: Spread) -> None:
    first = 0
    with _in_step(site):
        for run, length in _accessed(site, view, start, spread):
            write_row(site, run, part_of(site, fragment, first, length), natural_alignment(site, view))
            first += length


def deal(site: CodeSite, whole: Rows, element: Type, spread: Spread) -> Reg:
    """Registers cannot be indexed by lane, so the vector goes through the stack."""
    stored, shape = site.types.stored(element), whole.shape
    slot = site.code.stack_slot(f"[{math.prod(shape)} x {stored.element}]", 16, PRIVATE)
    view = View(slot, i64(0), list(map(i64, shape)), list(map(i64, row_major_strides(shape))), element)
    origin = [i64(0)] * len(shape)
    Box(view, origin, shape, range(len(shape))).write(site, whole)
    return _read(site, view, _runs(site, view, origin, spread, ()), site.types.poison(element).reg)


def gather(site: CodeSite, fragment: Reg, shape: Shape, spread: Spread) -> Rows:
    """Every lane gets every element."""
    code, places = site.code, numbered(shape)
    own = [code.extract(fragment, slot) for slot in range(fragment.lanes)]
    if fragment.width < 16:
        own = [code.resize(each, "i32") for each in own]
    elements = [Reg(fragment.element, 0)] * math.prod(shape)
    for lane in range(site.target.wave_size):
        for held, index in zip(own, spread.indices(lane), strict=True):
            found = code.call("@llvm.amdgcn.readlane", held, held, i32(lane))
            elements[places[index]] = code.cast("trunc", found, fragment.element)
    return Rows(shape, [code.gather_lanes(elements[at : at + shape[-1]]) for at in range(0, len(elements), shape[-1])])
