"""Puts a race into words."""

import math
from typing import Any

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.base.wording import joined
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.threads import Grid, place_in
from mlirvec.interpreter.launch.varying import within
from mlirvec.interpreter.races.events import Conflict, Event, Kind, Trail
from mlirvec.ir.operations import Block, Operation
from mlirvec.numerics.faults import DataRace
from mlirvec.numerics.lanes import Lanes

_DOES = {Kind.READ: "reads", Kind.WRITE: "overwrites", Kind.ATOMIC_READ: "reads", Kind.ATOMIC_WRITE: "updates"}
_DOING = {
    Kind.READ: "reading it", Kind.ATOMIC_READ: "reading it", Kind.WRITE: "writing it", Kind.OVERWRITTEN: "writing it",
    Kind.ATOMIC_WRITE: "updating it atomically",
}  # fmt: skip


def _indices(memory: MemRef, place: int) -> list[int] | None:
    """None if no indices within the shape lead there."""
    rest, indices = place - memory.offset, [0] * len(memory.shape)
    for axis in sorted(range(len(indices)), key=lambda axis: -memory.strides[axis]):
        if memory.strides[axis] > 0 and memory.shape[axis] > 1:
            indices[axis], rest = divmod(rest, memory.strides[axis])
    return indices if not rest and all(0 <= i < n for i, n in zip(indices, memory.shape, strict=True)) else None


def _element(conflict: Conflict, op: Operation, machine: Machine, frame: Frame) -> str:
    """In the terms of the op's own operand."""
    byte, names = conflict.byte % conflict.allocation.stride, []
    for use in op.uses():
        memory: Any = machine.shared_memory.get(use.value) or frame.get(use.value)
        memory = within(memory, conflict.thread) if conflict.thread else memory
        if isinstance(memory, MemRef) and memory.buffer.allocation is conflict.allocation:
            size = memory.buffer.data.itemsize * math.prod(memory.element_shape)
            if (indices := _indices(memory, (byte - memory.buffer.start) // size)) is not None:
                return f"{use}[{joined(indices)}]"
            names.append(f"the memory behind {use}")
    return f"byte {byte} of {names[0] if names else 'a buffer'}"


def _iteration(trip: Any) -> str:
    if not isinstance(trip, list) or not all(isinstance(index, Lanes) for index in trip):
        return "an iteration"
    indices = joined(int(index.data) for index in trip)
    return f"iteration {indices}" if len(trip) == 1 else f"iteration ({indices})"


def _trips(trail: Trail) -> str:
    parts = []
    for owner, trip in trail:
        if trip is None:
            assert isinstance(owner, Operation)
            parts.append(f"a call of @{owner[owner.row.symbol]}" if owner.row and owner.row.symbol else "a call")
            continue
        if isinstance(owner, Block):
            loop = f"the loop at {owner.label}"
        else:
            is_named = "lower" in owner.operands and (arguments := owner.regions[0].blocks[0].arguments)
            loop = f"the loop over {arguments[0].name}" if is_named else f"the {owner.name}"
        parts.append(f"{f'trip {trip + 1}' if isinstance(trip, int) else _iteration(trip)} of {loop}")
    return "".join(f", in {part}" for part in reversed(parts))


def _thread(grid: Grid, number: int) -> str:
    return (
        f"thread {number}" if math.prod(grid.threads[1:]) == 1 else f"thread ({joined(place_in(grid.threads, number))})"
    )


def _remedy(conflict: Conflict, event: Event, is_one_block: bool) -> tuple[str, Operation | None]:
    one_or_atomic = "let one thread write it, or make both accesses atomic"
    if not is_one_block:
        return f"no barrier orders two blocks; {one_or_atomic}", None
    if conflict.earlier is event:
        return f"no barrier can order threads within one op; {one_or_atomic}", None
    if barrier := conflict.weak_barrier:
        memory = "LDS" if conflict.allocation.kind == "workgroup" else "global memory"
        return (
            f"this {barrier.name} lies between them, but does not fence {memory}; one that does would order them",
            barrier,
        )
    kind = conflict.earlier_kind.value
    return f"a barrier after that {kind}, where all threads of the block pass, would order them", None


def race_of(conflict: Conflict, event: Event, machine: Machine, frame: Frame) -> DataRace:
    earlier, thread, is_two_writes = conflict.earlier, conflict.thread, conflict.kind is Kind.WRITE
    does = f"{_DOES[conflict.kind]} {_element(conflict, event.op, machine, frame)}"
    doing = _DOING[conflict.earlier_kind]
    doing = "writing another value to it" if is_two_writes and doing == "writing it" else doing
    if conflict.loop:
        this, other = (
            _iteration([trip for loop, trip in each.trail if loop is conflict.loop][-1]) for each in (event, earlier)
        )
        race = DataRace(f"data race: {this} {does} while {other} may be {doing}")
        remedy: tuple[str, Operation | None] = (
            f"the iterations of this {conflict.loop.name} must not depend on each other",
            conflict.loop,
        )
        if thread:
            thread.blame(race)
    else:
        assert thread and conflict.earlier_serial is not None
        grid = thread.grid
        (block, number), (other_block, other_number) = (
            divmod(serial, MOST_THREADS) for serial in (int(thread.serials[0]), conflict.earlier_serial)
        )
        this, other, where = _thread(grid, number), _thread(grid, other_number), f", in {grid.block_name(block)}"
        if block != other_block:
            this, other, where = f"{this} of {grid.block_name(block)}", f"{other} of {grid.block_name(other_block)}", ""
        race = DataRace(f"data race: {this} {does} while {other} may still be {doing}{where}")
        race.thread = int(thread.serials[0])
        race.names_thread, remedy = True, _remedy(conflict, event, block == other_block)
    by_this, by_other = ("", "") if conflict.loop else (f" by {this}", f" by {other}")
    race.notes.append((f"the {conflict.earlier_kind.value}{by_other} is here{_trips(earlier.trail)}", earlier.op))
    if event.trail:
        race.notes.append((f"this {conflict.kind.value}{by_this} is{_trips(event.trail)[1:]}", None))
    race.notes.append(remedy)
    return race
