"""The interpreter's API: arguments, scalable vectors, output and limits."""

import numpy as np
import pytest

from mlirvec.interpreter import MlirError, load
from tests.support import EXAMPLES, in_function, printed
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
