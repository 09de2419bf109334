"""Lowerings of `arith` and `index`."""

from collections.abc import Callable
from typing import Any

from mlirvec.dialects.index import COUNTERPARTS
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.ir.types import Type, element_of
from mlirvec.lowering.core.constants import constant_rows
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.scalars import as_single, combine, convert, fast_math, from_float, in_floats, to_float
from mlirvec.lowering.core.site import Site, lowers
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.llvm.small_floats import format_named
from mlirvec.numerics import scalar_functions
from mlirvec.numerics.conversions import UNSIGNED_CASTS
from mlirvec.numerics.floats import NEAREST_EVEN

RowLowering = Callable[..., Reg | tuple[Reg, ...]]

_OPCODES = {
    "divsi": "sdiv", "divui": "udiv", "remsi": "srem", "remui": "urem", "shli": "shl", "shrsi": "ashr", "shrui": "lshr",
}  # fmt: skip


def elementwise(*names: str) -> Callable[[RowLowering], RowLowering]:
    """Registers a function on single rows, for `arith` ops with their twins in `index`."""
    twins = [ours for ours, theirs in COUNTERPARTS.items() if theirs in names]

    def register(lower_row: RowLowering) -> RowLowering:
        @lowers(*names, *twins)
        def lower(site: Site, *operands: Rows) -> Any:
            if not all(isinstance(operand, Rows) for operand in operands):
                raise CannotLower(f"{site.op.name} of a memref cannot be lowered")
            model = site.types.poison(site.op.results[0].type)
            # Some operands may be scalars that stand for every lane.
            spread = [
                each.rows if each.rows[0].lanes else [site.code.splat(each.reg, model.rows[0].lanes)] * len(model.rows)
                for each in operands
            ]
            results: list[Any] = [lower_row(site, *rows) for rows in zip(*spread, strict=True)]
            if len(site.op.results) == 1:
                return Rows(model.shape, results)
            return [Rows(model.shape, rows) for rows in zip(*results, strict=True)]

        return lower_row

    return register


def short_name(site: Site) -> str:
    return COUNTERPARTS.get(site.op.kind, site.op.kind).partition(".")[2]


def result_type(site: Site) -> Type:
    return site.op.results[0].type


def refuse_rounding_mode(site: Site) -> None:
    if (mode := site.op.properties.get("roundingmode")) not in (None, NEAREST_EVEN):
        raise CannotLower(f"{site.op.name} cannot be lowered in the rounding mode {mode}")


def _promises(site: Site) -> str:
    properties = site.op.properties
    return " ".join(
        sorted(set(properties.get("overflowFlags", ())) - {"none"}) + ["exact"] * bool(properties.get("isExact"))
    )


@lowers(
    "arith.constant", "index.constant", "index.bool.constant", "index.sizeof", "vector.vscale", "vector.step",
    "vector.constant_mask",
)  # fmt: skip
def _constant(site: Site) -> Rows:
    return constant_rows(site.types, BUILDERS[site.op.kind](site.interpreted)(), result_type(site))


@lowers("ub.poison")
def _poison(site: Site) -> Any:
    return site.types.assemble(site.code, site.types.slots(site.result_types), site.result_types)[0]


@elementwise(*(f"arith.{name}" for name in scalar_functions.NAMES))
def _binary(site: Site, lhs: Reg, rhs: Reg) -> Reg:
    refuse_rounding_mode(site)
    return combine(site, short_name(site), result_type(site), lhs, rhs, fast_math(site) or _promises(site))


@elementwise(*(f"arith.{name}" for name in _OPCODES))
def _division_or_shift(site: Site, lhs: Reg, rhs: Reg) -> Reg:
    if short_name(site) == "remsi" and site.on_host:
        # The lowest number over -1 leaves 0, but x86 traps on it.
        rhs = site.code.select(site.code.compare("ne", rhs, -1), rhs, 1)
    return site.code.binary(f"{_OPCODES[short_name(site)]} {_promises(site)}".strip(), lhs, rhs)


@elementwise("arith.ceildivsi", "arith.ceildivui", "arith.floordivsi")
def _rounded_division(site: Site, lhs: Reg, rhs: Reg) -> Reg:
    code, name = site.code, short_name(site)
    rounds_up, signed = name.startswith("ceil"), name.endswith("si")
    quotient = code.binary("sdiv" if signed else "udiv", lhs, rhs)
    moves = code.compare("ne", code.binary("mul", quotient, rhs), lhs)
    if signed:
        moves = code.binary("and", moves, code.compare("sge" if rounds_up else "slt", code.binary("xor", lhs, rhs), 0))
    return code.binary("add" if rounds_up else "sub", quotient, code.resize(moves, lhs.element))


@elementwise("arith.addui_extended", "arith.subui_extended")
def _with_carry(site: Site, lhs: Reg, rhs: Reg) -> tuple[Reg, Reg]:
    opcode = short_name(site)[:3]
    result = site.code.binary(opcode, lhs, rhs)
    return result, site.code.compare("ult", *((result, lhs) if opcode == "add" else (lhs, rhs)))


@elementwise("arith.mulsi_extended", "arith.mului_extended")
def _whole_product(site: Site, lhs: Reg, rhs: Reg) -> tuple[Reg, Reg]:
    code, signed = site.code, short_name(site).startswith("mulsi")
    whole = code.binary("mul", *(code.resize(side, f"i{2 * lhs.width}", signed) for side in (lhs, rhs)))
    return code.resize(whole, lhs.element), code.resize(code.binary("lshr", whole, lhs.width), lhs.element)


@elementwise("arith.cmpi", "arith.cmpf")
def _compare(site: Site, lhs: Reg, rhs: Reg) -> Reg:
    predicate = f"{fast_math(site)} {site.op.properties.get('predicate') or site['pred']}".strip()
    return site.code.compare(predicate, *(to_float(site, side, site.op.type("lhs")) for side in (lhs, rhs)))


@lowers("arith.select")
def _select(site: Site, condition: Rows, lhs: Any, rhs: Any) -> Any:
    if condition.rows[0].lanes:
        return condition.each(site.code.select, lhs, rhs)
    pairs = zip(*(site.types.flatten([side], site.result_types) for side in (lhs, rhs)), strict=True)
    chosen = [site.code.select(condition.reg, *pair) for pair in pairs]
    return site.types.assemble(site.code, chosen, site.result_types)[0]


@elementwise("arith.negf")
def _negate(site: Site, operand: Reg) -> Reg:
    return in_floats(site, result_type(site), lambda x: site.code.emit(x, f"fneg {fast_math(site)} {x}"), operand)


@elementwise("arith.flush_denormals")
def _flush_denormals(site: Site, operand: Reg) -> Reg:
    def flush(number: Reg) -> Reg:
        zero = site.code.intrinsic("copysign", number.filled(0), number)
        return site.code.select(is_below_normal(site, number, result_type(site)), zero, number)

    return in_floats(site, result_type(site), flush, operand)


def is_below_normal(site: Site, number: Reg, type_: Type) -> Reg:
    small = format_named(str(element_of(type_)))
    return site.code.compare("olt", site.code.intrinsic("fabs", number), 2.0 ** ((small.suffix != "FNU") - small.bias))


@elementwise(
    "arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui", "arith.sitofp",
    "arith.uitofp", "arith.fptosi", "arith.fptoui", "arith.extf", "arith.truncf", "arith.convertf",
)  # fmt: skip
def _convert(site: Site, source: Reg) -> Reg:
    signed, mode = short_name(site) not in UNSIGNED_CASTS, site.op.properties.get("roundingmode")
    return convert(site, source, site.op.type("source"), result_type(site), signed, mode)


@elementwise("arith.bitcast")
def _bitcast(site: Site, source: Reg) -> Reg:
    return site.code.cast("bitcast", source, site.types.element(result_type(site)))


@elementwise("arith.scaling_extf", "arith.scaling_truncf")
def _scaling(site: Site, source: Reg, scale: Reg) -> Reg:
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
