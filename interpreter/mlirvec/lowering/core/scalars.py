"""Arithmetic and conversions on one row, for any element type. Elementwise ops, reductions and atomics share it."""

from collections.abc import Callable
from typing import Any

from mlirvec.ir.types import F32, FloatType, Type
from mlirvec.lowering.core import packed_floats
from mlirvec.lowering.core.constants import constant_scalars
from mlirvec.lowering.core.representation import CannotLower
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.llvm.small_floats import format_named, narrow, widen
from mlirvec.numerics.floats import NEAREST_EVEN
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.scalar_functions import neutral, op_name

_OPCODES = {
    "addi": "add", "subi": "sub", "muli": "mul", "andi": "and", "ori": "or", "xori": "xor",
    "addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "remf": "frem",
}  # fmt: skip
_INTRINSICS = {
    "maxsi": "smax", "minsi": "smin", "maxui": "umax", "minui": "umin",
    "maximumf": "maximum", "minimumf": "minimum", "maxnumf": "maxnum", "minnumf": "minnum",
    "maximumnumf": "maximumnum", "minimumnumf": "minimumnum",
}  # fmt: skip
# These order the two zeros, as the interpreter does.
_ON_HOST = {"maxnum": "maximumnum", "minnum": "minimumnum"}


def llvm_name(name: str) -> str:
    return _OPCODES.get(name) or _INTRINSICS[name]


def fast_math(site: CodeSite) -> str:
    """The op's flags. The host leaves them out, to compute what the interpreter does, and integers take none."""
    flags = set(site.op.properties.get("fastmath", ())) - {"none"}
    if site.on_host or not flags or not any(isinstance(scalar_of(use.type), FloatType) for use in site.op.uses()):
        return ""
    return " ".join(sorted(flags))


def to_float(site: CodeSite, value: Reg, type_: Type) -> Reg:
    """A float that is held as bits becomes an f32."""
    inner = scalar_of(type_)
    if value.is_float or not isinstance(inner, FloatType):
        return value
    if packed_floats.converts(site, inner.name):
        return packed_floats.unpack(site, value, inner.name)
    return widen(site.code, value, format_named(inner.name))


def from_float(site: CodeSite, number: Reg, type_: Type, mode: str | None = None) -> Reg:
    """Rounds one of LLVM's floats to any float type."""
    code, result, inner = site.code, number.of(site.types.element(type_)), scalar_of(type_)
    assert isinstance(inner, FloatType)
    if result.is_float and (result.width > number.width or result.element == number.element):
        return code.cast("fpext", number, result.element)
    number = code.cast("fpext", number, "float") if number.width < 32 else number
    if mode in (None, NEAREST_EVEN):
        if result.is_float:
            return code.cast("fptrunc", number, result.element)
        if number.element == "float" and packed_floats.converts(site, inner.name):
            return packed_floats.pack(site, number, inner.name)
    return code.bitcast(narrow(code, number, format_named(inner.name), mode), result)


def in_floats(site: CodeSite, type_: Type, compute: Callable[..., Reg], *operands: Reg) -> Reg:
    """f32 has over twice the digits of any smaller float, so one basic operation may round twice without harm."""
    return from_float(site, compute(*(to_float(site, operand, type_) for operand in operands)), type_)


def _to_odd(site: CodeSite, number: Reg, signed: bool) -> Reg:
    """An i64 that an f64 holds exactly, and that rounds to a smaller float as the number itself would."""
    code, spare = site.code, (1 << 12) - 1
    size = code.intrinsic("abs", number, Reg("i1", 0, "false")) if signed else number
    sticky = code.binary("add", code.binary("and", number, spare), spare)
    odd = code.binary("and", code.binary("or", number, sticky), ~spare)
    return code.select(code.compare("ult", size, 1 << 53), number, odd)


def convert(
    site: CodeSite, value: Reg, source: Type, target: Type, signed: bool = True, mode: str | None = None
) -> Reg:
    """Between any two element types, by value."""
    code, source, target = site.code, scalar_of(source), scalar_of(target)
    result, sign = value.of(site.types.element(target)), "s" if signed else "u"
    if source == target:
        return value
    if isinstance(source, FloatType):
        number = to_float(site, value, source)
        if isinstance(target, FloatType):
            return from_float(site, number, target, mode)
        return code.cast(f"fpto{sign}i", number, result.element)
    if not isinstance(target, FloatType):
        return code.resize(value, result.element, signed)
    if result.is_float:
        return code.cast(f"{sign}itofp", value, result.element)
    if value.width > 64:
        raise CannotLower(f"a conversion from {source} to {target} cannot be lowered")
    if value.width > 53:
        value = _to_odd(site, code.resize(value, "i64", signed), signed)
    return from_float(site, code.cast(f"{sign}itofp", value, "float" if value.width <= 24 else "double"), target)


def combine(site: CodeSite, kind: str, type_: Type, lhs: Reg, rhs: Reg, flags: str = "") -> Reg:
    """By an op of `arith` with two operands, or by a kind of reduction or atomic."""
    code, name = site.code, op_name(kind, format_of(type_))
    if name == "assign":
        return rhs

    def apply(a: Reg, b: Reg) -> Reg:
        if name in _OPCODES:
            return code.binary(f"{_OPCODES[name]} {flags}".strip(), a, b)
        intrinsic = _INTRINSICS[name]
        return code.intrinsic(_ON_HOST.get(intrinsic, intrinsic) if site.on_host else intrinsic, a, b, flags=flags)

    return in_floats(site, type_, apply, lhs, rhs) if name.endswith("f") else apply(lhs, rhs)


def neutral_element(site: CodeSite, kind: str, type_: Type, lanes: int = 0) -> Reg:
    (element,) = constant_scalars(site.types, neutral(kind, format_of(type_)), type_)
    return site.code.splat(element, lanes)


def fused_multiply_add(site: CodeSite, type_: Type, lhs: Reg, rhs: Reg, acc: Reg) -> Reg:
    code = site.code
    if lhs.is_float:
        return code.intrinsic("fma", lhs, rhs, acc, flags=fast_math(site))
    a, b, c = (code.cast("fpext", to_float(site, each, type_), "double") for each in (lhs, rhs, acc))
    # The product is exact. Knuth's two-sum gives the error of the sum, by which that is rounded to odd.
    exact = code.binary("fmul", a, b)
    total = code.binary("fadd", exact, c)
    from_c = code.binary("fsub", total, exact)
    lost = code.binary("fsub", exact, code.binary("fsub", total, from_c))
    error = code.binary("fadd", lost, code.binary("fsub", c, from_c))
    bits = code.cast("bitcast", total, "i64")
    overshot = code.binary("lshr", code.binary("xor", bits, code.cast("bitcast", error, "i64")), 63)
    odd = code.binary("or", code.binary("sub", bits, overshot), 1)
    return from_float(
        site, code.cast("bitcast", code.select(code.compare("one", error, 0), odd, bits), "double"), type_
    )


def lane_by_lane(site: CodeSite, compute: Callable[..., Any], *operands: Reg) -> Reg:
    """Computes each lane apart, for what has no vector form."""
    code, lanes = site.code, operands[0].lanes
    results = [compute(*(code.extract(operand, lane) for operand in operands)) for lane in range(lanes or 1)]
    return code.gather_lanes(results) if lanes else results[0]


def as_single(site: CodeSite, value: Reg, type_: Type) -> Reg:
    """An f32, unless it is an f64."""
    return value if value.element == "double" else convert(site, value, type_, F32)
