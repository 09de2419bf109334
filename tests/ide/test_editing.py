"""Navigation, renaming, completion, formatting and quick fixes. `$` marks the cursor."""

import re

import pytest

from mlirvec.ide.completion.completion import completions
from mlirvec.ide.formatting import indentation_edits
from mlirvec.ide.navigation.names import CannotRename, name_at, rename
from mlirvec.ide.navigation.outline import matching, symbols
from mlirvec.ide.navigation.trees import selections, tokens
from mlirvec.ide.upgrade import with_edits
from mlirvec.ir.diagnostics import Edit
from tests.support import findings, in_function, read
from tests.support.cases import OP_FILES

TEXT = """\
!row = vector<4xf32>
#twice = affine_map<(d0) -> (d0 * 2)>
module @outer {
  func.func private @helper(!row, !my.box<!row>)
  func.func @first(%x: f32, %i: index) {
    // %x and @helper in a comment
    %both:2 = math.sincos %x : f32
    %sum = arith.addf %both#0, %both#1 : f32
    %j = affine.apply #twice(%i)
    scf.for %k = %i to %j step %j {
      %inner = arith.negf %x : f32
    }
    cf.br ^end
  ^end:
    return
  }
}
func.func @helper(%x: f32) {
  my.launch @outer::@helper "@helper"
  call @helper(%x) : (f32) -> ()
  return
}
"""


def at(marked):
    """The offset in TEXT of the `$` in this piece of it."""
    return TEXT.index(marked.replace("$", "")) + marked.index("$")


def applied(text, edits):
    return with_edits(read(text).source, edits).text.decode()


@pytest.mark.parametrize(
    ("marked", "definition", "uses"),
    [
        ("negf %$x", 5, [7, 11]),
        ("negf %x$", 5, [7, 11]),
        ("$%both#1", 7, [8, 8]),
        ("br $^end", 14, [13]),
        ("$!row =", 1, [4, 4]),
        ("apply $#twice", 2, [9]),
        ("call $@helper", 18, [20]),
        ("::$@helper", 4, [19]),
        ("launch $@outer", 3, [19]),
    ],
)
def test_definition_and_uses(marked, definition, uses):
    program = read(TEXT)
    name = name_at(program, at(marked))
    assert [program.source.line_of(span[0]) + 1 for span in [name.definition, *sorted(name.uses)]] == [
        definition,
        *uses,
    ]


@pytest.mark.parametrize(
    ("marked", "typed", "changes"),
    [
        ("$%both:2", "pair", {"%both": "%pair"}),
        ("$^end:", "^done", {"^end": "^done"}),
        ("$!row =", "line", {"!row": "!line"}),
        ("private $@helper", "aid", {"private @helper": "private @aid", "::@helper": "::@aid"}),
    ],
)
def test_rename(marked, typed, changes):
    expected = TEXT
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert applied(TEXT, rename(read(TEXT), at(marked), typed)) == expected


@pytest.mark.parametrize(
    ("marked", "typed"),
    [("$%sum", "x"), ("$%inner", "%i"), ("$%sum", "a b"), ("$@first", "helper"), ("$!row =", "a.b"), ("$module", "m")],
)
def test_rename_refuses_a_clash_or_a_bad_name(marked, typed):
    with pytest.raises(CannotRename):
        rename(read(TEXT), at(marked), typed)


def test_symbols_nest():
    found = symbols(read(TEXT))
    assert [(each.name, [inner.name for inner in each.children]) for each in found] == [
        ("@outer", ["@helper", "@first"]),
        ("@helper", []),
    ]
    assert [each.detail for each in matching(found, "hlp")] == ["(vector<4xf32>, !my.box<!row>) -> ()", "(f32) -> ()"]


def test_selections_grow_from_the_token():
    grown = [TEXT[slice(*span)] for span in selections(read(TEXT), at("negf $%x"))]
    assert grown[:3] == ["%x", "arith.negf %x : f32", "%inner = arith.negf %x : f32"]


def test_tokens():
    text = "func.func @f(%a: !my.t<1>) {\n  return // end\n}"
    assert [(text[slice(*span)], kind) for span, kind in tokens(read(text), (0, len(text)))] == [
        ("func.func", "macro"), ("@f", "function"), ("%a", "parameter"), ("!my.t<1>", "type"), ("return", "macro"),
        ("// end", "comment"),
    ]  # fmt: skip


def completed(line):
    marked = TEXT.replace("      %inner = arith.negf %x : f32", line)
    return [each.text for each in completions(read(marked.replace("$", "")), marked.index("$"))[1]]


def test_completion():
    assert completed("%r = arith.addf %x, %$") == ["%sum", "%both#1", "%both#0", "%x", "%k", "%j", "%i"]
    assert completed("%r = arith.addi %$i, %i : index")[:3] == ["%k", "%j", "%i"]
    assert completed("call @$") == ["@helper", "@first"]
    assert completed("affine.apply #t$") == ["#twice"]
    assert "maxnumf" in completed("%r = vector.reduction <$")
    assert {"vector.contract", "vector.splat"} & set(completed("%r = vector.$")) == {"vector.contract"}
    assert completed("// %$") == completed('vector.print str "%$') == []


def formatted(text, unit="  "):
    return applied(text, indentation_edits(read(text), unit))


def test_formatting_restores_the_indent_and_nothing_else():
    assert formatted(re.sub("(?m)^ +", "", TEXT)) == TEXT
    text = "func.func @f() {\r\n      my.op  a,\r\n         b // why\r\n// last\r\n}\r\n"
    assert formatted(text, "\t") == "func.func @f() {\r\n\tmy.op  a,\r\n\t   b // why\r\n\t// last\r\n}\r\n"
    assert formatted("func.func @f() {\narith.addf\n") == "func.func @f() {\narith.addf\n"


@pytest.mark.parametrize("path", OP_FILES, ids=lambda path: path.stem)
def test_formatting_leaves_a_tidy_file_alone(path):
    assert formatted(path.read_text()) == path.read_text()


@pytest.mark.parametrize(
    ("body", "suggestion"),
    [
        ("vector.transpose %v, [1, 0] : vector<2x3xf32> to vector<2x3xf32>", "vector<3x2xf32>"),
        ("%v = ub.poison : vector<2x3xf32>\nvector.extract %v[0] : f32 from vector<2x3xf32>", "vector<3xf32>"),
        ("%a = arith.constant 1.0 : f32\narith.addf %a, %a : f64", "f32"),
        ("vector.vscal", "vector.vscale"),
        ("call @mian() : () -> ()", "@main"),
    ],
)
def test_a_suggestion_mends_its_mistake(body, suggestion):
    text = in_function(body)
    (found,) = (each for each in read(text).diagnostics() if each.suggestion)
    assert found.suggestion == suggestion
    assert findings(applied(text, [Edit(found.span, suggestion)])) == []


def test_a_misspelt_value_gets_a_name_that_is_in_scope():
    text = TEXT.replace("    }\n", "      vector.print %iner : f32\n    }\n    vector.print %innr : f32\n")
    assert [each.suggestion for each in read(text).diagnostics() if each.code == "undefined-value"] == ["%inner", None]
