"""OpenCL C's and GLSL's built-ins, as calls and as `spirv` ops."""

import re

import pytest

from mlirvec.dialects.device_functions import declared_call
from mlirvec.dialects.device_functions.table import BUILTINS
from mlirvec.interpreter import MlirError, loads
from tests.support import EXAMPLES, command, findings, in_function, printed, read
from tests.support.builtin_cases import CALLS, PROGRAMS, Case, call_program, check_results


@pytest.mark.parametrize(("case", "program"), PROGRAMS, ids=[case.head for case, _ in PROGRAMS])
def test_value_from_the_specification(case, program):
    text = program(case)
    assert findings(text) == []
    check_results(case, loads(text).call("main", *case.operands))


def test_every_formula_has_a_value():
    called = [declared_call(read(call_program(case)).chunks[0].definitions[0]).builtin for case in CALLS]
    covered = called + [row for row in BUILTINS if row.ops]
    # The rows of one family, and those that one helper makes, share their code.
    code = {row.formula.__code__ for row in covered}
    missing = {
        row.name for row in BUILTINS if row.reach not in ("launch", "image") and row.formula.__code__ not in code
    }
    assert {name for name in missing if not name.endswith("fence")} == set()


def launch(threads, calls, result="i32", blocks="1, 1, 1"):
    """Each thread prints %r. `%t` is its x as an i32, and `%n0` to `%n3` are those numbers."""
    declared = dict(re.findall(r"call (@\w+)\(.*?\) : (\(.*)", calls))
    sizes = [f"%s{size}" for size in f"{blocks}, {threads}".split(", ")]
    lines = [
        *(f"func.func private {name}{signature}" for name, signature in declared.items()),
        "func.func @main() {",
        *(f"{size} = arith.constant {size[2:]} : index" for size in set(sizes)),
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = {}, %gy = {}, %gz = {})"
        " threads(%x, %y, %z) in (%lx = {}, %ly = {}, %lz = {}) {{".format(*sizes),
        "%t = arith.index_cast %x : index to i32",
        *(f"%n{n} = arith.constant {n} : i32" for n in range(4)),
        calls.replace("call @", "func.call @"),
        f"vector.print %r : {result}\ngpu.terminator\n}}\nreturn\n}}",
    ]
    return printed("\n".join(lines)).split()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("@_Z13get_global_idj(%n0) : (i32)", "0 1 0 1 2 3 2 3"),
        ("@get_global_id(%n3) : (i32)", "0 0 0 0 0 0 0 0"),
        ("@get_global_size(%n0) : (i32)", "4 4 4 4 4 4 4 4"),
        ("@get_global_offset(%n0) : (i32)", "0 0 0 0 0 0 0 0"),
        ("@get_local_id(%n1) : (i32)", "0 0 1 1 0 0 1 1"),
        ("@get_local_size(%n3) : (i32)", "1 1 1 1 1 1 1 1"),
        ("@get_enqueued_local_size(%n1) : (i32)", "2 2 2 2 2 2 2 2"),
        ("@get_group_id(%n0) : (i32)", "0 0 0 0 1 1 1 1"),
        ("@get_num_groups(%n0) : (i32)", "2 2 2 2 2 2 2 2"),
        ("@get_global_linear_id() : ()", "0 1 4 5 2 3 6 7"),
        ("@get_local_linear_id() : ()", "0 1 2 3 0 1 2 3"),
        ("@get_work_dim() : ()", "3 3 3 3 3 3 3 3"),
    ],
)
def test_ids(call, expected):
    assert launch("2, 2, 1", f"%r = call {call} -> i32", blocks="2, 1, 1") == expected.split()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("@work_group_reduce_add(%v) : (i32)", "2 2 2 2"),
        ("@work_group_reduce_min(%v) : (i32)", "-1 -1 -1 -1"),
        ("@_Z21work_group_reduce_maxj(%v) : (i32)", "-1 -1 -1 -1"),
        ("@work_group_scan_inclusive_add(%v) : (i32)", "-1 -1 0 2"),
        ("@sub_group_scan_exclusive_add(%v) : (i32)", "0 -1 -1 0"),
        ("@work_group_scan_exclusive_max(%v) : (i32)", "-2147483648 -1 0 1"),
        ("@_Z28sub_group_scan_exclusive_minj(%t) : (i32)", "-1 0 0 0"),
        ("@work_group_all(%v) : (i32)", "0 0 0 0"),
        ("@sub_group_any(%v) : (i32)", "1 1 1 1"),
        ("@work_group_broadcast(%v, %n3) : (i32, i32)", "2 2 2 2"),
        ("@sub_group_broadcast(%v, %n0) : (i32, i32)", "-1 -1 -1 -1"),
    ],
)
def test_groups_compute_together(call, expected):
    assert launch("4, 1, 1", f"%v = arith.subi %t, %n1 : i32\n%r = call {call} -> i32") == expected.split()


def test_a_scan_of_floats_starts_with_an_infinity():
    calls = "%v = arith.sitofp %t : i32 to f32\n%r = call @work_group_scan_exclusive_max(%v) : (f32) -> f32"
    assert launch("3, 1, 1", calls, "f32") == ["-inf", "0", "1"]


@pytest.mark.parametrize(
    ("call", "full", "last"),
    [
        ("@get_sub_group_id() : ()", 0, 1),
        ("@get_sub_group_size() : ()", 64, 2),
        ("@get_max_sub_group_size() : ()", 64, 64),
        ("@get_num_sub_groups() : ()", 2, 2),
        ("@get_sub_group_local_id() : ()", 0, 1),
        ("@sub_group_reduce_add(%t) : (i32)", 63 * 32, 64 + 65),
    ],
)
def test_a_sub_group_is_a_wave(call, full, last):
    found = launch("66, 1, 1", f"%r = call {call} -> i32")
    assert (found[0], found[-1]) == (str(full), str(last))


def test_a_group_copies_once_and_meets_at_a_barrier():
    assert command("vector-eval", EXAMPLES / "opencl_kernel.mlir").stdout == "( 4, 3, 2, 1 )\n( 4, 7, 9, 10 )\n"


@pytest.mark.parametrize("name", ["mem_fence", "sub_group_barrier", "work_group_barrier"])
def test_only_a_barrier_lets_the_others_catch_up(name):
    calls = f"vector.print %t : i32\ncall @{name}(%n1) : (i32) -> ()\n%r = arith.addi %t, %n2 : i32"
    assert launch("2, 1, 1", calls) == ("0 2 1 3" if name == "mem_fence" else "0 1 2 3").split()


@pytest.mark.parametrize(
    ("place", "message"), [("%t", "must pass the same id"), ("%n3", r"the work-group has no work-item \[3\]")]
)
def test_a_broadcast_needs_one_valid_id(place, message):
    with pytest.raises(MlirError, match=message):
        launch("2, 1, 1", f"%r = call @work_group_broadcast(%t, {place}) : (i32, i32) -> i32")


@pytest.mark.parametrize(
    ("head", "operands", "code", "message"),
    [
        (
            "vload4(index, memref<6xf32>) -> 4xf32",
            (1, [0] * 6),
            "undefined-behaviour",
            "reads elements 4 to 7, but the",
        ),
        ("vstore2(2xi8, i64, memref<2xi8>)", ([1, 2], -1, [0, 0]), "undefined-behaviour", "writes elements"),
        ("vload2(index, memref<2xf32, strided<[2]>>) -> 2xf32", (0, [0, 0]), "cannot-run", r"the strides \[2\]"),
        ("get_global_id(i32) -> index", (0,), "cannot-run", "get_global_id cannot be evaluated outside"),
        ("read_imagef(i64, 2xi32) -> 4xf32", (0, [0, 0]), "cannot-run", "images is not supported"),
        ("mul24(i8, i8) -> i8", (1, 1), "cannot-run", "no function of the runner, OpenCL C or GLSL"),
    ],
)
def test_a_call_that_cannot_go_on(head, operands, code, message):
    with pytest.raises(MlirError, match=message) as caught:
        loads(call_program(Case(head, operands, ()))).call("main", *operands)
    assert caught.value.code == code


def test_poison_stays_in_its_lane_unless_lanes_meet():
    text = """func.func private @fabs(vector<2xf32>) -> vector<2xf32>
    func.func private @length(vector<2xf32>) -> f32
    func.func private @vload2(index, memref<2xf32>) -> vector<2xf32>
    func.func @main(%i: index, %x: f32) -> (vector<2xf32>, f32) {
      %m = memref.alloca() : memref<2xf32>
      memref.store %x, %m[%i] : memref<2xf32>
      %v = call @vload2(%i, %m) : (index, memref<2xf32>) -> vector<2xf32>
      %a = call @fabs(%v) : (vector<2xf32>) -> vector<2xf32>
      %l = call @length(%v) : (vector<2xf32>) -> f32
      return %a, %l : vector<2xf32>, f32
    }"""
    check_results(Case("", (), ([2, None], None)), loads(text).call("main", 0, -2))


def test_a_spirv_module_runs():
    module = loads((EXAMPLES.parent / "tests/data/ops/spirv.mlir").read_text())
    assert [module.call("magnitude", -2, wanted) for wanted in (True, False)] == [2, -2]


@pytest.mark.parametrize("flag", ["--trace", "--json", "--vscale=1"])
def test_a_struct_prints_its_members(flag):
    pair = "!spirv.struct<(i8, i8)>"
    text = in_function(f"%r = spirv.IAddCarry %a, %a : {pair}\nreturn %r : {pair}", f"-> {pair}")
    assert "{ -2, 1 }" in command("vector-eval", "-", "--arg=-1", flag, stdin=text).stdout


def test_structs_nest():
    inner = "!spirv.struct<(i32, vector<2xi32>)>"
    outer = f"!spirv.struct<(i32, {inner})>"
    body = f"""%v = spirv.Constant dense<[1, 2]> : vector<2xi32>
    %i = spirv.CompositeConstruct %x, %v : (i32, vector<2xi32>) -> {inner}
    %o = spirv.CompositeConstruct %x, %i : (i32, {inner}) -> {outer}
    %p = spirv.CompositeInsert %x, %o[1 : i32, 1 : i32, 0 : i32] : i32 into {outer}
    %r = spirv.CompositeExtract %p[1 : i32, 1 : i32] : {outer}
    vector.print %r : vector<2xi32>"""
    assert printed(in_function(body), 7) == "( 7, 2 )\n"
