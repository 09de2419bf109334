"""What functions and their parameters promise reaches LLVM."""

import re

import pytest

from tests.support import command

PARAMETER = "%m: memref<?xf32, 1> {llvm.noalias, llvm.align = 32 : i32, llvm.readonly}, %n: memref<4xf32, 1>"
BINDING = """%m = hal.interface.binding.subspan layout(<bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0)
  : memref<4xf32>"""


def header(parameters="", attributes="", body=""):
    text = f"func.func @k({parameters}) attributes {{{attributes}}} {{\n{body}\nreturn\n}}"
    assert command("vector-lower", "-", stdin=text).returncode == 0
    return re.search("(?m)^define.*", command("vector-lower", "-", "--emit", "llvm", stdin=text).stdout)[0]


def test_a_parameter_keeps_its_attributes():
    assert re.search(r"\(1\) noalias readonly align\(32\) %\S+, i64 %\S+, ptr addrspace\(1\) %", header(PARAMETER))


def test_bindings_do_not_alias():
    assert "noalias noundef nonnull align 16" in header(body=BINDING)


@pytest.mark.parametrize(
    "written",
    [
        "rocdl.waves_per_eu = 2 : i32",
        'passthrough = [["amdgpu-waves-per-eu", "2"]]',
        'translation_info = #iree_codegen.translation_info<pipeline = None, {llvm_func_attrs = {"amdgpu-waves-per-eu" = "2"}}>',
    ],
)
def test_waves_for_each_unit(written):
    assert '"amdgpu-waves-per-eu"="2"' in header(attributes=written)


def test_an_assumed_alignment_stands_apart_from_the_assumed_condition():
    """LLVM rejects a bundle on any condition but `true`."""
    text = """llvm.func @k(%p: !llvm.ptr<1>, %n: i64, %c: i1) {
      llvm.intr.assume %c ["align"(%p, %n : !llvm.ptr<1>, i64)] : i1
      llvm.return
    }"""
    assert command("vector-lower", "-", stdin=text).returncode == 0
    written = command("vector-lower", "-", "--emit", "llvm", stdin=text).stdout
    assert "@llvm.assume(i1 %" in written and '@llvm.assume(i1 true) ["align"(ptr addrspace(1) %' in written
