"""Checks an op's regions against its row: blocks, their arguments, and terminators."""

from collections.abc import Sequence

from mlirvec.base.wording import count, joined
from mlirvec.ir.diagnostics import Note, Violation
from mlirvec.ir.operations import Block, Operation, Region, Use
from mlirvec.ir.schema.rows import Body, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import UNKNOWN, Type
from mlirvec.syntax.source import Span

EXCERPT = "excerpt"
"""The property of an implicit module that says whether a pass printed its ops without their real one."""


def body_of(region: Region) -> Body | None:
    row = region.op.row
    for body in row.bodies if row else ():
        if body.field == region.field:
            return body
    return None


def _opening(region: Region) -> Span:
    return region.span[0], region.span[0] + 1


def type_regions(op: Operation, row: Row) -> None:
    """Names each region after its role, and gives the arguments that the header declares their types."""
    if op.generic:
        fields = [body.field for body in row.bodies]
        repeats = bool(fields) and row.bodies[-1].arity == "*"
        if len(op.regions) < len(fields) - repeats or (len(op.regions) > len(fields) and not repeats):
            raise Violation("region-count", f"{op.name} has {count(len(fields), 'region')}, not {len(op.regions)}")
        for position, region in enumerate(op.regions):
            region.field = fields[min(position, len(fields) - 1)]
    for region in op.regions:
        body = body_of(region)
        assert body, f"{op.name} has no region {region.field}"
        if not region.blocks and (op.generic or not body.implicit_terminator) and body.terminators != ():
            if body.arity == "?" and (op.generic or body.terminators is not None):
                continue
            raise Violation("missing-terminator", f"this region of {op.name} cannot be empty", _opening(region))
        if not region.blocks:
            region.blocks.append(Block(region, "", _opening(region)))
        if body.single_block and len(region.blocks) > 1:
            raise Violation("block-count", f"a region of {op.name} has only one block", region.blocks[1].span)
        if body.arguments:
            _type_arguments(op, region.blocks[0], body.arguments(op))


def _type_arguments(op: Operation, block: Block, types: Sequence[Type]) -> None:
    if len(block.arguments) != len(types):
        message = (
            f"this region of {op.name} takes {count(len(types), 'argument')} ({joined(types)}), not"
            f" {len(block.arguments)}"
        )
        raise Violation("region-arguments", message, block.arguments[-1].span if block.arguments else block.span)
    for value, type_ in zip(block.arguments, types, strict=True):
        if value.type not in (type_, UNKNOWN):
            raise Violation(
                "region-arguments", f"{op.name} passes {type_} to {value.name}, not {value.type}", value.span
            )
        value.type = type_


def check_passed(uses: Sequence[Use], types: Sequence[Type], code: str, receiver: str, at: Span, *notes: Note) -> None:
    """Holds the values that a terminator or a call passes against what the other side takes."""
    if len(uses) != len(types):
        listed = f" ({joined(types)})" if types else ""
        raise Violation(
            code, f"{receiver} takes {count(len(types), 'value')}{listed}, but gets {len(uses)}", at, *notes
        )
    for use, type_ in zip(uses, types, strict=True):
        if use.type != type_ and type_ != UNKNOWN:
            raise Violation(code, f"{use} is {use.type}, but {receiver} takes {type_} here", use.span, *notes)


def _is_printed_alone(op: Operation, parent: Operation) -> bool:
    return op.has_trait(Trait.FUNCTION) and bool(parent.properties.get(EXCERPT))


def check_placement(op: Operation, row: Row) -> None:
    """That the op stands where it may and, if it ends a region, passes on the right values."""
    block, parent = op.block, op.parent
    assert block and parent
    if row.terminator and block.ops[-1] is not op and not block.ops[-1].broken:
        following = block.ops[block.ops.index(op) + 1]
        if not following.broken:
            note = Note("this comes after it", following.name_span)
            raise Violation("misplaced-op", f"{op.name} must be the last op of its block", None, note)
    if not parent.row:
        return
    if row.parents and parent.row.name not in row.parents and not _is_printed_alone(op, parent):
        where = f"in {parent.name}" if parent.block else "at the top level"
        raise Violation("misplaced-op", f"{op.name} belongs directly in {' or '.join(row.parents)}, not {where}")
    if not row.terminator or not (body := body_of(block.region)) or parent.broken:
        return
    if body.terminators and row.name not in body.terminators:
        raise Violation(
            "wrong-terminator", f"this region of {parent.name} ends with {body.terminators[0]}, not {op.name}"
        )
    if body.yields and not op.successors and (body.terminators or parent.row.name in row.parents):
        _check_yield(op, parent, body.yields(parent))


def _passed(terminator: Operation) -> list[Use]:
    assert terminator.row
    return terminator.operands[terminator.row.operands[-1].name]


def _check_yield(op: Operation, parent: Operation, expected: Sequence[Type]) -> None:
    types = [use.type for use in _passed(op)]
    if types == list(expected):
        return
    if op.kind == "scf.yield" and not parent.has("init"):
        # If all ways out agree and nothing else bears out the result types, those are what is wrong.
        exits = [other for other in parent.children() if other.kind == op.kind]
        if parent.annotation and all(not other.broken and [u.type for u in _passed(other)] == types for other in exits):
            if op is not exits[0]:
                return
            message = f"this {parent.name} yields {joined(types) or 'nothing'}, not {joined(expected) or 'nothing'}"
            raise Violation("yield-mismatch", message, parent.annotation, Note("it does so here", op.name_span))
    notes = [Note(f"the {parent.name} is here", parent.name_span)]
    if len(types) > len(expected) and parent.has_trait(Trait.FUNCTION) and UNKNOWN not in types:
        notes.append(Note(f"to return what it gets, declare the result as -> ({joined(types)})"))
    check_passed(_passed(op), expected, "yield-mismatch", f"the enclosing {parent.name}", op.name_span, *notes)


def check_block_ends(op: Operation) -> None:
    for region in op.regions:
        body = body_of(region)
        if not body or body.terminators == ():
            continue
        for block in region.blocks:
            # A foreign or broken op may be a terminator; a misplaced one has its own error.
            if block.ops and (not (last := block.ops[-1].row) or last.terminator):
                continue
            if any(each.row and each.row.terminator for each in block.ops):
                continue
            needed = body.yields(op) if body.yields else ()
            if body.implicit_terminator and not op.generic and not needed:
                continue
            name = body.terminators[0] if body.terminators else "a terminator, such as a return or a branch"
            message = f"this block must end with {name}" + (f", passing {joined(needed)}" if needed else "")
            raise Violation("missing-terminator", message, block.ops[-1].name_span if block.ops else block.span)
