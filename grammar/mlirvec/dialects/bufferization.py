"""The `bufferization` dialect."""

from mlirvec.base.wording import count
from mlirvec.dialects.shared.checks import check_dynamic_sizes, check_same_element
from mlirvec.dialects.shared.properties import flag
from mlirvec.ir.diagnostics import Diagnostic, Edit, Violation
from mlirvec.ir.operations import Operation, WrittenType
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Property, Row
from mlirvec.ir.schema.spellings import OpText, old, renamed
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, MemRefType, TensorType, Type, shapes_agree


def _verify_allocation(op: Operation) -> None:
    if not op.has("copy"):
        check_dynamic_sizes(op)
    elif op.has("sizes"):
        raise Violation("dynamic-sizes", "a copy takes its sizes from its source", op.operand_span("sizes"))


def _imply_tensor_type(op: Operation) -> None:
    """Up to MLIR 19 only the type of the memref was written."""
    if not op.generic and len(op.written) == 1 and isinstance(memref := op.written[0].type, MemRefType):
        tensor = WrittenType(TensorType(memref.shape, memref.element, ranked=memref.ranked), op.written[0].span)
        op.written.insert(op.kind == "bufferization.to_tensor", tensor)


def _lone_type(op: Operation, text: OpText) -> Diagnostic | None:
    start, end = span = op.locate("source")
    if op.generic or span != op.locate("result"):
        return None
    if op.kind == "bufferization.to_tensor":
        edit = Edit((end, end), f" to {op.type('result')}")
    else:
        edit = Edit((start, start), f"{op.type('source')} to ")
    return old(20, f"{op.name} with one type", "write both, with 'to' between them", span, [edit])


def _verify_conversion(op: Operation) -> None:
    check_same_element(op, "source", "result")
    source, result = op.shaped("source"), op.shaped("result")
    if (source.shape, source.ranked) != (result.shape, result.ranked):
        raise Violation("cast-shape", f"{source} and {result} must have the same shape", "result")


def _tensor_destination(op: Operation) -> list[Type]:
    return [type_ for type_ in op.types["destination"] if not isinstance(type_, MemRefType)]


def _verify_materialization(op: Operation) -> None:
    source, destination = op.shaped("source"), op.type("destination")
    if not isinstance(destination, TensorType | MemRefType):
        raise Violation("type-kind", f"the destination must be a tensor or a memref, not {destination}", "destination")
    if isinstance(destination, MemRefType) and not op["writable"]:
        raise Violation("missing-attribute", "a memref as the destination needs `writable`")
    for name in ("restrict", "writable"):
        if op[name] and isinstance(destination, TensorType):
            raise Violation("attribute-value", f"`{name}` is only for a memref as the destination", name)
    if source.ranked != destination.ranked or not shapes_agree(source, destination):
        raise Violation("operand-shape", f"{source} does not have the shape of {destination}", "destination")


def _verify_deallocation(op: Operation) -> None:
    buffers, conditions = len(op.operands["memrefs"]), len(op.operands["conditions"])
    if buffers != conditions:
        message = f"each memref needs a condition, but there are {conditions} for {count(buffers, 'memref')}"
        raise Violation("operand-count", message, "conditions")


_ACCESS = [flag("restrict"), flag("writable")]

ROWS = [
    Row(
        "bufferization.alloc_tensor", "A tensor that will get a buffer of its own: a copy, or one with no contents.",
        "sizes*: index, copy@source?: =result, size_hint@count?: index -> result: tensor", "result",
        [Property("memory_space", decoders.anything, None)], verify=_verify_allocation, traits=Trait.DETERMINED,
    ),
    Row(
        "bufferization.dealloc_tensor", "Frees the buffer that a tensor will get.", "source: any_tensor ->", "source",
        traits=Trait.UNIFORM,
    ),
    Row(
        "bufferization.to_tensor", "What a memref holds, as a tensor.", "source: any_memref -> result: any_tensor",
        "source result", _ACCESS, prepare=_imply_tensor_type, verify=_verify_conversion, spellings=[_lone_type],
        traits=Trait.LOAD,
    ),
    Row(
        "bufferization.to_buffer", "A memref that holds a tensor's elements.",
        "source: any_tensor -> result: any_memref", "source result", [flag("read_only")], prepare=_imply_tensor_type,
        verify=_verify_conversion, aliases=("bufferization.to_memref",),
        spellings=[renamed(21, "bufferization.to_memref"), _lone_type], traits=Trait.UNIFORM,
    ),
    Row(
        "bufferization.materialize_in_destination", "Puts a tensor into a memref, or into another tensor's buffer.",
        "source: any_tensor, destination: any -> result?: any", FUNCTIONAL, _ACCESS, {"result": _tensor_destination},
        verify=_verify_materialization, traits=Trait.STORE, versions="from 18",
    ),
    Row(
        "bufferization.clone", "A copy of a memref, in a new buffer.", "source: any_memref -> result: any_memref",
        "source result", traits=Trait.ALLOCATES,
    ),
    Row(
        "bufferization.dealloc",
        "Frees each memref whose condition holds, unless it is retained; says of each retained one if it was spared.",
        "memrefs@operands*: any_memref, conditions@condition*: i1, retained@results*: any_memref -> owned*: i1",
        derive={"owned": lambda op: [I1] * len(op.operands["retained"])}, verify=_verify_deallocation,
        traits=Trait.FREES | Trait.UNIFORM, versions="from 17",
    ),
]  # fmt: skip
