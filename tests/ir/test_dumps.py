"""What compilers print: the spellings of newer releases, and functions without their module."""

import pytest

from mlirvec.dialects import read_program
from mlirvec.interpreter import MlirError, loads
from mlirvec.syntax.source import Source
from tests.support import findings, in_function, read

HEADER = "// -----// IR Dump After Canonicalizer (canonicalize) //----- //\n"
FRAGMENTS = ": f32, f32, vector<16xf32>"
BUFFER = ": f32 -> memref<4xf32>, i32"


def properties(statement):
    program = read(in_function(statement))
    assert [each for each in program.diagnostics(24) if each.severity == "error"] == []
    return next(program.chunks[0].definitions[0].children()).properties


# On the left, what `iree-opt` 3.14 prints for the op on the right.
@pytest.mark.parametrize(
    ("newer", "current"),
    [
        (
            f"amdgpu.mfma blocks(4) 16x16x1 %x * %x + %c abid(1) blgp(bcast_first_32) cbsz(1) {FRAGMENTS}",
            "amdgpu.mfma 16x16x1 %x * %x + %c {blocks = 4 : i32, abid = 1 : i32, cbsz = 1 : i32}"
            f" blgp = bcast_first_32 {FRAGMENTS}",
        ),
        (
            "amdgpu.mfma 16x16x4 %x * %x + %c negateA negateC : f64, f64, vector<4xf64>",
            "amdgpu.mfma 16x16x4 %x * %x + %c {negateA, negateC} blgp = none : f64, f64, vector<4xf64>",
        ),
        (
            "amdgpu.wmma 16x16x16 %a * %a + %c unsignedB clamp : vector<16xi8>, vector<16xi8>, vector<8xi32>",
            "amdgpu.wmma 16x16x16 %a * %a + %c {unsignedB, clamp} : vector<16xi8>, vector<16xi8>, vector<8xi32>",
        ),
        (
            "amdgpu.dpp %x %x row_shl(1 : i32) row_mask(3) bound_ctrl(true) : f32",
            "amdgpu.dpp %x %x row_shl(1 : i32) {row_mask = 3 : i32, bound_ctrl = true} : f32",
        ),
        (
            "amdgpu.permlane_swap %x 16 fetch_inactive(true) : f32",
            "amdgpu.permlane_swap %x 16 {fetch_inactive = true} : f32",
        ),
        (
            f"amdgpu.raw_buffer_store boundsCheck(false) %x -> %m[%n] indexOffset(2) sgprOffset(%n) {BUFFER}",
            f"amdgpu.raw_buffer_store {{boundsCheck = false, indexOffset = 2 : i32}} %x -> %m[%n] sgprOffset %n {BUFFER}",
        ),
        (
            "llvm.intr.matrix.transpose %v, rows = 2, columns = 3 : vector<6xf32> into vector<6xf32>",
            "llvm.intr.matrix.transpose %v {rows = 2 : i32, columns = 3 : i32} : vector<6xf32> into vector<6xf32>",
        ),
        ("call @main() <no_inline> : () -> ()", "call @main() {no_inline} : () -> ()"),
    ],
)
def test_a_newer_spelling_reads_as_the_current_one(newer, current):
    assert properties(newer) == properties(current)
    assert [each.code for each in read(in_function(newer)).diagnostics(22) if each.severity == "error"][:1] == [
        "newer-mlir"
    ]


def test_a_barrier_has_its_fence_and_scope_as_properties():
    assert properties("gpu.barrier") == {"address_spaces": None, "scope": "workgroup"}
    assert properties("gpu.barrier memfence [#gpu.address_space<global>] scope <subgroup>") == {
        "address_spaces": ("global",),
        "scope": "subgroup",
    }


def test_a_file_gets_one_note_for_all_its_newer_spellings():
    function = in_function("gpu.barrier memfence []\ngpu.barrier scope <subgroup>")
    program = read(f"{function}\n// -----\n{function}")
    (note,) = program.diagnostics()
    assert note.message.endswith("like 3 later places in this file")
    assert len(program.diagnostics(22)) == 4


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("call @g() : () -> ()", "@g"),
        ("%m = memref.get_global @table : memref<4xf32>", "@table"),
        ("%i = affine.apply #map()", "#map"),
        ("%p = ub.poison : !row", "!row"),
    ],
)
def test_what_a_printed_function_lacks_is_an_error_only_when_it_runs(statement, name):
    function = f"func.func @main() {{\n  {statement}\n  return\n}}\n"
    assert "error" not in {each.severity for each in read(HEADER + function).diagnostics()}
    with pytest.raises(MlirError, match=f":3:\\d+: error: {name} is not defined in this dump"):
        loads(HEADER + function).call("main")
    for whole in (function, f"{HEADER}module {{\n{function}}}"):
        assert [code for code, _ in findings(whole)] == ["undefined-symbol" if "@" in name else "undefined-alias"]


def test_a_printed_function_runs_without_the_aliases_that_it_does_not_need():
    function = """func.func @main() -> i32 attributes {info = #info} {
      %one = arith.constant {config = #config} 1 : i32 loc(#loc2)
      return %one : i32
    }"""
    assert loads(HEADER + function).call("main") == 1


def test_a_kernel_may_be_printed_without_its_module():
    kernel = "gpu.func @k() kernel {\n  gpu.return\n}"
    assert findings(HEADER + kernel) == []
    assert [code for code, _ in findings(kernel)] == ["misplaced-op"]


def test_an_edit_of_the_header_counts():
    function = b"func.func @f() {\n  %i = affine.apply #map()\n  call @g() : () -> ()\n  return\n}"
    program = None
    for header, errors in ((HEADER, 0), ("// -----\n", 2), (HEADER, 0)):
        program = read_program(Source(header.encode() + function), program)
        assert len(program.diagnostics()) == errors
