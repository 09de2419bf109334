"""What an expression gives, for several threads at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.storage import Allocation
from mlirvec.interpreter.io.pointers import held_type
from mlirvec.interpreter.io.printing import numbers
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import Shifted, Stacked, Varying, within
from mlirvec.ir.types import F64, I1, I64, IntegerType, Type
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Array, Lanes, Shape, move


class BadExpression(ValueError):
    """The message says why, in the user's terms."""


@dataclass(frozen=True, slots=True)
class Cells:
    """Bytes that follow each other in an allocation, counted through all its copies."""

    allocation: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Term:
    """The first axis of lanes, and a memref's offset, has one entry for each thread, or one for all."""

    value: Any
    type: Type

    @staticmethod
    def of(value: Any, type_: Type, threads: Threads | None) -> "Term":
        """From a value of a frame, which these threads all have."""
        value = within(value, threads) if threads else value
        if isinstance(value, Lanes):
            return Term(move(lambda data: np.asarray(data)[None], value), type_)
        if isinstance(value, MemRef):
            return Term(value.at(np.full(len(threads or "1"), value.offset)), held_type(value, type_))
        if isinstance(value, Stacked | Shifted):
            return Term(value.lanes if isinstance(value, Stacked) else value.view, type_)
        if isinstance(value, Varying):
            raise BadExpression("the threads hold different buffers or shapes here; name one first: thread == 3 && …")
        return Term(value, type_)

    @staticmethod
    def computed(data: Array, poison: Array | None = None) -> "Term":
        """Floats are f64, integers i64 or as wide as they need, and truth is i1."""
        spoiled = None if poison is None else np.broadcast_to(poison, data.shape)
        if data.dtype == bool:
            return Term(Lanes(-data.astype(np.int8), spoiled), I1)
        if data.dtype == object and any(isinstance(each, float) for each in data.flat):
            data = data.astype(np.float64)
        if data.dtype == object:
            width = 64 * max((int(each).bit_length() // 64 + 1 for each in data.flat), default=1)
            return Term(Lanes(integer_format(width).wrap(data), spoiled), IntegerType(width))
        return Term(Lanes(data, spoiled), F64 if data.dtype.kind == "f" else I64)

    @property
    def shape(self) -> Shape:
        """For one thread."""
        if isinstance(self.value, MemRef):
            return self.value.shape + self.value.element_shape
        return self.value.shape[1:] if isinstance(self.value, Lanes) else ()

    def lanes(self) -> Lanes:
        """Memory is read for the running threads, and no observer is told."""
        if isinstance(self.value, MemRef):
            memory = self.value
            with memory.buffer.allocation.monitor.unobserved():
                return memory.read_all()
        if not isinstance(self.value, Lanes):
            raise BadExpression(f"a {self.type} is no number")
        return self.value

    def numbers(self) -> tuple[Array, Array | None]:
        """What the lanes mean, widened so that arithmetic does not wrap, and which of them are poison."""
        lanes = self.lanes()
        data = numbers(lanes, self.type, signed_index=True)
        if data.dtype.itemsize < 8:
            data = data.astype(np.float64 if data.dtype.kind == "f" else np.int64)
        return data, lanes.poison

    def at(self, index: Array) -> "Term":
        """Takes the first dimension away."""
        if not self.shape:
            raise BadExpression("there are more indices than dimensions")
        if (outside := index[(index < 0) | (index >= self.shape[0])]).size:
            raise BadExpression(f"there is no index {outside[0]} in a dimension of size {self.shape[0]}")
        if isinstance(memory := self.value, MemRef) and memory.shape:
            view = memory.view(memory.offset + index * memory.strides[0], memory.shape[1:], memory.strides[1:])
            return Term(view, self.type)
        return Term(move(lambda data: data[np.arange(len(data)), index], self.lanes()), self.type)

    def cells(self) -> Cells | None:
        """Where it lies for the first running thread, if it is one element of a memref."""
        if not isinstance(memory := self.value, MemRef) or memory.shape:
            return None
        allocation: Allocation = memory.buffer.allocation
        width = memory.buffer.data.itemsize * int(np.prod(memory.element_shape))
        copy = int(allocation.copies.of_threads()[0]) if allocation.copies else 0
        start = copy * allocation.stride + memory.buffer.start + int(memory.offset[0]) * width
        return Cells(allocation.number, start, start + width)
