"""Runs the checks of each op's row over a unit. An op gets one error, and then its results silence all others."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from mlirvec.ir.checking.regions import check_block_ends, check_placement, type_regions
from mlirvec.ir.checking.typing_rules import assign_results, assign_types
from mlirvec.ir.diagnostics import Diagnostic, Doubt, Note, Unreadable, Violation
from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.ir.reading.reader import diagnose
from mlirvec.ir.reading.scopes import distrust
from mlirvec.ir.reading.stamps import StampedOperation
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.spellings import INLINE_PROPERTY, OpText, inline_property
from mlirvec.ir.types import UNKNOWN

ForeignCheck = Callable[[Operation, OpText], Diagnostic | None]


def verify(
    root: Operation,
    text: bytes,
    redefined: list[Value],
    check_foreign: ForeignCheck,
    report: Callable[[Diagnostic], None],
) -> list[Operation]:
    """Gives the ops inside the root, in the order of the text."""
    ops: list[Operation] = []
    faults: dict[Operation, Violation] = {}
    # All types come first, since a use may stand before its definition.
    _check_each_alone(root, ops, faults)
    distrust(redefined)
    rejected: list[Operation] = []
    # A module may have a say in what its functions hold.
    try:
        if root.row and root.row.verify_in_context:
            root.row.verify_in_context(root)
    except Violation as violation:
        report(diagnose(violation, root))
    for op in ops:
        if op.is_checked or (op.broken and op not in faults):
            continue
        # An operand of another type than the op says is the likelier cause of whatever else is wrong with the op.
        found = _mismatches(op) if op.row or op.generic else []
        if found:
            op.broken = True
        elif type(op) is StampedOperation and not op.statement.template.needs_context:
            continue
        elif op in faults:
            found = [diagnose(faults[op], op)]
        elif op.row:
            found = _check_in_context(op, op.row, text, rejected)
        elif diagnostic := check_foreign(op, OpText(op, text)):
            found = [diagnostic]
        for diagnostic in found:
            report(replace(diagnostic, op_start=op.name_span[0]))
    # Only now, since their types are sound, and the ops inside them had to be checked against those.
    for op in rejected:
        op.broken = True
    return ops


def _check_each_alone(holder: Operation, ops: list[Operation], faults: dict[Operation, Violation]) -> None:
    """Adds the ops inside the holder to `ops`. An op's check may rearrange those inside it."""
    for region in holder.regions:
        for block in region.blocks:
            for op in block.ops:
                ops.append(op)
                if type(op) is not StampedOperation:
                    if not op.broken and (fault := check_alone(op)):
                        faults[op] = fault
                    _check_each_alone(op, ops, faults)


def needs_context(op: Operation, text: bytes) -> bool:
    """Whether a check may yet object to an op that has passed alone, even if its operands have the right types."""
    row = op.row
    if not row or row.terminator or row.parents or row.verify_in_context or row.symbol or "sym_name" in op.attributes:
        return True
    return bool(_other_spellings(op, row, text))


def check_alone(op: Operation) -> Violation | None:
    row = op.row
    try:
        if row:
            assign_types(op, row)
            if row.verify:
                row.verify(op)
            type_regions(op, row)
        elif op.generic or len(op.written) == len(op.results):
            assign_results(op, [written.type for written in op.written])
    except Violation as violation:
        op.broken = True
        distrust([] if isinstance(violation, Doubt) else op.results)
        return violation
    except Unreadable:
        op.broken = True
    return None


def _mismatches(op: Operation) -> list[Diagnostic]:
    wrong: list[tuple[Use, Value]] = []
    for uses in op.operands.values():
        for use in uses:
            if (value := use.value) and value.type is not use.type and value.type != use.type:
                wrong += [] if UNKNOWN in (value.type, use.type) else [(use, value)]
    if not wrong:
        return []
    uses = op.uses()
    use, value = wrong[0]
    span = use.type_span
    under_same_type = [other for other in uses if other.type_span == span]
    agree = all(other.type_span == span and found.type == value.type for other, found in wrong)
    if span and agree and len(wrong) == len(under_same_type) > 1:
        distrust(op.results)
        names = " and ".join(dict.fromkeys(str(other) for other, _ in wrong))
        message = f"this says {use.type}, but the type of {names} is {value.type}"
        note = Note(f"{use} is defined here", value.span)
        suggestion = op.spelling_for(span, value.type) if (use.type, span) in op.written else None
        return [Diagnostic("type-mismatch", message, span, notes=(note,), suggestion=suggestion)]
    # Unless another operand bears out the annotation, the annotation may be what is wrong.
    if any(other.type_span and sum(u.type_span == other.type_span for u in uses) == 1 for other, _ in wrong):
        distrust(op.results)
    # One wrong type in the annotation makes all that follow from it wrong too.
    stated = {use.type_span: (use, value) for use, value in wrong if use.type_span}
    return [
        Diagnostic(
            "type-mismatch",
            f"{use} is {value.type}, but this {op.name} needs {use.type}",
            use.span,
            notes=(Note(f"{use} is defined here", value.span), *_explanation(op, use)),
        )
        for use, value in (list(stated.values()) or wrong)
    ]


def _explanation(op: Operation, use: Use) -> list[Note]:
    group = next(name for name, uses in op.operands.items() if use in uses)
    reasons: Mapping[str, str] = op.row.reasons if op.row else {}
    return [Note(reasons[group])] if group in reasons else []


def _check_in_context(op: Operation, row: Row, text: bytes, rejected: list[Operation]) -> list[Diagnostic]:
    try:
        check_placement(op, row)
        if op.regions:
            check_block_ends(op)
        if row.verify_in_context:
            row.verify_in_context(op)
    except Violation as violation:
        rejected.append(op)
        return [diagnose(violation, op)]
    except Unreadable:
        return []
    return _other_spellings(op, row, text)


def _other_spellings(op: Operation, row: Row, text: bytes) -> list[Diagnostic]:
    # A stamped op would have to work out all its spans to answer.
    spans = op.model.spans if isinstance(op, StampedOperation) else op.spans
    if not row.spellings and INLINE_PROPERTY not in spans:
        return []
    spellings = [*row.spellings, inline_property] if INLINE_PROPERTY in spans else row.spellings
    return [found for spelling in spellings if (found := spelling(op, OpText(op, text)))]
