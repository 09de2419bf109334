"""The named contractions, convolutions and poolings of `linalg`, with results from plain NumPy."""

import itertools

import numpy as np

from mlirvec.dialects import ROWS


def shaped(kind, array):
    return f"{kind}<{''.join(f'{size}x' for size in array.shape)}i32>"


EINSUMS = {
    "dot": "k,k->", "matvec": "mk,k->m", "vecmat": "k,kn->n", "matmul": "mk,kn->mn", "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn", "batch_matvec": "bmk,bk->bm", "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn", "batch_matmul_transpose_a": "bkm,bkn->bmn", "batch_matmul_transpose_b": "bmk,bnk->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn", "mmt4d": "MKmk,NKnk->MNmn", "batch_mmt4d": "bMKmk,bNKnk->bMNmn",
}  # fmt: skip


def contraction(name):
    generator, sizes = np.random.default_rng(0), dict(zip("bmnkMNK", [2, 3, 4, 5, 2, 1, 3], strict=True))
    shapes = ([sizes[loop] for loop in part] for part in EINSUMS[name].replace("->", ",").split(","))
    lhs, rhs, out = (generator.integers(-9, 9, shape) for shape in shapes)
    return f"linalg.{name}", (lhs, rhs, out), out + np.einsum(EINSUMS[name], lhs, rhs)


def layouts_in_name(name):
    """The input, filter and output dimensions that the op's name spells."""
    words = name.removeprefix("linalg.").split("_")
    if words[0] == "pooling":
        return words[1], "".join(letter for letter in words[1] if letter in "dhw"), words[1]
    if len(words) == 2:
        return ("dhw"[-int(words[1][0]) :],) * 3
    image, weights = words[-2:]
    return image, weights, image + "m" * ("m" in weights) if words[0] == "depthwise" else image.replace("c", "f")


def window(name):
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
    steps = f"tensor<{len(spatial)}xi64>"
    traits = f"{{strides = dense<{stride}> : {steps}, dilations = dense<{dilation}> : {steps}}}" * (stride > 1)
    return f"{name} {traits}", (lhs, rhs, out), expected


def programs():
    """Each op on tensors and on memrefs: a name, a text, the arguments of its @main, and the result."""
    windows = [name for name in ROWS if name.startswith("linalg.") and ("conv" in name or "pooling" in name)]
    for op, arrays, expected in [*map(contraction, EINSUMS), *map(window, windows)]:
        for kind in ("tensor", "memref"):
            a, b, c = (shaped(kind, array) for array in arrays)
            body = f"{op} ins(%a, %b : {a}, {b}) outs(%c : {c})"
            body = f"%r = {body} -> {c}\nreturn %r" if kind == "tensor" else f"{body}\nreturn %c"
            text = f"func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{\n{body} : {c}\n}}"
            yield f"{op.split()[0]} on {kind}s", text, arrays, expected
