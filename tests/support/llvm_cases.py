"""Cases for the families of `llvm` and `rocdl` ops whose members differ only in a name, as lines of values/*.txt."""

import math
import re

from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS
from mlirvec.ir.types import FLOAT_WIDTHS

_ON_A_HALF = {
    **{name: getattr(math, name)(0.5) for name in ["acos", "asin", "atan", "cos", "cosh", "exp", "log", "log10", "sin", "sinh", "sqrt", "tan", "tanh"]},
    "exp2": 2**0.5, "log2": -1.0, "fabs": 0.5, "ceil": 1.0, "floor": 0.0, "trunc": 0.0, "round": 1.0, "roundeven": 0.0,
    "rint": 0.0, "nearbyint": 0.0,
}  # fmt: skip
# Of %ints, which is [-7, 7, 7, -6], and %divisors, which is [2, -2, 3, 3]. As unsigned bytes, -7 is 249.
_INTEGERS = {
    "add": [-5, 5, 10, -3], "sub": [-9, 9, 4, -9], "mul": [-14, -14, 21, -18], "sdiv": [-3, -3, 2, -2],
    "udiv": [124, 0, 2, 83], "srem": [-1, 1, 1, 0], "urem": [1, 7, 1, 1], "and": [0, 6, 3, 2], "or": [-5, -1, 7, -5],
    "xor": [-5, -7, 4, -7], "intr.smax": [2, 7, 7, 3], "intr.smin": [-7, -2, 3, -6], "intr.umax": [-7, -2, 7, -6],
    "intr.umin": [2, 7, 3, 3],
}  # fmt: skip
# Of %floats, which is [-1.5, 0.25, 4.5, NaN], and %v, which is [1, 2, 3, 4].
_FLOATS = {
    "fadd": "[-0.5, 2.25, 7.5, nan]", "fsub": "[-2.5, -1.75, 1.5, nan]", "fmul": "[-1.5, 0.5, 13.5, nan]",
    "fdiv": "[-1.5, 0.125, 1.5, nan]", "frem": "[-0.5, 0.25, 1.5, nan]", "intr.maxnum": "[1.0, 2.0, 4.5, 4.0]",
    "intr.minnum": "[-1.5, 0.25, 3.0, 4.0]", "intr.maximum": "[1.0, 2.0, 4.5, nan]",
    "intr.minimum": "[-1.5, 0.25, 3.0, nan]", "intr.copysign": "[1.5, 0.25, 4.5, nan]",
    "intr.pow": "[-1.5, 0.0625, 91.125, nan]",
    "intr.atan2": "[f32(atan2(-1.5, 1)), f32(atan2(0.25, 2)), f32(atan2(4.5, 3)), nan]",
}  # fmt: skip
# All of %ints; and from 3, its lanes 0 and 1, since the mask leaves out lane 2 and the length lane 3.
_INTEGER_REDUCTIONS = {
    "add": (1, 3), "mul": (10, 109), "and": (0, 1), "or": (-1, -1), "xor": (3, -3), "smax": (7, 7), "smin": (-7, -7),
    "umax": (-6, -7), "umin": (7, 3),
}  # fmt: skip
# The same for %v, from 0.5 where there is a start.
_FLOAT_REDUCTIONS = {
    "fadd": (10.5, 3.5), "fmul": (12.0, 1.0), "fmax": (4.0, 2.0), "fmin": (1.0, 0.5), "fmaximum": (4.0, None),
    "fminimum": (1.0, None),
}  # fmt: skip
_SOME = "%k = arith.constant dense<[true, true, false, true]> : vector<4xi1> ; %n = arith.constant 3 : i32"
_ONE = {"f16": 0x3C00, "bf16": 0x3F80, "f32": 0x3F800000, "f64": 0x3FF << 52, "i8": 1, "i4": 1}
_ONE |= {"f8E4M3FN": 0x38, "f8E5M2": 0x3C, "f8E4M3FNUZ": 0x40, "f8E5M2FNUZ": 0x40}


def _binary(name, operands, type_, value):
    call = f"({operands}) : ({type_}, {type_}) -> {type_}" if name.startswith("intr") else f" {operands} : {type_}"
    return f"%r = llvm.{name}{call} => {type_} => {value}"


def _reductions():
    for name, (whole, some) in _INTEGER_REDUCTIONS.items():
        yield f'%r = "llvm.intr.vector.reduce.{name}"(%ints) : (vector<4xi8>) -> i8 => i8 => {whole}'
        call = f'"llvm.intr.vp.reduce.{name}"(%s, %ints, %k, %n) : (i8, vector<4xi8>, vector<4xi1>, i32) -> i8'
        yield f"{_SOME} ; %s = arith.constant 3 : i8 ; %r = {call} => i8 => {some}"
    for name, (whole, some) in _FLOAT_REDUCTIONS.items():
        given = "(%x, %v) : (f32, vector<4xf32>)" if name in ("fadd", "fmul") else "(%v) : (vector<4xf32>)"
        yield f'%r = "llvm.intr.vector.reduce.{name}"{given} -> f32 => f32 => {whole}'
        if some:
            call = f'"llvm.intr.vp.reduce.{name}"(%x, %v, %k, %n) : (f32, vector<4xf32>, vector<4xi1>, i32) -> f32'
            yield f"{_SOME} ; %r = {call} => f32 => {some}"


def _ones(name, element, length, instruction):
    """Defines a fragment full of ones, in the type in which the intrinsic takes it."""
    width = FLOAT_WIDTHS.get(element) or int(element[1:])
    bits, is_dense_mfma = width * length, not (instruction.is_wmma or instruction.is_sparse)
    if width < 16 or element == "i32":
        scalar = bits == 32 or (bits == 64 and is_dense_mfma)
        type_ = f"i{bits}" if scalar else f"vector<{bits // 32}xi32>"
    else:
        as_bits = element == "bf16" and (instruction.is_wmma or instruction.a.slots < 8)
        type_ = element if length == 1 else f"vector<{length}x{'i16' if as_bits else element}>"
    source = f"vector<{length}xi{width}>"
    made = f"%{name}0 = llvm.mlir.constant(dense<{_ONE.get(element, 1)}> : {source}) : {source}"
    return f"{made} ; %{name} = llvm.bitcast %{name}0 : {source} to {type_}", type_


def _matrix(target, instruction):
    """Ones times ones plus one is K + 1, or half of K if A is sparse."""
    elements = (instruction.lhs, instruction.rhs, instruction.acc)
    made = [
        _ones(*each, layout.length, instruction)
        for *each, layout in zip("abd", elements, instruction.layouts.values(), strict=True)
    ]
    extra = [] if instruction.is_wmma else ["%i68", "%i0", "%i0"] if instruction.is_sparse else ["%i0"] * 3
    extra += ["%i0"] * 3 * instruction.has_scales
    name = re.sub(r"(wmma.*[fb][pf]8)\.", r"\1_", instruction.intrinsic.replace("llvm.amdgcn", "rocdl"))
    types, sums = [type_ for _, type_ in made], f"vector<{instruction.d.length}x{instruction.acc}>"
    call = f"{name} {', '.join(['%a', '%b', '%d', *extra])} : ({', '.join(types + ['i32'] * len(extra))}) -> {types[2]}"
    total = instruction.k // (1 + instruction.is_sparse) + 1
    first = f"%s = llvm.bitcast %p : {types[2]} to {sums} ; %e = llvm.extractelement %s[%i0 : i32] : {sums}"
    number = "llvm.freeze %e : i32" if instruction.acc == "i32" else f"llvm.fptosi %e : {instruction.acc} to i32"
    return f"{target} threads: {' ; '.join(text for text, _ in made)} ; %p = {call} ; {first} ; %r = {number} => i32 => {total}"


def lines():
    for name, value in _ON_A_HALF.items():
        yield f"%r = llvm.intr.{name}(%x) : (f32) -> f32 => f32 => f32({value})"
    yield from (_binary(name, "%ints, %divisors", "vector<4xi8>", value) for name, value in _INTEGERS.items())
    yield from (_binary(name, "%floats, %v", "vector<4xf32>", value) for name, value in _FLOATS.items())
    yield from _reductions()
    first = {}
    for target in TARGETS.values():
        for instruction in instructions(target):
            first.setdefault(instruction.intrinsic, (target.name, instruction))
    yield from (_matrix(*each) for each in first.values())
