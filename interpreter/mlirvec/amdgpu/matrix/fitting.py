"""Which matrix instruction computes a contraction, and how many of it that takes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from mlirvec.amdgpu.matrix.instructions import MATRIX_OPS, Instruction, NoInstruction, instruction_of, instructions
from mlirvec.amdgpu.targets import TARGETS, Target
from mlirvec.base.wording import joined
from mlirvec.dialects.vector.contractions import iteration_space
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import element_of

CONTRACTIONS = ("vector.contract", "llvm.intr.matrix.multiply")
_WIDENING = ("arith.extf", "arith.extsi", "arith.extui")
# By whether a loop indexes the lhs, the rhs and the result.
_ROLES = {(True, False, True): "M", (False, True, True): "N", (True, True, False): "K", (True, True, True): "batch"}


@dataclass(frozen=True, slots=True)
class Factor:
    value: Value | None
    """The operand, or what it was widened from."""
    element: str
    is_unsigned: bool = False


@dataclass(frozen=True, slots=True)
class Product:
    """A contraction as a nest of loops."""

    sizes: tuple[int, ...]
    indexing: tuple[tuple[int, ...], ...]
    """The loop of each dimension of the lhs, the rhs and the result."""
    lhs: Factor
    rhs: Factor
    acc: str

    def role(self, loop: int) -> str | None:
        left, right, kept = (loop in loops for loops in self.indexing)
        return _ROLES.get((left, right, kept))

    def loops(self, *roles: str) -> list[int]:
        """The innermost first."""
        return [loop for loop in reversed(range(len(self.sizes))) if self.role(loop) in roles]

    @property
    def types(self) -> str:
        return f"{self.lhs.element} * {self.rhs.element} + {self.acc}"


@dataclass(frozen=True, slots=True)
class Fit:
    """An instruction laid over a product's loops."""

    product: Product
    instruction: Instruction
    block_loop: int
    """The loop along which the instruction's blocks lie."""
    m_loop: int
    n_loop: int
    k_loop: int

    @property
    def tile(self) -> tuple[int, ...]:
        """How much of each loop one instruction covers."""
        each = self.instruction
        extents = {self.m_loop: each.m, self.n_loop: each.n, self.k_loop: each.k}
        loops = range(len(self.product.sizes))
        return tuple(extents.get(loop, 1) * (each.blocks if loop == self.block_loop else 1) for loop in loops)

    @property
    def steps(self) -> tuple[int, ...]:
        return tuple(-(-size // extent) for size, extent in zip(self.product.sizes, self.tile, strict=True))

    @property
    def count(self) -> int:
        return math.prod(self.steps)

    @property
    def padding(self) -> int:
        """The products that would be wasted."""
        return self.count * math.prod(self.tile) - math.prod(self.product.sizes)

    def loop_name(self, loop: int) -> str:
        role = self.product.role(loop) or ""
        return role if len(self.product.loops(role)) == 1 else f"{role} (d{loop})"

    def __str__(self) -> str:
        along = [f"{steps} along {self.loop_name(loop)}" for loop, steps in enumerate(self.steps) if steps > 1]
        return f"{self.count} x {self.instruction.name}" + (f" ({joined(along)})" if along else "")


def _factors(op: Operation, group: str) -> list[Factor]:
    """The operand before it was widened, if it was, and then as it is."""
    use = op.operands[group][0]
    factors = [Factor(use.value, str(element_of(op.type(group))))]
    widening = use.value.op if use.value else None
    if widening and widening.kind in _WIDENING and not widening.broken:
        narrow = widening.uses()[0]
        factors.insert(0, Factor(narrow.value, str(element_of(narrow.type)), widening.kind == "arith.extui"))
    return factors


def _loops(op: Operation, row_major: bool) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...]]:
    if op.has_scalable_type:
        raise NoInstruction("a scalable vector has no fixed shape to tile")
    if op.kind != "vector.contract":
        indexing = tuple(loops if row_major else loops[::-1] for loops in ((0, 2), (2, 1), (0, 1)))
        return (op["lhs_rows"], op["rhs_columns"], op["lhs_columns"]), indexing
    if op["kind"] != "add":
        raise NoInstruction(f"matrix instructions add their products, but this combines them with {op['kind']}")
    if op.has("lhs_mask") or (op.parent and op.parent.kind == "vector.mask"):
        raise NoInstruction("matrix instructions take no mask; pad the operands with zeros instead")
    return tuple(size for size, _ in iteration_space(op)), tuple(tuple(m.selected) for m in op["indexing_maps"])


def _check_is_matrix_product(whole: Product) -> None:
    for loop in range(len(whole.sizes)):
        if whole.role(loop) is None:
            raise NoInstruction(f"d{loop} is summed over in one operand only, so this is no product of matrices")
    if not whole.loops("K"):
        raise NoInstruction("no dimension is summed over, so this is no product of matrices")
    if not (whole.loops("M") and whole.loops("N")):
        what = "a matrix times a vector" if whole.loops("M", "N") else "a dot product"
        raise NoInstruction(
            f"this is {what}, but a matrix instruction needs rows from the lhs and columns from the rhs"
        )


def _usable(target: Target) -> list[Instruction]:
    """The target's instructions that compute a dense product at the precision of its types."""
    return [each for each in instructions(target) if not each.is_sparse and not each.drops_precision]


def _taking(whole: Product, target: Target) -> list[Instruction]:
    """The instructions that take the product's types. Only WMMA can read its integers as unsigned."""
    types, is_unsigned = (
        (whole.lhs.element, whole.rhs.element, whole.acc),
        whole.lhs.is_unsigned or whole.rhs.is_unsigned,
    )
    return [i for i in _usable(target) if (i.lhs, i.rhs, i.acc) == types and (i.is_wmma or not is_unsigned)]


def _placements(whole: Product, target: Target) -> Iterator[Fit]:
    for each in _taking(whole, target):
        for m, n, k in product(whole.loops("M"), whole.loops("N"), whole.loops("K")):
            for block in whole.loops("batch", "M", "N") if each.blocks > 1 else [m]:
                yield Fit(whole, each, block, m, n, k)


def _wrong_types(whole: Product, target: Target) -> str:
    inputs = whole.lhs.element, whole.rhs.element
    if not (sums := dict.fromkeys(each.acc for each in _usable(target) if (each.lhs, each.rhs) == inputs)):
        known = joined(dict.fromkeys(each.lhs for each in _usable(target)))
        reason = f"{target.name} has no matrix instruction for {inputs[0]} * {inputs[1]}; its inputs are {known}"
    elif whole.acc in sums:
        reason = f"the MFMA instructions of {target.name} read {inputs[0]} as signed, but arith.extui makes it unsigned"
    else:
        reason = f"{target.name} adds products of {inputs[0]} in {' or '.join(sums)}, not in {whole.acc}"
    others = [other.name for other in TARGETS.values() if _taking(whole, other)]
    return reason + (f"; {whole.types} is on {joined(others)}" if others else "")


def _wrong_shape(nearest: Fit) -> str:
    triples = enumerate(zip(nearest.product.sizes, nearest.tile, nearest.steps, strict=True))
    odd = [(nearest.loop_name(loop), size, tile, tile * steps) for loop, (size, tile, steps) in triples if size % tile]
    problems = " and ".join(f"{name} = {size} is no multiple of {tile}" for name, size, tile, _ in odd)
    padded = " and ".join(f"{name} = {size}" for name, _, _, size in odd)
    return f"no instruction tiles this: for the nearest, {problems}; padded to {padded}, it takes {nearest}"


def fit(op: Operation, target: Target, row_major: bool = False) -> Fit:
    """The way to tile one of `CONTRACTIONS` with the fewest instructions, without blocks if that can be done.
    `row_major` is the layout of a flat matrix."""
    sizes, indexing = _loops(op, row_major)
    acc = str(element_of(op.type("result")))
    products = [Product(sizes, indexing, *pair, acc) for pair in product(_factors(op, "lhs"), _factors(op, "rhs"))]
    _check_is_matrix_product(products[0])
    fits = [each for whole in products for each in _placements(whole, target)]
    if not fits:
        raise NoInstruction(_wrong_types(products[0], target))
    if exact := [each for each in fits if not each.padding]:
        return min(exact, key=lambda each: (each.instruction.blocks > 1, each.count))
    raise NoInstruction(
        _wrong_shape(min(fits, key=lambda each: (each.instruction.blocks > 1, each.padding, each.count)))
    )


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the matrix cores make of an op."""

    text: str
    """One line: the instruction and how many, or why there is none."""
    instruction: Instruction | None = None
    count: int = 0


def verdict(op: Operation, target: Target, row_major: bool = False) -> Verdict | None:
    """How the op fits the target's matrix cores, or None unless it is a sound contraction or matrix op."""
    if op.broken or not op.row or op.kind not in CONTRACTIONS + MATRIX_OPS:
        return None
    try:
        if op.kind in MATRIX_OPS:
            instruction = instruction_of(op, target)
            return Verdict(f"1 x {instruction.name}", instruction, 1)
        found = fit(op, target, row_major)
    except NoInstruction as reason:
        return Verdict(str(reason))
    return Verdict(str(found), found.instruction, found.count)
