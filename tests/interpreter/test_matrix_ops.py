"""MFMA and WMMA in the interpreter."""

import numpy as np
import pytest

from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS
from mlirvec.interpreter import MlirError
from tests.support.launching import across_wave, matrix_op
from tests.support.matrix_instructions import named

each_target = pytest.mark.parametrize("target", TARGETS)


def fragments(matrix, layout):
    return matrix[layout.element(np.arange(layout.lanes)[:, None], np.arange(layout.slots))].repeat(layout.spacing, 1)


def operands(instruction):
    """Small numbers that every format holds, and whose sums are exact in bf16."""
    random = np.random.default_rng(0)
    return [random.integers(-2, 3, layout.shape) for layout in instruction.layouts.values()]


def multiply(target, instruction, matrices, *options, extra=()):
    held = [fragments(*pair) for pair in zip(matrices, instruction.layouts.values(), strict=True)]
    return across_wave(*matrix_op(instruction, *options), [*held, *extra], target)


@each_target
def test_every_dense_instruction_multiplies_as_numpy_does(target):
    for each in instructions(TARGETS[target]):
        if not each.is_sparse and (each.lhs == each.rhs or not each.has_scales or each.m == 16):
            a, b, c = operands(each)
            found = multiply(target, each, (a, b, c))[:, :: each.d.spacing]
            assert found.tolist() == fragments(a @ b + c, each.d)[:, :: each.d.spacing].tolist(), each.name


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("v_mfma_f32_16x16x1_4b_f32", ["cbsz = 1 : i32, abid = 1 : i32"], lambda a, b, c: a[[1, 1, 3, 3]] @ b + c),
        ("v_mfma_f32_16x16x1_4b_f32", ["", "bcast_third_16"], lambda a, b, c: a @ b[2] + c),
        ("v_mfma_f32_16x16x1_4b_f32", ["", "bcast_second_32"], lambda a, b, c: a @ b[[2, 3, 2, 3]] + c),
        ("v_mfma_f32_16x16x1_4b_f32", ["", "rotate_16_right"], lambda a, b, c: a @ b[[1, 2, 3, 0]] + c),
        ("v_mfma_f64_16x16x4_f64", ["negateA, negateC"], lambda a, b, c: -a @ b - c),
    ],
)
def test_mfma_modifiers(name, options, expected):
    each = named("gfx942", name)
    assert (
        multiply("gfx942", each, operands(each), *options).tolist()
        == fragments(expected(*operands(each)), each.d).tolist()
    )


def test_wmma_modifiers():
    each = named("gfx1100", "v_wmma_i32_16x16x16_iu8")
    a, b, c = operands(each)
    c[0, 0] = 2**31 - 5
    expected = np.minimum(a % 256 @ b + c, 2**31 - 1)
    assert multiply("gfx1100", each, (a, b, c), "unsignedA, clamp").tolist() == fragments(expected, each.d).tolist()
    each = named("gfx1100", "v_wmma_f16_16x16x16_f16")
    a, b, c = operands(each)
    found = multiply("gfx1100", each, (a, b, c), "subwordOffset = 1 : i32")
    assert found.mask[:, ::2].all() and found[:, 1::2].tolist() == fragments(a @ b + c, each.d)[:, ::2].tolist()


def test_rdna3_needs_both_halves_of_the_wave_to_agree():
    held = [np.zeros((32, 16)), np.zeros((32, 16)), np.zeros((32, 8))]
    held[0][19, 2] = 1
    with pytest.raises(MlirError, match="lanes 3 and 19 must hold the same fragments"):
        across_wave(*matrix_op(named("gfx1100", "v_wmma_f32_16x16x16_f16")), held, "gfx1100")


def test_sparse():
    each = named("gfx942", "v_smfmac_f32_16x16x32_f16")
    a, b, c = operands(each)
    # The second set picks 0 and 3 of the first four elements, and 1 and 2 of the next four.
    indices = np.tile([0, 0b10_01_11_00 - 256, 0, 0], (64, 1))
    kept = [8 * group + place for group in range(4) for place in (0, 3, 5, 6)]
    found = multiply("gfx942", each, (a, b, c), "abid = 1 : i32", extra=[indices])
    assert found.tolist() == fragments(a @ b[:, kept] + c, each.d).tolist()


def test_scales():
    each = next(
        each for each in instructions(TARGETS["gfx950"]) if (each.m, each.lhs, each.rhs) == (16, "f4E2M1FN", "f8E5M2")
    )
    a, b, c = operands(each)
    by_row_and_run = 2.0 ** np.random.default_rng(1).integers(-2, 3, (16, 4))
    types = [*matrix_op(each)[1], "vector<4xf8E8M0FNU>", "f8E8M0FNU"]
    op = f"amdgpu.scaled_mfma 16x16x128 (%s[2] * %a) * (%u[0] * %b) + %acc : {', '.join(types[i] for i in (3, 0, 4, 1, 2))}"
    scales = np.ones((64, 4))
    scales[:, 2] = by_row_and_run.T.ravel()
    held = [*map(fragments, (a, b, c), each.layouts.values()), scales, np.full((64, 1), 4.0)]
    assert (
        across_wave(op, types, held, "gfx950").tolist()
        == fragments(a * by_row_and_run.repeat(32, 1) @ (4 * b) + c, each.d).tolist()
    )
