"""The evaluator of `inner_tiled`: a contraction over tiles, which are whole or dealt to the threads of a wave."""

import math
import re
from dataclasses import dataclass
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np

from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.matrix.layouts import Layout
from mlirvec.amdgpu.targets import TARGETS
from mlirvec.dialects.iree.attributes import parameter
from mlirvec.interpreter.core.registry import Evaluator, builds, with_form
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is, once_for_each_value
from mlirvec.interpreter.launch.meetings import meet
from mlirvec.interpreter.launch.varying import Mixed, rows, stacked
from mlirvec.ir.types import VectorType
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Array, Lanes, move, reshaped

_INTRINSIC = re.compile(
    r"#iree_gpu\.(?:virtual_)?mma_layout<\s*(V?MFMA|WMMAR3|WMMAR4)_([A-Z0-9]+)_(\d+)x(\d+)x(\d+)(?:x(\d+)B)?_"
)
_FAMILIES = {"MFMA": "CDNA", "VMFMA": "CDNA", "WMMAR3": "RDNA3", "WMMAR4": "RDNA4"}


def _layouts(site: Site) -> list[Layout]:
    """Those of A, B and the sum. Any instruction of the shape will do: where A and B agree, the order of K is free."""
    if found := _INTRINSIC.match(str(site["kind"])):
        wanted = (found[2].lower(), *(int(size or 1) for size in found.groups()[2:]))
        targets = (target for target in TARGETS.values() if target.family.startswith(_FAMILIES[found[1]]))
        for each in (each for target in targets for each in instructions(target) if not each.is_sparse):
            if (each.acc, each.m, each.n, each.k, each.blocks) == wanted and found[2] == str(_element(site)).upper():
                is_transposed = parameter(site["kind"], "col_major") == "true"
                return [each.a, each.b, each.d.transposed() if is_transposed else each.d]
    raise CannotRun(f"{site.op.name} cannot be evaluated with the kind {site['kind']}")


def _element(site: Site) -> object:
    return scalar_of(site.op.type("outs"))


@dataclass(frozen=True, slots=True)
class _Operand:
    loops: list[int]
    """The loop of each outer dimension."""
    layout: Layout
    order: tuple[int, ...] | None
    """The tile's dimension that each inner one is."""

    def _in_plain_order(self, data: Array, outer: int) -> Array:
        inner = (
            np.argsort(self.order) if self.order and len(self.order) == data.ndim - outer else range(data.ndim - outer)
        )
        return data.transpose(*range(outer), *(outer + axis for axis in inner))

    def _places(self) -> tuple[Any, ...]:
        return (..., *self.layout.element(np.arange(self.layout.lanes)[:, None], np.arange(self.layout.slots)))

    def tiles(self, data: Array, is_dealt: bool) -> Array:
        """By wave, outer dimensions, block, row and column, from a value by thread or with one leading row."""
        layout, outer = self.layout, data.shape[1 : 1 + len(self.loops)]
        size = layout.slots if is_dealt else math.prod(layout.shape)
        if len(outer) < len(self.loops) or math.prod(data.shape[1 + len(outer) :]) != size:
            raise CannotRun(
                f"a tile of this kind has {size} elements, which do not fit the shape {list(data.shape[1:])}"
            )
        data = self._in_plain_order(data, 1 + len(outer))
        if not is_dealt:
            return data.reshape(1, *outer, *layout.shape)
        fragments = np.moveaxis(data.reshape(-1, layout.lanes, *outer, size), 1, -2)
        whole = np.empty((len(fragments), *outer, *layout.shape), data.dtype)
        whole[self._places()] = fragments
        return whole

    def like(self, tiles: Array, shape: tuple[int, ...], is_dealt: bool) -> Array:
        """Undoes `tiles`, for a value of this shape."""
        outer = 1 + len(self.loops)
        data = np.moveaxis(tiles[self._places()], -2, 1) if is_dealt else tiles
        if not self.order or len(self.order) != len(shape) - outer:
            return data.reshape(shape)
        plain = data.reshape(*shape[:outer], *(shape[outer + axis] for axis in np.argsort(self.order)))
        return plain.transpose(*range(outer), *(outer + axis for axis in self.order))


def _contract(site: Site, operands: list[_Operand], lhs: Lanes, rhs: Lanes, total: Lanes) -> Lanes:
    """The sum is rounded after each tile, as it is after each instruction."""
    sizes: dict[int, int] = {}
    for operand, value in zip(operands, (lhs, rhs, total), strict=True):
        for loop, size in zip(operand.loops, value.shape[1:], strict=False):
            if sizes.setdefault(loop, size) != size:
                raise UndefinedBehaviour(f"the operands give loop {loop} the sizes {sizes[loop]} and {size}")
    kept, stored = operands[2].loops, format_of(site.op.type("outs"))
    reduced = sorted(sizes.keys() - kept)
    wide = widened if isinstance(stored, FloatFormat) else lambda data: data.astype(np.int64)

    def factor(number: int, value: Lanes, point: dict[int, int]) -> Lanes:
        """At one point of the reduced loops, with the outer dimensions of the sum."""
        loops = operands[number].loops
        value = move(itemgetter((slice(None), *(point.get(loop, slice(None)) for loop in loops))), value)
        left = [loop for loop in loops if loop not in point]
        order = [0, *(1 + left.index(loop) for loop in kept if loop in left), -3, -2, -1]
        value = move(lambda data: data.transpose(order), value)
        return reshaped(
            value, [len(value.data), *(sizes[loop] if loop in left else 1 for loop in kept), *value.shape[-3:]]
        )

    for point in product(*(range(sizes[loop]) for loop in reduced)):
        site.machine.spend(site.op, total.data.size)
        a, b = (
            factor(number, value, dict(zip(reduced, point, strict=True))) for number, value in enumerate((lhs, rhs))
        )
        exact = wide(a.data) @ wide(b.data) + wide(total.data)
        data = stored.round(exact) if isinstance(stored, FloatFormat) else stored.wrap(exact)
        total = Lanes(data).spoiled_by(total)
        for value, axis in ((a, -1), (b, -2)):
            if value.poison is not None:
                total = total.poisoned(value.poison.any(axis, keepdims=True), value.causes()[0])
    return total


def _lost_orders(site: Site, loops: list[list[int]], layouts: list[Layout]) -> list[tuple[int, ...] | None]:
    """IREE packs the dimensions of a tile in the order of their loops, and its vectorizer drops the `permutations`
    that say so. A whole tile of a vector shows by its shape whether it is transposed, unless it is square."""
    lhs, rhs, total = map(set, loops)
    m, n, k = (max(each, default=None) for each in (lhs & total - rhs, rhs & total - lhs, lhs & rhs - total))
    orders: list[tuple[int, ...] | None] = []
    for use, own, layout, (row, column) in zip(site.op.uses(), loops, layouts, ((m, k), (k, n), (m, n)), strict=True):
        tile = use.type.shape[len(own) :] if isinstance(use.type, VectorType) else ()
        is_transposed = (1, *reversed(tile)) == layout.shape
        if is_transposed and tile[0] == tile[1]:
            is_transposed = row is not None and column is not None and row > column
        orders.append((1, 0) if is_transposed else None)
    return orders


@builds("iree_codegen.inner_tiled")
def _inner_tiled(site: Site) -> Evaluator:
    maps, orders = site["indexing_maps"] or (), site["permutations"] or [None] * 3
    distributed = parameter(site["semantics"], "distributed")
    counts = [len(site.op.operands["ins"]), len(site.op.results), len(maps), len(orders)]
    layouts, is_dealt = _layouts(site), distributed == "true"
    is_plain = all(each.is_projected_permutation for each in maps) and all(
        sorted(order) == list(range(len(order))) for order in orders if order
    )
    if counts != [2, 1, 3, 3] or not is_plain or distributed is None:
        raise CannotRun(f"{site.op.name} cannot be evaluated as it is written")
    loops = [each.selected for each in maps]
    if not is_dealt and not site["permutations"] and parameter(site["semantics"], "opaque") == "true":
        orders = _lost_orders(site, loops, layouts)
    operands = list(map(_Operand, loops, layouts, orders))

    def multiply(*values: Lanes) -> Lanes:
        tiles = (
            move(lambda data, each=each: each.tiles(data, is_dealt), value)
            for each, value in zip(operands, values, strict=True)
        )
        return move(lambda data: operands[2].like(data, values[2].shape, is_dealt), _contract(site, operands, *tiles))

    def whole(ins: list[Lanes], outs: list[Lanes]) -> list[Lanes]:
        return [reshaped(multiply(*(reshaped(each, (1, *each.shape)) for each in ins + outs)), outs[0].shape)]

    def dealt(ins: list[Any], outs: list[Any]) -> list[Any]:
        threads, lanes = meet(site, "wave"), layouts[2].lanes
        if threads.grid.wave_size != lanes or threads.grid.block_size % lanes:
            raise UndefinedBehaviour(f"{site['kind']} takes whole waves of {lanes} threads")
        if any(isinstance(each, Mixed) for each in ins + outs):
            raise UndefinedBehaviour("the threads give this operands of different shapes")
        return [stacked(threads, multiply(*(rows(each, threads) for each in ins + outs)))]

    return with_form(site, dealt, as_it_is) if is_dealt else with_form(site, whole, once_for_each_value)
