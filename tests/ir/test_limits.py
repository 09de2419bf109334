"""Reading long constants, deep nesting, and texts that lie past a limit."""

import numpy as np
import pytest

from mlirvec.interpreter import loads
from mlirvec.syntax.parser import parse
from tests.support import extremes, findings, in_function, printed, read

LANES = 6000


def constant(items, type_):
    return f"func.func @main() -> {type_} {{\n%a = arith.constant dense<{items}> : {type_}\nreturn %a : {type_}\n}}"


def listed(words):
    return f"[{', '.join(map(str, words))}]"


@pytest.mark.parametrize(
    ("element", "words", "numbers"),
    [
        ("f32", ["1.5", "-2.", "0x3F800000", "1.0e+39"], [1.5, -2, 1, np.inf]),
        ("f64", ["1.5", "-2.5e-1", "0.1"], [1.5, -0.25, 0.1]),
        ("f16", ["1.5", "0xBC00"], [1.5, -1]),
        ("i8", ["255", "-128", "0x7F"], [-1, -128, 127]),
        ("i64", ["18446744073709551615", "-3"], [-1, -3]),
        ("ui16", ["65535", "0"], [65535, 0]),
        ("index", ["-7", "1"], [-7, 1]),
        ("i1", ["true", "false", "1"], [1, 0, 1]),
    ],
)
def test_a_long_list_is_one_node_and_has_its_values(element, words, numbers):
    rows = "[" + ",\n".join([listed(words)] * 3 * LANES) + "]"
    text = constant(rows, f"tensor<{3 * LANES}x{len(words)}x{element}>")
    assert parse(text.encode()).descendant_count < 100
    assert np.array_equal(loads(text).call("main"), [numbers] * 3 * LANES)


@pytest.mark.parametrize(
    ("element", "good", "bad", "code"),
    [
        ("i8", "1", "256", "literal-range"),
        ("ui8", "1", "-1", "literal-range"),
        ("i8", "1", "1.5", "literal-kind"),
        ("f32", "1.0", "7", "literal-kind"),
        ("f32", "1.0", "nan", "syntax"),
        ("f32", "1.0", "1.0 2.0", "syntax"),
        ("i32", "1", "1_0", "syntax"),
    ],
)
def test_a_wrong_number_in_a_long_list_is_named(element, good, bad, code):
    words = [good] * 40_000 + [bad, good]
    assert findings(constant(listed(words), f"tensor<{len(words)}x{element}>")) == [(code, bad)]


def test_a_long_list_must_have_the_shape_of_its_type():
    ones = listed([1] * LANES)
    for type_ in (f"tensor<{LANES + 1}xi8>", f"tensor<2x{LANES // 2}xi8>", f"tensor<{2**60}xi8>"):
        assert findings(constant(ones, type_)) == [("literal-shape", "[")]
    assert findings(constant(listed(range(LANES)), f"vector<[{LANES}]xi32>")) == [("literal-shape", "[")]
    assert findings(constant(listed(["(1, 2)"] * LANES), f"tensor<{LANES}xcomplex<i8>>")) == []
    assert [code for code, _ in findings(constant(ones[:-1] + ", ]", f"tensor<{LANES + 1}xi8>"))] == ["syntax"]


def test_places_after_a_long_constant_stay_right():
    numbers = np.arange(LANES, dtype="<i4")
    text = constant(f'"0x{numbers.tobytes().hex()}"', f"tensor<{LANES}xi32>")
    assert np.array_equal(loads(text).call("main"), numbers)
    assert findings(text.replace("return %a", "return %b")) == [("undefined-value", "%b")]
    assert findings(text.replace('"> :', '"> ; :')) == [("syntax", ";")]
    assert [code for code, _ in findings(text.replace('00">', '0g">'))] == ["literal-kind"]


def test_case_values_in_hex():
    text = in_function("""%x = arith.constant 258 : i16
"cf.switch"(%x)[^other, ^other, ^hit] <{case_operand_segments = array<i32: 0, 0>, case_values = dense<"0x01000201"> : vector<2xi16>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i16) -> ()
^hit:
vector.print %x : i16
return
^other:
return""")
    assert printed(text) == "258\n"


@pytest.mark.parametrize("name", sorted(extremes.DEEP.keys() - {"dimensions"}))
def test_what_is_too_deep_gets_an_error_that_says_so(name):
    errors = [found for found in read(extremes.DEEP[name](1000)).diagnostics() if found.severity == "error"]
    assert {found.code for found in errors} == {"too-large" if name.startswith("doubling") else "too-deep"}


def test_brackets_in_comments_and_strings_do_not_count():
    assert findings(in_function(f'// {"(" * 300}\nvector.print str "{"{" * 300}"')) == []


def test_a_function_that_is_too_large_spares_the_others():
    large = "func.func @f() {\n" + "my.op 1, 2, 3, 4, 5, 6, 7, 8, 9\n" * 2**21 + "}\n"
    assert findings(large + "func.func @g() -> i8 { return %x : i8 }") == [
        ("too-large", "f"),
        ("undefined-value", "%x"),
    ]


def test_a_stride_has_64_bits():
    assert findings(f"func.func private @f(memref<1xf32, strided<[{2**63 - 1}]>>)") == []
    assert findings(f"func.func private @f(memref<1xf32, strided<[{2**63}]>>)") == [("invalid-type", str(2**63))]
