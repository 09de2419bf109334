"""Runs the body of a structured op on whole arrays, where that gives what its loops would.

Each output element still meets its terms in the order of the loops. Nothing here explains a fault: the outputs are
written last, so on any fault the caller runs the loops, and the first point that fails says why.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.binding import step_of
from mlirvec.interpreter.core.memory import MemRef, grid
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import Declined
from mlirvec.interpreter.launch.varying import within
from mlirvec.interpreter.ops.affine import apply_map
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.operations import Block, Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FloatType, is_scalar
from mlirvec.numerics.faults import CannotRun, LimitReached, UndefinedBehaviour
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, Shape, reshaped, spread_to
from mlirvec.numerics.reductions import reduce
from mlirvec.numerics.scalar_functions import COMMUTATIVE

_MOST_POINTS, _FEW_POINTS = 1 << 20, 1 << 8
"""A reduction takes on more loops at once up to the first, and past it only while it has fewer than the second."""


def _is_lanewise(op: Operation, loops: int) -> bool:
    if op.broken or not all(map(is_scalar, [use.type for use in op.uses()] + [each.type for each in op.results])):
        return False
    if op.kind == "linalg.index":
        return bool(0 <= op["dim"] < loops)
    return op.has_trait(Trait.ELEMENTWISE) or op.has_trait(Trait.CONSTANT)


def _plain_combiner(block: Block, outputs: int) -> Operation | None:
    """The op that alone uses the only output's element, if it combines that with a term and is yielded."""
    total, yielded = block.arguments[-1], block.ops[-1].uses()[0].value
    op = yielded and yielded.op
    if outputs != 1 or not op or op.block is not block or op.kind.removeprefix("arith.") not in COMMUTATIVE:
        return None
    is_alone = len(total.uses) == len(op.results[0].uses) == 1 and total.uses[0] in op.uses()
    return op if is_alone and not any(op.properties.values()) else None


def _different_nans_meet(operands: Sequence[Lanes], op: Operation) -> bool:
    """Which of the two comes out is not the same in NumPy's code for arrays as in that for scalars."""
    floats = [each for each, use in zip(operands, op.uses(), strict=True) if isinstance(use.type, FloatType)]
    numbers = [np.asarray(widened(each.data), np.float64) for each in floats if len(floats) > 1]
    spoiled = [(nans, each.view(np.int64)) for each in numbers if (nans := np.isnan(each)).any()]
    return any((a & b & (bits != others)).any() for (a, bits), (b, others) in itertools.combinations(spoiled, 2))


def _overlaps_itself(memory: MemRef) -> bool:
    reach = 0
    for stride, size in sorted(zip(map(abs, memory.strides), memory.shape, strict=True)):
        if size > 1 and stride <= reach:
            return True
        reach += stride * (size - 1)
    return False


class _Nest:
    """The loops of one op. Each value has an axis for each loop, of size 1 where it is the same all along."""

    def __init__(
        self, site: Site, frame: Frame, memories: Sequence[MemRef], maps: Sequence[AffineMap], sizes: Shape
    ) -> None:
        self._site, self._sizes, self._block = site, sizes, site.op.regions[0].blocks[0]
        self._operands = list(zip(self._block.arguments, memories, maps, strict=True))
        self._outputs = self._operands[len(site.op.operands["ins"]) :]
        *body, last = self._block.ops
        if not self._outputs or last.broken or not all(_is_lanewise(op, len(sizes)) for op in body):
            raise Declined
        self._parallel = self._parallel_loops()
        self._in_place = self._inputs_in_place()
        self._steps = [(op, step_of(Site(op, site.machine))) for op in body]
        self._values = self._captured(frame)

    def _parallel_loops(self) -> set[int]:
        """Those that pick the elements of every output, each of which must have a place of its own."""
        if any(memory.element_shape for _, memory, _ in self._operands):
            raise Declined
        loops = set(self._outputs[0][2].positions)
        for _, memory, indexing in self._outputs:
            picked = indexing.positions
            if None in picked or set(picked) != loops or len(picked) != len(loops) or _overlaps_itself(memory):
                raise Declined
        return {loop for loop in loops if loop is not None}

    def _inputs_in_place(self) -> dict[Value, Value]:
        """For an input that is an output too, that output. No operands may share memory in any other way."""
        found = {}
        for output, written, output_map in self._outputs:
            for place, (value, memory, indexing) in enumerate(self._operands):
                if value is not output and memory.buffer.allocation is written.buffer.allocation:
                    is_input = place < len(self._operands) - len(self._outputs)
                    is_same = (memory.layout, memory.offset, indexing) == (written.layout, written.offset, output_map)
                    if not is_input or not is_same:
                        raise Declined
                    found[value] = output
        return found

    def _captured(self, frame: Frame) -> Frame:
        inner = {*self._block.arguments, *(value for op in self._block.ops for value in op.results)}
        outer = {use.value for op in self._block.ops for use in op.uses()} - inner
        threads = self._site.machine.threads
        values = {value: within(frame.get(value), threads) if threads else frame.get(value) for value in outer}
        if not all(isinstance(each, Lanes) and not each.shape for each in values.values()):
            raise Declined
        return values

    def _shape(self, loops: set[int]) -> Shape:
        return tuple(size if loop in loops else 1 for loop, size in enumerate(self._sizes))

    def _load(self, memory: MemRef, indexing: AffineMap, point: Sequence[Any]) -> Lanes:
        indices = apply_map(indexing, point)
        return memory.gather(indices, np.broadcast_shapes((1,) * len(point), *map(np.shape, indices)))

    def _run_body(self, point: Sequence[Any], totals: Sequence[Lanes], left_out: Operation | None) -> None:
        values, monitor = self._values, self._site.machine.heap.monitor
        values.update(zip((value for value, _, _ in self._outputs), totals, strict=True))
        for value, memory, indexing in self._operands[: -len(self._outputs)]:
            twin = self._in_place.get(value)
            values[value] = values[twin] if twin else self._load(memory, indexing, point)
        for op, step in self._steps:
            if op.kind == "linalg.index":
                values[op.results[0]] = Lanes(np.asarray(point[op["dim"]], np.int64))
            elif op is not left_out:
                given = {use.value: values[use.value] for use in op.uses()}
                if _different_nans_meet([given[use.value] for use in op.uses()], op):
                    raise Declined
                shape = np.broadcast_shapes(*(each.shape for each in given.values()))
                own: Frame = {value: spread_to(each, shape) for value, each in given.items()}
                self._site.machine.spend(self._site.op, math.prod(shape))
                monitor.op = op
                try:
                    step(own)
                finally:
                    monitor.op = self._site.op
                values.update((result, own[result]) for result in op.results)

    def _reduced_at_once(self) -> set[int]:
        """The innermost loops of a reduction, as many as are worth their memory."""
        loops: set[int] = set()
        for loop in reversed([loop for loop in range(len(self._sizes)) if loop not in self._parallel]):
            points = math.prod(self._shape(self._parallel | loops))
            if points >= _FEW_POINTS and points * self._sizes[loop] > _MOST_POINTS:
                break
            loops.add(loop)
        return loops

    def _reduce(self, combiner: Operation, total: Lanes, loops: set[int]) -> Lanes | None:
        """None if a NaN or poison comes out, since which one depends on the order of the combiner's operands."""
        term = next(use for use in combiner.uses() if use.value is not self._block.arguments[-1])
        terms, stored = spread_to(self._values[term.value], self._shape(self._parallel | loops)), format_of(term.type)
        self._site.machine.spend(self._site.op, terms.data.size)
        result = reduce(combiner.kind.removeprefix("arith."), stored, terms, sorted(loops), total)
        has_nan = isinstance(term.type, FloatType) and np.isnan(widened(result.data)).any()
        return None if has_nan or result.poison is not None else reshaped(result, total.shape)

    def _totals(self, combiner: Operation | None) -> list[Lanes] | None:
        """The new outputs, or None if the combiner has to run term by term."""
        reduced = self._reduced_at_once() if combiner else set()
        whole, shape = self._parallel | reduced, self._shape(self._parallel)
        axes = grid(self._site.machine.heap.check_size(self._shape(whole)))
        totals = [self._load(memory, indexing, axes) for _, memory, indexing in self._outputs]
        for point in itertools.product(
            *([axes[n]] if n in whole else range(size) for n, size in enumerate(self._sizes))
        ):
            self._site.machine.spend(self._site.op, 0)
            self._run_body(point, totals, combiner)
            if not combiner:
                totals = [spread_to(self._values[use.value], shape) for use in self._block.ops[-1].uses()]
            elif total := self._reduce(combiner, totals[0], reduced):
                totals = [total]
            else:
                return None
        return totals

    def totals(self) -> list[Lanes]:
        is_reduction = len(self._parallel) < len(self._sizes) and not self._in_place
        combiner = _plain_combiner(self._block, len(self._outputs)) if is_reduction else None
        return (combiner and self._totals(combiner)) or self._totals(None) or []

    def store(self, totals: Sequence[Lanes]) -> None:
        shape = self._shape(self._parallel)
        for (_, memory, indexing), total in zip(self._outputs, totals, strict=True):
            memory.scatter(apply_map(indexing, grid(shape)), shape, total)


def run_on_arrays(
    site: Site, frame: Frame, memories: Sequence[MemRef], maps: Sequence[AffineMap], sizes: Shape
) -> bool:
    """Gives whether it did. If not, it has written nothing."""
    if math.prod(sizes) < 2 or any(listener.sees_each_op for listener in site.machine.listeners):
        return False
    try:
        nest = _Nest(site, frame, memories, maps, sizes)
        totals = nest.totals()
    except (Declined, UndefinedBehaviour, CannotRun, LimitReached):
        return False
    nest.store(totals)
    return True
