"""Importing this registers every evaluator; those of the rarer dialects, when one is first needed."""

from functools import partial
from importlib import import_module

from mlirvec.interpreter import (  # noqa: F401
    affine,
    arith,
    casts,
    control,
    math,
    memref,
    memref_views,
    printing,
    shapes,
    vector_compute,
    vector_memory,
    vector_shapes,
)
from mlirvec.interpreter.registry import BUILDERS

for _dialect in ("gpu", "amdgpu", "linalg", "spirv", "tensor"):
    BUILDERS.defer(_dialect, partial(import_module, f"mlirvec.interpreter.{_dialect.removeprefix('amd')}"))
