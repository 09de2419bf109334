"""Evaluators of `ub`."""

from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.core.registry import Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.storage import Buffer
from mlirvec.ir.types import MemRefType, TensorType
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import all_poison


@evaluates("ub.unreachable")
def _unreachable(site: Site) -> None:
    raise UndefinedBehaviour("the run reached ub.unreachable")


@builds("ub.poison")
def _poison(site: Site) -> Evaluator:
    type_ = site.op.type("result")
    if isinstance(type_, MemRefType):
        shape = tuple(size or 0 for size in type_.shape)
        buffer = Buffer.unmanaged("poison", 0, format_of(type_).dtype)
        buffer.allocation.ended = True
        memory = MemRef(buffer, 0, shape, row_major_strides(shape), site.element_shape())
        return lambda: memory
    if isinstance(type_, TensorType) and not type_.is_static:
        raise CannotRun(f"poison of type {type_} has no shape")
    value = all_poison(site.machine.heap.check_size(site.shape()), format_of(type_).dtype)
    return lambda: value
