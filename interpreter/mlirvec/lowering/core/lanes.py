"""Moves lanes between rows. Where they go is worked out by NumPy, on their numbers."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from mlirvec.lowering.core.representation import Rows
from mlirvec.lowering.llvm.code import Code, Reg
from mlirvec.numerics.lanes import Array, Shape


def numbered(shape: Shape, first: int = 0) -> Array:
    return np.arange(first, first + math.prod(shape)).reshape(shape)


class Picker:
    """Makes rows out of the lanes of some values, which are numbered through in row-major order; -1 is poison.

    It makes each row once, so all its uses must be in one block.
    """

    def __init__(self, code: Code, *sources: Rows) -> None:
        self._code = code
        self._rows = [row for source in sources for row in source.rows]
        self._starts = [0, *accumulate([row.lanes or 1 for row in self._rows])]
        self._made: dict[tuple[int, ...], Reg] = {}

    def _place(self, number: int) -> tuple[int, int]:
        """The row, and the lane in it."""
        row = bisect_right(self._starts, number) - 1
        return row, number - self._starts[row]

    def scalar(self, number: int) -> Reg:
        if number < 0:
            return Reg(self._rows[0].element, 0)
        row, lane = self._place(number)
        return self._code.extract(self._rows[row], lane)

    def row(self, numbers: Sequence[int]) -> Reg:
        key = tuple(numbers)
        if key not in self._made:
            self._made[key] = self._make(key)
        return self._made[key]

    def _make(self, numbers: Sequence[int]) -> Reg:
        code, width = self._code, len(numbers)
        if len(set(numbers)) == 1:
            return code.splat(self.scalar(numbers[0]), width)
        by_row: dict[int, dict[int, int]] = {}
        for position, number in enumerate(numbers):
            if number >= 0:
                row, lane = self._place(number)
                by_row.setdefault(row, {})[position] = lane
        result = Reg(self._rows[0].element, width)
        for row, moves in by_row.items():
            if len(moves) == 1 or not self._rows[row].lanes:
                for position, lane in moves.items():
                    result = code.insert(result, code.extract(self._rows[row], lane), position)
                continue
            part = code.shuffle(self._rows[row], None, [moves.get(position, -1) for position in range(width)])
            blend = [position + width * (position in moves) for position in range(width)]
            result = part if result.name == "poison" else code.shuffle(result, part, blend)
        return result

    def pick(self, numbers: Array, as_scalar: bool = False) -> Rows:
        """A value with the shape of `numbers`."""
        if as_scalar:
            return Rows((), [self.scalar(int(np.ravel(numbers)[0]))])
        width = (np.shape(numbers) or (1,))[-1]
        table = np.reshape(numbers, (-1, width))
        # Most rows of a large value stay as they are, and are found without a look at each lane.
        whole = {start: row for start, row in zip(self._starts, self._rows, strict=False) if row.lanes == width}
        firsts = np.where((table[:, 1:] == table[:, :-1] + 1).all(axis=1), table[:, 0], -1).tolist()
        rows = [whole.get(first) or self.row(table[at].tolist()) for at, first in enumerate(firsts)]
        return Rows(np.shape(numbers), rows)


def moved(code: Code, source: Rows, rearrange: Callable[[Array], Any], as_scalar: bool = False) -> Rows:
    """Moves the lanes as a NumPy function would move the elements of an array."""
    return Picker(code, source).pick(rearrange(numbered(source.shape)), as_scalar)


def broadcast(code: Code, source: Rows, shape: Shape) -> Rows:
    return moved(code, source, lambda numbers: np.broadcast_to(numbers, shape))
