"""Lets a program change its `vscale` while it runs, as Arm's tests do."""

from collections.abc import Callable
from dataclasses import replace

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Step
from mlirvec.ir.types import MemRefType, TensorType, Type, VectorType
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes

SETTERS = ("setArmVLBits", "setArmSVLBits")
_UNIT_BITS = 128


def set_vector_length(site: Site, bits: int) -> None:
    if bits not in (128, 256, 512, 1024, 2048):
        raise UndefinedBehaviour(f"a vector length is 128, 256, 512, 1024 or 2048 bits, not {bits}")
    if site.machine.threads:
        raise CannotRun("the vector length cannot be set inside a launch")
    site.machine.settings = replace(site.machine.settings, vscale=bits // _UNIT_BITS)


def _scalable_part(type_: Type) -> VectorType | None:
    vector = type_.element if isinstance(type_, MemRefType | TensorType) else type_
    return vector if isinstance(vector, VectorType) and vector.is_scalable else None


def for_each_length(site: Site, bind: Callable[[Site], Step]) -> Step:
    """A closure holds the sizes of scalable vectors, so the op gets one for each `vscale` at which it runs."""
    steps: dict[int, Step] = {}
    scalable = [(use, vector) for use in site.op.uses() if (vector := _scalable_part(use.type))]

    def step(frame: Frame) -> object:
        for use, vector in scalable:
            if isinstance(value := frame.get(use.value), Lanes | MemRef):
                shape = value.element_shape if isinstance(value, MemRef) else value.shape[-vector.rank :]
                if shape != site.scaled(vector):
                    raise UndefinedBehaviour(f"{use} was made before the vector length changed")
        if (vscale := site.machine.settings.vscale) not in steps:
            steps[vscale] = bind(site)
        return steps[vscale](frame)

    return step
