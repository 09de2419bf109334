"""Gives memory and functions the numbers that pointers hold.

Each has a range of its own, far wider than it is, so that a pointer which has left its allocation still names it.
A pointer is thus a plain integer, which may be cast, stored and put in vectors.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlirvec.interpreter.core.storage import Allocation, Buffer
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import CannotRun, LimitReached, UndefinedBehaviour

_RANGE_BITS = 36
# An address in LDS must survive a cast to 32 bits, so those ranges are narrow, and lie below all others.
_LDS_RANGE_BITS, _LDS_RANGES = 20, 2047
_MOST_RANGES = 1 << 63 - _RANGE_BITS
_FIRST_SWEEP = 64


@dataclass(frozen=True, slots=True)
class Window:
    """What a buffer descriptor lets through."""

    start: int
    """The byte of the allocation that its first address stands for."""
    size: int
    is_checked: bool


@dataclass(eq=False, slots=True)
class Pointee:
    base: int
    """Its first address."""
    owner: Allocation | Operation
    window: Window | None = None
    user: str = ""
    """`pointer` once it is accessed through one, and `memref` once it is a memref that LLVM would lay out otherwise."""
    _buffers: dict[tuple[Any, int], Buffer] = field(default_factory=dict)

    @property
    def allocation(self) -> Allocation:
        if isinstance(self.owner, Operation):
            raise UndefinedBehaviour(f"this pointer is that of the function @{self.owner['sym_name']}, and not of data")
        return self.owner

    def claim(self, user: str) -> None:
        if self.user not in ("", user):
            raise CannotRun(
                "LLVM pads or packs the vectors in this memory, so it cannot be evaluated both as a memref and through"
                " a pointer; lower the ops on both sides"
            )
        self.user = user

    def buffer(self, dtype: np.dtype[Any], skipped: int = 0) -> Buffer:
        """Its memory as scalars of one type, from some bytes after its first address on."""
        if (found := self._buffers.get((dtype, skipped))) is None:
            if self.allocation.bytes.dtype.hasobject:
                raise CannotRun("a memref of integers with over 64 bits cannot be reached through a pointer")
            start = skipped + (self.window.start if self.window else 0)
            length = max(self.allocation.size - start, 0) // dtype.itemsize
            found = self._buffers[dtype, skipped] = Buffer(self.allocation, dtype, start, length)
        return found


def range_of(address: Any) -> Any:
    """The number of the range in which an address lies, or of each in an array."""
    narrow = (address + (1 << _LDS_RANGE_BITS - 1)) >> _LDS_RANGE_BITS
    wide = (address + (1 << _RANGE_BITS - 1)) >> _RANGE_BITS
    is_narrow = (narrow >= 0) & (narrow <= _LDS_RANGES)
    return is_narrow * narrow + (wide > _LDS_RANGES) * wide


class Addresses:
    def __init__(self) -> None:
        self._pointees: dict[int, Pointee] = {}
        self._by_owner: dict[tuple[Allocation | Operation, Window | None], Pointee] = {}
        self._next = _LDS_RANGES + 1
        self._next_in_lds = 0
        self._next_sweep = _FIRST_SWEEP

    def of(self, owner: Allocation | Operation, window: Window | None = None) -> int:
        """The first address."""
        if (found := self._by_owner.get((owner, window))) is None:
            self._sweep()
            if isinstance(owner, Allocation) and owner.kind == "workgroup" and not window:
                number = self._next_in_lds = self._next_in_lds % _LDS_RANGES + 1
                found = Pointee(number << _LDS_RANGE_BITS, owner)
            elif self._next == _MOST_RANGES:
                raise LimitReached(f"a run may take the addresses of {_MOST_RANGES:,} allocations at most")
            else:
                number, self._next = self._next, self._next + 1
                found = Pointee(number << _RANGE_BITS, owner, window)
            self._pointees[number] = self._by_owner[owner, window] = found
        return found.base

    def _sweep(self) -> None:
        """Lets go of memory that has ended. Its addresses are not used again."""
        if len(self._by_owner) >= self._next_sweep:
            live = [each for each in self._by_owner.values() if not getattr(each.owner, "ended", False)]
            self._by_owner = {(each.owner, each.window): each for each in live}
            self._pointees = {range_of(each.base): each for each in live}
            self._next_sweep = 2 * len(live) + _FIRST_SWEEP

    def find(self, address: int) -> Pointee | None:
        return self._pointees.get(range_of(address))

    def pointee(self, address: int) -> Pointee:
        """It is undefined behaviour if there is none."""
        if found := self.find(address):
            return found
        if _LDS_RANGES < range_of(address) < self._next:
            raise UndefinedBehaviour("this memory has been freed, or has ended with the scope of its alloca")
        if not range_of(address) and abs(address) < 1 << _LDS_RANGE_BITS:
            raise UndefinedBehaviour("this pointer is null" + f", plus {address} bytes" * bool(address))
        raise UndefinedBehaviour(f"the address {address % 2**64:#x} is in no allocation")
