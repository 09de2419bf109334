"""An op that is stamped from a template, or copied from a frame, must be the op that the parser would have given."""

import random
import re

import pytest

from mlirvec.dialects import read_program
from mlirvec.ir.operations import Operation
from mlirvec.ir.reading import passages
from mlirvec.ir.reading.frames import Frames
from mlirvec.ir.reading.reader import Reader
from mlirvec.ir.reading.stamps import StampedOperation
from mlirvec.syntax.source import Source
from tests.support import ROOT, read


def everything_in(op):
    def of_value(value):
        return value.name, value.span, value.type, value.block and value.block.span, [use.span for use in value.uses]

    def of_use(use):
        return str(use), use.span, use.type, use.type_span, use.value and use.value.span

    own = {name: getattr(op, name) for name in Operation.__slots__ if name != "is_checked"}
    return own | {
        "block": op.block and op.block.span,
        "operands": {group: list(map(of_use, uses)) for group, uses in op.operands.items()},
        "results": list(map(of_value, op.defined_values())),
        "regions": [(each.field, each.span, [(b.label, b.span) for b in each.blocks]) for each in op.regions],
        "successors": [(each.span, each.block and each.block.span) for each in op.successors],
        "properties": {name: value for name, value in op.properties.items() if name != "old_ops"},
    }


def all_ops(program):
    return [everything_in(op) for _, placed in program.units() for op in placed.unit.root.walk()]


MISTAKES = [
    "",
    "",
    " ",
    "\n",
    "{",
    "}",
    "(",
    '"',
    "//",
    "%",
    "x",
    "i32",
    "0",
    "\n^next:\n",
    "\n  %x =",
    " {\n",
    "\n}\n",
]


def mistyped(text, generator):
    """A word, or a whole line, becomes another of the text or a slip."""
    pattern = generator.choice([r"%\w+", r"%\w+", r"[\w.]+|\S|\n", r"[\w.]+|\S|\n", r".*\n"])
    place, other = generator.choices(list(re.finditer(pattern, text)), k=2)
    typed = generator.choice([other[0], place[0] + other[0], generator.choice(MISTAKES)])
    return text[: place.start()] + typed + text[place.end() :]


def outcome(text):
    program = read(text)
    folds = [list(placed.unit.long_spans) for _, placed in program.units()]
    return program.diagnostics(), all_ops(program), folds


def by_the_parser_alone(text):
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("mlirvec.ir.program.units.runs_in", lambda *_: ())
        patched.setattr(Frames, "filling", lambda *_: None)
        return outcome(text)


@pytest.mark.parametrize("path", sorted((ROOT / "tests/data/ops").glob("*.mlir")), ids=lambda path: path.stem)
def test_templates_change_nothing_in_files_with_slips(path):
    generator = random.Random(path.stem)
    text = clean = path.read_text()
    assert any(type(op) is StampedOperation for _, placed in read(text).units() for op in placed.unit.root.walk())
    for turn in range(12):
        assert outcome(text) == by_the_parser_alone(text), text
        text = mistyped(text if turn % 3 else clean, generator)


@pytest.fixture
def parsed(monkeypatch):
    """Gets the name of each op that is read from a tree."""
    names, read_operation = [], Reader.read_operation

    def noting(*arguments):
        names.append((op := read_operation(*arguments)).name)
        return op

    monkeypatch.setattr(Reader, "read_operation", noting)
    return names


@pytest.mark.parametrize(
    ("typed", "most"), [("math.absf %v49 : f32", 3), ("math.absf %v49 :", 8), ("math.absf %v49 { : f32", 8)]
)
def test_a_long_function_is_not_parsed_line_by_line(typed, most, parsed):
    """The skeleton and a new statement are; with a syntax error, also the header and the ends of the runs around it."""
    body = "".join(f"  %v{n + 1} = arith.negf %v{n} : f32\n" for n in range(100))
    text = f"func.func @f(%v0: f32) -> f32 {{\n{body}  return %v100 : f32\n}}\n"
    edited = text.replace("arith.negf %v49 : f32", typed)
    expected = by_the_parser_alone(edited)
    outcome(text)
    parsed.clear()
    assert outcome(edited) == expected
    assert 0 < len(parsed) <= most


LOOP = """func.func @{name}(%{n}: index, %x: f32) -> f32 {{
  %one = arith.constant 1 : index
  %{r}:2 = scf.for %i = %one to %{n} step %one iter_args(%a = %x, %b = %{b}) -> (f32, f32) {{
{body}    scf.yield %c, %a : f32, f32
  }}
  cf.br ^end(%{r}#1 : f32)
^end(%y: f32):
  return %y : f32
}}
"""
SUM, SQUARE = "    %c = arith.addf %a, %b : f32\n", "    %d = arith.mulf %a, %b : f32\n"


@pytest.mark.parametrize(
    ("changes", "codes"),
    [
        ({"name": "another_name", "n": "7", "r": "results"}, []),
        ({"body": SQUARE + SUM}, ["unused-value"]),
        ({"n": "x"}, ["redefined-value"]),
        ({"b": "n"}, ["type-mismatch"]),
        ({"b": "missing"}, ["undefined-value"]),
    ],
)
def test_a_function_with_other_names_and_statements_in_a_known_frame_is_not_parsed(changes, codes, parsed):
    first = {"name": "f", "n": "n", "r": "r", "b": "x", "body": SUM}
    text = LOOP.format(**first | changes)
    expected = by_the_parser_alone(text)
    outcome(LOOP.format(**first))
    parsed.clear()
    assert outcome(text) == expected
    assert not {"func.func", "scf.for", "cf.br"} & set(parsed)
    assert [each.code for each in expected[0]] == codes


@pytest.mark.parametrize(
    "text",
    [
        'func.func @f(%{0}: f32) attributes {{note = "%{0}"}} {{\n  return\n}}\n',
        "func.func @f(%a: f32) {{\n  my.scope (%{0}) {{\n    my.use %{0}\n  }}\n  return\n}}\n",
        "func.func @f(%a: f32) {{\n  my.launch @kernel(%{0})\n  return\n}}\n",
        'func.func @f(%a: f32) {{\n  ""(%{0}) ({{\n  }}) : (f32) -> ()\n  return\n}}\n',
    ],
    ids=["in a string", "perhaps declared", "beside a symbol", "in an op without a name"],
)
def test_a_frame_takes_nothing_from_the_names_of_its_first_function(text):
    for name in ("a", "other"):
        assert outcome(text.format(name)) == by_the_parser_alone(text.format(name))


@pytest.mark.parametrize("path", sorted((ROOT / "tests/data/ops").glob("*.mlir")), ids=lambda path: path.stem)
def test_reused_passages_change_nothing_over_a_series_of_slips(path, monkeypatch):
    monkeypatch.setattr("mlirvec.ir.program.chunks._LONG_FUNCTION", 0)
    monkeypatch.setattr("mlirvec.ir.reading.templates._LINES_OF_A_PASSAGE", 5)
    generator = random.Random(path.stem)
    clean = max(
        re.findall(r"(?ms)^ *[a-z]+\.func [^\n]*\{\n.*?^ *(?:\w+\.)?[Rr]eturn\b.*?\}\n", path.read_text()), key=len
    )
    text, program = clean, read(clean)
    for turn in range(30):
        text = mistyped(text, generator) if turn % 3 else clean
        program = read_program(Source(text.encode()), program)
        assert program.diagnostics() == read(text).diagnostics(), text


CHAIN = "".join(f"  %v{n + 1} = arith.addi %v{n}, %step : index\n" for n in range(2000))
LONG = f"""func.func @f(%m: memref<3000xf32>) -> f32 {{
  %v0 = arith.constant 0 : index
  %step = arith.constant 1 : index
{CHAIN}  %x = memref.load %m[%v2000] : memref<3000xf32>
  return %x : f32
}}
"""


def test_an_edit_reaches_the_ops_that_are_reused_and_leaves_no_trace_on_them(monkeypatch):
    program, made, stamp = read(LONG), [], passages.stamp
    monkeypatch.setattr(passages, "stamp", lambda *each: made.append(each) or stamp(*each))

    def after(old, new):
        nonlocal program
        made.clear()
        program = read_program(Source(LONG.replace(old, new).encode()), program)
        return [(each.code, program.source.line_of(each.span[0]) + 1) for each in program.diagnostics()]

    assert after("constant 1 :", "constant 0 :") == []
    looked_at = all_ops(looked_at_program := program)
    assert after("constant 1 :", "constant 2 :") == [("out-of-bounds", 2004)]
    assert len(made) < 500
    assert after("%m[%v2000]", "%m[%v1999]") == [("unused-value", 2003)]
    assert after("%v0 = arith.constant 0 : index", "%v0 = arith.constant 0 : i32") == [("type-mismatch", 4)]
    assert after("  %step =", "  %v900 = arith.constant 0 : index\n  %step =") == [("redefined-value", 904)]
    assert after("%v0 = arith.constant 0 :", "%v0 = arith.addi %v900, %step :") == [("dominance", 2)] * 2
    assert after("%v1000, %step :", "%v1000, :") == [("syntax", 1004)]
    assert after("", "") == []
    assert len(made) < 500
    assert all_ops(looked_at_program) == looked_at


def test_a_name_that_is_taken_does_not_make_a_scalar_op_look_like_one_on_vectors():
    text = "func.func @f(%i: index) {\n  %i = affine.linearize_index [%i, %i] by (2, 4) : index\n  return\n}\n"
    for found, *_ in (outcome(text), by_the_parser_alone(text)):
        assert [each.code for each in found] == ["redefined-value"]


def test_a_statement_means_what_the_aliases_of_its_own_chunk_say():
    function = "func.func @f(%x: f32) -> f32 {\n  %y = arith.negf %x : !t\n  return %y : f32\n}\n"
    text = f"!t = f32\n{function}// -----\n!t = i32\n{function}"
    errors = [found.span[0] for found in read(text).diagnostics() if found.severity == "error"]
    assert errors
    assert min(errors) > text.index("// -----")


def test_a_type_that_follows_from_an_operand_s_definition_is_not_taken_from_a_template():
    text = """llvm.func @f(%p: !llvm.ptr<1>, %stride: i16, %old: i32, %new: i64, %flags: i32) {
      %a = rocdl.make.buffer.rsrc %p, %stride, %new, %flags : <1> to <8>
      %b = rocdl.make.buffer.rsrc %p, %stride, %old, %flags : <1> to <8>
      llvm.return
    }
    """
    assert [each for each in read(text).diagnostics() if each.severity == "error"] == []
