"""Lowerings of the structured ops of `linalg` on memrefs, as plain loops."""

from collections.abc import Callable, Sequence
from typing import Any

from mlirvec.dialects.linalg import PATTERNS
from mlirvec.interpreter.ops.linalg import loops as linalg_loops
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.types import MemRefType
from mlirvec.lowering.core.access import load, store
from mlirvec.lowering.core.flow import over
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows, View
from mlirvec.lowering.core.scalars import combine, convert
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, i64
from mlirvec.lowering.llvm.indices import weighted_sum
from mlirvec.lowering.ops.affine import apply_map
from mlirvec.lowering.ops.shared.control import note_serial, yield_all

Operands = Sequence[Rows | View]


def _rank(operand: Rows | View) -> int:
    return len(operand.sizes) if isinstance(operand, View) else 0


def _structured(*names: str, inputs: int | None = None) -> Callable[[Callable[[CodeSite, Operands], None]], None]:
    def register(lower_loops: Callable[[CodeSite, Operands], None]) -> None:
        @lowers(*names)
        def lower(site: CodeSite, ins: list[Any], outs: list[Any]) -> None:
            are_buffers = all(isinstance(each, MemRefType) and each.ranked for each in site.op.types["outs"])
            if (inputs and (len(ins), len(outs)) != (inputs, 1)) or not are_buffers or site.op.results:
                raise CannotLower(f"the operands and results do not fit {site.op.name}")
            note_serial(site)
            lower_loops(site, ins + outs)

    return register


def _sizes(subscripts: Sequence[Sequence[Any]], operands: Operands) -> dict[Any, Reg]:
    """Of each loop that is a subscript on its own; None stands for any other subscript."""
    sizes: dict[Any, Reg] = {}
    for number, (loops, operand) in enumerate(zip(subscripts, operands, strict=True)):
        if len(loops) != _rank(operand):
            raise CannotLower(f"operand {number} must have rank {len(loops)}, not {_rank(operand)}")
        if isinstance(operand, View):
            sizes = dict(zip(loops, operand.sizes, strict=True)) | sizes
    sizes.pop(None, None)
    return sizes


def _read(site: CodeSite, operand: Rows | View, indices: Sequence[Reg]) -> Rows:
    return load(site, operand, indices) if isinstance(operand, View) else operand


def _each_point(
    site: CodeSite, operands: Operands, maps: Sequence[AffineMap], body: Callable[..., Sequence[Rows]]
) -> None:
    """The body takes an element of each operand, and gives one for each output."""
    sizes = _sizes([indexing.positions for indexing in maps], operands)
    if len(sizes) != maps[0].dimensions:
        raise CannotLower("no operand gives the size of some loop")

    def step(point: list[Reg]) -> None:
        site.scope.handed_down[site.op] = point
        places = [(each, apply_map(site.code, indexing, point)) for each, indexing in zip(operands, maps, strict=True)]
        results = body(*(_read(site, *place) for place in places))
        for result, (output, indices) in zip(results, places[len(places) - len(results) :], strict=True):
            assert isinstance(output, View)
            store(site, result, output, indices)

    over(site, [sizes[loop] for loop in sorted(sizes)], step)


def _with_body(site: CodeSite, operands: Operands, maps: Sequence[AffineMap]) -> None:
    linalg_loops.check_body(site.op, maps)
    _each_point(site, operands, maps, lambda *elements: site.inline("body", elements))


@_structured("linalg.generic")
def _generic(site: CodeSite, operands: Operands) -> None:
    _with_body(site, operands, site["indexing_maps"])


@lowers("linalg.index")
def _index(site: CodeSite) -> Any:
    point = site.scope.handed_down.get(site.op.parent, ())
    if not isinstance(point, list) or not 0 <= site["dim"] < len(point):
        raise CannotLower(f"there is no loop {site['dim']} here")
    return point[site["dim"]]


def _to_output(site: CodeSite, value: Rows, operand: int, signed: bool = True) -> Rows:
    types = site.op.types["ins"] + site.op.types["outs"]
    signed = signed and site.op.properties.get("cast") != "cast_unsigned"
    if value.shape != site.types.shape(site.op.memref("outs").element):
        raise CannotLower("the elements of the operands have different shapes")
    return value.each(lambda row: convert(site, row, types[operand], types[-1], signed))


@_structured("linalg.fill", "linalg.copy", "linalg.transpose", "linalg.broadcast", inputs=1)
def _copy(site: CodeSite, operands: Operands) -> None:
    rank = _rank(operands[1])
    axes = linalg_loops.source_axes(site.op, rank)
    maps = [AffineMap.selecting(rank, axes), AffineMap.selecting(rank, range(rank))]
    _each_point(site, operands, maps, lambda element, _: [_to_output(site, element, 0)])


@_structured("linalg.reduce")
def _reduce(site: CodeSite, operands: Operands) -> None:
    maps = linalg_loops.reduction_maps(site.op, _rank(operands[0]) if operands else 0)
    if site.op.regions:
        _with_body(site, operands, maps)
        return
    name, type_ = linalg_loops.short_combiner(site.op), site.op.type("outs")
    _each_point(
        site, operands, maps, lambda term, total: [total.each(lambda *pair: combine(site, name, type_, *pair), term)]
    )


@_structured("linalg.map")
def _map(site: CodeSite, operands: Operands) -> None:
    maps = linalg_loops.identity_maps(site.op, _rank(operands[-1]) if operands else 0)
    if site.op.regions:
        _with_body(site, operands, maps)
        return
    name, type_ = linalg_loops.short_combiner(site.op), site.op.type("outs")
    _each_point(site, operands, maps, lambda a, b, _: [a.each(lambda *pair: combine(site, name, type_, *pair), b)])


@_structured(*PATTERNS, inputs=2)
def _named(site: CodeSite, operands: Operands) -> None:
    formula, type_, output = linalg_loops.formula_of(site.op), site.op.type("outs"), operands[2]
    assert isinstance(output, View)
    sizes = _sizes(formula.plain_subscripts, operands)
    loops = [*formula.subscripts[2], *formula.reduced]

    def step(point: list[Reg]) -> None:
        at = dict(zip(loops, point, strict=True))

        def indices(number: int) -> list[Reg]:
            return [
                weighted_sum(
                    site.code, i64(0), [at[loop] for loop in entry], list(map(i64, formula.scales.get(entry, [1])))
                )
                for entry in formula.subscripts[number]
            ]

        def operand(number: int) -> Reg:
            return _to_output(site, _read(site, operands[number], indices(number)), number, formula.signed).reg

        term = combine(site, "mul", type_, operand(0), operand(1)) if formula.multiplies else operand(0)
        total = load(site, output, indices(2)).each(lambda old: combine(site, formula.kind, type_, old, term))
        store(site, total, output, indices(2))

    over(site, [sizes[loop] for loop in loops], step)


lowers("linalg.yield")(yield_all)
