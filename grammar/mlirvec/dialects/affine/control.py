"""The loops and branches of `affine`."""

from collections.abc import Sequence

from mlirvec.base.wording import joined
from mlirvec.dialects.affine.scopes import check_inputs, check_operands
from mlirvec.dialects.memref.memory import check_atomic_kind
from mlirvec.dialects.shared.checks import (
    check_length,
    results_of,
    verify_else,
)
from mlirvec.dialects.shared.properties import OLD_ATOMIC_KINDS, atomic_kind, integers
from mlirvec.dialects.shared.upgrades import renamed_words
from mlirvec.ir.affine import AffineMap, Variable
from mlirvec.ir.attributes import NumberAttribute
from mlirvec.ir.diagnostics import Diagnostic, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Check, Property, Row, TypeList
from mlirvec.ir.schema.spellings import OpText, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, Attribute, Type

_LONE_SYMBOL = AffineMap(0, 1, (Variable(True, 0),))
_BOUNDS = {"lower": "lowerBoundMap", "upper": "upperBoundMap"}
_PARALLEL_BOUNDS = {"lower": "lowerBoundsMap", "upper": "upperBoundsMap"}


def _valid_operands(maps: dict[str, str]) -> Check:
    def check(op: Operation) -> None:
        for group, name in maps.items():
            check_operands(op, op.operands[group], op[name].dimensions)

    return check


def _bound(attribute: Attribute) -> AffineMap:
    if isinstance(attribute, NumberAttribute):
        return AffineMap(0, 0, (decoders.integer(attribute),))
    return decoders.affine_map(attribute)


def _verify_for(op: Operation) -> None:
    for (group, name), word in zip(_BOUNDS.items(), ("max", "min"), strict=True):
        check_inputs(op, name, group)
        results = len(op[name].results)
        if not results or (results > 1 and not op.generic and f"{group}_keyword" not in op.attributes):
            message = f"a bound has one result, or several with `{word}` in front; this has {results}"
            raise Violation("map-results", message, name)


def _split_for(op: Operation, types: Sequence[Type]) -> list[int]:
    sizes = [op[name].inputs for name in _BOUNDS.values()]
    return [*sizes, len(types) - sum(sizes)]


def _old_bounds(op: Operation, text: OpText) -> Diagnostic | None:
    if "lower_bound" not in op.attributes or "upper_bound" not in op.attributes or not op.generic:
        return None
    after_body = (op.regions[0].span[1], op.span[1])
    sizes = f"operandSegmentSizes = array<i32: {joined(map(len, op.operands.values()))}>"
    fix = text.substitute(after_body, r"\blower_bound\b", f"{sizes}, lowerBoundMap")
    fix += text.substitute(after_body, r"\bupper_bound\b", "upperBoundMap")
    return old(18, "'lower_bound' and 'upper_bound'", "they are lowerBoundMap and upperBoundMap now", op.name_span, fix)


def _verify_if(op: Operation) -> None:
    check_inputs(op, "condition", "operands", op["condition"].map)
    verify_else(op)


def _verify_parallel(op: Operation) -> None:
    loops = len(op["lowerBoundsGroups"])
    if op["steps"] is None:
        op.properties["steps"] = (1,) * loops
    check_length(op, "upperBoundsGroups", loops, "one for each loop")
    check_length(op, "steps", loops, "one for each loop")
    for group, name in _PARALLEL_BOUNDS.items():
        check_inputs(op, name, group)
        sizes = op[name.replace("Map", "Groups")]
        if sum(sizes) != len(op[name].results) or min(sizes, default=1) < 1:
            raise Violation("map-results", "the groups must share out the results of this map", name)
    check_length(op, "reductions", len(results_of(op)), "one for each result")
    for kind, type_ in zip(op["reductions"], results_of(op), strict=True):
        check_atomic_kind(kind, type_, "reductions")


def _yielding(field: str, arguments: TypeList = lambda op: (), arity: str = "") -> Body:
    return Body(field, arguments, ("affine.yield",), results_of, implicit_terminator=True, arity=arity)


ROWS = [
    Row(
        "affine.for", "A counted loop with affine bounds and a constant step.",
        "lower*: index, upper*: index, init*: =results -> results*: any", "results",
        [
            *(Property(name, _bound, _LONE_SYMBOL, group, f"{group}_bound") for group, name in _BOUNDS.items()),
            Property("step", decoders.integer_where("zero or more", lambda step: step >= 0), 1),
        ],
        split=_split_for, verify=_verify_for, verify_in_context=_valid_operands(_BOUNDS), spellings=[_old_bounds],
        bodies=[_yielding("body", lambda op: [INDEX, *results_of(op)])], traits=Trait.COUNTED,
    ),
    Row(
        "affine.if", "Runs one of two regions, by whether its operands lie in an affine set.",
        "operands*: index -> results*: any", "results", [Property("condition", decoders.integer_set, field="operands")],
        verify=_verify_if,
        verify_in_context=lambda op: check_operands(op, op.operands["operands"], op["condition"].map.dimensions),
        bodies=[_yielding("then"), _yielding("else", arity="?")], traits=Trait.BRANCH,
    ),
    Row(
        "affine.parallel", "A nest of affine loops whose trips may run in any order, with reductions.",
        "lower*: index, upper*: index -> results*: any", "results",
        [
            *(Property(name, decoders.affine_map, field=group) for group, name in _PARALLEL_BOUNDS.items()),
            integers("lowerBoundsGroups", "lower_groups"),
            integers("upperBoundsGroups", "upper_groups"),
            Property("steps", decoders.integers, None, "step"),
            Property("reductions", decoders.list_of(atomic_kind), ()),
        ],
        split=lambda op, types: [op[name].inputs for name in _PARALLEL_BOUNDS.values()],
        verify=_verify_parallel, verify_in_context=_valid_operands(_PARALLEL_BOUNDS),
        bodies=[_yielding("body", lambda op: [INDEX] * len(op["steps"]))],
        spellings=[renamed_words(18, "reductions", OLD_ATOMIC_KINDS)], traits=Trait.PARALLEL,
    ),
    Row(
        "affine.yield", "Ends the region of an affine op, and passes on its values.", "results*: any ->", "results",
        terminator=True, parents=("affine.for", "affine.if", "affine.parallel"),
    ),
]  # fmt: skip
