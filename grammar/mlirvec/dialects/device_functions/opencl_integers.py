"""OpenCL C's integer and relational functions, conversions and shuffles."""

from mlirvec.dialects.device_functions.overloads import ALL_LANES, FLOATS, INTEGERS, NUMBERS, SIGNED, Form
from mlirvec.dialects.device_functions.rows import Builtin, Formula, numpy, section

ROUNDINGS = {
    "": None, "_rte": "to_nearest_even", "_rtz": "toward_zero", "_rtp": "upward", "_rtn": "downward",
}  # fmt: skip
_DIRECTIONS = {"_rte": "to the nearest", "_rtz": "towards zero", "_rtp": "up", "_rtn": "down"}

_UNARY, _BINARY, _TERNARY = ([Form(", ".join(["TN"] * n) + " -> TN", INTEGERS)] for n in (1, 2, 3))
_WITH_SCALAR = [*_BINARY, Form("TN, T -> TN", INTEGERS)]
_WORDS = ("int", "uint")
_FIELD = "Undefined if the field leaves the type."

_INTEGER = [
    Builtin("abs", [Form("TN -> UN", INTEGERS)], "The magnitude, without a sign.", numpy("abs"), ops="CL.s_abs:s"),
    Builtin("abs_diff", [Form("TN, TN -> UN", INTEGERS)], "|x - y|, without overflow.", lambda k, x, y: k.abs(x - y)),
    Builtin("add_sat", _BINARY, "x + y, held within the type's range.", lambda k, x, y: k.saturate(x + y)),
    Builtin("bit_reverse", _UNARY, "The bits in reverse order.", numpy("bit_reverse")),
    Builtin(
        "bitfield_extract_signed", [Form("TN, uint, uint -> IN", INTEGERS)],
        f"count bits from an offset on, sign-extended. {_FIELD}", lambda k, *field: k.extract_field(*field, True),
    ),
    Builtin(
        "bitfield_extract_unsigned", [Form("TN, uint, uint -> UN", INTEGERS)],
        f"count bits from an offset on, zero-extended. {_FIELD}", lambda k, *field: k.extract_field(*field, False),
    ),
    Builtin(
        "bitfield_insert", [Form("TN, TN, uint, uint -> TN", INTEGERS)],
        f"x, with the low count bits of y from an offset on. {_FIELD}", numpy("insert_field"),
    ),
    Builtin("clz", _UNARY, "The number of leading zero bits.", numpy("clz")),
    Builtin("ctz", _UNARY, "The number of trailing zero bits.", numpy("ctz")),
    Builtin("hadd", _BINARY, "(x + y) >> 1, without overflow.", lambda k, x, y: (x + y) >> 1),
    Builtin(
        "mad24", [Form("TN, TN, TN -> TN", _WORDS)], "mul24(x, y) + z.",
        lambda k, x, y, z: k.provided(k.fits(x, 24) & k.fits(y, 24), x * y + z),
    ),
    Builtin("mad_hi", _TERNARY, "mul_hi(x, y) + z.", lambda k, x, y, z: (x * y >> k.width) + z),
    Builtin("mad_sat", _TERNARY, "x * y + z, held within the type's range.", lambda k, x, y, z: k.saturate(x * y + z)),
    Builtin("max", _WITH_SCALAR, "The larger operand.", numpy("maximum"), ops="CL.s_max:s CL.u_max:u"),
    Builtin("min", _WITH_SCALAR, "The smaller operand.", numpy("minimum"), ops="CL.s_min:s CL.u_min:u"),
    Builtin(
        "mul24", [Form("TN, TN -> TN", _WORDS)], "x * y. Up to the device unless both fit in 24 bits.",
        lambda k, x, y: k.provided(k.fits(x, 24) & k.fits(y, 24), x * y),
    ),
    Builtin("mul_hi", _BINARY, "The high half of the full product.", lambda k, x, y: x * y >> k.width),
    Builtin("popcount", _UNARY, "The number of set bits.", numpy("popcount")),
    Builtin("rhadd", _BINARY, "(x + y + 1) >> 1, without overflow.", lambda k, x, y: (x + y + 1) >> 1),
    Builtin(
        "rotate", _BINARY, "Rotates the bits to the left, by a count modulo the width.",
        lambda k, x, n: x << n % k.width | k.unsigned(x) >> (k.width - n % k.width),
    ),
    Builtin("sub_sat", _BINARY, "x - y, held within the type's range.", lambda k, x, y: k.saturate(x - y)),
    Builtin(
        "upsample", [Form("TN, UN -> WN", INTEGERS[:-2])], "Joins a high and a low half.",
        lambda k, high, low: high << k.width | low,
    ),
]  # fmt: skip

_BYTE_PAIRS = {"uu": "uchar4, uchar4", "ss": "char4, char4", "us": "uchar4, char4", "su": "char4, uchar4"}
_SUMS = {signs: "uint" if signs == "uu" else "int" for signs in _BYTE_PAIRS}


def _packed_dots(signs: str) -> list[Builtin]:
    total, (first, second) = _SUMS[signs], (sign == "s" for sign in signs)
    read = " and ".join("signed" if sign == "s" else "unsigned" for sign in dict.fromkeys(signs))
    return [
        Builtin(
            f"dot_4x8packed_{signs}_{total}", [Form(f"uint, uint -> {total}")],
            f"The dot product of the {read} bytes of two words.",
            lambda k, a, b: k.dot(k.split(a, 8, 4, first), k.split(b, 8, 4, second)),
        ),
        Builtin(
            f"dot_acc_sat_4x8packed_{signs}_{total}", [Form(f"uint, uint, {total} -> {total}")],
            f"Adds the dot product of the {read} bytes of two words to a sum, held within its range.",
            lambda k, a, b, acc: k.saturate(k.dot(k.split(a, 8, 4, first), k.split(b, 8, 4, second)) + acc),
        ),
    ]  # fmt: skip


_DOTS = [
    Builtin(
        "dot", [Form(f"{pair} -> {_SUMS[signs]}") for signs, pair in _BYTE_PAIRS.items()],
        "The sum of the lanes' full products.", numpy("dot"), "across lanes", "SDot:s SUDot:s UDot:u",
    ),
    Builtin(
        "dot_acc_sat", [Form(f"{pair}, {_SUMS[signs]} -> {_SUMS[signs]}") for signs, pair in _BYTE_PAIRS.items()],
        "Adds the sum of the lanes' full products to a third operand, held within its range.",
        lambda k, a, b, acc: k.saturate(k.dot(a, b) + acc), "across lanes",
        "SDotAccSat:s SUDotAccSat:s UDotAccSat:u",
    ),
    *(row for signs in _BYTE_PAIRS for row in _packed_dots(signs)),
]  # fmt: skip


def _test(name: str, operands: str, what: str, formula: Formula) -> Builtin:
    doc = f"Whether {what}. True is 1 for a scalar, and all ones in a vector."
    return Builtin(name, [Form(f"{operands} -> BN", FLOATS)], doc, formula)


_RELATIONAL = [
    Builtin(
        "all", [Form("TN -> int", SIGNED)], "1 if the top bit of every lane is set.",
        lambda k, x: k.all(x < 0), "across lanes",
    ),
    Builtin(
        "any", [Form("TN -> int", SIGNED)], "1 if the top bit of some lane is set.",
        lambda k, x: k.any(x < 0), "across lanes",
    ),
    Builtin(
        "bitselect", [Form("TN, TN, TN -> TN", NUMBERS)], "Each bit of b where that of c is set, and else that of a.",
        lambda k, a, b, c: a & ~c | b & c, takes="bits",
    ),
    _test("isequal", "TN, TN", "x == y", numpy("equal")),
    _test("isfinite", "TN", "x is neither infinite nor NaN", numpy("isfinite")),
    _test("isgreater", "TN, TN", "x > y", numpy("greater")),
    _test("isgreaterequal", "TN, TN", "x >= y", numpy("greater_equal")),
    _test("isinf", "TN", "x is infinite", numpy("isinf")),
    _test("isless", "TN, TN", "x < y", numpy("less")),
    _test("islessequal", "TN, TN", "x <= y", numpy("less_equal")),
    _test("islessgreater", "TN, TN", "x < y or x > y", lambda k, x, y: (x < y) | (x > y)),
    _test("isnan", "TN", "x is NaN", numpy("isnan")),
    _test("isnormal", "TN", "x is finite, and neither zero nor subnormal", numpy("isnormal")),
    _test("isnotequal", "TN, TN", "x != y, which holds for NaN", numpy("not_equal")),
    _test("isordered", "TN, TN", "neither is NaN", lambda k, x, y: (x == x) & (y == y)),
    _test("isunordered", "TN, TN", "either is NaN", lambda k, x, y: (x != x) | (y != y)),
    Builtin(
        "select", [Form(f"TN, TN, {mask} -> TN", NUMBERS) for mask in ("IN", "UN")],
        "b where c holds, and else a. In a vector the top bit of c decides; for a scalar, any bit.",
        lambda k, a, b, c: k.choose(a, b, c, c.data < 0 if c.shape else c.data != 0), takes="values",
    ),
    _test("signbit", "TN", "the sign bit is set", numpy("signbit")),
]  # fmt: skip

_POWERS_OF_TWO = (2, 4, 8, 16)
_SHUFFLES = [
    Builtin(
        "shuffle", [Form("TM, UN -> TN", NUMBERS, _POWERS_OF_TWO)],
        "Picks lanes by a mask, whose numbers count modulo the lanes of x.",
        lambda k, x, mask: k.shuffle(mask, x), "across lanes", takes="values",
    ),
    Builtin(
        "shuffle2", [Form("TM, TM, UN -> TN", NUMBERS, _POWERS_OF_TWO)],
        "Picks lanes of x and then y by a mask, whose numbers count modulo the lanes of both.",
        lambda k, x, y, mask: k.shuffle(mask, x, y), "across lanes", takes="values",
    ),
]  # fmt: skip


def suffix(lanes: int) -> str:
    return str(lanes) if lanes > 1 else ""


def _conversions(target: str, saturates: bool, rounding: str) -> list[Builtin]:
    if target in FLOATS:
        family, doc = "convert_F[N][_R]", f"To {target}, rounded {_DIRECTIONS[rounding or '_rte']}."
    else:
        family = "convert_X[N]_sat[_R]" if saturates else "convert_X[N][_R]"
        doc = f"To {target}; a float is rounded {_DIRECTIONS[rounding or '_rtz']}. " + (
            "The result is held within its range, and NaN gives 0."
            if saturates
            else "An integer wraps, and a float that does not fit is up to the device."
        )
    return [
        Builtin(
            f"convert_{target}{suffix(lanes)}{'_sat' * saturates}{rounding}",
            [Form(f"TN -> {target}N", NUMBERS, (lanes,))], doc,
            lambda k, x: k.convert(x, ROUNDINGS[rounding], saturates), ulps=0, family=family,
        )
        for lanes in ALL_LANES
    ]  # fmt: skip


_CONVERSIONS = [
    row
    for target in NUMBERS
    for saturates in {False, target in INTEGERS}
    for rounding in ROUNDINGS
    for row in _conversions(target, saturates, rounding)
]

BUILTINS = [
    *section("OpenCL C", "Conversions", _CONVERSIONS),
    *section("OpenCL C", "Integer", _INTEGER),
    *section("OpenCL C", "Integer dot products", _DOTS),
    *section("OpenCL C", "Relational", _RELATIONAL),
    *section("OpenCL C", "Shuffles", _SHUFFLES),
]
