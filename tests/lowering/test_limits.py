"""Lowering what is too large, or odd."""

from tests.support import command, in_function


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


def test_fast_math_on_integers_means_nothing():
    body = "%s = vector.reduction <add>, %a fastmath<nnan> : vector<2xi32> into i32"
    done = command("vector-lower", "-", stdin=f"func.func @f(%a: vector<2xi32>) -> i32 {{ {body} return %s : i32 }}")
    assert done.returncode == 0 and "v_add_u32" in done.stdout


def test_a_warp_region_that_ends_in_a_foreign_op_is_refused():
    body = '%r = gpu.warp_execute_on_lane_0(%lane)[32] -> (f32) {\n"my.end"() : () -> ()\n}'
    done = command("vector-lower", "-", stdin=in_function(body))
    assert done.returncode == 1 and "ends in my.end" in done.stderr


def test_a_chain_of_inserts_takes_text_in_proportion_to_its_length():
    type_, count = "vector<1000xf32>", 1000
    inserts = "".join(f"%v{k + 1} = vector.insert %x, %v{k}[{k}] : f32 into {type_}\n" for k in range(count))
    text = f"func.func @f(%x: f32, %v0: {type_}) -> {type_} {{\n{inserts}return %v{count} : {type_}\n}}"
    llvm = command("vector-lower", "-", "--emit", "llvm", stdin=text).stdout
    assert llvm.count("insertelement") == count and "shufflevector" not in llvm
