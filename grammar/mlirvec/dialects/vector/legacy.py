"""The `vector` ops that MLIR 22 no longer has, and what takes their place."""

import itertools
import math
from collections.abc import Sequence

from mlirvec.base.wording import count
from mlirvec.dialects.gpu import warp
from mlirvec.dialects.shared.checks import check_same_element
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.dialects.shared.properties import integers
from mlirvec.ir.diagnostics import Diagnostic, Edit, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.spellings import OpText, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, VectorType

_MOST_SHUFFLED = 4096


def _upgrade_splat(op: Operation, text: OpText) -> Diagnostic:
    fix = [text.rename("vector.broadcast")]
    if not op.generic:
        start = op.locate("result")[0]
        fix.append(Edit((start, start), f"{op.type('source')} to "))
    return old(22, op.name, "use vector.broadcast", op.name_span, fix)


def _verify_element_access(op: Operation) -> None:
    vector = op.vector("vector")
    if vector.rank > 1:
        raise Violation("rank", f"{op.name} takes a 0-D or 1-D vector, not {vector}", "vector")
    if op.has("position") != bool(vector.rank):
        raise Violation("index-count", f"{vector} takes {count(vector.rank, 'index')}", op.operand_span("position"))


def _upgrade_element_access(op: Operation, text: OpText) -> Diagnostic:
    position, fix = text.operand("position") if op.has("position") else "", []
    if position and op.type("position") != INDEX:
        # The position was read without a sign.
        fix.append(
            text.before(f"{text.fresh('index')} = arith.index_castui {position} : {op.type('position')} to index")
        )
        position = text.fresh("index")
    place, element, vector = f"{text.operand('vector')}[{position}]", op.vector("vector").element, text.type("vector")
    if op.has("source"):
        replacement = f"vector.insert {text.operand('source')}, {place} : {element} into {vector}"
    else:
        replacement = f"vector.extract {place} : {element} from {vector}"
    return old(22, op.name, f"use {replacement.split()[0]}", op.name_span, [*fix, text.rewrite(replacement)])


def tiled_lanes(vector: VectorType, shape: Sequence[int], tile: Sequence[int]) -> list[int] | None:
    """For `vector.reshape`: the lane of each element of `shape`, whose last dimensions are cut into tiles.

    None if the vector is too small for that.
    """
    whole = len(shape) - len(tile)
    outer = [*shape[:whole], *(-(-size // step) for size, step in zip(shape[whole:], tile, strict=True))]
    if any(not 0 <= needed <= size for needed, size in zip(outer, vector.shape, strict=False)):
        return None
    strides = [math.prod(vector.shape[axis + 1 :]) for axis in range(vector.rank)]
    lanes = []
    for index in itertools.product(*map(range, shape)):
        cut = [divmod(entry, step) for entry, step in zip(index[whole:], tile, strict=True)]
        place = [*index[:whole], *(number for number, _ in cut), *(inside for _, inside in cut)]
        lanes.append(sum(entry * stride for entry, stride in zip(place, strides, strict=True)))
    return lanes


def reshape_sources(op: Operation, before: Sequence[int], after: Sequence[int]) -> list[int] | None:
    """The source lane of each result lane, or -1. None if the shapes do not fit."""
    sources = tiled_lanes(op.vector("source"), before, op["fixed_vector_sizes"])
    targets = tiled_lanes(op.vector("result"), after, op["fixed_vector_sizes"])
    if sources is None or targets is None or len(sources) != len(targets):
        return None
    moves = dict(zip(targets, sources, strict=True))
    return [moves.get(lane, -1) for lane in range(op.vector("result").lanes)]


def _verify_reshape(op: Operation) -> None:
    check_same_element(op, "source", "result")
    tile = op["fixed_vector_sizes"]
    for group, shape in (("source", "input_shape"), ("result", "output_shape")):
        vector, given = op.vector(group), len(op.operands[shape])
        if vector.rank != given + len(tile) or vector.shape[given:] != tile or given < len(tile):
            message = f"{vector} must have {count(given, 'dimension')} and then the fixed sizes {list(tile)}"
            raise Violation("operand-shape", message, group)


def _upgrade_reshape(op: Operation, text: OpText) -> Diagnostic:
    source, result = op.vector("source"), op.vector("result")
    shapes = [[constant_integer(use) for use in op.operands[name]] for name in ("input_shape", "output_shape")]
    before, after = ([size for size in shape if size is not None] for shape in shapes)
    is_known = [before, after] == shapes and max(source.lanes, result.lanes) <= _MOST_SHUFFLED
    fix = []
    if is_known and (lanes := reshape_sources(op, before, after)):
        flat, moved = text.fresh("flat"), text.fresh("moved")
        flat_type, moved_type = (VectorType.fixed([side.lanes], side.element) for side in (source, result))
        fix = [
            text.before(
                f"{flat} = vector.shape_cast {text.operand('source')} : {source} to {flat_type}",
                f"{moved} = vector.shuffle {flat}, {flat} {lanes} : {flat_type}, {flat_type}",
            ),
            text.rewrite(f"vector.shape_cast {moved} : {moved_type} to {result}"),
        ]
    return old(20, op.name, "use vector.shape_cast and vector.shuffle", op.name_span, fix)


ROWS = [
    Row(
        "vector.splat", "A scalar in every lane.", "source@operand: element(result) -> result: vector", "result",
        spellings=[_upgrade_splat], traits=Trait.MOVES_LANES, versions="up to 21",
    ),
    Row(
        "vector.extractelement", "The lane at a run-time position.",
        "vector@operand: vector, position@indices?: counter -> result: element(vector)", "vector",
        verify=_verify_element_access, spellings=[_upgrade_element_access],
        traits=Trait.MOVES_LANES, versions="up to 21",
    ),
    Row(
        "vector.insertelement", "The vector, with the lane at a run-time position replaced.",
        "source: element(vector), vector@destination: vector, position?: counter -> result: =vector", "vector",
        verify=_verify_element_access, spellings=[_upgrade_element_access],
        traits=Trait.MOVES_LANES, versions="up to 21",
    ),
    Row(
        "vector.reshape", "Lays the elements of one run-time shape out under another, in tiles of fixed size.",
        "source@in: fixed_vector, input_shape*: index, output_shape*: index -> result: fixed_vector", "source result",
        [integers("fixed_vector_sizes", "fixed_sizes")], verify=_verify_reshape, spellings=[_upgrade_reshape],
        traits=Trait.MOVES_LANES, versions="up to 19",
    ),
    # These moved to other dialects, and are still found by their old names.
    *warp.ROWS,
]  # fmt: skip
