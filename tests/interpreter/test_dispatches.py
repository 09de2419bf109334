"""A compiler's dispatch as the entry: its bindings, its launch, and what is said when either is wrong."""

import re

import numpy as np
import pytest

from mlirvec.ide.inline.evaluation import Values
from mlirvec.ide.inline.hints import value_hints
from mlirvec.interpreter import MlirError, loads
from tests.support import command, findings, read
from tests.support.dispatch_cases import DISPATCHES

BARE = """gpu.module @kernels {
  gpu.func @count(%out: memref<6xindex>) kernel {
    %id = gpu.global_id x
    memref.store %id, %out[%id] : memref<6xindex>
    gpu.return
  }
}
"""
SHIFTED = ("--arg", "iota", "--arg", "0", "--arg", "8")


def edited(name, old, new):
    assert old in DISPATCHES[name].text
    return DISPATCHES[name].text.replace(old, new)


def failure(name, text=None, **options):
    with pytest.raises(MlirError) as caught:
        DISPATCHES[name].run(text, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("executable", ("iota", "0", "3"), "grid of (3, 1, 1)"),
        ("executable", ("iota", "0", "3"), "waves of 32 on gfx1201"),
        ("configured", ("iota", "0", "8"), "blocks of (64, 1, 1), from dispatch_config"),
        ("pointers", ("iota:192", "iota:192"), "blocks of (32, 2, 1), from translation_info"),
        ("mapped", ("iota", "0"), "grid of (3, 2, 1), from scf.forall"),
    ],
)
def test_one_line_says_what_was_inferred(name, arguments, words):
    done = command("vector-eval", DISPATCHES[name].path, *(f"--arg={each}" for each in arguments))
    assert (done.returncode, done.stderr.count("\n")) == (0, 1) and words in done.stderr, done.stderr


def test_bindings_are_saved_by_their_numbers(tmp_path):
    case = DISPATCHES["configured"]
    np.save(tmp_path / "in.npy", case.inputs[0].ravel())
    command("vector-eval", case.path, "--arg", f"@{tmp_path}/in.npy", *SHIFTED[2:], "--save", tmp_path / "out.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["binding1"], case.expected)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (SHIFTED[:4], r"takes 2 bindings and then 1 push constant, but gets 2"),
        (("--arg", "iota:100", *SHIFTED[2:]), r"binding0.* has 100 elements, but memref<2x64xi32> needs 128"),
        ((*SHIFTED[:4], "--arg", "6"), r"configured.mlir:16:.* 6"),
        ((*SHIFTED, "--target", "gfx1100"), r"64.*gfx1100"),
        ((*SHIFTED, "--engine", "native"), r"native"),
    ],
)
def test_a_wrong_call_gets_the_numbers(arguments, words):
    done = command("vector-eval", DISPATCHES["configured"].path, *arguments)
    assert done.returncode and not done.stdout and re.search(words, done.stderr), done.stderr


def test_a_bare_kernel_needs_its_sizes():
    assert "--grid and --block" in command("vector-eval", "-", "--arg", "0", stdin=BARE).stderr
    done = command("vector-eval", "-", "--arg", "0", "--grid", "2", "--block", "3,1,1", stdin=BARE)
    assert done.returncode == 0 and re.findall(r"\d", done.stdout)[-6:] == list("012345")
    out = np.zeros(6, np.int64)
    loads(BARE).call("count", out, grid=(3, 1, 1), block=(2, 1, 1))
    assert out.tolist() == list(range(6))


def test_several_dispatches_need_a_choice():
    text = DISPATCHES["mapped"].text
    text += text[text.index("func.func") :].replace("@reverse", "@again")
    assert "there are 2 dispatches" in command("vector-eval", "-", stdin=text).stderr
    assert command("vector-eval", "-", "--entry", "again", "--arg", "iota", "--arg", "0", stdin=text).returncode == 0


def test_a_missing_barrier_in_a_mapped_loop_is_a_race():
    assert "race" in failure("mapped", edited("mapped", "gpu.barrier\n", "\n"))


def test_an_op_that_we_lack_is_named_at_its_line():
    message = failure("mapped", edited("mapped", "gpu.barrier\n", "iree_gpu.meet_again\n"))
    assert re.search(r":14:\d+: error: iree_gpu.meet_again cannot be evaluated", message)


def test_a_half_applied_swizzle_that_we_cannot_undo_is_refused():
    lds = "memref<128xi32, #gpu.address_space<workgroup>>"
    copy = f"amdgpu.gather_to_lds %in[%i, %j, %t], %tile[%t] : i32, memref<2x3x128xi32>, {lds}\n"
    text = edited(
        "mapped", "memref.alloc()", "memref.alloc() {iree_codegen.swizzle = #iree_codegen.rotate_rows<64, 8>}"
    )
    DISPATCHES["mapped"].run(text)
    assert "take a later dump" in failure("mapped", text.replace("gpu.barrier\n", copy))


def test_padding_in_a_copy_by_dma_is_no_transfer_to_the_lints():
    assert findings(edited("tiles", "lane(%lane)", "lane(%lane) in_bounds [true, false]")) == []


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("mapped", "layout(#layout) binding(0)", "set(0) binding(0) type(storage_buffer)"),
        ("configured", "hal.interface.constant.load layout(#layout) ordinal(0)", "hal.interface.constant.load[0]"),
        ("configured", "%plain[#iree_codegen.rotate_rows<64, 4>]", "%plain by rows(64)"),
        ("executable", "target(#target) {", "target(#target) sources([]) {"),
        ("executable", "-> index {", "-> index attributes {iree.abi.stub} {"),
        ("tiles", "%ready = iree_gpu.value_barrier %column :", "%ready = iree_gpu.value_barrier on(%column) :"),
    ],
)
def test_another_release_s_spelling_is_no_error(name, old, new):
    assert [each.message for each in read(edited(name, old, new)).diagnostics(None) if each.severity == "error"] == []


def test_the_editor_shows_values_for_the_arguments_in_a_comment():
    text = DISPATCHES["configured"].text.replace("func.func", f"// vector-eval: {' '.join(SHIFTED)}\nfunc.func")
    hints = value_hints(read(text), Values(), (0, len(text)))
    by_line = {text[: hint.offset].rpartition("\n")[2].split()[0]: hint.label for hint in hints}
    assert by_line["%step"].startswith("= 8")


def test_a_dispatch_is_lowered_as_a_kernel_with_the_file_s_block():
    done = command("vector-lower", DISPATCHES["pointers"].path, "--emit", "llvm")
    assert done.returncode == 0 and "amdgpu_kernel" in done.stdout and '"64,64"' in done.stdout


def test_vectors_of_a_whole_block_are_not_lowered_as_if_each_thread_had_them():
    done = command("vector-lower", "-", stdin=edited("configured", "thread_tile = [1]", "thread_tile = [64]"))
    assert done.returncode == 1
    assert ":33:15: error: this dump cannot be lowered, since its vectors are not yet dealt" in done.stderr


def test_a_constant_that_stands_for_an_operand_is_refused():
    text = edited(
        "executable", "sizes = [1, 4], strides = [1, 1] : !", f"sizes = [1, 4], strides = [1, {-(2**63)}] : !"
    )
    assert "one place for each of its operands" in failure("executable", text)
