"""Quick fixes, through the protocol. `¦` marks the cursor."""

import pytest


def function(body, result=""):
    return f"func.func @f(%x: f32, %h: f16, %v: vector<8xf16>){result} {{\n  {body}\n}}\n"


@pytest.mark.parametrize(
    ("statement", "title", "after"),
    [
        ("%r = arith.constant -0 : f32", "Change to -0.0", "%r = arith.constant -0.0 : f32"),
        ("%r = arith.negf %h : f32", "Change to f16", "%r = arith.negf %h : f16"),
        (
            "%r = vector.reduction <add>, %v : vector<4xf32> into f32",
            "Change to vector<8xf16> into f16",
            "%r = vector.reduction <add>, %v : vector<8xf16> into f16",
        ),
        (
            "%r = arith.addf %x, %h : f32",
            "Convert %h to f32 with arith.extf",
            "%h_cast = arith.extf %h : f16 to f32\n  %r = arith.addf %x, %h_cast : f32",
        ),
        (
            "%r = arith.addf %v, %h : vector<8xf16>",
            "Convert %h to vector<8xf16> with vector.broadcast",
            "%h_cast = vector.broadcast %h : f16 to vector<8xf16>\n  %r = arith.addf %v, %h_cast : vector<8xf16>",
        ),
    ],
)
def test_literals_and_operand_types(editor, statement, title, after):
    fixes = editor.show(function(f"¦{statement}\n  return")).fixed()
    assert next(iter(fixes.items())) == (title, function(f"{after}\n  return"))
    assert all(editor.show(text).problems() == [] for text in fixes.values())


@pytest.mark.parametrize(
    ("statement", "before", "after"),
    [
        ("return %x : f32", "", " -> f32"),
        ("return %x, %h : f32, f16", " -> f32", " -> (f32, f16)"),
        ("return %x : f32", " attributes {a}", " -> f32 attributes {a}"),
        ("return", " -> (f32, f32)", ""),
    ],
)
def test_a_return_suggests_the_result_type(editor, statement, before, after):
    assert list(editor.show(function(f"¦{statement}", before)).fixed().values()) == [function(statement, after)]


def test_a_whole_file_is_upgraded_and_no_two_fixes_share_a_title(editor):
    text = function(
        "%a = arith.maxf %x, %x : f32 ¦%b = arith.maxf %a, %x : f32\n  %c = arith.minf %b, %x : f32\n  return"
    )
    new = text.replace("¦", "").replace("maxf", "maximumf").replace("minf", "minimumf")
    assert list(editor.show(text).fixed()) == [
        "Upgrade arith.maxf (line 2, column 8)",
        "Upgrade arith.maxf (line 2, column 37)",
        "Upgrade all old spellings in the file",
    ]
    editor.show("¦" + text.replace("¦", ""))
    assert [each["kind"] for each in editor.actions(only=["source.fixAll"])] == ["source.fixAll"]
    assert list(editor.fixed(only=["source"]).values()) == [new]
    assert editor.show("¦" + new).actions(only=["source.fixAll"]) == []
