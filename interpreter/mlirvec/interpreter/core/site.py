"""An op on a machine."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mlirvec.ir.operations import Operation
from mlirvec.ir.types import DialectType, ShapedType, Type, VectorType
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Lanes, Shape

if TYPE_CHECKING:
    from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.steps import Frame


class Site:
    """An op on a machine: what its evaluator may ask."""

    __slots__ = ("machine", "op")

    def __init__(self, op: Operation, machine: "Machine") -> None:
        self.op = op
        self.machine = machine

    def __getitem__(self, name: str) -> Any:
        return self.op.properties[name]

    def shape(self, of: str | Type = "result", dynamic: Sequence[int] = ()) -> Shape:
        """Of a group or a type at run time, with `dynamic` for each `?`. That of a vector element is not included."""
        type_ = self.op.type(of) if isinstance(of, str) else of
        type_ = (isinstance(type_, DialectType) and type_.plain) or type_
        if isinstance(type_, VectorType):
            return self.machine.heap.check_size(self.scaled(type_))
        if not isinstance(type_, ShapedType):
            return ()
        if type_.shape.count(None) > len(dynamic):
            raise CannotRun(f"elements of type {type_} cannot be evaluated")
        remaining = iter(dynamic)
        return tuple(next(remaining) if size is None else size for size in type_.shape)

    def scaled(self, vector: VectorType) -> Shape:
        return tuple(size * self.machine.settings.vscale if scalable else size for size, scalable in vector.dimensions)

    def element_shape(self, group: str = "result") -> Shape:
        return self.shape(self.op.shaped(group).element)

    def enclosing_mask(self) -> Lanes | None:
        return self.machine.masks.get(self.op.parent)

    def run(self, frame: Frame, arguments: Sequence[Any] = (), field: str = "body") -> Sequence[Any]:
        region = self.op.region(field)
        return self.machine.run_region(region, frame, arguments) if region else ()
