"""What accepting a completion writes, and hover on a foreign op's result. `¦` marks the cursor."""

import pytest

from tests.support.plain_client import applied


def function(body, result=""):
    return f"func.func @f(%x: f32, %i: index, %v: vector<8xf16>){result} {{\n  {body}\n}}\n"


def accepted(editor, text):
    """Gives the text after each completion, by its label, best first."""
    found = sorted(editor.show(text).about("completion"), key=lambda each: each["sortText"])
    return {each["label"]: applied(editor.text, [each["textEdit"]]) for each in found}


@pytest.mark.parametrize(("result", "written"), [("", "return"), (" -> f32", "return ${1:%value} : f32")])
def test_a_typed_return_stands_and_fits_its_function(editor, result, written):
    found = accepted(editor, function("return¦", result))
    assert next(iter(found.items())) == ("return", function(written, result))
    assert accepted(editor, function("r¦", result))["return"] == function(written, result)
    assert [label for label in found if "return" in label.lower() or "yield" in label] == ["return", "func.return"]
    assert "cf.br" in found


def test_a_loop_is_offered_its_own_terminator(editor):
    loop = "%r = scf.for %j = %i to %i step %i iter_args(%a = %x) -> f32 {{\n    {}\n  }}\n  return"
    found = accepted(editor, function(loop.format("scf.y¦")))
    assert found["scf.yield"] == function(loop.format("scf.yield ${1:%value} : f32"))
    assert not found.keys() & {"return", "func.return", "cf.br", "affine.yield"}


@pytest.mark.parametrize(
    ("typed", "label", "written"),
    [
        ("arith.ad¦df %x, %x : f32", "arith.addf", "arith.addf %x, %x : f32"),
        ("arith.negf %¦old : f32", "%x", "arith.negf %x : f32"),
        (
            "vector.reduction <add>, %v : v¦ into f32 // sum",
            "vector<8xf16> into f16",
            "vector.reduction <add>, %v : vector<8xf16> into f16 // sum",
        ),
        ("arith.negf %v : vec¦tor<4xf32>", "vector<8xf16>", "arith.negf %v : vector<8xf16>"),
        ("vector.extract %v[0] : ¦f32 from vector<4xf32>", "f16 from vector<8xf16>", "vector.extract %v[0] : f16 from vector<8xf16>"),
    ],
)  # fmt: skip
def test_a_completion_replaces_the_word_or_the_types_that_stand_there(editor, typed, label, written):
    assert accepted(editor, function(f"%r = {typed}\n  return"))[label] == function(f"%r = {written}\n  return")


@pytest.mark.parametrize("types", ["tensor<4xf32>", "f32 -> tensor<4xf32>", "(f32) -> tensor<4xf32>"])
def test_hover_on_a_foreign_result_gives_the_types_on_its_line(editor, types):
    shown = editor.show(function(f"%r = tt.splat %x : {types}\n  tt.store %¦r : i8\n  return")).about("hover")
    assert shown["contents"]["value"].startswith(f"%r = tt.splat … : {types}\n")
