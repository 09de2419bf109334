"""The usual ways to run an op for all running threads, made from its ordinary evaluator.

A form that works on whole arrays need not explain a fault. It gives up, and each thread then runs the op alone, so the
first one that fails says why.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, addressable, tensor_in
from mlirvec.interpreter.core.registry import Evaluator, ThreadForm
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Jump
from mlirvec.interpreter.launch.branches import Fork
from mlirvec.interpreter.launch.threads import Threads, running_threads
from mlirvec.interpreter.launch.varying import (
    Mixed,
    Part,
    Shifted,
    Stacked,
    agreeing,
    merged,
    rows,
    shifted,
    stacked,
    varying_among,
    within,
)
from mlirvec.ir.types import MemRefType, TensorType, Type
from mlirvec.numerics.faults import Fault, Interrupted
from mlirvec.numerics.lanes import Lanes, Struct, move

# The operands that may be tensors in place of memrefs.
_TARGETS = ("base", "destination", "outs")
_SOURCES = ("source", "ins")


class Declined(Exception):
    """A form has changed nothing, and leaves the op to each thread."""


def in_groups(site: Site, groups: Iterable[tuple[Threads, Sequence[Any]]], evaluate: Evaluator) -> Any:
    """Runs an evaluator for each group of the running threads, on that group's operands, and joins the outcomes."""
    outcomes: list[Part] = []
    for threads, operands in groups:
        site.machine.spend(site.op, 0)
        with threads.running():
            outcomes.append((threads, evaluate(*operands)))
    if isinstance(outcomes[0][1], Jump) and len(outcomes) > 1:
        return Fork.of(site.op, outcomes)
    return merged(running_threads(site), outcomes)


def apart(site: Site, threads: Threads) -> Threads:
    """Marks threads that run the op's regions without the others only because no form keeps them together."""
    if threads is not site.machine.threads:
        threads.alone_in = site.op
    return threads


def each_alone(site: Site, ordinary: Evaluator) -> Evaluator:
    """Serves any op."""

    def evaluate(*operands: Any) -> Any:
        threads = running_threads(site)
        singles = (apart(site, threads.one(row)) for row in range(len(threads)))
        return in_groups(site, ((single, within(operands, single)) for single in singles), ordinary)

    return evaluate


def as_it_is(site: Site, ordinary: Evaluator) -> Evaluator:
    """For an evaluator that only passes values on, or that is written for many threads."""
    return ordinary


def once_for_each_value(site: Site, ordinary: Evaluator) -> Evaluator:
    """For an op that does the same, once, for all threads that give it the same operands."""
    return lambda *operands: in_groups(site, agreeing(running_threads(site), operands), ordinary)


def decided_by(*positions: int, then: ThreadForm = as_it_is) -> ThreadForm:
    """For an op that needs to know only these operands. Threads that disagree on them part there."""

    def form(site: Site, ordinary: Evaluator) -> Evaluator:
        inner = then(site, ordinary)

        def evaluate(*operands: Any) -> Any:
            groups = agreeing(running_threads(site), [operands[place] for place in positions], site.op)

            def operands_of(threads: Threads, plain: list[Any]) -> list[Any]:
                known = dict(zip(positions, plain, strict=True))
                return [known[at] if at in known else within(each, threads) for at, each in enumerate(operands)]

            if len(groups) == 1:
                return inner(*operands_of(*groups[0]))
            return in_groups(site, ((threads, operands_of(threads, plain)) for threads, plain in groups), inner)

        return evaluate

    return form


def on_arrays(together: Callable[..., Any]) -> ThreadForm:
    """From a function of the site, the ordinary evaluator, the threads and the operands, none of which is `Mixed`."""

    def form(site: Site, ordinary: Evaluator) -> Evaluator:
        otherwise = each_alone(site, ordinary)

        def evaluate(*operands: Any) -> Any:
            threads = running_threads(site)
            if len(threads) == 1:
                return ordinary(*operands)
            if mixed := next((each for each in varying_among(operands) if isinstance(each, Mixed)), None):
                return in_groups(site, ((part, within(operands, part)) for part, _ in mixed.parts), evaluate)
            try:
                return together(site, ordinary, threads, *operands)
            except Interrupted:
                raise
            except (Declined, Fault):
                pass
            return otherwise(*operands)

        return evaluate

    return form


def from_rows(outcome: Any, threads: Threads) -> Any:
    """The values of an evaluator's outcome, whose first axis is over the threads."""
    if isinstance(outcome, list | tuple):
        return [from_rows(each, threads) for each in outcome]
    if isinstance(outcome, Struct):
        return Struct(outcome.types, tuple(from_rows(outcome.parts, threads)))
    return outcome and stacked(threads, outcome)


def to_rows(operand: Any, threads: Threads) -> Any:
    if isinstance(operand, list | tuple):
        return [to_rows(each, threads) for each in operand]
    if isinstance(operand, Struct):
        return Struct(operand.types, tuple(to_rows(operand.parts, threads)))
    return operand and rows(operand, threads)


@on_arrays
def with_leading_axis(site: Site, ordinary: Evaluator, threads: Threads, *operands: Any) -> Any:
    """For an evaluator that takes one more axis in front of all its operands."""
    return from_rows(ordinary(*to_rows(operands, threads)), threads)


@on_arrays
def lane_by_lane(site: Site, ordinary: Evaluator, threads: Threads, *operands: Any) -> Any:
    """For an elementwise op, to which the threads are just more lanes."""
    given: list[Lanes] = to_rows(operands, threads)
    shape = max((each.shape for each in given), key=len)
    if any(each.shape not in (shape, shape[:1]) for each in given):
        raise Declined
    site.machine.heap.check_size(shape)

    def whole(data: Any) -> Any:
        return np.broadcast_to(data.reshape(shape[:1] + (1,) * (len(shape) - 1)), shape)

    return from_rows(ordinary(*(each if each.shape == shape else move(whole, each) for each in given)), threads)


def memory_of(value: Any, threads: Threads) -> MemRef:
    """With an offset for each thread."""
    if isinstance(value, Shifted):
        return value.view
    if not isinstance(value, MemRef) or abs(value.offset) >> 63:
        raise Declined
    return value.at(np.full(len(threads), value.offset, np.int64))


def for_access(operand: Any, threads: Threads) -> Any:
    """Memrefs and values get a leading axis, and each of a list of indices gets one only if it needs it."""
    if isinstance(operand, list):
        return [each.lanes if isinstance(each, Stacked) else each for each in operand]
    return memory_of(operand, threads) if isinstance(operand, MemRef | Shifted) else to_rows(operand, threads)


def _tensor_as_memory(value: Any, rank: int, threads: Threads, is_written: bool) -> MemRef:
    """Each thread has its own copy, unless all read the same one."""
    if not is_written and isinstance(value, Lanes):
        return memory_of(addressable(value, rank), threads)
    copies = addressable(rows(value, threads), rank + 1)
    return copies.view(np.arange(len(threads)) * copies.strides[0], copies.shape[1:], copies.strides[1:])


@on_arrays
def accessing(site: Site, ordinary: Evaluator, threads: Threads, *operands: Any) -> Any:
    """For an evaluator that takes the leading axis of its memrefs, in `MemRef.threads`, for that of all its operands.

    It gets a tensor or an input scalar as a memref too. The op's results are then the tensors that it has written to.
    """
    op, written = site.op, list[MemRef]()
    assert op.row
    given = list(operands[: bool(op.row.bodies)])

    def converted(group: str, value: Any, type_: Type) -> Any:
        if isinstance(type_, MemRefType):
            return memory_of(value, threads)
        if not isinstance(type_, TensorType) and group != "ins":
            return rows(value, threads)
        is_written = group in _TARGETS and op.may_write
        memory = _tensor_as_memory(value, type_.rank if isinstance(type_, TensorType) else 0, threads, is_written)
        written.extend([memory] * is_written)
        return memory

    for group, operand in zip(op.row.operands, operands[len(given) :], strict=False):
        if group.name not in (*_TARGETS, *_SOURCES):
            given.append(for_access(operand, threads))
        elif group.arity:
            given.append([converted(group.name, *each) for each in zip(operand, op.types[group.name], strict=True)])
        else:
            given.append(converted(group.name, operand, op.type(group.name)))
    outcome = ordinary(*given, *(for_access(mask, threads) for mask in operands[len(given) :]))
    return from_rows([tensor_in(memory) for memory in written] or outcome, threads)


def keeping_shifts(site: Site, ordinary: Evaluator) -> Evaluator:
    """For an op whose first operand is a memref, and that moves its offset, if at all, by the same for any."""

    def together(site: Site, ordinary: Evaluator, threads: Threads, source: Any, *others: Any) -> Any:
        if not isinstance(source, Shifted):
            return ordinary(source, *others)
        offsets = source.view.offset
        result = ordinary(source.view.at(int(offsets[0])), *others)
        return (
            shifted(threads, result.at(result.offset + offsets - offsets[0])) if isinstance(result, MemRef) else result
        )

    assert site.op.row
    return decided_by(*range(1, len(site.op.row.operands)), then=on_arrays(together))(site, ordinary)
