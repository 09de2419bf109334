"""Programs and kernels in the `llvm` and `rocdl` dialects, as users run, preview and edit them."""

import re
import subprocess

import numpy as np
import pytest

from mlirvec.ide.inline.evaluation import Values
from mlirvec.ide.inline.hints import value_hints
from mlirvec.interpreter import MlirError, loads
from tests.support import command, findings, printed, read
from tests.support.cases import PROGRAMS
from tests.support.marks import needs_mlir

LOCAL = '{llvm.mmra = #llvm.mmra_tag<"amdgpu-synchronize-as":"local">}'
BARRIER = """llvm.fence syncscope("workgroup") release {0}
  rocdl.s.barrier
  llvm.fence syncscope("workgroup") acquire {0}"""
REVERSE = """\
llvm.mlir.global private @tile() {addr_space = 3 : i32} : !llvm.array<128 x f32>
llvm.func @reverse(%last: i32, %in: !llvm.ptr<1>, %out: !llvm.ptr<1>)
    attributes {rocdl.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %t = rocdl.workitem.id.x : i32
  %u = llvm.sub %last, %t : i32
  %from = llvm.getelementptr %in[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
  %x = llvm.load %from : !llvm.ptr<1> -> f32
  %lds = llvm.mlir.addressof @tile : !llvm.ptr<3>
  %tile = llvm.addrspacecast SHARED to !llvm.ptr
  %own = llvm.getelementptr %tile[%t] : (!llvm.ptr, i32) -> !llvm.ptr, f32
  llvm.store %x, %own : f32, !llvm.ptr
  BARRIER
  %other = llvm.getelementptr %tile[%u] : (!llvm.ptr, i32) -> !llvm.ptr, f32
  %y = llvm.load %other : !llvm.ptr -> f32
  %to = llvm.getelementptr %out[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
  llvm.store %y, %to : f32, !llvm.ptr<1>
  llvm.return
}
"""
IN_LDS, IN_GLOBAL = "%lds : !llvm.ptr<3>", "%in : !llvm.ptr<1>"
HEAP = """\
llvm.func @malloc(i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)
llvm.func @main() -> i32 {
  %n = llvm.mlir.constant(8 : i64) : i64
  %seven = llvm.mlir.constant(7 : i32) : i32
  %p = llvm.call @malloc(%n) : (i64) -> !llvm.ptr
  llvm.store %seven, %p : i32, !llvm.ptr
  HERE
  %r = llvm.load %p : !llvm.ptr -> i32
  llvm.return %r : i32
}
"""
FREE = "llvm.call @free(%p) : (!llvm.ptr) -> ()"


def reversing(shared=IN_LDS, barrier=BARRIER.format(LOCAL)):  # noqa: B008
    return REVERSE.replace("SHARED", shared).replace("BARRIER", barrier)


def reverse(text, last=127):
    out = np.zeros(128, np.float32)
    loads(text).call(None, np.arange(128, dtype=np.float32), out, last, grid=[1])
    return out.tolist()


@pytest.mark.parametrize(
    ("shared", "barrier"),
    [(IN_LDS, BARRIER.format(LOCAL)), (IN_GLOBAL, BARRIER.format("")), (IN_GLOBAL, "rocdl.barrier")],
)
def test_a_barrier_orders_the_memory_that_its_fence_names(shared, barrier):
    assert reverse(reversing(shared, barrier)) == list(range(127, -1, -1))


@pytest.mark.parametrize(
    ("shared", "barrier"),
    [(IN_LDS, ""), (IN_LDS, BARRIER.format(LOCAL.replace("local", "global"))), (IN_GLOBAL, BARRIER.format(LOCAL))],
)
def test_accesses_through_pointers_race_without_one(shared, barrier):
    # The numbers must change, since a write of what is there already is harmless.
    text = reversing(shared, barrier).replace("llvm.store %x,", "%minus = llvm.fneg %x : f32\nllvm.store %minus,")
    with pytest.raises(MlirError) as stop:
        reverse(text)
    assert stop.value.code == "data-race"
    assert "%other" in text.splitlines()[stop.value.line - 1]


def test_an_access_outside_lds_names_its_thread():
    with pytest.raises(
        MlirError, match=r"reads bytes 512 to 515 of a buffer in LDS that holds 512 bytes, in thread \(0,"
    ):
        reverse(reversing(), last=128)


def test_arrays_for_pointers_are_bindings_that_keep_their_elements(tmp_path):
    arguments = ["--arg", f"@{tmp_path}/in.npy", "--arg", "dense<0.0> : tensor<2x64xf32>", "--arg", "127"]
    np.save(tmp_path / "in.npy", np.arange(128, dtype=np.float32).view(np.uint8))
    done = command("vector-eval", "-", "--grid", "1", *arguments, "--save", tmp_path / "out.npz", stdin=reversing())
    assert done.returncode == 0, done.stderr
    saved = np.load(tmp_path / "out.npz")
    assert (saved["binding0"].dtype, saved["binding1"].shape) == (np.uint8, (2, 64))
    assert saved["binding1"].ravel().tolist() == list(range(127, -1, -1))


def test_a_pointer_takes_no_numbers_without_a_type():
    done = command("vector-eval", "-", "--grid", "1", *["--arg", "0"] * 3, stdin=reversing())
    assert done.returncode and "a pointer does not say what it points to" in done.stderr


def test_the_native_engine_writes_through_a_pointer():
    text = """llvm.func @main(%p: !llvm.ptr, %x: i16) {
      llvm.store %x, %p : i16, !llvm.ptr
      llvm.return
    }"""
    done = command(
        "vector-eval", "-", "--engine", "native", "--arg", "dense<9> : tensor<3xi8>", "--arg", "513", stdin=text
    )
    assert done.stdout == "%p = ( 1, 2, 9 )\n"


def test_the_preview_says_whose_code_it_is():
    lowered = command("vector-lower", "-", stdin=reversing()).stdout
    assert "your own pipeline's code" in lowered.splitlines()[0] and "LDS 512 B" in lowered
    mixed = command("vector-lower", "-", stdin=reversing().replace("llvm.sub", "arith.subi")).stdout
    assert "per-thread model" in mixed.splitlines()[0]


@pytest.mark.parametrize(
    ("statements", "line", "message"),
    [
        (FREE, 9, "this memory has been freed"),
        (f"{FREE}\n{FREE}", 9, "already been freed"),
        (
            f"%q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i32\n{FREE.replace('%p', '%q')}",
            9,
            "not its start",
        ),
    ],
)
def test_misuse_of_the_heap_is_reported_at_its_line(statements, line, message):
    with pytest.raises(MlirError, match=message) as stop:
        loads(HEAP.replace("HERE", statements)).call("main")
    assert (stop.value.code, stop.value.line) == ("undefined-behaviour", line)


def test_memory_that_nobody_wrote_is_poison():
    assert loads(HEAP.replace("HERE", "").replace("llvm.store %seven, %p : i32, !llvm.ptr", "")).call("main").mask


def hints(text):
    """By line, from 1."""
    found = value_hints(read(text), Values(), (0, len(text)))
    return {text.count("\n", 0, hint.offset) + 1: hint.label for hint in found}


def test_inline_values_follow_pointers_and_show_no_address():
    assert {line: label for line, label in hints(HEAP.replace("HERE", "")).items() if line > 5} == {9: "= 7"}


def test_a_store_through_an_unknown_pointer_may_change_any_memory():
    text = HEAP.replace("@main()", "@f(%q: !llvm.ptr)").replace("HERE", "llvm.store %n, %q : i64, !llvm.ptr")
    assert 9 not in hints(text)


@pytest.mark.parametrize(
    "statement",
    [
        "%r = llvm.load %p <alignment = 4, nontemporal> : !llvm.ptr -> f32",
        "%r = llvm.fadd %x, %x fastmath<nnan, contract> : f32",
        "%r = llvm.intr.masked.load(%p, %k), alignment(4) : (!llvm.ptr, vector<4xi1>) -> vector<4xf32>",
        "%r = rocdl.mfma.f32.16x16x4f32 %x, %x, %v, 0, 0, bcast_first_32 : (f32, f32, vector<4xf32>) -> vector<4xf32>",
        "%r = rocdl.make.buffer.rsrc %p, %s, %i, %i : !llvm.ptr, i32 to <7>",
        "%r = rocdl.permlane16.swap %i, %i, false, false : (i32, i32) -> <(i32, i32)>",
        "rocdl.sched.barrier valu|salu",
        "%r = llvm.load %typed : !llvm.ptr<f32>",
        "%r = llvm.getelementptr %typed[%i] : (!llvm.ptr<f32>, i32) -> !llvm.ptr<f32>",
        "%r = llvm.alloca %i x f32 : (i32) -> !llvm.ptr<f32>",
        "%r = llvm.intr.bswap(%i) : (i32) -> i32",
    ],
)
def test_other_releases_and_other_ops_get_no_error(statement):
    parameters = "%p: !llvm.ptr, %typed: !llvm.ptr<f32>, %x: f32, %i: i32, %s: i16, %k: vector<4xi1>, %v: vector<4xf32>"
    found = findings(f"llvm.func @f({parameters}) {{\n{statement}\nllvm.return\n}}")
    assert {code for code, _ in found} <= {"newer-mlir"}


@needs_mlir
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "passes",
    [
        "--convert-arith-to-llvm --convert-func-to-llvm",
        "--expand-strided-metadata --finalize-memref-to-llvm",
        "--lower-vector-multi-reduction --convert-vector-to-scf --convert-vector-to-llvm",
        "--lower-vector-multi-reduction --test-vector-scan-lowering --convert-vector-to-scf --test-lower-to-llvm",
    ],
)
def test_a_program_prints_the_same_at_each_stage_of_its_lowering(path, passes):
    first = "--lower-vector-mask --one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops"
    line = ["prlimit", "--as=4000000000", "mlir-opt-22", "--mlir-disable-threading", *f"{first} {passes}".split(), path]
    lowered = subprocess.run(line, capture_output=True, text=True, timeout=60, check=True).stdout
    assert "llvm." in lowered or "memref" not in lowered
    assert re.sub("base@ = 0x[0-9a-f]+", "base@ = 0x", printed(lowered)) == path.with_suffix(".out").read_text()
