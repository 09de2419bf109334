"""`vector-eval --compare`, through the installed command."""

import json
import shlex

import pytest

from tests.support import command

SUM = "func.func @{}(%a: i8, %b: i8) -> i8 {{\n  %r = arith.{} %a, %b : i8\n  return %r : i8\n}}\n"
FORWARDS = """func.func @f(%a: memref<?xi32, strided<[?], offset: ?>>, %b: memref<2xi32>) -> i32 {
  %c1 = arith.constant 1 : index
  %k = arith.constant 5 : i32
  %old = memref.load %a[%c1] : memref<?xi32, strided<[?], offset: ?>>
  memref.store %k, %b[%c1] : memref<2xi32>
  %new = memref.load %a[%c1] : memref<?xi32, strided<[?], offset: ?>>
  return %new : i32
}
"""


def compare(folder, before, after, *flags):
    (folder / "before").write_text(before)
    (folder / "after").write_text(after)
    return command("vector-eval", "before", "--compare", "after", *flags, cwd=folder)


def test_the_printed_command_repeats_the_difference(tmp_path):
    done = compare(tmp_path, FORWARDS, FORWARDS.replace("return %new", "return %old"))
    assert done.returncode == 1 and "this needs %a and %b to share a buffer" in done.stdout
    assert "memref.load (before:6:10)" in done.stdout and "memref.load (after:4:10)" in done.stdout
    again = command(*shlex.split(done.stdout.partition("repeat: ")[2]), cwd=tmp_path)
    assert again.returncode == 1 and "differ on input 1: result 0 is 5, then " in again.stdout
    apart = command("vector-eval", "before", "--compare", "after", "--no-alias", cwd=tmp_path)
    assert apart.returncode == 0 and apart.stdout.startswith("no difference on 100 inputs")


def test_undefined_behaviour_counts_only_in_the_second(tmp_path):
    divide = SUM.format("f", "divui").replace("%a, %b :", "%a, %a :")
    one = SUM.format("f", "addi").replace("arith.addi %a, %b", "arith.constant 1")
    assert "left out" in compare(tmp_path, divide, one).stdout
    done = compare(tmp_path, one, divide)
    assert done.returncode == 1 and "after:2:8: error: this divides by zero" in done.stderr
    done = compare(tmp_path, divide, one, "--arg", "0")
    assert done.returncode == 1 and "nothing was compared" in done.stderr


def test_json(tmp_path):
    done = compare(tmp_path, SUM.format("f", "addi"), SUM.format("f", "ori"), "--json", "--arg", "1", "--arg", "1")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["message"]) == (1, "different", "result 0 is 2, then 1")
    assert report["difference"]["ops"][1] == {"file": "after", "op": "arith.ori", "line": 2, "column": 8}
    assert json.loads(compare(tmp_path, SUM.format("f", "addi"), "func.func @f(", "--json").stdout)["errors"]


def test_all_functions_from_standard_input(tmp_path):
    # Enough functions for several processes, all with one name.
    chunks = [SUM.format("f", op) for op in ["addi", "muli", "xori", "andi"] * 2]
    (tmp_path / "before").write_text("// -----\n".join([*chunks, SUM.format("gone", "addi")]))
    chunks[5] = SUM.format("f", "subi")
    after = "// -----\n".join([*chunks, ""])
    done = command("vector-eval", "before", "--compare", "-", "--all", "--json", stdin=after, cwd=tmp_path)
    verdicts = [each["verdict"] for each in json.loads(done.stdout)["functions"]]
    assert (done.returncode, verdicts) == (1, ["same"] * 5 + ["different", "same", "same", "unknown"])
    done = compare(tmp_path, chunks[0], chunks[0], "--all")
    assert (done.returncode, done.stdout) == (0, "no difference in 1 function\n")
    done = compare(tmp_path, chunks[0], "", "--all")
    assert done.returncode == 1 and "nothing was compared" in done.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--atol", "-1"], "0 or more"),
        (["--all", "--entry", "f"], "does not go with"),
        (["--arg", "1 alias=0+0"], "no earlier memref"),
        (["--arg", "1", "--arg", "1", "--arg", "1"], "for 2 parameters"),
    ],
)
def test_wrong_calls(tmp_path, flags, words):
    done = compare(tmp_path, SUM.format("f", "addi"), SUM.format("f", "addi"), *flags)
    assert done.returncode == 2 and words in done.stderr


UNKNOWN_READER = """func.func private @look(memref<i32>) -> i32
func.func @f(%m: memref<i32>) -> i32 {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%a, %b, %c) in (%d = %c1, %e = %c1, %g = %c1) threads(%x, %y, %z) in (%i = %c1, %j = %c1, %k = %c1) {
    %seen = func.call @look(%m) : (memref<i32>) -> i32
    gpu.terminator
  }
  %r = memref.load %m[] : memref<i32>
  return %r : i32
}"""
TOO_LARGE_FOR_F32 = """func.func @f(%x: f32) -> f32 {
  %k = arith.constant 2.0e64 : f32
  %r = arith.minimumf %x, %k : f32
  return %r : f32
}"""
UNRANKED_COPY = """func.func @f(%a: tensor<*xi8>) -> tensor<*xi8> {
  %r = linalg.copy ins(%a : tensor<*xi8>) outs(%a : tensor<*xi8>) -> tensor<*xi8>
  return %r : tensor<*xi8>
}"""


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        (UNKNOWN_READER, 0, "no difference"),
        (TOO_LARGE_FOR_F32, 0, "no difference"),
        (UNRANKED_COPY, 1, "need a rank"),
        ("func.func @f(%a: memref<65536x65536xi8>) {\n  return\n}", 1, "4,294,967,296 elements would pass the limit"),
    ],
    ids=range(4),
)
def test_odd_functions_against_themselves(tmp_path, text, status, words):
    done = compare(tmp_path, text, text)
    assert done.returncode == status and words in done.stdout + done.stderr
