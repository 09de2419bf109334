"""Every `spirv` op that computes a value, with types that it takes and types that it does not."""

import random
import re

from mlirvec.dialects import ROWS
from mlirvec.ir.schema.traits import Trait
from tests.support import in_function

TYPES = [
    "i1", "i8", "i16", "i32", "si32", "ui32", "i64", "i7", "index", "f16", "bf16", "f32", "f64", "f80", "vector<2xi1>",
    "vector<4xi1>", "vector<4xi8>", "vector<2xi16>", "vector<2xi32>", "vector<4xi32>", "vector<4xui32>", "vector<3xi64>",
    "vector<2xf16>", "vector<4xbf16>", "vector<2xf32>", "vector<3xf32>", "vector<4xf32>", "vector<8xf32>", "vector<16xf64>",
    "vector<1xf32>", "vector<5xi32>", "vector<[4]xf32>", "vector<2x2xf32>", "vector<2x2xi32>", "tensor<4xf32>",
]  # fmt: skip

# T, U and V are types, E is the element of T, and N is a small number.
SYNTAX = {
    "Constant": ["dense<true> : T", "dense<1> : T", "1 : E", "dense<1.5> : T"],
    "Undef": [": T"],
    "Select": ["%c, %a, %b : U, T", "%c, %a, %b : i1, T", "%c, %a, %b : vector<4xi1>, T"],
    "Shift.*": ["%a, %b : T, U"],
    "BitFieldInsert": ["%a, %b, %c, %d : T, U, V", "%a, %b, %c, %d : T, i8, i32"],
    "BitField.*": ["%a, %c, %d : T, U, V", "%a, %c, %d : T, i8, i32"],
    "Bitcast|.*Convert.*": ["%a : T to U"],
    "Dot": ["%a, %b : T -> E", "%a, %b : T -> U"],
    ".*Dot": ["%a, %b : T -> U", "%a, %b : T -> i64", "%a, %b, <PackedVectorFormat4x8Bit> : T -> i32"],
    ".*DotAccSat": ["%a, %b, %c : T -> U", "%a, %b, %c : T -> i32", "%a, %b, %c, <PackedVectorFormat4x8Bit> : T -> i64"],
    "IAddCarry|ISubBorrow|.MulExtended": ["%a, %b : !spirv.struct<(T, U)>"],
    "VectorTimesScalar": ["%a, %b : (T, E) -> U", "%a, %b : (T, U) -> T"],
    "CompositeConstruct": ["%a, %b : (E, E) -> T", "%a, %b : (U, U) -> T", "%a, %b : (T, U) -> !spirv.struct<(T, V)>"],
    "CompositeExtract": ["%a[N : i32] : T", "%a[N : i32, N : i32] : T"],
    "CompositeInsert": ["%a, %b[N : i32] : E into T", "%a, %b[N : i32] : U into T"],
    "VectorExtractDynamic": ["%a[%i] : T, U", "%a[%i] : T, i32"],
    "VectorInsertDynamic": ["%b, %a[%i] : T, U", "%b, %a[%i] : T, i32"],
    "VectorShuffle": ["[N : i32, 0xffffffff : i32] %a, %b : T, U -> V", "[N : i32, 4 : i32] %a, %b : T, T -> vector<2xE>"],
    "GL.Distance": ["%a, %b : T, U -> E"],
    "GL.Length": ["%a : T -> E", "%a : T -> U"],
    "GL.Pack.*": ["%a : T -> i32", "%a : vector<2xf32> -> T", "%a : vector<4xf32> -> T"],
    "GL.Unpack.*": ["%a : i32 -> T", "%a : T -> vector<2xf32>", "%a : T -> vector<4xf32>"],
    "GL.FrexpStruct": ["%a : T -> !spirv.struct<(T, U)>", "%a : T -> !spirv.struct<(T, i32)>", "%a : T -> U"],
    "GL.FMix": ["%a : T, %b : T, %c : U -> V", "%a : T, %b : T, %c : T -> T"],
    "GL.Ldexp": ["%a : T, %b : U -> T", "%a : T, %b : i32 -> T", "%a : T, %b : vector<4xi32> -> T"],
    "GL.(.Clamp|Fma)": ["%a, %b, %c : T", "(%a, %b, %c) : (T, T, U) -> T"],
}  # fmt: skip


def statements(each, seed=0):
    """For each way to write an op, `each` random choices of types; None takes every first type."""
    chance = random.Random(seed)
    for name, row in ROWS.items():
        if not name.startswith("spirv.") or Trait.PURE not in row.traits:
            continue
        plain = [", ".join(["%a", "%b", "%c"][: len(row.operands)]) + " : T"]
        for form in next((forms for names, forms in SYNTAX.items() if re.fullmatch(names, name[6:])), plain):
            for first in chance.sample(TYPES, each) if each else TYPES:
                yield f"%r = {name} {_filled(form, first, chance)}"


def _filled(form, first, chance):
    element = first.rstrip(">").rpartition("x")[2] if "<" in first else first

    def other():
        same_shape = first.replace(element, chance.choice(["i8", "i32", "i64", "f16", "f32", "f64"]))
        return chance.choice([first, same_shape, chance.choice(TYPES)])

    parts = {"T": first, "U": other(), "V": other(), "E": element, "N": str(chance.randrange(-1, 5))}
    return re.sub(r"(?<![A-Z])[TUVEN]\b", lambda match: parts[match[0]], form)


def as_function(statement):
    return in_function(statement).replace("<unknown>", "f32")
