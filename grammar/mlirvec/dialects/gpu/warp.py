"""The op that deals a region's vectors out over the threads of a warp."""

from collections.abc import Sequence

from mlirvec.base.wording import count
from mlirvec.dialects.shared.checks import results_of
from mlirvec.ir.diagnostics import Diagnostic, Edit, Violation
from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Property, Row
from mlirvec.ir.schema.spellings import OpText, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import UNKNOWN, Type, VectorType
from mlirvec.syntax.source import Span


def _check_distribution(op: Operation, whole: Type, share: Type, at: Span) -> None:
    if whole == share or UNKNOWN in (whole, share):
        return
    if isinstance(whole, VectorType) and isinstance(share, VectorType) and whole.rank == share.rank:
        divides = all(size % part == 0 for size, part in zip(whole.shape, share.shape, strict=True))
        if divides and whole.element == share.element and whole.lanes == share.lanes * op["warp_size"]:
            return
    raise Violation("warp-distribution", f"{op['warp_size']} lanes with {share} each do not make up {whole}", at)


def _verify_warp(op: Operation) -> None:
    block = op.regions[0].blocks[0]
    yielded = block.terminator.uses() if block.terminator else []
    if block.ops and (block.ops[-1].broken or not block.ops[-1].row):
        return
    _check_shares(op, "argument", block.arguments, op.types["operands"])
    _check_shares(op, "result", yielded, results_of(op))


def _check_shares(op: Operation, noun: str, inside: Sequence[Value | Use], outside: Sequence[Type]) -> None:
    if len(inside) != len(outside):
        message = f"the op has {count(len(outside), noun)}, but its region has {len(inside)}"
        raise Violation("warp-distribution", message)
    for whole, share in zip(inside, outside, strict=True):
        _check_distribution(op, whole.type, share, whole.span)


def _old_warp(op: Operation, text: OpText) -> Diagnostic | None:
    last = op.regions[0].blocks[0].terminator
    stale = [(op, op.kind)] * (op.name != op.kind) + (
        [(last, "gpu.yield")] if last and last.kind == "vector.yield" else []
    )
    fix = [Edit(each.name_span, f'"{name}"' if each.generic else name) for each, name in stale]
    return (
        old(20, "warp execution in the vector dialect", "it is in gpu now", stale[0][0].name_span, fix) if fix else None
    )


ROWS = [
    Row(
        "gpu.warp_execute_on_lane_0",
        "Runs its region on lane 0 with whole vectors, of which each lane has a"
        " share outside.",
        "lane: index, operands*: any -> results*: any", "results",
        [Property("warp_size", decoders.integer, field="size")], verify_in_context=_verify_warp,
        bodies=[Body(arguments=None, terminators=("gpu.yield", "vector.yield"), implicit_terminator=True)],
        aliases=("vector.warp_execute_on_lane_0",), spellings=[_old_warp], traits=Trait.CROSS_THREAD,
    ),
]  # fmt: skip
