"""The structured ops of `linalg` that can be evaluated. Their operands and results are typed, but most of
their own constraints are checked only when they run."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlirvec.dialects.shared.packing import PACKING_ROWS
from mlirvec.dialects.shared.properties import integers
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import TensorType, Type, shapes_agree


@dataclass(frozen=True, slots=True)
class Pattern:
    """A named op as an index formula. In `subscripts`, an operand's entries are letters, or `hH` for a window: output
    position `h` times its stride plus filter position `H` times its dilation."""

    subscripts: str
    combine: str = "mul"
    """`mul` sums products; `sum`, `max`, `min`, `max_unsigned` and `min_unsigned` pool the first operand."""


_CONTRACTIONS = {
    "dot": "k, k ->",
    "matvec": "m k, k -> m",
    "vecmat": "k, k n -> n",
    "matmul": "m k, k n -> m n",
    "matmul_transpose_a": "k m, k n -> m n",
    "matmul_transpose_b": "m k, n k -> m n",
    "batch_matvec": "b m k, b k -> b m",
    "batch_vecmat": "b k, b k n -> b n",
    "batch_matmul": "b m k, b k n -> b m n",
    "batch_matmul_transpose_a": "b k m, b k n -> b m n",
    "batch_matmul_transpose_b": "b m k, b n k -> b m n",
    "batch_reduce_matmul": "b m k, b k n -> m n",
    "mmt4d": "m k i l, n k j l -> m n i j",
    "batch_mmt4d": "b m k i l, b n k j l -> b m n i j",
    "conv_1d": "wW, W -> w",
    "conv_2d": "hH wW, H W -> h w",
    "conv_3d": "dD hH wW, D H W -> d h w",
    "conv_1d_nwc_wcf": "n wW c, W c f -> n w f",
    "conv_1d_ncw_fcw": "n c wW, f c W -> n f w",
    "conv_2d_nhwc_hwcf": "n hH wW c, H W c f -> n h w f",
    "conv_2d_nhwc_fhwc": "n hH wW c, f H W c -> n h w f",
    "conv_2d_nchw_fchw": "n c hH wW, f c H W -> n f h w",
    "conv_2d_ngchw_fgchw": "n g c hH wW, f g c H W -> n g f h w",
    "conv_2d_ngchw_gfchw": "n g c hH wW, g f c H W -> n g f h w",
    "conv_2d_nhwgc_gfhwc": "n hH wW g c, g f H W c -> n h w g f",
    "conv_3d_ndhwc_dhwcf": "n dD hH wW c, D H W c f -> n d h w f",
    "conv_3d_ncdhw_fcdhw": "n c dD hH wW, f c D H W -> n f d h w",
    "depthwise_conv_1d_nwc_wc": "n wW c, W c -> n w c",
    "depthwise_conv_2d_nhwc_hwc": "n hH wW c, H W c -> n h w c",
    "depthwise_conv_2d_nhwc_hwcm": "n hH wW c, H W c m -> n h w c m",
    "depthwise_conv_2d_nchw_chw": "n c hH wW, c H W -> n c h w",
}
_POOLINGS = {
    "nwc": ("n wW c, W -> n w c", "sum max min max_unsigned min_unsigned"),
    "nhwc": ("n hH wW c, H W -> n h w c", "sum max min max_unsigned min_unsigned"),
    "ncw": ("n c wW, W -> n c w", "sum max"),
    "nchw": ("n c hH wW, H W -> n c h w", "sum max"),
    "ndhwc": ("n dD hH wW c, D H W -> n d h w c", "sum max min"),
}

PATTERNS = {f"linalg.{name}": Pattern(subscripts) for name, subscripts in _CONTRACTIONS.items()} | {
    f"linalg.pooling_{layout}_{kind}": Pattern(subscripts, kind)
    for layout, (subscripts, kinds) in _POOLINGS.items()
    for kind in kinds.split()
}

_OPERANDS = "ins*: any, outs*: any -> results*: any"
_MAPS = Property("indexing_maps", decoders.list_of(decoders.affine_map), None)
_CAST = Property("cast", decoders.enumeration("cast_signed cast_unsigned"), "cast_signed")
_COMBINER = Property("combiner", decoders.string, None)
_WINDOW = [Property(name, decoders.anything, None) for name in ("strides", "dilations")]
# The generic form spells out the body that a named op implies.
_BODY = [Body(arguments=None, terminators=("linalg.yield",), arity="*")]


def _tensor_outputs(op: Operation) -> list[Type]:
    return [use.type for use in op.operands["outs"] if isinstance(use.type, TensorType)]


def _split_in_halves(op: Operation, types: Sequence[Type]) -> list[int]:
    return [len(types) // 2, len(types) - len(types) // 2]


def _split_before_last(op: Operation, types: Sequence[Type]) -> list[int]:
    return [len(types[:-1]), len(types[-1:])]


def _with_implied_results(name: str, doc: str, *properties: Property, has_one_output: bool = False) -> Row:
    derive = {"results": _tensor_outputs}
    return Row(
        f"linalg.{name}",
        doc,
        _OPERANDS,
        "",
        properties,
        derive,
        bodies=_BODY,
        split=_split_before_last if has_one_output else _split_in_halves,
        traits=Trait.UNIFORM,
    )


def _verify_softmax(op: Operation) -> None:
    source, output = op.shaped("input"), op.shaped("output")
    if not shapes_agree(source, output):
        raise Violation("operand-shape", f"{output} must have the shape of {source}", "output")
    if not 0 <= op["dimension"] < source.rank:
        raise Violation("position-range", f"{source} has no dimension {op['dimension']}", "dimension")


def _named(name: str, pattern: Pattern) -> Row:
    action = "Sums products" if pattern.combine == "mul" else f"Pools by {pattern.combine.replace('_', ', ')}"
    return Row(
        name,
        f"{action} into the output: `{pattern.subscripts}`.",
        _OPERANDS,
        "results",
        [_MAPS, _CAST, *_WINDOW],
        bodies=_BODY,
        traits=Trait.UNIFORM,
    )


ROWS = [
    Row(
        "linalg.generic", "Runs its body at every point of an iteration space, on the elements that the maps pick.",
        _OPERANDS, "results", [Property(_MAPS.name, _MAPS.decode)], bodies=_BODY, traits=Trait.UNIFORM,
    ),
    Row("linalg.fill", "Sets every element to one value.", _OPERANDS, "results", bodies=_BODY, traits=Trait.UNIFORM),
    Row(
        "linalg.copy", "Copies every element, converting its type.", _OPERANDS, "results", [_CAST], bodies=_BODY,
        traits=Trait.UNIFORM,
    ),
    _with_implied_results("transpose", "Copies with the dimensions reordered.", integers("permutation")),
    _with_implied_results("broadcast", "Copies, repeating along the added dimensions.", integers("dimensions")),
    _with_implied_results(
        "reduce", "Combines the elements along some dimensions into the output.", integers("dimensions"),
        _COMBINER,
    ),
    _with_implied_results(
        "map", "Runs its body on the elements at each position, and writes the output.", _COMBINER, has_one_output=True
    ),
    *(_named(name, pattern) for name, pattern in PATTERNS.items()),
    Row(
        "linalg.softmax", "The exponentials along one dimension, scaled so that they add up to 1.",
        "input@ins: buffer, output@outs: buffer -> results*: any", "results", [Property("dimension", decoders.integer)],
        verify=_verify_softmax, traits=Trait.UNIFORM, versions="from 17",
    ),
    *PACKING_ROWS,
    Row(
        "linalg.index", "The position in one dimension of the enclosing op's iteration space.", "-> result: index",
        "result", [Property("dim", decoders.integer, field="dimension")], traits=Trait.DETERMINED,
    ),
    Row(
        "linalg.yield", "Ends the body of a structured op, and gives the new elements.", "results*: any ->", "results",
        terminator=True,
    ),
]  # fmt: skip
