"""The installed commands."""

import codecs
import json
import os
import pty
import re
import shlex
import signal
import subprocess

import numpy as np
import pytest

from tests.support import EXAMPLES, SCRIPTS, command, in_function, started

PRODUCT = "( ( 14, 32 ), ( 32, 77 ) )\n"
FOREVER = "func.func @main() {\n  cf.br ^again\n^again:\n  cf.br ^again\n}\n"


def returning(type_, body="", result="%a"):
    return f"func.func @f(%a: {type_}) -> {type_} {{\n{body}\nreturn {result} : {type_}\n}}\n"


@pytest.mark.parametrize("name", ["vector-check", "vector-eval", "vector-lsp"])
def test_help_version_and_a_wrong_flag(name):
    assert command(name, "--help").stdout.startswith(f"usage: {name}")
    assert command(name, "--version").stdout.startswith(f"{name} 0.")
    assert command(name, "--no-such-flag").returncode == 2


@pytest.mark.parametrize(
    ("name", "content", "status", "words"),
    [
        ("vector-eval", None, 2, "no such file"),
        ("vector-check", None, 2, "no such file"),
        ("vector-eval", "folder", 2, "a directory"),
        ("vector-check", "folder", 0, "no .mlir file"),
        ("vector-eval", b"", 1, "empty"),
        ("vector-check", b"", 0, "empty"),
        ("vector-eval", b"ML\xefR\x0d", 2, "bytecode"),
        ("vector-check", b"ML\xefR\x0d", 2, "bytecode"),
        ("vector-lower", b"ML\xefR\x0d", 2, "bytecode"),
        ("vector-check", "module {}".encode("utf-16-le"), 2, "UTF-16 without a byte order mark"),
        ("vector-eval", b"func.func private @f()", 1, "no function with a body"),
        ("vector-eval", b"func.func @f() { return }\nfunc.func @g() { return }", 1, "one of @f, @g with --entry"),
    ],
)
def test_an_unusable_file_gets_one_line(tmp_path, name, content, status, words):
    path = tmp_path / "a file.mlir"
    if content == "folder":
        path.mkdir()
    elif content is not None:
        path.write_bytes(content)
    done = command(name, path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert done.stderr.startswith(f"{path}: ") and words in done.stderr


def test_check_shows_the_line_and_a_caret():
    text = "func.func @f() {\n\tvector.print %n : f32\n\treturn\n}\n"
    done = command("vector-check", "-", stdin=text)
    assert (done.returncode, done.stderr) == (
        1,
        "-:2:15: error: %n is not defined\n\tvector.print %n : f32\n\t             ^~\n",
    )
    assert json.loads(command("vector-check", "--json", "-", EXAMPLES / "matmul.mlir", stdin=text).stdout) == [
        {"file": "-", "line": 2, "column": 15, "end_line": 2, "end_column": 17, "severity": "error",
         "code": "undefined-value", "message": "%n is not defined", "notes": []}
    ]  # fmt: skip


DUMP = "// -----// IR Dump After CSE (cse) ('builtin.module' operation) //----- //\n"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: b"// caf\xe9\n" + text.replace("  ", "\t").rstrip().encode(),
        lambda text: text.replace("@main()", '@main() attributes {note = "é😀"}').replace("//", "// 行").encode(),
        lambda text: f"{DUMP}func.func private @main()\n\n{DUMP}{text}".replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    def instructions(path):
        return re.findall(r"(?m)^\s+([sv]_\w+)", command("vector-lower", path).stdout)

    path = tmp_path / "as saved.mlir"
    path.write_bytes(save((EXAMPLES / "matmul.mlir").read_text()))
    assert command("vector-eval", path).stdout == PRODUCT
    assert command("vector-check", "--json", path).stdout == "[]\n"
    path.write_bytes(save((EXAMPLES / "saxpy.mlir").read_text()))
    assert instructions(path) == instructions(EXAMPLES / "saxpy.mlir") != []


def test_a_full_disk_and_closed_streams_give_no_traceback():
    for redirection, status in ((">/dev/full", 1), (">&- 2>&-", 0)):
        line = f'"$0" "$1" {redirection}'
        done = subprocess.run(
            ["sh", "-c", line, SCRIPTS / "vector-eval", EXAMPLES / "matmul.mlir"], capture_output=True
        )
        assert done.returncode == status and done.stderr.count(b"\n") == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fix_keeps_comments_layout_line_ends_and_mode(tmp_path, encoding):
    template = (
        "// café\r\nfunc.func @f(%v: vector<2xf32>, %n: i8) -> f32 {{\r\n   {} // kept\r\n   return %r : f32\r\n}}"
    )
    path = tmp_path / "old.mlir"
    path.write_bytes(template.format("%r = vector.extractelement %v[%n : i8] : vector<2xf32>").encode(encoding))
    path.chmod(0o640)
    before = path.read_bytes()
    assert command("vector-check", "--fix", "--mlir-version", "18", path).stderr == ""
    assert path.read_bytes() == before
    assert command("vector-check", "--fix", path).stderr == ""
    fixed = (
        "%r_index = arith.index_castui %n : i8 to index\r\n   %r = vector.extract %v[%r_index] : f32 from vector<2xf32>"
    )
    assert path.read_bytes() == template.format(fixed).encode(encoding)
    assert (path.stat().st_mode & 0o777, os.listdir(tmp_path)) == (0o640, ["old.mlir"])


@pytest.mark.parametrize(
    ("type_", "argument", "shown"),
    [
        ("i8", "255", "-1"),
        ("f32", "-inf", "-inf"),
        ("f16", "0x3C00", "1"),
        ("vector<2xi8>", "[1, 0xFF]", "( 1, -1 )"),
        ("vector<2xf16>", ".5", "( 0.5, 0.5 )"),
        ("vector<2xi1>", "[true, 0]", "( 1, 0 )"),
        ("tensor<?x2xi64>", "[[1,2],[3,18446744073709551615]]", "( ( 1, 2 ), ( 3, -1 ) )"),
        ("vector<2xf32>", "dense<[0x3F800000, 2.]>", "( 1, 2 )"),
        ("vector<2x2xindex>", "iota", "( ( 0, 1 ), ( 2, 3 ) )"),
        ("tensor<*xbf16>", "iota:1x3", "( ( 0, 1, 2 ) )"),
    ],
)
def test_argument_forms(type_, argument, shown):
    assert command("vector-eval", "-", "--arg", argument, stdin=returning(type_)).stdout == shown + "\n"


@pytest.mark.parametrize(
    ("argument", "words"),
    [("300", "does not fit"), ("1.5", "takes integers"), ("[1]", "shape is [1]"), ("[[1],2]", "equal length"),
     ("@gone.npy", "cannot read"), ("x", "none of"), ("dense<[1]>", "shape")],
)  # fmt: skip
def test_a_wrong_argument(argument, words):
    done = command("vector-eval", "-", "--arg", argument, stdin=returning("vector<2xi8>"))
    assert done.returncode == 2 and words in done.stderr


def test_random_arguments_follow_their_seed():
    first, again, other = (
        command("vector-eval", "-", "--arg", f"random:{n}", stdin=returning("vector<4xf32>")).stdout for n in "112"
    )
    assert first == again != other


def test_a_missing_argument_gets_a_call_that_works():
    done = command("vector-eval", EXAMPLES / "saxpy.mlir")
    assert done.returncode == 2 and "@saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>)" in done.stderr
    suggested = command(*shlex.split(done.stderr.partition("try: ")[2]))
    assert suggested.stdout == "%x = ( 0, 1, 2, 3 )\n%y = ( 0, 2, 4, 6 )\n"


def test_npy_in_and_npz_and_json_out(tmp_path):
    np.save(tmp_path / "x.npy", np.array([1.0, np.inf]))
    arguments = ["--arg", "2", "--arg", "@x.npy", "--arg", "[1,1]", "--save", "out.npz", "--json"]
    report = json.loads(command("vector-eval", EXAMPLES / "saxpy.mlir", *arguments, cwd=tmp_path).stdout)
    assert report["arguments"][1] == {"name": "%y", "type": "memref<?xf32>", "value": [3.0, "inf"]}
    assert (report["output"], report["results"], report["errors"]) == ("", [], [])
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [3.0, np.inf]


def test_trace_and_hex():
    done = command(
        "vector-eval", "-", "--arg", "1", "--trace", "--hex", stdin=returning("f16", "%r = arith.negf %a : f16", "%r")
    )
    assert done.stdout == "0xBC00\n"
    assert [part.strip() for part in done.stderr.splitlines()[1].split("|")] == [
        "2",
        "%r = arith.negf %a : f16",
        "%r = 0xBC00",
    ]


def test_matrix_layout():
    body = "%r = vector.flat_transpose %a {rows = 2 : i32, columns = 3 : i32} : vector<6xi8> -> vector<6xi8>"
    for layout, expected in (("column-major", "( 0, 2, 4, 1, 3, 5 )\n"), ("row-major", "( 0, 3, 1, 4, 2, 5 )\n")):
        text = returning("vector<6xi8>", body, "%r")
        assert command("vector-eval", "-", "--arg", "iota", "--matrix-layout", layout, stdin=text).stdout == expected


def test_provenance_needs_no_arguments():
    done = command("vector-eval", EXAMPLES / "softmax.mlir", "--provenance")
    assert "softmax.mlir:5:12: vector.broadcast\n%maxes comes from\n  %max  %max  %max  %max\n" in done.stdout


def test_a_fault_comes_with_its_call_stack_after_the_output():
    callee = returning("i8", "%r = arith.divsi %a, %a : i8", "%r")
    main = in_function("%z = arith.constant 0 : i8\nvector.print %z : i8\ncall @f(%z) : (i8) -> i8")
    done = command("vector-eval", "-", stdin=callee + main)
    assert (done.returncode, done.stdout) == (1, "0\n")
    assert done.stderr.startswith("-:2:6: error: this divides by zero\n") and "called from here (-:8:1)" in done.stderr


def test_endless_recursion_ends_cleanly_whatever_the_limit():
    done = command("vector-eval", "-", "--max-depth", "10000000", stdin=in_function("call @main() : () -> ()"))
    assert done.returncode == 1 and "ran out of stack" in done.stderr


def test_a_terminal_shows_progress_and_ctrl_c_names_the_line(tmp_path):
    (tmp_path / "forever.mlir").write_text(FOREVER)
    reading, terminal = pty.openpty()
    with started("vector-eval", "forever.mlir", stdout=subprocess.DEVNULL, stderr=terminal, cwd=tmp_path) as process:
        os.close(terminal)
        shown = b""
        while b" steps in " not in shown:
            shown += os.read(reading, 4096)
        process.send_signal(signal.SIGINT)
        while b"interrupted" not in shown:
            shown += os.read(reading, 4096)
    os.close(reading)
    assert process.returncode == 130
    assert re.search(rb"forever\.mlir:[14]:[13]: error: interrupted", shown)
