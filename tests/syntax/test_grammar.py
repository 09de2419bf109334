"""The public side of the grammar: its fields and its queries."""

from importlib.resources import files

import pytest
from tree_sitter import Parser, Query, QueryCursor

from mlirvec.syntax import language
from tests.support.cases import OP_FILES

FIELDS = {
    "vector.fma %a, %b, %c {k} : T": {"lhs": "%a", "rhs": "%b", "acc": "%c", "attributes": "{k}", "return": ": T"},
    "vector.contract #t %a, %b, %c : T, T into T": {"lhs": "%a", "rhs": "%b", "acc": "%c", "attributes": "#t"},
    "vector.matrix_multiply %a, %b : (T, T) -> T": {"lhs": "%a", "rhs": "%b"},
    "vector.flat_transpose %a : T -> T": {"matrix": "%a"},
    "vector.insert %a, %b[1, %i] : T into T": {"source": "%a", "destination": "%b", "position": "[1, %i]"},
    "vector.insert_strided_slice %a, %b {k} : T into T": {"source": "%a", "destination": "%b"},
    "vector.extract %a[1] : T from T": {"operand": "%a", "indices": "[1]", "return": ": T from T"},
    "vector.load %a[%i] : T, T": {"operand": "%a", "indices": "[%i]"},
    "vector.transfer_read %a[%i], %p, %m : T, T": {"source": "%a", "paddingMask": "%p %m"},
    "vector.transfer_write %v, %a[%i], %m : T, T": {"vector": "%v", "source": "%a", "mask": "%m"},
    "vector.constant_mask [1, 2] : T": {"mask": "[1, 2]"},
    "vector.create_mask %a, %b : T": {"operands": "%a %b"},
    "vector.outerproduct %a, %b, %c : T, T": {"operands": "%a %b %c"},
    **{
        f"vector.{name} %a : T to T": {"in": "%a"}
        for name in ("bitcast", "broadcast", "extract_strided_slice", "shape_cast", "type_cast")
    },
    "vector.print %a : T": {"operand": "%a"},
    "vector.splat %a : T": {"operand": "%a"},
    "vector.yield %a, %b : T, T": {"results": "%a %b"},
    "vector.maskedload %a[%i], %m, %p : T, T, T into T": {"base": "%a", "mask": "%m", "pass_thru": "%p"},
    "vector.expandload %a[%i], %m, %p : T, T, T into T": {"base": "%a", "mask": "%m", "pass_thru": "%p"},
    "vector.gather %a[%i][%o], %m, %p : T, T, T, T into T": {"base": "%a", "mask": "%m", "pass_thru": "%p"},
    "vector.maskedstore %a[%i], %m, %v : T, T, T": {"base": "%a", "mask": "%m", "vector": "%v"},
    "vector.compressstore %a[%i], %m, %v : T, T, T": {"base": "%a", "mask": "%m"},
    "vector.scatter %a[%i][%o], %m, %v : T, T, T, T": {"base": "%a", "mask": "%m"},
    "arith.addf %a, %b : T": {"lhs": "%a", "rhs": "%b"},
    '"my.op"(%a) <{p}> {k} : (T) -> T': {"properties": "{p}", "attributes": "{k}", "return": ": (T) -> T"},
    "my.op %a {k = 1} : T": {"attributes": "{k = 1}", "return": ": T"},
}


def parse(text):
    return Parser(language()).parse(text.encode()).root_node


@pytest.mark.parametrize("text", FIELDS)
def test_fields(text):
    root = parse(text.replace("T", "!T"))
    assert not root.has_error
    op = root.children[0].child_by_field_name("op")
    found = {name: b" ".join(node.text for node in op.children_by_field_name(name)) for name in FIELDS[text]}
    assert found == {name: expected.replace("T", "!T").encode() for name, expected in FIELDS[text].items()}


def test_a_known_op_with_wrong_syntax_is_an_error():
    assert parse("%b = arith.addf %a %a : f32").has_error
    assert not parse("%b = mine.addf %a %a : f32").has_error


def captured(name, text):
    query = Query(language(), (files("mlirvec.queries") / f"{name}.scm").read_text())
    captures = QueryCursor(query).captures(parse(text))
    return {capture: {node.text.decode() for node in nodes} for capture, nodes in captures.items()}


@pytest.mark.parametrize(
    ("name", "capture", "text"),
    [
        ("highlights", "function.builtin", "scf.for"),
        ("highlights", "type.builtin", "memref"),
        ("highlights", "variable.parameter", "%flag"),
        ("highlights", "keyword", "iter_args"),
        ("locals", "local.definition", "%carried"),
        ("locals", "local.reference", "^leave"),
        ("folds", "fold", "{\n    scf.yield %carried : f32\n  }"),
        ("indents", "indent.begin", "{\n    scf.yield %carried : f32\n  }"),
        ("tags", "name", "@structured"),
        ("tags", "reference.call", "call @twice(%n) : (i32) -> i32"),
    ],
)
def test_queries(name, capture, text):
    source = next(path for path in OP_FILES if path.stem == "control").read_text()
    assert text in captured(name, source)[capture]
