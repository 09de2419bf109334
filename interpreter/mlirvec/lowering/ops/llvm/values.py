"""Lowerings of constants, and of the ops on vectors, structs and arrays."""

from typing import Any

from mlirvec.dialects.llvm.types import ArrayType, StructType, part_of
from mlirvec.dialects.llvm.vectors import PREDICATED, REDUCTIONS, stand_in
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.interpreter.ops.llvm.pointers import to_parts
from mlirvec.ir.types import Type
from mlirvec.lowering.core.constants import constant_rows
from mlirvec.lowering.core.registry import LOWERINGS, lowers
from mlirvec.lowering.core.representation import Rows
from mlirvec.lowering.core.scalars import neutral_element
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, steps
from mlirvec.lowering.ops.llvm.arithmetic import flags_of
from mlirvec.lowering.ops.shared.elementwise import evaluated_constant
from mlirvec.lowering.ops.shared.moves import move_lanes
from mlirvec.numerics.lanes import Struct

_BLANKS = {"llvm.mlir.poison": "poison", "llvm.mlir.undef": "undef", "llvm.mlir.zero": "zeroinitializer"}


def from_slots(site: CodeSite, slots: list[Reg]) -> Any:
    """The op's result."""
    return site.types.assemble(site.code, slots, site.result_types)[0]


def _constant(site: CodeSite, value: Any, type_: Type) -> Any:
    if not isinstance(type_, ArrayType | StructType):
        return constant_rows(site.types, value, type_)
    parts = to_parts(value)
    types = tuple(part_of(type_, index) for index in range(len(parts)))
    return Struct(types, tuple(_constant(site, *each) for each in zip(parts, types, strict=True)))


@lowers("llvm.mlir.constant")
def _written_out(site: CodeSite) -> Any:
    return _constant(site, BUILDERS[site.op.kind](site.interpreted)(), site.op.type("result"))


@lowers(*_BLANKS)
def _blank(site: CodeSite) -> Any:
    return from_slots(site, [slot._replace(name=_BLANKS[site.op.kind]) for slot in site.types.slots(site.result_types)])


@lowers("llvm.freeze")
def _freeze(site: CodeSite, value: Any) -> Any:
    return from_slots(
        site, [site.code.emit(each, f"freeze {each}") for each in site.types.flatten([value], site.result_types)]
    )


@lowers("llvm.extractvalue")
def _extract_part(site: CodeSite, whole: Any) -> Any:
    for index in site["position"]:
        whole = whole.parts[index]
    return whole


@lowers("llvm.insertvalue")
def _insert_part(site: CodeSite, whole: Struct, part: Any) -> Any:
    def replaced(whole: Any, position: tuple[int, ...]) -> Any:
        if not position:
            return part
        at = position[0]
        return Struct(whole.types, (*whole.parts[:at], replaced(whole.parts[at], position[1:]), *whole.parts[at + 1 :]))

    return replaced(whole, site["position"])


@lowers("llvm.extractelement")
def _extract_lane(site: CodeSite, vector: Rows, position: Rows) -> Reg:
    return site.code.extract(vector.reg, position.reg)


@lowers("llvm.insertelement")
def _insert_lane(site: CodeSite, vector: Rows, source: Rows, position: Rows) -> Reg:
    return site.code.insert(vector.reg, source.reg, position.reg)


@lowers("llvm.shufflevector")
def _shuffle(site: CodeSite, lhs: Rows, rhs: Rows) -> Reg:
    return site.code.shuffle(lhs.reg, rhs.reg, site["mask"] * (site.shape()[0] // len(site["mask"])))


@lowers("llvm.intr.vector.deinterleave2")
def _deinterleave(site: CodeSite, source: Rows) -> Any:
    return from_slots(
        site, [site.code.shuffle(source.reg, None, range(first, source.reg.lanes, 2)) for first in (0, 1)]
    )


lowers("llvm.intr.vector.extract", "llvm.intr.vector.insert", "llvm.intr.vector.interleave2")(move_lanes)
lowers("llvm.intr.vscale", "llvm.intr.stepvector")(evaluated_constant)


@lowers("llvm.intr.get.active.lane.mask")
def _lane_mask(site: CodeSite, base: Rows, limit: Rows) -> Reg:
    element = max(base.reg, limit.reg, key=lambda each: each.width).element
    bounds = (site.code.resize(each.reg, element) for each in (base, limit))
    return site.code.call("@llvm.get.active.lane.mask", site.poison().reg, *bounds)


def _as_vector_reduction(site: CodeSite, source: Rows, start: Rows | None) -> Any:
    op = stand_in(site.op)
    return LOWERINGS[op.kind](CodeSite(op, site.scope), source, start)


@lowers(*REDUCTIONS)
def _reduce(site: CodeSite, *operands: Rows) -> Any:
    if site.on_host:
        return _as_vector_reduction(site, operands[-1], operands[0] if operands[1:] else None)
    name = site.op.kind.replace("llvm.intr", "@llvm")
    return site.code.call(name, site.poison().reg, *(each.reg for each in operands), flags=flags_of(site))


@lowers(*PREDICATED)
def _reduce_some(site: CodeSite, start: Rows, source: Rows, mask: Rows, length: Rows) -> Any:
    """As LLVM expands it for a machine without such an instruction."""
    code, lanes = site.code, source.reg.lanes
    active = code.binary("and", mask.reg, code.compare("ult", steps(lanes, "i32"), code.splat(length.reg, lanes)))
    neutral = neutral_element(site, PREDICATED[site.op.kind], site.op.type("result"), lanes)
    return _as_vector_reduction(site, Rows(source.shape, [code.select(active, source.reg, neutral)]), start)
