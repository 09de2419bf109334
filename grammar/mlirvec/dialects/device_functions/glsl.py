"""GLSL's built-in functions, and the operators that have no MLIR op of their own."""

from mlirvec.dialects.device_functions.formulas import refract, smoothstep, step
from mlirvec.dialects.device_functions.overloads import FLOATS, INTEGERS, NUMBERS, SIGNED, Form
from mlirvec.dialects.device_functions.rows import Builtin, Formula, Reach, numpy, section

_LANES, _VECTORS = (1, 2, 3, 4), (2, 3, 4)
_WORDS = ("int", "uint")


def _forms(scalars: tuple[str, ...], *patterns: str) -> list[Form]:
    return [Form(pattern, scalars, _LANES) for pattern in patterns]


_NARROW, _NARROW_PAIR = _forms(FLOATS[:2], "TN -> TN"), _forms(FLOATS[:2], "TN, TN -> TN")
_UNARY = _forms(FLOATS, "TN -> TN")


def _elementary(name: str, doc: str, formula: Formula | str = "") -> Builtin:
    evaluate = numpy(formula or name) if isinstance(formula, str) else formula
    return Builtin(name, _NARROW, doc, evaluate, ops=f"GL.{name.title()}:h")


_ELEMENTARY = [
    _elementary("acos", "The arc cosine. Undefined beyond ±1.", lambda k, x: k.unless(k.abs(x) > 1, k.arccos(x))),
    _elementary("acosh", "The inverse of cosh. Undefined below 1.", lambda k, x: k.unless(x < 1, k.arccosh(x))),
    _elementary("asin", "The arc sine. Undefined beyond ±1.", lambda k, x: k.unless(k.abs(x) > 1, k.arcsin(x))),
    _elementary("asinh", "The inverse of sinh.", "arcsinh"),
    _elementary("atan", "The arc tangent.", "arctan"),
    Builtin(
        "atan", _NARROW_PAIR, "The angle of a point, given y first and then x. Undefined at the origin.",
        lambda k, y, x: k.unless((x == 0) & (y == 0), k.arctan2(y, x)),
    ),
    _elementary(
        "atanh", "The inverse of tanh. Undefined from ±1 on.", lambda k, x: k.unless(k.abs(x) >= 1, k.arctanh(x))
    ),
    _elementary("cos", "The cosine."),
    _elementary("cosh", "The hyperbolic cosine."),
    Builtin("degrees", _NARROW, "From radians to degrees.", numpy("degrees")),
    _elementary("exp", "e to the power of x."),
    _elementary("exp2", "2 to the power of x."),
    Builtin(
        "inversesqrt", _UNARY, "One over the square root. Undefined unless x is positive.",
        lambda k, x: k.unless(x <= 0, 1 / k.sqrt(x)), ops="GL.InverseSqrt:f",
    ),
    _elementary("log", "The natural logarithm. Undefined unless x > 0.", lambda k, x: k.unless(x <= 0, k.log(x))),
    _elementary("log2", "The logarithm to base 2. Undefined unless x > 0.", lambda k, x: k.unless(x <= 0, k.log2(x))),
    Builtin(
        "pow", _NARROW_PAIR, "x to the power of y. Undefined if x < 0, or if x is 0 and y is not positive.",
        lambda k, x, y: k.unless((x < 0) | ((x == 0) & (y <= 0)), k.power(x, y)), ops="GL.Pow:h",
    ),
    Builtin("radians", _NARROW, "From degrees to radians.", numpy("radians")),
    _elementary("sin", "The sine."),
    _elementary("sinh", "The hyperbolic sine."),
    Builtin(
        "sqrt", _UNARY, "The square root. Undefined below 0.", lambda k, x: k.unless(x < 0, k.sqrt(x)), ops="GL.Sqrt:f"
    ),
    _elementary("tan", "The tangent."),
    _elementary("tanh", "The hyperbolic tangent."),
]  # fmt: skip

_SIGNS = _forms(SIGNED + FLOATS, "TN -> TN")
_EXTREMA = _forms(NUMBERS, "TN, TN -> TN", "TN, T -> TN")
_CASTS = {
    "floatBitsToInt": "floatN -> intN", "floatBitsToUint": "floatN -> uintN", "intBitsToFloat": "intN -> floatN",
    "uintBitsToFloat": "uintN -> floatN", "doubleBitsToInt64": "doubleN -> longN",
    "doubleBitsToUint64": "doubleN -> ulongN", "int64BitsToDouble": "longN -> doubleN",
    "uint64BitsToDouble": "ulongN -> doubleN",
}  # fmt: skip

_COMMON = [
    Builtin("abs", _SIGNS, "The magnitude.", numpy("abs"), ops="GL.FAbs:f GL.SAbs:s"),
    Builtin("ceil", _UNARY, "Rounds up to a whole number.", numpy("ceil"), ops="GL.Ceil:f"),
    Builtin(
        "clamp", _forms(NUMBERS, "TN, TN, TN -> TN", "TN, T, T -> TN"),
        "x, held between low and high. Undefined if low > high, and for NaN.",
        lambda k, x, low, high: k.provided((low <= high) & (x == x), k.fmin(k.fmax(x, low), high)),
        ops="GL.FClamp:f GL.SClamp:s GL.UClamp:u",
    ),
    Builtin("floor", _UNARY, "Rounds down to a whole number.", numpy("floor"), ops="GL.Floor:f"),
    Builtin(
        "fma", _forms(FLOATS, "TN, TN, TN -> TN"), "a * b + c. A device may round twice; here it is fused.",
        numpy("fma"), ops="GL.Fma:f",
    ),
    Builtin("fract", _UNARY, "x - floor(x).", lambda k, x: x - k.floor(x), ops="GL.Fract:f"),
    Builtin(
        "frexp", _forms(FLOATS, "TN, private intN* -> TN"),
        "Splits x into a number of magnitude in [0.5, 1) and a power of two. Undefined for infinity and NaN.",
        lambda k, x: k.provided(k.isfinite(x), k.frexp(x)), ops="GL.FrexpStruct:f",
    ),
    Builtin("isinf", _forms(FLOATS, "TN -> boolN"), "Whether x is infinite.", numpy("isinf")),
    Builtin("isnan", _forms(FLOATS, "TN -> boolN"), "Whether x is NaN.", numpy("isnan")),
    Builtin(
        "ldexp", _forms(FLOATS, "TN, intN -> TN"),
        "x times 2 to the power of n. Undefined if that overflows, or if n is above the largest exponent plus 1.",
        lambda k, x, n: k.unless(k.overflows(k.ldexp(x, n)) | k.overflows(k.ldexp(0.5, n)), k.ldexp(x, n)),
        ops="GL.Ldexp:f",
    ),
    Builtin(
        "max", _EXTREMA, "The larger operand. With a NaN, it is undefined which one.",
        lambda k, x, y: k.provided((x == x) & (y == y), k.fmax(x, y)), ops="GL.FMax:f GL.SMax:s GL.UMax:u",
    ),
    Builtin(
        "min", _EXTREMA, "The smaller operand. With a NaN, it is undefined which one.",
        lambda k, x, y: k.provided((x == x) & (y == y), k.fmin(x, y)), ops="GL.FMin:f GL.SMin:s GL.UMin:u",
    ),
    Builtin(
        "mix", _forms(FLOATS, "TN, TN, TN -> TN", "TN, TN, T -> TN"), "x * (1 - a) + y * a.",
        lambda k, x, y, a: x * (1 - a) + y * a, ops="GL.FMix:f",
    ),
    Builtin(
        "mix", _forms((*NUMBERS, "bool"), "TN, TN, boolN -> TN"), "y where a is true, and else x.",
        lambda k, x, y, a: k.choose(x, y, a, a.data != 0), takes="values",
    ),
    Builtin(
        "mod", _forms(FLOATS, "TN, TN -> TN", "TN, T -> TN"),
        "The remainder of x / y, with the sign of y. Undefined if y is 0.",
        lambda k, x, y: k.unless(y == 0, k.mod(x, y)), ops="FMod:f",
    ),
    Builtin(
        "modf", _forms(FLOATS, "TN, private TN* -> TN"), "Splits x into its fraction and its whole part.", numpy("modf")
    ),
    Builtin(
        "round", _UNARY, "Rounds to the nearest whole number. A device may send halves either way; here, to even.",
        numpy("rint"), ops="GL.Round:f",
    ),
    Builtin(
        "roundEven", _UNARY, "Rounds to the nearest whole number, halves to the even one.", numpy("rint"),
        ops="GL.RoundEven:f",
    ),
    Builtin(
        "sign", _SIGNS, "1, 0 or -1. Undefined for NaN.", lambda k, x: k.provided(x == x, k.sign(x)),
        ops="GL.FSign:f GL.SSign:s",
    ),
    Builtin(
        "smoothstep", _forms(FLOATS, "TN, TN, TN -> TN", "T, T, TN -> TN"),
        "A cubic ramp from 0 at the first edge to 1 at the second, which must be the larger.", smoothstep,
    ),
    Builtin(
        "step", _forms(FLOATS, "TN, TN -> TN", "T, TN -> TN"),
        "0 where x, the second operand, is below the edge, and else 1.", step,
    ),
    Builtin("trunc", _UNARY, "Rounds towards zero to a whole number.", numpy("trunc")),
    *(
        Builtin(name, _forms((), pattern), "The same bits, as another type.", lambda k, x: x, takes="bits")
        for name, pattern in _CASTS.items()
    ),
]  # fmt: skip


def _normalised(signed: bool, lanes: int, bits: int) -> list[Builtin]:
    name, scale = f"{'S' if signed else 'U'}norm{lanes}x{bits}", (1 << (bits - signed)) - 1
    low, has_op = -signed, name == "Snorm4x8"
    return [
        Builtin(
            f"pack{name}", [Form(f"float{lanes} -> uint")],
            f"Holds each lane between {low} and 1, scales it by {scale}, rounds it and packs it, the first lowest.",
            lambda k, x: k.provided(x == x, k.join(k.whole(k.rint(k.float32(k.clip(x, low, 1) * scale))), bits)),
            "across lanes", f"GL.Pack{name}:u" * has_op,
        ),
        Builtin(
            f"unpack{name}", [Form(f"uint -> float{lanes}")],
            f"Divides each {bits} bits, the lowest first, by {scale}, to give a number from {low} to 1.",
            lambda k, x: k.maximum(k.split(x, bits, lanes, signed).astype(float) / scale, low),
            "across lanes", f"GL.Unpack{name}:u" * has_op,
        ),
    ]  # fmt: skip


def _halves(name: str, halves: str, whole: str, what: str) -> list[Builtin]:
    return [
        Builtin(
            f"pack{name}2x32", [Form(f"{halves} -> {whole}")], f"Joins two words, the low one first, into {what}.",
            lambda k, x: k.join(x, 32), "across lanes", takes="bits",
        ),
        Builtin(
            f"unpack{name}2x32", [Form(f"{whole} -> {halves}")], f"Splits {what} into two words, the low one first.",
            lambda k, x: k.split(x, 32, 2), "across lanes", takes="bits",
        ),
    ]  # fmt: skip


_PACKING = [
    *(row for signed in (False, True) for size in ((2, 16), (4, 8)) for row in _normalised(signed, *size)),
    Builtin(
        "packHalf2x16", [Form("float2 -> uint")],
        "Packs two floats as halves, the first lowest. A device may round towards zero; here, to the nearest.",
        lambda k, x: k.join(k.float16(x).view("u2"), 16), "across lanes", "GL.PackHalf2x16:u",
    ),
    Builtin(
        "unpackHalf2x16", [Form("uint -> float2")], "Reads each 16 bits, the lowest first, as a half.",
        lambda k, x: k.split(x, 16, 2).astype("u2").view("f2"), "across lanes", "GL.UnpackHalf2x16:u",
    ),
    *_halves("Double", "uint2", "double", "the bits of a double"),
    *_halves("Int", "int2", "long", "a signed 64-bit integer"),
    *_halves("Uint", "uint2", "ulong", "an unsigned 64-bit integer"),
    *_halves("Sampler", "uint2", "ulong", "the 64-bit handle of a bindless sampler"),
    *_halves("Image", "uint2", "ulong", "the 64-bit handle of a bindless image"),
]  # fmt: skip


def _geometric(name: str, pattern: str, doc: str, formula: Formula, op: str = "") -> Builtin:
    return Builtin(name, _forms(FLOATS, pattern), doc, formula, "across lanes", op)


_GEOMETRIC = [
    _geometric("cross", "T3, T3 -> T3", "The cross product.", numpy("cross"), "GL.Cross:f"),
    _geometric(
        "distance", "TN, TN -> T", "The length of the difference.", lambda k, p, q: k.length(p - q), "GL.Distance:f"
    ),
    _geometric("dot", "TN, TN -> T", "The sum of the lanes' products.", numpy("dot"), "Dot:f"),
    _geometric(
        "faceforward", "TN, TN, TN -> TN", "n if the dot product of the other two is negative, and else -n.",
        lambda k, n, incident, reference: k.where(k.dot(reference, incident) < 0, n, -n),
    ),
    _geometric("length", "TN -> T", "The Euclidean length.", numpy("length"), "GL.Length:f"),
    _geometric(
        "normalize", "TN -> TN", "The vector at length 1. Undefined for zero, infinity and NaN.",
        lambda k, x: k.provided(k.any(x != 0) & k.isfinite(x), k.normalize(x)), "GL.Normalize:f",
    ),
    _geometric(
        "reflect", "TN, TN -> TN", "Mirrors a direction at a surface with a unit normal.",
        lambda k, incident, n: incident - 2 * k.dot(n, incident) * n, "GL.Reflect:f",
    ),
    _geometric(
        "refract", "TN, TN, T -> TN",
        "Bends a unit direction at a surface, by a ratio of indices. Zero at total reflection.", refract,
    ),
]  # fmt: skip


def _relation(
    name: str, pattern: str, scalars: tuple[str, ...], doc: str, formula: Formula, reach: Reach = "per lane"
) -> Builtin:
    return Builtin(name, [Form(pattern, scalars, _VECTORS)], doc, formula, reach)


_COMPARABLE = (*NUMBERS, "bool")
_RELATIONAL = [
    _relation("all", "boolN -> bool", (), "Whether every lane is true.", numpy("all"), "across lanes"),
    Builtin(
        "allEqual", _forms(_COMPARABLE, "TN, TN -> bool"), "The operator ==: whether all lanes are equal.",
        lambda k, x, y: k.all(x == y), "across lanes",
    ),
    _relation("any", "boolN -> bool", (), "Whether some lane is true.", numpy("any"), "across lanes"),
    Builtin(
        "anyNotEqual", _forms(_COMPARABLE, "TN, TN -> bool"), "The operator !=: whether some lane differs.",
        lambda k, x, y: k.any(x != y), "across lanes",
    ),
    _relation("equal", "TN, TN -> boolN", _COMPARABLE, "Whether x == y.", numpy("equal")),
    _relation("greaterThan", "TN, TN -> boolN", NUMBERS, "Whether x > y.", numpy("greater")),
    _relation("greaterThanEqual", "TN, TN -> boolN", NUMBERS, "Whether x >= y.", numpy("greater_equal")),
    _relation("lessThan", "TN, TN -> boolN", NUMBERS, "Whether x < y.", numpy("less")),
    _relation("lessThanEqual", "TN, TN -> boolN", NUMBERS, "Whether x <= y.", numpy("less_equal")),
    Builtin("not", [Form("boolN -> boolN", (), _VECTORS)], "The opposite.", numpy("logical_not"), ops="LogicalNot:b"),
    _relation("notEqual", "TN, TN -> boolN", _COMPARABLE, "Whether x != y.", numpy("not_equal")),
]  # fmt: skip

_SHIFTS = [Form(f"TN, {count}{n} -> TN", INTEGERS, _LANES) for count in ("T", *_WORDS) for n in ("N", "")]
_SHIFT = "by a count for each lane or one for all. Undefined if a count is negative, or the width or more."
_FIELD = "Undefined if the field leaves the type."
_CARRY = _forms(("uint",), "TN, TN, private TN* -> TN")

_INTEGER = [
    Builtin("bitCount", _forms(_WORDS, "TN -> IN"), "The number of set bits.", numpy("popcount")),
    Builtin(
        "bitfieldExtract", _forms(_WORDS, "TN, int, int -> TN"),
        f"count bits from an offset on, extended by the type's sign. {_FIELD}",
        lambda k, *field: k.extract_field(*field, k.signed), ops="BitFieldSExtract:s BitFieldUExtract:u",
    ),
    Builtin(
        "bitfieldInsert", _forms(_WORDS, "TN, TN, int, int -> TN"),
        f"x, with the low count bits of y from an offset on. {_FIELD}", numpy("insert_field"), ops="BitFieldInsert:u",
    ),
    Builtin(
        "bitfieldReverse", _forms(_WORDS, "TN -> TN"), "The bits in reverse order.", numpy("bit_reverse"),
        ops="BitReverse:u",
    ),
    Builtin(
        "findLSB", _forms(_WORDS, "TN -> IN"), "The place of the lowest set bit, or -1.",
        lambda k, x: k.where(x == 0, -1, k.ctz(x)), ops="GL.FindILsb:u",
    ),
    Builtin(
        "findMSB", _forms(_WORDS, "TN -> IN"),
        "The place of the highest set bit, or for a negative number the highest clear one; -1 if there is none.",
        lambda k, x: k.width - 1 - k.clz(k.where(x < 0, ~x, x)), ops="GL.FindSMsb:s GL.FindUMsb:u",
    ),
    *(
        Builtin(
            f"{sign}mulExtended", _forms((scalar,), "TN, TN, private TN*, private TN* ->"),
            "Writes the high and then the low half of the full product.", lambda k, x, y: (x * y >> k.width, x * y),
        )
        for sign, scalar in zip("iu", _WORDS, strict=True)
    ),
    Builtin(
        "shiftLeft", _SHIFTS, f"The operator <<, {_SHIFT}", lambda k, x, n: x << k.shift_count(n),
        ops="ShiftLeftLogical:u",
    ),
    Builtin(
        "shiftRight", _SHIFTS, f"The operator >>, which keeps the sign of a signed type, {_SHIFT}",
        lambda k, x, n: x >> k.shift_count(n), ops="ShiftRightArithmetic:s ShiftRightLogical:u",
    ),
    Builtin(
        "uaddCarry", _CARRY, "x + y, and a carry of 0 or 1.", lambda k, x, y: (x + y, (x + y) >> k.width),
        ops="IAddCarry:u",
    ),
    Builtin(
        "usubBorrow", _CARRY, "x - y, and a borrow of 0 or 1.", lambda k, x, y: (x - y, k.where(x < y, 1, 0)),
        ops="ISubBorrow:u",
    ),
]  # fmt: skip

BUILTINS = [
    *section("GLSL", "Angles and exponentials", _ELEMENTARY),
    *section("GLSL", "Common", _COMMON),
    *section("GLSL", "Packing", _PACKING),
    *section("GLSL", "Geometric", _GEOMETRIC),
    *section("GLSL", "Relational", _RELATIONAL),
    *section("GLSL", "Integer", _INTEGER),
]
