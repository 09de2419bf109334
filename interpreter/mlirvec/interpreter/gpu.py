"""Importing this registers the evaluators of `gpu` and `amdgpu`."""

from mlirvec.interpreter import (  # noqa: F401
    amdgpu_buffers,
    amdgpu_lanes,
    amdgpu_matrix,
    amdgpu_packing,
    gpu_collectives,
    gpu_host,
    gpu_launch,
    gpu_printf,
)
