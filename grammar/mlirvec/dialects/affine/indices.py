"""The `affine` ops that compute indices."""

from mlirvec.base.wording import count, joined
from mlirvec.dialects.affine.scopes import check_inputs, check_no_dimension_as_symbol
from mlirvec.dialects.shared.checks import (
    check_mixed,
    results_of,
)
from mlirvec.dialects.shared.properties import flag, integers
from mlirvec.ir.attributes import DYNAMIC
from mlirvec.ir.diagnostics import Diagnostic, Edit, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.spellings import OpText, newer, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX


def _verify_map(op: Operation) -> None:
    check_inputs(op, "map", "operands")
    results = len(op["map"].results)
    if not results or (results > 1 and op.kind == "affine.apply"):
        needed = "exactly" if op.kind == "affine.apply" else "at least"
        raise Violation("map-results", f"the map of {op.name} needs {needed} one result, but has {results}", "map")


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
    is_scalar = all(type_ == INDEX for types in op.types.values() for type_ in types)
    return None if is_scalar else newer(f"{op.name} on vectors", op.name_span)


def _mapping(name: str, doc: str) -> Row:
    return Row(
        f"affine.{name}", doc, "operands*: index -> result: index", "",
        [Property("map", decoders.affine_map, field="operands")], verify=_verify_map,
        verify_in_context=check_no_dimension_as_symbol if name == "apply" else None, traits=Trait.DETERMINED,
    )  # fmt: skip


ROWS = [
    _mapping("apply", "The result of an affine map."),
    _mapping("min", "The smallest result of an affine map."),
    _mapping("max", "The largest result of an affine map."),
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
