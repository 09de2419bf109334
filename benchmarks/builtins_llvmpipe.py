"""Compares the GLSL built-ins with Mesa's llvmpipe: integers and exact functions bit for bit, others within bounds.

Needs `pip install moderngl` and Debian's `libegl1 libegl-mesa0 libgl1-mesa-dri libgl1`. It needs no display.
"""

import sys

import moderngl
import numpy as np

from mlirvec.base.wording import joined
from mlirvec.dialects.device_functions.overloads import CType
from mlirvec.dialects.device_functions.rows import Call
from tests.support.builtin_samples import Tally, chosen_rows, disagreement, dtype, evaluate, operands

_SCALARS = ("bool", "int", "uint", "long", "ulong", "float", "double")
_OPERATORS = {"allEqual": "==", "anyNotEqual": "!=", "shiftLeft": "<<", "shiftRight": ">>"}
_HEADER = "#version 450\n#extension GL_ARB_gpu_shader_int64 : require\nlayout(local_size_x = 1) in;\n"


def tolerance(call, inputs):
    """In ulp, and absolute; None for a function that is exact. GLSL 4.60 gives the bounds of the exponentials and of
    arithmetic. It has none for angles, so those are Vulkan's."""
    name, first = call.builtin.name, call.overload.parameters[0]
    if name.startswith("unpack") and "norm" in name:
        return 2.5, 0
    if not first.is_float:
        return None
    x, epsilon = np.abs(inputs[0].astype(float)), np.finfo(dtype(first)).eps
    largest = np.max([np.abs(each.astype(float)).max(axis=1, keepdims=True) for each in inputs], axis=0) + 1
    inherited = {
        "fma mix dot cross mod": 2 * first.lanes * largest**2 * epsilon,
        "reflect refract": 4 * first.lanes * largest**5 * epsilon,
        "faceforward": 0,
        "smoothstep": 16 * epsilon,
    }
    bounds = {
        "sin cos": (0, 2**-11),
        "tan": (0, 2**-11 * (1 + np.abs(np.tan(x))) / np.abs(np.cos(x))),
        "asin acos atan": (4096, 0),
        "exp exp2": (3 + 2 * x, 0),
        "log log2": (3, 2**-21),
        "pow": (128, 0),
        "sinh cosh tanh asinh acosh atanh": (32, 2**-18),
        "sqrt inversesqrt degrees radians": (4, 0),
        "length distance normalize": (4 + 2 * first.lanes, 0),
        **{names: (1, absolute) for names, absolute in inherited.items()},
    }
    is_selection = call.overload.parameters[-1].scalar == "bool"
    return next((bound for names, bound in bounds.items() if name in names.split() and not is_selection), None)


def unspecified(call, inputs, ours):
    """Lanes in which GLSL allows several results. It may flush subnormal numbers, and need not have NaN."""
    floats = [each for each in [*inputs, np.ma.getdata(ours)] if each.dtype.kind == "f"]
    name, found = call.builtin.name, np.zeros(ours.shape, bool)
    for data in floats if "Bits" not in name and "Double" not in name else []:
        odd = (data != 0) & (np.abs(data) < np.finfo(data.dtype).tiny) | (np.isnan(data) & (name != "isnan"))
        found |= (
            odd if data.shape == found.shape and call.builtin.reach == "per lane" else odd.any(axis=1, keepdims=True)
        )
    if name == "round":
        found |= np.abs(np.modf(inputs[0])[0]) == 0.5
    return found


# Lanes in which llvmpipe leaves the bounds: the functions, a test on the operands and both results, and how.
FAULTS = [
    ("asin", lambda ours, theirs, x: np.abs(ours - theirs) < 2**-11, "its polynomial is off by up to 2^-11"),
    ("ldexp", lambda ours, theirs, x, n: (x == 0) & (x.dtype == float), "a double 0 does not stay 0"),
    ("modf", lambda ours, theirs, x, whole: np.isinf(x) & np.isnan(theirs), "the fraction of infinity is NaN"),
    (
        "round|roundEven",
        lambda ours, theirs, x: (x.dtype == float) & ((np.abs(x) >= 2**52) | (np.abs(x) == 0.5 - 2**-54)),
        "it adds 0.5 to a double, which may round",
    ),
]


def run(context, call, inputs):
    """A buffer for each operand and output."""
    parameters, results = call.overload
    types, count = [*parameters, *results], len(inputs[0])
    arrays = [*inputs, *(np.zeros((count, each.lanes), dtype(each)) for each in results)]
    declarations, loads, stores = [], [], []
    for n, type_ in enumerate(types):
        scalar, whole = (
            CType("int" if type_.scalar == "bool" else type_.scalar).show("GLSL"),
            CType(*type_[:2]).show("GLSL"),
        )
        cells = [f"a{n}[i * {type_.lanes} + {lane}]" for lane in range(type_.lanes)]
        declarations.append(f"layout(std430, binding = {n}) buffer B{n} {{ {scalar} a{n}[]; }};")
        loads.append(f"{whole} v{n} = {whole}({joined(cells)});")
        for lane, cell in enumerate(cells if type_.space or n >= len(parameters) else []):
            stores.append(f"{cell} = {'-' * (type_.scalar == 'bool')}{scalar}(v{n}{f'[{lane}]' * (type_.lanes > 1)});")
    name, values = call.builtin.name, [f"v{n}" for n in range(len(parameters))]
    text = f" {_OPERATORS[name]} ".join(values) if name in _OPERATORS else f"{name}({joined(values)})"
    body = ["uint i = gl_GlobalInvocationID.x;", *loads, f"v{len(parameters)} = " * len(results) + f"{text};", *stores]
    shader = context.compute_shader(_HEADER + "\n".join([*declarations, "void main() {", *body, "}"]))
    kinds = [np.int32 if type_.scalar == "bool" else dtype(type_) for type_ in types]
    buffers = [context.buffer(array.astype(kind).tobytes()) for array, kind in zip(arrays, kinds, strict=True)]
    for n, buffer in enumerate(buffers):
        buffer.bind_to_storage_buffer(n)
    shader.run(count)
    context.finish()
    found = [np.frombuffer(each.read(), kind).reshape(count, -1) for each, kind in zip(buffers, kinds, strict=True)]
    return found[len(parameters) :] + [each for each, type_ in zip(found, parameters, strict=False) if type_.space]


def compare(context, call, lanes, tally):
    count = max(lanes // call.overload.parameters[0].lanes, 32)
    is_exact = tolerance(call, operands(call, 1, is_tame=True)) is None
    inputs = operands(call, count, is_tame=not is_exact)
    try:
        theirs = run(context, call, inputs)
    except moderngl.Error:
        return
    ours, differing = evaluate(call, inputs), []
    for mine, other in zip(ours, theirs, strict=True):
        with np.errstate(all="ignore"):
            where = disagreement(mine, other, *(tolerance(call, inputs) or (0, 0)), signed_zeros=False)
            where &= ~unspecified(call, inputs, mine)
        differing.append(tally.without_faults(FAULTS, call, inputs, mine, other, where))
    tally.add(call, inputs, ours, theirs, differing)


def main():
    rows, lanes = chosen_rows("GLSL", __doc__)
    context, tally = moderngl.create_context(standalone=True, backend="egl", require=450), Tally(rows)
    context.gc_mode = "auto"
    print(context.info["GL_RENDERER"], context.info["GL_VERSION"])
    for row in rows:
        for overload in row.overloads:
            if all(each.scalar in _SCALARS for each in overload.parameters):
                compare(context, Call(row, overload), lanes, tally)
    return tally.report()


if __name__ == "__main__":
    sys.exit(main())
