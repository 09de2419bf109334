"""Lowerings of `math`: to instructions where the machine has them, and else to its library."""

from mlirvec.lowering.core.library import call_library
from mlirvec.lowering.core.scalars import (
    as_single,
    combine,
    fast_math,
    from_float,
    fused_multiply_add,
    in_floats,
    to_float,
)
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.ops.shared.elementwise import (
    elementwise,
    is_below_normal,
    refuse_rounding_mode,
    result_type,
    short_name,
)

_EXACT = {
    "absf": "fabs", "copysign": "copysign", "ceil": "ceil", "floor": "floor", "round": "round",
    "roundeven": "roundeven", "trunc": "trunc", "sqrt": "sqrt",
}  # fmt: skip
_LIBRARY = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "atan2",
    "cbrt",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log10",
    "log1p",
    "log2",
    "powf",
    "sin",
    "sinh",
    "tan",
    "tanh",
]
# The AMDGPU back end has accurate sequences for these below f64, and rough ones for the rest.
_EXPANDED, _APPROXIMATED = ("exp", "exp2", "log", "log2", "log10"), ("sin", "cos")
_FALSE = Reg("i1", 0, "false")


def _working(site: CodeSite, operand: Reg) -> Reg:
    """The host computes in f64 and rounds once, as the interpreter does."""
    if operand.element == "half":
        return operand
    number = as_single(site, operand, result_type(site))
    return site.code.cast("fpext", number, "double") if site.on_host else number


def _function_named(site: CodeSite, name: str, *operands: Reg) -> Reg:
    numbers, flags = [_working(site, operand) for operand in operands], fast_math(site)
    may_approximate = name in _APPROXIMATED and not {"afn", "fast"}.isdisjoint(flags.split())
    if numbers[0].width < 64 and (name in _EXPANDED or may_approximate):
        return from_float(site, site.code.intrinsic(name, *numbers, flags=flags), result_type(site))
    return from_float(site, call_library(site, "pow" if name == "powf" else name, *numbers), result_type(site))


@elementwise(*(f"math.{name}" for name in _LIBRARY))
def _function(site: CodeSite, *operands: Reg) -> Reg:
    return _function_named(site, short_name(site), *operands)


@elementwise("math.sincos")
def _sincos(site: CodeSite, operand: Reg) -> tuple[Reg, Reg]:
    return _function_named(site, "sin", operand), _function_named(site, "cos", operand)


@elementwise(*(f"math.{name}" for name in _EXACT))
def _exact(site: CodeSite, *operands: Reg) -> Reg:
    def apply(*numbers: Reg) -> Reg:
        return site.code.intrinsic(_EXACT[short_name(site)], *numbers, flags=fast_math(site))

    return in_floats(site, result_type(site), apply, *operands)


@elementwise("math.rsqrt")
def _rsqrt(site: CodeSite, operand: Reg) -> Reg:
    code, number, flags = site.code, _working(site, operand), fast_math(site)
    root = code.intrinsic("sqrt", number, flags=flags)
    return from_float(site, code.binary(f"fdiv {flags}".strip(), number.filled(1), root), result_type(site))


@elementwise("math.fma")
def _fma(site: CodeSite, lhs: Reg, rhs: Reg, acc: Reg) -> Reg:
    refuse_rounding_mode(site)
    return fused_multiply_add(site, result_type(site), lhs, rhs, acc)


@elementwise("math.clampf")
def _clamp(site: CodeSite, operand: Reg, low: Reg, high: Reg) -> Reg:
    type_, flags = result_type(site), fast_math(site)
    return combine(site, "maximumf", type_, combine(site, "minimumf", type_, operand, high, flags), low, flags)


@elementwise("math.fpowi")
def _fpowi(site: CodeSite, base: Reg, exponent: Reg) -> Reg:
    code, number = site.code, _working(site, base)
    if not site.on_host and exponent.width <= 32:
        return from_float(
            site, call_library(site, "pown", number, code.resize(exponent, "i32", True)), result_type(site)
        )
    # A huge exponent loses its last bit as a float, so the sign comes from the integer.
    size = call_library(site, "pow", code.intrinsic("fabs", number), code.cast("sitofp", exponent, number.element))
    signed = code.select(code.resize(exponent, "i1"), code.intrinsic("copysign", size, number), size)
    return from_float(site, signed, result_type(site))


@elementwise("math.isfinite", "math.isinf", "math.isnan", "math.isnormal")
def _classify(site: CodeSite, operand: Reg) -> Reg:
    code, name, type_ = site.code, short_name(site), site.op.type("operand")
    number = to_float(site, operand, type_)
    holds = code.compare(
        {"isinf": "oeq", "isnan": "uno"}.get(name, "one"), code.intrinsic("fabs", number), float("inf")
    )
    return code.select(is_below_normal(site, number, type_), holds.filled(0), holds) if name == "isnormal" else holds


@elementwise("math.absi", "math.ctlz", "math.cttz", "math.ctpop")
def _bits(site: CodeSite, operand: Reg) -> Reg:
    name = short_name(site)
    return site.code.intrinsic("abs" if name == "absi" else name, operand, *[_FALSE] * (name != "ctpop"))


@elementwise("math.ipowi")
def _ipowi(site: CodeSite, base: Reg, exponent: Reg) -> Reg:
    """Raises to the power by squaring, until no lane has a bit of its exponent left."""
    code = site.code
    header = code.label([base, base, exponent])
    code.jump(header, [base.filled(1), base, exponent])
    result, square, rest = code.begin(header)
    left = code.call("@llvm.vector.reduce.or", Reg(rest.element, 0), rest) if rest.lanes else rest
    inside, after = code.branch(code.compare("ne", left, 0))
    code.begin(inside)
    grown = code.select(code.resize(rest, "i1"), code.binary("mul", result, square), result)
    halved = code.binary("lshr", rest, 1) if rest.width > 1 else rest.filled(0)
    code.jump(header, [grown, code.binary("mul", square, square), halved])
    code.begin(after)
    # Only 1 and -1 survive a negative power, and for them the unsigned exponent has the same parity.
    is_unit = code.compare("eq", code.intrinsic("abs", base, _FALSE), 1)
    return code.select(code.binary("or", code.compare("sge", exponent, 0), is_unit), result, 0)
