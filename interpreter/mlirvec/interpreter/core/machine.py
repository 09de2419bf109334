"""Turns regions into closures, once, and runs them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mlirvec.amdgpu.targets import DEFAULT_TARGET, Target
from mlirvec.interpreter.core.memory import Allocation, Buffer, MemRef
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator
from mlirvec.ir.operations import Block, Operation, Region, Use, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.types import ShapedType, Type, VectorType
from mlirvec.numerics.faults import CannotRun, Fault, Interrupted, LimitReached, UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes, Shape

if TYPE_CHECKING:
    from mlirvec.interpreter.launch.threads import Thread

Frame = dict[Value | None, Any]
"""The values of one call."""
Step = Callable[[Frame], Any]

# No run-time value is wider, unless it is an integer of over 64 bits.
_BYTES_PER_LANE = 8
# Parts of NumPy end at 32, and some evaluators add axes.
_HIGHEST_RANK = 24
_LANES_FOR_A_STEP = 1000
_FROM_OUTSIDE = (KeyboardInterrupt, MemoryError, RecursionError)


@dataclass(frozen=True, slots=True)
class Settings:
    vscale: int = 1
    row_major_matrices: bool = False
    as_hex: bool = False
    """Whether values print as their bits."""
    max_steps: int = 50_000_000
    """Ops run; 0 is no limit."""
    max_depth: int = 1000
    max_memory: int = 4 << 30
    """Bytes: of all live buffers together, and of any one value."""
    target: Target = DEFAULT_TARGET
    """Decides the size of a wave, and the layouts of matrix instructions."""


@dataclass(frozen=True, slots=True)
class Context:
    """The part of a machine that each thread of a launch has to itself."""

    thread: "Thread | None"
    depth: int
    scopes: list[list[Allocation]]
    iteration_points: dict[Operation | None, Shape]


@dataclass(frozen=True, slots=True)
class Jump:
    """What a branch gives instead of results."""

    block: Block
    arguments: Sequence[Any]


class Listener:
    """Watches or changes a run by wrapping its closures, so that a run without one pays nothing."""

    def wrap_step(self, op: Operation, step: Step) -> Step:
        return step

    def wrap_block(self, block: Block, run: Step) -> Step:
        """The block's arguments are in the frame when `run` starts."""
        return run

    def spend(self, op: Operation, steps: int) -> None:
        """An op with a loop of its own has done that much more work."""


class Machine:
    def __init__(
        self, chunk: Chunk, settings: Settings, write: Callable[[str], object], listeners: Sequence[Listener] = ()
    ) -> None:
        self.chunk = chunk
        self.settings = settings
        self.write = write
        self.globals: dict[Operation, MemRef] = {}
        self.masks: dict[Operation | None, Lanes] = {}
        """The mask of each `vector.mask` that is running."""
        self.shared_outputs: dict[Value | None, Lanes] = {}
        """What the terminator of an `scf.forall` has made of each shared tensor."""
        self.iteration_points: dict[Operation | None, Shape] = {}
        """Where each structured op of `linalg` is in its loops."""
        self.depth = 0
        """Of calls."""
        self.thread: Thread | None = None
        """The thread of a launch that is running."""
        self._listeners = listeners
        self._blocks: dict[Block, Step] = {}
        self._scopes: list[list[Allocation]] = [[]]
        self._allocated = 0

    def run(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        with np.errstate(all="ignore"):
            try:
                return self.call(function, arguments)
            except _FROM_OUTSIDE as error:
                raise _as_fault(error, function) from None

    def call(self, function: Operation, arguments: Sequence[Any], caller: Operation | None = None) -> Sequence[Any]:
        if self.depth >= self.settings.max_depth:
            raise LimitReached(f"calls are nested {self.depth} deep, which is the limit; --max-depth raises it")
        self.depth += 1
        try:
            with self.allocation_scope():
                return self.run_region(function.regions[0], {}, arguments, caller)
        finally:
            self.depth -= 1

    def run_region(
        self, region: Region, frame: Frame, arguments: Sequence[Any] = (), caller: Operation | None = None
    ) -> Sequence[Any]:
        """Gives the values that its terminator passes on."""
        if trail := self.thread and self.thread.trail:
            trail.enter(caller or region.op)
        outcome = self.run_block(region.blocks[0], frame, arguments)
        while isinstance(outcome, Jump):
            if trail:
                trail.jump()
            outcome = self.run_block(outcome.block, frame, outcome.arguments)
        if trail:
            trail.leave()
        return outcome or ()

    def swap_context(self, context: Context) -> Context:
        """Gives the one that it replaces."""
        before = Context(self.thread, self.depth, self._scopes, self.iteration_points)
        self.thread, self.depth = context.thread, context.depth
        self._scopes, self.iteration_points = context.scopes, context.iteration_points
        return before

    def run_block(self, block: Block, frame: Frame, arguments: Sequence[Any]) -> Any:
        frame.update(zip(block.arguments, arguments, strict=True))
        try:
            if (run := self._blocks.get(block)) is None:
                run = self._blocks[block] = self._compile_block(block)
            return run(frame)
        except _FROM_OUTSIDE as error:
            raise _as_fault(error, block.ops[0] if block.ops else block.region.op) from None

    def _compile_block(self, block: Block) -> Step:
        steps = [(op, self._compile(op)) for op in block.ops]

        def run(frame: Frame) -> Any:
            op = outcome = None
            try:
                for op, step in steps:  # noqa: B007
                    outcome = step(frame)
            except Fault as fault:
                fault.op = fault.op or op
                raise
            except _FROM_OUTSIDE as error:
                raise _as_fault(error, op) from None
            return outcome

        wrapped: Step = run
        for listener in self._listeners:
            wrapped = listener.wrap_block(block, wrapped)
        return wrapped

    def _compile(self, op: Operation) -> Step:
        try:
            if op.kind not in BUILDERS or not op.row:
                raise CannotRun(f"{op.name} cannot be evaluated")
            if op.broken or any(use.value is None or use.value.type != use.type for use in op.uses()):
                raise CannotRun(f"{op.name} cannot be evaluated as it is written")
            for value in op.results:
                _check_rank(_rank_of(value.type))
            step = _bind(op, BUILDERS[op.kind](Site(op, self)))
        except Fault as fault:
            step = _failing(fault)
        for listener in self._listeners:
            step = listener.wrap_step(op, step)
        return step

    def check_size(self, shape: Sequence[int], bytes_per_lane: int = _BYTES_PER_LANE) -> Shape:
        """Before a value of this shape is made."""
        if any(size < 0 for size in shape):
            raise UndefinedBehaviour(f"a size cannot be negative, but the shape is {list(shape)}")
        _check_rank(len(shape))
        lanes = math.prod(size or 1 for size in shape)
        if lanes * bytes_per_lane > self.settings.max_memory:
            raise self._out_of_memory(f"a value of {lanes:,} elements")
        return tuple(shape)

    def spend(self, op: Operation, lanes: int) -> None:
        """For each round of a loop inside an evaluator, so that the run can be limited and cancelled there."""
        for listener in self._listeners:
            listener.spend(op, 1 + lanes // _LANES_FOR_A_STEP)

    def _out_of_memory(self, what: str) -> LimitReached:
        return LimitReached(
            f"{what} would pass the limit of {self.settings.max_memory >> 20} MiB; --max-memory raises it"
        )

    def allocate(self, kind: str, scalars: int, dtype: np.dtype[Any]) -> Buffer:
        size = scalars * dtype.itemsize
        if self._allocated + size > self.settings.max_memory:
            raise self._out_of_memory(f"{size:,} more bytes")
        self._allocated += size
        buffer = Buffer.uninitialised(kind, scalars, dtype)
        if kind == "alloca":
            self._scopes[-1].append(buffer.allocation)
        return buffer

    def release(self, allocation: Allocation) -> None:
        self._allocated -= 0 if allocation.ended else allocation.size
        allocation.ended = True

    @contextmanager
    def allocation_scope(self) -> Iterator[None]:
        self._scopes.append([])
        try:
            yield
        finally:
            for allocation in self._scopes.pop():
                self.release(allocation)


class Site:
    """An op on a machine: what its evaluator may ask."""

    __slots__ = ("machine", "op")

    def __init__(self, op: Operation, machine: Machine) -> None:
        self.op = op
        self.machine = machine

    def __getitem__(self, name: str) -> Any:
        return self.op.properties[name]

    def shape(self, of: str | Type = "result", dynamic: Sequence[int] = ()) -> Shape:
        """Of a group or a type at run time, with `dynamic` for each `?`. That of a vector element is not included."""
        type_ = self.op.type(of) if isinstance(of, str) else of
        if isinstance(type_, VectorType):
            return self.machine.check_size(self.scaled(type_))
        if not isinstance(type_, ShapedType):
            return ()
        if type_.shape.count(None) > len(dynamic):
            raise CannotRun(f"elements of type {type_} cannot be evaluated")
        remaining = iter(dynamic)
        return tuple(next(remaining) if size is None else size for size in type_.shape)

    def scaled(self, vector: VectorType) -> Shape:
        return tuple(size * self.machine.settings.vscale if scalable else size for size, scalable in vector.dimensions)

    def element_shape(self, group: str = "result") -> Shape:
        return self.shape(self.op.shaped(group).element)

    def enclosing_mask(self) -> Lanes | None:
        return self.machine.masks.get(self.op.parent)

    def run(self, frame: Frame, arguments: Sequence[Any] = (), field: str = "body") -> Sequence[Any]:
        region = self.op.region(field)
        return self.machine.run_region(region, frame, arguments) if region else ()


def _rank_of(type_: Type) -> int:
    return type_.rank + _rank_of(type_.element) if isinstance(type_, ShapedType) else 0


def _check_rank(rank: int) -> None:
    if rank > _HIGHEST_RANK:
        raise LimitReached(f"a value may have {_HIGHEST_RANK} dimensions at most, not {rank}")


def _as_fault(error: BaseException, op: Operation | None) -> Fault:
    fault: Fault = Interrupted("interrupted while this was running")
    if not isinstance(error, KeyboardInterrupt):
        fault = LimitReached("the machine ran out of " + ("memory" if isinstance(error, MemoryError) else "stack"))
    fault.op = op
    return fault


def _failing(fault: Fault) -> Step:
    """An op that cannot be run is an error only once it is reached."""

    def step(frame: Frame) -> None:
        raise type(fault)(fault.message)

    return step


def _getter(uses: list[Use], arity: str) -> Step:
    values = [use.value for use in uses]
    if arity == "*":
        return lambda frame: [frame[value] for value in values]
    return (lambda frame: frame[values[0]]) if values else (lambda frame: None)


def _bind(op: Operation, evaluate: Evaluator) -> Step:
    """The closure that takes an op's operands from the frame, and puts its results there."""
    row, results = op.row, op.results
    assert row
    getters = [_getter(op.operands[group.name], group.arity) for group in row.operands]
    if row.bodies:
        getters.insert(0, lambda frame: frame)
    if row.terminator:
        return lambda frame: evaluate(*[get(frame) for get in getters])

    def store_all(frame: Frame) -> None:
        frame.update(zip(results, evaluate(*[get(frame) for get in getters]) or (), strict=True))

    def store_one(frame: Frame) -> None:
        frame[result] = evaluate(*[get(frame) for get in getters])

    def store_binary(frame: Frame) -> None:
        frame[result] = evaluate(frame[lhs], frame[rhs])

    if [group.arity for group in row.results] != [""]:
        return store_all
    result = results[0]
    if [group.arity for group in row.operands] != ["", ""] or row.bodies:
        return store_one
    lhs, rhs = (use.value for use in op.uses())
    return store_binary
