"""Lowerings of the `llvm` ops that work lane by lane."""

from typing import Any

from mlirvec.dialects.llvm.arithmetic import COUNTERPARTS, POISON_FLAGS, stand_in
from mlirvec.ir.operations import Value
from mlirvec.ir.types import element_of
from mlirvec.lowering.core.registry import LOWERINGS, lowers
from mlirvec.lowering.core.representation import Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, constant, i32, struct_of
from mlirvec.numerics.formats import floats_of
from mlirvec.numerics.lanes import Struct

# The back end would abort on these, and on the rough ones in f64, so they go to the device library.
_WITHOUT_INSTRUCTION = ("acos", "asin", "atan", "atan2", "cosh", "sinh", "tan", "tanh")
_ONLY_BELOW_F64 = ("exp", "exp2", "log", "log2", "log10", "sin", "cos", "pow", "powi")
_WORDS = {"isExact": "exact", "isDisjoint": "disjoint", "nonNeg": "nneg"}


def flags_of(site: CodeSite) -> str:
    get = site.op.properties.get
    words = [*get("fastmathFlags", ()), *get("overflowFlags", ()), *(word for key, word in _WORDS.items() if get(key))]
    return " ".join(sorted(words))


def _as(site: CodeSite, kind: str, *operands: Rows) -> Any:
    op = stand_in(site.op, kind)
    return LOWERINGS[op.kind](CodeSite(op, site.scope), *operands)


@lowers(*COUNTERPARTS)
def _instruction(site: CodeSite, *operands: Rows) -> Any:
    """The host takes the counterpart's code, which holds small floats as bits and rounds as the interpreter does."""
    code, name, result = site.code, site.op.kind.rpartition(".")[2], site.poison().reg
    if site.on_host or name in _WITHOUT_INSTRUCTION or (name in _ONLY_BELOW_F64 and result.width == 64):
        return _as(site, "", *operands)
    first, *others = (each.reg for each in operands)
    if site.op.kind.startswith("llvm.intr."):
        flag = [constant("i1", site[POISON_FLAGS[site.op.kind]])] if site.op.kind in POISON_FLAGS else []
        return code.call(f"@llvm.{name}", result, first, *others, *flag, flags=flags_of(site))
    opcode = f"{name} {flags_of(site)}".strip()
    if site.op.has("source"):
        return code.cast(name if first.width <= 8 else opcode, first, result.element)
    predicate = f" {site['predicate'].lstrip('_')}" if name.endswith("cmp") else ""
    return code.emit(result, f"{opcode}{predicate} {first}" + "".join(f", {each.name}" for each in others))


@lowers("llvm.select")
def _select(site: CodeSite, *operands: Any) -> Any:
    return _as(site, "arith.select", *operands)


@lowers("llvm.ptrtoint", "llvm.inttoptr", "llvm.addrspacecast")
def _cast_pointer(site: CodeSite, source: Rows) -> Reg:
    return site.code.cast(site.op.kind.removeprefix("llvm."), source.reg, site.poison().reg.element)


@lowers("llvm.bitcast")
def _bitcast(site: CodeSite, source: Rows) -> Reg:
    return site.code.bitcast(source.reg, site.poison().reg)


@lowers("llvm.intr.is.fpclass")
def _class_test(site: CodeSite, operand: Rows) -> Reg:
    name = floats_of(element_of(site.op.type("operand"))).name
    number = site.code.cast("bitcast", operand.reg, {"f16": "half", "bf16": "bfloat"}.get(name, operand.reg.element))
    return site.code.call("@llvm.is.fpclass", site.poison().reg, number, i32(site["bit"] & 0x3FF))


@lowers("llvm.intr.sincos")
def _sincos(site: CodeSite, operand: Rows) -> Struct:
    op, type_ = stand_in(site.op, "math.sincos"), site.op.type("operand")
    op.results = [Value("", op.span, type_)] * 2
    return Struct((type_, type_), tuple(LOWERINGS[op.kind](CodeSite(op, site.scope), operand)))


@lowers("llvm.intr.uadd.with.overflow")
def _add_with_carry(site: CodeSite, lhs: Rows, rhs: Rows) -> Any:
    code, slots = site.code, site.types.slots(site.result_types)
    pair = code.call("@llvm.uadd.with.overflow", struct_of(slots), lhs.reg, rhs.reg)
    return site.types.assemble(code, code.members(pair, slots), site.result_types)[0]
