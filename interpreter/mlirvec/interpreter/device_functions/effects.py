"""What the formulas of built-ins move data with: pointers, and the other work-items of a launch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.device_functions.overloads import CType
from mlirvec.dialects.device_functions.rows import Call, Formula
from mlirvec.interpreter.core.memory import MemRef, Reach, row_major_strides
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.device_functions.kit import Kit, from_numbers, to_numbers
from mlirvec.interpreter.launch.atomics import update_atomically
from mlirvec.interpreter.launch.forms import Declined
from mlirvec.interpreter.launch.meetings import (
    first_rows,
    in_table,
    meet,
    pass_barrier,
    refuse,
)
from mlirvec.interpreter.launch.threads import Scope, Threads, running_threads
from mlirvec.interpreter.launch.varying import (
    handed_over,
    numbers,
    rows,
    stacked,
)
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import float_format, widened
from mlirvec.numerics.formats import format_of, to_pattern
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    as_int,
    defined,
    move,
    reshaped,
    select,
)
from mlirvec.numerics.reductions import running
from mlirvec.numerics.scalar_functions import lanewise, neutral

_SCOPES: dict[str, Scope] = {"work": "workgroup", "sub": "wave"}
# CLK_LOCAL_MEM_FENCE and CLK_GLOBAL_MEM_FENCE.
_FENCE_FLAGS = {"workgroup": 1, "global": 2}
_MOST_OFFSET_BITS = 48


class Pointer:
    """To the first element of a memref, which bounds what it may reach. Places count scalars."""

    def __init__(self, memory: MemRef, type_: CType, is_atomic: bool) -> None:
        expected = row_major_strides(memory.shape)
        if any(size > 1 and a != b for size, a, b in zip(memory.shape, memory.strides, expected, strict=True)):
            raise CannotRun(f"a built-in takes a pointer, so its memref cannot have the strides {list(memory.strides)}")
        lanes = math.prod(memory.element_shape)
        self.type, self._is_atomic = type_, is_atomic
        self.step = lanes if memory.element_shape else 4 if type_.lanes == 3 else type_.lanes
        """The scalars from one element to the next."""
        self.flat = MemRef(memory.buffer, memory.offset * lanes, (math.prod(memory.shape) * lanes,), (1,))

    def reach(self, first: Any, lanes: int, verb: str) -> Reach:
        """`first` may be an array if the memref has an axis over threads."""
        (size,), threads = self.flat.shape, self.flat.threads
        if np.any(first + lanes > size):
            span = f"element {first}" if lanes == 1 else f"elements {first} to {first + lanes - 1}"
            raise UndefinedBehaviour(f"this {verb} {span}, but the memref has {size}")
        if lanes == 1:
            return self.flat.reach([first], threads, verb)
        return self.flat.reach([np.asarray(first)[..., None] + np.arange(lanes)], (*threads, lanes), verb)

    def read(self, first: Any, lanes: int = 1) -> Lanes:
        return self.reach(first, lanes, "reads").read(is_atomic=self._is_atomic)

    def write(self, first: Any, value: Lanes) -> None:
        reach = self.reach(first, value.data.size // math.prod(self.flat.threads), "writes")
        reach.write(reshaped(value, reach.addresses.shape), self._is_atomic)

    def exchange(self, value: Lanes) -> Lanes:
        return update_atomically(self.reach(0, 1, "updates"), [value], lambda old, new: new)

    def elements(self, count: int, stride: int, verb: str) -> Any:
        """The addresses of so many elements."""
        self.reach((count - 1) * stride * self.step, self.type.lanes, verb)
        starts = np.arange(count)[:, None] * (stride * self.step if count > 1 else 0)
        return self.flat.offset + starts + np.arange(self.type.lanes)


class CallKit(Kit):
    def __init__(self, site: Site, call: Call) -> None:
        super().__init__(call.overload)
        self._site = site
        self._name = call.builtin.name

    def index(self, value: Lanes, role: str = "the offset") -> Any:
        """As `size_t` reads it."""
        if value.shape:
            # Each thread has one, and such offsets are out of bounds but might overflow.
            if ((offsets := defined(value, role).astype(np.int64)) >> _MOST_OFFSET_BITS).any():
                raise Declined
            return offsets
        return as_int(value, role) % (1 << 8 * value.data.dtype.itemsize)

    def choose(self, otherwise: Lanes, chosen: Lanes, condition: Lanes, holds: Array) -> Lanes:
        return select(holds, chosen, otherwise).spoiled_by(condition)

    def shuffle(self, mask: Lanes, *sources: Lanes) -> Lanes:
        lanes = sum(len(source.data) for source in sources)
        return move(lambda *data: np.concatenate(data)[mask.data % lanes], *sources).spoiled_by(mask)

    def cast(self, value: Lanes, target: str, mode: str | None = None) -> Lanes:
        return lanewise(lambda data: float_format(target).round(widened(data), mode))(value)

    # Memory

    def update(self, pointer: Pointer, formula: Formula, operands: Sequence[Lanes]) -> Lanes:
        type_, stored = pointer.type, format_of(pointer.type.type)

        def combine(*given: Lanes) -> Lanes:
            new = formula(self, *(to_numbers(each.data, type_, stored) for each in given))
            return Lanes(from_numbers(new, type_, stored, given[0].shape)).spoiled_by(*given)

        return update_atomically(pointer.reach(0, 1, "updates"), operands, combine)

    def compare_exchange(self, pointer: Pointer, expected: Pointer, value: Lanes) -> Lanes:
        if pointer.flat.threads:
            raise Declined
        old, stored = pointer.read(0), format_of(pointer.type.type)
        have, want = (to_pattern(defined(each, "a compared value"), stored) for each in (old, expected.read(0)))
        if have == want:
            pointer.write(0, value)
        else:
            expected.write(0, old)
        return Lanes(from_bool(have == want))

    def copy(self, to: Pointer, source: Pointer, count: Lanes, stride: Lanes | None, event: Any) -> Any:
        sizes = self.index(count, "the count"), self.index(stride, "the stride") if stride else 1

        if sizes[0]:
            steps = (sizes[1], 1) if to.type.space == "global" else (1, sizes[1])
            if not all(steps):
                self._site.machine.heap.check_size(sizes[:1])
            values = source.flat.buffer.read(source.elements(sizes[0], steps[1], "reads"))
            to.flat.buffer.write(to.elements(sizes[0], steps[0], "writes"), values)
        return event

    # Launches. These are for all running threads.

    @property
    def item(self) -> Threads:
        return running_threads(self._site, self._name)

    @property
    def global_id(self) -> tuple[Array, ...]:
        return self.item.global_id

    @property
    def global_size(self) -> tuple[int, ...]:
        return tuple(blocks * size for blocks, size in zip(self.item.grid.blocks, self.item.grid.threads, strict=True))

    def along(self, triple: Sequence[Any], dimension: Array, beyond: int) -> Any:
        return triple[dimension[0]] if dimension[0] < len(triple) else beyond

    def _meet(self, scope: str) -> Threads:
        return meet(self._site, _SCOPES[scope], what=self._name)

    def wait(self, scope: str, flags: Any = None) -> None:
        if scope == "sub":
            self._meet(scope)
            return
        given = np.asarray(numbers(flags, "the flags"))
        pass_barrier(self._site, [space for space, flag in _FENCE_FLAGS.items() if (given & flag).all()], self._name)

    def truth(self, value: Any) -> Any:
        return stacked(
            self.item, lanewise(lambda data: np.asarray(data != 0).astype(data.dtype))(rows(value, self.item))
        )

    def broadcast(self, scope: str, value: Any, place: Sequence[Any]) -> Any:
        threads = self._meet(scope)
        first, own = first_rows(threads, _SCOPES[scope]), threads.lane if scope == "sub" else threads.number
        wanted = np.stack([np.broadcast_to(numbers(each, "the id"), len(threads)) for each in place], axis=1).astype(
            np.int64
        )
        refuse(
            threads,
            (wanted != wanted[first]).any(axis=1),
            _SCOPES[scope],
            f"all work-items must pass the same id to {self._name}",
        )
        sizes = np.array((threads.grid.wave_size,) if scope == "sub" else threads.grid.threads[: len(place)])
        number = wanted @ (np.cumprod(sizes) // sizes)
        is_absent = ((wanted < 0) | (wanted >= sizes)).any(axis=1) | (
            threads.number - own + number >= threads.grid.block_size
        )
        refuse(
            threads, is_absent, _SCOPES[scope], lambda row: f"the {scope}-group has no work-item {wanted[row].tolist()}"
        )
        return handed_over(value, threads, first + number, threads)

    def combine(self, scope: str, extent: str, kind: str, value: Any) -> Any:
        """In the order of the work-items, which a device need not keep."""
        type_, threads = self.overload.parameters[0], self._meet(scope)
        stored = format_of(type_.type)
        name = kind if kind == "add" else kind + ("numf" if type_.is_float else "ui" if type_.is_unsigned else "si")
        table, (unit, place) = in_table(threads, _SCOPES[scope], rows(value, threads), neutral(name, stored))
        totals = running(name, stored, move(np.transpose, table))
        if extent != "scan_exclusive":
            return stacked(threads, move(lambda data: data[-1 if extent == "reduce" else place, unit], totals))
        first = neutral(name, stored)
        if type_.is_float:
            first = Lanes(from_numbers({"add": 0.0, "min": np.inf, "max": -np.inf}[kind], type_, stored))
        return stacked(threads, select(place == 0, first, move(lambda data: data[place - 1, unit], totals)))
