"""How many passes LDS needs for a wave's addresses."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mlirvec.amdgpu.targets import Target
from mlirvec.numerics.lanes import Array
from mlirvec.preview.run.recording import IDLE

BANK_BYTES = 4
# Which fours of lanes in each 32 a read of over 8 bytes serves together, where they are not neighbours.
_PAIRED_FOURS = ((0, 5), (1, 4), (2, 7), (3, 6))
_FOURS_OF_64_BANKS = ((0, 3, 5, 6), (1, 2, 4, 7))


@dataclass(frozen=True, slots=True)
class Move:
    """An LDS instruction, as the banks see it."""

    target: Target
    width: int
    """The bytes at one address."""
    is_load: bool
    is_pair: bool = False
    """Whether it has two addresses, which count as two instructions."""

    @property
    def banks(self) -> int:
        """On CDNA4, only `ds_read_b64` and `ds_read_b128` see all 64."""
        is_wide_read = self.is_load and self.width in (8, 16) and not self.is_pair
        return 64 if self.target.family == "CDNA4" and is_wide_read else 32

    @property
    def span(self) -> int:
        """The bytes of the banks that a lane takes up."""
        return max(BANK_BYTES, 1 << (self.width - 1).bit_length())


@cache
def groups(move: Move) -> Array:
    """Gives a row of lanes for each group. Only those of one group compete, and they are as many as fill the banks."""
    lanes = np.arange(move.target.wave_size)
    if move.is_load and move.width > 8 and move.target.family != "RDNA4":
        fours = np.array(_FOURS_OF_64_BANKS if move.banks == 64 else _PAIRED_FOURS)
        return lanes.reshape(-1, 8, 4)[:, fours].reshape(-1, fours.shape[1] * 4)
    return lanes.reshape(-1, move.banks * BANK_BYTES // move.span)


def passes(move: Move, addresses: Array) -> Array:
    """From an address by instruction and lane to the passes by instruction and group. Lanes may share a word."""
    grouped = addresses[:, groups(move)]
    is_idle, unit = grouped == IDLE, move.span
    if move.width > 2 and (grouped % unit)[~is_idle].any():
        unit, offsets = BANK_BYTES, np.array([*range(0, move.width, BANK_BYTES), move.width - 1])
        grouped = (grouped[..., None] + offsets).reshape(*grouped.shape[:2], -1)
        is_idle = is_idle.repeat(len(offsets), axis=2)
    words, slots = np.sort(np.where(is_idle, IDLE, grouped // unit)), move.banks * BANK_BYTES // unit
    is_new = np.diff(words, prepend=IDLE) != 0
    rows = np.arange(words.shape[0] * words.shape[1]).reshape(*words.shape[:2], 1)
    wanted = np.bincount((rows * slots + words % slots)[is_new], minlength=rows.size * slots)
    return np.asarray(wanted.reshape(*words.shape[:2], slots).max(axis=2))


def banks_of(move: Move, address: int) -> dict[int, int]:
    """Gives the word that a lane wants from each of its banks."""
    words = range(address // BANK_BYTES, (address + move.width - 1) // BANK_BYTES + 1)
    return {word % move.banks: word for word in words}


def clash(move: Move, addresses: Array) -> list[int]:
    """Gives the largest set of lanes that want different words of one bank at once."""
    wanted: dict[tuple[int, int], dict[int, int]] = {}
    for number, lanes in enumerate(groups(move).tolist()):
        for lane in (lane for lane in lanes if addresses[lane] != IDLE):
            for bank, word in banks_of(move, int(addresses[lane])).items():
                wanted.setdefault((number, bank), {}).setdefault(word, lane)
    return list(max(wanted.values(), key=len).values())
