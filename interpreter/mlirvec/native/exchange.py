"""Passes the interpreter's values into and out of compiled code, as `Types.flatten` lays them out."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from mlirvec.backend.runner import Runner
from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.ops.llvm.pointers import from_parts, to_parts
from mlirvec.ir.types import I8, FunctionType, MemRefType, Type
from mlirvec.lowering.core.constants import from_bytes, to_bytes
from mlirvec.lowering.core.representation import MOST_DIMENSIONS, Types, parts_in
from mlirvec.lowering.core.requests import slot_bytes
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.lanes import Lanes


class Exchange:
    def __init__(self, types: Types, runner: Runner) -> None:
        self._runner = runner
        self._types = types
        self._lent: list[tuple[MemRef, MemRefType, int, int]] = []

    def reserve(self, size: int) -> int:
        if not (address := self._runner.reserve(size)):
            raise CannotRun(f"the machine has no room for {size:,} bytes")
        return address

    def write(self, buffer: int, values: Sequence[Any], types: Sequence[Type]) -> None:
        self._runner.write(buffer, self._bytes(values, types))

    def _bytes(self, values: Sequence[Any], types: Sequence[Type]) -> bytes:
        pieces = []
        for value, type_ in zip(values, types, strict=True):
            if (inside := parts_in(type_)) is not None:
                pieces.append(self._bytes(to_parts(value), inside))
            elif isinstance(type_, MemRefType):
                pieces.append(self._lend(value, type_))
            elif isinstance(value, MemRef):
                # Behind a bare pointer.
                octets = MemRef(value.buffer.viewed(np.dtype(np.int8), 0), 0, (), ())
                pieces.append(self._lend(octets, MemRefType((), I8)))
            else:
                pieces.append(to_bytes(self._types, value, type_))
        return b"".join(pieces)

    def _lend(self, memory: MemRef, type_: MemRefType) -> bytes:
        raw = to_bytes(self._types, Lanes(memory.buffer.data[: memory.buffer.length]), type_)
        address = self.reserve(len(raw))
        self._runner.write(address, raw)
        self._lent.append((memory, type_, address, len(raw)))
        padding = (1,) * (0 if type_.ranked else MOST_DIMENSIONS - len(memory.shape))
        parts = [memory.offset, *memory.shape, *padding, *memory.strides, *padding, len(memory.shape)]
        pairs = zip(parts, self._types.fixed_parts(type_), strict=False)
        return np.array([address, *(part for part, fixed in pairs if fixed is None)], np.int64).tobytes()

    def copy_back(self) -> None:
        """Copies what the function has made of the memory that it was lent into the interpreter's buffers."""
        for memory, type_, address, size in self._lent:
            memory.buffer.data[: memory.buffer.length] = from_bytes(
                self._types, self._runner.read(address, size), type_
            )

    def size(self, types: Sequence[Type]) -> int:
        return sum(map(slot_bytes, self._types.slots(types)))

    def reader(self, types: Sequence[Type]) -> Callable[[bytes], list[Any]]:
        """Gives a function that takes values of these types from the bytes of a buffer."""
        ends = list(accumulate(self.size([type_]) for type_ in types))
        parts = list(zip(types, [0, *ends], ends, strict=False))
        return lambda raw: [self._value(raw[start:end], type_) for type_, start, end in parts]

    def _value(self, raw: bytes, type_: Type) -> Any:
        if (inside := parts_in(type_)) is not None:
            return from_parts(type_, self.reader(inside)(raw))
        if isinstance(type_, FunctionType):
            raise CannotRun("the native engine cannot hand out a function as a value")
        if isinstance(type_, MemRefType):
            return self._copy_of(np.frombuffer(raw, np.int64).tolist(), type_)
        return Lanes(from_bytes(self._types, raw, type_).reshape(self._types.shape(type_)))

    def _copy_of(self, words: list[int], type_: MemRefType) -> MemRef:
        remaining = iter(words[1:])
        offset, *parts = (next(remaining) if fixed is None else fixed for fixed in self._types.fixed_parts(type_))
        rank, room = (type_.rank, type_.rank) if type_.ranked else (parts[-1], MOST_DIMENSIONS)
        sizes, inner = parts[:rank], self._types.shape(type_.element)
        strides = parts[room : room + rank] or row_major_strides(sizes)
        last = offset + sum(max(stride, 0) * (size - 1) for stride, size in zip(strides, sizes, strict=True))
        count = last + 1 if all(sizes) else 0
        raw = self._runner.read(words[0], count * math.prod(inner) * self._types.stored(type_).width // 8)
        whole = MemRef.holding("alloc", Lanes(from_bytes(self._types, raw, type_).reshape(count, *inner)), 1)
        return whole.view(offset, sizes, strides)
