"""Hover, hints and folds. `$` marks the cursor."""

import pytest

from mlirvec.ide.findings import Findings
from mlirvec.ide.hover.hover import hover
from mlirvec.ide.inline.evaluation import Values
from mlirvec.ide.inline.hints import value_hints
from mlirvec.ide.navigation.folding import Fold, folds
from mlirvec.ide.settings import EditorSettings
from tests.support import EXAMPLES, in_function, read

CONSTANTS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%c3 = arith.constant 3 : index\n"
BUFFER = "%m = memref.alloca() : memref<1xindex>\nmemref.store %c3, %m[%c0] : memref<1xindex>\n"
LOAD = "%r = memref.load %m[%c0] : memref<1xindex>"


def hovered(marked):
    found = hover(read(marked.replace("$", "")), Findings(), EditorSettings(sample_inputs=False), marked.index("$"))
    return found and found.markdown


def hints(text, vscale=None):
    """By the first name on the line that each hint of a value ends."""
    found = value_hints(read(text), Values(vscale, uses_samples=False), (0, len(text)))
    return {text[: hint.offset].rpartition("\n")[2].split()[0]: hint.label for hint in found if "= " in hint.label}


def test_hover_shows_a_type_and_an_aligned_value():
    text = "func.func @f() {\n%v = arith.constant dense<[[1, -20], [300, 4]]> : vector<2x2xi32>\nvector.print $%v : vector<2x2xi32>\nreturn\n}"
    assert hovered(text).split("\n\n") == [
        "```mlir\n%v : vector<2x2xi32>\n```",
        "```text\n[0]    1  -20\n[1]  300    4\n```",
        "Defined on line 2:",
        "```mlir\n%v = arith.constant dense<[[1, -20], [300, 4]]> : vector<2x2xi32>\n```",
    ]


def test_hover_shows_no_value_for_an_argument_and_lives_in_a_broken_file():
    assert (
        hovered("func.func @f(%a: f32) {\n%b = arith.addf %a\n%c = arith.negf %$a : f32\n")
        == "```mlir\n%a : f32\n```\n\nAn argument of `func.func`, on line 1."
    )
    assert hovered("// $nothing here") is None


def test_hover_keeps_the_users_text_inside_its_fence():
    assert hovered('func.func @f($%a: !my.type<"``` [x](command:y)">) { return }').startswith("````mlir\n")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("vector.shuffle %a, %b [3, -1, 0] : vector<2xf32>, vector<2xf32>", "%b[1]  poison  %a[0]"),
        ("vector.transpose %a, [1, 0] : vector<1x2xf32> to vector<2x1xf32>", "[0]  %a[0, 0]\n  [1]  %a[0, 1]"),
        ("vector.interleave %a, %b : vector<1xf32> -> vector<2xf32>", "%a[0]  %b[0]"),
        ("vector.insert %x, %a[%c1] : f32 into vector<2xf32>", "%a[0]  %x"),
        (
            "vector.transfer_read %m[%i, %c3], %p {permutation_map = affine_map<(a, b) -> (a)>} : memref<?x?xf32>, vector<2xf32>",
            "%m[%i, 3]  %m[%i + 1, 3]\nlanes that are out of bounds get %p",
        ),
        (
            "vector.gather %m[%i][%o], %k, %p : memref<?xf32>, vector<1xi32>, vector<1xi1>, vector<1xf32> into vector<1xf32>",
            "%m[%i + %o[0]]\nlanes that are masked off get %p",
        ),
    ],
)
def test_hover_on_an_op_tells_where_its_lanes_come_from(statement, expected):
    text = in_function(f"{CONSTANTS}%r = {statement}").replace("%r = ", "%r = $")
    assert f"%r comes from\n  {expected}\n```" in hovered(text)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = arith.subi %c1, %c3 : index\n%s = arith.addi %r, %unknown : index", {"%r": "= -2"}),
        ("%r = vector.step : vector<2xindex>\n%s = vector.step : vector<[2]xindex>", {"%r": "= [0, 1]"}),
        ("scf.for %i = %c0 to %c3 step %c1 {\n%r = arith.muli %i, %c3 : index\n}", {"%r": "= 0"}),
        (
            "scf.for %i = %c0 to %n step %c1 {\n%r = arith.muli %i, %c3 : index\n%s = arith.addi %c1, %c1 : index\n}",
            {"%s": "= 2"},
        ),
        ("cf.br ^a(%c0 : index)\n^a(%i: index):\n%r = arith.addi %i, %c1 : index\ncf.cond_br %k, ^a(%r : index), ^b\n^b:", {}),
        ("scf.while : () -> () {\n%yes = arith.constant true\nscf.condition(%yes)\n} do {\nscf.yield\n}\n%r = index.add %c1, %c1", {"%r": "= 2"}),
        (BUFFER + LOAD, {"%r": "= 3"}),
        (BUFFER + "my.op %m\n" + LOAD, {}),
        (BUFFER + "scf.if %k {\nmemref.store %c1, %m[%c0] : memref<1xindex>\n}\n" + LOAD, {}),
        (BUFFER + "%n = arith.select %k, %m, %other : memref<1xindex>\nmemref.store %c1, %n[%c0] : memref<1xindex>\n" + LOAD, {}),
        ("%v = vector.step : vector<2xindex>\nvector.mask %k {\n%r = vector.reduction <add>, %v : vector<2xindex> into index\n} : vector<2xi1> -> index", {"%v": "= [0, 1]"}),
        ("%r = arith.divui %c1, %c0 : index", {}),
        ("%c1 = arith.addi %c3, %c3 : index", {}),
        ("%r arith.addi\n%s = arith.addi %r, %c1 : index\n%r = arith.addi %c1, %c1 : index", {"%r": "= 2"}),
    ],
)  # fmt: skip
def test_hints_show_only_what_follows_from_constants(body, expected):
    assert hints(in_function(CONSTANTS + body)) == expected


def test_hints_follow_calls_and_trust_only_constant_globals_outside_main():
    text = """\
memref.global constant @fixed : memref<i8> = dense<1>
memref.global @changing : memref<i8> = dense<2>
func.func @twice(%n: i8) -> i8 {
  %t = arith.addi %n, %n : i8
  return %t : i8
}
func.func @f() {
  %m = memref.get_global @fixed : memref<i8>
  %n = memref.get_global @changing : memref<i8>
  %a = memref.load %m[] : memref<i8>
  %b = memref.load %n[] : memref<i8>
  %c = call @twice(%a) : (i8) -> i8
  return
}
"""
    assert hints(text) == {"%t": "= 2", "%a": "= 1", "%c": "= 2"}


def test_scalable_values_show_once_a_vscale_is_set():
    assert hints(in_function("%r = vector.step : vector<[1]xindex>"), vscale=3) == {"%r": "= [0, 1, 2]"}


def test_folds():
    text = "// one\n// two\n#a = {\n  k = 1\n}\nfunc.func @f(%c: i1) {\n  scf.if %c {\n    my.op\n  } else {\n    my.op\n  }\n  return\n}\n"
    assert folds(read(text)) == [Fold(0, 1, is_comment=True), Fold(2, 3), Fold(5, 11), Fold(6, 7), Fold(8, 9)]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("!a = vector<4x$8xf16>", "32 lanes, 512 bits, 64 bytes, 16 32-bit registers if packed."),
        ("!a = vector<[3]x$i1>", "3 lanes, 3 bits, 1 byte, 1 32-bit register if packed, each times vscale."),
        ("!a = memref<2xi8>\n!b = tuple<$!a>", "!a = memref<2xi8>\n```\n\n2 elements, 16 bits, 2 bytes."),
        (
            "#a = affine_map<(i) -> (i + 1)>\n#b = [$#a]",
            "#a = affine_map<(d0) -> (d0 + 1)>\n```\n\nFrom 1 dimension to 1 result.",
        ),
        (
            "#a = [affine_map<(m, n, k) -> ($k, n)>]",
            "From 3 dimensions to 2 results: it drops d0, and puts them in the order d2, d1.",
        ),
        ("#a = $affine_map<(i) -> (0, i)>", "it gives 0 for result 0, which a transfer takes as a broadcast."),
        ("#a = $affine_map<(i, j) -> (i, j)>", "it is the identity."),
    ],
)
def test_hover_on_a_type_or_alias(marked, expected):
    assert hovered(marked).endswith(expected)


def test_hover_names_the_sizes_of_a_contraction_and_the_mask_of_a_transfer():
    assert "M = 2, N = 2, K = 3." in hovered(
        (EXAMPLES / "matmul.mlir").read_text().replace("vector.contract", "$vector.contract")
    )
    read_op = "vector.transfer_read %m[%i, %i], %x {permutation_map = affine_map<(a, b) -> (b, a)>} : memref<?x?xf32>, vector<4x8xf32>"
    assert "A mask for it is `vector<8x4xi1>`." in hovered(
        in_function(read_op).replace("vector.transfer", "$vector.transfer")
    )


@pytest.mark.parametrize(
    ("statement", "grid"),
    [
        ("vector.maskedload %m[%c0, %c0], %k, %pass : memref<2x2xi8>, vector<2xi1>, vector<2xi8> into vector<2xi8>", "1  (9)"),
        ("vector.mask %k { vector.transfer_read %m[%c1, %c0], %pad : memref<2x2xi8>, vector<2xi8> } : vector<2xi1> -> vector<2xi8>", "3  (7)"),
        (
            "vector.transfer_read %m[%c0, %c0], %pad, %row {permutation_map = affine_map<(a, b) -> (b, a)>} : memref<2x2xi8>, vector<2x2xi8>",
            "[0]  1  (7)\n[1]  2  (7)",
        ),
    ],
)  # fmt: skip
def test_hover_marks_the_lanes_that_are_masked_off(statement, grid):
    body = f"""{CONSTANTS}%m = memref.get_global @g : memref<2x2xi8>
%k = vector.constant_mask [1] : vector<2xi1>
%row = vector.constant_mask [1, 2] : vector<2x2xi1>
%pass = arith.constant dense<9> : vector<2xi8>
%pad = arith.constant 7 : i8
%r = {statement}"""
    text = "memref.global @g : memref<2x2xi8> = dense<[[1, 2], [3, 4]]>\n" + in_function(body)
    assert hovered(text.replace("%r =", "$%r =")).endswith(f"\n{grid}\n```\n\nLanes in parentheses are masked off.")


CLAMP = """\
func.func private @_Z5clampDv4_fS_S_(vector<4xf32>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
llvm.func @_Z4fabsf(f32) -> f32
func.func @main() {
  %x = arith.constant dense<[-1.0, 0.5, 2.0, 1.0]> : vector<4xf32>
  %low = arith.constant dense<0.0> : vector<4xf32>
  %high = spirv.Constant dense<1.0> : vector<4xf32>
  // @main
  %r = call @_Z5clampDv4_fS_S_(%x, %low, %high) : (vector<4xf32>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  %s = spirv.GL.FAbs %x : vector<4xf32>
  %t = math.absf %x : vector<4xf32>
  return
}
"""


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("$call", "float4 clamp(float4"),
        ("call @_Z5$", "float4 clamp(float4"),
        ("private $@", "float4 clamp(float4"),
        ("llvm.func $@", "float fabs(float"),
        ("$math.absf", "fabs"),
        ("func.func $@main", "func.func @main : () -> ()"),
    ],
)
def test_hover_explains_built_ins_and_symbols(marked, expected):
    assert expected in hovered(CLAMP.replace(marked.replace("$", ""), marked))


def test_built_ins_have_inline_values():
    assert hints(CLAMP) == {"%r": "= [0, 0.5, 1, 1]", "%s": "= [1, 0.5, 2, 1]", "%t": "= [1, 0.5, 2, 1]"}
    assert hovered(CLAMP.replace("// @", "// $@")) is None
