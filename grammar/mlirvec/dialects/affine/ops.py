"""The `affine` dialect."""

from collections.abc import Sequence
from dataclasses import replace

from mlirvec.base.wording import count, joined
from mlirvec.dialects.affine.scopes import check_no_dimension_as_symbol, check_operands
from mlirvec.dialects.memref.memory import PREFETCH_HINTS, check_atomic_kind, verify_dma_strides
from mlirvec.dialects.shared.common import (
    OLD_ATOMIC_KINDS,
    all_of,
    atomic_kind,
    check_length,
    check_mixed,
    check_same_element,
    flag,
    integers,
    renamed_words,
    results_of,
    verify_else,
)
from mlirvec.ir.affine import AffineMap, Variable
from mlirvec.ir.attributes import DYNAMIC, NumberAttribute
from mlirvec.ir.diagnostics import Diagnostic, Doubt, Edit, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Check, Property, Row, TypeList
from mlirvec.ir.schema.spellings import OpText, newer, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, Attribute, Type

_LONE_SYMBOL = AffineMap(0, 1, (Variable(True, 0),))
_BOUNDS = {"lower": "lowerBoundMap", "upper": "upperBoundMap"}
_PARALLEL_BOUNDS = {"lower": "lowerBoundsMap", "upper": "upperBoundsMap"}
_DMA_MAPS = {"source": "src_map", "destination": "dst_map", "tag": "tag_map"}


def _check_inputs(op: Operation, name: str, group: str, applied: AffineMap | None = None) -> None:
    inputs, given = (applied or op[name]).inputs, len(op.operands[group])
    if inputs != given:
        raise Violation("map-operands", f"this takes {count(inputs, 'operand')}, but gets {given}", name)


def _valid_operands(maps: dict[str, str]) -> Check:
    def check(op: Operation) -> None:
        for group, name in maps.items():
            check_operands(op, op.operands[group], op[name].dimensions)

    return check


def _verify_map(op: Operation) -> None:
    _check_inputs(op, "map", "operands")
    results = len(op["map"].results)
    if not results or (results > 1 and op.kind == "affine.apply"):
        needed = "exactly" if op.kind == "affine.apply" else "at least"
        raise Violation("map-results", f"the map of {op.name} needs {needed} one result, but has {results}", "map")


def _check_subscripts(op: Operation, base: str = "base", name: str = "map", group: str = "indices") -> None:
    memref, given = op.memref(base), len(op[name].results)
    if given != memref.rank:
        message = f"{memref} takes {count(memref.rank, 'index')}, not {given}"
        raise Doubt(message, name) if "dma" in op.kind else Violation("index-count", message, name)
    _check_inputs(op, name, group)


def _valid_subscripts(op: Operation) -> None:
    for group, uses in op.operands.items():
        if group.endswith("indices"):
            check_operands(op, uses, len(uses))


def _verify_dma(op: Operation) -> None:
    for group, name in _DMA_MAPS.items():
        if group in op.operands:
            _check_subscripts(op, group, name, f"{group}_indices")


def _split_dma(op: Operation, types: Sequence[Type]) -> list[int]:
    sizes = [size for name in _DMA_MAPS.values() for size in (1, op[name].inputs)]
    return [*sizes, 1, len(types) - sum(sizes) - 1]


def _bound(attribute: Attribute) -> AffineMap:
    if isinstance(attribute, NumberAttribute):
        return AffineMap(0, 0, (decoders.integer(attribute),))
    return decoders.affine_map(attribute)


def _verify_for(op: Operation) -> None:
    for (group, name), word in zip(_BOUNDS.items(), ("max", "min"), strict=True):
        _check_inputs(op, name, group)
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
    _check_inputs(op, "condition", "operands", op["condition"].map)
    verify_else(op)


def _verify_parallel(op: Operation) -> None:
    loops = len(op["lowerBoundsGroups"])
    if op["steps"] is None:
        op.properties["steps"] = (1,) * loops
    check_length(op, "upperBoundsGroups", loops, "one for each loop")
    check_length(op, "steps", loops, "one for each loop")
    for group, name in _PARALLEL_BOUNDS.items():
        _check_inputs(op, name, group)
        sizes = op[name.replace("Map", "Groups")]
        if sum(sizes) != len(op[name].results) or min(sizes, default=1) < 1:
            raise Violation("map-results", "the groups must share out the results of this map", name)
    check_length(op, "reductions", len(results_of(op)), "one for each result")
    for kind, type_ in zip(op["reductions"], results_of(op), strict=True):
        check_atomic_kind(kind, type_, "reductions")


def _verify_basis(op: Operation, indices: int) -> None:
    check_mixed(op, "static_basis", "basis")
    if len(op["static_basis"]) not in (indices, indices - 1):
        message = (
            f"with {count(indices, 'index')} the basis has {indices} sizes, or all but the first, not"
            f" {len(op['static_basis'])}"
        )
        raise Violation("list-length", message, "static_basis")


def _verify_delinearize(op: Operation) -> None:
    _verify_basis(op, len(results_of(op)))
    if any(size is not None and size <= 0 for size in op.constants("static_basis")):
        raise Violation("attribute-value", "the sizes of a basis must be positive", "static_basis")


def _fill_dynamic_basis(op: Operation) -> None:
    if op["static_basis"] is None:
        op.properties["static_basis"] = (DYNAMIC,) * len(op.operands["basis"])


def _without_static_basis(op: Operation, text: OpText) -> Diagnostic | None:
    if "static_basis" in op.attributes:
        return None
    end = op.locate("operands_list")[1]
    fix = [Edit((end, end), f" <{{static_basis = array<i64: {joined(op['static_basis'])}>}}>")]
    return old(20, f"a generic {op.name} without 'static_basis'", "add it", op.name_span, fix)


def _vector_of_indices(op: Operation, text: OpText) -> Diagnostic | None:
    return newer(f"{op.name} on vectors", op.name_span) if op.results[0].type != INDEX else None


def _yielding(field: str, arguments: TypeList = lambda op: (), arity: str = "") -> Body:
    return Body(field, arguments, ("affine.yield",), results_of, implicit_terminator=True, arity=arity)


def _mapping(name: str, doc: str) -> Row:
    return Row(
        f"affine.{name}", doc, "operands*: index -> result: index", "",
        [Property("map", decoders.affine_map, field="operands")], verify=_verify_map,
        verify_in_context=check_no_dimension_as_symbol if name == "apply" else None, traits=Trait.DETERMINED,
    )  # fmt: skip


def _access(name: str, doc: str, signature: str, written: str, *checks: Check, traits: Trait) -> Row:
    return Row(
        f"affine.{name}", doc, signature, written, [Property("map", decoders.affine_map, field="indices")],
        verify=all_of(_check_subscripts, *checks), verify_in_context=_valid_subscripts, traits=traits,
    )  # fmt: skip


def _dma_maps(*groups: str) -> list[Property]:
    return [Property(_DMA_MAPS[group], decoders.affine_map, field=f"{group}_indices") for group in groups]


_PREFETCH = _access(
    "prefetch",
    "Hints that an element is needed soon.",
    "base: memref, indices*: index ->",
    "base",
    traits=Trait.UNIFORM,
)

ROWS = [
    _mapping("apply", "The result of an affine map."),
    _mapping("min", "The smallest result of an affine map."),
    _mapping("max", "The largest result of an affine map."),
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
    _access(
        "load", "Reads one element.", "base: memref, indices*: index -> result: element(base)", "base",
        traits=Trait.LOAD | Trait.ELEMENT_ACCESS,
    ),
    _access(
        "store", "Writes one element.", "value: element(base), base: memref, indices*: index ->", "base",
        traits=Trait.STORE | Trait.ELEMENT_ACCESS,
    ),
    _access(
        "vector_load", "Reads a box of neighbouring elements.", "base: memref, indices*: index -> vector: nd_vector",
        "base vector", lambda op: check_same_element(op, "base", "vector"), traits=Trait.LOAD | Trait.BOX_ACCESS,
    ),
    _access(
        "vector_store", "Writes a box of neighbouring elements.", "vector@value: nd_vector, base: memref,"
        " indices*: index ->",
        "base vector", lambda op: check_same_element(op, "base", "vector"), traits=Trait.STORE | Trait.BOX_ACCESS,
    ),
    replace(_PREFETCH, properties=[*_PREFETCH.properties, *PREFETCH_HINTS]),
    Row(
        "affine.dma_start", "Starts a copy that runs in the background.",
        "source: memref, source_indices*: index, destination: memref, destination_indices*: index, tag: memref,"
        " tag_indices*: index, count: index, strides*: index ->", "source destination tag", _dma_maps(*_DMA_MAPS),
        split=_split_dma, verify=all_of(_verify_dma, verify_dma_strides), verify_in_context=_valid_subscripts,
        traits=Trait.UNIFORM,
    ),
    Row(
        "affine.dma_wait", "Waits for a background copy.", "tag: memref, tag_indices*: index, count: index ->", "tag",
        _dma_maps("tag"), verify=_verify_dma, verify_in_context=_valid_subscripts, traits=Trait.UNIFORM,
    ),
    Row(
        "affine.delinearize_index", "Splits a flat index into one index for each size of a basis.",
        "index: any, basis*: index -> results*: indices", "results",
        [Property("static_basis", decoders.integers, None, "basis")], {"index": lambda op: results_of(op)[:1]},
        prepare=_fill_dynamic_basis, verify=_verify_delinearize, spellings=[_vector_of_indices, _without_static_basis],
        traits=Trait.DETERMINED,
    ),
    Row(
        "affine.linearize_index", "Joins one index for each size of a basis into a flat index.",
        "indices*: =result, basis*: index -> result: indices", "result",
        [integers("static_basis", "basis"), flag("disjoint")],
        verify=lambda op: _verify_basis(op, len(op.operands["indices"])), spellings=[_vector_of_indices],
        traits=Trait.DETERMINED,
        versions="from 20",
    ),
]  # fmt: skip
