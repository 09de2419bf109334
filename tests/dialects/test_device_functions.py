"""Recognising declarations of OpenCL C's and GLSL's built-ins."""

import pytest

from mlirvec.dialects.device_functions import BEGINNINGS
from mlirvec.dialects.device_functions.mangling import demangle
from mlirvec.dialects.device_functions.table import BY_NAME
from tests.support import read


def test_the_quick_look_at_a_name_knows_the_whole_table():
    assert sorted({name[:4] for name in BY_NAME}) == BEGINNINGS


def test_a_near_miss_lists_the_nearest_overloads():
    text = "func.func private @_Z5clampDv4_fDv3_fS_(vector<4xf32>, vector<3xf32>, vector<4xf32>) -> vector<4xf32>"
    (found,) = read(text).diagnostics()
    assert (found.severity, found.message) == ("warning", "OpenCL C has no clamp(float4, float3, float4)")
    assert found.notes[0].message.startswith("it has float4 clamp(float4, float4, float4): @_Z5clampDv4_fS_S_(vector")


def test_an_everyday_name_gets_only_an_info():
    (found,) = read("func.func private @dot(vector<8xf32>, vector<8xf32>) -> f32").diagnostics()
    assert found.severity == "info"
    assert "float dot(float4, float4)" in found.notes[0].message


@pytest.mark.parametrize(
    "symbol",
    ["_Z", "_Z3", "_Z3abs", "_Z9abs", "_Z3absS_", "_Z3absDv4_", "_Z3absDv0_f", "_Z3absP", "_Z3abs" + "P" * 5000],
)
def test_a_damaged_name_is_no_mangled_name(symbol):
    assert demangle(symbol) is None
