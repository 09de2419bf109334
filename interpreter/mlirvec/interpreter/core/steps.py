"""The closures that ops and blocks become, and the listeners that may wrap them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mlirvec.ir.operations import Block, Operation, Value

Frame = dict[Value | None, Any]
"""The values of one call."""
Step = Callable[[Frame], Any]


@dataclass(frozen=True, slots=True)
class Jump:
    """What a branch gives instead of results."""

    block: Block
    arguments: Sequence[Any]


class Listener:
    """Watches or changes a run by wrapping its closures, so that a run without one pays nothing."""

    def wrap_step(self, op: Operation, step: Step) -> Step:
        return step

    def wrap_block(self, block: Block, run: Step) -> Step:
        """The block's arguments are in the frame when `run` starts."""
        return run

    def spend(self, op: Operation, steps: int) -> None:
        """An op with a loop of its own has done that much more work."""
