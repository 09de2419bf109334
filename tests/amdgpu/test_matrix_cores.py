"""The table of matrix instructions, what fits a contraction, and the drawings."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from mlirvec.amdgpu.matrix.drawing import UNCONFIRMED, as_data, draw
from mlirvec.amdgpu.matrix.fitting import verdict
from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.matrix.layouts import Digit, Layout
from mlirvec.amdgpu.targets import TARGETS
from tests.support import in_function, read
from tests.support.launching import contract, function_of, matrix_op
from tests.support.matrix_instructions import named

each_target = pytest.mark.parametrize("target", TARGETS)


def verdicts(text, target):
    ops = (op for _, placed in read(text).units() for op in placed.unit.root.walk())
    return [found for op in ops if (found := verdict(op, TARGETS[target]))]


# Read off the output of AMD's matrix instruction calculator.
@pytest.mark.parametrize(
    ("target", "name", "operand", "lane", "slot", "register", "element"),
    [
        ("gfx942", "v_mfma_f32_16x16x16_f16", "A", 17, 3, "v1.[31:16]", (0, 1, 7)),
        ("gfx942", "v_mfma_f32_32x32x4_2b_f16", "B", 63, 1, "v0.[31:16]", (1, 1, 31)),
        ("gfx942", "v_mfma_f32_32x32x4_2b_f16", "D", 32, 20, "v20", (1, 12, 0)),
        ("gfx942", "v_mfma_f64_16x16x4_f64", "D", 17, 2, "v[5:4]", (0, 9, 1)),
        ("gfx942", "v_mfma_f64_4x4x4_4b_f64", "D", 4, 0, "v[1:0]", (1, 0, 0)),
        ("gfx1100", "v_wmma_f16_16x16x16_f16", "D", 17, 2, "v2.[15:0]", (0, 5, 1)),
        ("gfx1201", "v_wmma_f16_16x16x16_f16", "A", 16, 4, "v2.[15:0]", (0, 0, 12)),
    ],
)
def test_layout(target, name, operand, lane, slot, register, element):
    layout = named(target, name).layouts[operand]
    assert (layout.register(slot), layout.element(lane, slot)) == (register, element)


@pytest.mark.parametrize("digits", [[Digit("row", 2)], [Digit("row", 2), Digit("row", 2)], [Digit("row", 4, 2)]])
def test_a_layout_must_cover_its_matrix_once(digits):
    with pytest.raises(ValueError, match="do not cover 4 rows"):
        Layout((1, 4, 1), tuple(digits), (), 32)


@each_target
@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs MLIR 22")
def test_mlir_picks_the_same_intrinsics(target):
    text = "".join(
        function_of(*matrix_op(each), f"f{number}") for number, each in enumerate(instructions(TARGETS[target]))
    )
    assert [found.instruction for found in verdicts(text, target)] == list(instructions(TARGETS[target]))
    done = subprocess.run(
        ["mlir-opt-22", f"--convert-amdgpu-to-rocdl=chipset={target}"],
        input=text,
        capture_output=True,
        text=True,
        timeout=60,
    )
    chosen = [f"llvm.amdgcn.{name.replace('_', '.')}" for name in re.findall(r"rocdl\.([\w.]+)", done.stdout)]
    assert chosen == [each.intrinsic for each in instructions(TARGETS[target])], done.stderr


def widened(op, narrow, wide):
    casts = "".join(
        f"%w{name} = arith.{op} %{name} : vector<16x32x{narrow}> to vector<16x32x{wide}>\n" for name in "ab"
    )
    return casts + contract(f"16x32x{wide}", f"16x32x{wide}", f"16x16x{wide}", "mk nk mn", operands="%wa, %wb, %c")


SQUARE = ("16x16xf16", "16x16xf16", "16x16xf32")
WMMA = "%d = amdgpu.wmma 16x16x16 %a * %b + %c : vector<16xf16>, vector<16xf16>, vector<8xf32>"
VERDICTS = [
    ("gfx942", contract(*SQUARE), "1 x v_mfma_f32_16x16x16_f16"),
    ("gfx90a", contract(*SQUARE, "km nk nm"), "1 x v_mfma_f32_16x16x16f16"),
    ("gfx1100", contract("32x48xf16", "48x16xf16", "32x16xf16"), "6 x v_wmma_f16_16x16x16_f16 (2 along M, 3 along K)"),
    ("gfx942", contract("64x32xbf16", "32x32xbf16", "64x32xf32"), "8 x v_mfma_f32_32x32x8_bf16 (2 along M, 4 along K)"),
    ("gfx950", contract("16x32xf16", "32x16xf16", "16x16xf32"), "1 x v_mfma_f32_16x16x32_f16"),
    ("gfx942", contract("16x4x4xf16", "16x4x4xf16", "16x4x4xf32", "bmk bkn bmn"), "1 x v_mfma_f32_4x4x4_16b_f16"),
    ("gfx942", contract("4x2xf32", "2x64xf32", "4x64xf32"), "2 x v_mfma_f32_4x4x1_16b_f32 (2 along K)"),
    ("gfx942", widened("extf", "f16", "f32"), "2 x v_mfma_f32_16x16x16_f16 (2 along K)"),
    ("gfx942", widened("extsi", "i8", "i32"), "1 x v_mfma_i32_16x16x32_i8"),
    ("gfx1201", widened("extui", "i4", "i32"), "1 x v_wmma_i32_16x16x32_iu4"),
    ("gfx942", "%d = vector.matrix_multiply %a, %b {lhs_rows = 16 : i32, lhs_columns = 8 : i32, rhs_columns = 16 : i32} : (vector<128xf32>, vector<128xf32>) -> vector<256xf32>", "2 x v_mfma_f32_16x16x4_f32 (2 along K)"),
    ("gfx942", widened("extui", "i8", "i32"), "the MFMA instructions of gfx942 read i8 as signed, but arith.extui makes it unsigned; i8 * i8 + i32 is on gfx1100, gfx1201"),
    ("gfx942", contract("16x16xf16", "16x16xf16", "16x16xf16"), "gfx942 adds products of f16 in f32, not in f16; f16 * f16 + f16 is on gfx1100, gfx1201"),
    ("gfx1100", contract("16x16xf32", "16x16xf32", "16x16xf32"), "gfx1100 has no matrix instruction for f32 * f32; its inputs are f16, bf16, i8, i4; f32 * f32 + f32 is on gfx90a, gfx942, gfx950"),
    ("gfx1201", contract("20x16xf16", "16x16xf16", "20x16xf32"), "no instruction tiles this: for the nearest, M = 20 is no multiple of 16; padded to M = 32, it takes 2 x v_wmma_f32_16x16x16_f16 (2 along M)"),
    ("gfx942", contract("16x16xf16", "16xf16", "16xf32", "mk k m"), "this is a matrix times a vector, but a matrix instruction needs rows from the lhs and columns from the rhs"),
    ("gfx942", contract(*SQUARE, extra=", kind = #vector.kind<maxnumf>"), "matrix instructions add their products, but this combines them with maxnumf"),
    ("gfx942", contract("[16]x16xf16", "16x16xf16", "[16]x16xf32"), "a scalable vector has no fixed shape to tile"),
    ("gfx1100", WMMA, "1 x v_wmma_f32_16x16x16_f16"),
    ("gfx942", WMMA, "gfx942 has no amdgpu.wmma of 16x16x16 for f16 * f16 + f32; this op is for gfx1100"),
    ("gfx1201", WMMA, "on gfx1201, v_wmma_f32_16x16x16_f16 takes 8 elements of the lhs in each of 32 lanes, not vector<16xf16>; this op is for gfx1100"),
]  # fmt: skip


@pytest.mark.parametrize(("target", "statements", "text"), VERDICTS, ids=[case[2][:40] for case in VERDICTS])
def test_what_fits(target, statements, text):
    assert [found.text for found in verdicts(in_function(statements), target)] == [text]


def test_drawing():
    lines = draw(named("gfx1100", "v_wmma_f32_16x16x16_f16"), "AD").splitlines()
    assert lines[2] == "A: 16x16 f16, 16 in each lane; lane L + 16 holds a copy of lane L"
    assert lines[-1].split() == ["v7", "15", "|", *map(str, range(16, 32))]
    assert draw(named("gfx950", "v_mfma_f32_16x16x32_f16")).endswith(UNCONFIRMED)


@each_target
def test_a_drawn_row_is_in_one_register(target):
    for each in {each.name: each for each in instructions(TARGETS[target])}.values():
        for operand in as_data(each)["operands"]:
            slots = np.array(operand["cells"])[..., 1]
            assert np.ptp(slots, axis=1 if operand["name"] == "A" else 2).max() == 0
