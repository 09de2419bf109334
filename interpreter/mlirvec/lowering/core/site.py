"""What the lowering of an op may ask about that op, and where it writes its code."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mlirvec.amdgpu.targets import Target
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.operations import Operation, Region
from mlirvec.ir.types import Type
from mlirvec.lowering.core.output import Remark
from mlirvec.lowering.core.representation import CannotLower, Rows, regs, scalar
from mlirvec.lowering.llvm.code import Reg, i64
from mlirvec.numerics.lanes import Shape

if TYPE_CHECKING:
    from mlirvec.lowering.core.scope import Scope


class CodeSite:
    """An op in a function that is being lowered."""

    __slots__ = ("code", "op", "output", "scope", "types")

    def __init__(self, op: Operation, scope: "Scope") -> None:
        self.op = op
        self.scope = scope
        self.code = scope.code
        self.output = scope.output
        self.types = scope.output.types

    def __getitem__(self, name: str) -> Any:
        return self.op.properties[name]

    @property
    def on_host(self) -> bool:
        return self.output.options.target is None

    def require_gpu(self) -> Target:
        if self.output.options.target is None:
            raise CannotLower(f"{self.op.name} needs a GPU, so only the numpy engine runs it")
        return self.output.options.target

    @property
    def target(self) -> Target:
        """The GPU, for an op that the host cannot run."""
        return self.require_gpu()

    @property
    def interpreted(self) -> Site:
        return Site(self.op, self.output.machine)

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in self.op.results]

    def shape(self, group: str = "result") -> Shape:
        """The shape of a group's vector at this vscale."""
        return self.types.shape(self.op.type(group))

    def poison(self, group: str = "result") -> Rows:
        return self.types.poison(self.op.type(group))

    def note(self, message: str) -> None:
        """Tells the user something about the code of this op."""
        if (remark := Remark(self.op, message)) not in self.output.notes:
            self.output.notes.append(remark)

    def enclosing_mask(self) -> Rows | None:
        parent = self.op.parent
        return self.scope.handed_down[parent] if parent and parent.kind == "vector.mask" else None

    def mixed(self, name: str, operands: Sequence[Rows]) -> list[Reg]:
        """A list of constants, with the operands in their places."""
        remaining = iter(regs(operands))
        return [next(remaining) if entry is None else i64(entry) for entry in self.op.constants(name)]

    def inline(
        self, region: Region | str = "body", arguments: Sequence[Any] = (), yielded: Sequence[Type] = ()
    ) -> Sequence[Any]:
        """Lowers a region here. A `Reg` will do for a scalar argument."""
        found = self.op.region(region) if isinstance(region, str) else region
        values = [scalar(value) if isinstance(value, Reg) else value for value in arguments]
        outcome = self.scope.lower_region(found, values, yielded) if found else ()
        self.scope.locate(self.op)
        return outcome
