"""Programs for IREE to compile, each with inputs and NumPy's answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from ml_dtypes import bfloat16

from tests.support import iree


@dataclass(frozen=True, slots=True)
class Workload:
    signature: str
    body: str
    """It defines %r, and may use %c0, %c1 and %zero, an f32."""
    inputs: list[tuple[object, tuple[int, ...]]]
    """The dtype and the shape of each."""
    formula: Callable
    """On arrays of f64."""
    result: object = np.float32
    tolerance: float = 1e-4

    @property
    def source(self):
        return f"""func.func @main{self.signature} {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %zero = arith.constant 0.0 : f32
        {self.body}
        return %r : {self.signature.rpartition("-> ")[2]}
        }}"""

    def check(self, dumps, stage, target):
        generator = np.random.default_rng(1)
        scale = {np.int8: 100, np.int32: 9}
        arrays = [(generator.uniform(-1, 1, shape) * scale.get(dtype, 1)).astype(dtype) for dtype, shape in self.inputs]
        expected = self.formula(*(each.astype(np.float64) for each in arrays))
        found = iree.result_at(dumps, stage, target, arrays).view(self.result)[: expected.size]
        np.testing.assert_allclose(found.astype(np.float64), expected.ravel(), self.tolerance, self.tolerance)


def _product(name, op, lhs, rhs, result, sizes="", zero="%zero : f32"):
    """`lhs` and `rhs` are each a value and its shape."""
    operands = f"{lhs[0]}, {rhs[0]} : tensor<{lhs[1]}>, tensor<{rhs[1]}>"
    return f"""{name}_empty = tensor.empty({sizes}) : tensor<{result}>
    {name}_zeros = linalg.fill ins({zero}) outs({name}_empty : tensor<{result}>) -> tensor<{result}>
    {name} = linalg.{op} ins({operands}) outs({name}_zeros : tensor<{result}>) -> tensor<{result}>
    """


def _simple_product(op, lhs, rhs, result, before="", **options):
    signature = f"(%a: tensor<{lhs}>, %b: tensor<{rhs}>) -> tensor<{result}>"
    return signature, before + _product("%r", op, ("%a", lhs), ("%b", rhs), result, **options)


def _generic(name, maps, kinds, ins, outs, body):
    """`ins` and `outs` are as the op writes them."""
    listed = ", ".join(f"affine_map<(i, j) -> ({each})>" for each in maps)
    iterators = ", ".join(f'"{kind}"' for kind in kinds.split())
    return f"""{name} = linalg.generic {{indexing_maps = [{listed}], iterator_types = [{iterators}]}}
    ins({ins}) outs({outs}) {{ ^bb0{body} }} -> {outs.partition(" : ")[2]}
    """


def _rows(name, source, shape, sizes, step):
    """Folds each row of an f32 tensor from zero, where `step` makes %next of %x and %sum."""
    return f"""{name}_empty = tensor.empty({sizes}) : tensor<{shape[0]}xf32>
    {name}_zeros = linalg.fill ins(%zero : f32) outs({name}_empty : tensor<{shape[0]}xf32>) -> tensor<{shape[0]}xf32>
    """ + _generic(
        name, ["i, j", "i"], "parallel reduction", f"{source} : tensor<{shape[0]}x{shape[1]}xf32>",
        f"{name}_zeros : tensor<{shape[0]}xf32>", f"(%x: f32, %sum: f32):\n{step}\nlinalg.yield %next : f32",
    )  # fmt: skip


def _sizes(rows, columns):
    return f"%m = tensor.dim %a, %c0 : tensor<{rows}>\n%n = tensor.dim %b, %c1 : tensor<{columns}>\n"


def _pooled(image):
    return np.maximum(image.reshape(1, 6, 2, 6, 2, 8).max((2, 4)), 0)


_SQUARES = "%square = arith.mulf %x, %x : f32\n%next = arith.addf %sum, %square : f32"
WORKLOADS = {
    "bf16_matmul": Workload(
        *_simple_product("matmul", "64x64xbf16", "64x96xbf16", "64x96xf32"),
        [(bfloat16, (64, 64)), (bfloat16, (64, 96))], np.matmul,
    ),
    "batch_matmul": Workload(
        *_simple_product("batch_matmul", "3x32x64xf16", "3x64x48xf16", "3x32x48xf32"),
        [(np.float16, (3, 32, 64)), (np.float16, (3, 64, 48))], np.matmul,
    ),
    "odd_i8_matmul": Workload(
        *_simple_product("matmul", "37x50xi8", "50x21xi8", "37x21xi32", "%none = arith.constant 0 : i32\n", zero="%none : i32"),
        [(np.int8, (37, 50)), (np.int8, (50, 21))], np.matmul, np.int32, 0,
    ),
    "matvec": Workload(
        *_simple_product("matvec", "24x512xf16", "512xf16", "24xf32"),
        [(np.float16, (24, 512)), (np.float16, (512,))], np.matmul,
    ),
    "dynamic_matmul": Workload(
        *_simple_product("matmul", "?x?xf32", "?x?xf32", "?x?xf32", _sizes("?x?xf32", "?x?xf32"), sizes="%m, %n"),
        [(np.float32, (5, 19)), (np.float32, (19, 3))], np.matmul,
    ),
    "dynamic_scaling": Workload(
        "(%a: tensor<?x?xf32>, %s: tensor<?xf32>) -> tensor<?x?xf32>",
        _sizes("?x?xf32", "?x?xf32").replace("%b", "%a") + "%e = tensor.empty(%m, %n) : tensor<?x?xf32>\n" + _generic(
            "%r", ["i, j", "j", "i, j"], "parallel parallel", "%a, %s : tensor<?x?xf32>, tensor<?xf32>",
            "%e : tensor<?x?xf32>",
            "(%x: f32, %y: f32, %o: f32):\n%p = arith.mulf %x, %y : f32\n%t = math.tanh %p : f32\nlinalg.yield %t : f32",
        ),
        [(np.float32, (7, 150)), (np.float32, (150,))], lambda a, s: np.tanh(a * s),
    ),
    "transpose": Workload(
        "(%a: tensor<96x64xf32>) -> tensor<64x96xf32>",
        """%e = tensor.empty() : tensor<64x96xf32>
        %r = linalg.transpose ins(%a : tensor<96x64xf32>) outs(%e : tensor<64x96xf32>) permutation = [1, 0]""",
        [(np.float32, (96, 64))], np.transpose, tolerance=0,
    ),
    "rms_norm": Workload(
        "(%a: tensor<6x384xf32>) -> tensor<6x384xbf16>",
        _rows("%s", "%a", (6, 384), "", _SQUARES) + "%e = tensor.empty() : tensor<6x384xbf16>\n" + _generic(
            "%r", ["i, j", "i", "i, j"], "parallel parallel", "%a, %s : tensor<6x384xf32>, tensor<6xf32>",
            "%e : tensor<6x384xbf16>",
            "(%x: f32, %y: f32, %o: bf16):\n%i = math.rsqrt %y : f32\n%p = arith.mulf %x, %i : f32\n"
            "%t = arith.truncf %p : f32 to bf16\nlinalg.yield %t : bf16",
        ),
        [(np.float32, (6, 384))], lambda a: a / np.sqrt((a * a).sum(1, keepdims=True)), bfloat16, 2**-8,
    ),
    "max_pool": Workload(
        "(%a: tensor<1x12x12x8xf32>) -> tensor<1x6x6x8xf32>",
        "%w = tensor.empty() : tensor<2x2xf32>\n" + _product(
            "%r", "pooling_nhwc_max {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}",
            ("%a", "1x12x12x8xf32"), ("%w", "2x2xf32"), "1x6x6x8xf32",
        ),
        [(np.float32, (1, 12, 12, 8))], _pooled, tolerance=0,
    ),
    "three_matmuls": Workload(
        "(%a: tensor<32x32xf32>, %b: tensor<32x32xf32>) -> tensor<32x32xf32>",
        "".join(
            _product(name, "matmul", (lhs, "32x32xf32"), ("%b", "32x32xf32"), "32x32xf32")
            for name, lhs in (("%p", "%a"), ("%q", "%p"), ("%r", "%q"))
        ),
        [(np.float32, (32, 32))] * 2, lambda a, b: a @ b @ b @ b,
    ),
    "dynamic_chain": Workload(
        "(%a: tensor<?x32xf16>, %b: tensor<32x64xf16>, %c: tensor<64x16xf32>) -> tensor<?xf32>",
        "%m = tensor.dim %a, %c0 : tensor<?x32xf16>\n"
        + _product("%p", "matmul", ("%a", "?x32xf16"), ("%b", "32x64xf16"), "?x64xf32", "%m")
        + _product("%q", "matmul", ("%p", "?x64xf32"), ("%c", "64x16xf32"), "?x16xf32", "%m")
        + _rows("%r", "%q", ("?", 16), "%m", _SQUARES),
        [(np.float16, (5, 32)), (np.float16, (32, 64)), (np.float32, (64, 16))],
        lambda a, b, c: ((a @ b @ c) ** 2).sum(1),
    ),
}  # fmt: skip
