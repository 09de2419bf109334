"""The threads of a launch: its grid, a batch of its blocks, and the part of a batch that is running."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.base.wording import joined
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.storage import Copies
from mlirvec.ir.operations import Operation, Value
from mlirvec.numerics.faults import AssertionFailed, CannotRun, Fault, UndefinedBehaviour
from mlirvec.numerics.lanes import Array

Triple = tuple[int, ...]
"""x, y and z."""
Scope = Literal["thread", "wave", "workgroup"]


@dataclass(frozen=True, slots=True)
class Grid:
    blocks: Triple
    threads: Triple
    """Of a block."""
    cluster: Triple
    """Its blocks."""
    wave_size: int

    @property
    def block_count(self) -> int:
        return math.prod(self.blocks)

    @property
    def block_size(self) -> int:
        return math.prod(self.threads)

    @property
    def waves(self) -> int:
        """Of a block."""
        return -(-self.block_size // self.wave_size)

    def block_name(self, number: int) -> str:
        return f"block ({joined(place_in(self.blocks, number))})"


def place_in(sizes: Triple, number: "int | Array") -> tuple[Array, ...]:
    """From a block's or a thread's number to its x, y and z, of which x changes fastest."""
    rest, x = np.divmod(number, sizes[0])
    z, y = np.divmod(rest, sizes[1])
    return x, y, z


class Batch:
    """Blocks that follow each other, and that run at once."""

    def __init__(self, machine: Machine, grid: Grid, first_block: int, blocks: int) -> None:
        self.machine, self.grid, self.first_block, self.blocks = machine, grid, first_block, blocks
        self.everyone = Threads(self, np.arange(blocks * grid.block_size))
        self.meetings = 0
        self.last_meetings = np.zeros(len(self.everyone), np.int64)
        """For each thread, the number of the last meeting at which it was."""
        self.lds: dict[Operation | Value | None, MemRef] = {}
        """By what allocated it; the dynamic part is under None."""

    def _running(self) -> "Threads":
        return self.machine.threads or self.everyone

    def shared(self, key: Operation | Value | None, allocate: Callable[[Copies], MemRef]) -> MemRef:
        """Workgroup memory, of which all threads of a block get the same."""
        if key not in self.lds:
            self.lds[key] = allocate(Copies(self.blocks, lambda: self._running().block_index))
            size, target = sum(each.buffer.allocation.size for each in self.lds.values()), self.machine.settings.target
            if size > target.lds_bytes:
                message = f"a workgroup has {target.lds_bytes:,} bytes of LDS on {target.name}, but this takes {size:,}"
                fault = UndefinedBehaviour(message + " with the other buffers" * isinstance(key, Operation))
                fault.names_thread = True
                raise fault
        return self.lds[key]

    def private(self) -> Copies:
        """One for each thread that is running."""
        owners = self._running()
        return Copies(len(owners), lambda: owners.rows_of(self._running()))


class Threads:
    """Some threads of a batch, in rising order. A thread's row is its place among them, and in the values they have."""

    def __init__(
        self, batch: Batch, numbers: Array, parent: "Threads | None" = None, parted_at: Operation | None = None
    ) -> None:
        self.batch, self.grid = batch, batch.grid
        self.numbers = numbers
        """In the batch."""
        self.parent, self.parted_at = parent, parted_at
        """The op at which they went another way than the rest of their parent."""
        self.alone_in: Operation | None = parent.alone_in if parent else None
        """An op that runs for some threads at a time here, though they would be together on a GPU."""
        self._rows_in: tuple[Threads, Array] | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def part(self, rows: Array | slice, parted_at: Operation | None = None) -> "Threads":
        numbers = self.numbers[rows]
        return self if len(numbers) == len(self) else Threads(self.batch, numbers, self, parted_at)

    def one(self, row: int) -> "Threads":
        return self.part(slice(row, row + 1))

    def rows_of(self, part: "Threads") -> Array:
        if self is self.batch.everyone:
            return part.numbers
        if part._rows_in is None or part._rows_in[0] is not self:
            part._rows_in = self, np.searchsorted(self.numbers, part.numbers)
        return part._rows_in[1]

    @cached_property
    def block_index(self) -> Array:
        """In the batch."""
        return self.numbers // self.grid.block_size

    @cached_property
    def number(self) -> Array:
        """In its block."""
        return self.numbers % self.grid.block_size

    @cached_property
    def wave(self) -> Array:
        """In its block."""
        return self.number // self.grid.wave_size

    @cached_property
    def wave_index(self) -> Array:
        """In the batch."""
        return np.asarray(self.block_index * self.grid.waves + self.wave)

    @cached_property
    def lane(self) -> Array:
        """In its wave."""
        return self.number % self.grid.wave_size

    @cached_property
    def id(self) -> tuple[Array, ...]:
        return place_in(self.grid.threads, self.number)

    @cached_property
    def block(self) -> tuple[Array, ...]:
        return place_in(self.grid.blocks, self.batch.first_block + self.block_index)

    @cached_property
    def global_id(self) -> tuple[Array, ...]:
        return tuple(
            block * size + id_ for block, size, id_ in zip(self.block, self.grid.threads, self.id, strict=True)
        )

    @cached_property
    def serials(self) -> Array:
        """Unique in the launch: the block's number, and in the low bits the thread's."""
        return np.asarray((self.batch.first_block + self.block_index) * MOST_THREADS + self.number)

    def name(self, row: int = 0, scope: Scope = "thread") -> str:
        block = self.grid.block_name(self.batch.first_block + int(self.block_index[row]))
        if scope == "thread":
            return f"thread ({joined(axis[row] for axis in self.id)}) of {block}"
        return f"wave {self.wave[row]} of {block}" if scope == "wave" else block

    def blame(self, fault: Fault, row: int = 0, scope: Scope = "thread") -> Fault:
        """Adds who is at fault to the message, unless it says so already."""
        if isinstance(fault, UndefinedBehaviour | AssertionFailed) and not fault.names_thread:
            fault.message += f", in {self.name(row, scope)}"
            fault.names_thread, fault.thread = True, int(self.serials[row])
        return fault

    @contextmanager
    def running(self) -> Iterator[None]:
        """A fault in here that names no thread is the first one's."""
        machine = self.batch.machine
        outer, machine.threads = machine.threads, self
        try:
            yield
        except Fault as fault:
            self.blame(fault)
            raise
        finally:
            machine.threads = outer


def running_threads(site: Site, what: str = "") -> Threads:
    if site.machine.threads is None:
        raise CannotRun(f"{what or site.op.name} cannot be evaluated outside a launch; --grid and --block make one")
    return site.machine.threads
