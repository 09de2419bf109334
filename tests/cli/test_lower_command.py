"""`vector-lower`, as installed."""

import json
import shutil
import subprocess

import pytest

from mlirvec.amdgpu.targets import TARGETS
from tests.support import EXAMPLES, command
from tests.support.isa_oracle import assembled

needs_llvm = pytest.mark.skipif(not shutil.which("llvm-mc-22"), reason="needs LLVM 22's tools")

TWO = """func.func @negate(%x: f32) -> f32 {
  %y = arith.negf %x : f32
  return %y : f32
}
func.func @other(%x: i32) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}
"""
REFUSED = TWO.replace("arith.muli %x, %x : i32", '"my.op"(%x) : (i32) -> i32')


def lower(text, *arguments):
    return command("vector-lower", "-", *arguments, stdin=text)


def test_lines_resources_and_explanations_are_comments():
    done = lower(TWO, "--entry", "negate")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("; gfx942, per-thread model") and "other" not in done.stdout
    assert "; 2: %y = arith.negf %x : f32\n\tv_xor_b32_e32 v0, 0x80000000, v0 " in done.stdout
    assert all(
        text in done.stdout for text in ("; VOP2: v0 = 0x80000000 ^ v0", "VGPRs 1, AGPRs 0", "divergent: %x, %y")
    )
    assert "VOP2" not in lower(TWO, "--brief").stdout


def test_json():
    found = json.loads(lower(TWO, "--json", "--target", "gfx1100").stdout)
    assert list(found) == ["target", "wave_size", "model", "functions", "errors", "notes", "is_lowered"]
    function = found["functions"][1]
    assert (found["wave_size"], function["name"], function["line"], function["end_line"]) == (32, "other", 5, 8)
    (multiply,) = (each for each in function["instructions"] if each["line"] == 6)
    assert (multiply["text"], multiply["encoding"], multiply["column"]) == ("v_mul_lo_u32 v0, v0, v0", "VOP3", 8)
    assert [(each["name"], each["line"], each["column"], each["uniform"]) for each in function["values"]] == [
        ("%x", 5, 18, False),
        ("%y", 6, 3, False),
    ]


@pytest.mark.parametrize(("text", "message"), [(REFUSED, "my.op"), (TWO.replace("%x, %x", "%x, %z"), "%z")])
def test_the_other_functions_still_show(text, message):
    done = lower(text)
    assert done.returncode == 1 and "\nnegate:" in done.stdout and "\nother:" not in done.stdout
    (error,) = (line for line in done.stderr.splitlines() if "error" in line)
    assert error.startswith("-:6:") and message in error


def test_comparing_two_targets():
    done = lower(TWO, "--compare", "gfx1201")
    assert all(line.startswith(";") for line in done.stdout.splitlines())
    rows = [[cell.strip(" ;") for cell in line.split(" | ")] for line in done.stdout.splitlines()]
    assert ["gfx942", "gfx1201"] in rows and ["v_mul_lo_u32 v0, v0, v0"] * 2 in rows
    assert ["occupancy at most 8 of 8 waves", "occupancy at most 16 of 16 waves"] in rows
    assert [each["target"] for each in json.loads(lower(TWO, "--compare", "gfx90a", "--json").stdout)] == [
        "gfx942",
        "gfx90a",
    ]


def test_vscale():
    text = "func.func @f(%x: vector<[2]xi32>) -> vector<[2]xi32> {\n%y = arith.muli %x, %x : vector<[2]xi32>\nreturn %y : vector<[2]xi32>\n}"
    assert lower(text, "--vscale", "3", "--brief").stdout.count("v_mul_lo_u32") == 6


@needs_llvm
def test_llvm_ir_of_several_chunks_is_one_module():
    done = lower(f"{TWO}// -----\n{TWO}", "--emit", "llvm")
    assert done.stdout.count("fneg") == 2
    subprocess.run(["opt-22", "-passes=verify", "-disable-output"], input=done.stdout, text=True, check=True)


@needs_llvm
def test_a_files_text_stays_in_its_comment():
    odd = '\x0b\x0c\x1b[2J\u2028 */ .error "out" /*'
    text = TWO.replace("@negate", r'@"a\0A.error \22x\22 ; \5C é"').replace("negf %x : f32", f"negf %x : f32 // {odd}")
    text += f"// -----\n{TWO}// -----\n{REFUSED.replace('my.op', 'my.op' + chr(92) + '0A.error')}"
    done = lower(text)
    assert done.stderr.count("error: ") == 1 and not set("\x0b\x0c\x1b") & set(done.stdout)
    assert sum(text.startswith("v_xor") for text, _ in assembled(done.stdout, "gfx942")) == 3
    assert done.stdout.count("; VOP2: v0 = 0x80000000 ^ v0") == 3


@needs_llvm
def test_names_that_mean_something_to_an_assembler():
    names = [
        "v0",
        "s1",
        "vcc",
        "exec_lo",
        "null",
        "abs",
        "neg",
        "max",
        "or",
        "off",
        "s_endpgm",
        ".Lfunc_end0",
        "1",
        "a b",
        "a_b",
        "true",
        "$x",
        r"\01x",
    ]
    calls = "".join(f'func.call @"{name}"() : () -> ()\n' for name in names)
    declared = "".join(f'func.func private @"{name}"()\n' for name in names) + f"func.func @f() {{\n{calls}return\n}}"
    kernels = "".join(f'func.func @"{name}"() attributes {{gpu.kernel}} {{ return }}\n' for name in names)
    for text, functions in ((declared, 1), (kernels, len(names))):
        done = lower(text)
        assert done.stderr == "" and done.stdout.count(" at line ") == functions
        assert assembled(done.stdout, "gfx942")


@needs_llvm
@pytest.mark.parametrize("target", TARGETS)
def test_kernels_with_calls_assemble(target):
    text = """func.func private @down(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %more = arith.cmpi sgt, %n, %c1 : i32
  %r = scf.if %more -> i32 {
    %m = arith.subi %n, %c1 : i32
    %a = func.call @down(%m) : (i32) -> i32
    %b = func.call @down(%a) : (i32) -> i32
    %c = arith.divui %a, %b : i32
    scf.yield %c : i32
  } else { scf.yield %n : i32 }
  return %r : i32
}
func.func @k(%m: memref<i32>, %n: i32) attributes {gpu.kernel} {
  %r = func.call @down(%n) : (i32) -> i32
  memref.store %r, %m[] : memref<i32>
  return
}"""
    done = lower(text, "--entry", "k", "--target", target)
    assert "; @down, a device function" in done.stdout and "; @k, a kernel" in done.stdout
    assert len(assembled(done.stdout, target)) == sum(
        line.startswith("\t") and " ; " in line for line in done.stdout.splitlines()
    )


def test_drawing_layouts():
    name = "v_mfma_f32_16x16x16_f16"
    drawing = command("vector-lower", "--draw", name).stdout
    assert drawing.startswith(f"; {name}") and all(line.startswith(";") for line in drawing.splitlines())
    assert drawing in command("vector-lower", EXAMPLES / "kernels/mfma_matmul.mlir", "--layouts").stdout
    assert f"; {name}\n" in command("vector-lower", "--draw", "list").stdout


@pytest.mark.parametrize(
    ("arguments", "text", "status", "message"),
    [
        (["-"], "", 1, "the file is empty"),
        (["-"], "func.func private @f()", 1, "no function with a body"),
        (["-"], "func.func @f( {", 1, "-:1:"),
        (["-", "--entry", "negat"], TWO, 2, "@negate"),
        (["-", "--target", "gfx1"], TWO, 2, "gfx1201"),
        (["-", "--emit", "llvm", "--json"], TWO, 2, "does not go with"),
        (["missing.mlir"], "", 2, "cannot read it"),
        ([], "", 2, "FILE"),
        (["--draw", "v_wmma_f32_16x16x16_f16"], "", 2, "it is on gfx1100, gfx1201"),
    ],
)
def test_refusals(arguments, text, status, message):
    done = command("vector-lower", *arguments, stdin=text)
    assert done.returncode == status and message in done.stderr
