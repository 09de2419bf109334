"""Which rewrites a comparison tells apart, which it accepts, and when it admits to knowing nothing."""

import pytest

from mlirvec.analysis.comparison.differences import Tolerance
from mlirvec.analysis.comparison.files import compare
from mlirvec.analysis.comparison.pairs import Pair
from mlirvec.analysis.comparison.running import Version
from mlirvec.analysis.comparison.search import TRIALS, Plan, Search
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import find_entries
from tests.support import in_function, read
from tests.support.marks import needs_mlir
from tests.support.mlir_tools import LOWERING, call

REORDERED = {"tolerance": Tolerance(reassociate=True)}


def verdict(before, after, settings=None, **plan):
    entries = [find_entries(read(text), None)[0] for text in (before, after)]
    assert not [error for entry in entries for error in entry.errors()]
    return compare(*entries, settings or RunSettings(), Plan(**plan))


def changed(text, old, new, **plan):
    assert old in text
    return verdict(text, text.replace(old, new), **plan)


def giving(type_, *statements):
    return in_function("\n".join([*statements, f"return %r : {type_}"]), f"-> {type_}")


def on_floats(statements):
    numbers = {"zero": 0.0, "two": 2.0, "three": 3.0, "third": 1 / 3, "tiny": 1e-20}
    lines = [f"%{name} = arith.constant dense<{number:.17e}>" for name, number in numbers.items()] + statements.split(
        ";"
    )
    body = "".join(f"{line} : vector<2xf32>\n" for line in [*lines, "return %r"])
    return f"func.func @f(%a: vector<2xf32>, %b: vector<2xf32>) -> vector<2xf32> {{\n{body}}}"


@pytest.mark.parametrize(
    ("before", "after", "tolerance", "expected"),
    [
        ("%r = arith.addf %a, %a", "%r = arith.mulf %a, %two", {}, "same"),
        ("%r = arith.negf %a", "%r = arith.subf %zero, %a", {}, "different"),
        ("%r = arith.negf %a", "%r = ub.poison", {"atol": 9}, "different"),
        ("%r = ub.poison", "%r = arith.negf %a", {}, "unknown"),
        ("%r = arith.divf %a, %three", "%r = arith.mulf %a, %third", {}, "different"),
        ("%r = arith.divf %a, %three", "%r = arith.mulf %a, %third", {"ulps": 1}, "same"),
        ("%r = arith.divf %a, %three", "%r = arith.mulf %a, %third", {"rtol": 1e-6, "atol": 1e-40}, "same"),
        ("%r = arith.divf %a, %three", "%r = arith.mulf %a, %third", {"atol": 1e-6}, "different"),
        ("%p = arith.mulf %a, %a; %r = arith.subf %p, %b", "%n = arith.negf %b; %r = math.fma %a, %a, %n", {"reassociate": True}, "same"),
        ("%r = arith.maximumf %a, %b", "%r = arith.maxnumf %a, %b", {"reassociate": True}, "different"),
        ("%r = arith.mulf %a, %tiny", "%r = arith.mulf %b, %tiny", {"reassociate": True}, "different"),
    ],
)  # fmt: skip
def test_tolerances(before, after, tolerance, expected):
    assert verdict(on_floats(before), on_floats(after), tolerance=Tolerance(**tolerance)).verdict == expected


def test_only_rounding_is_called_rounding():
    divided = on_floats("%r = arith.divf %a, %three")
    assert "rounding alone" in changed(divided, "divf %a, %three", "mulf %a, %third").notes[0]
    assert not changed(divided, "%a, %three", "%a, %two").notes


def test_cancellation_of_narrow_inputs_is_rounding():
    widened = "%w = arith.extf %v : vector<64xf16> to vector<64xf32>", "%p = arith.mulf %w, %w : vector<64xf32>"
    cubed = [*widened, "%c = arith.mulf %p, %w : vector<64xf32>"]
    backwards = f"%d = vector.shuffle %c, %c {list(range(63, -1, -1))} : vector<64xf32>, vector<64xf32>"
    total = "%r = vector.reduction <add>, {} : vector<64xf32> into f32"
    texts = giving("f32", *cubed, total.format("%c")), giving("f32", *cubed, backwards, total.format("%d"))
    assert verdict(*texts, **REORDERED).verdict == "same"
    assert verdict(texts[0], texts[1].replace("[63,", "[62,"), **REORDERED).verdict == "different"


def test_ties_show_double_rounding():
    direct = giving("f16", "%r = arith.truncf %x : f64 to f16")
    twice = giving("f16", "%s = arith.truncf %x : f64 to f32", "%r = arith.truncf %s : f32 to f16")
    assert {verdict(direct, twice, seed=seed).verdict for seed in range(5)} == {"different"}


GUARDED = """func.func @f(%x: i32) -> i32 {
  %k = arith.constant 1234 : i32
  %limit = arith.constant 98765 : i32
  %sum = arith.addi %x, %k : i32
  %hit = arith.cmpi eq, %sum, %limit : i32
  %r = scf.if %hit -> i32 {
    scf.yield %k : i32
  } else {
    scf.yield %x : i32
  }
  return %r : i32
}"""


def test_a_branch_that_one_number_takes():
    assert changed(GUARDED, "yield %k", "yield %limit").witness.arguments == [("%x", str(98765 - 1234))]


def test_lines_that_no_input_reached_are_named():
    found = changed(GUARDED, "yield %k", "yield %limit", fixed=["0"])
    assert (found.verdict, found.unreached) == ("same", ([7], [7]))


COPY = """func.func @f(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %i: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  memref.copy %a, %b : memref<?x?xf32> to memref<?x?xf32>
  scf.for %j = %c32 to %n step %c32 {
    %v = vector.load %a[%i, %j] : memref<?x?xf32>, vector<32xf32>
    vector.store %v, %b[%i, %c0] : memref<?x?xf32>, vector<32xf32>
  }
  return
}"""


@pytest.mark.parametrize("seed", range(3))
def test_sizes_that_must_be_equal_and_large(seed):
    found = changed(COPY, "%b[%i, %c0]", "%b[%i, %j]", seed=seed, may_alias=False)
    assert found.verdict == "different" and found.witness.culprits[0].line == 7


def test_empty_loops_compare_nothing():
    assert "every loop was empty" in verdict(COPY, COPY, fixed=[None, None, None, "0"], trials=5).message


def test_vscale_varies_unless_it_is_given():
    scaled = giving("index", "%r = vector.vscale")
    assert changed(scaled, "vector.vscale", "arith.constant 1 : index").witness.vscale == 2
    assert changed(scaled, "vector.vscale", "arith.constant 1 : index", vscale=1).verdict == "same"


def test_strides_vary_unless_they_are_ruled_out():
    strided = "memref<4xi8, strided<[?]>>"
    stride = giving(
        "index", f"%b, %o, %s, %r = memref.extract_strided_metadata %m : {strided} -> memref<i8>, index, index, index"
    )
    one = f"func.func @main(%m: {strided}) -> index {{\n%r = arith.constant 1 : index\nreturn %r : index\n}}"
    assert "--contiguous" in verdict(stride, one).notes[0]
    assert verdict(stride, one, may_stride=False).verdict == "same"


def test_noalias_rules_out_aliasing():
    stores = ["memref.store %x, %a[] : memref<i8>", "memref.store %y, %b[] : memref<i8>"]
    header = "func.func @f(%a: memref<i8>, %b: memref<i8>, %x: i8, %y: i8) {"
    texts = ["\n".join([header, *order, "return }"]) for order in (stores, stores[::-1])]
    assert verdict(*texts).verdict == "different"
    assert verdict(*(text.replace(", %b:", " {llvm.noalias}, %b:") for text in texts)).verdict == "same"


def test_a_store_to_a_global_that_is_dropped():
    access = "%g = memref.get_global @g : memref<i8>\nmemref.store %x, %g[] : memref<i8>\n"
    text = f"memref.global @g : memref<i8> = dense<0>\nfunc.func @f(%x: i8) {{\n{access}return\n}}"
    assert changed(text, access, "").message == "@g is written only in the first"


def test_a_reduction_keeps_its_promises():
    promised = giving("f32", "%r = vector.reduction <maxnumf>, %v fastmath<nnan> : vector<2xf32> into f32")
    assert changed(promised, "maxnumf", "maximumf").verdict == "same"
    assert changed(promised.replace("fastmath<nnan>", ""), "maxnumf", "maximumf").verdict == "different"


def test_a_position_out_of_bounds_is_undefined_beside_minus_one():
    text = giving("f32", "%r = vector.extract %v[%i, %j] : f32 from vector<2x2xf32>")
    assert verdict(text, text, fixed=["0", "-1", "2"]).error[1].code == "undefined-behaviour"


UNKNOWN = """func.func private @sink(i32)
func.func @main(%a: i32, %b: i32) {
  %s = arith.addi %a, %b : i32
  %t = "some.op"(%s) {k = 1} : (i32) -> i32
  %u = other.op %t : i32
  func.call @sink(%u) : (i32) -> ()
  return
}"""


def test_unknown_ops_are_functions_of_their_operands():
    found = changed(UNKNOWN, "%a, %b :", "%b, %a :")
    assert (found.verdict, found.unknowns) == ("same", ["@sink", "other.op", "some.op"])
    assert changed(UNKNOWN, "addi", "subi").message.startswith("operand 0 of @sink")
    assert changed(UNKNOWN, "func.call @sink(%u) : (i32) -> ()", "").verdict != "same"
    assert changed(UNKNOWN, "k = 1", "k = 2").verdict == "unknown"


def test_the_memory_that_an_unknown_op_gives_a_thread_is_made_up_too():
    kernel = """func.func @f(%m: memref<i32>) {
      %t = gpu.thread_id x
      %n = arith.index_cast %t : index to i32
      %view = "some.view"(%m) : (memref<i32>) -> memref<i32>
      %old = memref.load %view[] : memref<i32>
      %new = arith.addi %old, %n : i32
      "some.sink"(%new) : (i32) -> ()
      return
    }"""
    assert (
        changed(kernel, "%old, %n :", "%n, %old :", settings=RunSettings(grid=(1, 1, 1), block=(2, 1, 1))).verdict
        == "same"
    )


TENSORS = """func.func @f(%t: tensor<?xf32>, %x: f32, %i: index) -> tensor<?xf32> {
  %r = tensor.insert %x into %t[%i] : tensor<?xf32>
  return %r : tensor<?xf32>
}"""
STORE = "memref.store %x, {}[%i] : memref<?xf32>\n"
COPIED = "memref.copy %t, %out : memref<?xf32> to memref<?xf32>\n"


@pytest.mark.parametrize(
    ("rest", "body"),
    [
        (") -> memref<?xf32>", STORE.format("%t") + "return %t : memref<?xf32>"),
        (")", STORE.format("%t") + "return"),
        (", %out: memref<?xf32>)", COPIED + STORE.format("%out") + "return"),
    ],
)
def test_a_tensor_matches_the_memref_that_it_became(rest, body):
    buffers = f"func.func @f(%t: memref<?xf32>, %x: f32, %i: index{rest} {{\n{body}\n}}"
    assert verdict(TENSORS, buffers, trials=20).verdict == "same"
    assert verdict(TENSORS, buffers.replace("memref.store", "// ")).verdict == "different"


def test_a_result_matches_a_binding():
    source = giving("tensor<4xf32>", "%r = arith.addf %a, %a : tensor<4xf32>")
    subspan = "%b{0} = hal.interface.binding.subspan layout(<bindings = []>) binding({0}) : memref<4xf32>"
    kernel = f"""func.func @kernel() {{
      %c0 = arith.constant 0 : index
      {subspan.format(0)}
      {subspan.format(1)}
      %v = vector.load %b0[%c0] : memref<4xf32>, vector<4xf32>
      %w = arith.addf %v, %v : vector<4xf32>
      vector.store %w, %b1[%c0] : memref<4xf32>, vector<4xf32>
      return
    }}"""
    assert verdict(source, kernel, trials=5).verdict == "same"
    assert verdict(source, kernel.replace("addf", "mulf")).verdict == "different"


@needs_mlir
def test_a_function_matches_its_llvm_form():
    source = """func.func @f(%t: tensor<?xf32>, %v: vector<2x4xf32>, %i: index) -> (tensor<?xf32>, vector<2x4xf32>) {
      %x = vector.extract %v[1, 2] : f32 from vector<2x4xf32>
      %r = tensor.insert %x into %t[%i] : tensor<?xf32>
      %w = arith.addf %v, %v : vector<2x4xf32>
      return %r, %w : tensor<?xf32>, vector<2x4xf32>
    }"""
    lowered = call(["mlir-opt-22", *LOWERING], source)
    assert verdict(source, lowered, trials=20).verdict == "same"
    assert verdict(lowered, source, trials=20).verdict == "same"
    assert verdict(source, lowered.replace("llvm.fadd", "llvm.fsub")).message.startswith("result 1")


def test_a_probe_soon_gives_up_on_a_function_that_gives_nothing():
    (entry,) = find_entries(read("func.func @f(%x: f32) {\n%r = arith.addf %x, %x : f32\nreturn\n}"), None)
    version = Version(entry, RunSettings())
    outcome = Search(Pair(version, version, None), Plan(is_a_probe=True)).run()
    assert not outcome.saw_values and len(outcome.agreed) < TRIALS // 4


JOINED = """func.func @f(%i: index, %j: index) -> index {
  %flat = affine.linearize_index disjoint [%i, %j] by (4, 8) : index
  %parts:2 = affine.delinearize_index %flat into (4, 8) : index, index
  return %parts#1 : index
}"""
TWO_ROWS = """func.func @f(%m: memref<4x4xf32>, %i: index) -> f32 {
  %pad = arith.constant 0.0 : f32
  %rows = vector.transfer_read %m[%i, %i], %pad {in_bounds = [true, false]} : memref<4x4xf32>, vector<2x2xf32>
  %r = vector.extract %rows[0, 0] : f32 from vector<2x2xf32>
  return %r : f32
}"""


@pytest.mark.parametrize(
    ("text", "old", "new", "promise", "retracted"),
    [
        (JOINED, "return %parts#1", "return %j", "disjoint ", ""),
        (TWO_ROWS, "vector.extract %rows[0, 0] : f32 from vector<2x2xf32>", "memref.load %m[%i, %i] : memref<4x4xf32>", "[true,", "[false,"),
    ],
    ids=["disjoint", "in_bounds"],
)  # fmt: skip
def test_a_rewrite_may_rely_on_a_promise_that_the_first_version_does_not_need(text, old, new, promise, retracted):
    assert changed(text, old, new).verdict == "same"
    assert changed(text.replace(promise, retracted), old, new).verdict == "different"


def test_a_promise_excuses_nothing_where_it_holds():
    assert changed(JOINED, "return %parts#1", "return %i").verdict == "different"


def test_a_promise_that_never_holds_is_named():
    broken = JOINED.replace("  %flat", "  %eight = arith.constant 8 : index\n  %flat").replace("%i, %j]", "%i, %eight]")
    found = changed(broken, "return %parts#1", "return %eight")
    assert found.verdict == "unknown"
    assert "disjoint is false: the index for dimension 1 is 8, but the size is 8" in str(found.error)
