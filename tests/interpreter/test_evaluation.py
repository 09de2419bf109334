"""The interpreter's API: arguments, scalable vectors, output and limits."""

import itertools

import numpy as np
import pytest

from mlirvec.interpreter import MlirError, load, loads
from tests.support import EXAMPLES, in_function, printed
from tests.support.linalg_cases import shaped
from tests.support.op_cases import main_of

pytestmark = pytest.mark.usefixtures("both_engines")


def test_uninitialised_lanes_print_as_poison():
    text = "memref.store %x, %m[%c1] : memref<4xf32> ; %r = vector.load %m[%c0] : memref<4xf32>, vector<2xf32>"
    assert printed(main_of(f"{text} ; vector.print %r : vector<2xf32>")) == "( poison, 0.5 )\n"


@pytest.mark.parametrize("vscale", [1, 2, 3, 16])
def test_scalable_code_gives_one_answer_at_any_vscale(vscale):
    x, y = np.arange(11, dtype=np.float32), np.ones(11, np.float32)
    assert load(EXAMPLES / "saxpy.mlir").call("saxpy", 3, x, y, vscale=vscale) is None
    assert y.tolist() == [3 * n + 1 for n in range(11)]


def test_the_api_leaves_an_array_that_is_only_read():
    x = np.array([0.1])
    load(EXAMPLES / "saxpy.mlir").call("saxpy", 1, x, np.zeros(1))
    assert x[0] == 0.1


def test_the_api_refuses_wrong_calls():
    module = load(EXAMPLES / "softmax.mlir")
    with pytest.raises(LookupError, match="did you mean @softmax"):
        module.call("softmux")
    with pytest.raises(TypeError, match="gets 0 arguments"):
        module.call("softmax")
    with pytest.raises(ValueError, match=r"%row.*shape is \[2\]"):
        module.call("softmax", [1, 2])
    with pytest.raises(MlirError, match=r"mistakes\.mlir:3:25: error"):
        load(EXAMPLES / "mistakes.mlir")


def test_limits_end_a_runaway_program():
    forever = in_function("cf.br ^again\n^again:\ncf.br ^again\n^never:")
    with pytest.raises(MlirError, match="1,000 steps"):
        printed(forever, max_steps=1000)
    with pytest.raises(MlirError, match="nested 1000 deep"):
        printed(in_function("call @main() : () -> ()"))
    with pytest.raises(MlirError, match="limit of 1 MiB"):
        printed(in_function("memref.alloc() : memref<1024x1024xf32>"), max_memory=1 << 20)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_pack_and_unpack_put_each_element_where_the_spec_says(order):
    plain, axes, tiles = np.arange(60).reshape(3, 4, 5), order[::-1][:2], (2, 3)
    tile_of = dict(zip(axes, tiles, strict=True))
    packed = np.full([*(-(-plain.shape[axis] // tile_of.get(axis, 1)) for axis in order), *tiles], -1)
    for place in np.ndindex(plain.shape):
        outer = [place[axis] // tile_of.get(axis, 1) for axis in order]
        packed[(*outer, *(place[axis] % tile_of[axis] for axis in axes))] = plain[place]
    a, b = shaped("tensor", plain), shaped("tensor", packed)
    how = f"outer_dims_perm = {list(order)} inner_dims_pos = {list(axes)} inner_tiles = {list(tiles)}"
    text = f"""func.func @main(%a: {a}, %b: {b}, %pad: i32) -> ({b}, {a}) {{
      %p = linalg.pack %a padding_value(%pad : i32) {how} into %b : {a} -> {b}
      %u = linalg.unpack %b {how} into %a : {b} -> {a}
      return %p, %u : {b}, {a}
    }}"""
    results = loads(text).call("main", plain, packed, -1)
    assert [each.tolist() for each in results] == [packed.tolist(), plain.tolist()]
