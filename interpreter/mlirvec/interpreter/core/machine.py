"""Turns blocks into closures, once, and runs them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from mlirvec.interpreter.core.binding import step_of
from mlirvec.interpreter.core.heap import Heap
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Jump, Listener, Step
from mlirvec.interpreter.core.vector_length import SETTERS, for_each_length
from mlirvec.ir.operations import Block, Operation, Region, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.types import DialectType
from mlirvec.numerics.causes import Cause
from mlirvec.numerics.faults import Fault, Interrupted, LimitReached, UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes, Shape

if TYPE_CHECKING:
    from mlirvec.interpreter.launch.threads import Threads

_LANES_FOR_A_STEP = 1000
_FROM_OUTSIDE = (KeyboardInterrupt, MemoryError, RecursionError)


class Machine:
    def __init__(
        self, chunk: Chunk, settings: RunSettings, write: Callable[[str], object], listeners: Sequence[Listener] = ()
    ) -> None:
        self.chunk = chunk
        self.settings = settings
        self.write = write
        self.listeners = listeners
        self.heap = Heap(settings.max_memory)
        self.globals: dict[Operation, MemRef] = {}
        self.swizzles: Mapping[Operation, Any] = {}
        """Those that a dispatch's copies to LDS must undo."""
        self.bindings: Sequence[Any] = ()
        """The buffers of the dispatch that is running, by their numbers."""
        self.push_constants: Sequence[Any] = ()
        self.masks: dict[Operation | None, Lanes] = {}
        """The mask of each `vector.mask` that is running."""
        self.shared_outputs: dict[Value | None, Lanes] = {}
        """What the terminator of an `scf.forall` has made of each shared tensor."""
        self.shared_memory: dict[Value | None, MemRef] = {}
        """For the race check, memory that gets the same writes as each shared tensor."""
        self.iteration_points: dict[Operation | None, Shape] = {}
        """Where each structured op of `linalg` is in its loops."""
        self.printed_poison: dict[Cause, Operation] = {}
        """For each cause of poison in the output, the first op that printed it."""
        self.broken_promise: Fault | None = None
        """The first that the run had no need of, but on which a pass may rely. Launches note none."""
        self.depth = 0
        """Of calls."""
        self.threads: Threads | None = None
        """Those of a launch that are running."""
        self._may_set_vscale = any(map(chunk.declares, SETTERS))
        self._bind: Callable[[Site], Step] = step_of
        self._variant: frozenset[str] = frozenset()
        self._blocks: dict[Block, Step] = {}
        self._variants = {self._variant: self._blocks}
        for listener in listeners:
            listener.attach(self)

    def run(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        with self.guarded(function):
            return self.call(function, self.passed(function, arguments))

    @contextmanager
    def guarded(self, function: Operation) -> Iterator[None]:
        """Around a whole run, so that whatever stops it is a fault."""
        with np.errstate(all="ignore"):
            try:
                yield
            except _FROM_OUTSIDE as error:
                raise _as_fault(error, function) from None

    def note_broken_promise(self, op: Operation, message: str) -> None:
        if self.broken_promise is None:
            self.broken_promise = UndefinedBehaviour(message)
            self.broken_promise.op = op

    def passed(self, function: Operation, arguments: Sequence[Any]) -> list[Any]:
        """What the user gives, as the function takes it: for a bare pointer, the address of the memory."""
        return [
            Lanes(np.int64(self.heap.addresses.of(value.buffer.allocation) + value.buffer.start))
            if isinstance(value, MemRef) and isinstance(parameter.type, DialectType) and parameter.type.plain
            else value
            for value, parameter in zip(arguments, function.regions[0].blocks[0].arguments, strict=False)
        ]

    def call(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        if self.depth >= self.settings.max_depth:
            raise LimitReached(f"calls are nested {self.depth} deep, which is the limit; --max-depth raises it")
        self.depth += 1
        try:
            with self.heap.allocation_scope():
                return self.run_region(function.regions[0], {}, arguments)
        finally:
            self.depth -= 1

    def run_region(self, region: Region, frame: Frame, arguments: Sequence[Any] = ()) -> Sequence[Any]:
        """Gives the values that its terminator passes on."""
        outcome = self.run_block(region.blocks[0], frame, arguments)
        while isinstance(outcome, Jump):
            outcome = outcome.follow(self, frame)
        return outcome or ()

    def run_block(self, block: Block, frame: Frame, arguments: Sequence[Any]) -> Any:
        frame.update(zip(block.arguments, arguments, strict=True))
        try:
            if (run := self._blocks.get(block)) is None:
                run = self._blocks[block] = self._compile_block(block)
            return run(frame)
        except _FROM_OUTSIDE as error:
            raise _as_fault(error, block.ops[0] if block.ops else block.region.op) from None

    @contextmanager
    def variant(self, name: str, bind: Callable[[Site], Step] | None = None) -> Iterator[None]:
        """Blocks get other closures in here, so that code outside pays nothing for threads or for watching races."""
        before = self._variant, self._blocks, self._bind
        self._variant |= {name}
        self._blocks, self._bind = self._variants.setdefault(self._variant, {}), bind or self._bind
        try:
            yield
        finally:
            self._variant, self._blocks, self._bind = before

    def _compile_block(self, block: Block) -> Step:
        steps, monitor = [(op, self._compile(op)) for op in block.ops], self.heap.monitor

        def run(frame: Frame) -> Any:
            op = outcome = None
            outer = monitor.op
            try:
                for op, step in steps:
                    monitor.op = op
                    outcome = step(frame)
            except Fault as fault:
                fault.op = fault.op or op
                raise
            except _FROM_OUTSIDE as error:
                raise _as_fault(error, op) from None
            monitor.op = outer
            return outcome

        wrapped: Step = run
        for listener in self.listeners:
            wrapped = listener.wrap_block(block, wrapped)
        return wrapped

    def _compile(self, op: Operation) -> Step:
        for listener in self.listeners:
            if replacement := listener.replace_step(op):
                return replacement
        site = Site(op, self)
        step = for_each_length(site, self._bind) if self._may_set_vscale else self._bind(site)
        for listener in self.listeners:
            step = listener.wrap_step(op, step)
        return step

    def spend(self, op: Operation, lanes: int) -> None:
        """For each round of a loop inside an evaluator, so that the run can be limited and cancelled there."""
        for listener in self.listeners:
            listener.spend(op, 1 + lanes // _LANES_FOR_A_STEP)

    def foresee(self, op: Operation, lanes: int) -> None:
        """Stops at once an op whose work alone would pass the limit on steps."""
        if 0 < self.settings.max_steps < lanes // _LANES_FOR_A_STEP:
            self.spend(op, lanes)

    def note_printed(self, op: Operation, value: Lanes) -> None:
        for cause in value.causes():
            self.printed_poison.setdefault(cause, op)


def _as_fault(error: BaseException, op: Operation | None) -> Fault:
    fault: Fault = Interrupted("interrupted while this was running")
    if not isinstance(error, KeyboardInterrupt):
        fault = LimitReached("the machine ran out of " + ("memory" if isinstance(error, MemoryError) else "stack"))
    fault.op = op
    return fault
