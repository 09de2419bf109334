"""What the formulas of built-ins move data with: pointers, and the other work-items of a launch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.device_functions.overloads import CType
from mlirvec.dialects.device_functions.rows import Call, Formula
from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.device_functions.kit import Kit, from_numbers, to_numbers
from mlirvec.interpreter.launch.threads import Scope, Thread, share
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import float_format, widened
from mlirvec.numerics.formats import format_of, to_pattern
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import Array, Lanes, as_int, defined, move, poison_in, select
from mlirvec.numerics.reductions import running
from mlirvec.numerics.scalar_functions import lanewise, neutral

_SCOPES: dict[str, Scope] = {"work": "workgroup", "sub": "wave"}


class Pointer:
    """To the first element of a memref, which bounds what it may reach. Places count scalars."""

    def __init__(self, memory: MemRef, type_: CType) -> None:
        expected = row_major_strides(memory.shape)
        if any(size > 1 and a != b for size, a, b in zip(memory.shape, memory.strides, expected, strict=True)):
            raise CannotRun(f"a built-in takes a pointer, so its memref cannot have the strides {list(memory.strides)}")
        lanes = math.prod(memory.element_shape)
        self.type = type_
        self.step = lanes if memory.element_shape else 4 if type_.lanes == 3 else type_.lanes
        """The scalars from one element to the next."""
        self.flat = MemRef(memory.buffer, memory.offset * lanes, (math.prod(memory.shape) * lanes,), (1,))

    def places(self, first: int, lanes: int, verb: str) -> Any:
        (size,) = self.flat.shape
        if first + lanes > size:
            span = f"element {first}" if lanes == 1 else f"elements {first} to {first + lanes - 1}"
            raise UndefinedBehaviour(f"this {verb} {span}, but the memref has {size}")
        return self.flat.addresses([first + np.arange(lanes)], np.ones(lanes, bool), verb)

    def read(self, first: int, lanes: int = 1) -> Lanes:
        found = self.flat.buffer.read(self.places(first, lanes, "reads"))
        return found if lanes > 1 else found.lane(0)

    def write(self, first: int, value: Lanes) -> None:
        self.flat.buffer.write(self.places(first, value.data.size, "writes"), move(np.ravel, value))

    def exchange(self, value: Lanes) -> Lanes:
        old = self.read(0)
        self.write(0, value)
        return old

    def elements(self, count: int, stride: int, verb: str) -> Any:
        """The addresses of so many elements."""
        self.places((count - 1) * stride * self.step, self.type.lanes, verb)
        starts = np.arange(count)[:, None] * (stride * self.step if count > 1 else 0)
        return self.flat.offset + starts + np.arange(self.type.lanes)


class CallKit(Kit):
    def __init__(self, site: Site, call: Call) -> None:
        super().__init__(call.overload)
        self._site = site
        self._name = call.builtin.name

    def index(self, value: Lanes, role: str = "the offset") -> int:
        """As `size_t` reads it."""
        return as_int(value, role) % (1 << 8 * value.data.dtype.itemsize)

    def choose(self, otherwise: Lanes, chosen: Lanes, condition: Lanes, holds: Array) -> Lanes:
        return select(holds, chosen, otherwise).poisoned(condition.poison_mask())

    def shuffle(self, mask: Lanes, *sources: Lanes) -> Lanes:
        lanes = sum(len(source.data) for source in sources)
        return move(lambda *data: np.concatenate(data)[mask.data % lanes], *sources).poisoned(mask.poison_mask())

    def cast(self, value: Lanes, target: str, mode: str | None = None) -> Lanes:
        return lanewise(lambda data: float_format(target).round(widened(data), mode))(value)

    # Memory

    def update(self, pointer: Pointer, formula: Formula, operands: Sequence[Lanes]) -> Lanes:
        old, type_ = pointer.read(0), pointer.type
        stored = format_of(type_.type)
        numbers = formula(self, *(to_numbers(each.data, type_, stored) for each in (old, *operands)))
        pointer.write(0, Lanes(from_numbers(numbers, type_, stored), poison_in([old, *operands], ())))
        return old

    def compare_exchange(self, pointer: Pointer, expected: Pointer, value: Lanes) -> Lanes:
        old, stored = pointer.read(0), format_of(pointer.type.type)
        have, want = (to_pattern(defined(each, "a compared value"), stored) for each in (old, expected.read(0)))
        if have == want:
            pointer.write(0, value)
        else:
            expected.write(0, old)
        return Lanes(from_bool(have == want))

    def copy(self, to: Pointer, source: Pointer, count: Lanes, stride: Lanes | None, event: Any) -> Any:
        sizes = self.index(count, "the count"), self.index(stride, "the stride") if stride else 1

        def transfer(offers: list[Any]) -> None:
            if len(set(offers)) > 1:
                raise UndefinedBehaviour(f"all work-items must pass the same arguments to {self._name}")
            if sizes[0]:
                steps = (sizes[1], 1) if to.type.space == "global" else (1, sizes[1])
                if not all(steps):
                    self._site.machine.heap.check_size(sizes[:1])
                values = source.flat.buffer.read(source.elements(sizes[0], steps[1], "reads"))
                to.flat.buffer.write(to.elements(sizes[0], steps[0], "writes"), values)

        offer = (sizes, *((each.flat.buffer.allocation, each.flat.offset) for each in (to, source)))
        if self._site.machine.thread:
            self.item.meet(self._site, "workgroup", offer, share(transfer))
        else:
            transfer([offer])
        return event

    # Launches

    @property
    def item(self) -> Thread:
        if self._site.machine.thread is None:
            raise CannotRun(f"{self._name} cannot be evaluated outside a thread of gpu.launch or gpu.launch_func")
        return self._site.machine.thread

    @property
    def global_id(self) -> tuple[int, ...]:
        item = self.item
        return tuple(
            block * size + id_ for block, size, id_ in zip(item.block, item.grid.threads, item.id, strict=True)
        )

    @property
    def global_size(self) -> tuple[int, ...]:
        return tuple(blocks * size for blocks, size in zip(self.item.grid.blocks, self.item.grid.threads, strict=True))

    def along(self, triple: Sequence[int], dimension: Array, beyond: int) -> int:
        return triple[dimension[0]] if dimension[0] < len(triple) else beyond

    def wait(self, scope: str) -> None:
        self.item.meet(self._site, _SCOPES[scope], None, share(lambda offers: None))

    def truth(self, value: Lanes) -> Lanes:
        return lanewise(lambda data: np.asarray(data != 0).astype(data.dtype))(value)

    def broadcast(self, scope: str, value: Lanes, place: Sequence[Lanes]) -> Any:
        wanted = tuple(self.index(each, "the id") for each in place)
        own = (self.item.lane,) if scope == "sub" else self.item.id

        def pick(offers: list[Any]) -> Any:
            if len({named for named, _, _ in offers}) > 1:
                raise UndefinedBehaviour(f"all work-items must pass the same id to {self._name}")
            padded = wanted + (0,) * (len(own) - len(wanted))
            if (found := next((offered for _, id_, offered in offers if id_ == padded), None)) is None:
                raise UndefinedBehaviour(f"the {scope}-group has no work-item {list(wanted)}")
            return found

        return self.item.meet(self._site, _SCOPES[scope], (wanted, own, value), share(pick))

    def combine(self, scope: str, extent: str, kind: str, value: Lanes) -> Any:
        """In the order of the work-items, which a device need not keep."""
        type_ = self.overload.parameters[0]
        stored = format_of(type_.type)
        name = kind if kind == "add" else kind + ("numf" if type_.is_float else "ui" if type_.is_unsigned else "si")
        first = neutral(name, stored)
        if type_.is_float:
            first = Lanes(from_numbers({"add": 0.0, "min": np.inf, "max": -np.inf}[kind], type_, stored))

        def answer(offers: dict[int, Lanes]) -> dict[int, Lanes]:
            totals = running(name, stored, move(lambda *data: np.stack(data), *offers.values()))
            if extent == "reduce":
                return dict.fromkeys(offers, totals.lane(len(offers) - 1))
            inclusive = [totals.lane(position) for position in range(len(offers))]
            return dict(zip(offers, inclusive if extent == "scan_inclusive" else [first, *inclusive], strict=False))

        return self.item.meet(self._site, _SCOPES[scope], value, answer)
