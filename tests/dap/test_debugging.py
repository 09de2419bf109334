"""The installed `vector-dap`, over standard input and output."""

from contextlib import closing

import pytest

from tests.support import EXAMPLES, ROOT
from tests.support.debugging import Client

LARGEST = EXAMPLES / "running_max.mlir"
RACY = EXAMPLES / "kernels/racy_matmul.mlir"
FAULTY = """func.func @main(%m: memref<2x3xf32>, %i: index) {
  %v = arith.constant dense<[0.0, 0.1]> : vector<2xf32>
  %q = arith.divf %v, %v : vector<2xf32>
  %r = vector.shuffle %v, %q [3, 2, -1] : vector<2xf32>, vector<2xf32>
  vector.print %i : index
  %x = memref.load %m[%i, %i] : memref<2x3xf32>
  return
}"""
DIVERGENT = """func.func @kernel(%out: memref<128xindex>) {
  %t = gpu.thread_id x
  %c3 = arith.constant 3 : index
  %low = arith.cmpi ult, %t, %c3 : index
  scf.if %low {
    %twice = arith.addi %t, %t : index
    memref.store %twice, %out[%t] : memref<128xindex>
  }
  return
}"""
BEHIND_A_POINTER = """// vector-eval: --grid 2 --block 128
llvm.func @kernel(%p: !llvm.ptr<1>) attributes {rocdl.kernel} {
  %t = rocdl.workitem.id.x : i32
  %at = llvm.getelementptr %p[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %x = llvm.load %at : !llvm.ptr<1> -> i32
  %y = llvm.add %x, %t : i32
  llvm.return
}"""
ENDLESS = """func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^again(%c0 : index)
^again(%n: index):
  %more = arith.addi %n, %c1 : index
  cf.br ^again(%more : index)
}"""
OVERFLOWING = """func.func @main(%x: f16) {
  %square = arith.mulf %x, %x : f16
  %fits = arith.cmpf olt, %square, %x : f16
  cf.assert %fits, "too large"
  return
}"""
STRUCTURED = """func.func @main(%m: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%m : memref<4xf32>) {
  ^bb0(%x: f32):
    %y = arith.addf %x, %x : f32
    linalg.yield %y : f32
  }
  return
}"""


@pytest.fixture
def client():
    with closing(Client()) as started:
        yield started


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "a b.mlir").write_text(text)
        return tmp_path / "a b.mlir"

    return save


def test_expressions_on_integers_of_over_64_bits(client, tmp_path):
    path = tmp_path / "wide.mlir"
    path.write_text("func.func @main() {\n  %w = arith.constant -7 : i128\n  return\n}")
    client.start(path, {"line": 3})
    expected = {"%w * 2": "0x" + "F" * 15 + "2", f"%w * -{2**64}": f"0x{7 << 64:032X}", "%w * 0.5": "0xC00C" + "0" * 12}
    asked = {"frameId": client.stack()[0]["id"], "context": "watch", "format": {"hex": True}}
    assert {each: client.ask("evaluate", expression=each, **asked)["result"] for each in expected} == expected
    assert client.value("%w * 2") == "-14"


def test_a_condition_stops_where_the_values_can_be_read(client):
    assert client.start(LARGEST, {"line": 11, "condition": "%v[3] >= 0"}, entry="largest")["reason"] == "breakpoint"
    assert [(each["name"], each["line"]) for each in client.stack()] == [
        ("scf.for, trip 1000 in @largest", 11),
        ("@largest", 9),
    ]
    values = client.scope()
    assert list(values) == ["%n", "%c0", "%c4", "%padding", "%lowest", "%data", "%i", "%so_far", "%v"]
    assert (values["%v"]["value"], values["%v"]["type"]) == ("[-3997, -3998, 0, 0]", "vector<4xf32>")
    assert values["%data"]["indexedVariables"] == 3998
    page = client.rows(values["%data"], start=1, count=2, format={"hex": True})
    assert [(row["evaluateName"], row["value"]) for row in page.values()] == [
        ("%data[1]", "0xC0000000"),
        ("%data[2]", "0xC0400000"),
    ]
    assert client.ask("locations", locationReference=values["%v"]["declarationLocationReference"])["line"] == 10
    assert client.ask("vectorLsp/lanes", name="%so_far")["values"] == ["-1", "-2", "-3", "-4"]
    for expression, expected in {
        "%data[%i + 1]": "-3998", "max(%so_far) * 2": "-2", "%v < 0": "[1, 1, 0, 0]", "%i % 7": "6", "%c4,x": "0x0000000000000004",
        "trip == 1000 && !(%i < 5 || false)": "1", "0 < %c4 < 4": "0",
    }.items():  # fmt: skip
        assert client.value(expression) == expected
    for expression, reason in {
        "%next": "not in scope", "%v[4]": "no index 4", "%i ==": "cannot read", "thread": "outside a launch",
        "__import__('os')": "the functions are", "%v + %data": "do not go together", "%v & 1": "these types",
    }.items():  # fmt: skip
        assert reason in client.refusal("evaluate", expression=expression)
    assert client.go("continue") == {"exitCode": 0}
    assert client.output.endswith("\n0\n")


def test_steps_go_over_into_out_and_back(client):
    assert client.start(LARGEST, entry="largest", args=["8"], stopOnEntry=True)["reason"] == "entry"
    walk = [
        ("next", 5),
        ("next", 6),
        ("next", 7),
        ("next", 8),
        ("next", 9),
        ("stepBack", 8),
        ("stepIn", 20),
        ("stepBack", 8),
    ]
    walk += [("stepIn", 20), ("stepOut", 9), ("stepIn", 10), ("next", 11), ("next", 12), ("next", 10), ("stepBack", 12)]
    walk += [("stepOut", 14), ("stepBack", 9), ("reverseContinue", 4), ("stepBack", 4)]
    for command, line in walk:
        client.go(command)
        assert (command, client.line()) == (command, line)


def test_hit_counts_logs_functions_and_restart(client):
    client.ask("setFunctionBreakpoints", breakpoints=[{"name": "@negatives"}])
    log = {"line": 11, "logMessage": "at {%i}: {%v[0]}"}
    stop = client.start(LARGEST, {"line": 25, "hitCondition": "% 3"}, log, entry="largest", args=["8"])
    assert (stop["reason"], client.line()) == ("function breakpoint", 20)
    for command, index in ("continue", "2"), ("continue", "5"), ("reverseContinue", "2"), ("continue", "5"):
        client.go(command)
        assert client.value("%i") == index
    assert client.go("restart")["reason"] == "function breakpoint"
    wrong = client.set({"line": 17}, {"line": 10, "condition": "%v[0] > 0"}, {"line": 10, "hitCondition": "often"}, log)
    assert [each["verified"] for each in wrong] == [False, False, False, True]
    assert client.go("continue") == {"exitCode": 0}
    assert client.output == "at 0: -1\nat 4: -5\n-1\n"


def test_an_element_is_watched_and_traced_to_its_writer(client):
    client.start(LARGEST, {"line": 24}, {"line": 14}, entry="largest", args=["8"])
    assert client.value("%data[5]") == "poison"
    found = client.ask(
        "dataBreakpointInfo", variablesReference=client.scope()["%data"]["variablesReference"], name="[5]"
    )
    client.ask("setDataBreakpoints", breakpoints=[{"dataId": found["dataId"]}])
    assert client.go("continue")["text"] == "the memref.store at line 25 has written %data[5]"
    assert (client.value("%i"), client.value("%data[5]")) == ("5", "-6")
    client.go("continue")
    assert client.go("reverseContinue")["reason"] == "data breakpoint"
    assert (client.line(), client.value("%data[5]")) == (25, "poison")
    client.ask("setDataBreakpoints", breakpoints=[])
    client.go("continue")
    client.command("origin %data[2]")
    assert (client.line(), client.value("%i")) == (25, "2")
    client.command("origin %x")
    assert (client.line(), client.value("%i")) == (27, "1")


def test_nan_poison_and_a_fault_stop_the_run(client, saved):
    stop = client.start(saved(FAULTY), args=["iota", "2"], filters=["nan", "poison"])
    assert (stop["text"], client.value("%q"), client.value("%v[1] == 0.1")) == (
        "this arith.divf gives a NaN",
        "[nan, 1]",
        "1",
    )
    assert client.go("continue")["text"] == "this vector.shuffle gives poison"
    assert client.go("continue")["text"] == "this reads index 2 of dimension 0, but the size is 2"
    assert client.ask("exceptionInfo", threadId=1)["exceptionId"] == "undefined-behaviour"
    assert (client.value("%m"), client.value("%r")) == ("[[0, 1, 2], [3, 4, 5]]", "[1, nan, poison]")
    assert client.command("origin %r[1]")["text"] == "this op gives %q[0], which becomes %r[1]"
    client.ask("setExceptionBreakpoints", filters=[])
    assert client.go("continue")["reason"] == "exception"
    assert client.go("continue") == {"exitCode": 1}
    assert client.output.splitlines().count("2") == 1


def test_an_infinity_and_a_failed_assertion_stop_the_run(client, saved):
    # The largest f16 is 65504.
    stop = client.start(saved(OVERFLOWING), args=["2050"], filters=["infinity"])
    assert (stop["text"], client.value("%square")) == ("this arith.mulf gives an infinity", "inf")
    assert "too large" in client.go("continue")["text"]
    assert (client.line(), client.ask("evaluate", expression="%x", context="hover")["result"]) == (4, "2050")


def test_a_dump_stops_in_a_thread_on_sample_bindings(client):
    client.start(ROOT / "tests/data/dispatches/mapped.mlir", {"line": 16, "condition": "thread == 70"}, samples=True)
    # In the first block, thread t has stored element t of an iota.
    assert [client.value(each) for each in ("%wave", "%lane", "%other")] == ["1", "6", "57"]


def test_a_kernel_gets_the_sizes_of_its_comment_and_a_sample_behind_a_pointer(client, saved):
    client.start(saved(BEHIND_A_POINTER), {"line": 7, "condition": "block == 1 && thread == 100"}, samples=True)
    assert (client.value("%t"), client.value("%x"), len(client.ask("threads")["threads"])) == ("100", "0", 4)


def test_a_race_stops_in_the_thread_at_fault(client):
    client.start(RACY, {"line": 28, "condition": "block == 3 && thread.y == 5 && thread.x == 2 && %left[%y, %k] == 2"})
    assert (client.value("%row"), client.value("%column"), client.value("wave")) == ("21", "18", "1")
    assert len(client.ask("threads")["threads"]) == 16
    client.set()
    assert client.go("continue")["text"].startswith("data race: thread (0, 0, 0) overwrites %right[0, 0]")
    assert (client.line(), client.value("%step"), client.value("block"), client.value("%right[0, 0]")) == (
        22,
        "1",
        "0",
        "3",
    )
    assert "(line 27)" in client.ask("exceptionInfo", threadId=client.thread)["description"]
    client.go("stepBack")
    assert client.line() == 21


def test_waves_show_which_threads_are_active(client, saved):
    client.start(saved(DIVERGENT), {"line": 7}, args=["iota"], grid=[1], block=[128])
    first, second = client.ask("threads")["threads"]
    assert first["name"] == "wave 0 of block (0, 0, 0): 3 of 64 active"
    assert [each["line"] for each in client.ask("stackTrace", threadId=second["id"])["stackFrames"]] == [5]
    assert [row["value"] for row in client.rows(client.scope(1)["%twice"], count=4).values()] == [
        "0",
        "2",
        "4",
        "inactive",
    ]
    client.command("thread 2")
    assert client.value("%twice") == "4"
    client.command("thread 70")
    assert (client.line(), client.value("%t"), client.thread) == (5, "70", second["id"])
    assert "no thread 128" in client.refusal("evaluate", expression="thread 128", context="repl")
    client.go("next")
    assert (client.line(), client.value("%out[2]")) == (9, "4")
    client.go("stepBack", granularity="instruction")
    assert client.line() == 5


def test_a_long_run_goes_back_and_pauses(client, saved):
    client.start(saved(ENDLESS), {"line": 7, "condition": "%n == 3 || %n == 20000"})
    client.go("continue")
    client.go("stepBack")
    client.go("stepBack")
    assert (client.line(), client.value("%more")) == (7, "20000")
    client.go("reverseContinue")
    assert client.value("%n") == "3"
    client.set()
    client.ask("continue", threadId=1)
    assert client.refusal("stackTrace", threadId=1) == "the program is running"
    assert client.go("pause")["reason"] == "pause"
    # The client then leaves in the middle of the run.
    client.ask("continue", threadId=1)


def test_a_breakpoint_stops_in_a_structured_op(client, saved):
    client.start(saved(STRUCTURED), {"line": 5, "condition": "%x == 3"}, args=["iota"])
    assert client.value("%y") == "6"


def test_bad_input_gets_a_clear_error(client, saved):
    for body in b"{", b"[]", b'{"type": "request"}':
        client.send(body)
    assert "no request 'fly'" in client.refusal("fly")
    assert client.output.count("a message was ignored") == 3
    assert client.refusal("next", threadId=1) == "no program is running"
    assert '"program" is missing' in client.refusal("launch")
    assert "cannot read it" in client.refusal("launch", program="absent.mlir")
    assert "a b.mlir:3:23: error" in client.refusal("launch", program=str(saved(FAULTY.replace("%v, %v", "%v, %w"))))
    path = str(saved(FAULTY))
    assert "takes 2 arguments, but gets 0" in client.refusal("launch", program=path)
    assert "does not suit %i" in client.refusal("launch", program=path, args=["iota", "x"])
    assert '"args" must be a list' in client.refusal("launch", program=path, args="1")
    assert "must be one of" in client.refusal("launch", program=path, target="z80")
    client.start(path, line=2, samples=True, stopOnEntry=True)
    assert "no variablesReference 9" in client.refusal("variables", variablesReference=9)
    client.ask("disconnect")
    assert client.process.wait(30) == 0


def test_an_empty_buffer_has_a_sum_but_no_maximum(client, saved):
    client.start(saved("func.func @main(%m: memref<0xi32>) {\n  return\n}"), args=["0"], stopOnEntry=True)
    assert client.value("sum(%m)") == "0" and "no element" in client.refusal("evaluate", expression="max(%m)")
