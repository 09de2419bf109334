"""Properties and checks that several dialects share."""

from collections.abc import Sequence

from mlirvec.base.wording import count, joined
from mlirvec.ir.attributes import DYNAMIC, NumberAttribute
from mlirvec.ir.diagnostics import Diagnostic, Violation
from mlirvec.ir.operations import Operation, Use, WrittenType
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import REQUIRED, Check, Property
from mlirvec.ir.schema.spellings import OpText, Spelling, newer, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I32, I64, FloatType, FunctionType, Type, element_of, is_scalar

FASTMATH = Property("fastmath", decoders.flags("none reassoc nnan ninf nsz arcp contract afn fast"), frozenset())
ALIGNMENT = Property("alignment", decoders.of_type(I64, decoders.power_of_two), None)
NONTEMPORAL = Property("nontemporal", decoders.boolean, False)
SYMBOL_NAME = Property("sym_name", decoders.string, field="symbol")
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"

COMBINING_KINDS = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf"
ATOMIC_KINDS = "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori"
OLD_ATOMIC_KINDS = {"maxf": "maximumf", "minf": "minimumf"}
atomic_kind = decoders.enumeration(ATOMIC_KINDS, OLD_ATOMIC_KINDS)


def flag(name: str, field: str = "") -> Property:
    return Property(name, decoders.unit, False, field)


def i32(
    name: str, decode: decoders.Decoder = decoders.integer, default: object = REQUIRED, field: str = ""
) -> Property:
    return Property(name, decoders.of_type(I32, decode), default, field)


def integers(name: str, field: str = "") -> Property:
    return Property(name, decoders.integers, field=field)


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


def constant_integer(use: Use) -> int | None:
    """The value, if a constant op gives it directly."""
    op = use.value.op if use.value else None
    if op is None or op.broken or not op.has_trait(Trait.CONSTANT):
        return None
    value = op.attributes["value"].value
    return int(value.value) if isinstance(value, NumberAttribute) and not isinstance(value.type, FloatType) else None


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
        message = f"'{constants}' leaves {count(places, 'place')} for operands, but there are {given}"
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


def renamed_words(version: int, attribute: str, names: dict[str, str]) -> Spelling:
    """Finds the keywords of an attribute that changed their name."""

    def find(op: Operation, text: OpText) -> Diagnostic | None:
        if attribute not in op.attributes:
            return None
        span = op.locate(attribute)
        shown = str(op.attributes[attribute].value)
        used = [word for word in names if word in shown]
        edits = [edit for word in used for edit in text.substitute(span, rf"\b{word}\b", names[word])]
        return old(version, f"'{used[0]}'", f"it is '{names[used[0]]}' now", span, edits) if used else None

    return find


def inline_attributes(op: Operation, text: OpText) -> Diagnostic | None:
    """Finds an attribute such as `alignment = 64` outside the dictionary."""
    if op.generic or not op.row:
        return None
    for entry in op.row.properties:
        if entry.name in op.attributes and not entry.field:
            span = op.locate(entry.name)
            before = text.at((op.name_span[1], span[0]))
            if before.count("{") == before.count("}") and before.rstrip().endswith(("=", "(")):
                return newer(f"'{entry.name}' outside the attribute dictionary", span)
    return None


def verify_else(op: Operation) -> None:
    has_else = len(op.regions) > 1 and (bool(op.regions[1].blocks) or not op.generic)
    if results_of(op) and not has_else:
        raise Violation("region-count", f"{op.name} with results needs an else region")
