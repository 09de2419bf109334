"""The built-in functions of OpenCL C and GLSL. Only a file that may use one imports the modules of this package."""

import re
from typing import TYPE_CHECKING

from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation

if TYPE_CHECKING:
    from mlirvec.dialects.device_functions.rows import Call

# How the names in the table begin, which spares most files the loading of it. A test keeps this in step.
BEGINNINGS = """
    abs abs_ acos add_ all allE any anyN asin asyn atan atom barr bitC bit_ bitf bits cbrt ceil clam clz conv copy
    cos cosh cosp cros ctz degr dist dot dot_ doub equa erf erfc exp exp1 exp2 expm fabs face fast fdim find floa
    floo fma fmax fmin fmod frac frex get_ grea hadd half hypo ilog imul int6 intB inve iseq isfi isgr isin isle
    isna isno isor isun ldex leng less lgam log log1 log2 logb mad mad2 mad_ max maxm mem_ min minm mix mod modf
    mul2 mul_ nan nati next norm not notE pack popc pow pown powr pref radi read refl refr rema remq rhad rint root
    rota roun rsqr sele shif shuf sign sin sinc sinh sinp smoo sqrt step sub_ tan tanh tanp tgam trun uadd uint umul
    unpa upsa usub vloa vsto wait work writ
""".split()  # noqa: SIM905


def _may_be_builtin(op: Operation) -> bool:
    """Whether it is worth loading the table. A function with a body is the user's own, whatever its name."""
    if "function_type" not in op.properties or op.broken or op.region("body"):
        return False
    mangled = re.match(r"_Z(\d{1,3})(\w+)", op["sym_name"])
    return (mangled[2][: int(mangled[1])] if mangled else op["sym_name"])[:4] in BEGINNINGS


def declared_call(function: Operation) -> "Call | None":
    """The built-in that a function without a body is."""
    if not _may_be_builtin(function):
        return None
    from mlirvec.dialects.device_functions.matching import resolve

    return resolve(function["sym_name"], function["function_type"])


def near_miss(op: Operation) -> Diagnostic | None:
    """Reports a declaration that has a built-in's name, but none of its types."""
    if not _may_be_builtin(op):
        return None
    from mlirvec.dialects.device_functions.matching import check_declaration

    return check_declaration(op)
