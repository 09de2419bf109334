"""Test files as LLVM writes them: RUN lines, the runner's helpers, and bodies in another file."""

import json

import pytest

from mlirvec.dialects import read_program
from mlirvec.interpreter import MlirError
from mlirvec.syntax.run_lines import entry_names
from mlirvec.syntax.source import Source
from tests.support import command, findings, printed


def printing(name, text):
    return f'func.func @{name}() {{\n  vector.print str "{text}"\n  return\n}}\n'


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ("RUN: mlir-opt %s | mlir-runner -e go -entry-point-result=void", ["go"]),
        ("RUN: mlir-runner --entry-point-result=void \\\nRUN:   -e \\\nRUN:   go", ["go"]),
        ("RUN: %lli --entry-function=go --march=aarch64", ["go"]),
        ("RUN: mlir-runner -e=go\nRUN: mlir-runner --e 'stop'", ["go", "stop"]),
        ("DEFINE: %{entry} = go\nDEFINE: %{run} = mlir-runner \\\nDEFINE:   -e %{entry}\nRUN: %{run}", ["go"]),
        ("DEFINE: %{f} = a\nDEFINE: %{run} = x -e %{f}\nRUN: %{run}\nREDEFINE: %{f} = b\nRUN: %{run}", ["a", "b"]),
        ("DEFINE: %{run} = mlir-runner -e go\nRUN: mlir-opt %s", []),
        ("DEFINE: %{a} = %{a}%{a} -e go\nRUN: %{a}", ["go"]),
        ("RUN: mlir-runner -e %{unknown}", []),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_entry_is_read_from_the_commands(lines, names, line_end):
    assert entry_names("".join(f"// {line}{line_end}" for line in lines.split("\n")).encode()) == names


def test_the_entry_of_a_run_line_runs_and_the_line_does_not(tmp_path):
    lines = f"// RUN: touch {tmp_path}/ran; sed -e s | mlir-runner -e second\n// RUN: mlir-runner -e first\n"
    text = lines + printing("first", "1") + printing("second", "2")
    done = command("vector-eval", "-", stdin=text)
    assert (done.returncode, done.stdout) == (0, "2")
    assert "the RUN lines also name @first" in done.stderr
    assert list(tmp_path.iterdir()) == []
    assert command("vector-eval", "-", stdin=text + printing("main", "0")).stdout == "0"


def test_a_file_is_split_unless_its_commands_do_not_split_it():
    twice = f"{printing('f', '')}// -----\n{printing('f', '')}"
    for lines in ("", "// RUN: mlir-opt -split-input-file\n", "// DEFINE: %{o} = --split-input-file\n// RUN: %{o}\n"):
        assert findings(lines + twice) == []
    assert [code for code, _ in findings("// RUN: mlir-opt %s\n" + twice)] == ["redefined-symbol"]


def test_a_run_line_that_is_typed_into_a_function_counts():
    text = f"{printing('f', '')}// -----\n{printing('f', '')}".encode()
    edited = Source(text.replace(b"  return", b"  // RUN: mlir-opt %s\n  return", 1))
    assert len(read_program(edited, read_program(Source(text))).chunks) == 1


def test_an_index_is_printed_as_64_bits():
    text = """func.func private @printU64(index)
    func.func @main(%i: index) {
      call @printU64(%i) : (index) -> ()
      return
    }"""
    assert printed(text, 7) == "7"


def with_lengths(body):
    return f"""func.func private @setArmVLBits(i32)
    func.func private @setArmSVLBits(i32)
    func.func @show() {{
      %lanes = vector.step : vector<[1]xindex>
      vector.print %lanes : vector<[1]xindex>
      return
    }}
    func.func @main() {{
      %c100 = arith.constant 100 : i32
      %c256 = arith.constant 256 : i32
      %c512 = arith.constant 512 : i32
      {body}
      return
    }}"""


def test_a_program_sets_its_vector_length():
    body = """call @show() : () -> ()
      call @setArmVLBits(%c256) : (i32) -> ()
      call @show() : () -> ()
      call @setArmSVLBits(%c512) : (i32) -> ()
      %ones = arith.constant dense<1> : vector<[1]xi8>
      vector.print %ones : vector<[1]xi8>"""
    assert printed(with_lengths(body)) == "( 0 )\n( 0, 1 )\n( 1, 1, 1, 1 )\n"


def test_a_wrong_length_or_a_vector_of_another_stops_the_run():
    with pytest.raises(MlirError, match="or 2048 bits, not 100"):
        printed(with_lengths("call @setArmVLBits(%c100) : (i32) -> ()"))
    stale = """%ones = arith.constant dense<1> : vector<[1]xi8>
      call @setArmVLBits(%c256) : (i32) -> ()
      vector.print %ones : vector<[1]xi8>"""
    with pytest.raises(MlirError, match="%ones was made before the vector length changed"):
        printed(with_lengths(stale))


@pytest.mark.parametrize(("suffix", "element", "seven"), [("Float", "f32", "7.0"), ("Int32", "i32", "7")])
def test_the_device_view_of_a_memref_is_the_same_memory(suffix, element, seven):
    memref, name = f"memref<?x{element}>", f"@mgpuMemGetDeviceMemRef1d{suffix}"
    text = f"""func.func private {name}({memref}) -> {memref}
    func.func @main() {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %seven = arith.constant {seven} : {element}
      %host = memref.alloc(%c1) : {memref}
      %device = call {name}(%host) : ({memref}) -> {memref}
      memref.store %seven, %device[%c0] : {memref}
      %found = memref.load %host[%c0] : {memref}
      vector.print %found : {element}
      return
    }}"""
    assert printed(text) == "7\n"


# Both files have an alias and a private function of one name, and each calls a function of the other.
PROGRAM = """!number = i32
func.func private @share(!number) -> !number
func.func private @constant() -> !number {
  %c = arith.constant 4 : !number
  return %c : !number
}
func.func @divisor() -> !number {
  %c = call @constant() : () -> !number
  return %c : !number
}
func.func @main(%x: !number) -> !number {
  %r = call @share(%x) : (!number) -> !number
  return %r : !number
}"""
LIBRARY = """!number = f32
func.func private @divisor() -> i32
func.func private @constant() -> i32 {
  %c = arith.constant 100 : i32
  return %c : i32
}
func.func @share(%x: i32) -> i32 {
  %c = call @constant() : () -> i32
  %d = call @divisor() : () -> i32
  %q = arith.divsi %c, %x : i32
  %r = arith.divsi %q, %d : i32
  return %r : i32
}"""


@pytest.fixture
def linked(tmp_path):
    def run(*options, library=LIBRARY):
        (tmp_path / "main.mlir").write_text(PROGRAM)
        (tmp_path / "lib.mlir").write_text(library)
        return command("vector-eval", "main.mlir", "--link", "lib.mlir", *options, cwd=tmp_path)

    return run


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_a_linked_file_supplies_bodies_and_keeps_its_own_names(linked, engine):
    done = linked("--arg", "5", "--engine", engine)
    assert (done.returncode, done.stdout, done.stderr) == (0, "5\n", "")


def test_a_fault_in_a_linked_file_is_at_its_own_line(linked):
    done = linked("--arg", "0", "--json")
    (error,) = json.loads(done.stdout)["errors"]
    assert (error["file"], error["line"], error["code"]) == ("lib.mlir", 10, "undefined-behaviour")
    assert "%q = arith.divsi %c, %x" in done.stderr and "called from here (main.mlir:12:8)" in done.stderr


@pytest.mark.parametrize(
    ("library", "message"),
    [
        (LIBRARY.replace("%q, %d", "%q, %e"), "lib.mlir:11:24: error: %e"),
        (printing("share", ""), "main.mlir:2:19: error: @share is declared as (i32) -> i32, but defined as () -> ()"),
        (f"{LIBRARY}\n// -----\n{LIBRARY}", "lib.mlir:21:11: error: @share is defined twice"),
        (LIBRARY.replace("func @share", "func private @share"), "main.mlir:12:8: error: @share has no body"),
    ],
    ids=["error", "signature", "twice", "private"],
)
def test_a_file_that_cannot_be_linked_is_named(linked, library, message):
    done = linked("--arg", "5", library=library)
    assert done.returncode == 1 and message in done.stderr
