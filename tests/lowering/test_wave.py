"""Matrix ops and `--wave`: the instructions that they become, and what that code computes."""

import json
import re

import numpy as np
import pytest

from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS
from mlirvec.interpreter import loads
from mlirvec.lowering.module import Options, lower, lowerable_functions
from tests.support import command, read
from tests.support.emulation import DTYPES, Wave
from tests.support.launching import contract, function_of, launch, matrix_op


def lowered(text, target, *options):
    done = command("vector-lower", "-", "--target", target, "--json", *options, stdin=text)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def matrix_instructions(function):
    return [each["text"] for each in function["instructions"] if re.match("v_(s?mfma|wmma)", each["text"])]


@pytest.mark.parametrize("target", TARGETS)
def test_every_op_becomes_the_instruction_that_the_table_names(target):
    table = instructions(TARGETS[target])
    text = "".join(function_of(*matrix_op(each), f"f{number}") for number, each in enumerate(table))
    found = [
        [line.split()[0] for line in matrix_instructions(function)] for function in lowered(text, target)["functions"]
    ]
    assert found == [[each.name] for each in table]


@pytest.mark.parametrize(
    ("target", "name", "options", "modifiers"),
    [
        (
            "gfx942",
            "v_mfma_f32_16x16x1_4b_f32",
            ["cbsz = 2 : i32, abid = 1 : i32", "rotate_16_right"],
            "cbsz:2 abid:1 blgp:3",
        ),
        ("gfx942", "v_mfma_f64_16x16x4_f64", ["negateA, negateC"], "neg:[1,0,1]"),
        ("gfx942", "v_smfmac_f32_16x16x32_f16", ["abid = 3 : i32"], "abid:3"),
        ("gfx1100", "v_wmma_i32_16x16x16_iu8", ["unsignedA, clamp"], "neg_lo:[0,1,0] clamp"),
        ("gfx1100", "v_wmma_f16_16x16x16_f16", ["subwordOffset = 1 : i32"], "op_sel:[0,0,1]"),
    ],
)
def test_modifiers(target, name, options, modifiers):
    each = next(each for each in instructions(TARGETS[target]) if each.name == name)
    (line,) = matrix_instructions(lowered(function_of(*matrix_op(each, *options)), target)["functions"][0])
    assert line.endswith(f" {modifiers}")


def lower_wave(text, target):
    program = read(text)
    assert [found.message for found in program.diagnostics() if found.severity == "error"] == []
    return lower(
        program, program.chunks[0], lowerable_functions(program.chunks[0]), Options(TARGETS[target], wave=True)
    )


def function(body, **memrefs):
    parameters = ", ".join(f"%{name}: memref<{type_}>" for name, type_ in memrefs.items())
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in sorted(set(re.findall(r"%c(\d+)", body))))
    return f"func.func @f({parameters}) {{\n{constants}{body}\nreturn\n}}\n".replace(" ; ", "\n")


def access(memory, type_):
    return f"%{memory}[{', '.join(['%c0'] * type_.count('x'))}] : memref<{type_}>, vector<{type_}>"


def matmul(lhs, rhs, acc, maps="mk kn mn", then="", stored="%d", compute=None):
    """Loads %a, %b and %c, contracts them into %d, runs `then`, and stores a value over %c."""
    loaded = " ; ".join(
        f"%{name} = vector.load {access(name.upper(), type_)}"
        for name, type_ in zip("abc", (lhs, rhs, acc), strict=True)
    )
    return function(
        f"{loaded} ; {compute or contract(lhs, rhs, acc, maps)} ; {then} ; vector.store {stored}, {access('C', acc)}",
        A=lhs,
        B=rhs,
        C=acc,
    )


def widened(lhs_cast, rhs_cast):
    casts = " ; ".join(
        f"%w{name} = arith.{op} %{name} : vector<16x32xi8> to vector<16x32xi32>"
        for name, op in (("a", lhs_cast), ("b", rhs_cast))
    )
    return matmul(
        "16x32xi8",
        "16x32xi8",
        "16x16xi32",
        compute=f"{casts} ; {contract('16x32xi32', '16x32xi32', '16x16xi32', 'mk nk mn', operands='%wa, %wb, %c')}",
    )


def named(result, statement):
    return statement.replace("%d =", f"{result} =")


SQUARE = ("16x16xf16", "16x16xf16", "16x16xf32")
HALF, SINGLE = "vector<16x16xf16>", "vector<16x16xf32>"
ROW = "affine_map<(i) -> (0, i)>"


def over_k(loop):
    """C = relu(A * B + bias), where K = 40 ends within a tile, and so do the 13 rows."""
    header, end = {
        "scf": ("scf.for %k = %c0 to %c40 step %c16", "scf.yield"),
        "affine": ("affine.for %k = 0 to 40 step 16", "affine.yield"),
    }[loop]
    body = f"""%zero = arith.constant 0.0 : f16 ; %none = arith.constant 0.0 : f32 ; %zeros = arith.constant dense<0.0> : {SINGLE}
    %sum = {header} iter_args(%c = %zeros) -> ({SINGLE}) {{
      %a = vector.transfer_read %A[%c0, %k], %zero : memref<13x40xf16>, {HALF}
      %b = vector.transfer_read %B[%c0, %k], %zero {{permutation_map = affine_map<(n, k) -> (k, n)>}} : memref<16x40xf16>, {HALF}
      {contract(*SQUARE)}
      {end} %d : {SINGLE}
    }}
    %bias = vector.transfer_read %R[%c0], %none {{in_bounds = [true, true], permutation_map = {ROW}}} : memref<16xf32>, {SINGLE}
    %biased = arith.addf %sum, %bias : {SINGLE}
    %is_positive = arith.cmpf ogt, %biased, %zeros : {SINGLE}
    %out = arith.select %is_positive, %biased, %zeros : vector<16x16xi1>, {SINGLE}
    vector.transfer_write %out, %C[%c1, %c2] : {SINGLE}, memref<14x20xf32>"""
    return function(body, A="13x40xf16", B="16x40xf16", R="16xf32", C="14x20xf32")


PREFETCHING = function(
    f"""%c = vector.load {access("C", SQUARE[2])} ; %b = vector.load {access("B", SQUARE[1])}
    %first = vector.load %A[%c0, %c0] : memref<16x48xf16>, {HALF}
    %r:2 = scf.for %k = %c16 to %c48 step %c16 iter_args(%a = %first, %acc = %c) -> ({HALF}, {SINGLE}) {{
      %next = vector.load %A[%c0, %k] : memref<16x48xf16>, {HALF}
      %is_first = arith.cmpi eq, %k, %c16 : index
      %e = scf.if %is_first -> {SINGLE} {{ ; {contract(*SQUARE, operands="%a, %b, %acc")} ; scf.yield %d : {SINGLE} ; }} else {{ ; {contract(*SQUARE, operands="%b, %a, %acc")} ; scf.yield %d : {SINGLE} ; }}
      scf.yield %next, %e : {HALF}, {SINGLE}
    }}
    vector.store %r#1, {access("C", SQUARE[2])}""",
    A="16x48xf16", B=SQUARE[1], C=SQUARE[2],
)  # fmt: skip
FLAT = "%fa = vector.shape_cast %a : vector<8x16xf32> to vector<128xf32> ; %fb = vector.shape_cast %b : vector<32x8xf32> to vector<256xf32> ; %fd = llvm.intr.matrix.multiply %fa, %fb {lhs_rows = 16 : i32, lhs_columns = 8 : i32, rhs_columns = 32 : i32} : (vector<128xf32>, vector<256xf32>) -> vector<512xf32> ; %d = vector.shape_cast %fd : vector<512xf32> to vector<32x16xf32>"
MOVED = f"%part = vector.extract_strided_slice %a {{offsets = [3, 16], sizes = [16, 16], strides = [1, 1]}} : vector<20x32xf16> to {HALF} ; %rows = vector.broadcast %b : vector<16xf16> to {HALF} ; %tc = vector.transpose %c, [1, 0] : {SINGLE} to {SINGLE} ; {named('%e', contract(*SQUARE, operands='%part, %rows, %tc'))} ; %d = vector.transpose %e, [1, 0] : {SINGLE} to {SINGLE}"
NARROWED = f"%h = arith.truncf %d : {SINGLE} to {HALF}"
THROUGH_MEMORY = f"{NARROWED} ; vector.store %h, {access('A', SQUARE[0])} ; %again = vector.load {access('A', SQUARE[0])} ; {named('%e', contract(*SQUARE, operands='%again, %b, %d'))}"
DIRECT = {
    **{f"square-{target}": (target, matmul(*SQUARE)) for target in TARGETS},
    "tiled": ("gfx942", matmul("64x16xf16", "16x32xf16", "64x32xf32")),
    "tiled-wmma": ("gfx1201", matmul("32x32xf16", "48x32xf16", "48x32xf32", "km nk nm")),
    "long-k": ("gfx950", matmul("16x64xf16", "64x16xf16", "16x16xf32")),
    "half-sums": ("gfx1100", matmul("16x32xf16", "32x16xf16", "16x16xf16")),
    "double": ("gfx90a", matmul("16x8xf64", "8x16xf64", "16x16xf64")),
    "batch": ("gfx942", matmul("16x4x4xf16", "16x4x4xf16", "16x4x4xf32", "bmk bkn bmn")),
    "blocks-along-n": ("gfx942", matmul("8x2xf32", "2x64xf32", "8x64xf32")),
    "two-reductions": ("gfx942", matmul("2x16x4xf32", "4x2x16xf32", "16x16xf32", "jmk kjn mn")),
    **{name: ("gfx950", matmul(f"32x64x{name}", f"64x32x{name}", "32x32xf32")) for name in ("f6E2M3FN", "f4E2M1FN")},
    "bytes": ("gfx942", widened("extsi", "extsi")),
    "unsigned": ("gfx1100", widened("extui", "extsi")),
    "scf-loop": ("gfx942", over_k("scf")),
    "affine-loop": ("gfx1100", over_k("affine")),
    "prefetching": ("gfx1201", PREFETCHING),
    "flat": ("gfx942", matmul("8x16xf32", "32x8xf32", "32x16xf32", compute=FLAT)),
    "moved": ("gfx942", matmul("20x32xf16", "16xf16", SQUARE[2], compute=MOVED)),
    "scalars": ("gfx1201", matmul(*SQUARE, then=f"%yes = arith.constant true ; %two = arith.constant 2.0 : f32 ; %twos = vector.broadcast %two : f32 to {SINGLE} ; %g = vector.fma %d, %twos, %c : {SINGLE} ; %e = arith.select %yes, %g, %d : {SINGLE}", stored="%e")),
    "through-memory": ("gfx942", matmul(*SQUARE, then=THROUGH_MEMORY, stored="%e")),
}  # fmt: skip
DETOURS = {
    "chained": (matmul(*SQUARE, then=f"{NARROWED} ; {named('%e', contract(*SQUARE, operands='%h, %b, %d'))}", stored="%e"), "%h lies across the lanes, but vector.contract does not take it in that layout"),
    "row": (matmul(*SQUARE, then=f"%row = vector.extract %d[5] : vector<16xf32> from {SINGLE} ; %e = vector.broadcast %row : vector<16xf32> to {SINGLE}", stored="%e"), "all 256 elements are read with v_readlane"),
    "whole": (matmul(*SQUARE, compute=f"%row = vector.extract %a[0] : vector<16xf16> from {HALF} ; %e = vector.insert %row, %b[1] : vector<16xf16> into {HALF} ; {contract(*SQUARE, operands='%e, %b, %c')}"), "each lane has all of %e, and picks its fragment"),
}  # fmt: skip


def check_against_the_interpreter(text, target):
    """Gives the notes."""
    found = lower_wave(text, target)
    assert [refusal.message for refusal in found.refusals] == []
    random = np.random.default_rng(0)
    types = [type_.split("x") for type_ in re.findall(r"memref<(\w+)>", text.splitlines()[0])]
    arrays = [random.integers(-3, 4, list(map(int, shape))).astype(DTYPES[element]) for *shape, element in types]
    expected = [array.copy() for array in arrays]
    loads(text).call("f", *expected)
    assert not np.array_equal(expected[-1], arrays[-1])
    Wave(TARGETS[target]).run(found.llvm, "f", arrays)
    for array, wanted in zip(arrays, expected, strict=True):
        np.testing.assert_array_equal(array, wanted)
    return " ".join(note.message for note in found.notes)


@pytest.mark.parametrize("name", DIRECT)
def test_the_wave_computes_what_one_thread_would(name):
    target, text = DIRECT[name]
    assert check_against_the_interpreter(text, target) == ""


@pytest.mark.parametrize("name", DETOURS)
def test_a_detour_is_right_too_and_is_pointed_out(name):
    text, note = DETOURS[name]
    assert note in check_against_the_interpreter(text, "gfx1201")


def as_kernel(text):
    return text.replace(") {\n", ") attributes {gpu.kernel} {\n", 1)


ON_VALUES = function_of(contract(*SQUARE, operands="%a, %b, %acc").removeprefix("%d = "), [HALF, HALF, SINGLE])


@pytest.mark.parametrize(
    "text", [matmul(*SQUARE), as_kernel(matmul(*SQUARE)), ON_VALUES], ids=["function", "kernel", "values"]
)
def test_a_16x16x16_contraction_is_one_instruction_in_a_short_function(text):
    (found,) = lowered(text, "gfx942", "--wave")["functions"]
    assert [line.split()[0] for line in matrix_instructions(found)] == ["v_mfma_f32_16x16x16_f16"]
    assert len(found["instructions"]) < 45
    assert [found["resources"][name] for name in ("vgpr_spills", "sgpr_spills", "scratch_bytes")] == [0, 0, 0]


@pytest.mark.parametrize("target", TARGETS)
def test_all_of_it_compiles(target):
    texts = [text for wanted, text in DIRECT.values() if wanted == target] + [text for text, _ in DETOURS.values()] * (
        target == "gfx1201"
    )
    functions = lowered("".join(text.replace("@f(", f"@f{n}(") for n, text in enumerate(texts)), target, "--wave")[
        "functions"
    ]
    assert [bool(matrix_instructions(each)) for each in functions] == [True] * len(texts)


BY_THREAD = matmul(*SQUARE).replace("%a = vector.load %A[%c0", "%t = gpu.thread_id x\n%a = vector.load %A[%t")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (matmul("16x16xf16", "16x16xf16", "16x16xf16"), "gfx942 adds products of f16 in f32, not in f16"),
        (launch(contract(*["16x16xf32"] * 3, operands="%w, %w, %w"), parameters=f"%a: {HALF}", first=f"%w = arith.extf %a : {HALF} to {SINGLE}"), "%w is widened outside the launch"),
        (BY_THREAD, "it depends on the thread's number"),
        (BY_THREAD.replace("%t = gpu.thread_id x", "%x = gpu.lane_id\n%n = arith.constant 16 : index\n%t = arith.divui %x, %n : index"), "it depends on the thread's number"),
        (as_kernel(matmul(*SQUARE)).replace("gpu.kernel", "gpu.kernel, gpu.known_block_size = array<i32: 32, 1, 1>"), "a block of 32 threads does not fill waves of 64 lanes"),
    ],
)  # fmt: skip
def test_a_refusal_is_at_the_contraction_and_says_why(text, reason):
    (refusal,) = lower_wave(text, "gfx942").refusals
    assert (refusal.op.name, reason in refusal.message) == ("vector.contract", True)


def test_a_wave_may_have_its_own_matrices():
    found = lower_wave(
        BY_THREAD.replace(
            "%t = gpu.thread_id x",
            "%x = gpu.thread_id x\n%size = gpu.subgroup_size : index\n%t = arith.divui %x, %size : index",
        ),
        "gfx942",
    )
    assert (found.refusals, [note.message[:30] for note in found.notes]) == ([], ["this takes each quotient of a "])


def test_an_instruction_that_the_target_lacks_is_refused_by_name():
    each = next(each for each in instructions(TARGETS["gfx950"]) if each.name == "v_mfma_f32_16x16x32_f16")
    done = command("vector-lower", "-", "--target", "gfx942", stdin=function_of(*matrix_op(each)))
    assert done.returncode == 1
    assert re.search(
        r"2:6: error: gfx942 has no amdgpu.mfma of 16x16x32 for f16 \* f16 \+ f32, only .*; this op is for gfx950",
        done.stderr,
    )
