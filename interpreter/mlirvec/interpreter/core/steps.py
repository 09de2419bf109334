"""The closures that ops and blocks become, and the listeners that may wrap them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mlirvec.ir.operations import Block, Operation, Value

if TYPE_CHECKING:
    from mlirvec.interpreter.core.machine import Machine

Frame = dict[Value | None, Any]
"""The values of one call."""
Step = Callable[[Frame], Any]


@dataclass(eq=False, slots=True)
class Jump:
    """What a branch gives instead of results."""

    block: Block
    arguments: Sequence[Any]

    def follow(self, machine: "Machine", frame: Frame) -> Any:
        """Gives the next jump, or what leaves the region."""
        return machine.run_block(self.block, frame, self.arguments)


class Listener:
    """Watches or changes a run by wrapping its closures, so that a run without one pays nothing.

    A block is wrapped once for each variant in which it runs. In a launch, `machine.threads` says who runs it.
    """

    sees_each_op = True
    """Whether it must see every run of an op. If none must, the body of a structured op may run once, on arrays."""

    def attach(self, machine: "Machine") -> None:
        self.machine = machine

    def replace_step(self, op: Operation) -> Step | None:
        """What to run in place of the op. No listener wraps that."""
        return None

    def wrap_step(self, op: Operation, step: Step) -> Step:
        return step

    def wrap_block(self, block: Block, run: Step) -> Step:
        """The block's arguments are in the frame when `run` starts."""
        return run

    def wrap_launch(self, run: Callable[[], None]) -> Callable[[], None]:
        """`run` runs all blocks of a launch."""
        return run

    def pass_barrier(self, op: Operation, fenced: Collection[str]) -> None:
        """The running threads, which are whole blocks, have passed one. It fences `workgroup` or `global` memory."""

    def spend(self, op: Operation, steps: int) -> None:
        """An op with a loop of its own has done that much more work."""
