"""`linalg.pack` and `linalg.unpack`, which were in `tensor` up to MLIR 20."""

from collections.abc import Sequence

from mlirvec.dialects.shared.checks import check_length, check_mixed, check_same_element
from mlirvec.dialects.shared.properties import integers
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.spellings import renamed
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import Size, TensorType, Type, sizes_agree


def outer_order(op: Operation, rank: int) -> Sequence[int]:
    """For each outer dimension of the packed shape, the dimension of the plain one that it counts."""
    return op["outer_dims_perm"] or range(rank)


def packed_shape(op: Operation, plain: Sequence[Size], tiles: Sequence[Size]) -> tuple[Size, ...]:
    outer = list(plain)
    for axis, tile in zip(op["inner_dims_pos"], tiles, strict=True):
        outer[axis] = None if (size := plain[axis]) is None or tile is None else -(-size // tile)
    return (*(outer[axis] for axis in outer_order(op, len(plain))), *tiles)


def _verify(op: Operation) -> None:
    is_packing = op.kind == "linalg.pack"
    plain_group, packed_group = ("source", "destination") if is_packing else ("destination", "source")
    plain, packed, axes = op.shaped(plain_group), op.shaped(packed_group), op["inner_dims_pos"]
    check_same_element(op, "source", "destination")
    if len(set(axes) & set(range(plain.rank))) != len(axes):
        raise Violation("position-range", f"these must be different dimensions of {plain}", "inner_dims_pos")
    if sorted(outer_order(op, plain.rank)) != list(range(plain.rank)):
        raise Violation("permutation", f"this must name each dimension of {plain} once", "outer_dims_perm")
    check_length(op, "static_inner_tiles", len(axes), "one for each in inner_dims_pos")
    check_mixed(op, "static_inner_tiles", "tiles")
    tiles = op.constants("static_inner_tiles")
    if any(tile is not None and tile <= 0 for tile in tiles):
        raise Violation("attribute-value", "the size of a tile must be positive", "static_inner_tiles")
    expected = packed_shape(op, plain.shape, tiles)
    if len(expected) != packed.rank or not all(map(sizes_agree, expected, packed.shape)):
        shown = "x".join("?" if size is None else str(size) for size in expected)
        message = f"in these tiles, {plain} has the shape {shown}, unlike {packed}"
        raise Violation("operand-shape", message, packed_group)
    for axis, tile in zip(axes, tiles, strict=True) if is_packing and not op.has("padding") else ():
        if tile and (size := plain.shape[axis]) and size % tile:
            message = (
                f"tiles of {tile} do not divide the size {size} of dimension {axis}, so this needs a padding_value"
            )
            raise Violation("operand-shape", message, "static_inner_tiles")


def _tensor_destination(op: Operation) -> list[Type]:
    return [type_ for type_ in op.types["destination"] if isinstance(type_, TensorType)]


def _split_unpack(op: Operation, types: Sequence[Type]) -> list[int]:
    """Some of MLIR's passes leave the segment sizes of a pack on an unpack, which has none of its own."""
    return [1, 1, len(types) - 2]


def _row(name: str, doc: str, padding: str = "") -> Row:
    return Row(
        f"linalg.{name}", doc, f"source: buffer, destination: buffer, {padding} tiles@sizes*: index -> results*: any",
        "source destination",
        [
            Property("outer_dims_perm", decoders.integers, ()), integers("inner_dims_pos"),
            integers("static_inner_tiles", "sizes"),
        ],
        {"results": _tensor_destination}, verify=_verify, split=None if padding else _split_unpack,
        aliases=(f"tensor.{name}",),
        spellings=[renamed(21, f"tensor.{name}")], traits=Trait.UNIFORM,
    )  # fmt: skip


PACKING_ROWS = [
    _row("pack", "Cuts dimensions into tiles, which become the last dimensions.", "padding?: element(source),"),
    _row("unpack", "Joins the tiles that linalg.pack cut, and drops the padding."),
]
