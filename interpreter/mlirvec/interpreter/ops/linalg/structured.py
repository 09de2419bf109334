"""Evaluators of the structured ops of `linalg`."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.linalg import PATTERNS
from mlirvec.interpreter.core.memory import MemRef, grid, readable
from mlirvec.interpreter.core.registry import ThreadForm, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import Declined, accessing
from mlirvec.interpreter.launch.threads import running_threads
from mlirvec.interpreter.launch.varying import rows, stacked
from mlirvec.interpreter.ops.affine import apply_map
from mlirvec.interpreter.ops.linalg.arrays import run_on_arrays
from mlirvec.interpreter.ops.linalg.loops import (
    check_body,
    formula_of,
    identity_maps,
    operand_types,
    reduction_maps,
    short_combiner,
    source_axes,
)
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.types import MemRefType, TensorType
from mlirvec.numerics.conversions import converter
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, Shape, index_value, reshaped, spread_to
from mlirvec.numerics.reductions import reduce
from mlirvec.numerics.scalar_functions import combiner


def _memories(site: Site, operands: Sequence[Any]) -> list[MemRef]:
    """A scalar has rank 0."""
    if any(isinstance(type_, MemRefType | TensorType) and not type_.ranked for type_ in operand_types(site.op)):
        raise CannotRun(f"the operands of {site.op.name} need a rank")
    ranks = (type_.rank if isinstance(type_, MemRefType | TensorType) else 0 for type_ in operand_types(site.op))
    memories = [readable(operand, rank) for operand, rank in zip(operands, ranks, strict=True)]
    for memory in memories:
        site.machine.heap.check_size(memory.shape)
    return memories


def _structured(
    *names: str, inputs: int | None = None, threads: ThreadForm | None = None
) -> Callable[[Callable[..., None]], None]:
    """Registers a function that works on memory, and gives the outputs that were tensors as results."""

    def register(compute: Callable[..., None]) -> None:
        @evaluates(*names, threads=threads)
        def evaluate(site: Site, frame: Frame, ins: list[Any], outs: list[Any]) -> list[Lanes]:
            tensors = [type_ for type_ in site.op.types["outs"] if isinstance(type_, TensorType)]
            if (inputs and (len(ins), len(outs)) != (inputs, 1)) or tensors != site.op.types["results"]:
                raise CannotRun(f"the operands and results do not fit {site.op.name}")
            memories = _memories(site, ins + outs)
            compute(site, frame, memories)
            return [
                memory.read_all() for memory, out in zip(memories[len(ins) :], outs, strict=True) if memory is not out
            ]

    return register


def _extents(subscripts: Sequence[Sequence[Any]], memories: Sequence[MemRef]) -> dict[Any, int]:
    """The size of each loop that is a subscript on its own; None stands for any other subscript."""
    sizes: dict[Any, int] = {}
    for number, (loops, memory) in enumerate(zip(subscripts, memories, strict=True)):
        if len(loops) != len(memory.shape):
            raise CannotRun(f"operand {number} must have rank {len(loops)}, not {len(memory.shape)}")
        for axis, (loop, size) in enumerate(zip(loops, memory.shape, strict=True)):
            if loop is not None and sizes.setdefault(loop, size) != size:
                raise UndefinedBehaviour(
                    f"dimension {axis} of operand {number} must have size {sizes[loop]}, not {size}"
                )
    return sizes


def _copies_to_itself(site: Site, memories: list[MemRef], maps: Sequence[AffineMap]) -> bool:
    """Bufferization leaves such ops, and they are folded away before they could race."""
    block = site.op.regions[0].blocks[0]
    is_copy = len(memories) == 2 and [[use.value for use in op.uses()] for op in block.ops] == [block.arguments[:1]]
    return is_copy and maps[0] == maps[1] and memories[0].is_same_view(memories[1])


def _run_for_threads(
    site: Site, frame: Frame, memories: list[MemRef], maps: Sequence[AffineMap], extents: Shape
) -> None:
    """Many threads with a few points each go through those together. Nothing is written until all have run."""
    threads, first = running_threads(site), len(site.op.operands["ins"])
    written = [memory.buffer.allocation for memory in memories[first:]]
    is_shared = any(memory.buffer.allocation in written for memory in memories[:first]) or len(set(written)) < len(
        written
    )
    if (
        is_shared
        or math.prod(extents) > len(threads)
        or any(op.may_write for op in site.op.regions[0].blocks[0].ops[:-1])
    ):
        raise Declined
    totals: dict[tuple[MemRef, tuple[int, ...]], Any] = {}
    for point in itertools.product(*map(range, extents)):
        site.machine.iteration_points[site.op] = point
        places = [(memory, tuple(apply_map(indexing, point))) for memory, indexing in zip(memories, maps, strict=True)]
        elements = [totals.get(each) or stacked(threads, each[0].gather(each[1], each[0].threads)) for each in places]
        totals.update(zip(places[first:], site.run(frame, elements), strict=True))
    for (memory, indices), total in totals.items():
        memory.scatter(indices, memory.threads, rows(total, threads))


def _run_body(site: Site, frame: Frame, memories: list[MemRef], maps: Sequence[AffineMap]) -> None:
    check_body(site.op, maps)
    outputs = len(site.op.operands["outs"])
    sizes = _extents([indexing.positions for indexing in maps], memories)
    if len(sizes) != maps[0].dimensions:
        raise CannotRun("no operand gives the size of some loop")
    extents = tuple(sizes[loop] for loop in sorted(sizes))
    if _copies_to_itself(site, memories, maps):
        return
    site.machine.foresee(site.op, math.prod(extents))
    if memories[0].threads:
        _run_for_threads(site, frame, memories, maps, extents)
        return
    if run_on_arrays(site, frame, memories, maps, extents):
        return
    for point in itertools.product(*map(range, extents)):
        site.machine.iteration_points[site.op] = point
        places = [(memory, apply_map(indexing, point)) for memory, indexing in zip(memories, maps, strict=True)]
        results = site.run(frame, [memory.load(indices) for memory, indices in places])
        for result, (memory, indices) in zip(results, places[len(places) - outputs :], strict=True):
            memory.store(indices, result)


@_structured("linalg.generic", threads=accessing)
def _generic(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    _run_body(site, frame, memories, site["indexing_maps"])


@evaluates("linalg.index")
def _index(site: Site) -> Lanes:
    point = site.machine.iteration_points.get(site.op.parent, ())
    if not 0 <= site["dim"] < len(point):
        raise CannotRun(f"there is no loop {site['dim']} here")
    return index_value(point[site["dim"]])


def _to_output(site: Site, operand: int, signed: bool = True) -> Callable[[Lanes], Lanes]:
    signed = signed and site.op.properties.get("cast") != "cast_unsigned"
    return converter(format_of(operand_types(site.op)[operand]), format_of(operand_types(site.op)[-1]), signed)


def _assign(target: MemRef, value: Lanes) -> None:
    if value.shape != target.threads + target.shape + target.element_shape:
        raise UndefinedBehaviour(f"this puts the shape {list(value.shape)} into the shape {list(target.shape)}")
    target.write_all(value)


@_structured("linalg.fill", inputs=1, threads=accessing)
def _fill(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    source, target = memories
    if source.shape or source.element_shape != target.element_shape:
        raise CannotRun("the value must be one element of the output")
    value = reshaped(
        _to_output(site, 0)(source.read_all()), target.threads + (1,) * len(target.shape) + target.element_shape
    )
    target.write_all(spread_to(value, target.threads + target.shape + target.element_shape))


@_structured("linalg.copy", inputs=1, threads=accessing)
def _copy(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    source, target = memories
    if not source.is_same_view(target):
        _assign(target, _to_output(site, 0)(source.read_all()))


@_structured("linalg.transpose", "linalg.broadcast", inputs=1)
def _copy_through(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    source, target = memories
    axes, lanes = source_axes(site.op, len(target.shape)), grid(target.shape)
    _extents([axes, range(len(target.shape))], memories)
    _assign(target, _to_output(site, 0)(source.gather([lanes[axis] for axis in axes], target.shape)))


@_structured("linalg.reduce")
def _reduce(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    maps = reduction_maps(site.op, len(memories[0].shape) if memories else 0)
    if site.op.regions:
        _run_body(site, frame, memories, maps)
        return
    name, (source, target) = short_combiner(site.op), memories[:2]
    _extents([indexing.positions for indexing in maps], memories)
    stored = format_of(site.op.type("outs"))
    target.write_all(reduce(name, stored, source.read_all(), site["dimensions"], target.read_all()))


@_structured("linalg.map")
def _map(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    maps = identity_maps(site.op, len(memories[-1].shape) if memories else 0)
    if site.op.regions:
        _run_body(site, frame, memories, maps)
        return
    combine = combiner(short_combiner(site.op), format_of(site.op.type("outs")))
    _extents([indexing.positions for indexing in maps], memories)
    memories[2].write_all(combine(memories[0].read_all(), memories[1].read_all()))


@_structured(*PATTERNS, inputs=2)
def _named(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    """All outputs advance together, through the reduction's points in the order that the loops would take."""
    formula, output, stored = formula_of(site.op), memories[2], format_of(site.op.type("outs"))
    subscripts, scales, reduced = formula.subscripts, formula.scales, formula.reduced
    sizes = _extents(formula.plain_subscripts, memories)
    combine, multiply = combiner(formula.kind, stored), combiner("mul", stored)
    loops: dict[str, Any] = dict(zip(subscripts[2], grid(output.shape), strict=True))

    def operand(number: int) -> Lanes:
        indices = [
            sum(loops[loop] * factor for loop, factor in zip(entry, scales.get(entry, [1]), strict=True))
            for entry in subscripts[number]
        ]
        # Only over the loops that this operand has; the arithmetic broadcasts it over the others.
        everywhere = np.broadcast_shapes(*map(np.shape, indices))
        return _to_output(site, number, formula.signed)(memories[number].gather(indices, everywhere))

    site.machine.foresee(site.op, math.prod([*output.shape, *(sizes[loop] for loop in reduced)]))
    total = output.read_all()
    for point in itertools.product(*(range(sizes[loop]) for loop in reduced)) if all(output.shape) else ():
        site.machine.spend(site.op, total.data.size)
        loops.update(zip(reduced, point, strict=True))
        total = combine(total, multiply(operand(0), operand(1)) if formula.multiplies else operand(0))
    output.write_all(total)


evaluates("linalg.yield")(yield_all)
