"""Evaluators of the structured ops of `linalg`."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.linalg import PATTERNS
from mlirvec.interpreter import scalar_functions
from mlirvec.interpreter.affine import apply_map
from mlirvec.interpreter.casts import converter
from mlirvec.interpreter.faults import CannotRun, UndefinedBehaviour
from mlirvec.interpreter.floats import FloatFormat
from mlirvec.interpreter.formats import format_of
from mlirvec.interpreter.machine import Frame, Site
from mlirvec.interpreter.memory import MemRef, grid, readable
from mlirvec.interpreter.memref import load, store
from mlirvec.interpreter.reductions import reduce
from mlirvec.interpreter.registry import evaluates
from mlirvec.interpreter.scalar_functions import combiner
from mlirvec.interpreter.values import Lanes, Shape, index_value, move
from mlirvec.ir import decoders
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.types import I1, MemRefType, TensorType, Type

_POOLING_KINDS = {
    "sum": ("addf", "addi"),
    "max": ("maximumf", "maxsi"),
    "min": ("minimumf", "minsi"),
    "max_unsigned": ("maximumf", "maxui"),
    "min_unsigned": ("minimumf", "minui"),
}


def _types(site: Site) -> list[Type]:
    return site.op.types["ins"] + site.op.types["outs"]


def _memories(site: Site, operands: Sequence[Any]) -> list[MemRef]:
    """A scalar has rank 0."""
    ranks = (type_.rank if isinstance(type_, MemRefType | TensorType) else 0 for type_ in _types(site))
    memories = [readable(operand, rank) for operand, rank in zip(operands, ranks, strict=True)]
    for memory in memories:
        site.machine.check_size(memory.shape)
    return memories


def _structured(*names: str, inputs: int | None = None) -> Callable[[Callable[..., None]], None]:
    """Registers a function that works on memory, and gives the outputs that were tensors as results."""

    def register(compute: Callable[..., None]) -> None:
        @evaluates(*names)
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


def _run_body(site: Site, frame: Frame, memories: list[MemRef], maps: Sequence[AffineMap]) -> None:
    block, outputs = site.op.regions[0].blocks[0], len(site.op.operands["outs"])
    elements = [type_.element if isinstance(type_, MemRefType | TensorType) else type_ for type_ in _types(site)]
    yielded = [use.type for use in block.terminator.uses()] if block.terminator else None
    fits = [value.type for value in block.arguments] == elements and yielded == elements[len(elements) - outputs :]
    if not fits or len(maps) != len(memories) or not maps or any(m.symbols or m.inputs != maps[0].inputs for m in maps):
        raise CannotRun(f"the maps and the body of this {site.op.name} do not fit its operands")
    sizes = _extents([indexing.positions for indexing in maps], memories)
    if len(sizes) != maps[0].dimensions:
        raise CannotRun("no operand gives the size of some loop")
    for point in itertools.product(*(range(sizes[loop]) for loop in sorted(sizes))):
        site.machine.iteration_points[site.op] = point
        places = [(memory, apply_map(indexing, point)) for memory, indexing in zip(memories, maps, strict=True)]
        results = site.run(frame, [load(*place) for place in places])
        for result, place in zip(results, places[len(places) - outputs :], strict=True):
            store(result, *place)


@_structured("linalg.generic")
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
    return converter(format_of(_types(site)[operand]), format_of(_types(site)[-1]), signed)


def _assign(target: MemRef, value: Lanes) -> None:
    if value.shape != target.shape + target.element_shape:
        raise UndefinedBehaviour(f"this puts the shape {list(value.shape)} into the shape {list(target.shape)}")
    target.write_all(value)


@_structured("linalg.fill", inputs=1)
def _fill(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    source, target = memories
    if source.shape or source.element_shape != target.element_shape:
        raise CannotRun("the value must be one element of the output")
    value = _to_output(site, 0)(source.read_all())
    target.write_all(move(lambda data: np.broadcast_to(data, target.shape + target.element_shape), value))


@_structured("linalg.copy", inputs=1)
def _copy(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    _assign(memories[1], _to_output(site, 0)(memories[0].read_all()))


def _other_axes(axes: Sequence[int], rank: int) -> list[int]:
    others = [axis for axis in range(rank) if axis not in axes]
    if len(others) + len(axes) != rank:
        raise CannotRun(f"{list(axes)} are not different dimensions of rank {rank}")
    return others


def _copy_through(site: Site, source: MemRef, target: MemRef, axes: Sequence[int]) -> None:
    """Dimension i of the source is dimension `axes[i]` of the target."""
    _extents([axes, range(len(target.shape))], [source, target])
    lanes = grid(target.shape)
    _assign(target, _to_output(site, 0)(source.gather([lanes[axis] for axis in axes], np.ones(target.shape, bool))))


@_structured("linalg.transpose", inputs=1)
def _transpose(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    if _other_axes(site["permutation"], len(memories[1].shape)):
        raise CannotRun("the permutation must name every dimension")
    _copy_through(site, memories[0], memories[1], np.argsort(site["permutation"]).tolist())


@_structured("linalg.broadcast", inputs=1)
def _broadcast(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    _copy_through(site, memories[0], memories[1], _other_axes(site["dimensions"], len(memories[1].shape)))


@_structured("linalg.reduce")
def _reduce(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    if len(site.op.operands["ins"]) != len(site.op.operands["outs"]) or not memories:
        raise CannotRun("linalg.reduce needs an output for each input")
    rank, pairs = len(memories[0].shape), len(memories) // 2
    kept = _other_axes(site["dimensions"], rank)
    if site.op.regions:
        maps = [AffineMap.selecting(rank, range(rank))] * pairs + [AffineMap.selecting(rank, kept)] * pairs
        _run_body(site, frame, memories, maps)
        return
    name, stored = (site["combiner"] or "").removeprefix("arith."), format_of(_types(site)[-1])
    suits = name.endswith("f") == isinstance(stored, FloatFormat) and format_of(_types(site)[0]) is stored
    if name not in scalar_functions.COMMUTATIVE or pairs != 1 or not suits:
        raise CannotRun(f"a reduction by {site['combiner']} cannot be evaluated on these operands")
    source, target = memories
    _extents([range(rank), kept], memories)
    target.write_all(reduce(name, stored, source.read_all(), site["dimensions"], target.read_all()))


def _subscripts(site: Site) -> list[list[str]]:
    maps = site["indexing_maps"]
    if maps is None:
        return [part.split() for part in PATTERNS[site.op.kind].subscripts.replace("->", ",").split(",")]
    if len(maps) != 3 or not all(indexing.is_projected_permutation for indexing in maps):
        raise CannotRun("the indexing maps must be three lists of plain dimensions")
    return [[chr(ord("a") + loop) for loop in indexing.selected] for indexing in maps]


def _window_factors(site: Site, name: str, windows: int) -> Shape:
    try:
        factors = decoders.integers(site[name]) if site[name] else (1,) * windows
    except ValueError:
        factors = ()
    if len(factors) != windows:
        raise CannotRun(f"'{name}' must be {windows} integers")
    return factors


@_structured(*PATTERNS, inputs=2)
def _named(site: Site, frame: Frame, memories: list[MemRef]) -> None:
    """All outputs advance together, through the reduction's points in the order that the loops would take."""
    subscripts, how, output = _subscripts(site), PATTERNS[site.op.kind].combine, memories[2]
    if any(memory.element_shape for memory in memories):
        raise CannotRun(f"{site.op.name} on vector elements cannot be evaluated")
    sizes = _extents([[entry if len(entry) == 1 else None for entry in each] for each in subscripts], memories)
    windows = [entry for entry in subscripts[0] if len(entry) == 2]
    factors = zip(*(_window_factors(site, name, len(windows)) for name in ("strides", "dilations")), strict=True)
    scales = dict(zip(windows, factors, strict=True))
    stored = format_of(_types(site)[-1])
    is_boolean = site.op.shaped("outs").element == I1
    kind = ("or" if is_boolean else "add") if how == "mul" else _POOLING_KINDS[how][not isinstance(stored, FloatFormat)]
    combine, multiply = combiner(kind, stored), combiner("mul", stored)
    loops: dict[str, Any] = dict(zip(subscripts[2], grid(output.shape), strict=True))
    reduced = [loop for loop in dict.fromkeys(subscripts[1] + subscripts[0]) if len(loop) == 1 and loop not in loops]

    def operand(number: int) -> Lanes:
        indices = [
            sum(loops[loop] * factor for loop, factor in zip(entry, scales.get(entry, [1]), strict=True))
            for entry in subscripts[number]
        ]
        # Only over the loops that this operand has; the arithmetic broadcasts it over the others.
        everywhere = np.ones(np.broadcast_shapes(*map(np.shape, indices)), bool)
        return _to_output(site, number, "unsigned" not in how)(memories[number].gather(indices, everywhere))

    total = output.read_all()
    for point in itertools.product(*(range(sizes[loop]) for loop in reduced)) if all(output.shape) else ():
        loops.update(zip(reduced, point, strict=True))
        total = combine(total, multiply(operand(0), operand(1)) if how == "mul" else operand(0))
    output.write_all(total)
