"""Turns regions into closures, once, and runs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mlirvec.interpreter.core.binding import step_of
from mlirvec.interpreter.core.heap import Heap
from mlirvec.interpreter.core.memory import Allocation, MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Jump, Listener, Step
from mlirvec.ir.operations import Block, Operation, Region, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.numerics.faults import Fault, Interrupted, LimitReached
from mlirvec.numerics.lanes import Lanes, Shape

if TYPE_CHECKING:
    from mlirvec.interpreter.launch.threads import Thread

_LANES_FOR_A_STEP = 1000
_FROM_OUTSIDE = (KeyboardInterrupt, MemoryError, RecursionError)


@dataclass(frozen=True, slots=True)
class ThreadState:
    """The part of a machine that each thread of a launch has to itself."""

    thread: "Thread | None"
    depth: int
    scopes: list[list[Allocation]]
    iteration_points: dict[Operation | None, Shape]


class Machine:
    def __init__(
        self, chunk: Chunk, settings: RunSettings, write: Callable[[str], object], listeners: Sequence[Listener] = ()
    ) -> None:
        self.chunk = chunk
        self.settings = settings
        self.write = write
        self.heap = Heap(settings.max_memory)
        self.globals: dict[Operation, MemRef] = {}
        self.masks: dict[Operation | None, Lanes] = {}
        """The mask of each `vector.mask` that is running."""
        self.shared_outputs: dict[Value | None, Lanes] = {}
        """What the terminator of an `scf.forall` has made of each shared tensor."""
        self.iteration_points: dict[Operation | None, Shape] = {}
        """Where each structured op of `linalg` is in its loops."""
        self.depth = 0
        """Of calls."""
        self.thread: Thread | None = None
        """The thread of a launch that is running."""
        self._listeners = listeners
        self._blocks: dict[Block, Step] = {}

    def run(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        with np.errstate(all="ignore"):
            try:
                return self.call(function, arguments)
            except _FROM_OUTSIDE as error:
                raise _as_fault(error, function) from None

    def call(self, function: Operation, arguments: Sequence[Any], caller: Operation | None = None) -> Sequence[Any]:
        if self.depth >= self.settings.max_depth:
            raise LimitReached(f"calls are nested {self.depth} deep, which is the limit; --max-depth raises it")
        self.depth += 1
        try:
            with self.heap.allocation_scope():
                return self.run_region(function.regions[0], {}, arguments, caller)
        finally:
            self.depth -= 1

    def run_region(
        self, region: Region, frame: Frame, arguments: Sequence[Any] = (), caller: Operation | None = None
    ) -> Sequence[Any]:
        """Gives the values that its terminator passes on."""
        if trail := self.thread and self.thread.trail:
            trail.enter(caller or region.op)
        outcome = self.run_block(region.blocks[0], frame, arguments)
        while isinstance(outcome, Jump):
            if trail:
                trail.jump()
            outcome = self.run_block(outcome.block, frame, outcome.arguments)
        if trail:
            trail.leave()
        return outcome or ()

    def swap_context(self, context: ThreadState) -> ThreadState:
        """Gives the one that it replaces."""
        before = ThreadState(self.thread, self.depth, self.heap.scopes, self.iteration_points)
        self.thread, self.depth = context.thread, context.depth
        self.heap.scopes, self.iteration_points = context.scopes, context.iteration_points
        return before

    def run_block(self, block: Block, frame: Frame, arguments: Sequence[Any]) -> Any:
        frame.update(zip(block.arguments, arguments, strict=True))
        try:
            if (run := self._blocks.get(block)) is None:
                run = self._blocks[block] = self._compile_block(block)
            return run(frame)
        except _FROM_OUTSIDE as error:
            raise _as_fault(error, block.ops[0] if block.ops else block.region.op) from None

    def _compile_block(self, block: Block) -> Step:
        steps = [(op, self._compile(op)) for op in block.ops]

        def run(frame: Frame) -> Any:
            op = outcome = None
            try:
                for op, step in steps:  # noqa: B007
                    outcome = step(frame)
            except Fault as fault:
                fault.op = fault.op or op
                raise
            except _FROM_OUTSIDE as error:
                raise _as_fault(error, op) from None
            return outcome

        wrapped: Step = run
        for listener in self._listeners:
            wrapped = listener.wrap_block(block, wrapped)
        return wrapped

    def _compile(self, op: Operation) -> Step:
        step = step_of(Site(op, self))
        for listener in self._listeners:
            step = listener.wrap_step(op, step)
        return step

    def spend(self, op: Operation, lanes: int) -> None:
        """For each round of a loop inside an evaluator, so that the run can be limited and cancelled there."""
        for listener in self._listeners:
            listener.spend(op, 1 + lanes // _LANES_FOR_A_STEP)


def _as_fault(error: BaseException, op: Operation | None) -> Fault:
    fault: Fault = Interrupted("interrupted while this was running")
    if not isinstance(error, KeyboardInterrupt):
        fault = LimitReached("the machine ran out of " + ("memory" if isinstance(error, MemoryError) else "stack"))
    fault.op = op
    return fault
