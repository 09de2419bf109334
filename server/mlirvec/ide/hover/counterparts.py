"""What OpenCL C and GLSL have for an op of `vector`, `arith` or `math`, and where that is not quite the same."""

from dataclasses import dataclass

from mlirvec.ir.operations import Operation
from mlirvec.ir.types import FloatType, VectorType


@dataclass(frozen=True, slots=True)
class Counterpart:
    opencl: str
    glsl: str
    warning: str = ""


_SHIFT = (
    "A count of the width or more gives poison here, and an undefined value in GLSL. OpenCL C takes the count modulo"
    " the width, and widens a scalar `char` or `short` to `int` first."
)
_DIVISION = "Dividing by zero is undefined behaviour here. OpenCL C and GLSL only leave the value open."
_NEGATIVE_REMAINDER = f"{_DIVISION} GLSL's `%` is also undefined for a negative operand."
_KEEPS_NAN = (
    "This op gives NaN if an operand is NaN, and orders -0 below +0. OpenCL C's `f{0}` gives the other operand, and"
    " `{0}` is undefined for NaN in both languages."
)
_DROPS_NAN = "Like this op, `f{0}` gives the other operand for a NaN. `{0}` is undefined for NaN in both languages."
_OUT_OF_RANGE = (
    "NaN or a number that does not fit gives poison here. OpenCL C leaves that to the device, unless you use"
    " `convert_T_sat`, which clamps and turns NaN into 0. GLSL leaves it undefined."
)
_TRUTH = "OpenCL C gives integers: true is 1 for a scalar, but -1 in a vector."
_OPERATORS = {
    "addi": "+", "addf": "+", "subi": "-", "subf": "-", "muli": "*", "mulf": "*", "andi": "&", "ori": "|", "xori": "^",
}  # fmt: skip
_IN_BOTH = ("asinh", "atan", "ceil", "cos", "cosh", "exp", "exp2", "floor", "sin", "sinh", "tan", "tanh", "trunc")
_DOMAINS = {
    "acos": "beyond ±1", "asin": "beyond ±1", "acosh": "below 1", "atanh": "from ±1 on", "sqrt": "below 0",
    "log": "from 0 down", "log2": "from 0 down",
}  # fmt: skip
_OPENCL_ONLY = ("cbrt", "erf", "erfc", "expm1", "log10", "log1p")

_BY_OP = {
    **{f"arith.{name}": Counterpart(f"x {sign} y", f"x {sign} y") for name, sign in _OPERATORS.items()},
    "arith.negf": Counterpart("-x", "-x"),
    "arith.divf": Counterpart("x / y", "x / y", "This op rounds correctly. In both, a float may be off by 2.5 ulp."),
    "arith.divsi": Counterpart("x / y", "x / y", _DIVISION),
    "arith.divui": Counterpart("x / y", "x / y", _DIVISION),
    "arith.remsi": Counterpart("x % y", "x % y", _NEGATIVE_REMAINDER),
    "arith.remui": Counterpart("x % y", "x % y", _DIVISION),
    "arith.remf": Counterpart(
        "fmod(x, y)", "mod(x, y)", "This op and `fmod` give the sign of x. GLSL's `mod` gives the sign of y."
    ),
    "arith.shli": Counterpart("x << n", "x << n", _SHIFT),
    "arith.shrsi": Counterpart("x >> n", "x >> n", _SHIFT),
    "arith.shrui": Counterpart("x >> n", "x >> n", _SHIFT),
    **{
        f"arith.{name}{kind}": Counterpart(f"{'f' * bool(warning)}{name}(x, y)", f"{name}(x, y)", warning.format(name))
        for name in ("min", "max")
        for kind, warning in (("si", ""), ("ui", ""), ("imumf", _KEEPS_NAN), ("numf", _DROPS_NAN))
    },
    "arith.mulsi_extended": Counterpart("x * y, mul_hi(x, y)", "imulExtended(x, y, high, low)"),
    "arith.mului_extended": Counterpart("x * y, mul_hi(x, y)", "umulExtended(x, y, high, low)"),
    "arith.addui_extended": Counterpart("", "uaddCarry(x, y, carry)"),
    "arith.select": Counterpart(
        "select(otherwise, chosen, c)", "mix(otherwise, chosen, c)",
        "Both take the operands in the reverse order. In a vector, `select` looks only at the top bit of c.",
    ),
    "arith.fptosi": Counterpart("convert_T(x)", "T(x)", _OUT_OF_RANGE),
    "arith.fptoui": Counterpart("convert_T(x)", "T(x)", _OUT_OF_RANGE),
    **{
        f"arith.{name}": Counterpart("convert_T(x)", "T(x)")
        for name in ("extsi", "extui", "trunci", "sitofp", "uitofp", "extf", "truncf")
    },
    "arith.bitcast": Counterpart("as_T(x)", "floatBitsToInt(x), intBitsToFloat(x)"),
    **{f"math.{name}": Counterpart(f"{name}(x)", f"{name}(x)") for name in _IN_BOTH},
    **{
        f"math.{name}": Counterpart(
            f"{name}(x)", f"{name}(x)", f"GLSL's is undefined {where}, where the others give NaN or an infinity."
        )
        for name, where in _DOMAINS.items()
    },
    **{f"math.{name}": Counterpart(f"{name}(x)", "") for name in _OPENCL_ONLY},
    "math.absf": Counterpart("fabs(x)", "abs(x)"),
    "math.absi": Counterpart("abs(x)", "abs(x)", "OpenCL C's result is unsigned, so the most negative number fits."),
    "math.atan2": Counterpart("atan2(y, x)", "atan(y, x)", "GLSL's is undefined if both are zero."),
    "math.clampf": Counterpart(
        "clamp(x, low, high)", "clamp(x, low, high)",
        "A NaN stays NaN here. OpenCL C turns it into low, and GLSL leaves it undefined.",
    ),
    "math.copysign": Counterpart("copysign(x, y)", ""),
    "math.ctlz": Counterpart("clz(x)", "31 - findMSB(x)", "`findMSB` needs an unsigned x for this."),
    "math.cttz": Counterpart("ctz(x)", "findLSB(x)", "For 0, `findLSB` gives -1, and the others give the width."),
    "math.ctpop": Counterpart("popcount(x)", "bitCount(x)"),
    "math.fma": Counterpart("fma(a, b, c)", "fma(a, b, c)", "GLSL's `fma` and OpenCL C's `mad` may round twice."),
    "math.fpowi": Counterpart("pown(x, n)", ""),
    "math.isfinite": Counterpart("isfinite(x)", "", _TRUTH),
    "math.isnormal": Counterpart("isnormal(x)", "", _TRUTH),
    "math.isinf": Counterpart("isinf(x)", "isinf(x)", _TRUTH),
    "math.isnan": Counterpart("isnan(x)", "isnan(x)", _TRUTH),
    "math.powf": Counterpart("pow(x, y)", "pow(x, y)", "GLSL's is undefined for a negative x, even if y is whole."),
    "math.round": Counterpart("round(x)", "round(x)", "GLSL's may send a half either way."),
    "math.roundeven": Counterpart("rint(x)", "roundEven(x)"),
    "math.rsqrt": Counterpart("rsqrt(x)", "inversesqrt(x)", "GLSL's is undefined from 0 down."),
    "math.sincos": Counterpart("sincos(x, &cosine)", "sin(x), cos(x)"),
    "vector.bitcast": Counterpart("as_T(x)", "", "OpenCL C leaves the result to the device if the lane count changes."),
    "vector.broadcast": Counterpart("(T)(x)", "T(x)"),
    "vector.from_elements": Counterpart("(T)(x, y, …)", "T(x, y, …)"),
    "vector.extract": Counterpart("v.s0", "v[i]"),
    "vector.insert": Counterpart("v.s0 = x", "v[i] = x"),
    "vector.deinterleave": Counterpart("v.even, v.odd", "v.xz, v.yw"),
    "vector.shuffle": Counterpart(
        "shuffle2(x, y, mask)", "T(x.zy, y.w)",
        "-1 gives a poison lane here. `shuffle2` takes its mask modulo the lanes, and needs x and y of one type.",
    ),
    "vector.load": Counterpart("vloadN(0, p + i)", "", "The first operand of `vloadN` counts in whole vectors."),
    "vector.store": Counterpart("vstoreN(v, 0, p + i)", "", "The offset of `vstoreN` counts in whole vectors."),
}  # fmt: skip
_BY_OP["vector.fma"] = _BY_OP["math.fma"]

_ORDERS = {
    "eq": ("==", "isequal", "equal"), "ne": ("!=", "isnotequal", "notEqual"), "lt": ("<", "isless", "lessThan"),
    "le": ("<=", "islessequal", "lessThanEqual"), "gt": (">", "isgreater", "greaterThan"),
    "ge": (">=", "isgreaterequal", "greaterThanEqual"),
}  # fmt: skip
_FLOAT_TESTS = {"one": "islessgreater", "ord": "isordered", "uno": "isunordered"}
_DOT = Counterpart("dot(x, y)", "dot(x, y)", "Both stop at 4 lanes, and a device may add in any order.")


def _comparison(op: Operation) -> Counterpart | None:
    predicate, is_float = op["predicate"], op.kind == "arith.cmpf"
    if is_float and predicate in _FLOAT_TESTS:
        return Counterpart(f"{_FLOAT_TESTS[predicate]}(x, y)", "", _TRUTH)
    if is_float and predicate != "une" and not predicate.startswith("o"):
        return None
    sign, opencl, glsl = _ORDERS[predicate[-2:]]
    infix = f"x {sign} y"
    by_lane = f"{glsl}(x, y)" if isinstance(op.type("lhs"), VectorType) else infix
    return Counterpart(f"{opencl}(x, y)" if is_float else infix, by_lane, _TRUTH)


def _reduction(op: Operation) -> Counterpart | None:
    element, source = op.results[0].type, op.uses()[0].value
    if str(element) == "i1" and (name := {"and": "all", "or": "any"}.get(op["kind"])):
        return Counterpart(f"{name}(x)", f"{name}(x)", "OpenCL C looks at the top bit of each integer lane.")
    sums_products = op["kind"] == "add" and source and source.op and source.op.kind == "arith.mulf"
    return _DOT if sums_products else None


def counterpart(op: Operation) -> Counterpart | None:
    if op.broken or not op.row:
        return None
    if op.kind in ("arith.cmpi", "arith.cmpf"):
        return _comparison(op)
    if op.kind == "vector.reduction":
        return _reduction(op)
    if op.kind == "vector.contract":
        is_dot = op.vector("lhs").rank == 1 and isinstance(op.results[0].type, FloatType) and op["kind"] == "add"
        return _DOT if is_dot else None
    return _BY_OP.get(op.kind)
