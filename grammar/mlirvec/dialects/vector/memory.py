"""The `vector` ops that read and write memrefs and tensors."""

from mlirvec.base.wording import count
from mlirvec.dialects.shared.checks import check_indices, check_length, check_same_element
from mlirvec.dialects.shared.properties import ALIGNMENT, NONTEMPORAL
from mlirvec.dialects.vector.upgrades import implied_in_bounds
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.diagnostics import Diagnostic, Doubt, Violation
from mlirvec.ir.layouts import row_major, strided_layout
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Check, Property, Row
from mlirvec.ir.schema.spellings import OpText, newer
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, MemRefType, TensorType, Type, VectorType, dimensions_of, element_of, width_of

_MASK_ORDER = "a mask follows the order of the dimensions in memory, and leaves out those that are broadcast"


def _verify_contiguous(op: Operation) -> None:
    base, vector = op.memref("base"), op.vector("vector")
    if vector.lanes > 1 or vector.is_scalable:
        layout = strided_layout(base)
        if layout is None or layout.strides[-1:] not in ((), (1,)):
            raise Violation(
                "layout", f"the last dimension of {base} must have stride 1; a transfer op allows others", "base"
            )
    if base.rank < vector.rank:
        raise Violation("rank", f"{vector} has a higher rank than {base}", "vector")
    if not isinstance(base.element, VectorType):
        check_same_element(op, "base", "vector")
    elif base.element != vector:
        raise Violation("element-type", f"{base} is accessed as a whole {base.element}, not as {vector}", "vector")
    check_indices(op)


def _check_lane_for_lane(op: Operation, group: str, compared: slice = slice(None)) -> None:
    vector, other = op.vector("vector"), op.vector(group)
    message = f"the type of the {group} is {other}, but {vector} needs {vector.with_element(other.element)}"
    if vector.shape[compared] != other.shape[compared]:
        raise Violation("mask-shape" if group == "mask" else "operand-shape", message, group)


def _masked_access(*groups: str, compared: slice = slice(None)) -> Check:
    def verify(op: Operation) -> None:
        vector = op.vector("vector")
        if op.shaped("base").element != vector.element:
            raise Violation(
                "element-type", f"{op.type('base')} does not hold the {vector.element} of {vector}", "vector"
            )
        check_indices(op)
        for group in groups:
            _check_lane_for_lane(op, group, compared)
        for group in groups:
            if op.vector(group).dimensions != vector.dimensions:
                raise Doubt(f"{op.type(group)} does not have a lane for each lane of {vector}", group)

    return verify


def _scalable_compression(op: Operation, text: OpText) -> Diagnostic | None:
    return newer(f"a scalable {op.name}", op.locate("mask")) if op.vector("mask").is_scalable else None


def _updated_tensor(op: Operation) -> list[Type]:
    return [op.type("base")] if isinstance(op.type("base"), TensorType) else []


def _transferred(op: Operation) -> int:
    """How many of the vector's dimensions step through memory. The others lie inside an element."""
    return op.vector("vector").rank - len(dimensions_of(op.shaped("base").element))


def permutation_map(op: Operation) -> AffineMap:
    written: AffineMap | None = op["permutation_map"]
    if written:
        return written
    base, rank = op.shaped("base"), _transferred(op)
    if not 0 <= rank <= base.rank:
        message = f"{op.type('vector')} does not fit the rank of {base}, so a permutation_map must say how to lay it"
        raise Violation("permutation-map", message, "vector")
    return AffineMap.selecting(base.rank, range(base.rank - rank, base.rank))


def _check_map(op: Operation) -> AffineMap:
    layout, base = permutation_map(op), op.shaped("base")
    if layout.dimensions != base.rank or layout.symbols:
        problem = f"must take {count(base.rank, 'dimension')}, as {base} has, and no symbols"
    elif len(layout.results) != _transferred(op):
        problem = f"has {count(len(layout.results), 'result')}, but {op.type('vector')} needs {_transferred(op)}"
    elif any(
        position is None and result != 0 for position, result in zip(layout.positions, layout.results, strict=True)
    ):
        problem = "may hold only plain dimensions, and 0 for a broadcast"
    elif len(set(layout.selected)) != len(layout.selected):
        problem = "names a dimension twice"
    elif None in layout.positions and op.kind == "vector.transfer_write":
        problem = "holds a 0, but a write cannot broadcast"
    else:
        return layout
    raise Violation("permutation-map", f"the permutation_map {problem}", "permutation_map")


def transfer_mask(op: Operation) -> VectorType:
    pairs = zip(_check_map(op).positions, op.vector("vector").dimensions, strict=False)
    in_memory_order = sorted((position, dimension) for position, dimension in pairs if position is not None)
    return VectorType.of([dimension for _, dimension in in_memory_order] or [(1, False)], I1)


def _row_bits(type_: Type) -> int:
    return width_of(element_of(type_)) * (type_.shape[-1] if isinstance(type_, VectorType) and type_.rank else 1)


def _verify_transfer(op: Operation) -> None:
    base, vector = op.shaped("base"), op.vector("vector")
    check_indices(op)
    rank = len(_check_map(op).results)
    if _row_bits(base.element) and _row_bits(vector) % _row_bits(base.element):
        message = f"a row of {vector} has {_row_bits(vector)} bits, which is no whole number of {base.element}"
        raise Violation("element-type", message, "vector")
    if isinstance(base.element, VectorType) and op.has("mask"):
        raise Violation(
            "mask-shape", f"a transfer of whole {base.element} elements takes no mask", op.operand_span("mask")
        )
    if op["in_bounds"] is not None:
        check_length(op, "in_bounds", rank, f"one for each transferred dimension of {vector}")


def _is_identity(memref: MemRefType) -> bool:
    return strided_layout(memref) == row_major(memref.shape)


def _verify_type_cast(op: Operation) -> None:
    source, result = op.memref("source"), op.memref("result")
    if not (_is_identity(source) and _is_identity(result)):
        raise Violation(
            "layout", "both memrefs must have the identity layout", "result" if _is_identity(source) else "source"
        )
    if source.space != result.space:
        raise Violation("memory-space", f"{source} and {result} must be in the same memory space", "result")
    if element_of(source.element) != element_of(result.element):
        raise Violation("element-type", f"{source} and {result} must hold the same scalars", "result")
    have, want = ([*side.shape, *(size for size, _ in dimensions_of(side.element))] for side in (source, result))
    if have != want:
        raise Violation(
            "cast-shape", f"memref and vector dimensions together are {have}, and cannot become {want}", "result"
        )


_READ = Trait.LOAD | Trait.VECTOR_ACCESS
_WRITE = Trait.STORE | Trait.VECTOR_ACCESS


def _access(name: str, doc: str, signature: str, written: str, verify: Check, traits: Trait) -> Row:
    spellings = [_scalable_compression] if name in ("expandload", "compressstore") else []
    derive = {"result": _updated_tensor} if name == "scatter" else {}
    return Row(
        f"vector.{name}",
        doc,
        signature,
        written,
        [ALIGNMENT, NONTEMPORAL],
        derive,
        verify=verify,
        spellings=spellings,
        traits=traits,
    )


_TRANSFER_PROPERTIES = [
    Property("permutation_map", decoders.affine_map, None),
    Property("in_bounds", decoders.list_of(decoders.boolean), None),
]
_TRANSFER_MASK = {"mask": transfer_mask}
_MASKED_LOAD = "base: memref, indices*: index, mask: nd_mask, pass_thru: =vector -> vector: nd_vector"
_MASKED_STORE = "base: memref, indices*: index, mask: nd_mask, vector: nd_vector ->"
_SCATTERED = "base: buffer, indices*: index, offsets: index_vector, mask: nd_mask"
_FIRST = slice(1)

ROWS = [
    _access(
        "load", "Reads a box of neighbouring elements.", "base@operand: memref, indices*: index -> vector: vector",
        "base vector", _verify_contiguous, traits=_READ | Trait.BOX_ACCESS,
    ),
    _access(
        "store", "Writes a box of neighbouring elements.", "vector: vector, base: memref, indices*: index ->",
        "base vector", _verify_contiguous, traits=_WRITE | Trait.BOX_ACCESS,
    ),
    _access(
        "maskedload", "Reads the lanes that the mask sets, and takes the others from pass_thru.",
        _MASKED_LOAD, "base mask pass_thru vector", _masked_access("mask"), traits=_READ | Trait.MASKS_LANES,
    ),
    _access(
        "maskedstore", "Writes the lanes that the mask sets.", _MASKED_STORE, "base mask vector",
        _masked_access("mask"), traits=_WRITE,
    ),
    _access(
        "expandload", "Reads neighbouring elements into the lanes that the mask sets.",
        _MASKED_LOAD, "base mask pass_thru vector", _masked_access("mask", compared=_FIRST),
        traits=_READ | Trait.MASKS_LANES,
    ),
    _access(
        "compressstore", "Writes the lanes that the mask sets to neighbouring elements.",
        _MASKED_STORE, "base mask vector", _masked_access("mask", compared=_FIRST), traits=_WRITE,
    ),
    _access(
        "gather", "Reads each set lane from its own offset after the base element.",
        f"{_SCATTERED}, pass_thru: =vector -> vector: nd_vector", "base offsets mask pass_thru vector",
        _masked_access("offsets", "mask"), traits=_READ | Trait.MASKS_LANES,
    ),
    _access(
        "scatter", "Writes each set lane to its own offset after the base element.",
        f"{_SCATTERED}, vector: nd_vector -> result?: tensor", "base offsets mask vector result",
        _masked_access("offsets", "mask"), traits=_WRITE,
    ),
    Row(
        "vector.transfer_read", "Reads a box in any order of dimensions; lanes out of bounds or masked off get"
        " the padding.",
        "base@source: buffer, indices*: index, padding@paddingMask: element(base), mask@paddingMask?: any"
        " -> vector: vector", "base vector", _TRANSFER_PROPERTIES, _TRANSFER_MASK, {"mask": _MASK_ORDER},
        verify=_verify_transfer, spellings=[implied_in_bounds], traits=_READ | Trait.MASKS_LANES,
    ),
    Row(
        "vector.transfer_write", "Writes a box in any order of dimensions, without the lanes out of bounds or"
        " masked off.",
        "vector: vector, base@source: buffer, indices*: index, mask?: any -> result?: tensor", "vector base",
        _TRANSFER_PROPERTIES, {**_TRANSFER_MASK, "result": _updated_tensor}, {"mask": _MASK_ORDER},
        verify=_verify_transfer, spellings=[implied_in_bounds], traits=_WRITE,
    ),
    Row(
        "vector.type_cast", "Views a memref of scalars as a memref of vectors.", "source@in: static_memref ->"
        " result: memref",
        "source result", verify=_verify_type_cast, traits=Trait.DETERMINED,
    ),
]  # fmt: skip
