"""The state of one function while it is lowered, and the walk over its regions."""

from collections.abc import Callable, Sequence
from typing import Any

from mlirvec.ir.operations import Block, Operation, Region, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FunctionType, Type
from mlirvec.lowering.core.output import Output
from mlirvec.lowering.core.registry import LOWERINGS
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Code, Label, Reg, TooLong
from mlirvec.numerics.faults import Fault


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
        self.replacements: dict[Operation, Callable[[CodeSite], None]] = {}
        """Ops that are lowered in another way than their kind. Such a function sets their `values` itself."""
        self.handed_down: dict[Operation | None, Any] = {}
        """What an op tells those in its region: a mask, the indices of its loops, or the arguments of a dispatch."""
        self.subprogram = output.subprogram(function)

    def locate(self, op: Operation) -> None:
        self.code.location = self.output.location(op, self.subprogram)

    def lower_op(self, op: Operation) -> Any:
        self.locate(op)
        try:
            if op in self.replacements:
                return self.replacements[op](CodeSite(op, self))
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
            CodeSite(op, self).require_gpu()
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
        outcome = LOWERINGS[op.kind](CodeSite(op, self), *arguments)
        if row.terminator:
            return outcome
        results = [outcome] if row.has_one_result else outcome or ()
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
