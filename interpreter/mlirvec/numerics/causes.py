"""Where poison came from."""

from dataclasses import dataclass
from typing import Literal, Self

from mlirvec.ir.operations import Operation


@dataclass(frozen=True, slots=True, eq=False)
class Cause:
    """A run has one for each kind and op, so that causes compare by identity."""

    kind: Literal["made", "unwritten", "untraced"]
    """The op made the poison, or read memory that nobody had written, or took it from one of several operands."""
    op: Operation | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def text(self) -> str:
        if self.op is None:
            return {"made": "this op", "unwritten": "memory that nobody has written", "untraced": "an argument"}[
                self.kind
            ]
        if self.kind == "unwritten":
            return f"this {self.op.name}, which read memory that nobody had written"
        return f"this {self.op.name}" if self.kind == "made" else f"one of the operands of this {self.op.name}"


# Arithmetic knows no op, so it gives these, and the machine puts in the op that is running.
MADE, UNTRACED = Cause("made"), Cause("untraced")
