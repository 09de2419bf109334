"""Importing this registers every lowering; those of the rarer dialects, when one is first needed."""

from functools import partial
from importlib import import_module

from mlirvec.interpreter import evaluators  # noqa: F401
from mlirvec.lowering import (  # noqa: F401
    affine,
    arith,
    builtins,
    calls,
    control,
    gpu,
    math,
    memref,
    memref_views,
    vector_compute,
    vector_memory,
    vector_shapes,
)
from mlirvec.lowering.site import LOWERINGS, PREPARATIONS, Scope

_RARER = {
    "gpu": ["gpu_collectives"],
    "amdgpu": ["amdgpu_buffers", "amdgpu_lanes", "amdgpu_packing", "matrix"],
    "linalg": ["linalg"],
    "spirv": ["spirv"],
}


def _load(dialect: str) -> None:
    for name in _RARER[dialect]:
        import_module(f"mlirvec.lowering.{name}")


for _dialect in _RARER:
    LOWERINGS.defer(_dialect, partial(_load, _dialect))


@PREPARATIONS.append
def _for_a_whole_wave(scope: Scope) -> None:
    if scope.output.options.wave:
        from mlirvec.lowering.wave import prepare

        prepare(scope)
