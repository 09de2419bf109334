"""The hovers of OpenCL C's and GLSL's built-ins, and of the ops that correspond to them."""

import re

import pytest

from mlirvec.dialects import ROWS
from mlirvec.dialects.device_functions.table import BY_NAME
from mlirvec.ide.hover import counterparts as builtin_counterparts
from mlirvec.ide.hover.device_functions import explain
from tests.support import in_function, read
from tests.support.builtin_cases import Case, call_program


def explained(text):
    """Of the last op that has something to say."""
    ops = [(chunk, op) for chunk, placed in read(text).units() for op in placed.unit.root.walk()]
    return next(("\n".join(found) for chunk, op in reversed(ops) if (found := explain(chunk, op))), "")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (call_program(Case("_Z5clampDv4_fS_S_(4xf32, 4xf32, 4xf32) -> 4xf32", (), ())), ["float4 clamp(float4, float4, float4)", "held between"]),
        ("func.func private @hadd(i8, i8) -> i8", ["char hadd(char, char)", "read as signed"]),
        ("func.func private @packUnorm4x8(vector<4xf32>) -> i32", ["uint packUnorm4x8(vec4)", "GLSL", "across lanes"]),
        ("func.func private @round(f32) -> f32", ["away from zero", "GLSL has this overload too"]),
        ("llvm.func spir_funccc @_Z6vload4mPU3AS1Kf(i64, !llvm.ptr<1>) -> vector<4xf32>", ["float4 vload4(size_t, const global float *)"]),
        ("func.func private @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f(!i.a, !i.b, vector<2xf32>) -> vector<4xf32>", ["sampler_t, float2)", "cannot be evaluated"]),
        (in_function("spirv.CL.tan %x : f32"), ["OpenCL C's `tan`", "5 ulp"]),
        (in_function("spirv.UConvert %x : i8 to i32"), ["`arith.extui`"]),
        (in_function("arith.shli %x, %y : i32"), ["`x << n`", "modulo the width"]),
        (in_function("arith.maximumf %x, %y : f32"), ["`fmax(x, y)`", "`max(x, y)`", "NaN"]),
        (in_function("arith.fptosi %x : f32 to i32"), ["`convert_T_sat`"]),
        (in_function("arith.cmpf une, %x, %y : vector<2xf32>"), ["`isnotequal(x, y)`", "`notEqual(x, y)`"]),
        (in_function("vector.reduction <or>, %x : vector<2xi1> into i1"), ["`any(x)`"]),
    ],
)  # fmt: skip
def test_hover_explains(text, parts):
    assert [part for part in parts if part not in explained(text)] == []


@pytest.mark.parametrize(
    "text", ["func.func @clz(%x: i32) -> i32 {\nreturn %x : i32\n}", "func.func private @_Z3fooi(i32)"]
)
def test_hover_leaves_a_function_of_the_user_alone(text):
    assert explained(text) == ""


def test_counterparts_name_real_ops_and_built_ins():
    families = {"T", "convert_T", "as_T", "vloadN", "vstoreN"}
    for op, found in builtin_counterparts._BY_OP.items():
        assert op in ROWS
        for language, code in (("OpenCL C", found.opencl), ("GLSL", found.glsl)):
            for name in set(re.findall(r"(\w+)\(", code)) - families:
                assert language in [row.language for row in BY_NAME[name]]
