"""Ops and faults that the runner cannot judge. The expected values are worked out by hand, or by plain NumPy."""

import itertools
import re

import numpy as np
import pytest

from mlirvec.dialects.linalg import PATTERNS
from mlirvec.interpreter import MlirError, load, loads
from tests.support import EXAMPLES, in_function, printed
from tests.support.cases import lines_of
from tests.support.engines import a_sample_runs_natively_too  # noqa: F401

PRELUDE = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(6)) + (
    "%x = arith.constant 0.5 : f32\n%v = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>\n"
    "%t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>\n%m = memref.alloc() : memref<4xf32>\n"
)


def program(statements):
    return "func.func @main() {\n" + PRELUDE + statements.replace(" ; ", "\n") + "\nreturn\n}\n"


@pytest.mark.parametrize("line", lines_of("values.txt"))
def test_value(line):
    statements, type_, expected = line.split(" => ")
    text = (
        program(statements).replace("@main()", f"@main() -> {type_}").replace("\nreturn\n", f"\nreturn %r : {type_}\n")
    )
    assert str(np.ma.asarray(loads(text).call("main", vscale=2)).tolist()) == expected


@pytest.mark.parametrize("line", lines_of("faults.txt"))
def test_fault_is_reported_at_the_marked_line(line):
    statements, code, message = line.split(" => ")
    text = program(statements)
    with pytest.raises(MlirError) as stop:
        printed(text.replace("HERE ", ""))
    assert (stop.value.code, stop.value.line) == (code, text[: text.index("HERE")].count("\n") + 1)
    assert message in stop.value.message


def test_uninitialised_lanes_print_as_poison():
    text = "memref.store %x, %m[%c1] : memref<4xf32> ; %r = vector.load %m[%c0] : memref<4xf32>, vector<2xf32>"
    assert printed(program(f"{text} ; vector.print %r : vector<2xf32>")) == "( poison, 0.5 )\n"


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


def shaped(kind, array):
    return f"{kind}<{''.join(f'{size}x' for size in array.shape)}i32>"


def structured(op, lhs, rhs, out):
    """On tensors, and on memrefs, which must give the same."""
    a, b, c = (shaped("tensor", array) for array in (lhs, rhs, out))
    header, body = f"func.func @f(%a: {a}, %b: {b}, %c: {c})", f"{op} ins(%a, %b : {a}, {b}) outs(%c : {c})"
    result = loads(f"{header} -> {c} {{\n%r = {body} -> {c}\nreturn %r : {c}\n}}").call("f", lhs, rhs, out)
    in_place = np.array(out)
    on_memrefs = re.sub(r"tensor<([\dx]*i32)", r"memref<\1", f"{header} {{\n{body}\nreturn\n}}")
    loads(on_memrefs).call("f", lhs, rhs, in_place)
    assert np.array_equal(in_place, result)
    return result


EINSUMS = {
    "dot": "k,k->", "matvec": "mk,k->m", "vecmat": "k,kn->n", "matmul": "mk,kn->mn", "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn", "batch_matvec": "bmk,bk->bm", "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn", "batch_matmul_transpose_a": "bkm,bkn->bmn", "batch_matmul_transpose_b": "bmk,bnk->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn", "mmt4d": "MKmk,NKnk->MNmn", "batch_mmt4d": "bMKmk,bNKnk->bMNmn",
}  # fmt: skip


@pytest.mark.parametrize("name", EINSUMS)
def test_linalg_contractions(name):
    generator, sizes = np.random.default_rng(0), dict(zip("bmnkMNK", [2, 3, 4, 5, 2, 1, 3], strict=True))
    shapes = ([sizes[loop] for loop in part] for part in EINSUMS[name].replace("->", ",").split(","))
    lhs, rhs, out = (generator.integers(-9, 9, shape) for shape in shapes)
    assert np.array_equal(structured(f"linalg.{name}", lhs, rhs, out), out + np.einsum(EINSUMS[name], lhs, rhs))


def layouts_in_name(name):
    """The input, filter and output dimensions that the op's name spells."""
    words = name.removeprefix("linalg.").split("_")
    if words[0] == "pooling":
        return words[1], "".join(letter for letter in words[1] if letter in "dhw"), words[1]
    if len(words) == 2:
        return ("dhw"[-int(words[1][0]) :],) * 3
    image, weights = words[-2:]
    return image, weights, image + "m" * ("m" in weights) if words[0] == "depthwise" else image.replace("c", "f")


@pytest.mark.parametrize("name", [name for name in PATTERNS if "conv" in name or "pooling" in name])
def test_linalg_windows(name):
    image, weights, output = layouts_in_name(name)
    spatial, generator = [letter for letter in image if letter in "dhw"], np.random.default_rng(1)
    stride, dilation = (1, 1) if name.count("_") == 1 else (2, 3)
    sizes = {"n": 1, "c": 3, "f": 2, "g": 2, "m": 2, "d": 2, "h": 2, "w": 3, "D": 2, "H": 3, "W": 2}
    weights = "".join(letter.upper() if letter in spatial else letter for letter in weights)
    extents = {axis: (sizes[axis] - 1) * stride + (sizes[axis.upper()] - 1) * dilation + 1 for axis in spatial}
    lhs = generator.integers(-9, 9, [extents.get(letter, sizes[letter]) for letter in image])
    rhs, out = (generator.integers(-9, 9, [sizes[letter] for letter in part]) for part in (weights, output))
    pick = (
        (max if "max" in name else min if "min" in name else None),
        (lambda n: int(n) % 2**32) if "unsigned" in name else int,
    )
    expected, loops = out.copy(), sorted(set(image + weights + output))
    for point in itertools.product(*(range(sizes[loop]) for loop in loops)):
        at = dict(zip(loops, point, strict=True))
        term = lhs[tuple(at[x] * stride + at[x.upper()] * dilation if x in spatial else at[x] for x in image)]
        term *= 1 if "pooling" in name else rhs[tuple(at[letter] for letter in weights)]
        place = tuple(at[letter] for letter in output)
        expected[place] = pick[0](expected[place], term, key=pick[1]) if pick[0] else expected[place] + term
    window = f"tensor<{len(spatial)}xi64>"
    traits = f"{{strides = dense<{stride}> : {window}, dilations = dense<{dilation}> : {window}}}" * (stride > 1)
    assert np.array_equal(structured(f"{name} {traits}", lhs, rhs, out), expected)
