"""Whole files: recovery from errors, chunks, foreign ops, versions and edits."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlirvec.dialects import read_program
from mlirvec.ide.inline.evaluation import Values
from mlirvec.ide.inline.hints import value_hints
from mlirvec.ide.navigation.folding import folds
from mlirvec.syntax.source import Source
from tests.support import EXAMPLES, findings, in_function, read
from tests.support.cases import OP_FILES

LOOP = """\
func.func @first(%n: index) -> index {
  %sum = scf.for %i = %n to %n step %n iter_args(%total = %n) -> index {
    %next = arith.addi %total, %i : index
    scf.yield %next : index
  }
  return %sum : index
}

func.func @second(%n: index) -> f32 {
  %sum = call @first(%n) : (index) -> index
  return %sum : f32
}
"""
IN_SECOND = ("type-mismatch", "%sum")


def severities(text, version=None):
    return [found.severity for found in read(text).diagnostics(version) if found.code != "unused-value"]


def test_five_mistakes_give_five_diagnostics():
    assert findings((EXAMPLES / "mistakes.mlir").read_text()) == [
        ("literal-kind", "0"),
        ("type-mismatch", "%mask"),
        ("position-range", "[4]"),
        ("syntax", "%row"),
        ("undefined-value", "%rows"),
    ]


@pytest.mark.parametrize("in_module", [False, True])
@pytest.mark.parametrize(
    ("right", "wrong", "line", "message"),
    [
        ("  }\n", "", 2, "this '{' is never closed"),
        ("index\n}\n\n", "index\n\n", 1, "this '{' is never closed"),
        ("  }\n", "  }\n  }\n", 6, "this '}' closes nothing"),
        ("%n) -> index {\n", "%n) -> index\n", 2, "'{' is missing after this"),
        ("index) -> index {\n", "index) -> index\n", 1, "'{' is missing after this"),
        ("(%n: index) -> index {", "(%n: index -> index {", 1, "'->' cannot stand here; write ',', ')', '{' or 'loc'"),
        ("step %n", "%n", 2, "'%n' cannot stand here; write 'step'"),
        ("%total, %i : index", "%total, %i {a = 1 : index", 3, "',' or '}' is missing after this"),
        ("%total, %i : index", "%total, %i :", 3, "a type is missing after this"),
        ("    %next", "    %first =\n    %next", 3, "the name of an op is missing after this"),
        ("%next = ", "%next ", 3, "'arith.addi' cannot stand here; write ',', ':' or '='"),
        ("    scf.yield", "    %half\n    scf.yield", 4, "',', ':' or '=' is missing after this"),
        ("%total, %i", "%total, \x1b[1m%i", 3, "this is a terminal's colour code"),
        ("%total, %i", "%total,\u00a0%i", 3, "U+00A0 (no-break space) is not MLIR syntax"),
    ],
)
def test_a_syntax_error_costs_one_diagnostic_and_spares_the_rest(right, wrong, line, message, in_module):
    text = LOOP.replace(right, wrong, 1)
    program = read("module {\n" + re.sub("(?m)^(?=.)", "  ", text) + "}\n" if in_module else text)
    fault, *others = (found for found in program.diagnostics() if found.severity == "error")
    assert (program.source.line_of(fault.span[0]) + 1 - in_module, fault.message[: len(message)]) == (line, message)
    assert [other.code for other in others] == [IN_SECOND[0]]


def test_a_split_marker_makes_independent_chunks_and_a_banner_does_not():
    twice = "func.func private @f()\n{}\nfunc.func private @f()\n"
    assert findings(twice.format("// -----")) == []
    assert findings(twice.format("// -----// IR Dump After CSE (cse) //----- //")) == []
    assert findings(twice.format("// ----------")) == [("redefined-symbol", "@f")]
    assert findings("#a = 1\n// -----\n#b = #a\n") == [("undefined-alias", "#a")]


@pytest.mark.parametrize(
    ("template", "severity"),
    [
        ("{op} // expected-error {{{{x}}}}", "hint"),
        ("// expected-error @+1 {{{{x}}}}\n{op}", "hint"),
        ("{op}\n// expected-error@-2 {{{{x}}}}", "hint"),
        ("// expected-error @below {{{{x}}}}\n// expected-note @below {{{{y}}}}\n{op}", "hint"),
        ("{op}\n// expected-error-re @above {{{{x}}}}", "hint"),
        ("// expected-error @unknown {{{{x}}}}\n\n{op}", "hint"),
        ("// expected-error @+3 {{{{x}}}}\n{op}", "error"),
        ("// expected-warning @+1 {{{{x}}}}\n{op}", "error"),
    ],
)
def test_an_expected_error_is_a_hint(template, severity):
    assert severities(in_function(template.format(op="vector.shape_cast %x\n : vector<2xi8> to vector<3xi8>"))) == [
        severity
    ]


def test_an_expectation_that_nothing_meets_is_no_error():
    assert findings(in_function("// expected-error @below {{a pass says so}}\narith.negf %x : f32")) == []


FOREIGN = """\
!buffer = memref<4xf32, #my.space<fast>>
my.executable public @outer attributes {mode = fast} {
  my.func @f(%a: f32, %m: !buffer) -> !my.token<[1, "x>"], (i32) -> i32> {
    %t, %u:2 = my.start async [%a]
        after(%m : !buffer) {priority = 3}
    %v = my.loop vector %i = %a to %u#1 {
      %w = arith.addf %i, %a : f32
      yield %w
    } else {
      my.branch ^next(%t)
    ^next(%x: !my.token):
      my.done
    }
    %r = arith.addi %a, %a : i32
    my.return %v
  }
}
{-# dialect_resources: { builtin: { blob: "0x04000000" } } #-}
"""


def test_foreign_ops_pass_and_known_ops_inside_them_are_checked():
    assert findings(FOREIGN) == [("type-mismatch", "i32")]


def test_results_of_structured_ops_have_their_types():
    body = (
        "%r = linalg.exp ins(%t : tensor<2xf32>) outs(%t : tensor<2xf32>) -> tensor<2xf32>\ntensor.rank %r :"
        " tensor<3xf32>"
    )
    assert findings(f"func.func @f(%t: tensor<2xf32>) {{\n{body}\nreturn\n}}") == [("type-mismatch", "%r")]


def test_an_unknown_op_of_a_known_dialect_gets_the_nearest_name():
    (found,) = read(in_function("vector.braodcast")).diagnostics()
    assert (found.severity, found.code) == ("warning", "unknown-op")
    assert found.message.endswith("did you mean vector.broadcast?")


def test_the_users_version_decides_what_is_old():
    text = in_function("vector.splat %x : vector<2xf32>\narith.maxf %x, %x : f32")
    assert [len(severities(text, version)) for version in (17, 18, 21, 22, None)] == [0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    "statement",
    [
        "arith.convertf %x : f16 to bf16",
        "arith.flush_denormals %x : f32",
        "arith.subui_extended %n, %n : i32, i1",
        "arith.addf %x, %x downward : f32",
        "arith.extui %n nneg : i8 to i32",
        "vector.step : vector<4xi32>",
        "memref.alloc() alignment = 64 : memref<4xf32>",
        "memref.load %m[] alignment(4) nontemporal(true) : memref<f32>",
        "vector.reduction <minimumnumf>, %v : vector<4xf32> into f32",
        "gpu.subgroup_reduce maximumnumf %x : (f32) -> f32",
        "amdgpu.sched_barrier allow = valu|ldsdma",
        "vector.multi_reduction <add>, %v, %x fastmath<nnan> [0] : vector<4xf32> to f32",
        "gpu.barrier scope <subgroup>",
        "vector.extract_strided_slice %v offsets = [1], sizes = [1], strides = [1] : vector<2xf32> to vector<1xf32>",
        "affine.linearize_index [%v, %v] by (2, 2) : vector<4xindex>",
        "gpu.barrier memfence [#gpu.address_space<workgroup>]",
    ],
)
def test_newer_spellings_are_an_error_only_for_those_who_name_22(statement):
    text = in_function(statement)
    assert [severities(text, version) for version in (None, 22, 23)] == [["info"], ["error"], []]


def test_only_an_unused_pure_value_is_faded():
    text = in_function(
        "%used = arith.negf %x : f32\n%unused = arith.negf %used : f32\n%m = memref.alloc() : memref<f32>"
    )
    assert [(d.code, d.severity, text[slice(*d.span)]) for d in read(text).diagnostics()] == [
        ("unused-value", "hint", "%unused")
    ]


def test_absurd_sizes_are_refused():
    assert [code for code, _ in findings(in_function(f"arith.constant {'9' * 5000} : i20000"))] == ["literal-range"]
    huge = "func.func @f(%v: vector<99999x99999xi1>) {\nvector.to_elements %v : vector<99999x99999xi1>\nreturn\n}"
    assert findings(huge) == [("element-count", "vector.to_elements")]


def test_deep_nesting_is_refused():
    text = "func.func @f() {\n" + "scf.execute_region {\n" * 3000 + "scf.yield\n}\n" * 3000 + "return\n}"
    assert [code for code, _ in findings(text)] == ["too-deep"]


def test_an_edit_reads_only_its_function_again():
    before = read(LOOP)
    after = read_program(Source(LOOP.replace("%total, %i", "%i,\n%i").encode()), before)
    pairs = zip(before.chunks[0].units(), after.chunks[0].units(), strict=True)
    assert [old.unit is new.unit for old, new in pairs] == [True, False, True]


@pytest.mark.parametrize("path", OP_FILES, ids=lambda path: path.stem)
def test_random_edits_give_what_a_fresh_reading_gives(path):
    generator, clean = random.Random(path.stem), path.read_bytes()
    program = read_program(Source(clean))
    for _ in range(30):
        start = generator.randrange(len(clean))
        typed = generator.choice([b"", b"{", b"}", b'"', b"%", b"\r\n", "é".encode(), b"\xff", b"0", b"("])
        source = Source(clean[:start] + typed + clean[start + generator.randrange(6) :])
        program = read_program(source, program)
        assert program.diagnostics() == read_program(source).diagnostics()
        assert all(0 <= hint.offset <= len(source.text) for hint in value_hints(program, Values(), (0, len(clean))))
        assert all(fold.last_line < source.line_count for fold in folds(program))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("a\r\n\f\u2028é😀", max_size=12), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_positions_count_as_the_protocol_says(text, encoding):
    source, unit = Source(text.encode()), {"utf-8": 1, "utf-16": 2, "utf-32": 4}[encoding]
    for end in range(len(text) + 1):
        if text[end - 1 : end + 1] != "\r\n":
            *above, line = re.split("\r\n|\r|\n", text[:end])
            position = (len(above), len(line.encode(encoding + "-le" * (unit > 1))) // unit)
            assert source.position(len(text[:end].encode()), encoding) == position
            assert source.offset(*position, encoding) == len(text[:end].encode())
