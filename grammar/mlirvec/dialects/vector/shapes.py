"""The `vector` ops that make, move and reshape lanes."""

from mlirvec.base.wording import count
from mlirvec.dialects.shared.checks import check_length, check_mixed, check_same_element, check_type
from mlirvec.dialects.shared.properties import integers
from mlirvec.dialects.vector.upgrades import (
    dense_array,
    old_extract_type,
    old_interleave_type,
    zero_rank_element,
)
from mlirvec.ir.diagnostics import Diagnostic, Doubt, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Check, Property, Row
from mlirvec.ir.schema.spellings import OpText, newer
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import (
    INDEX,
    Dimension,
    Type,
    VectorType,
    dimensions_of,
    is_signless,
    show_dimension,
    vector_or_scalar,
    width_of,
)

POISON_POSITION = -1
_MOST_ELEMENTS = 100_000


def _verify_step(op: Operation) -> None:
    element = op.vector("result").element
    if element != INDEX and not (is_signless(element) and width_of(element) >= 8):
        raise Violation("type-kind", f"vector.step counts in index, not in {element}", "result")


def _step_of_integers(op: Operation, text: OpText) -> Diagnostic | None:
    return None if op.vector("result").element == INDEX else newer("a step in integers", op.locate("result"))


def _verify_broadcast(op: Operation) -> None:
    check_same_element(op, "source", "result")
    source, result = dimensions_of(op.type("source")), op.vector("result").dimensions
    if len(source) > len(result):
        raise Violation("rank", f"a broadcast cannot lower the rank from {len(source)} to {len(result)}", "result")
    for have, want in zip(reversed(source), reversed(result), strict=False):
        if have not in (want, (1, False)):
            message = (
                f"a dimension of {show_dimension(have)} cannot stretch to {show_dimension(want)}; only 1 stretches"
            )
            raise Violation("broadcast-shape", message, "result", "the shapes are lined up at their last dimensions")


def _verify_bitcast(op: Operation) -> None:
    source, result = op.vector("source"), op.vector("result")
    if source.rank != result.rank or source.shape[:-1] != result.shape[:-1]:
        message = f"a bitcast changes only the last dimension, but {source} and {result} differ elsewhere"
        raise Violation("cast-shape", message, "result")
    have, want = (width_of(side.element) * (side.shape[-1] if side.rank else 1) for side in (source, result))
    if have and want and have != want:
        raise Violation("cast-width", f"a row of {source} has {have} bits, but a row of {result} has {want}", "result")
    if source.scalable != result.scalable:
        raise Doubt(f"{source} and {result} are not scalable in the same dimensions", "result")


def _verify_shape_cast(op: Operation) -> None:
    check_same_element(op, "source", "result")
    source, result = op.vector("source"), op.vector("result")
    if source.lanes != result.lanes:
        message = f"{source} has {count(source.lanes, 'lane')}, but {result} has {result.lanes}"
        raise Violation("element-count", message, "result")
    if sum(source.scalable) != sum(result.scalable):
        message = (
            f"{source} has {count(sum(source.scalable), 'scalable dimension')}, but {result} has {sum(result.scalable)}"
        )
        raise Violation("scalable-dimension", message, "result")


def _elements(vector: VectorType) -> list[Type]:
    if vector.lanes > _MOST_ELEMENTS:
        raise Violation("element-count", f"{vector} has more than {_MOST_ELEMENTS} lanes to name one by one")
    return [vector.element] * vector.lanes


def _part_at(op: Operation, whole: str) -> Type:
    """What lies at the op's position."""
    vector, position = op.vector(whole), op.constants("static_position")
    check_mixed(op, "static_position", "position")
    if len(position) > vector.rank:
        message = f"this position has {count(len(position), 'entry')}, but {vector} has rank {vector.rank}"
        raise Violation("list-length", message, "static_position")
    for axis, (entry, size) in enumerate(zip(position, vector.shape, strict=False)):
        if entry is not None and not POISON_POSITION <= entry < size:
            message = f"position {entry} is outside dimension {axis} of {vector}, which runs from 0 to {size - 1}"
            raise Violation("position-range", message, "static_position")
    return vector_or_scalar(vector.dimensions[len(position) :], vector.element)


def _extracted(op: Operation) -> Type:
    part = _part_at(op, "source")
    element = op.vector("source").element
    # A lone lane may be written as a scalar or as a vector of one, and up to MLIR 20 as a 0-D vector.
    lone = (element, VectorType.fixed([1], element), VectorType((1,), element, (True,)))
    if "result" in op.types and part == element and op.type("result") in (*lone, VectorType.fixed([], element)):
        return op.type("result")
    return element if "result" in op.types and part in lone and op.type("result") == element else part


def _verify_insert(op: Operation) -> None:
    check_same_element(op, "destination", "source")
    part, source = _part_at(op, "destination"), op.type("source")
    message = f"this position selects {part}, so {source} cannot go there"
    if len(dimensions_of(part)) != len(dimensions_of(source)):
        raise Violation("rank", message, "source")
    if dimensions_of(part) != dimensions_of(source):
        raise Doubt(message, "source")


def _verify_scalable_part(op: Operation, part: str, whole: str) -> None:
    check_same_element(op, whole, part)
    if op["pos"] % op.vector(part).lanes:
        message = f"the position must be a multiple of {op.vector(part).lanes}, the length of {op.type(part)}"
        raise Violation("position-range", message, "pos")


def _check_slice(op: Operation, whole: VectorType, sizes: list[int], sizes_at: str) -> None:
    if any(stride != 1 for stride in op["strides"]):
        raise Violation("slice-stride", "every stride must be 1", "strides")
    for axis, (offset, size, limit) in enumerate(zip(op["offsets"], sizes, whole.shape, strict=False)):
        if not 0 <= offset < limit:
            message = f"offset {offset} is outside dimension {axis} of {whole}, which runs from 0 to {limit - 1}"
            raise Violation("slice-range", message, "offsets")
        if not 0 < size <= limit - offset:
            message = (
                f"from offset {offset}, dimension {axis} of {whole} takes a size from 1 to {limit - offset}, not {size}"
            )
            raise Violation("slice-range", message, sizes_at)
        if whole.scalable[axis] and size != limit and axis >= whole.rank - op.vector("source").rank:
            message = f"dimension {axis} of {whole} is scalable, so a slice takes all of it, not {size}"
            raise Violation("scalable-dimension", message, sizes_at)


def _verify_extract_slice(op: Operation) -> None:
    source, taken = op.vector("source"), len(op["offsets"])
    check_length(op, "sizes", taken, "one for each offset")
    check_length(op, "strides", taken, "one for each offset")
    if taken > source.rank:
        raise Violation("list-length", f"there are {taken} offsets, but {source} has rank {source.rank}", "offsets")
    _check_slice(op, source, list(op["sizes"]), "sizes")
    check_type(op, "result", VectorType(op["sizes"] + source.shape[taken:], source.element, source.scalable))


def _verify_insert_slice(op: Operation) -> None:
    check_same_element(op, "destination", "source")
    source, destination = op.vector("source"), op.vector("destination")
    check_length(op, "offsets", destination.rank, f"one for each dimension of {destination}")
    check_length(op, "strides", source.rank, f"one for each dimension of {source}")
    if source.rank > destination.rank:
        raise Violation("rank", f"{source} has a higher rank than {destination}", "source")
    _check_slice(op, destination, [1] * (destination.rank - source.rank) + list(source.shape), "source")
    if source.scalable != destination.scalable[-source.rank :]:
        message = f"{source} must be scalable in just those dimensions in which {destination} is"
        raise Violation("scalable-dimension", message, "source")


def _shuffled(op: Operation) -> Type:
    check_same_element(op, "lhs", "rhs")
    lhs, rhs = op.vector("lhs"), op.vector("rhs")
    if lhs.rank != rhs.rank or lhs.shape[1:] != rhs.shape[1:]:
        raise Violation("operand-shape", f"{lhs} and {rhs} may differ only in their first dimension", "rhs")
    if not op["mask"]:
        raise Violation("list-length", "a shuffle picks at least one entry", "mask")
    total = lhs.shape[0] + rhs.shape[0] if lhs.rank else 2
    for entry in op["mask"]:
        if not POISON_POSITION <= entry < total:
            message = f"there is no entry {entry}: the two operands have {total}, and -1 stands for poison"
            raise Violation("position-range", message, "mask")
    return VectorType.fixed([len(op["mask"]), *lhs.shape[1:]], lhs.element)


def _with_last(vector: VectorType, size: int) -> VectorType:
    last: Dimension = (size, vector.scalable[-1:] == (True,))
    return VectorType.of([*vector.dimensions[:-1], last], vector.element)


def _interleaved(op: Operation) -> Type:
    lhs = op.vector("lhs")
    return _with_last(lhs, 2 * (lhs.shape[-1] if lhs.rank else 1))


def _halved(op: Operation) -> Type:
    source = op.vector("source")
    if source.shape[-1] % 2:
        raise Violation("operand-shape", f"the last dimension of {source} must be even", "source")
    return _with_last(source, source.shape[-1] // 2)


def _verify_transpose(op: Operation) -> None:
    source, result = op.vector("source"), op.vector("result")
    check_length(op, "permutation", source.rank, f"one for each dimension of {source}")
    if sorted(op["permutation"]) != list(range(source.rank)):
        raise Violation("permutation", f"this must hold each of 0 to {source.rank - 1} once", "permutation")
    expected = VectorType.of((source.dimensions[axis] for axis in op["permutation"]), source.element)
    if expected != result and (expected.shape, expected.element) == (result.shape, result.element):
        raise Doubt(f"the result of this transpose is {expected}, not {result}", "result")
    check_type(op, "result", expected)


def _verify_constant_mask(op: Operation) -> None:
    result, bounds = op.vector("result"), op["mask_dim_sizes"]
    check_length(op, "mask_dim_sizes", max(result.rank, 1), f"as a mask of type {result} does")
    for bound, (size, scalable) in zip(bounds, result.dimensions or [(1, False)], strict=True):
        if not 0 <= bound <= size:
            raise Violation(
                "mask-bound", f"a bound of this dimension is from 0 to {size}, not {bound}", "mask_dim_sizes"
            )
        if scalable and bound not in (0, size):
            message = f"a scalable dimension is all set or all clear, so its bound is 0 or {size}, not {bound}"
            raise Violation("scalable-dimension", message, "mask_dim_sizes")
    if 0 in bounds and any(bounds):
        raise Violation("mask-bound", "one bound of 0 clears the whole mask, so all must be 0", "mask_dim_sizes")


def _verify_create_mask(op: Operation) -> None:
    needed, given = max(op.vector("result").rank, 1), len(op.operands["bounds"])
    if needed != given:
        message = f"{op.type('result')} takes {count(needed, 'bound')}, not {given}"
        raise Violation("operand-count", message, op.operand_span("bounds"))


def _position(field: str) -> Property:
    return Property("static_position", decoders.integers, field=field, old_name="position")


def _cast(name: str, doc: str, source: str, verify: Check, traits: Trait) -> Row:
    return Row(
        f"vector.{name}", doc, f"source@in: {source} -> result: vector", "source result", verify=verify, traits=traits
    )


ROWS = [
    Row(
        "vector.vscale", "The factor by which scalable dimensions are multiplied.", "-> result: index",
        traits=Trait.DETERMINED,
    ),
    Row(
        "vector.step", "The lane numbers 0, 1, 2 and so on.", "-> result: flat_vector", "result",
        verify=_verify_step, spellings=[_step_of_integers], traits=Trait.DETERMINED, versions="from 19",
    ),
    _cast(
        "broadcast", "Repeats a value along new leading dimensions and those of size 1.", "lanes", _verify_broadcast,
        traits=Trait.MOVES_LANES,
    ),
    _cast(
        "bitcast", "Reads the bits of each row as elements of another type.", "vector", _verify_bitcast,
        traits=Trait.DETERMINED,
    ),
    _cast(
        "shape_cast", "The same lanes, in row-major order, under another shape.", "vector", _verify_shape_cast,
        traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.from_elements", "A vector of the given scalars, in row-major order.",
        "elements@operands*: any -> result: fixed_vector", "result",
        derive={"elements": lambda op: _elements(op.vector("result"))}, traits=Trait.MOVES_LANES, versions="from 19",
    ),
    Row(
        "vector.to_elements", "Each lane as a result of its own, in row-major order.",
        "source@operand: vector -> elements*: any", "source",
        derive={"elements": lambda op: _elements(op.vector("source"))}, traits=Trait.MOVES_LANES, versions="from 21",
    ),
    Row(
        "vector.extract", "The element or sub-vector at a position.",
        "source@operand: vector, position@indices*: index -> result: any", "result source | source",
        [_position("indices")], {"result": _extracted},
        spellings=[old_extract_type, zero_rank_element("result"), dense_array(18, "static_position", "position")],
        traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.insert", "The destination, with an element or sub-vector replaced.",
        "source: any, destination: vector, position*: index -> result: =destination", "source destination",
        [_position("position")],
        verify=_verify_insert,
        spellings=[zero_rank_element("source"), dense_array(18, "static_position", "position")],
        traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.scalable.extract", "A stretch of a scalable vector.",
        "source@operand: scalable_vector -> result: flat_vector", "result source",
        [Property("pos", decoders.integer, field="indices")],
        verify=lambda op: _verify_scalable_part(op, "result", "source"), traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.scalable.insert", "A scalable vector, with a stretch replaced.",
        "source: flat_vector, destination: scalable_vector -> result: =destination", "source destination",
        [Property("pos", decoders.integer, field="position")],
        verify=lambda op: _verify_scalable_part(op, "source", "destination"), traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.extract_strided_slice", "A box of lanes, given by offsets and sizes in the leading dimensions.",
        "source@in: nd_vector -> result: nd_vector", "source result",
        [integers("offsets"), integers("sizes"), integers("strides")],
        verify=_verify_extract_slice, traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.insert_strided_slice", "The destination, with a box of lanes replaced.",
        "source: nd_vector, destination: nd_vector -> result: =destination", "source destination",
        [integers("offsets"), integers("strides")],
        verify=_verify_insert_slice, traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.shuffle", "Picks entries of the first dimension from two vectors laid end to end.",
        "lhs: fixed_vector, rhs: fixed_vector -> result: nd_vector", "lhs rhs", [integers("mask")],
        {"result": _shuffled}, spellings=[dense_array(20, "mask")], traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.interleave", "Alternates the lanes of two vectors along the last dimension.",
        "lhs: vector, rhs: =lhs -> result: nd_vector", "lhs result | lhs", derive={"result": _interleaved},
        spellings=[old_interleave_type], traits=Trait.MOVES_LANES, versions="from 19",
    ),
    Row(
        "vector.deinterleave", "The even and the odd lanes of the last dimension.",
        "source@in: nd_vector -> even: nd_vector, odd: =even", "source even", derive={"even": _halved},
        traits=Trait.MOVES_LANES, versions="from 19",
    ),
    Row(
        "vector.transpose", "Reorders the dimensions: result dimension i is source dimension permutation[i].",
        "source@in: vector -> result: vector", "source result",
        [Property("permutation", decoders.integers, old_name="transp")],
        verify=_verify_transpose,
        spellings=[dense_array(18, "permutation", "transp")], traits=Trait.MOVES_LANES,
    ),
    Row(
        "vector.constant_mask", "A mask that is set below a constant bound in every dimension.", "-> result: mask",
        "result", [integers("mask_dim_sizes", "mask")], verify=_verify_constant_mask,
        spellings=[dense_array(20, "mask_dim_sizes")], traits=Trait.DETERMINED,
    ),
    Row(
        "vector.create_mask", "A mask that is set below a run-time bound in every dimension.",
        "bounds@operands*: index -> result: mask", "result", verify=_verify_create_mask, traits=Trait.DETERMINED,
    ),
]  # fmt: skip
