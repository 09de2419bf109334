"""Gives each operand and result of an op its type, from the annotation and the op's row."""

from collections.abc import Sequence

from mlirvec.base.wording import count, joined
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation, Value, WrittenType
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.constraints import ANY
from mlirvec.ir.schema.rows import FUNCTIONAL, REQUIRED, Group, Row
from mlirvec.ir.types import I1, UNKNOWN, DialectType, Type, element_of, with_element

_FEW = 32
_SEGMENT_SIZES = ("operandSegmentSizes", "operand_segment_sizes")


def assign_types(op: Operation, row: Row) -> None:
    _decode_properties(op, row)
    if op.generic:
        _split_generic(op, row)
    if row.prepare:
        row.prepare(op)
    # Functions and modules have no values of their own.
    if not (row.groups or op.written or op.results):
        return
    _take_written(op, row)
    stated = list(op.types)
    for name in stated:
        _check_constraint(op, row.groups[name])
    for group in row.groups.values():
        if group.name not in stated:
            _resolve(op, row, group)
        elif group.relation or group.name in row.derive:
            _check_relation(op, row, group)
    for name, uses in op.operands.items():
        types = op.types[name]
        for place, use in enumerate(uses):
            use.type = types[place]
    assign_results(op, [type_ for group in row.results for type_ in op.types[group.name]])


def assign_results(op: Operation, types: Sequence[Type]) -> None:
    if not op.results:
        op.results = [Value("", op.name_span, op=op) for _ in types]
    if len(op.results) != len(types):
        message = f"{op.name} has {count(len(types), 'result')} here, but the names on the left bind {len(op.results)}"
        raise Violation("result-count", message, (op.span[0], op.results[-1].span[1]))
    for place, value in enumerate(op.results):
        value.type = types[place]


def _decode_properties(op: Operation, row: Row) -> None:
    for entry in row.properties:
        if op.generic and entry.old_name in op.attributes:
            op.attributes.setdefault(entry.name, op.attributes[entry.old_name])
        written = op.attributes.get(entry.name)
        if written is None:
            if entry.default is REQUIRED:
                raise Violation("missing-attribute", f"{op.name} needs the attribute '{entry.name}'")
            op.properties[entry.name] = entry.default
            continue
        try:
            op.properties[entry.name] = entry.decode(written.value)
        except ValueError as error:
            shown = str(written.value)
            message = f"'{entry.name}' must be {error}, not {shown if len(shown) < 80 else shown[:80] + '…'}"
            raise Violation("attribute-value", message, entry.name) from None


def _sizes(groups: Sequence[Group], total: int) -> list[int]:
    """Shares what is left after the single groups evenly among the others."""
    flexible = sum(bool(group.arity) for group in groups)
    each = (total - len(groups) + flexible) // flexible if flexible else 0
    return [max(each, 0) if group.arity else 1 for group in groups]


def _fits(groups: Sequence[Group], sizes: Sequence[int], total: int) -> bool:
    allowed = {"": range(1, 2), "?": range(2), "*": range(total + 1)}
    each_fits = all(size in allowed[group.arity] for group, size in zip(groups, sizes, strict=False))
    return len(groups) == len(sizes) and sum(sizes) == total and each_fits


def _describe(groups: Sequence[Group]) -> str:
    return joined(group.name + group.arity for group in groups) or "none"


def _split_generic(op: Operation, row: Row) -> None:
    uses = op.uses()
    segments = next((op.attributes[name] for name in _SEGMENT_SIZES if name in op.attributes), None)
    sizes: Sequence[int]
    if row.split:
        sizes = row.split(op, [use.type for use in uses])
    elif segments:
        try:
            sizes = decoders.integers(segments.value)
            # Optional groups that a later release added at the end have no entry.
            sizes = [*sizes, *(0 for group in row.operands[len(sizes) :] if group.arity == "?")]
        except ValueError as error:
            raise Violation("attribute-value", f"the segment sizes must be {error}", segments.span) from None
    else:
        sizes = _sizes(row.operands, len(uses))
    if not _fits(row.operands, sizes, len(uses)):
        message = f"{op.name} has {count(len(uses), 'operand')} here, but takes: {_describe(row.operands)}"
        raise Violation("operand-count", message, segments.span if segments else None)
    remaining = iter(uses)
    op.operands = {
        group.name: [next(remaining) for _ in range(size)] for group, size in zip(row.operands, sizes, strict=True)
    }


def _state(op: Operation, group: Group, written: Sequence[WrittenType]) -> None:
    if len(written) == 1:
        type_, span = written[0]
        op.types[group.name], op.spans[group.name] = [type_], span
        if uses := op.operands.get(group.name):
            uses[0].type_span = span
        return
    op.types[group.name] = [entry.type for entry in written]
    if written:
        op.spans[group.name] = (written[0].span[0], written[-1].span[1])
    for use, entry in zip(op.operands.get(group.name, ()), written, strict=False):
        use.type_span = entry.span


def _take_written(op: Operation, row: Row) -> None:
    for name, uses in op.operands.items():
        if uses and uses[0].type_span:
            _state(op, row.groups[name], [WrittenType(use.type, use.type_span or use.span) for use in uses])
    total = len(op.written)
    if op.generic or row.written == FUNCTIONAL:
        groups: Sequence[Group] = row.results
        sizes = _sizes(groups, total)
        if not _fits(groups, sizes, total):
            message = f"{op.name} has {count(total, 'result type')} here, but gives: {_describe(groups)}"
            raise Violation("result-count", message, op.annotation)
    else:
        groups, sizes = _choose_annotation(op, row)
    start = 0
    for group, size in zip(groups, sizes, strict=True):
        _state(op, group, op.written[start : start + size])
        start += size


def _choose_annotation(op: Operation, row: Row) -> tuple[list[Group], list[int]]:
    total = len(op.written)
    counts = (total, *map(len, op.operands.values()))
    if known := row.chosen_annotations.get(counts):
        return known
    for groups in row.annotations:
        given = {group.name: len(op.operands[group.name]) for group in groups if group.name in op.operands}
        results = [group for group in groups if group.name not in given]
        left = total - sum(given.values())
        shares = _sizes(results, left)
        if _fits(results, shares, left):
            chosen = groups, [given[group.name] if group.name in given else shares.pop(0) for group in groups]
            return row.chosen_annotations.setdefault(counts, chosen) if sum(counts) < _FEW else chosen
    groups = row.annotations[0]
    needed = sum(len(op.operands[group.name]) if group.name in op.operands else group.arity != "?" for group in groups)
    message = f"{op.name} needs {count(needed, 'type')} here ({_describe(groups)}), but has {total}"
    raise Violation("type-count", message, op.annotation)


def _check_constraint(op: Operation, group: Group) -> None:
    constraint = group.constraint
    if constraint is ANY:
        return
    for type_ in op.types[group.name]:
        if not constraint.accepts(type_):
            # A type that no dialect has read may act as a float or a shaped type.
            if type(element_of(type_)) is DialectType and not constraint.only:
                raise Unreadable
            message = f"the {group.name} of {op.name} must be {constraint.description}, not {type_}"
            raise Violation("type-kind", message, group.name)


def _derived(op: Operation, row: Row, group: Group) -> Type | Sequence[Type] | None:
    if rule := row.derive.get(group.name):
        return rule(op)
    if not group.relation:
        return group.constraint.only
    other = row.groups[group.other]
    types = _resolve(op, row, other)
    if group.relation != "=":
        types = [element_of(t) if group.relation == "element(" else with_element(t, I1) for t in types]
    return types if other.arity == "*" or not types else types[0]


def _expand(op: Operation, group: Group, derived: Type | Sequence[Type]) -> list[Type]:
    if not isinstance(derived, Type):
        return list(derived)
    if group.name in op.operands:
        return [derived] * len(op.operands[group.name])
    return [derived] * (len(op.types[group.name]) if group.name in op.types else 1)


def _resolve(op: Operation, row: Row, group: Group) -> list[Type]:
    if group.name in op.types:
        return op.types[group.name]
    uses = op.operands.get(group.name)
    derived = [] if uses == [] and group.arity == "?" else _derived(op, row, group)
    types = op.types[group.name] = _expand(op, group, [] if derived is None else derived)
    if group.relation and group.other in op.spans:
        op.spans[group.name] = op.spans[group.other]
        for use in uses or ():
            use.type_span = op.spans[group.other]
    if uses is not None and len(uses) != len(types):
        message = f"{op.name} has {count(len(uses), 'value')} for '{group.name}', but its types call for {len(types)}"
        raise Violation("operand-count", message, op.operand_span(group.name))
    if not group.constraint.only:
        _check_constraint(op, group)
    return types


def _check_relation(op: Operation, row: Row, group: Group) -> None:
    derived = _derived(op, row, group)
    stated = op.types[group.name]
    expected = stated if derived is None else _expand(op, group, derived)
    if stated != expected and UNKNOWN not in expected:
        message = (
            f"the {group.name} of this {op.name} must be {joined(expected) or 'absent'}, not"
            f" {joined(stated) or 'absent'}"
        )
        suggestion = op.spelling_for(op.locate(group.name), expected[0]) if len(expected) == 1 else None
        raise Violation("inferred-type", message, group.name, suggestion=suggestion)
