"""Checks and rules for types that several dialects share."""

from collections.abc import Sequence

from mlirvec.base.wording import count, joined
from mlirvec.dialects.shared.properties import (
    COMBINING_KINDS,
)
from mlirvec.ir.attributes import DYNAMIC
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation, WrittenType
from mlirvec.ir.schema.rows import Check
from mlirvec.ir.types import FloatType, FunctionType, Type, element_of, is_scalar


def results_of(op: Operation) -> Sequence[Type]:
    return op.types["results"]


def all_of(*checks: Check) -> Check:
    def check(op: Operation) -> None:
        for each in checks:
            each(op)

    return check


def spread_signature(op: Operation, inputs: int) -> None:
    """Spreads the types of a custom form whose annotation is a function type, but not one of all its operands."""
    if op.generic:
        return
    signature, span = op.written[0]
    assert isinstance(signature, FunctionType)
    if len(signature.inputs) != inputs:
        raise Violation("type-count", f"this needs {count(inputs, 'input type')}, not {len(signature.inputs)}", span)
    op.written = [WrittenType(type_, span) for type_ in signature.inputs + signature.results]


def check_same_element(op: Operation, first: str, second: str) -> None:
    expected, found = element_of(op.type(first)), element_of(op.type(second))
    if expected != found:
        raise Violation("element-type", f"the {second} has {found} elements, but the {first} has {expected}", second)


def check_type(op: Operation, group: str, expected: Type, why: str = "") -> None:
    if op.type(group) != expected:
        message = f"the {group} of this {op.name} must be {expected}, not {op.type(group)}"
        raise Violation(
            "inferred-type",
            message,
            group,
            *([why] if why else []),
            suggestion=op.spelling_for(op.locate(group), expected),
        )


def check_indices(op: Operation, base: str = "base", indices: str = "indices") -> None:
    type_, given = op.shaped(base), len(op.operands[indices])
    if given != type_.rank:
        message = f"{type_} takes {count(type_.rank, 'index')}, not {given}"
        raise Violation("index-count", message, op.spans.get(f"{indices}_list") or op.operand_span(indices))


def check_dynamic_sizes(op: Operation, result: str = "result") -> None:
    needed, given = op.shaped(result).shape.count(None), len(op.operands["sizes"])
    if given != needed:
        message = f"{op.type(result)} takes {count(needed, 'size')}, one for each '?', not {given}"
        raise Violation("dynamic-sizes", message, op.spans.get("sizes_list") or op.operand_span("sizes"))


def check_mixed(op: Operation, constants: str, group: str) -> None:
    """Checks that a list has an operand for each place it leaves open. Only the generic form can get this wrong."""
    places, given = op[constants].count(DYNAMIC), len(op.operands[group])
    if places != given:
        message = f"'{constants}' leaves {count(places, 'place')} for operands, but the op has {given}"
        raise Violation("operand-count", message, constants)


def check_length(op: Operation, name: str, expected: int, why: str) -> None:
    if len(op[name]) != expected:
        message = f"this list needs {count(expected, 'entry')}, {why}, but has {len(op[name])}"
        raise Violation("list-length", message, name)


def check_kind(op: Operation, element: Type, name: str = "kind") -> None:
    """Checks that a combining kind of `vector` or `gpu` suits the elements."""
    is_float = isinstance(element, FloatType)
    suited = [kind for kind in COMBINING_KINDS.split() if kind in ("add", "mul") or kind.endswith("f") == is_float]
    if is_scalar(element) and op[name] not in suited:
        message = f"'{op[name]}' does not combine {element}; the kinds that do are {joined(suited)}"
        raise Violation("combining-kind", message, name)


def verify_else(op: Operation) -> None:
    has_else = len(op.regions) > 1 and (bool(op.regions[1].blocks) or not op.generic)
    if results_of(op) and not has_else:
        raise Violation("region-count", f"{op.name} with results needs an else region")
