"""Which function lowers which op, what it may ask, and the walk over regions that calls it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mlirvec.amdgpu.targets import Target
from mlirvec.base.homed_table import OpTable
from mlirvec.interpreter.core import site as interpreter
from mlirvec.ir.operations import Block, Operation, Region, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FunctionType, Type
from mlirvec.lowering.core.output import Output, Remark
from mlirvec.lowering.core.representation import CannotLower, Rows, regs, scalar
from mlirvec.lowering.llvm.code import Code, Label, Reg, TooLong, i64
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Shape

F = TypeVar("F", bound=Callable[..., Any])

_HOMES = {
    "vector": "ops.shared.calls ops.arith ops.vector.shapes ops.vector.memory ops.math ops.vector.compute ops.shared.control",  # noqa: E501
    "llvm": "ops.vector.shapes ops.vector.compute",
    "arith": "ops.arith",
    "math": "ops.math",
    "index": "ops.arith",
    "builtin": "ops.shared.control",
    "func": "ops.shared.control ops.shared.calls",
    "cf": "ops.shared.control ops.shared.calls",
    "ub": "ops.shared.control ops.arith",
    "scf": "ops.shared.control",
    "memref": "ops.memref.memory ops.memref.views ops.shared.control",
    "affine": "ops.affine ops.shared.control ops.memref.memory",
    "gpu": "ops.gpu.launch ops.shared.control ops.gpu.collectives",
    "amdgpu": "ops.amdgpu.matrix ops.amdgpu.lanes ops.amdgpu.buffers ops.amdgpu.packing ops.gpu.launch",
    "linalg": "ops.linalg ops.shared.control",
    "spirv": "ops.spirv",
}

LOWERINGS: OpTable[Callable[..., Any]] = OpTable("mlirvec.lowering", _HOMES)
"""Each takes the op's site, then one argument for each operand group, as an evaluator does: `Rows`, a `View`, None or a
list. It returns the result if the row has just one, and else a sequence; a `Reg` will do for a value of one row. A
terminator returns what it passes out of its region, or None if it has left the block in another way."""


def lowers(*names: str) -> Callable[[F], F]:
    def register(lowering: F) -> F:
        for name in names:
            LOWERINGS.add(name, lowering)
        return lowering

    return register


class Scope:
    """One function while it is lowered."""

    def __init__(self, output: Output, function: Operation, signature: FunctionType) -> None:
        self.output = output
        self.signature = signature
        """A preparation may change its types."""
        self.function = function
        self.code = Code()
        self.values: dict[Value | None, Any] = {}
        self.labels: dict[Block | None, Label] = {}
        self.replacements: dict[Operation, Callable[[Site], None]] = {}
        """Ops that are lowered in another way than their kind. Such a function sets their `values` itself."""
        self.handed_down: dict[Operation | None, Any] = {}
        """What an op tells those in its region: a mask, or the indices of its loops."""
        self.subprogram = output.subprogram(function)

    def locate(self, op: Operation) -> None:
        self.code.location = self.output.location(op, self.subprogram)

    def lower_op(self, op: Operation) -> Any:
        self.locate(op)
        try:
            if op in self.replacements:
                return self.replacements[op](Site(op, self))
            return self._lower_by_kind(op)
        except TooLong:
            refusal = CannotLower(f"the function passes {Code.MOST_INSTRUCTIONS:,} LLVM instructions here, the limit")
            refusal.op = op
            raise refusal from None
        except Fault as fault:
            fault.op = fault.op or op
            raise

    def _lower_by_kind(self, op: Operation) -> Any:
        row = op.row
        if op.has_trait(Trait.HOST):
            Site(op, self).require_gpu()
            raise CannotLower(f"{op.name} is host code, which a GPU does not run")
        if row and not op.broken:
            self.output.types.slots([value.type for value in op.results])
        if not row or op.kind not in LOWERINGS:
            raise CannotLower(f"{op.name} cannot be lowered")
        if op.broken or any(use.value not in self.values or use.value.type != use.type for use in op.uses()):  # type: ignore[union-attr]
            raise CannotLower(f"{op.name} cannot be lowered as it is written")
        arguments: list[Any] = []
        for group in row.operands:
            values = [self.values[use.value] for use in op.operands[group.name]]
            arguments.append(values if group.arity == "*" else values[0] if values else None)
        outcome = LOWERINGS[op.kind](Site(op, self), *arguments)
        if row.terminator:
            return outcome
        results = [outcome] if [group.arity for group in row.results] == [""] else outcome or ()
        for value, result in zip(op.results, results, strict=True):
            is_bare = isinstance(result, Reg)
            self.values[value] = Rows(self.output.types.shape(value.type), [result]) if is_bare else result
        return None

    def _lower_block(self, block: Block, arguments: Sequence[Any]) -> Sequence[Any] | None:
        self.values.update(zip(block.arguments, arguments, strict=True))
        outcome = None
        for op in block.ops:
            outcome = self.lower_op(op)
        return outcome if block.terminator else ()

    def lower_region(self, region: Region, arguments: Sequence[Any], yielded: Sequence[Type] = ()) -> Sequence[Any]:
        """Gives what its terminator passes on. Only a region that may have several blocks needs their types."""
        code, types = self.code, self.output.types
        entry, *others = _in_order_of_dominance(region)
        for block in others:
            self.labels[block] = code.label(types.slots([value.type for value in block.arguments]))
        outcome = self._lower_block(entry, arguments)
        if not others and outcome is not None:
            return outcome
        end = code.label(types.slots(yielded))
        for block in [entry, *others]:
            if block is not entry:
                passed = types.assemble(code, code.begin(self.labels[block]), [value.type for value in block.arguments])
                outcome = self._lower_block(block, passed)
            if outcome is not None:
                code.jump(end, types.flatten(outcome, yielded))
        return types.assemble(code, code.begin(end), yielded)


def _in_order_of_dominance(region: Region) -> list[Block]:
    """The blocks that can be reached, each after one that leads to it, and so after all that dominate it."""
    order = [region.blocks[0]]
    seen = set(order)
    for block in order:
        for successor in block.ops[-1].successors if block.ops else ():
            if successor.block and successor.block not in seen:
                seen.add(successor.block)
                order.append(successor.block)
    return order


class Site:
    """An op in a function that is being lowered."""

    __slots__ = ("code", "op", "output", "scope", "types")

    def __init__(self, op: Operation, scope: Scope) -> None:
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
        """For an op that only a GPU has."""
        return self.require_gpu()

    @property
    def interpreted(self) -> interpreter.Site:
        return interpreter.Site(self.op, self.output.machine)

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in self.op.results]

    def shape(self, group: str = "result") -> Shape:
        """Of a vector, at this vscale."""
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
