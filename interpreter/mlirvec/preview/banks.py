"""How many passes LDS needs for a wave's addresses."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from mlirvec.amdgpu.targets import Target

BANK_BYTES = 4
# Which fours of lanes in each 32 a 16-byte read serves together, where they are not neighbours.
_PAIRED_FOURS = ((0, 5), (1, 4), (2, 7), (3, 6))
_WIDE_READ_FOURS = {
    "CDNA2": _PAIRED_FOURS, "CDNA3": _PAIRED_FOURS, "RDNA3": _PAIRED_FOURS, "CDNA4": ((0, 3, 5, 6), (1, 2, 4, 7))
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Cost:
    passes: int
    least: int
    """The passes without conflicts."""
    clash: tuple[int, ...]
    """The largest set of lanes that want different words of one bank at once."""


def bank_count(target: Target) -> int:
    return 64 if target.family == "CDNA4" else 32


def _group(target: Target, lane: int, width: int, is_load: bool) -> tuple[int, int]:
    """Only the lanes of one group compete. A group has as many as fill the banks once."""
    if is_load and width > 8 and (fours := _WIDE_READ_FOURS.get(target.family)):
        return lane // 32, next(number for number, group in enumerate(fours) if lane % 32 // 4 in group)
    words = 1 if width <= 4 else 2 if width <= 8 else 4
    return 0, lane * words // bank_count(target)


def cost(target: Target, addresses: Mapping[int, int], width: int, is_load: bool) -> Cost:
    """Counts the passes of an instruction that moves `width` bytes for each lane. Lanes may share a word at no cost."""
    groups: dict[tuple[int, int], dict[int, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    for lane, address in addresses.items():
        banks = groups[_group(target, lane, width, is_load)]
        for word in range(address // BANK_BYTES, (address + width - 1) // BANK_BYTES + 1):
            banks[word % bank_count(target)].setdefault(word, lane)
    worst = [max(banks.values(), key=len) for banks in groups.values()]
    return Cost(sum(map(len, worst)), len(worst), tuple(max(worst, key=len).values()))


def best_padding(
    target: Target, addresses: Mapping[int, int], width: int, is_load: bool
) -> tuple[int, int, int] | None:
    """Gives a row's length, the bytes to add to each row, and the passes then; or None if no padding helps."""
    before, unit = cost(target, addresses, width, is_load), max(BANK_BYTES, 1 << (width - 1).bit_length())
    ordered = sorted(set(addresses.values()))
    starts = [ordered[0], *(b for a, b in pairwise(ordered) if b - a > unit)]
    row = min((b - a for a, b in pairwise(starts)), default=0)
    best, fewest = None, before.passes
    for padding in range(unit, bank_count(target) * BANK_BYTES, unit) if row and not row % unit else ():
        padded = {lane: address + (address - ordered[0]) // row * padding for lane, address in addresses.items()}
        if (passes := cost(target, padded, width, is_load).passes) < fewest:
            best, fewest = (row, padding, passes), passes
        if fewest == before.least:
            break
    return best
