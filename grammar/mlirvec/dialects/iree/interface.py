"""The ops by which a dispatch reaches its buffers, constants and place in the grid, and those that launch it."""

from mlirvec.dialects.iree.attributes import lenient, row
from mlirvec.dialects.shared.slices import SLICE_OPERANDS, SLICE_PROPERTIES
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Row
from mlirvec.ir.schema.traits import Trait

SUBSPANS = ("hal.interface.binding.subspan", "stream.binding.subspan")
WORKGROUP_QUERIES = {
    "hal.interface.workgroup.id": "block_id",
    "hal.interface.workgroup.count": "grid_dim",
    "hal.interface.workgroup.size": "block_dim",
}
"""With the op of `gpu` that each stands for."""

_NAME = lenient("sym_name", decoders.string, "symbol")
_LAYOUT = lenient("layout")
_ORDINAL = lenient("ordinal", decoders.integer)
_ALIGNMENT = lenient("alignment", decoders.integer)
_SIZES = (lenient("workgroup_size", decoders.integers), lenient("subgroup_size", decoders.integer))
_COUNTING = [Body(arguments=None, arity="*")]


def _query(name: str, doc: str, traits: Trait) -> Row:
    properties = (lenient("dimension", decoders.between(0, 2)), lenient("upper_bound", decoders.integer))
    return row(f"hal.interface.workgroup.{name}", doc, "-> result: any", "result", Trait.PURE | traits, *properties)


def _count(name: str) -> Row:
    return row(name, "Gives the size of the grid.", "operands*: any ->", "operands", Trait.NONE, terminator=True)


ROWS = [
    row(
        "hal.executable.variant", "The dispatches of an executable, for one target.", "->", "", Trait.NONE, _NAME,
        lenient("target"), bodies=[Body()], isolated=True, symbol_table=True,
    ),
    row(
        "hal.executable.export", "Names a dispatch, and computes its grid from the workload.", "->", "",
        Trait.NONE, _NAME, _LAYOUT, *_SIZES, bodies=_COUNTING, isolated=True,
    ),
    row(
        "stream.executable.export", "Names a dispatch, and computes its grid from the workload.", "->", "",
        Trait.NONE, _NAME, bodies=_COUNTING, isolated=True,
    ),
    row(
        "iree_codegen.dispatch_config", "Gives the block of a dispatch, and computes its grid from the workload.", "->",
        "", Trait.NONE, lenient("function_ref", field="function"), *_SIZES, bodies=_COUNTING, isolated=True,
    ),
    _count("hal.return"),
    _count("stream.return"),
    _count("iree_codegen.yield"),
    row(
        "iree_codegen.workgroup_count_hint", "Says which grid the dispatch needs.", "sizes*: index ->", "",
        Trait.UNIFORM, lenient("static_sizes", decoders.integers, "sizes"),
    ),
    row(
        "iree_tensor_ext.dispatch.workload.ordinal", "Its operand, marked as one of the numbers that decide the grid.",
        "source: any -> result: =source", "source", Trait.DETERMINED, _ORDINAL,
    ),
    row(
        "hal.interface.binding.subspan", "A view of the buffer with this number, from an offset in bytes.",
        "offset?: index, sizes*: index -> result: any", "result", Trait.DETERMINED, _LAYOUT,
        lenient("binding", decoders.between(0, 1023)), _ALIGNMENT,
    ),
    row(
        "stream.binding.subspan", "A view of a buffer, from an offset in bytes.",
        "source: any, offset: index, sizes*: index -> result: any", "source result", Trait.DETERMINED,
    ),
    row(
        "hal.interface.constant.load", "The push constant with this number.", "-> result: any", "result",
        Trait.DETERMINED, _LAYOUT, lenient("ordinal", decoders.between(0, 1023)),
    ),
    _query("id", "The block's place in the grid.", Trait.WAVE_UNIFORM),
    _query("count", "The number of blocks in the grid.", Trait.UNIFORM),
    _query("size", "The number of threads in a block.", Trait.UNIFORM),
    row(
        "iree_tensor_ext.dispatch.tensor.load", "A slice of a binding, as a tensor.",
        f"source: any, whole_sizes*: index, {SLICE_OPERANDS} -> result: tensor", "result", Trait.LOAD,
        *SLICE_PROPERTIES,
    ),
    row(
        "iree_tensor_ext.dispatch.tensor.store", "Writes a tensor to a slice of a binding.",
        f"source: tensor, destination: any, whole_sizes*: index, {SLICE_OPERANDS} ->", "source destination",
        Trait.STORE, *SLICE_PROPERTIES,
    ),
]  # fmt: skip
