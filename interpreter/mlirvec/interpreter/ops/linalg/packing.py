"""Evaluators of `linalg.pack` and `linalg.unpack`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.shared.packing import outer_order, packed_shape
from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.lanes import Array, Lanes, Shape, merged, move


class _Tiling:
    """How a plain shape and a packed one go together at run time."""

    def __init__(self, site: Site, plain: Lanes | MemRef, packed: Lanes | MemRef, sizes: list[Lanes]) -> None:
        op = site.op
        tiles = merged(op.constants("static_inner_tiles"), sizes, "the size of a tile")
        if min(tiles, default=1) <= 0:
            raise UndefinedBehaviour(f"the size of a tile must be positive, not {min(tiles)}")
        rank = min(op.shaped("source").rank, op.shaped("destination").rank)
        self.plain, self.packed = plain.shape[:rank], packed.shape[: rank + len(tiles)]
        if self.packed != (expected := packed_shape(op, self.plain, tiles)):
            raise UndefinedBehaviour(
                f"the shape {list(self.plain)} in tiles of {tiles} is {list(expected)}, not {list(self.packed)}"
            )
        site.machine.heap.check_size(self.packed)
        outer = {axis: [place] for place, axis in enumerate(outer_order(op, rank))}
        inner = {axis: [place] for place, axis in enumerate(op["inner_dims_pos"], rank)}
        groups = [outer[axis] + inner.get(axis, []) for axis in range(rank)]
        self.order = [place for group in groups for place in group]
        """The packed dimensions, each tile right after the dimension that counts it."""
        self.padded: Shape = tuple(math.prod(self.packed[place] for place in group) for group in groups)
        self.inside: Any = (*map(slice, self.plain), ...)

    def pack(self, data: Array, padding: Array | None = None) -> Array:
        element = data.shape[len(self.plain) :]
        if padding is not None:
            whole = np.array(np.broadcast_to(padding, self.padded + element))
            whole[self.inside] = data
            data = whole
        split = np.reshape(data, [*(self.packed[place] for place in self.order), *element])
        return np.moveaxis(split, range(len(self.order)), self.order)

    def unpack(self, data: Array) -> Array:
        split = np.moveaxis(data, self.order, range(len(self.order)))
        return np.asarray(split.reshape(self.padded + data.shape[len(self.order) :])[self.inside])


def into(destination: Lanes | MemRef, value: Lanes) -> Sequence[Lanes]:
    """The results of an op that fills all of its destination: the value for a tensor, and none for a memref."""
    if not isinstance(destination, MemRef):
        return [value]
    destination.write_all(value)
    return []


@evaluates("linalg.pack")
def _pack(site: Site, source: Any, destination: Any, padding: Lanes | None, sizes: list[Lanes]) -> Sequence[Lanes]:
    tiling = _Tiling(site, source, destination, sizes)
    if padding is None and tiling.padded != tiling.plain:
        raise UndefinedBehaviour(f"the tiles do not divide the shape {list(tiling.plain)}, and there is no padding")
    return into(destination, move(tiling.pack, contents(source), *([padding] if padding else [])))


@evaluates("linalg.unpack")
def _unpack(site: Site, source: Any, destination: Any, sizes: list[Lanes]) -> Sequence[Lanes]:
    return into(destination, move(_Tiling(site, destination, source, sizes).unpack, contents(source)))
