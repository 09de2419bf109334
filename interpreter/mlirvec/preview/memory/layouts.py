"""Searches for the padding or XOR swizzle that gives all accesses to one LDS buffer the fewest passes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlirvec.numerics.lanes import Array
from mlirvec.preview.memory.banks import BANK_BYTES, Move, passes
from mlirvec.preview.memory.traffic import WIDEST_ACCESS
from mlirvec.preview.run.recording import IDLE

_ALL_BANKS = 64 * BANK_BYTES
_MOST_PADDING = 64


@dataclass(frozen=True, slots=True)
class Pattern:
    """Pieces that are moved by instructions of one kind."""

    move: Move
    starts: Array
    """By piece and lane, in bytes from the start of the buffer."""
    piece: int
    times: Array
    """For each piece."""

    def instructions(self) -> tuple[Array, Array]:
        """Gives the addresses by instruction and lane, and how often each instruction runs."""
        offsets = np.arange(0, self.piece, self.move.width)[:, None]
        starts = self.starts[:, None]
        addresses = np.where(starts == IDLE, IDLE, starts + offsets).reshape(-1, self.starts.shape[1])
        return addresses, self.times.repeat(len(offsets))

    def cost(self) -> tuple[int, int]:
        """Gives the passes, and those that there would be without conflicts."""
        addresses, times = self.instructions()
        taken = passes(self.move, addresses)
        return int(taken.sum(axis=1) @ times), int((taken > 0).sum(axis=1) @ times)


@dataclass(frozen=True, slots=True)
class Padding:
    """Adds bytes to each row."""

    row: int
    added: int

    def moved(self, addresses: Array) -> Array:
        return np.asarray(addresses + addresses // self.row * self.added)


@dataclass(frozen=True, slots=True)
class Swizzle:
    """Reorders the chunks of each row: a chunk's number is xored with `row / rows_alike % phases`."""

    row: int
    chunk: int
    rows_alike: int
    phases: int

    def moved(self, addresses: Array) -> Array:
        rows, columns = np.divmod(addresses, self.row)
        return np.asarray(rows * self.row + (columns ^ rows // self.rows_alike % self.phases * self.chunk))


@dataclass(frozen=True, slots=True)
class Geometry:
    """What a new layout must respect. All is in bytes."""

    row: int
    element: int
    alignment: int
    """The most that any access needs or promises, whether or not its addresses are known."""
    most_added: int
    """To each row, for the kernel to fit in LDS."""
    may_swizzle: bool


def together(patterns: Sequence[Pattern]) -> list[Pattern]:
    """Joins those of one kind, and counts equal pieces once."""
    kinds = defaultdict(list)
    for each in patterns:
        kinds[each.move, each.piece].append(each)
    found = []
    for (move, piece), same in kinds.items():
        times: dict[bytes, int] = defaultdict(int)
        for each in same:
            for starts, number in zip(each.starts, each.times.tolist(), strict=True):
                times[starts.tobytes()] += number
        starts = np.frombuffer(b"".join(times), np.int64).reshape(len(times), -1)
        found.append(Pattern(move, starts, piece, np.array(list(times.values()))))
    return found


def _lowest_bit(number: int) -> int:
    return min(number & -number, WIDEST_ACCESS)


def _stays_within(pattern: Pattern, size: int) -> bool:
    return bool((pattern.starts[pattern.starts != IDLE] % size + pattern.piece <= size).all())


def _paddings(patterns: Sequence[Pattern], shape: Geometry) -> Iterator[Padding]:
    step = math.lcm(shape.element, shape.alignment, BANK_BYTES)
    if all(_stays_within(each, shape.row) for each in patterns):
        yield from (Padding(shape.row, added) for added in range(step, min(_MOST_PADDING, shape.most_added) + 1, step))


def _swizzles(patterns: Sequence[Pattern], shape: Geometry) -> Iterator[Swizzle]:
    smallest = max(shape.element, shape.alignment, BANK_BYTES, *(each.piece for each in patterns))
    smallest = 1 << (smallest - 1).bit_length()
    for chunk in (smallest, 2 * smallest) if shape.may_swizzle and not smallest % shape.element else ():
        most = min(shape.row & -shape.row, _ALL_BANKS) // chunk
        if all(_stays_within(each, chunk) for each in patterns):
            phases = (1 << bits for bits in range(1, most.bit_length()))
            yield from (Swizzle(shape.row, chunk, alike, each) for each in phases for alike in (1, 2, 4))


def _cost_with(layout: Padding | Swizzle, pattern: Pattern) -> int:
    """If the rows become better aligned, the back end may or may not widen the instruction. The worse counts."""
    moved = replace(pattern, starts=np.where(pattern.starts == IDLE, IDLE, layout.moved(pattern.starts)))
    choices = [moved]
    if isinstance(layout, Padding) and _lowest_bit(layout.row + layout.added) > _lowest_bit(layout.row):
        width = _lowest_bit(int(np.gcd.reduce(moved.starts[moved.starts != IDLE], initial=pattern.piece)))
        if width > pattern.move.width:
            choices.append(replace(moved, move=replace(pattern.move, width=width, is_pair=False)))
    return max(each.cost()[0] for each in choices)


def best_layouts(patterns: Sequence[Pattern], shape: Geometry) -> list[tuple[int, Padding | Swizzle]]:
    """Gives the best padding and the best swizzle with their passes, as far as they take fewer than now."""
    now, least = map(sum, zip(*(each.cost() for each in patterns), strict=True))
    found: list[tuple[int, Padding | Swizzle]] = []
    for layouts in (_paddings(patterns, shape), _swizzles(patterns, shape)):
        fewest, best = now, None
        for layout in layouts:
            total = 0
            for each in patterns:
                if (total := total + _cost_with(layout, each)) >= fewest:
                    break
            if total < fewest:
                fewest, best = total, layout
            if fewest <= least:
                break
        found += [(fewest, best)] if best else []
    return found
