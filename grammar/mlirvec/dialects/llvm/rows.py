"""What the rows of the `llvm` dialect share."""

from collections.abc import Sequence
from typing import Any

from mlirvec.base.wording import count, did_you_mean, nearest
from mlirvec.dialects.llvm.types import is_unread, is_value
from mlirvec.dialects.shared.properties import FASTMATH
from mlirvec.ir.attributes import ArrayAttribute, StringAttribute
from mlirvec.ir.diagnostics import Doubt, Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Check, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I64, Attribute, Type

FASTMATH_FLAGS = Property("fastmathFlags", FASTMATH.decode, frozenset(), "fastmath")
ALIGNMENT = Property("alignment", decoders.of_type(I64), None)
BUNDLES = "bundles*: any"
"""The operands that only tell the optimiser something."""


def modifiers_of(op: Operation) -> list[str]:
    """The bare words of the custom form."""
    written = op.attributes.get("modifiers")
    items = written.value.items if written and isinstance(written.value, ArrayAttribute) else ()
    return [item.value for item in items if isinstance(item, StringAttribute)]


def _take_modifiers(op: Operation, ignored: Sequence[str]) -> None:
    """Each word sets the flag that it names, or else the first unset property that has it among its choices."""
    assert op.row
    for word in modifiers_of(op):
        flag = op.row.property_names.get(word)
        choice = next((each for each in op.row.properties if word in each.choices and op[each.name] is None), None)
        if flag and op[flag] is False:
            op.properties[flag] = True
        elif choice:
            op.properties[choice.name] = word
        elif word not in ignored:
            known = [*ignored, *(each for entry in op.row.properties for each in entry.choices)]
            message = f"'{word}' has no place in {op.name}{did_you_mean(nearest(word, known))}"
            raise Violation("attribute-value", message, "modifiers")


def require(op: Operation, *names: str) -> None:
    """For properties that the custom form writes as a word."""
    if missing := [name for name in names if op[name] is None]:
        raise Violation("missing-attribute", f"{op.name} needs its {missing[0].replace('_', ' ')}")


def doubt_result(op: Operation) -> None:
    """For an intrinsic whose result MLIR lets be any value. One that is not the intrinsic's has no meaning."""
    assert op.row
    is_last = op.generic or op.row.written == FUNCTIONAL
    forms = ([group.name for group in form] for form in op.row.annotations if len(form) == len(op.written))
    names = ["result"] * len(op.written) if is_last else next(forms, [])
    if "result" not in names or not is_value((stated := op.written[names.index("result")]).type):
        return
    constraint, groups = op.row.groups["result"].constraint, op.row.operands
    if not constraint.accepts(stated.type):
        raise Doubt(f"the result of {op.name} must be {constraint.description}, not {stated.type}", stated.span)
    alike = [use for group in groups if group.other == "result" for use in op.operands[group.name] if use.type_span]
    if alike and alike[0].type != stated.type and constraint.accepts(alike[0].type):
        raise Doubt(f"the result of this {op.name} must be {alike[0].type}, as its operand is", stated.span)


def row(
    name: str, doc: str, signature: str, written: str, properties: Sequence[Property] = (), *,
    traits: Trait = Trait.DETERMINED, words: Sequence[str] | None = (), prepare: Check | None = None, **more: Any,
) -> Row:  # fmt: skip
    """`words` are those that the op takes besides its properties; with None, it takes any."""

    def prepare_all(op: Operation) -> None:
        # Typed pointers came with other spellings too.
        if any(is_unread(each.type) for each in op.written) or any(is_unread(use.type) for use in op.uses()):
            raise Unreadable
        if words is not None and "modifiers" in op.attributes:
            _take_modifiers(op, words)
        if prepare:
            prepare(op)

    return Row(f"llvm.{name}", doc, signature, written, properties, prepare=prepare_all, traits=traits, **more)


def operands(*groups: str) -> str:
    """Groups that take their values from the one list that the shared rules have."""

    def placed(group: str) -> str:
        name, colon, rest = group.partition(":")
        return f"{name.rstrip('?*')}@operands{name[len(name.rstrip('?*')) :]}{colon}{rest}"

    return ", ".join(map(placed, groups))


def numbered_flags(*names: str) -> decoders.Decoder:
    """The generic form has a bit for each, from the lowest on."""
    by_name = decoders.flags(" ".join(("none", *names)))

    def decode(attribute: Attribute) -> frozenset[str]:
        try:
            bits = decoders.integer(attribute)
        except ValueError:
            return frozenset(by_name(attribute))
        return frozenset(name for bit, name in enumerate(names) if bits >> bit & 1)

    return decode


def check_index(op: Operation, type_: Type, size: int, index: int, at: str) -> None:
    if not 0 <= index < size:
        raise Violation("position-range", f"{type_} has {count(size, 'part')}, so the index cannot be {index}", at)


def without_bundles(op: Operation, types: Sequence[Type]) -> Sequence[int]:
    """Splits the operands of a generic form whose last group is `BUNDLES`."""
    written = op.attributes.get("op_bundle_sizes")
    try:
        bundled = sum(decoders.integers(written.value)) if written else 0
    except ValueError as error:
        raise Violation("attribute-value", f"the sizes of the bundles must be {error}", "op_bundle_sizes") from None
    return len(types) - bundled, bundled
