"""`vector-eval --bisect`, on logs with known faults."""

import json
import shlex
import textwrap

from tests.support import EXAMPLES, command

CALLEE = "func.func @twice(%a: f32) -> f32 {{\n  %r = {}\n  return %r : f32\n}}\n"
GOOD, ALSO_GOOD = CALLEE.format("arith.addf %a, %a : f32"), CALLEE.format("arith.addf %a, %a fastmath<none> : f32")
BAD, FOREIGN = CALLEE.format("arith.mulf %a, %a : f32"), CALLEE.format('"my.double"(%a) : (f32) -> f32')
MAIN = """func.func @main() {
  %c = arith.constant 3.0 : f32
  %r = call @twice(%c) : (f32) -> f32
  vector.print %r : f32
  return
}
"""


def module(*functions):
    return "module {\n" + textwrap.indent("".join(functions), "  ") + "}\n"


def bisect(*dumps, flags=(), when="After"):
    """Gives the report, and the line of each dump."""
    log = "".join(f"// -----// IR Dump {when} P{n} (p{n}) //----- //\n{dump}\n" for n, dump in enumerate(dumps))
    done = command("vector-eval", "-", "--bisect", "--json", *flags, stdin=log)
    report = json.loads(done.stdout)
    assert done.returncode == (report["verdict"] != "same")
    return report, [number for number, line in enumerate(log.splitlines(), 1) if "IR Dump" in line]


def test_the_example_and_the_command_that_it_prints():
    done = command("vector-eval", "logs/vectorize.log", "--bisect", cwd=EXAMPLES)
    assert done.returncode == 1 and "differs after AffineVectorize (affine-super-vectorize)" in done.stdout
    assert "affine.store" in done.stdout.partition("changed since")[2]
    again = command(*shlex.split(done.stdout.partition("repeat: ")[2].partition("\n")[0]), cwd=EXAMPLES)
    assert again.stdout.splitlines()[:2] == done.stdout.splitlines()[:2]


def test_a_function_is_put_back_into_its_module():
    report, lines = bisect(module(GOOD, MAIN), MAIN, ALSO_GOOD + "in.mlir:1:1: remark: done\n", BAD, module(BAD, MAIN))
    assert (report["verdict"], report["pass"], report["line"], report["function"]) == (
        "different",
        "P3",
        lines[3],
        "main",
    )
    assert [(each["sign"], each["line"]) for each in report["changes"]] == [("-", lines[2] + 2), ("+", lines[3] + 2)]
    assert [each["line"] for each in report["agreed"]] == [lines[0], lines[2]]


def test_a_fault_that_a_later_pass_hides_is_found():
    report, lines = bisect(GOOD, BAD, ALSO_GOOD)
    assert report["line"] == lines[1]


def test_versions_that_cannot_run_widen_the_blame():
    report, lines = bisect(GOOD, FOREIGN, BAD)
    assert [each["line"] for each in report["suspects"]] == lines[1:]
    report, lines = bisect(GOOD, FOREIGN, ALSO_GOOD)
    assert (report["verdict"], report["line"]) == ("same", None)
    assert report["skipped"][0]["reason"] == f"line {lines[1] + 2}: my.double cannot be evaluated"
    assert bisect(GOOD, FOREIGN)[0]["verdict"] == "unknown"
    assert bisect(GOOD, GOOD)[0]["verdict"] == "same"


def test_a_dump_before_a_pass_blames_the_one_before():
    assert bisect(GOOD, ALSO_GOOD, BAD, when="Before")[0]["pass"] == "P1"


def test_rounding_is_allowed_for_unless_it_is_ruled_out():
    third = "arith.divf %a, %k : f32", "arith.mulf %a, %k : f32"
    dumps = [
        CALLEE.format(op).replace("  %r =", f"  %k = arith.constant {number} : f32\n  %r =")
        for op, number in zip(third, (3.0, 1 / 3), strict=True)
    ]
    assert bisect(*dumps)[0]["verdict"] == "same"
    assert bisect(*dumps, flags=["--exact"])[0]["verdict"] == "different"


def test_a_race_that_appears():
    loop = """func.func @count(%m: memref<i32>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  {} {{
    %old = memref.load %m[] : memref<i32>
    %new = arith.addi %old, %old : i32
    memref.store %new, %m[] : memref<i32>
  }}
  return
}}
"""
    heads = "scf.for %i = %c0 to %c4 step %c1", "scf.parallel (%i) = (%c0) to (%c4) step (%c1)"
    report, lines = bisect(*map(loop.format, heads))
    error = report["comparison"]["errors"][0]
    assert error["code"] == "data-race" and error["line"] - lines[1] in (6, 8)


def test_a_file_that_is_no_log():
    done = command("vector-eval", "-", "--bisect", stdin=GOOD)
    assert done.returncode == 1 and "--mlir-print-ir-after-all" in done.stderr
