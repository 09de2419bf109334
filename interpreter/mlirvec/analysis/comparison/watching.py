"""Listeners that note which code the inputs have reached, and which op wrote each byte."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, grid
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.core.storage import Access, Allocation, Observer
from mlirvec.ir.operations import Block, Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, is_integer_or_index
from mlirvec.numerics.lanes import Array, Lanes

Goal = Block | tuple[Operation, bool | None]
"""A block; or a comparison with its outcome, or with None for equal operands."""

_LOOKS_AT_A_COMPARISON = 64


def _is_comparison(op: Operation) -> bool:
    """Of two scalars, for a branch or a choice."""
    return "predicate" in op.properties and [value.type for value in op.results] == [I1] and len(op.uses()) == 2


def blocks_of(ops: Iterable[Operation]) -> list[Block]:
    """Those that a run could be seen to enter. The body of a named `linalg` op, say, only states its formula."""
    running = (Trait.FUNCTION, Trait.LOOP, Trait.BRANCH, Trait.SCOPE, Trait.DEVICE_CODE)
    holders = (op for op in ops if any(map(op.has_trait, running)) and not op.kind.startswith("linalg."))
    return [block for op in holders for region in op.regions for block in region.blocks if block.ops]


def goals_of(ops: Sequence[Operation]) -> set[Goal]:
    return {*blocks_of(ops), *((op, outcome) for op in ops if _is_comparison(op) for outcome in (False, True))}


class Coverage(Listener):
    def __init__(self) -> None:
        self.reached: set[Goal] = set()
        self.gaps: dict[Operation, int] = {}
        """How far apart the integers were that each comparison saw last."""
        self.returned: Operation | None = None
        self.ops_run = 0
        self.spent = 0
        """The steps inside ops that have loops of their own."""

    def wrap_block(self, block: Block, run: Step) -> Step:
        cost = len(block.ops)

        def noted(frame: Frame) -> Any:
            self.reached.add(block)
            self.ops_run += cost
            return run(frame)

        return noted

    def spend(self, op: Operation, steps: int) -> None:
        self.spent += steps

    def _comparing(self, op: Operation, step: Step) -> Step:
        looks, (lhs, rhs), result = 0, (use.value for use in op.uses()), op.results[0]

        def noted(frame: Frame) -> None:
            nonlocal looks
            step(frame)
            outcome, looks = frame[result], looks + 1
            if not isinstance(outcome, Lanes):
                self.reached.update([(op, False), (op, True)])
                return
            self.reached.add((op, bool(outcome.data)))
            if looks < _LOOKS_AT_A_COMPARISON and lhs and is_integer_or_index(lhs.type):
                a, b = frame[lhs], frame[rhs]
                if isinstance(a, Lanes) and isinstance(b, Lanes):
                    self.gaps[op] = int(b.data) - int(a.data)
                    if not self.gaps[op]:
                        self.reached.add((op, None))

        return noted

    def wrap_step(self, op: Operation, step: Step) -> Step:
        def returning(frame: Frame) -> Any:
            self.returned = op
            return step(frame)

        return returning if op.has_trait(Trait.RETURN) else self._comparing(op, step) if _is_comparison(op) else step


class Writers(Observer):
    def __init__(self) -> None:
        self._ops: dict[Allocation, Array] = {}

    def observe(self, access: Access) -> None:
        buffer, allocation = access.buffer, access.buffer.allocation
        if access.data is not None and not allocation.copies and not isinstance(access.addresses, slice):
            if allocation not in self._ops:
                self._ops[allocation] = np.full(len(allocation.marks), None, object)
            width = buffer.data.itemsize
            places = buffer.start + np.asarray(access.addresses)[..., None] * width + np.arange(width)
            self._ops[allocation][places] = allocation.monitor.op

    def forget(self, allocation: Allocation) -> None:
        self._ops.pop(allocation, None)

    def last_at(self, memory: MemRef, lane: int) -> Operation | None:
        """The op that last wrote the lane at this place in row-major order."""
        if (ops := self._ops.get(memory.buffer.allocation)) is None:
            return None
        address = np.ravel(memory.reach(grid(memory.shape), memory.shape, "reads").addresses)[lane]
        op: Operation | None = ops[memory.buffer.start + address * memory.buffer.data.itemsize]
        return op
