"""Lowerings of `arith`."""

from typing import Any

from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import Rows
from mlirvec.lowering.core.scalars import as_single, combine, convert, fast_math, from_float, in_floats, to_float
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.ops.shared.elementwise import (
    elementwise,
    evaluated_constant,
    is_below_normal,
    refuse_rounding_mode,
    result_type,
    short_name,
)
from mlirvec.numerics import scalar_functions
from mlirvec.numerics.conversions import UNSIGNED_CASTS

_OPCODES = {
    "divsi": "sdiv", "divui": "udiv", "remsi": "srem", "remui": "urem", "shli": "shl", "shrsi": "ashr", "shrui": "lshr",
}  # fmt: skip


def _promises(site: CodeSite) -> str:
    properties = site.op.properties
    return " ".join(
        sorted(set(properties.get("overflowFlags", ())) - {"none"}) + ["exact"] * bool(properties.get("isExact"))
    )


lowers("arith.constant")(evaluated_constant)


@elementwise(*(f"arith.{name}" for name in scalar_functions.NAMES))
def _binary(site: CodeSite, lhs: Reg, rhs: Reg) -> Reg:
    refuse_rounding_mode(site)
    return combine(site, short_name(site), result_type(site), lhs, rhs, fast_math(site) or _promises(site))


@elementwise(*(f"arith.{name}" for name in _OPCODES))
def _division_or_shift(site: CodeSite, lhs: Reg, rhs: Reg) -> Reg:
    if short_name(site) == "remsi" and site.on_host:
        # The lowest number over -1 leaves 0, but x86 traps on it.
        rhs = site.code.select(site.code.compare("ne", rhs, -1), rhs, 1)
    return site.code.binary(f"{_OPCODES[short_name(site)]} {_promises(site)}".strip(), lhs, rhs)


@elementwise("arith.ceildivsi", "arith.ceildivui", "arith.floordivsi")
def _rounded_division(site: CodeSite, lhs: Reg, rhs: Reg) -> Reg:
    code, name = site.code, short_name(site)
    rounds_up, signed = name.startswith("ceil"), name.endswith("si")
    quotient = code.binary("sdiv" if signed else "udiv", lhs, rhs)
    moves = code.compare("ne", code.binary("mul", quotient, rhs), lhs)
    if signed:
        moves = code.binary("and", moves, code.compare("sge" if rounds_up else "slt", code.binary("xor", lhs, rhs), 0))
    return code.binary("add" if rounds_up else "sub", quotient, code.resize(moves, lhs.element))


@elementwise("arith.addui_extended", "arith.subui_extended")
def _with_carry(site: CodeSite, lhs: Reg, rhs: Reg) -> tuple[Reg, Reg]:
    opcode = short_name(site)[:3]
    result = site.code.binary(opcode, lhs, rhs)
    return result, site.code.compare("ult", *((result, lhs) if opcode == "add" else (lhs, rhs)))


@elementwise("arith.mulsi_extended", "arith.mului_extended")
def _whole_product(site: CodeSite, lhs: Reg, rhs: Reg) -> tuple[Reg, Reg]:
    code, signed = site.code, short_name(site).startswith("mulsi")
    whole = code.binary("mul", *(code.resize(side, f"i{2 * lhs.width}", signed) for side in (lhs, rhs)))
    return code.resize(whole, lhs.element), code.resize(code.binary("lshr", whole, lhs.width), lhs.element)


@elementwise("arith.cmpi", "arith.cmpf")
def _compare(site: CodeSite, lhs: Reg, rhs: Reg) -> Reg:
    predicate = f"{fast_math(site)} {site.op.properties.get('predicate') or site['pred']}".strip()
    return site.code.compare(predicate, *(to_float(site, side, site.op.type("lhs")) for side in (lhs, rhs)))


@lowers("arith.select")
def _select(site: CodeSite, condition: Rows, lhs: Any, rhs: Any) -> Any:
    if condition.rows[0].lanes:
        return condition.each(site.code.select, lhs, rhs)
    pairs = zip(*(site.types.flatten([side], site.result_types) for side in (lhs, rhs)), strict=True)
    chosen = [site.code.select(condition.reg, *pair) for pair in pairs]
    return site.types.assemble(site.code, chosen, site.result_types)[0]


@elementwise("arith.negf")
def _negate(site: CodeSite, operand: Reg) -> Reg:
    return in_floats(site, result_type(site), lambda x: site.code.emit(x, f"fneg {fast_math(site)} {x}"), operand)


@elementwise("arith.flush_denormals")
def _flush_denormals(site: CodeSite, operand: Reg) -> Reg:
    def flush(number: Reg) -> Reg:
        zero = site.code.intrinsic("copysign", number.filled(0), number)
        return site.code.select(is_below_normal(site, number, result_type(site)), zero, number)

    return in_floats(site, result_type(site), flush, operand)


@elementwise(
    "arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui", "arith.sitofp",
    "arith.uitofp", "arith.fptosi", "arith.fptoui", "arith.extf", "arith.truncf", "arith.convertf",
)  # fmt: skip
def _convert(site: CodeSite, source: Reg) -> Reg:
    signed, mode = short_name(site) not in UNSIGNED_CASTS, site.op.properties.get("roundingmode")
    return convert(site, source, site.op.type("source"), result_type(site), signed, mode)


@elementwise("arith.bitcast")
def _bitcast(site: CodeSite, source: Reg) -> Reg:
    return site.code.cast("bitcast", source, site.types.element(result_type(site)))


@elementwise("arith.scaling_extf", "arith.scaling_truncf")
def _scaling(site: CodeSite, source: Reg, scale: Reg) -> Reg:
    code = site.code
    number, factor = (
        code.cast("fpext", as_single(site, value, site.op.type(group)), "double")
        for value, group in ((source, "source"), (scale, "scale"))
    )
    # Only the exponent of a scale counts, and the lowest is -127.
    power = code.cast("bitcast", code.binary("and", code.cast("bitcast", factor, "i64"), 0x7FF << 52), "double")
    power = code.select(code.compare("one", power, 0), power, 2.0**-127)
    power = code.select(code.compare("one", power, float("inf")), power, float("nan"))
    scaled = code.binary("fmul" if short_name(site) == "scaling_extf" else "fdiv", number, power)
    return from_float(site, scaled, result_type(site), site.op.properties.get("roundingmode"))
