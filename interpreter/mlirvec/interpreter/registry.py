"""Which function evaluates which op."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from mlirvec.ir.op_table import OpTable

if TYPE_CHECKING:
    from mlirvec.interpreter.machine import Site

Evaluator = Callable[..., Any]
"""Takes one argument for each operand group of the op's row: a value, a value or None, or a list of values. An op with
regions or successors gets the frame first. Returns the result if the row has just one, and else a sequence of them."""
Builder = Callable[["Site"], Evaluator]
F = TypeVar("F", bound=Callable[..., Any])

_HOMES = {
    "vector": "printing vector_shapes vector_memory vector_compute math control",
    "llvm": "vector_shapes vector_compute",
    "arith": "arith casts",
    "math": "math",
    "index": "arith casts",
    "builtin": "control",
    "func": "control",
    "cf": "control",
    "ub": "control arith",
    "scf": "control",
    "memref": "memref shapes memref_views control",
    "tensor": "tensor shapes casts control",
    "affine": "affine control memref",
    "gpu": "gpu_launch control gpu_collectives gpu_host gpu_printf",
    "amdgpu": "amdgpu_matrix amdgpu_lanes amdgpu_buffers amdgpu_packing gpu_collectives",
    "linalg": "linalg control",
    "spirv": "spirv",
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
