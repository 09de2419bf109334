"""Long constants, deep nesting, and what lies past a limit."""

import random

import numpy as np
import pytest

from benchmarks import fuzz, limits
from mlirvec.interpreter import loads
from mlirvec.syntax.parser import parse
from tests.support import ROOT, command, findings, in_function, printed, read
from tests.support.wire import Wire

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


def test_large_weights_run_natively_and_stay_out_of_the_assembly():
    numbers = np.arange(7, 300_007, dtype="<i4")
    text = limits.with_weights(f'dense<"0x{numbers.tobytes().hex()}">', "300000xi32")
    assert command("vector-eval", "-", "--engine", "native", stdin=text).stdout == "8\n"
    shown = command(
        "vector-lower", "-", stdin=text.replace("@main()", "@main() -> i32").replace("return", "return %x : i32")
    ).stdout
    assert "1,200,000 bytes are left out" in shown and "w@rel32" in shown and len(shown) < 20_000


def test_case_values_in_hex():
    text = in_function("""%x = arith.constant 258 : i16
"cf.switch"(%x)[^other, ^other, ^hit] <{case_operand_segments = array<i32: 0, 0>, case_values = dense<"0x01000201"> : vector<2xi16>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i16) -> ()
^hit:
vector.print %x : i16
return
^other:
return""")
    assert printed(text) == "258\n"


@pytest.mark.parametrize("name", sorted(limits.DEEP.keys() - {"dimensions"}))
def test_what_is_too_deep_gets_an_error_that_says_so(name):
    errors = [found for found in read(limits.DEEP[name](1000)).diagnostics() if found.severity == "error"]
    assert {found.code for found in errors} == {"too-large" if name.startswith("doubling") else "too-deep"}


def test_brackets_in_comments_and_strings_do_not_count():
    assert findings(in_function(f'// {"(" * 300}\nvector.print str "{"{" * 300}"')) == []


def test_the_deepest_regions_work_everywhere():
    text = limits.DEEP["ifs"](195)
    assert command("vector-eval", "-", stdin=text).stdout == "191\n"
    assert command("vector-lower", "-", stdin=text.replace("vector.print %a : index", "")).returncode == 0
    with Wire().start() as server:
        for each in (text, limits.DEEP["modules"](195), limits.DEEP["tuples"](20_000), limits.DEEP["dimensions"](70)):
            server.open(each)
            assert server.failures([(2, 3), (200, 8)]) == []


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (limits.DEEP["dimensions"](70), [], "24 dimensions at most, not 70"),
        (in_function(f"%m = memref.alloc() : memref<{'1x' * 70}i8>"), [], "24 dimensions at most"),
        (limits.LARGE["huge matmul"](), ["--max-steps", "5000"], "5,000 steps"),
        (in_function("%m = memref.alloc() : memref<memref<?xi8>>"), [], "cannot be evaluated"),
        (limits.LARGE["huge vector"](), [], "--max-memory raises it"),
        (limits.LARGE["huge integer"](), [], "1 to 8192 bits"),
    ],
    ids=range(6),
)
def test_a_run_stops_at_a_limit(text, flags, words):
    done = command("vector-eval", "-", *flags, stdin=text)
    assert done.returncode == 1 and words in done.stderr


def test_too_many_results_are_refused_at_once():
    type_ = "vector<20000x3xf64>"
    text = f"""func.func private @f() -> {type_}
func.func @g(%a: {type_}) -> {type_} {{ return %a : {type_} }}
func.func @h() {{ %a = call @f() : () -> {type_} return }}"""
    assert command("vector-lower", "-", stdin=text).stderr.count("may return 2,048 scalars and vector rows") == 2


def test_too_many_long_shuffles_are_refused():
    body = "%b = vector.shape_cast %a : vector<4096x4xf32> to vector<4x4096xf32>"
    done = command("vector-lower", "-", stdin=in_function(body))
    assert done.returncode == 1 and "200,000" in done.stderr


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "large.mlir").open("wb") as file:
        file.truncate(2**30 + 1)
    done = command("vector-check", tmp_path)
    assert done.returncode == 2 and "1 GiB at most" in done.stderr


def test_a_function_that_is_too_large_spares_the_others():
    large = "func.func @f() {\n" + "my.op 1, 2, 3, 4, 5, 6, 7, 8, 9\n" * 2**21 + "}\n"
    assert findings(large + "func.func @g() -> i8 { return %x : i8 }") == [
        ("too-large", "f"),
        ("undefined-value", "%x"),
    ]


def test_a_stride_has_64_bits():
    assert findings(f"func.func private @f(memref<1xf32, strided<[{2**63 - 1}]>>)") == []
    assert findings(f"func.func private @f(memref<1xf32, strided<[{2**63}]>>)") == [("invalid-type", str(2**63))]


def test_fast_math_on_integers_means_nothing():
    body = "%s = vector.reduction <add>, %a fastmath<nnan> : vector<2xi32> into i32"
    done = command("vector-lower", "-", stdin=f"func.func @f(%a: vector<2xi32>) -> i32 {{ {body} return %s : i32 }}")
    assert done.returncode == 0 and "v_add_u32" in done.stdout


def test_a_warp_region_that_ends_in_a_foreign_op_is_refused():
    body = '%r = gpu.warp_execute_on_lane_0(%lane)[32] -> (f32) {\n"my.end"() : () -> ()\n}'
    done = command("vector-lower", "-", stdin=in_function(body))
    assert done.returncode == 1 and "ends in my.end" in done.stderr


def test_mutants_raise_nothing():
    seeds = [
        seed for path in sorted(ROOT.glob("tests/data/ops/*.mlir")) for seed in fuzz.seeds_of(path.read_bytes(), 1200)
    ]
    chance = random.Random(0)
    valid = list(filter(None, (fuzz.check(fuzz.mutant(seeds, chance)) for _ in range(300))))
    assert 10 < len(valid) < 200
    for program in valid:
        fuzz.evaluate(program)
        fuzz.compile_for_gpu(program, chance)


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
