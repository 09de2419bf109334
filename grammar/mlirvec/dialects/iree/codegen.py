"""The ops that IREE's code generation puts into a dispatch, and takes out again before LLVM."""

from collections.abc import Sequence

from mlirvec.dialects.iree.attributes import lenient, row
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import Type

HINTS = (
    "iree_codegen.index_hint", "iree_codegen.swizzle_hint", "iree_vector_ext.to_layout",
    "iree_tensor_ext.dispatch.workload.ordinal",
)  # fmt: skip
"""The ops that give their first operand, and only tell the compiler something."""
TENSOR_HINTS = ("iree_gpu.buffer_resource_cast", "iree_codegen.fusion_barrier")
"""More of them, which take only tensors."""

_MAPS = lenient("indexing_maps", decoders.list_of(decoders.affine_map))
_BODY = [Body(arguments=None)]


def _hint(name: str, doc: str, *properties: Property, others: str = "") -> Row:
    return row(name, doc, f"source: =result{others} -> result: any", "result", Trait.DETERMINED, *properties)


def _yield(name: str) -> Row:
    doc = "Ends a region, and passes on its values."
    return row(name, doc, "operands*: any ->", "operands", Trait.NONE, terminator=True)


def _last_is_output(op: Operation, types: Sequence[Type]) -> list[int]:
    return [len(types) - 1, 1]


ROWS = [
    row(
        "iree_codegen.load_from_buffer", "The elements of a memref, as a tensor.", "source: memref -> result: tensor",
        "source result", Trait.LOAD,
    ),
    row(
        "iree_codegen.store_to_buffer", "Writes a tensor to a memref.", "source: tensor, destination: memref ->",
        "source destination", Trait.STORE,
    ),
    _hint("iree_codegen.index_hint", "Its operand, with a hint of how it changes from thread to thread."),
    _hint("iree_codegen.swizzle_hint", "Its operand, whose elements a later pass will shuffle against bank conflicts."),
    _hint("iree_codegen.fusion_barrier", "Its operand, whose producer is not to be fused with its users."),
    _hint("iree_vector_ext.to_layout", "Its operand, with the way in which a later pass will deal it to the threads."),
    _hint(
        "iree_gpu.buffer_resource_cast", "Its operand, which is to be reached through a buffer descriptor.",
        others=", stride?: index",
    ),
    row(
        "iree_codegen.inner_tiled", "A contraction over tiles, of which a matrix instruction multiplies each pair.",
        "ins*: any, outs*: any -> results*: =outs", "ins outs", Trait.PURE, _MAPS, lenient("kind"),
        lenient("semantics"), lenient("permutations", decoders.list_of(decoders.integers)),
    ),
    row(
        "iree_gpu.barrier_region", "Runs its region between two barriers. All threads see what each wrote to a tensor.",
        "ins*: any -> results*: any", "results", Trait.NONE,
        bodies=[Body("body", lambda op: op.types["ins"], ("iree_gpu.yield",), lambda op: op.types["results"], True)],
    ),
    _yield("iree_gpu.yield"),
    row(
        "iree_gpu.value_barrier", "Its operands, once all threads of the block have them.",
        "operands*: any -> results*: =operands", "operands", Trait.NONE,
    ),
    row(
        "iree_gpu.coalesced_gather_dma", "The threads of a wave copy or gather the source into workgroup memory.",
        "source: any, indices*: any, destination: any, lane: index -> result?: any",
        "source indices destination lane result", Trait.READS | Trait.STORE,
        lenient("in_bounds", decoders.list_of(decoders.boolean)),
    ),
    row(
        "iree_linalg_ext.map_store", "Writes each element to the place that the region computes from its indices.",
        "source: any, destination: any -> result?: any", "source destination result", Trait.READS | Trait.STORE,
        bodies=_BODY,
    ),
    row(
        "iree_linalg_ext.attention", "softmax(Q * K^T * scale + mask) * V, where the region may change each score.",
        "ins*: any, outs: any -> result?: any", "result", Trait.UNIFORM, _MAPS, bodies=_BODY, split=_last_is_output,
    ),
    _yield("iree_linalg_ext.yield"),
]  # fmt: skip
