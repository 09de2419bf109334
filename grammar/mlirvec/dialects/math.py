"""The `math` dialect."""

from mlirvec.dialects.shared.elementwise import ROUNDING, check_same_shape, uniform
from mlirvec.dialects.shared.properties import FASTMATH
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.spellings import newer_attribute
from mlirvec.ir.schema.traits import Trait

_CLASSES = {
    "isfinite": "Whether it is neither infinite nor NaN.",
    "isinf": "Whether it is infinite.",
    "isnan": "Whether it is NaN.",
    "isnormal": "Whether it is finite, and neither zero nor subnormal.",
}

ROWS = [
    *uniform("operand", "floats", {
        "math.absf": "Clears the sign bit.",
        "math.acos": "The arc cosine.",
        "math.acosh": "The inverse hyperbolic cosine.",
        "math.asin": "The arc sine.",
        "math.asinh": "The inverse hyperbolic sine.",
        "math.atan": "The arc tangent.",
        "math.atanh": "The inverse hyperbolic tangent.",
        "math.cbrt": "The cube root.",
        "math.ceil": "Rounds up to a whole number.",
        "math.cos": "The cosine.",
        "math.cosh": "The hyperbolic cosine.",
        "math.erf": "The error function.",
        "math.erfc": "One minus the error function.",
        "math.exp": "e to the power of the operand.",
        "math.exp2": "2 to the power of the operand.",
        "math.expm1": "exp(x) - 1, accurate near zero.",
        "math.floor": "Rounds down to a whole number.",
        "math.log": "The natural logarithm.",
        "math.log10": "The logarithm to base 10.",
        "math.log1p": "log(1 + x), accurate near zero.",
        "math.log2": "The logarithm to base 2.",
        "math.round": "Rounds to the nearest whole number, halves away from zero.",
        "math.roundeven": "Rounds to the nearest whole number, halves to the even one.",
        "math.rsqrt": "One over the square root.",
        "math.sin": "The sine.",
        "math.sinh": "The hyperbolic sine.",
        "math.sqrt": "The square root.",
        "math.tan": "The tangent.",
        "math.tanh": "The hyperbolic tangent.",
        "math.trunc": "Rounds towards zero to a whole number.",
    }, FASTMATH),
    *uniform("operand", "integers", {
        "math.absi": "The magnitude; the most negative number stays as it is.",
        "math.ctlz": "The number of leading zero bits.",
        "math.cttz": "The number of trailing zero bits.",
        "math.ctpop": "The number of set bits.",
    }),
    *uniform("lhs rhs", "floats", {
        "math.atan2": "The angle of the point (rhs, lhs).",
        "math.copysign": "The magnitude of lhs with the sign of rhs.",
        "math.powf": "lhs to the power of rhs.",
    }, FASTMATH),
    *uniform("lhs rhs", "integers", {"math.ipowi": "lhs to the power of rhs, both signed, wrapped to the width."}),
    *uniform(
        "lhs rhs acc", "floats", {"math.fma": "lhs * rhs + acc, rounded once."}, FASTMATH, ROUNDING,
        spellings=[newer_attribute("roundingmode")],
    ),
    *uniform("operand min max", "floats", {"math.clampf": "The operand, held between min and max."}, FASTMATH),
    Row(
        "math.fpowi", "A float to the power of a signed integer.", "lhs: floats, rhs: integers -> result: =lhs",
        "lhs rhs", [FASTMATH], verify=lambda op: check_same_shape(op, "lhs", "rhs", exactly=False),
        traits=Trait.ELEMENTWISE,
    ),
    Row(
        "math.sincos", "The sine and the cosine.", "operand: floats -> sin: =operand, cos: =operand", "operand",
        [FASTMATH], traits=Trait.ELEMENTWISE,
    ),
    *(
        Row(
            f"math.{name}", doc, "operand: floats -> result: bools(operand)", "operand", [FASTMATH],
            traits=Trait.ELEMENTWISE,
        )
        for name, doc in _CLASSES.items()
    ),
]  # fmt: skip
