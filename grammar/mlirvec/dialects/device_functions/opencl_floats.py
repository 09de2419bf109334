"""OpenCL C's functions of floats: math, common and geometric."""

from mlirvec.dialects.device_functions.formulas import smoothstep, step
from mlirvec.dialects.device_functions.overloads import FLOATS, INTEGERS, Form
from mlirvec.dialects.device_functions.rows import Builtin, Formula, numpy, section


def _floats(*patterns: str) -> list[Form]:
    return [Form(pattern, FLOATS) for pattern in patterns]


_UNARY, _BINARY, _TERNARY = _floats("TN -> TN"), _floats("TN, TN -> TN"), _floats("TN, TN, TN -> TN")
_WITH_SCALAR = _floats("TN, TN -> TN", "TN, T -> TN")
_WITH_INT = _floats("TN, intN -> TN")
_TWO_FLOATS, _FLOAT_AND_INT = _floats("TN, TN* -> TN"), _floats("TN, intN* -> TN")
_POINTS = (1, 2, 3, 4)


def _math(name: str, ulps: float | None, doc: str, formula: Formula | str = "", forms: list[Form] = _UNARY) -> Builtin:
    evaluate = numpy(formula or name) if isinstance(formula, str) else formula
    return Builtin(name, forms, doc, evaluate, ops=f"CL.{name}:f" * (name in _WITH_OP), ulps=ulps)


_WITH_OP = (
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "cos", "cosh", "erf", "exp", "fabs", "floor",
    "fma", "fmax", "fmin", "log", "mix", "pow", "rint", "round", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh",
)  # fmt: skip

_MATH = [
    _math("acos", 4, "The arc cosine.", "arccos"),
    _math("acosh", 4, "The inverse hyperbolic cosine.", "arccosh"),
    _math("acospi", 5, "acos(x) / π.", lambda k, x: k.arccos(x) / k.pi),
    _math("asin", 4, "The arc sine.", "arcsin"),
    _math("asinh", 4, "The inverse hyperbolic sine.", "arcsinh"),
    _math("asinpi", 5, "asin(x) / π.", lambda k, x: k.arcsin(x) / k.pi),
    _math("atan", 5, "The arc tangent.", "arctan"),
    _math("atan2", 6, "The angle of a point, given y first and then x.", "arctan2", _BINARY),
    _math("atan2pi", 6, "atan2(y, x) / π.", lambda k, y, x: k.arctan2(y, x) / k.pi, _BINARY),
    _math("atanh", 5, "The inverse hyperbolic tangent.", "arctanh"),
    _math("atanpi", 5, "atan(x) / π.", lambda k, x: k.arctan(x) / k.pi),
    _math("cbrt", 2, "The cube root."),
    _math("ceil", 0, "Rounds up to a whole number."),
    _math("copysign", 0, "The magnitude of x with the sign of y.", forms=_BINARY),
    _math("cos", 4, "The cosine."),
    _math("cosh", 4, "The hyperbolic cosine."),
    _math("cospi", 4, "cos(π x), exact at whole and half numbers."),
    _math("erf", 16, "The error function."),
    _math("erfc", 16, "One minus the error function."),
    _math("exp", 3, "e to the power of x."),
    _math("exp10", 3, "10 to the power of x.", lambda k, x: k.power(10.0, x)),
    _math("exp2", 3, "2 to the power of x."),
    _math("expm1", 3, "exp(x) - 1, accurate near zero."),
    _math("fabs", 0, "Clears the sign bit."),
    _math("fdim", 0, "x - y, or +0 if that is not positive.", lambda k, x, y: k.where(x <= y, 0.0, x - y), _BINARY),
    _math("floor", 0, "Rounds down to a whole number."),
    _math("fma", 0, "a * b + c, rounded once.", forms=_TERNARY),
    _math("fmax", 0, "The larger operand; a NaN loses to a number.", forms=_WITH_SCALAR),
    _math("fmin", 0, "The smaller operand; a NaN loses to a number.", forms=_WITH_SCALAR),
    _math("fmod", 0, "The remainder of x / y, with the sign of x.", forms=_BINARY),
    _math(
        "fract", 0, "x - floor(x), kept below 1. The pointer gets floor(x).",
        lambda k, x: (k.where(k.isinf(x) | (x == 0), k.copysign(0.0, x), k.minimum(x - k.floor(x), k.below_one)),
                      k.floor(x)),
        _TWO_FLOATS,
    ),
    _math("frexp", 0, "x scaled to a magnitude in [0.5, 1). The pointer gets the power of two.", forms=_FLOAT_AND_INT),
    _math("hypot", 4, "sqrt(x² + y²), without overflow on the way.", forms=_BINARY),
    _math(
        "ilogb", 0, "The exponent of x. As in clang's header, zero gives INT_MIN and NaN gives INT_MAX.",
        lambda k, x: k.select([x == 0, ~k.isfinite(x)], [-(2**31), 2**31 - 1], k.frexp(x)[1] - 1),
        _floats("TN -> intN"),
    ),
    _math("ldexp", 0, "x times 2 to the power of n.", forms=[*_WITH_INT, *_floats("TN, int -> TN")]),
    _math("lgamma", None, "The logarithm of the gamma function's magnitude."),
    _math(
        "lgamma_r", None, "lgamma(x). The pointer gets the sign of gamma(x), or 0 at a pole.",
        lambda k, x: (k.lgamma(x), k.sign_of_gamma(x)), _FLOAT_AND_INT,
    ),
    _math("log", 3, "The natural logarithm."),
    _math("log10", 3, "The logarithm to base 10."),
    _math("log1p", 2, "log(1 + x), accurate near zero."),
    _math("log2", 3, "The logarithm to base 2."),
    _math(
        "logb", 0, "The exponent of x, as a float.",
        lambda k, x: k.select([x == 0, ~k.isfinite(x)], [-k.inf, k.abs(x)], k.frexp(x)[1] - 1.0),
    ),
    _math("mad", None, "a * b + c, as fast as the device can, with any rounding. Here it is fused.", "fma", _TERNARY),
    _math(
        "maxmag", 0, "The operand of larger magnitude, or fmax of the two.",
        lambda k, x, y: k.select([k.abs(x) > k.abs(y), k.abs(y) > k.abs(x)], [x, y], k.fmax(x, y)), _BINARY,
    ),
    _math(
        "minmag", 0, "The operand of smaller magnitude, or fmin of the two.",
        lambda k, x, y: k.select([k.abs(x) < k.abs(y), k.abs(y) < k.abs(x)], [x, y], k.fmin(x, y)), _BINARY,
    ),
    _math("modf", 0, "The fraction of x, with its sign. The pointer gets the whole part.", forms=_TWO_FLOATS),
    _math("nan", 0, "A quiet NaN. Here the code is not kept in it.", lambda k, code: k.nan, _floats("UN -> TN")),
    _math("nextafter", 0, "The neighbour of x in the direction of y.", forms=_BINARY),
    _math("pow", 16, "x to the power of y.", "power", _BINARY),
    _math("pown", 16, "x to the power of an integer.", lambda k, x, n: k.power(x, n.astype(float)), _WITH_INT),
    _math("powr", 16, "exp(y log(x)): a power that is NaN for a negative x, and for 0⁰, ∞⁰ and 1^∞.", forms=_BINARY),
    _math(
        "remainder", 0, "x minus the nearest multiple of y; at a tie, the even one.",
        lambda k, x, y: k.remquo(x, y)[0], _BINARY,
    ),
    _math(
        "remquo", 0, "remainder(x, y). The pointer gets the sign and the low 7 bits of the quotient.",
        forms=_floats("TN, TN, intN* -> TN"),
    ),
    _math("rint", 0, "Rounds to the nearest whole number, halves to the even one."),
    _math("rootn", 16, "The nth root of x.", forms=_WITH_INT),
    _math("round", 0, "Rounds to the nearest whole number, halves away from zero.", "round_half_away"),
    _math("rsqrt", 2, "One over the square root.", lambda k, x: 1 / k.sqrt(x)),
    _math("sin", 4, "The sine."),
    _math("sincos", 4, "The sine. The pointer gets the cosine.", lambda k, x: (k.sin(x), k.cos(x)), _TWO_FLOATS),
    _math("sinh", 4, "The hyperbolic sine."),
    _math("sinpi", 4, "sin(π x), exact at whole and half numbers."),
    _math("sqrt", 3, "The square root."),
    _math("tan", 5, "The tangent."),
    _math("tanh", 5, "The hyperbolic tangent."),
    _math("tanpi", 6, "tan(π x), exact at whole and half numbers.", lambda k, x: k.sinpi(x) / k.cospi(x)),
    _math("tgamma", 16, "The gamma function."),
    _math("trunc", 0, "Rounds towards zero to a whole number."),
]  # fmt: skip

_WITH_FAST_FORMS = ("cos", "exp", "exp10", "exp2", "log", "log10", "log2", "powr", "rsqrt", "sin", "sqrt", "tan")
_APPROXIMATED = [
    *(row for row in _MATH if row.name in _WITH_FAST_FORMS),
    _math("divide", None, "x / y.", forms=_BINARY),
    _math("recip", None, "1 / x.", "reciprocal"),
]


def _approximation(prefix: str, ulps: int | None, doc: str, row: Builtin) -> Builtin:
    name, forms, exact = f"{prefix}_{row.name}", [Form(row.forms[0].pattern, ("float",))], row.formula
    assert exact
    if name in ("half_cos", "half_sin", "half_tan"):
        doc = f"{row.doc} {doc} Undefined beyond ±65536."
        return Builtin(name, forms, doc, lambda k, x: k.provided(~(k.abs(x) > 2**16), exact(k, x)), ulps=ulps)
    return Builtin(name, forms, f"{row.doc} {doc}", exact, ulps=ulps)


_COMMON = [
    Builtin(
        "clamp", [Form(pattern, INTEGERS + FLOATS) for pattern in ("TN, TN, TN -> TN", "TN, T, T -> TN")],
        "x, held between low and high. Undefined if low > high.",
        lambda k, x, low, high: k.provided(~(low > high), k.fmin(k.fmax(x, low), high)), ulps=0,
    ),
    _math("degrees", 2, "From radians to degrees."),
    _math(
        "max", 0, "The larger operand. Undefined for infinity and NaN, which fmax takes.",
        lambda k, x, y: k.provided(k.isfinite(x) & k.isfinite(y), k.where(x < y, y, x)), _WITH_SCALAR,
    ),
    _math(
        "min", 0, "The smaller operand. Undefined for infinity and NaN, which fmin takes.",
        lambda k, x, y: k.provided(k.isfinite(x) & k.isfinite(y), k.where(y < x, y, x)), _WITH_SCALAR,
    ),
    _math(
        "mix", None, "x + (y - x) * a. Undefined unless a is from 0 to 1.",
        lambda k, x, y, a: k.provided((a >= 0) & (a <= 1), x + (y - x) * a), [*_TERNARY, *_floats("TN, TN, T -> TN")],
    ),
    _math("radians", 2, "From degrees to radians."),
    _math(
        "sign", 0, "1 or -1. A zero keeps its sign, and NaN gives 0.",
        lambda k, x: k.select([x > 0, x < 0, x == 0], [1.0, -1.0, x], 0.0),
    ),
    _math(
        "smoothstep", None, "A cubic ramp from 0 at the first edge to 1 at the second, which must be the larger.",
        smoothstep, [*_TERNARY, *_floats("T, T, TN -> TN")],
    ),
    _math(
        "step", 0, "0 where x, the second operand, is below the edge, and else 1.",
        step, [*_BINARY, *_floats("T, TN -> TN")],
    ),
]  # fmt: skip


def _geometric(name: str, pattern: str, doc: str, formula: Formula) -> list[Builtin]:
    return [
        Builtin(name, [Form(pattern, FLOATS, _POINTS)], doc, formula, "across lanes"),
        Builtin(
            f"fast_{name}", [Form(pattern, ("float",), _POINTS)],
            f"{doc} A device may compute it with the accuracy of half_sqrt.", formula, "across lanes",
        ),
    ]  # fmt: skip


_GEOMETRIC = [
    Builtin(
        "cross", [Form("TN, TN -> TN", FLOATS, (3, 4))], "The cross product of the first three lanes. A fourth is 0.",
        numpy("cross"), "across lanes",
    ),
    Builtin(
        "dot", [Form("TN, TN -> T", FLOATS, _POINTS)], "The sum of the lanes' products.", numpy("dot"), "across lanes"
    ),
    *_geometric("distance", "TN, TN -> T", "The length of the difference.", lambda k, p, q: k.length(p - q)),
    *_geometric("length", "TN -> T", "The Euclidean length.", numpy("length")),
    *_geometric("normalize", "TN -> TN", "The vector at length 1. Zero stays zero.", numpy("normalize")),
]  # fmt: skip

_FAST = [
    _approximation(prefix, ulps, doc, row)
    for prefix, ulps, doc in (
        ("half", 8192, "A device may get only 10 bits right."),
        ("native", None, "Its range and accuracy are up to the device."),
    )
    for row in sorted(_APPROXIMATED, key=lambda row: row.name)
]

BUILTINS = [
    *section("OpenCL C", "Math", _MATH),
    *section("OpenCL C", "Fast math", _FAST),
    *section("OpenCL C", "Common", _COMMON),
    *section("OpenCL C", "Geometric", _GEOMETRIC),
]
