"""Importing this registers every evaluator."""

from mlirvec.interpreter import (  # noqa: F401
    affine,
    arith,
    casts,
    control,
    linalg,
    math,
    memref,
    memref_views,
    printing,
    shapes,
    tensor,
    vector_compute,
    vector_memory,
    vector_shapes,
)
