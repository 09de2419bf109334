"""Texts with very many syntax errors, or with one that is far into a statement."""

from tests.support import findings, read


def test_text_that_is_not_mlir_is_given_up_on():
    found = read("self.count(x); next\n" * 2000).diagnostics()
    assert found[0].message == "most of this text is not MLIR, so none of it is checked"
    assert len(found) == 101


def test_many_syntax_errors_among_more_statements_leave_those_checked():
    lines = "".join(f"%a{n} = arith.negf %x : f32\n%b{n} = arith.negf %x : f32\narith.negf ;\n" for n in range(600))
    found = findings(f"func.func @f(%x: f32) {{\n{lines}%last = arith.negf %y : f32\nreturn\n}}")
    assert found == [("syntax", ";")] * 100 + [("undefined-value", "%y")]


def test_a_syntax_error_at_the_end_of_a_long_statement_is_placed_exactly():
    entries = ", ".join(f"key{n} = {n}" for n in range(400))
    assert findings(f"module attributes {{{entries}, last = ;}} {{\n}}") == [("syntax", ";")]
