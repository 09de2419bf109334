"""Snippets, signature help, and completion inside an op. `$` marks the cursor."""

import re

import pytest

from mlirvec.dialects import ROWS
from mlirvec.dialects.foreign import current_rows
from mlirvec.ide.completion.completion import completions
from mlirvec.ide.completion.signatures import signature_at
from mlirvec.ide.completion.templates import snippet_of, template_of
from mlirvec.ir.codes import CODES
from tests.support import read

SURROUNDINGS = """\
#map = affine_map<(d0) -> (d0)>
#swap = affine_map<(d0, d1) -> (d1, d0)>
func.func private @g(%count: index, %scale: f32) -> f32 {
  return %scale : f32
}
func.func @f(%m: memref<?x?xf32>, %i: index, %x: f32, %k: vector<2x3xi1>, %v: vector<2x3xf32>, %w: vector<4xf32>) {
  %two:2 = math.sincos %w : vector<4xf32>
  HERE
  return
}
"""
# These are for the names that the user fills in, and for what stands around or inside the op.
NOT_THE_SNIPPETS = {
    "undefined-value", "undefined-symbol", "undefined-block", "misplaced-op", "wrong-terminator", "missing-terminator",
    "yield-mismatch", "unused-value", "newer-mlir",
}  # fmt: skip


@pytest.mark.parametrize("name", [row.name for row in current_rows(ROWS)])
def test_a_snippet_expands_to_its_op_and_passes_the_checks(name):
    short = re.sub(r"\$\{\d+(?::(.*?)|\|(\w+).*?\|)\}|\$\d+", lambda stop: stop[1] or stop[2] or "", snippet_of(name))
    full = name + "".join(piece.examples[0] if piece.examples else piece.text for piece in template_of(name))
    for statement, faults in ((short, CODES.keys() - NOT_THE_SNIPPETS), (full, {"syntax"})):
        program = read(f"#map = affine_map<(d0) -> (d0)>\nfunc.func @f() {{\n  {statement}\n  return\n}}")
        assert [each.message for each in program.diagnostics() if each.code in faults] == [], statement
        assert name in {op.kind for _, placed in program.units() for op in placed.unit.root.walk()}


def at(feature, statement):
    marked = SURROUNDINGS.replace("HERE", statement)
    return feature(read(marked.replace("$", "")), marked.index("$"))


def offered(statement):
    return [each.text for each in at(completions, statement)[1]]


def test_an_op_gets_its_snippet_unless_its_rest_is_there():
    def snippet(statement):
        return next(each.snippet for each in at(completions, statement)[1] if each.text == "arith.addf")

    assert snippet("%r = arith.ad$") == "arith.addf ${1:%lhs}, ${2:%rhs} : ${3:vector<4xf32>}"
    assert snippet("%r = arith.ad$ %x, %x : f32") == ""
    assert snippet("%r = arith.negf %x : f32\n  ar$")
    assert snippet("scf.for %j = %i to %i step %i {\n$\n}")


@pytest.mark.parametrize(
    ("statement", "active"),
    [
        ("%r = vector.transfer_read $", "%base"),
        ("%r = vector.transfer_read %m[%i, $", "%indices..."),
        ("%r = vector.transfer_read %m[%i, %i], $", "%padding"),
        ("%r = vector.transfer_read %m[%i, %i], %x, $", "%mask"),
        ("%r = vector.transfer_read %m[%i, %i], %x {in_bounds = [true, true]}\n : memref<?x?xf32, 1>, $", "type(vector)"),
        ("%r = vector.contract {indexing_maps = [#map, #map], kind = #vector.kind<add>} %v, $", "%rhs"),
        ("%r = vector.reduction <add>, $", "%source"),
        ("scf.for %j = %i to %i step $", "%step"),
        ("%r = vector.mask %k { vector.multi_reduction <add>, %v, $", "%acc"),
        ("%r = gpu.shuffle xor %x$", "%value"),
        ("%r = call @g(%i, $", "%scale: f32"),
    ],
)  # fmt: skip
def test_signature_help_follows_the_cursor(statement, active):
    found = at(signature_at, statement)
    assert found.label[slice(*found.parameters[found.active][0])] == active


def test_signature_help_tells_the_syntax_and_what_each_place_takes():
    found = at(signature_at, "vector.transfer_read %m[%i], $")
    assert found.label == "vector.transfer_read %base[%indices...], %padding, %mask? : type(base), type(vector)"
    assert [doc for _, doc in found.parameters[:3]] == [
        "a ranked memref or tensor",
        "index",
        "the element type of base",
    ]


@pytest.mark.parametrize("statement", ["%r = arith.negf %x : f32\n$", "my.op %x, $", "scf.if %x {\n$\n}", "arith.neg$"])
def test_no_signature_outside_a_known_op(statement):
    assert at(signature_at, statement) is None


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("%r = vector.transpose %v, [1, 0] : $", ["vector<2x3xf32> to vector<3x2xf32>", "vector<2x3xf32>"]),
        ("%r = vector.transpose %v, [1, 0] : vector<2x3xf32> to vec$", ["vector<3x2xf32>"]),
        ("%r = vector.transpose %w, [0] : vector<4xf32> to $", ["vector<4xf32>"]),
        ("%r = vector.extract %v[1] : $", ["vector<3xf32> from vector<2x3xf32>"]),
        ("%r = vector.reduction <add>, %two#1 : vector<4xf32> into $", ["f32"]),
        ("%r = vector.interleave %w, %w : vector<4xf32> -> $", ["vector<8xf32>"]),
        ("%r = vector.extract_strided_slice %w {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to $", ["vector<2xf32>"]),
        ("%r = arith.addf %w, %w : $", ["vector<4xf32>"]),
        ("%r = vector.shape_cast %v : $", ["vector<2x3xf32>"]),
        ("%r = vector.shape_cast %v : vector<2x3xf32> to $", []),
        ("%r = vector.transfer_read %m[%i, %i], %x {permutation_map = #swap} : $", ["memref<?x?xf32>"]),
        ("%r = vector.transfer_read %m[%i, %i], %x {$", ["permutation_map", "in_bounds"]),
        ("%r = vector.transfer_read %m[%i, %i], %x {in_bounds = [true, true],\n  p$}", ["permutation_map"]),
        ("%r = vector.transfer_read %m[%i, %i], %x {in_bounds = [true, $", []),
        ('%r = vector.contract {iterator_types = ["parallel", "$', ["parallel", "reduction"]),
        ("%r = arith.addi %i, %i overflow<$", ["none", "nsw", "nuw"]),
        ("%r = gpu.thread_id $", ["x", "y", "z"]),
    ],
)  # fmt: skip
def test_completion_of_types_attributes_and_keywords(statement, expected):
    assert offered(statement) == expected


@pytest.mark.parametrize(
    ("statement", "first"),
    [
        ("vector.transfer_read %$", "%m"),
        ("vector.transfer_read %m[%$", "%i"),
        ("vector.transfer_read %m[%i, %i], %$", "%x"),
        ("vector.transfer_read %m[%i, %i], %x, %$", "%k"),
        ("arith.mulf %v, %$", "%v"),
    ],
)
def test_the_row_tells_which_values_come_first(statement, first):
    assert offered(statement)[0] == first
