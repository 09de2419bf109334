"""Lowerings of `spirv`. A struct is kept as its members, and so cannot cross a call or a branch."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.device_functions.table import BY_OP
from mlirvec.dialects.spirv.core import WITH_STAND_IN, stand_in
from mlirvec.dialects.spirv.device_functions import call_of
from mlirvec.dialects.spirv.types import members
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import DialectType
from mlirvec.lowering.core.registry import LOWERINGS, lowers
from mlirvec.lowering.core.representation import CannotLower, Rows, scalar
from mlirvec.lowering.core.scope import Scope
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.device_functions.calls import lower_builtin
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.ops.shared.control import yield_each
from mlirvec.numerics.lanes import Struct
from mlirvec.numerics.structs import part_of, with_part

_MAKERS = (*BY_OP, "spirv.CompositeConstruct", "spirv.CompositeExtract", "spirv.CompositeInsert")


def _lower_struct(site: CodeSite) -> None:
    op, values = site.op, site.scope.values
    if any(use.value not in values for use in op.uses()):
        raise CannotLower(f"{op.name} cannot be lowered as it is written")
    operands = [values[use.value] for use in op.uses()]
    if op.kind == "spirv.CompositeConstruct":
        values[op.results[0]] = Struct(members(op.type("result")), tuple(operands))
    else:
        values[op.results[0]] = LOWERINGS[op.kind](site, *operands)


def keep_structs_apart(scope: Scope, ops: Sequence[Operation]) -> None:
    for op in ops:
        if op.kind in _MAKERS and not op.broken and isinstance(op.type("result"), DialectType):
            scope.replacements[op] = _lower_struct


@lowers(*WITH_STAND_IN)
def _as_another_op(site: CodeSite, *operands: Any) -> Any:
    op = stand_in(site.op)
    return LOWERINGS[op.kind](CodeSite(op, site.scope), *operands)


@lowers(*BY_OP)
def _builtin(site: CodeSite, *operands: Rows) -> Any:
    result = site.op.type("result")
    is_struct = isinstance(result, DialectType)
    found = lower_builtin(site, call_of(site.op), operands, members(result) if is_struct else [result])
    assert found, site.op.name
    return Struct(members(result), tuple(found)) if is_struct else found[0]


@lowers("spirv.Bitcast")
def _bitcast(site: CodeSite, value: Rows) -> Reg:
    return site.code.bitcast(value.reg, site.poison().reg)


@lowers("spirv.CompositeConstruct")
def _construct(site: CodeSite, parts: list[Rows]) -> Reg:
    code = site.code
    return code.gather_lanes([code.extract(part.reg, lane) for part in parts for lane in range(part.reg.lanes or 1)])


@lowers("spirv.CompositeExtract")
def _extract(site: CodeSite, whole: Any) -> Any:
    return part_of(
        whole, site.op.type("source"), site["indices"], lambda v, lane: scalar(site.code.extract(v.reg, lane))
    )


@lowers("spirv.CompositeInsert")
def _insert(site: CodeSite, part: Any, whole: Any) -> Any:
    def with_lane(vector: Rows, lane: int, value: Rows) -> Rows:
        return Rows(vector.shape, [site.code.insert(vector.reg, value.reg, lane)])

    return with_part(whole, site.op.type("destination"), site["indices"], part, with_lane)


@lowers("spirv.VectorExtractDynamic")
def _extract_dynamic(site: CodeSite, vector: Rows, position: Rows) -> Reg:
    return site.code.extract(vector.reg, position.reg)


@lowers("spirv.VectorInsertDynamic")
def _insert_dynamic(site: CodeSite, vector: Rows, value: Rows, position: Rows) -> Reg:
    return site.code.insert(vector.reg, value.reg, position.reg)


lowers("spirv.Return", "spirv.ReturnValue")(yield_each)
