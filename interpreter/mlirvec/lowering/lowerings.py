"""Importing this registers every lowering."""

from mlirvec.interpreter import evaluators  # noqa: F401
from mlirvec.lowering import (  # noqa: F401
    affine,
    amdgpu_buffers,
    amdgpu_lanes,
    amdgpu_packing,
    arith,
    builtins,
    calls,
    control,
    gpu,
    gpu_collectives,
    linalg,
    math,
    matrix,
    memref,
    memref_views,
    vector_compute,
    vector_memory,
    vector_shapes,
    wave,
)
