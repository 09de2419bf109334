"""Which lane and register hold each element of a matrix instruction's operand.

A lane holds a fragment: a few elements, each in a slot. Write the lane's number and the slot's in mixed radix, and
each digit moves along one axis of the matrix. That one rule covers every instruction.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Axis = Literal["block", "row", "column", "copy"]
"""Lanes that differ only along `copy` hold the same elements."""
AXES: tuple[Axis, ...] = ("block", "row", "column")
REGISTER_BITS = 32


class Digit(NamedTuple):
    axis: Axis
    size: int
    step: int = 1
    """How far along the axis one unit of the digit moves."""


def weighted(digits: Sequence[Digit]) -> Iterator[tuple[Digit, int]]:
    """Each digit, with the product of the sizes below it."""
    weight = 1
    for digit in digits:
        yield digit, weight
        weight *= digit.size


def along(axis: Axis, digits: Sequence[Digit], number: Any) -> Any:
    """How far the number, or each of an array of numbers, moves along the axis."""
    return sum((number // weight % d.size * d.step for d, weight in weighted(digits) if d.axis == axis), number * 0)


@dataclass(frozen=True, slots=True)
class Layout:
    shape: tuple[int, int, int]
    """Blocks, rows and columns. Blocks are products that one instruction computes side by side."""
    lane_digits: tuple[Digit, ...]
    """The lowest first."""
    slot_digits: tuple[Digit, ...]
    bits: int
    """The width of an element."""
    spacing: int = 1
    """2 where each element has a register to itself, and leaves half of it unused."""

    def __post_init__(self) -> None:
        """The digits of each axis must count through it exactly once."""
        for axis, size in zip(AXES, self.shape, strict=True):
            digits = [d for d in self.lane_digits + self.slot_digits if d.axis == axis and d.size > 1]
            digits.sort(key=lambda digit: digit.step)
            if any(d.step != weight for d, weight in weighted(digits)) or math.prod(d.size for d in digits) != size:
                raise ValueError(f"{digits} do not cover {size} {axis}s")

    @property
    def lanes(self) -> int:
        return math.prod(digit.size for digit in self.lane_digits)

    @property
    def slots(self) -> int:
        return math.prod(digit.size for digit in self.slot_digits)

    @property
    def length(self) -> int:
        """The length of the vector that holds a fragment, with its unused elements."""
        return self.slots * self.spacing

    @property
    def registers(self) -> int:
        return self.length * self.bits // REGISTER_BITS

    def element(self, lane: Any, slot: Any) -> tuple[Any, ...]:
        """The block, row and column of the element in a lane's slot. Arrays of lanes and slots broadcast."""
        return tuple(along(axis, self.lane_digits, lane) + along(axis, self.slot_digits, slot) for axis in AXES)

    def register(self, slot: int) -> str:
        """Counted from the operand's first: `v1`, `v[3:2]` for two, or `v0.[31:16]` for some bits of one."""
        number, low = divmod(slot * self.spacing * self.bits, REGISTER_BITS)
        if self.bits == REGISTER_BITS:
            return f"v{number}"
        registers = f"v{number}" if low + self.bits <= REGISTER_BITS else f"v[{number + 1}:{number}]"
        return registers if self.bits > REGISTER_BITS else f"{registers}.[{low + self.bits - 1}:{low}]"

    def transposed(self) -> "Layout":
        swap: dict[Axis, Axis] = {"row": "column", "column": "row"}
        lanes, slots = (
            tuple(digit._replace(axis=swap.get(digit.axis, digit.axis)) for digit in digits)
            for digits in (self.lane_digits, self.slot_digits)
        )
        return Layout((self.shape[0], self.shape[2], self.shape[1]), lanes, slots, self.bits, self.spacing)


def factor_layout(blocks: int, rows: int, depth: int, bits: int, lanes: int, run_bits: int, copies: int = 1) -> Layout:
    """Of A; that of B is its transpose. Lanes go down the rows and through the blocks. The groups of lanes that
    remain take turns along K, `run_bits` at a time."""
    groups = lanes // (rows * blocks * copies)
    run = min(depth // groups, run_bits // bits)
    return Layout(
        (blocks, rows, depth),
        (Digit("row", rows), Digit("block", blocks), Digit("column", groups, run), Digit("copy", copies)),
        (Digit("column", run), Digit("column", depth // (groups * run), groups * run)),
        bits,
    )


def sum_layout(blocks: int, size: int, bits: int, lanes: int, run: int, spacing: int = 1) -> Layout:
    """Of C and D, which are square. Lanes go along the columns. The groups of lanes that remain take turns down the
    rows, `run` at a time. Blocks go across the lanes if one is too small to fill them, and else follow each other."""
    across = blocks if size * size < lanes else 1
    groups = lanes // (size * across)
    return Layout(
        (blocks, size, size),
        (Digit("column", size), Digit("block", across), Digit("row", groups, run)),
        (Digit("row", run), Digit("row", size // (groups * run), groups * run), Digit("block", blocks // across)),
        bits,
        spacing,
    )
