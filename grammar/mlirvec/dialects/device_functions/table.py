"""All built-ins in one table."""

from mlirvec.dialects.device_functions import glsl, opencl_floats, opencl_integers, opencl_launch, opencl_memory
from mlirvec.dialects.device_functions.rows import Builtin, numpy

BUILTINS = [
    *opencl_floats.BUILTINS,
    *opencl_integers.BUILTINS,
    *opencl_memory.BUILTINS,
    *opencl_launch.BUILTINS,
    *glsl.BUILTINS,
]

BY_NAME: dict[str, list[Builtin]] = {}
"""OpenCL C's rows come first."""
for _row in BUILTINS:
    BY_NAME.setdefault(_row.name, []).append(_row)

# Core ops that neither language has a function for, and that no op of another dialect computes.
_OPERATORS = [
    Builtin("complement", [], "Flips every bit.", numpy("invert"), ops="Not:u"),
    Builtin("negate", [], "0 - x, wrapped to the width.", numpy("negative"), ops="SNegate:s"),
    Builtin(
        "modulo", [], "The remainder of a signed division, with the sign of the divisor.",
        lambda k, x, y: x % k.divisor(y), ops="SMod:s",
    ),
    Builtin(
        "fullProduct", [], "The low and the high half of the full product.", lambda k, x, y: (x * y, x * y >> k.width),
        ops="SMulExtended:s UMulExtended:u",
    ),
    Builtin("scale", [], "Multiplies each lane by a scalar.", numpy("multiply"), ops="VectorTimesScalar:f"),
]  # fmt: skip

BY_OP = {op: row for row in BUILTINS + _OPERATORS for op in row.ops}
