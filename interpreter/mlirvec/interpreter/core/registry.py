"""Which function evaluates which op."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from mlirvec.base.op_table import OpTable

if TYPE_CHECKING:
    from mlirvec.interpreter.core.machine import Site

Evaluator = Callable[..., Any]
"""Takes one argument for each operand group of the op's row: a value, a value or None, or a list of values. An op with
regions or successors gets the frame first. Returns the result if the row has just one, and else a sequence of them."""
Builder = Callable[["Site"], Evaluator]
F = TypeVar("F", bound=Callable[..., Any])

_HOMES = {
    "vector": "io.printing ops.vector.shapes ops.vector.memory ops.vector.compute ops.math ops.shared.control",
    "llvm": "ops.vector.shapes ops.vector.compute",
    "arith": "ops.arith.arithmetic ops.arith.casts",
    "math": "ops.math",
    "index": "ops.arith.arithmetic ops.arith.casts",
    "builtin": "ops.shared.control",
    "func": "ops.shared.control",
    "cf": "ops.shared.control",
    "ub": "ops.shared.control ops.arith.arithmetic",
    "scf": "ops.shared.control",
    "memref": "ops.memref.memory ops.shared.shapes ops.memref.views ops.shared.control",
    "tensor": "ops.tensor ops.shared.shapes ops.arith.casts ops.shared.control",
    "affine": "ops.affine ops.shared.control ops.memref.memory",
    "gpu": "ops.gpu.launch ops.shared.control ops.gpu.collectives ops.gpu.host ops.gpu.printf",
    "amdgpu": "ops.amdgpu.matrix ops.amdgpu.lanes ops.amdgpu.buffers ops.amdgpu.packing ops.gpu.collectives",
    "linalg": "ops.linalg.structured ops.shared.control",
    "spirv": "ops.spirv",
}

BUILDERS: OpTable[Builder] = OpTable("mlirvec.interpreter", _HOMES)


def builds(*names: str) -> Callable[[F], F]:
    """For a function that makes an op's evaluator once, from the op's site."""

    def register(builder: F) -> F:
        for name in names:
            BUILDERS.add(name, builder)
        return builder

    return register


def evaluates(*names: str) -> Callable[[F], F]:
    """For an evaluator that takes the op's site before its other arguments."""

    def register(evaluator: F) -> F:
        builds(*names)(lambda site: partial(evaluator, site))
        return evaluator

    return register
