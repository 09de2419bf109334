"""Lazy, incremental reading must give what reading afresh and in full does."""

import random
import re

import pytest

from mlirvec.dialects import read_program
from mlirvec.ide.cursor import op_at
from mlirvec.ide.dependencies import placed_behind
from mlirvec.ide.navigation.folding import folds
from mlirvec.ide.navigation.outline import symbols
from mlirvec.ir.program.chunks import Chunk
from mlirvec.lsp import readers
from mlirvec.syntax.source import Source
from tests.support import findings, read

TEXT = """#map = affine_map<(i) -> (i)>
memref.global @table : memref<2xf32>
func.func @callee(%x: f32) -> f32 {
  %unused = arith.addf %x, %x : f32
  return %x : f32
}
// between
func.func @caller(%x: f32) {
  %r = call @callee(%x) : (f32) -> f32
  %t = memref.get_global @table : memref<2xf32>
  return
}
module @inner {
  func.func @callee(%n: i32) {
    return
  }
  func.func @"two words"(%n: i32) {
    call @callee(%n) : (i32) -> ()
    return
  }
}
// -----
func.func @later(%x: f32) {
  module {
    func.func private @twice()
    func.func private @twice()
  }
  call @nowhere() : () -> ()
  return
}
// -----
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @kernel(%x: f32) kernel {
      gpu.return
    }
    gpu.func @callee(%x: f32) {
      gpu.return
    }
  }
  func.func @host(%n: index, %x: f32) {
    gpu.launch_func @kernels::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f32)
    return
  }
  llvm.func @callee(f32)
  llvm.func internal @caller(%x: f32) {
    llvm.call @callee(%x) : (f32) -> ()
    llvm.return
  } loc(unknown)
  spirv.module Logical GLSL450 {
    spirv.func @callee() "None" {
      spirv.FunctionCall @callee() : () -> ()
      spirv.Return
    }
  }
}
"""
TYPED = ["f32", "i32", "@callee", "@caller", "}", "{", "\n", "\r", '"', "//", "\n// -----\n", "x", "", "", " ", "é"]


def seen(program):
    return program.diagnostics(), symbols(program), folds(program)


@pytest.mark.parametrize("seed", range(6))
def test_edits_give_what_a_fresh_reading_does(seed, monkeypatch):
    generator, program = random.Random(seed), None
    for turn in range(120):
        text = TEXT.encode() if turn % 4 == 0 else program.source.text
        word = generator.choice(list(re.finditer(rb"@?\w+|[{}\n]", text)))
        source = Source(text).replaced(word.span(), generator.choice(TYPED).encode())
        with monkeypatch.context() as patched:
            # As in a large file, which keeps only a digest of each function.
            patched.setattr("mlirvec.ir.program.program._SMALL_FILE", 0)
            patched.setattr("mlirvec.ir.program.chunks._LONG_FUNCTION", seed % 2 * 10_000)
            program = read_program(source, read_program(Source(text), program) if turn % 8 == 4 else program)
            if generator.random() < 0.2:
                continue
            found = seen(program)
        assert found == seen(read_program(Source(source.text))), source.text.decode()


@pytest.mark.parametrize("seed", range(6))
def test_a_run_of_edits_to_braces_and_names_gives_what_a_fresh_reading_does(seed, monkeypatch):
    """Each edit is undone in the end, though not in order."""
    monkeypatch.setattr("mlirvec.ir.program.program._SMALL_FILE", 0)
    generator, lines = random.Random(seed), TEXT.splitlines(keepends=True)
    program, changed = None, {}
    for _ in range(100):
        if changed and generator.random() < 0.3 * len(changed):
            del changed[generator.choice(list(changed))]
        else:
            line = lines[number := generator.randrange(len(lines))]
            word = generator.choice(list(re.finditer(r"@\w+|f32|[{}]|(?=\n)|(?= :)", line)))
            typed = ["@callee", "@kernel", "@table"] if "@" in word[0] else ["{", "}", "", "\n", " ", "\n}", "i32"]
            changed[number] = line[: word.start()] + generator.choice(typed) + line[word.end() :]
        text = "".join(changed.get(number, line) for number, line in enumerate(lines))
        program = read_program(Source(text.encode()), program)
        if generator.random() < 0.8:
            assert seen(program) == seen(read(text)), text


@pytest.mark.parametrize(
    ("old", "new"), [("%x, %x :", "%x, %x { :"), ("%x : f32\n}", "%x : f32\n"), ("%r =", "} %r =")]
)
def test_a_brace_without_a_partner_stays_in_its_function(old, new, monkeypatch):
    program = read(TEXT.partition("module")[0])
    expected = program.diagnostics()
    monkeypatch.setattr("mlirvec.ir.program.program.outline", None)
    edited = read_program(Source(program.source.text.replace(old.encode(), new.encode())), program)
    assert "syntax" in {found.code for found in edited.diagnostics()}
    assert read_program(program.source, edited).diagnostics() == expected


def test_an_expectation_that_is_typed_into_a_function_counts():
    text = "func.func @f() {\n  %y = arith.negf %x : f32\n  return\n}\n"
    program = read(text)
    for typed, severity in [(" // expected-error {{x}}", "hint"), (" // expected-error {{y}}", "hint"), ("", "error")]:
        program = read_program(Source(text.replace("f32", f"f32{typed}").encode()), program)
        assert [each.severity for each in program.diagnostics()] == [severity]


def test_a_new_signature_is_held_against_the_callers():
    before = read_program(Source(TEXT.encode()))
    codes = {found.code for found in before.diagnostics()}
    assert codes == {"unused-value", "redefined-symbol", "undefined-symbol"}
    after = read_program(Source(TEXT.replace("%x: f32) -> f32", "%x: f32, %y: f32) -> f32").encode()), before)
    assert {found.code for found in after.diagnostics()} == codes | {"call-signature"}


def kinds_read_apart(text):
    return [kind for chunk in read(text).chunks for kind in chunk.outline.kinds]


def test_every_kind_of_function_is_a_unit():
    assert kinds_read_apart(TEXT)[-5:] == ["gpu.func", "gpu.func", "func.func", "llvm.func", "spirv.func"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("@kernel(%x: f32)", "@kernel(%x: i32)", ("call-signature", "%x")),
        (") kernel {", ") {", ("symbol-kind", "@kernels::@kernel")),
        ("gpu.func @kernel", "gpu.func @colonel", ("undefined-symbol", "@kernels::@kernel")),
        ("gpu.func @callee", "gpu.func @kernel", ("redefined-symbol", "@kernel")),
        ("  spirv.Return", "  %c = arith.constant 0 : i32\n spirv.Return", ("misplaced-op", "arith.constant")),
    ],
)
def test_a_function_is_held_against_its_module_and_its_launches(old, new, expected):
    text = TEXT.rpartition("// -----")[2]
    assert not findings(text)
    assert findings(text.replace(old, new)) == [expected]
    before = read(text)
    before.diagnostics()
    after = read_program(Source(text.replace(old, new).encode()), before)
    assert after.diagnostics() == read(text.replace(old, new)).diagnostics()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gpu.func @f() {\n  gpu.return\n}", [("misplaced-op", "gpu.func")]),
        ("%c = arith.constant 1 : i32\nmy.func @f() {\n  my.use %c\n}", []),
        ("my.func @f() {\n  my.first\n} otherwise {\n  my.second\n}", []),
    ],
)
def test_a_function_that_cannot_be_read_apart_stays_with_its_holder(text, expected):
    assert not kinds_read_apart(text)
    assert findings(text) == expected


def test_a_launch_rests_on_its_kernel_alone():
    program = read(TEXT)
    chunk, host = op_at(program, TEXT.index("func.func @host"))
    assert [placed.reading.name for placed in placed_behind(chunk, host)] == ["host", None, "kernel"]


def test_only_the_function_that_is_looked_at_is_read():
    program = read_program(Source(TEXT.encode()))
    assert program.unit_at(TEXT.index("%r = call"))[1].unit.is_whole
    assert [reading.is_read for reading in program.chunks[0].functions] == [False, True, False, False]


def test_other_processes_read_what_this_one_would(monkeypatch):
    expected = seen(read_program(Source(TEXT.encode())))
    monkeypatch.setattr("mlirvec.ir.program.program._SMALL_FILE", 0)
    monkeypatch.setattr(readers, "_BYTES_FOR_EACH", 1)
    monkeypatch.setattr(readers, "usable_cores", lambda: 3)
    program = read_program(Source(TEXT.encode()))
    readers.start_readers(program, lambda: True).join()
    assert all(reading.is_read for chunk in program.chunks for reading in chunk.functions if reading.name)
    assert seen(program) == expected


def test_only_the_users_of_a_changed_symbol_are_checked_again(monkeypatch):
    monkeypatch.setattr("mlirvec.ir.program.program._SMALL_FILE", 0)
    text = "".join(f"func.func @f{n}() {{\n  call @f{(n + 1) % 9}() : () -> ()\n  return\n}}\n" for n in range(9))
    before, check, checked = read(text), Chunk._of_unit, []
    assert not before.diagnostics()
    monkeypatch.setattr(Chunk, "_of_unit", lambda *each: checked.append(each[1].reading.name) or check(*each))
    for old, new, expected in [
        ("@f4() {", "@f4() { // more", ["f4"]),
        ("@f4() {", "@f4(%x: f32) {", ["f3", "f4"]),
        ("func.func @f4() {", "// more\nfunc.func @f4() {", []),
    ]:
        checked.clear()
        read_program(Source(text.replace(old, new).encode()), before).diagnostics()
        assert checked == [None, *expected]
