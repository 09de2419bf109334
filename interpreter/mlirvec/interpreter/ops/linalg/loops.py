"""The loops that a structured op of `linalg` stands for, which its evaluator and its lowering both follow."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlirvec.dialects.linalg import PATTERNS
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.types import I1, FloatType, MemRefType, TensorType, Type, VectorType
from mlirvec.numerics import scalar_functions
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import scalar_of

_POOLING_KINDS = {
    "sum": ("addf", "addi"),
    "max": ("maximumf", "maxsi"),
    "min": ("minimumf", "minsi"),
    "max_unsigned": ("maximumf", "maxui"),
    "min_unsigned": ("minimumf", "minui"),
}


def operand_types(op: Operation) -> list[Type]:
    return op.types["ins"] + op.types["outs"]


def _elements(op: Operation) -> list[Type]:
    return [type_.element if isinstance(type_, MemRefType | TensorType) else type_ for type_ in operand_types(op)]


def check_body(op: Operation, maps: Sequence[AffineMap]) -> None:
    block, outputs, elements = op.regions[0].blocks[0], len(op.operands["outs"]), _elements(op)
    yielded = [use.type for use in block.terminator.uses()] if block.terminator else None
    fits = [value.type for value in block.arguments] == elements and yielded == elements[len(elements) - outputs :]
    if not fits or len(maps) != len(elements) or not maps or any(m.symbols or m.inputs != maps[0].inputs for m in maps):
        raise CannotRun(f"the maps and the body of this {op.name} do not fit its operands")


def _other_axes(axes: Sequence[int], rank: int) -> list[int]:
    others = [axis for axis in range(rank) if axis not in axes]
    if len(others) + len(axes) != rank:
        raise CannotRun(f"{list(axes)} are not different dimensions of rank {rank}")
    return others


def source_axes(op: Operation, rank: int) -> list[int]:
    """Of an op that only copies: for each dimension of the source, that of the output, which has this rank."""
    if op.kind == "linalg.transpose":
        if _other_axes(op["permutation"], rank):
            raise CannotRun("the permutation must name every dimension")
        return sorted(range(rank), key=op["permutation"].__getitem__)
    if op.kind == "linalg.broadcast":
        return _other_axes(op["dimensions"], rank)
    return list(range(rank * (op.kind == "linalg.copy")))


def reduction_maps(op: Operation, rank: int) -> list[AffineMap]:
    pairs = len(op.operands["ins"])
    if pairs != len(op.operands["outs"]) or not pairs:
        raise CannotRun("linalg.reduce needs an output for each input")
    kept = _other_axes(op["dimensions"], rank)
    return [AffineMap.selecting(rank, range(rank))] * pairs + [AffineMap.selecting(rank, kept)] * pairs


def identity_maps(op: Operation, rank: int) -> list[AffineMap]:
    if len(op.operands["outs"]) != 1:
        raise CannotRun(f"{op.name} needs one output")
    return [AffineMap.selecting(rank, range(rank))] * len(operand_types(op))


def short_combiner(op: Operation) -> str:
    """The op of two operands that a reduction or a map names in place of a body."""
    name, (source, *others) = (op["combiner"] or "").removeprefix("arith."), _elements(op)
    suits = name.endswith("f") == isinstance(scalar_of(source), FloatType)
    if name not in scalar_functions.COMMUTATIVE or not suits or others != [source] * (1 + (op.kind == "linalg.map")):
        raise CannotRun(f"{op.name} by {op['combiner']} cannot be evaluated on these operands; write its body out")
    return str(name)


@dataclass(frozen=True, slots=True)
class Formula:
    """A named op. See `Pattern` for the subscripts."""

    subscripts: list[list[str]]
    scales: dict[str, tuple[int, int]]
    """The stride and dilation of each window."""
    kind: str
    """What combines the terms."""
    multiplies: bool
    signed: bool

    @property
    def plain_subscripts(self) -> list[list[str | None]]:
        """With None for each window."""
        return [[entry if len(entry) == 1 else None for entry in each] for each in self.subscripts]

    @property
    def reduced(self) -> list[str]:
        lhs, rhs, output = self.subscripts
        return [loop for loop in dict.fromkeys(rhs + lhs) if len(loop) == 1 and loop not in output]


def _subscripts(op: Operation) -> list[list[str]]:
    maps = op["indexing_maps"]
    if maps is None:
        return [part.split() for part in PATTERNS[op.kind].subscripts.replace("->", ",").split(",")]
    if len(maps) != 3 or not all(indexing.is_projected_permutation for indexing in maps):
        raise CannotRun("the indexing maps must be three lists of plain dimensions")
    return [[chr(ord("a") + loop) for loop in indexing.selected] for indexing in maps]


def _window_factors(op: Operation, name: str, windows: int) -> tuple[int, ...]:
    try:
        factors = decoders.integers(op[name]) if op[name] else (1,) * windows
    except ValueError:
        factors = ()
    if len(factors) != windows or any(abs(factor) >> 32 for factor in factors):
        raise CannotRun(f"'{name}' must be {windows} integers, of 32 bits at most")
    return factors


def formula_of(op: Operation) -> Formula:
    subscripts, how, output = _subscripts(op), PATTERNS[op.kind].combine, _elements(op)[-1]
    if any(isinstance(element, VectorType) for element in _elements(op)):
        raise CannotRun(f"{op.name} on vector elements cannot be evaluated")
    windows = [entry for entry in subscripts[0] if len(entry) == 2]
    strides, dilations = (_window_factors(op, name, len(windows)) for name in ("strides", "dilations"))
    scales = dict(zip(windows, zip(strides, dilations, strict=True), strict=True))
    kind = ("or" if output == I1 else "add") if how == "mul" else _POOLING_KINDS[how][not isinstance(output, FloatType)]
    return Formula(subscripts, scales, kind, how == "mul", "unsigned" not in how)
