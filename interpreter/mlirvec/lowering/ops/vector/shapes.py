"""Lowerings of the `vector` ops that make, move and reshape lanes."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.dialects.vector import legacy, shapes
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import VectorType
from mlirvec.lowering.core.lanes import moved
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import Rows, regs, scalar
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, constant, i64, steps, vector_of
from mlirvec.lowering.llvm.indices import weighted_sum
from mlirvec.lowering.ops.shared.elementwise import evaluated_constant
from mlirvec.lowering.ops.shared.moves import move_lanes

_MOVERS = [row.name for row in (*shapes.ROWS, *legacy.ROWS) if Trait.MOVES_LANES in row.traits]
_POSITIONED = ("vector.extract", "vector.insert", "vector.extractelement", "vector.insertelement")


def _is_fixed(site: CodeSite, shape: Sequence[int], position: Sequence[Reg]) -> bool:
    """A constant that is out of range is undefined only if the op runs, so it counts as a run-time position."""
    is_known = all(constant_integer(use) is not None for use in site.op.operands["position"])
    return is_known and all(-1 <= (index.number or 0) < size for index, size in zip(position, shape, strict=False))


def _position(site: CodeSite, position: list[Rows] | Rows | None) -> list[Reg]:
    if isinstance(position, list):
        return site.mixed("static_position", position)
    return [site.code.resize(position.reg, "i64")] if position else []


def _matches(site: CodeSite, shape: Sequence[int], position: Sequence[Reg]) -> list[Reg]:
    """Says for each run of rows that the position may mean whether it does."""
    leading = shape[: min(len(position), len(shape) - 1)]
    strides = [i64(math.prod(leading[axis + 1 :])) for axis in range(len(leading))]
    run = weighted_sum(site.code, i64(0), position[: len(leading)], strides)
    return [site.code.compare("eq", run, number) for number in range(math.prod(leading))]


def _one_lane(shape: Sequence[int], position: Sequence[Reg]) -> tuple[int, int] | None:
    """The row and the lane in it, if a fixed position names one lane."""
    numbers = [-1 if index.number is None else index.number for index in position]
    if not shape or len(numbers) != len(shape) or -1 in numbers:
        return None
    return divmod(int(np.ravel_multi_index(numbers, shape)), shape[-1])


@lowers("vector.extract", "vector.extractelement")
def _extract(site: CodeSite, source: Rows, given: list[Rows] | Rows | None) -> Any:
    code, position = site.code, _position(site, given)
    if _is_fixed(site, source.shape, position):
        return move_lanes(site)
    matches = _matches(site, source.shape, position)
    each = len(source.rows) // len(matches)
    rows = list(source.rows[:each])
    for run, is_meant in enumerate(matches[1:], 1):
        rows = [code.select(is_meant, source.rows[run * each + place], row) for place, row in enumerate(rows)]
    part = Rows(source.shape[len(position) :], rows)
    if len(position) == len(source.shape):
        part = scalar(code.extract(rows[0], position[-1]))
    shape, is_scalar = site.shape(), not isinstance(site.op.type("result"), VectorType)
    return moved(code, part, lambda numbers: np.resize(numbers, shape), is_scalar)


@lowers("vector.insert", "vector.insertelement")
def _insert(site: CodeSite, source: Rows, destination: Rows, given: list[Rows] | Rows | None) -> Any:
    code, position = site.code, _position(site, given)
    if _is_fixed(site, destination.shape, position):
        if not (place := _one_lane(destination.shape, position)):
            return move_lanes(site)
        # A chain of these builds a vector, so one must not cost as much as all the lanes.
        (row, lane), rows = place, list(destination.rows)
        rows[row] = code.insert(rows[row], code.extract(source.reg, 0), lane)
        return Rows(destination.shape, rows)
    matches = _matches(site, destination.shape, position)
    each = len(destination.rows) // len(matches)
    if len(position) == len(destination.shape):
        changed = [code.insert(row, code.extract(source.reg, 0), position[-1]) for row in destination.rows]
    else:
        part = moved(code, source, lambda numbers: np.resize(numbers, destination.shape[len(position) :]))
        changed = list(part.rows) * len(matches)
    pairs = enumerate(zip(changed, destination.rows, strict=True))
    return Rows(destination.shape, [code.select(matches[place // each], new, old) for place, (new, old) in pairs])


@lowers("vector.bitcast")
def _bitcast(site: CodeSite, source: Rows) -> Rows:
    code = site.code

    def cast(like: Reg, row: Reg) -> Reg:
        if not (site.on_host and like.width == 1 and 1 < row.width < 8 and row.lanes):
            return code.bitcast(row, like)
        # LLVM's x86 back end miscompiles a bitcast from lanes of under a byte to single bits.
        lanes = range(like.lanes)
        repeated = code.shuffle(code.resize(row, "i8"), None, [lane // row.width for lane in lanes])
        shifts = vector_of([constant("i8", lane % row.width) for lane in lanes])
        return code.resize(code.binary("lshr", repeated, shifts), "i1")

    return site.poison().each(cast, source)


@lowers("vector.create_mask")
def _create_mask(site: CodeSite, operands: list[Rows]) -> Rows:
    code, shape, (*outer, last) = site.code, site.shape() or (1,), regs(operands)
    # Lanes are compared in 32 bits, which takes half the registers.
    bound = code.resize(code.intrinsic("smin", code.intrinsic("smax", last, 0), shape[-1]), "i32")
    row = code.compare("slt", steps(shape[-1], "i32"), code.splat(bound, shape[-1]))

    def inside(whole: Reg, place: tuple[Reg, int]) -> Reg:
        return code.select(code.compare("sgt", *place), whole, 0)

    rows = [reduce(inside, zip(outer, point, strict=True), row) for point in np.ndindex(shape[:-1])]
    return Rows(site.shape(), rows)


lowers("vector.vscale", "vector.step", "vector.constant_mask")(evaluated_constant)


lowers(*(name for name in _MOVERS if name.startswith("vector.") and name not in _POSITIONED))(move_lanes)
