"""Counts the ops that a run takes, and lets another thread hold it up or cancel it."""

from collections.abc import Callable
from typing import Any

from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.ir.operations import Block, Operation
from mlirvec.numerics.faults import LimitReached

_STEPS_BETWEEN_REPORTS = 20_000
# So that a step takes about as long in a launch as outside.
_STEPS_OF_AN_OP, _THREADS_FOR_A_STEP = 10, 32


class Budget(Listener):
    sees_each_op = False

    def __init__(self, limit: int, on_progress: Callable[[int, Operation], None] | None = None) -> None:
        """A limit of 0 is none. `on_progress` gets the count so far, and the op whose region is running."""
        self._limit = limit
        self._on_progress = on_progress
        self._steps = 0
        self._next_check = 0

    def wrap_block(self, block: Block, run: Step) -> Step:
        cost = len(block.ops) or 1

        def counted(frame: Frame) -> Any:
            self._steps += cost
            if self._steps > self._next_check:
                self._check(block.region.op)
            return run(frame)

        def counted_by_threads(frame: Frame) -> Any:
            threads = len(self.machine.threads or ())
            self.spend(block.region.op, cost * min(threads, _STEPS_OF_AN_OP + threads // _THREADS_FOR_A_STEP))
            return run(frame)

        return counted_by_threads if self.machine.threads else counted

    def spend(self, op: Operation, steps: int) -> None:
        self._steps += steps
        if self._steps > self._next_check:
            self._check(op)

    def _check(self, op: Operation) -> None:
        if self._limit and self._steps > self._limit:
            fault = LimitReached(f"the run has taken {self._limit:,} steps, which is the limit; --max-steps raises it")
            fault.op = op
            raise fault
        self._next_check = min(
            self._steps + _STEPS_BETWEEN_REPORTS, self._limit or self._steps + _STEPS_BETWEEN_REPORTS
        )
        if self._on_progress:
            self._on_progress(self._steps, op)


class Checkpoints(Listener):
    """Calls a function before each op. It may wait, or raise to cancel the run."""

    sees_each_op = False

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._checkpoint = checkpoint

    def wrap_step(self, op: Operation, step: Step) -> Step:
        def checked(frame: Frame) -> Any:
            self._checkpoint()
            return step(frame)

        return checked

    def spend(self, op: Operation, steps: int) -> None:
        self._checkpoint()
