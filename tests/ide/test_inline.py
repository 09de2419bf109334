"""Inline evaluation: output, trips, where arguments come from, undefined behaviour, and what an edit keeps."""

import numpy as np
import pytest

from mlirvec.analysis.partial import MOST_DEPTH, PartialRun
from mlirvec.dialects import read_program
from mlirvec.ide.cursor import function_on, functions_in
from mlirvec.ide.findings import Findings
from mlirvec.ide.hover.hover import PENDING, hover
from mlirvec.ide.inline.evaluation import Values
from mlirvec.ide.inline.faults import new_faults
from mlirvec.ide.inline.hints import value_hints
from mlirvec.ide.inline.running import run_function
from mlirvec.ide.settings import EditorSettings
from mlirvec.syntax.source import Source
from tests.support import EXAMPLES, in_function, read

CONSTANTS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%c3 = arith.constant 3 : index\n"
LOAD = """\
func.func @load(%m: memref<?xi32>, %i: index) -> i32 {
  %r = memref.load %m[%i] : memref<?xi32>
  return %r : i32
}
"""
CALLER = """\
func.func @main() {
  %m = memref.alloca() : memref<2xi32>
  %v = arith.constant dense<[7, 8]> : vector<2xi32>
  %c0 = arith.constant 0 : index
  %i = arith.constant 1 : index
  vector.store %v, %m[%c0] : memref<2xi32>, vector<2xi32>
  %any = memref.cast %m : memref<2xi32> to memref<?xi32>
  %r = call @load(%any, %i) : (memref<?xi32>, index) -> i32
  return
}
"""
ENDLESS = in_function("%one = arith.constant 1 : i8\ncf.br ^again\n^again:\ncf.br ^again\n^end:")


def hints(text):
    """By line, from 1."""
    return {
        text.count("\n", 0, hint.offset) + 1: hint.label for hint in value_hints(read(text), Values(), (0, len(text)))
    }


def faults(text):
    program, values = read(text), Values()
    found = [
        each
        for chunk, function in functions_in(program, (0, len(text)))
        for each in values.evaluate(program, chunk, function).diagnostics(program, chunk)
    ]
    return new_faults(program, found, program.diagnostics())


def test_prints_and_trips_show_at_their_lines():
    body = """scf.for %i = %c0 to %c3 step %c1 {
affine.for %j = 0 to 4 {
}
scf.for %j = %c0 to %i step %c1 {
}
%v = vector.broadcast %i : index to vector<2xindex>
vector.print %v : vector<2xindex>
}
scf.for %i = %c3 to %c0 step %c1 {
vector.print %i : index
}"""
    assert hints(in_function(CONSTANTS + body)) == {
        5: "trip 1 of 3",
        6: "trip 1 of 4",
        8: "0 trips",
        10: "= [0, 0]",
        11: "prints ( 0, 0 )",
        13: "0 trips",
    }


def test_a_memref_that_the_runner_prints_shows_its_elements():
    call = (
        "%all = memref.cast %m : memref<2xi32> to memref<*xi32>\ncall @printMemrefI32(%all) : (memref<*xi32>) -> ()\n"
    )
    text = CALLER.replace("  return", call + "return") + LOAD + "func.func private @printMemrefI32(memref<*xi32>)"
    assert hints(text)[10] == "prints [7, 8]"


def test_arguments_come_from_the_comment_or_else_a_caller_or_else_samples():
    assert hints(LOAD) == {1: "~ with sample inputs %m = iota:4, %i = 0", 2: "~ 0"}
    assert hints(LOAD + CALLER) == {1: "with the arguments of the first call from @main", 2: "= 8", 12: "= 8"}
    comment = "// vector-eval: --arg '[4, 5, 6]' --arg=2\n"
    assert hints(comment + LOAD + CALLER) == {3: "= 6", 13: "= 8"}
    assert hints(LOAD.replace("{\n", "{\n" + comment))[3] == "= 6"
    assert hints(comment + "func.func @other(%a: memref<3xi8>, %b: i8) {\nreturn\n}\n" + LOAD)[6] == "~ 0"


def test_a_comment_may_set_the_vscale():
    text = "// vector-eval: --vscale 3 --entry main\n" + in_function("%r = vector.step : vector<[1]xindex>")
    assert hints(text) == {3: "= [0, 1, 2]"}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--arg @{file} --arg 0", "a comment cannot name a file"),
        ("--arg ' @{file}' --arg 0", "a comment cannot name a file"),
        ("--arg iota:2 --arg 0 --save {file}", "it takes --arg, --vscale, --grid, --block and --entry, not --save"),
        ("--arg iota:2 --arg '$(true)'", "--arg $(true) does not suit %i"),
        ("--arg iota:99999999999 --arg 0", "would pass the limit of 16 MiB"),
        ("--arg iota:2", "@load takes 2 arguments, but gets 1"),
        ("--arg '[1", "a quote or backslash is left open"),
        ("--arg", "--arg needs a value"),
        ("--vscale 0", "--vscale must be from 1"),
        ("--grid 0", "--grid takes one to three positive sizes"),
        ("--entry other", "it stands at @load"),
    ],
)
def test_a_bad_comment_gets_a_warning_and_gives_no_values(words, reason, tmp_path):

    np.save(tmp_path / "a.npy", np.arange(3))
    text = f"// vector-eval: {words.format(file=tmp_path / 'a.npy')}\n{LOAD}"
    (found,) = faults(text)
    assert (found.code, found.span) == ("eval-comment", (0, text.index("\n"))) and reason in found.message
    assert hints(text) == {}


def test_undefined_behaviour_in_a_callee_is_blamed_there_with_the_call_as_a_note():
    text = LOAD + CALLER.replace("constant 1 : index", "constant 2 : index")
    (found,) = faults(text)
    assert (found.code, text[slice(*found.span)]) == ("undefined-behaviour", "memref.load")
    assert "index 2 of dimension 0, but the size is 2" in found.message
    assert [text[slice(*note.span)] for note in found.notes] == ["call"]


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ("%z = arith.shrui %c1, %c1 : index\n%r = arith.divui %c1, %z : index", ["undefined-behaviour"]),
        ('%no = arith.cmpi eq, %c0, %c1 : index\ncf.assert %no, "no"', ["assertion-failed"]),
        # The checks report this one.
        ("%r = arith.divui %c1, %c0 : index", []),
        # Only a sample leads to it.
        ("%z = arith.subi %n, %n : index\n%r = arith.divui %c1, %z : index", []),
        # The run may never get there.
        ("%z = arith.shrui %c1, %c1 : index\nscf.if %k {\n%r = arith.divui %c1, %z : index\n}", []),
    ],
)
def test_only_a_fault_that_is_sure_is_a_diagnostic(body, codes):
    assert [found.code for found in faults(in_function(CONSTANTS + body))] == codes


def test_an_edit_keeps_the_values_of_functions_that_do_not_depend_on_it():
    def still_known(old, new):
        edited = read_program(Source(text.replace(old, new).encode()), program)
        return [bool(values.known(edited, *each)) for each in functions_in(edited, (0, len(text)))]

    text = LOAD + CALLER + "func.func @alone() {\n%r = vector.step : vector<2xindex>\nreturn\n}\n"
    program, values = read(text), Values()
    list(value_hints(program, values, (0, len(text))))
    assert still_known("vector<2xindex>", "vector<3xindex>") == [True, True, False]
    assert still_known("[7, 8]", "[7, 9]") == [False, False, True]
    assert still_known("%m[%i]", "%m[ %i]") == [False, False, True]


def test_hover_in_a_long_function_starts_no_run_but_shows_the_background_s():
    body = "".join(f"%v{n + 1} = arith.addi %v{n}, %one : i32\n" for n in range(1500))
    text = f"func.func @f() -> i32 {{\n%one = arith.constant 1 : i32\n%v0 = arith.constant 0 : i32\n{body}return %v1500 : i32\n}}"
    program, findings, settings, offset = read(text), Findings(), EditorSettings(), text.index("%v42 =")
    assert PENDING in hover(program, findings, settings, offset).markdown
    assert not findings.has_values
    list(value_hints(program, findings.values(settings), (0, len(text))))
    assert "```text\n42\n```" in hover(program, findings, settings, offset).markdown


def test_hover_leaves_a_long_evaluation_to_the_background():
    program, findings, settings, offset = read(ENDLESS), Findings(), EditorSettings(), ENDLESS.index("%one")
    values = findings.values(settings)
    assert PENDING in hover(program, findings, settings, offset).markdown
    assert [hint.label for hint in value_hints(program, values, (0, len(ENDLESS)))] == ["too long to evaluate in full"]
    assert "```text\n1\n```" in hover(program, findings, settings, offset).markdown


def test_a_cancelled_evaluation_leaves_nothing_behind():
    def cancel():
        raise TimeoutError

    program, values = read(ENDLESS), Values()
    with pytest.raises(TimeoutError):
        values.evaluate(program, *function_on(program, 0), cancel)
    assert values.known(program, *function_on(program, 0)) is None


def ran(text, line):
    program = read(text)
    return run_function(program, *function_on(program, line), None)


def test_a_run_tells_its_inputs_its_output_and_its_fault():
    saxpy = (EXAMPLES / "saxpy.mlir").read_text()
    assert ran(saxpy, 5).splitlines() == [
        "@saxpy with sample inputs %a = 2, %x = iota:4, %y = iota:4, vscale = 1:",
        "Buffers afterwards:",
        "%x = ( 0, 1, 2, 3 )",
        "%y = ( 0, 3, 6, 9 )",
    ]
    assert (
        ran(LOAD + CALLER, 0)
        == "@load with the arguments of the first call from @main:\nReturned:\n8\nBuffers afterwards:\n%m = ( 7, 8 )\n"
    )
    failing = ran(LOAD + CALLER.replace("constant 1 : index", "constant 2 : index"), 4)
    assert failing.startswith("line 2: error: this reads index 2") and failing.endswith(
        "line 12: note: called from here\n"
    )
    assert ran(in_function("%r = arith.negf %r : f32"), 0).startswith("line 2: error:")


def test_a_run_says_what_was_printed_and_what_was_returned():
    text = "func.func @f() -> i8 {\n%a = arith.constant 7 : i8\nvector.print %a : i8\nreturn %a : i8\n}"
    assert ran(text, 0) == "Printed:\n7\nReturned:\n7\n"


def test_a_kernel_that_nothing_launches_is_run_on_one_block():
    text = "gpu.module @m {\ngpu.func @k() workgroup(%b: memref<4xf32, 3>) kernel {\ngpu.return\n}\n}"
    assert ran(text, 1).startswith("@k with a sample launch of one block and 64 threads to a block:\n")


def test_a_long_value_is_short_in_its_hint_and_whole_in_its_tooltip():
    text = in_function("%r = vector.step : vector<20xindex>")
    (hint,) = value_hints(read(text), Values(), (0, len(text)))
    assert (hint.label, hint.tooltip) == ("= [0, 1, 2, 3, 4, 5, 6, 7, …]", str(list(range(20))))


def _doubling(name, rest=""):
    return f"func.func @{name}(%x: i32) {{\n%y = arith.addi %x, %x : i32\n{rest}return\n}}\n"


def test_a_few_runs_of_a_caller_give_the_arguments_of_all_its_callees(monkeypatch):
    runs, first_calls = [], PartialRun.first_calls
    monkeypatch.setattr(PartialRun, "first_calls", lambda *given: runs.append(given) or first_calls(*given))
    calls = "".join(f"%n{k} = arith.constant {k} : i32\ncall @f{k}(%n{k}) : (i32) -> ()\n" for k in range(30))
    found = hints("".join(_doubling(f"f{k}") for k in range(30)) + f"func.func @main() {{\n{calls}return\n}}\n")
    assert [found[4 * k + 2] for k in range(30)] == [f"= {2 * k}" for k in range(30)]
    assert len(runs) <= 5


def test_callees_that_share_a_run_of_their_caller_each_get_the_memory_as_it_was():
    stores = """func.func @NAME(%m: memref<i32>) {
        %old = memref.load %m[] : memref<i32>
        %new = arith.addi %old, %old : i32
        memref.store %new, %m[] : memref<i32>
        return }\n"""
    calls = "".join(f"call @{name}(%m) : (memref<i32>) -> ()\n" for name in "abc")
    main = "%m = memref.alloca() : memref<i32>\n%one = arith.constant 1 : i32\nmemref.store %one, %m[] : memref<i32>\n"
    found = hints(
        "".join(stores.replace("NAME", name) for name in "cba") + f"func.func @main() {{\n{main}{calls}return }}"
    )
    assert [found[line] for line in (2, 7, 12)] == ["= 4", "= 2", "= 1"]


@pytest.mark.parametrize(("edited", "is_kept"), [(MOST_DEPTH, False), (MOST_DEPTH + 1, True)])
def test_an_edit_deeper_than_a_run_goes_keeps_its_values(edited, is_kept):
    text = "".join(_doubling(f"f{k}", f"call @f{k + 1}(%y) : (i32) -> ()\n") for k in range(25)) + _doubling("f25")
    program, values = read(text), Values()
    values.evaluate(program, *function_on(program, 1))
    program = read_program(Source(text.replace(f"@f{edited}(%x: ", f"@f{edited}(%x:  ").encode()), program)
    assert bool(values.known(program, *function_on(program, 1))) == is_kept
