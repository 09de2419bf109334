"""Test files for `lit`, through the protocol. `¦` marks the cursor."""

import pytest

from mlirvec.ide.facade import TOKEN_TYPES
from tests.support.wire import DOCUMENT

RUN = "// RUN: mlir-opt %s | FileCheck %s --check-prefixes=CHECK,WIDE -DGIVEN=1 -D#N=2\n"
TEST = f"""\
{RUN}// RUN: mlir-runner %s -e first
// CHECK-LABEL: func @first(
//  CHECK-SAME: %[[X:[a-z0-9]+]]: f32
//       CHECK: return %[[X]] : {{{{.*}}}}
func.func @first(%x: f32) -> f32 {{
  return %x : f32
}}
// CHECK-LABEL: func @first_again(
//  CHECK-SAME: %[[X:.*]]: f32
//        WIDE: %[[R:.*]] = call @first(%[[X]])
//       CHECK: return %[[R]], %[[X]]
func.func @first_again(%x: f32) -> (f32, f32) {{
  %r = call @first(%x) : (f32) -> f32
  return %r, %x : f32, f32
}}
"""


@pytest.mark.parametrize(
    ("line", "mended", "code"),
    [
        ("// CHECK: %[[VALUE:.*]] = %[[VALEU]]", "// CHECK: %[[VALUE:.*]] = %[[VALUE]]", "undefined-check-variable"),
        ("// WIDE: [[#SIZE:]] [[#SIZES+1]]", "// WIDE: [[#SIZE:]] [[#SIZE+1]]", "undefined-check-variable"),
        ("// CHECK-NXET: a", "// CHECK-NEXT: a", "misspelt-directive"),
        ("// WIDE_SAME: a", "// WIDE-SAME: a", "misspelt-directive"),
        ("// CHEKC-DAG: a", "// CHECK-DAG: a", "misspelt-directive"),
        ("// CHECK-LABEL a", "// CHECK-LABEL: a", "misspelt-directive"),
        ("// CHECK : a", "// CHECK: a", "misspelt-directive"),
        ("// CHECK-COUNT2: a", "// CHECK-COUNT-2: a", "misspelt-directive"),
    ],
)
def test_a_slip_gets_a_warning_and_a_fix(editor, line, mended, code):
    assert [(each["code"], each["severity"]) for each in editor.show(f"{RUN}¦{line}\n").problems()] == [(code, 2)]
    assert list(editor.fixed().values()) == [f"{RUN}{mended}\n"]


@pytest.mark.parametrize(
    "line",
    [
        "// CHECK: [[GIVEN]] [[#N+1]] [[@LINE+1]] [[#%x,A:]] [[#max(A,0x1F)]] [[#@LINE]]",
        "// CHECK{LITERAL}: [[a]]",
        "// CHECK: {{[[a]]}} [[[B:[[:alpha:]]+]]] [[B]]",
        "// OTHER: [[a]]",
        "// COM: CHECK: [[a]]",
        "// XCHECK: [[a]]\n// CHECK2: a\n// CHECK-DISABLED: a\n// CHECKS: none\n// Check: that",
        "// CHECK lines come last.",
        "// R-UN: FileCheck %s --check-prefix=CHECK-NET\n// CHECK-NET: a",
    ],
)
def test_what_is_right_or_switched_off_gets_none(editor, line):
    assert editor.show(f"{RUN}{line}\n").problems() == []


def test_a_file_that_is_not_checked_has_no_directives(editor):
    assert (
        editor.show("// RUN: mlir-opt %s | FileCheck %S/other.txt\n// CHECK-NXET: a\n// CHECK: [[a]]").problems() == []
    )


def test_warnings_follow_edits_of_code_and_of_directives(editor):
    def lines_after(line, column, text):
        where = {"line": line, "character": column}
        change = {"range": {"start": where, "end": where}, "text": text}
        document = DOCUMENT["textDocument"] | {"version": 1}
        editor.send("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})
        return [each["range"]["start"]["line"] for each in editor.problems()]

    assert len(editor.show(f"{RUN}\n// CHECK: [[A]]\n").problems()) == 1
    assert lines_after(1, 0, "module {}\n") == [3]
    assert lines_after(3, 13, ":.*") == []


def test_a_variable_reaches_from_its_definition_to_the_next(editor):
    editor.show(TEST.replace("%[[R]], %[[X]]", "%[[R]], %[[¦X]]"))
    assert editor.about("definition")["range"]["start"] == {"line": 9, "character": 19}
    head, label, rest = TEST.partition("@first_again")
    assert editor.renamed("ARG") == head + label + rest.replace("[[X", "[[ARG")
    assert editor.renamed("R") == "R is already in use"
    assert editor.renamed("1a") == "1a is not a valid name"


def test_renaming_a_function_updates_its_directives_and_commands(editor):
    after = TEST.replace("@first(", "@new(").replace("-e first", "-e new")
    assert editor.show(TEST.replace("func.func @first(", "func.func @¦first(")).renamed("new") == after


@pytest.mark.parametrize(("label", "after"), [("long_name", "new"), ("func @long", "func @new"), ("func", "func")])
def test_a_label_may_give_the_name_bare_or_in_part_and_another_chunk_keeps_its_own(editor, label, after):
    chunk = "// CHECK-LABEL: {}\nfunc.func private @{}()\n"
    other = "// -----\n" + chunk.format("@long_name", "long_name")
    editor.show(RUN.replace("%s", "-split-input-file %s", 1) + chunk.format(label, "¦long_name") + other)
    assert editor.renamed("new").partition("\n")[2] == chunk.format(after, "new") + other


def test_a_bare_name_is_renamed_above_its_function_and_in_a_label_below(editor):
    text = RUN + "// CHECK: old\nfunc.func private @¦old()\n// CHECK-LABEL: old\n"
    assert (
        editor.show(text + "// CHECK: old").renamed("new")
        == text.replace("¦", "").replace("old", "new") + "// CHECK: old"
    )


def test_a_label_that_starts_a_longer_name_stays(editor):
    other = "// CHECK-LABEL: @old\nfunc.func private @old_too()\n"
    assert editor.show(f"{RUN}func.func private @¦old()\n{other}").renamed("new").endswith(f"@new()\n{other}")


def test_commands_and_directives_are_highlighted(editor):
    data = editor.show(TEST).about("semanticTokens/full")["data"]
    line, column, found = 0, 0, set()
    for down, right, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right + column * (down == 0)
        found.add((line, TEST.splitlines()[line][column : column + length], TOKEN_TYPES[kind]))
    assert found >= {
        (0, "RUN:", "keyword"), (0, "%s", "variable"), (3, "CHECK-SAME:", "keyword"), (3, "X", "variable"),
        (4, " return %[[", "comment"), (4, "{{.*}}", "string"), (10, "WIDE:", "keyword"),
    }  # fmt: skip


def test_an_error_can_be_expected_where_the_command_verifies_diagnostics(editor):
    code = "func.func @f() {\n  ¦%r = vector.step : vector<4xf32>\n  return\n}\n"
    assert editor.show(RUN + code).fixed() == {}
    after = editor.show("// RUN: mlir-opt %s -verify-diagnostics\n" + code).fixed()["Add an expected-error"]
    assert after.splitlines()[2] == "  // expected-error @below {{}}"
    assert editor.show(after).problems() == []
