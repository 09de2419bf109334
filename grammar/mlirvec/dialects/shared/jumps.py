"""What the jumps between blocks of several dialects have in common."""

from collections.abc import Sequence

from mlirvec.base.wording import count
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Note, Violation
from mlirvec.ir.operations import Operation, Use


def branch_arguments(op: Operation) -> list[Sequence[Use]]:
    """The values that a jump passes to each of its successors."""
    if "case" not in op.operands:
        return [uses for name, uses in op.operands.items() if name != "condition"]
    remaining = iter(op.operands["case"])
    return [op.operands["default"], *([next(remaining) for _ in range(size)] for size in op["case_operand_segments"])]


def verify_branch(op: Operation) -> None:
    passed = branch_arguments(op)
    if len(passed) != len(op.successors):
        raise Violation("branch-target", f"{op.name} needs {count(len(passed), 'successor')}, not {len(op.successors)}")
    for successor, uses in zip(op.successors, passed, strict=True):
        if block := successor.block:
            types = [argument.type for argument in block.arguments]
            check_passed(
                uses, types, "branch-arguments", block.label, successor.span, Note("the block is here", block.span)
            )


def verify_cond_br(op: Operation) -> None:
    weights = op["branch_weights"]
    if weights and (len(weights) != 2 or not any(weights)):
        raise Violation("list-length", "there must be two weights, and not both zero", "branch_weights")


def verify_switch(op: Operation) -> None:
    segments = op["case_operand_segments"]
    if (
        len(segments) != len(op["case_values"])
        or sum(segments) != len(op.operands["case"])
        or min(segments, default=0) < 0
    ):
        raise Violation("list-length", "each case needs a value, a block and a count of its operands", "case_values")
