"""The `vector` ops that combine lanes, `vector.mask` around them, and `vector.print`."""

from collections.abc import Callable

from mlirvec.base.wording import count, joined
from mlirvec.dialects.shared.checks import check_kind, check_length, check_same_element, check_type, results_of
from mlirvec.dialects.shared.properties import COMBINING_KINDS, FASTMATH, NEWER_COMBINING_KINDS, integers
from mlirvec.dialects.shared.upgrades import newer_words, renamed_words
from mlirvec.dialects.vector.contractions import iteration_space
from mlirvec.dialects.vector.memory import transfer_mask
from mlirvec.dialects.vector.upgrades import contract_masks, dense_array, iterator_strings
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.diagnostics import Doubt, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import REQUIRED, Body, Property, Row
from mlirvec.ir.schema.spellings import newer_attribute
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, I64, IntegerType, Type, VectorType, dimensions_of, element_of, vector_or_scalar

_OLD_KINDS = {"minf": "minnumf", "maxf": "maxnumf"}
_KIND_SPELLINGS = [renamed_words(18, "kind", _OLD_KINDS), newer_words("kind", NEWER_COMBINING_KINDS)]
_CONTRACT_OPERANDS = ("lhs", "rhs", "acc")


def _kind(default: object = REQUIRED) -> Property:
    return Property("kind", decoders.enumeration(COMBINING_KINDS, _OLD_KINDS | NEWER_COMBINING_KINDS), default)


def _check_contract_map(op: Operation, name: str, indexing: AffineMap) -> None:
    loops, rank = len(op["iterator_types"]), len(dimensions_of(op.type(name)))
    if indexing.dimensions != loops or indexing.symbols:
        problem = f"must take {count(loops, 'dimension')}, one for each iterator, and no symbols"
    elif len(indexing.results) != rank:
        problem = f"has {count(len(indexing.results), 'result')}, but {op.type(name)} has rank {rank}"
    elif not indexing.is_projected_permutation:
        problem = "must list plain dimensions, each once at most"
    else:
        return
    raise Violation("indexing-map", f"the map of the {name}, {indexing}, {problem}", "indexing_maps")


def _verify_contract(op: Operation) -> None:
    check_same_element(op, "lhs", "rhs")
    lhs, rhs, result = op.vector("lhs"), op.vector("rhs"), op.type("result")
    if isinstance(lhs.element, IntegerType) and lhs.element.sign:
        raise Violation("type-kind", f"a contraction takes signless integers, not {lhs.element}", "lhs")
    check_length(op, "indexing_maps", 3, "for lhs, rhs and acc")
    for name, indexing in zip(_CONTRACT_OPERANDS, op["indexing_maps"], strict=True):
        _check_contract_map(op, name, indexing)
    left, right, kept = (indexing.selected for indexing in op["indexing_maps"])
    shared = [loop for loop in left if loop in right]
    if not any(op["iterator_types"][loop] == "reduction" for loop in shared):
        raise Violation("contraction", "no reduction dimension indexes both the lhs and the rhs", "iterator_types")
    for loop in shared:
        sizes = lhs.shape[left.index(loop)], rhs.shape[right.index(loop)]
        if sizes[0] != sizes[1]:
            raise Violation("contraction", f"d{loop} has size {sizes[0]} in the lhs, but {sizes[1]} in the rhs", "rhs")
    for loop in range(len(op["iterator_types"])):
        if loop not in left + right:
            raise Violation("contraction", f"d{loop} indexes neither the lhs nor the rhs", "indexing_maps")
    space = iteration_space(op)
    expected = vector_or_scalar([space[loop] for loop in kept], element_of(result))
    has_free_dimensions = any(
        loop not in shared or kind == "parallel" for loop, kind in enumerate(op["iterator_types"])
    )
    if has_free_dimensions != isinstance(result, VectorType):
        wanted = "a vector, since some dimension is not contracted" if has_free_dimensions else "a scalar"
        raise Violation("contraction", f"the result must be {wanted}", "result")
    if [size for size, _ in dimensions_of(result)] != [space[loop][0] for loop in kept]:
        check_type(op, "result", expected, "the third indexing map gives the order of its dimensions")
    check_kind(op, element_of(result))


def _drop_spare_types(op: Operation) -> None:
    """MLIR's parser takes any number of types before `into`, and uses two."""
    if not op.generic:
        del op.written[2:-1]


def _outer_product(op: Operation) -> Type:
    lhs, rhs = op.vector("lhs"), op.type("rhs")
    if isinstance(rhs, VectorType) and rhs.rank != 1:
        raise Violation("rank", f"the rhs is a scalar or a 1-D vector, not {rhs}", "rhs")
    return VectorType.of(lhs.dimensions + dimensions_of(rhs), lhs.element)


def _verify_outerproduct(op: Operation) -> None:
    check_same_element(op, "lhs", "rhs")
    if op.vector("result").scalable == (True, False):
        raise Violation("scalable-dimension", "if the lhs is scalable, the rhs must be too", "rhs")
    check_kind(op, op.vector("lhs").element)


def _verify_reduction(op: Operation) -> None:
    check_same_element(op, "source", "result")
    source = op.vector("source")
    if source.rank > 1:
        raise Violation("rank", f"{source} has rank {source.rank}; vector.multi_reduction goes beyond rank 1", "source")
    check_kind(op, source.element)
    check_type(op, "result", source.element)


def _verify_multi_reduction(op: Operation) -> None:
    source, reduced = op.vector("source"), op["reduction_dims"]
    kept = [dimension for axis, dimension in enumerate(source.dimensions) if axis not in reduced]
    check_type(op, "result", vector_or_scalar(kept, source.element))
    if len(kept) + len(reduced) != source.rank:
        raise Doubt(f"these must be different dimensions of {source}, from 0 to {source.rank - 1}", "reduction_dims")
    try:
        check_kind(op, source.element)
    except Violation as violation:
        raise Doubt(violation.message, "kind") from None


def _verify_scan(op: Operation) -> None:
    source, initial, axis = op.vector("source"), op.vector("acc"), op["reduction_dim"]
    if axis >= source.rank:
        raise Violation("position-range", f"{source} has no dimension {axis}", "reduction_dim")
    expected = VectorType.of((d for i, d in enumerate(source.dimensions) if i != axis), source.element)
    if initial.shape != expected.shape:
        check_type(op, "acc", expected, f"that is the source without dimension {axis}")
    check_kind(op, source.element)
    if initial != expected:
        raise Doubt(f"the initial value of this scan should be {expected}", "acc")


_MASK_TYPES: dict[str, Callable[[Operation], VectorType]] = {
    "vector.contract": lambda op: VectorType.of(iteration_space(op), I1),
    "vector.gather": lambda op: op.vector("offsets").with_element(I1),
    "vector.multi_reduction": lambda op: op.vector("source").with_element(I1),
    "vector.outerproduct": lambda op: op.vector("result").with_element(I1),
    "vector.reduction": lambda op: op.vector("source").with_element(I1),
    "vector.transfer_read": transfer_mask,
    "vector.transfer_write": transfer_mask,
}


def masked_op(op: Operation) -> Operation | None:
    """The op inside a `vector.mask`."""
    return next((inner for inner in op.children() if inner.kind != "vector.yield"), None)


def _mask_yields(op: Operation) -> list[Type]:
    """Without a `vector.yield`, the masked op's results are passed on."""
    return list(results_of(op)) if op.regions[0].blocks[0].terminator else []


def _verify_mask(op: Operation) -> None:
    inner, block, results = masked_op(op), op.regions[0].blocks[0], results_of(op)
    if inner is None:
        if results and not block.terminator:
            raise Violation("masked-op", f"an empty vector.mask must yield {joined(results)}")
        return
    if len(block.ops) > 1 + bool(block.terminator):
        raise Violation("masked-op", "vector.mask holds one op only", block.ops[1].name_span)
    if not inner.row or inner.broken:
        return
    if inner.kind not in _MASK_TYPES:
        message = f"{inner.name} cannot be masked; these can: {joined(_MASK_TYPES)}"
        raise Violation("masked-op", message, inner.name_span)
    if (given := [value.type for value in inner.results]) != results:
        message = f"the results must be those of the masked op: {joined(given) or 'none'}"
        raise Violation("masked-op", message, op.annotation)
    if block.terminator and [use.value for use in block.terminator.uses()] != inner.results:
        raise Violation("masked-op", "this must yield the results of the masked op", block.terminator.name_span)
    if op.type("mask") != (expected := _MASK_TYPES[inner.kind](inner)):
        raise Violation("mask-shape", f"the mask is {op.type('mask')}, but this {inner.name} needs {expected}", "mask")
    if op.has("pass_thru") and inner.kind != "vector.transfer_read":
        raise Violation("masked-op", f"{inner.name} takes no pass-through value", op.operand_span("pass_thru"))


def _pass_thru(op: Operation) -> list[Type]:
    return list(results_of(op)[:1]) if op.has("pass_thru") else []


def _verify_print(op: Operation) -> None:
    if op["stringLiteral"] is not None and (op.has("source") or op["punctuation"] != "newline"):
        raise Violation(
            "operand-count", "vector.print with a string takes no value and no punctuation", "stringLiteral"
        )


ROWS = [
    Row(
        "vector.fma", "lhs * rhs + acc in each lane, rounded once.",
        "lhs: float_vector, rhs: =lhs, acc: =lhs -> result: =lhs", "lhs", traits=Trait.ELEMENTWISE,
    ),
    Row(
        "vector.contract", "Multiplies lhs by rhs over an iteration space, and reduces the products into acc.",
        "lhs: nd_vector, rhs: nd_vector, acc: =result, lhs_mask@mask?: bools(lhs), rhs_mask@mask?: bools(rhs)"
        " -> result: any", "lhs rhs result",
        [
            Property("indexing_maps", decoders.list_of(decoders.affine_map)),
            Property("iterator_types", decoders.list_of(decoders.enumeration("parallel reduction"))),
            _kind("add"),
        ],
        prepare=_drop_spare_types, verify=_verify_contract,
        spellings=[*_KIND_SPELLINGS, iterator_strings, contract_masks], traits=Trait.DETERMINED,
    ),
    Row(
        "vector.outerproduct", "Each lane of lhs times each lane of rhs, combined with acc if there is one.",
        "lhs@operands: flat_vector, rhs@operands: any, acc@operands?: =result -> result: nd_vector", "lhs rhs",
        [_kind("add")], {"result": _outer_product}, verify=_verify_outerproduct, spellings=_KIND_SPELLINGS,
        traits=Trait.DETERMINED | Trait.MASKS_LANES,
    ),
    Row(
        "vector.reduction", "Combines the lanes of a 1-D vector into a scalar, from the first to the last.",
        "source@vector: vector, acc?: =result -> result: any", "source result", [_kind(), FASTMATH],
        verify=_verify_reduction, spellings=_KIND_SPELLINGS, traits=Trait.DETERMINED,
    ),
    Row(
        "vector.multi_reduction", "Combines the lanes along some dimensions into acc.",
        "source: nd_vector, acc: =result -> result: any", "source result",
        [_kind(), integers("reduction_dims", "dimensions"), FASTMATH], verify=_verify_multi_reduction,
        spellings=[*_KIND_SPELLINGS, dense_array(20, "reduction_dims"), newer_attribute("fastmath")],
        traits=Trait.DETERMINED,
    ),
    Row(
        "vector.scan", "The running combination along one dimension, and its last step.",
        "source: nd_vector, acc: vector -> result: =source, last: =acc", "source acc",
        [_kind(), Property("reduction_dim", decoders.of_type(I64)),
         Property("inclusive", decoders.boolean)],
        verify=_verify_scan, spellings=_KIND_SPELLINGS, traits=Trait.DETERMINED,
    ),
    Row(
        "vector.mask", "Runs the op inside it on the lanes that the mask sets.",
        "mask: nd_mask, pass_thru?: any -> results*: any", "mask results", derive={"pass_thru": _pass_thru},
        bodies=[Body(terminators=("vector.yield",), yields=_mask_yields, implicit_terminator=True)],
        verify_in_context=_verify_mask, traits=Trait.UNIFORM,
    ),
    Row(
        "vector.yield", "Ends the region of a vector op, and passes on its results.", "results*: any ->", "results",
        terminator=True,
    ),
    Row(
        "vector.print", "Prints a value, a string or punctuation.", "source@operand?: lanes ->", "source",
        [
            Property("punctuation", decoders.enumeration("no_punctuation newline comma open close"), "newline"),
            Property("stringLiteral", decoders.string, None, "string"),
        ],
        verify=_verify_print,
    ),
]  # fmt: skip
