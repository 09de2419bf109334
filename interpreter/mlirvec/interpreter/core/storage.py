"""Memory as bytes in an allocation, with a mark for each bit that is defined, and typed windows on it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mlirvec.ir.operations import Operation
from mlirvec.numerics.causes import UNTRACED, Cause
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.lanes import Array, Lanes, spread_to
from mlirvec.numerics.versions import Flat, part_of, with_part

Rows = slice | Array | None
"""Which of the running threads each address is for: `EACH_ROW` if they are the addresses' first axis, an array with a
row for each entry of that axis, or None if all of them make the same access."""
EACH_ROW = slice(None)

_DEFINED = -1
_WIDEST_SCALAR = 8
_MARKS = {width: np.dtype(f"i{width}") for width in (1, 2, 4, 8)}
_MOST_CAUSES = 255
_WHY_GONE = {"alloca": "ended with the scope of its alloca", "poison": "is poison"}


@dataclass(eq=False, slots=True)
class Access:
    """A read, or a write that is about to happen."""

    buffer: "Buffer"
    addresses: Any
    rows: Rows
    is_atomic: bool
    data: Any = None
    """What is written; None for a read."""
    marks: Any = None


class Observer:
    """Is told of each access, and may stop the run."""

    def observe(self, access: Access) -> None:
        pass

    def forget(self, allocation: "Allocation") -> None:
        """The allocation has ended."""


class Monitor:
    """What all the memory of a run shares."""

    __slots__ = ("_causes", "allocations", "observers", "op", "since_last_change")

    def __init__(self) -> None:
        self.op: Operation | None = None
        """The one that is running."""
        self.observers: list[Observer] = []
        self.allocations = 0
        self.since_last_change: dict[Any, Any] = {}
        """Notes that hold only while all stays as it is. Emptied when memory changes or ends, or a clock is read."""
        self._causes: dict[tuple[str, Operation | None], Cause] = {}

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @contextmanager
    def unobserved(self) -> Iterator[None]:
        """For accesses that no thread makes."""
        observers, self.observers = self.observers, []
        try:
            yield
        finally:
            self.observers = observers

    def cause(self, kind: Any) -> Cause:
        """At the op that is running."""
        key = kind, self.op
        return self._causes.get(key) or self._causes.setdefault(key, Cause(kind, self.op))


@dataclass(frozen=True, slots=True)
class Copies:
    """Each block has its own copy of LDS, and each thread of its stack."""

    count: int
    of_threads: Callable[[], Array]
    """Which one each running thread uses."""


def by_address(of_threads: Array, addresses: Any, rows: Rows) -> Any:
    """From a number for each running thread to those that broadcast against the addresses."""
    return of_threads[0] if rows is None else of_threads[rows].reshape(-1, *[1] * (np.ndim(addresses) - 1))


class Allocation:
    """What all views of one piece of memory share."""

    __slots__ = (
        "_cause_numbers", "_causes", "bytes", "copies", "ended", "is_constant", "is_written", "kind", "marks",
        "monitor", "number", "size", "stride",
    )  # fmt: skip

    def __init__(
        self, kind: str, size: int, monitor: Monitor, copies: Copies | None = None, holds_objects: bool = False
    ) -> None:
        self.kind = kind
        """`alloc`, `alloca`, `global`, `argument`, `tensor` or `poison`; in a kernel also `workgroup` or `private`."""
        self.size = size
        """In bytes, of one copy."""
        self.stride = -(-size // _WIDEST_SCALAR) * _WIDEST_SCALAR
        """From one copy to the next."""
        self.monitor = monitor
        self.number = monitor.allocations = monitor.allocations + 1
        """The same in each repetition of a run."""
        self.copies = copies
        # Zeros cost nothing until they are touched.
        self.marks = np.zeros(self.stride * (copies.count if copies else 1), np.uint8)
        self.bytes: Array = np.zeros(len(self.marks), np.uint8)
        """Or else Python's integers, for those of over 64 bits, each of which stands for 8 bytes."""
        if holds_objects:
            self.bytes = np.zeros(len(self.marks) // _WIDEST_SCALAR, object)
        self.ended = self.is_constant = self.is_written = False
        self._causes: list[Cause] = []
        self._cause_numbers: Array | None = None
        """For each byte that poison was written to, its place in `_causes`, from 1."""

    def check_alive(self) -> None:
        if self.ended:
            raise UndefinedBehaviour("this memory " + _WHY_GONE.get(self.kind, "has been freed"))

    def repeat_copy(self) -> None:
        """Gives every copy what the first running thread has in its own."""
        if self.copies:
            for whole in (self.bytes, self.marks):
                by_copy = whole.reshape(self.copies.count, -1)
                by_copy[:] = by_copy[self.copies.of_threads()[0]]

    def note_causes(self, places: Array, cause: Cause) -> None:
        if self._cause_numbers is None:
            self._cause_numbers = np.zeros(len(self.marks), np.uint8)
        if cause not in self._causes and len(self._causes) < _MOST_CAUSES:
            self._causes.append(cause if len(self._causes) < _MOST_CAUSES - 1 else UNTRACED)
        self._cause_numbers[places] = 1 + self._causes.index(cause if cause in self._causes else UNTRACED)

    def causes_at(self, first_bytes: Array, width: int, poison: Array) -> Any:
        """Of the poison among scalars of that many bytes."""
        causes = [self.monitor.cause("unwritten"), *self._causes]
        if self._cause_numbers is None:
            return causes[0]
        places = np.asarray(first_bytes)[..., None] + np.arange(width)
        numbers = np.asarray((self._cause_numbers[places] * (self.marks[places] != 0xFF)).max(axis=-1))
        found = numbers[poison]
        return causes[found[0]] if found.min() == found.max() else np.array(causes, object)[numbers]


class Buffer:
    """So many scalars of one type, from some byte of an allocation on. An address counts those scalars."""

    __slots__ = ("allocation", "data", "length", "marks", "start")

    def __init__(self, allocation: Allocation, dtype: np.dtype[Any], start: int = 0, length: int | None = None) -> None:
        width = dtype.itemsize
        self.allocation = allocation
        self.start = start
        self.length = (allocation.size - start) // width if length is None else length
        # The arrays run on through all copies.
        window = slice(start, start + max(len(allocation.marks) - start, 0) // width * width)
        self.marks: Array = allocation.marks[window].view(_MARKS[width])
        self.data: Array = (
            allocation.bytes[start // width :] if dtype.hasobject else allocation.bytes[window].view(dtype)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must view the copy of its allocation."""
        return Buffer, (self.allocation, self.data.dtype, self.start, self.length)

    @staticmethod
    def unmanaged(kind: str, scalars: int, dtype: np.dtype[Any]) -> "Buffer":
        """Memory that no heap counts and no observer sees."""
        return Buffer(Allocation(kind, scalars * dtype.itemsize, Monitor(), holds_objects=dtype.hasobject), dtype)

    def viewed(self, dtype: np.dtype[Any], first_byte: int, length: int | None = None) -> "Buffer":
        """From a byte of this one on; without a length, to its end."""
        rest = (self.length * self.data.itemsize - first_byte) // dtype.itemsize
        return Buffer(self.allocation, dtype, self.start + first_byte, max(rest, 0) if length is None else length)

    def in_copies(self, copies: Copies, addresses: Any, rows: Rows) -> Any:
        """From addresses within one copy to those among all."""
        step = self.allocation.stride // self.data.itemsize
        return np.asarray(addresses + by_address(copies.of_threads() * step, addresses, rows))

    def read(self, addresses: Any, rows: Rows = None, is_atomic: bool = False) -> Lanes:
        allocation = self.allocation
        if allocation.ended:
            allocation.check_alive()
        if allocation.copies:
            addresses = self.in_copies(allocation.copies, addresses, rows)
        for observer in allocation.monitor.observers:
            observer.observe(Access(self, addresses, rows, is_atomic))
        data = self.data[addresses]
        if type(data) is int:
            data = np.array(data, object)
        if type(addresses) is int and self.marks.item(addresses) == _DEFINED:
            return Lanes(data)
        if ((marks := self.marks[addresses]) == _DEFINED).all():
            return Lanes(data)
        width, poison = self.data.itemsize, np.asarray(marks != _DEFINED)
        known = np.asarray(marks) if data.dtype.kind == "i" and np.asarray(marks)[poison].any() else None
        return Lanes(data, poison, allocation.causes_at(self.start + addresses * width, width, poison), known)

    def write(self, addresses: Any, value: Lanes, rows: Rows = None, is_atomic: bool = False) -> None:
        """The value has the shape of the addresses."""
        allocation = self.allocation
        if allocation.ended:
            allocation.check_alive()
        if allocation.is_constant:
            raise UndefinedBehaviour("this writes to a constant global")
        if allocation.copies:
            if rows is None and (threads := len(allocation.copies.of_threads())) > 1:
                shape, rows = (threads, *np.shape(addresses)), EACH_ROW
                addresses, value = np.broadcast_to(addresses, shape), spread_to(value, shape)
            addresses = self.in_copies(allocation.copies, addresses, rows)
        marks: Any = _DEFINED
        if value.poison is not None:
            marks = np.where(value.poison, 0 if value.known is None else value.known, _DEFINED).astype(self.marks.dtype)
        for observer in allocation.monitor.observers:
            observer.observe(Access(self, addresses, rows, is_atomic, value.data, marks))
        if (notes := allocation.monitor.since_last_change) and not self._holds(addresses, value.data, marks):
            notes.clear()
        allocation.is_written = True
        self.data[addresses] = value.data[()] if type(value.data) is np.ndarray else value.data
        self.marks[addresses] = marks
        if value.poison is not None:
            self._note_causes(np.asarray(addresses), value)

    def _holds(self, addresses: Any, data: Any, marks: Any) -> bool:
        """Bit for bit. Of integers over 64 bits, only the very same objects count."""
        old, new = np.broadcast_arrays(
            np.asarray(self.data[addresses], self.data.dtype), np.asarray(data, self.data.dtype)
        )
        return old.tobytes() == new.tobytes() and bool(np.all(self.marks[addresses] == marks))

    def _note_causes(self, addresses: Array, value: Lanes) -> None:
        width, monitor = self.data.itemsize, self.allocation.monitor
        for cause in value.causes():
            lanes = value.poison_mask() & (True if value.cause is cause else value.cause == cause)
            places = self.start + addresses[lanes][:, None] * width + np.arange(width)
            self.allocation.note_causes(places, monitor.cause(cause.kind) if monitor.op and not cause.op else cause)


class TensorBuffer(Buffer):
    """The scalars of a tensor, which are not copied. A write replaces `value` with the next tensor."""

    __slots__ = ("value",)

    def __init__(self, value: Lanes) -> None:
        allocation = Allocation("tensor", 0, Monitor(), holds_objects=value.dtype.hasobject)
        super().__init__(allocation, value.dtype, length=math.prod(value.shape))
        self.value = value

    def read(self, addresses: Any, rows: Rows = None, is_atomic: bool = False) -> Lanes:
        return part_of(self.value, Flat(addresses))

    def write(self, addresses: Any, value: Lanes, rows: Rows = None, is_atomic: bool = False) -> None:
        self.value = with_part(self.value, Flat(addresses), value)
