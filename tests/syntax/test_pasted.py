"""Text as it is copied from an issue or a patch, and logs as a terminal gets them."""

import json
import random
import textwrap

import pytest

from mlirvec.dialects import read_program
from mlirvec.ide.navigation.passes import passes
from mlirvec.syntax.source import Source
from tests.support import command, read

FUNCTION = "func.func @f(%a: f32) -> f32 {\n  %r = arith.addf %a, %a : f32\n  return %r : f32\n}\n"
WRONG = FUNCTION.replace("addf", "mulf")
WARNING = """in.mlir:1:1: warning: not vectorized {
func.func @f(%a: f32) -> f32 {
^
in.mlir:1:1: note: see current operation:
func.func @f(%arg0: f32) -> f32 {
  return %arg0 : f32
}
"""
CRASH = """mlir-opt: /src/Pass.cpp:12: void run(): Assertion `ok && "no {"' failed.
PLEASE submit a bug report and include the crash backtrace.
Stack dump:
0.\tProgram arguments: mlir-opt in.mlir
 #0 0x00007fb2172b8786 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (libLLVM.so+0x4eb8786)
"""


def errors(text):
    program = read(text)
    found = (each for each in program.diagnostics() if each.severity == "error")
    return [(program.source.line_of(each.span[0]) + 1, each.message) for each in found]


def log(*dumps):
    return "".join(f"// -----// IR Dump After P{n} (p{n}) //----- //\n{dump}" for n, dump in enumerate(dumps))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"```mlir\n{FUNCTION}```\n", 1, "Markdown code fence"),
        (f"It's broken:\n\n~~~\n{FUNCTION}~~~\nWhy?\n".replace("\n", "\r\n"), 3, "Markdown code fence"),
        (f"{FUNCTION}```", 5, "Markdown code fence"),
        (textwrap.indent(FUNCTION, "+"), 1, "'+' is the prefix of a diff"),
        (textwrap.indent(FUNCTION, "-"), 1, "'-' is the prefix of a diff"),
        (FUNCTION.replace("  %r =", "-  %r = arith.mulf %a, %a : f32\n+  %r ="), 2, "prefix of a diff"),
        (textwrap.indent(FUNCTION, "> "), 1, "quotation"),
        ("--- a/f.mlir\n+++ b/f.mlir\n@@ -0,0 +1,4 @@\n" + textwrap.indent(FUNCTION, "+"), 3, "this is a diff"),
        (FUNCTION.replace("  return", "<<<<<<< HEAD\n=======\n>>>>>>> other\n  return"), 3, "merge conflict"),
        (FUNCTION.replace("%a, %a", "%a, <<UNKNOWN SSA VALUE>>"), 2, "<<UNKNOWN SSA VALUE>> for a value"),
        ('%0 = "arith.negf"(<<UNKNOWN SSA VALUE>>) : (f32) -> f32', 1, "<<UNKNOWN SSA VALUE>> for a value"),
        (FUNCTION.replace("%a : f32", "%a : <<NULL TYPE>>"), 2, "<<NULL TYPE>>"),
        (FUNCTION.replace("%a, %a", "<<NULL VALUE>>, %a"), 2, "<<NULL VALUE>>"),
        (f"in.mlir:2:8: error: 'arith.addf' op is wrong\n{FUNCTION}", 1, "compiler's message"),
    ],
)
def test_one_error_names_what_came_along(text, line, words):
    ((found, message),) = errors(text)
    assert found == line and words in message


def test_what_stands_between_fences_is_still_checked():
    assert [line for line, _ in errors(f"```\n{FUNCTION.replace('%a, %a', '%a, %b')}```")] == [1, 3]


@pytest.mark.parametrize(
    "other", [WARNING, CRASH, CRASH.splitlines(True)[-1], "Trying to match {\n", f"module @m {{\n{FUNCTION}}}\n" * 2]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_other_output_in_a_log_is_left_out(other, line_end):
    before = "$ mlir-opt in.mlir\n" + other
    text = before + log(FUNCTION + other, FUNCTION + "\n" + other, FUNCTION.replace("%a, %a", "%a, %b") + other)
    assert errors(text.replace("\n", line_end)) == [(text[: text.index("%b")].count("\n") + 1, "%b is not defined")]
    assert [each.changed_nothing for each in passes(read(text.replace("\n", line_end)))] == [False, True, False]


def test_a_lone_dump_keeps_its_typos_and_a_check_line_is_no_header():
    assert errors(log(FUNCTION + WARNING)) == []
    assert [line for line, _ in errors(log(FUNCTION + "fun (\n"))] == [6]
    assert list(passes(read(f"// CHECK: {log(FUNCTION)}"))) == []


@pytest.mark.parametrize(
    "header",
    ["// *** IR Dump After CSE ***", "*** IR Dump After CSE ***", "\x1b[0m// -----// IR Dump After CSE (cse) //----- //"],
)  # fmt: skip
def test_other_headers(header):
    text = f"{header}\n{FUNCTION}" * 2
    assert errors(text) == [] and [each.title for each in passes(read(text))] == ["CSE @f", "CSE @f"]


@pytest.mark.parametrize("ending", ["", "\n" + CRASH])
def test_a_last_dump_that_is_cut_off(ending):
    text = log(FUNCTION + WARNING, WRONG, FUNCTION[:50] + ending)
    last = text[: text.rindex("IR Dump")].count("\n") + 1
    assert min(errors(text)) == (last + 1, "this '{' is never closed; is the text cut off?")
    assert max(errors(text))[0] == last + 2
    assert [each.title for each in passes(read(text))] == ["P0 @f", "P1 @f", "P2 @f (cut off)"]
    done = command("vector-eval", "-", "--bisect", "--json", stdin=text)
    assert (
        json.loads(done.stdout)["pass"] == "P1" and f":{last}: note: the dump after P2 (p2) is cut off" in done.stderr
    )


def test_an_edit_of_a_log_gives_what_a_fresh_reading_does():
    chance, text = random.Random(1), log(FUNCTION + WARNING, FUNCTION, FUNCTION + CRASH)
    for _ in range(300):
        start = chance.randrange(len(text))
        typed = chance.choice(["", "\n}\nx\n", "\nerror: x\n", "{", "}", "\n*** IR Dump After X ***\n"])
        edited = Source((text[:start] + typed + text[start + chance.randrange(3) :]).encode())
        assert read_program(edited, read(text)).diagnostics() == read_program(edited).diagnostics(), edited.text
