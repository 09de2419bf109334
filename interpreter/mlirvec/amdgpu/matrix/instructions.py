"""The MFMA and WMMA instructions of each target, and the one that an `amdgpu` op stands for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

from mlirvec.amdgpu.matrix.layouts import Layout, factor_layout, sum_layout
from mlirvec.amdgpu.targets import TARGETS, Target
from mlirvec.base.wording import joined
from mlirvec.dialects.amdgpu.matrix import fragment_of
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import FLOAT_WIDTHS

MATRIX_OPS = ("amdgpu.mfma", "amdgpu.scaled_mfma", "amdgpu.sparse_mfma", "amdgpu.wmma", "amdgpu.scaled_wmma")
SMALL_FLOATS = ("f8E4M3FN", "f8E5M2", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN")
"""What an f8f6f4 instruction takes, in the order of the numbers that choose between them."""

# For each kind of input: the shapes, as size x K and then x blocks where there are several. M and N are equal.
_BLOCKED = "32x4x2 16x4x4 4x4x16"
_EVERY_CDNA = {"f32": "32x1x2 16x1x4 4x1x16 32x2 16x4", "f16": f"{_BLOCKED} 32x8 16x16", "f64": "16x4 4x4x4"}
_EVERY_CDNA |= {"bf16": _EVERY_CDNA["f16"], "i8": _BLOCKED}
_FROM_CDNA3 = {"i8": "32x16 16x32", "fp8": "32x16 16x32"}
_NEW_IN_CDNA4 = {"f16": "32x16 16x32", "bf16": "32x16 16x32", "i8": "32x32 16x64", "f8f6f4": "32x64 16x128"}
_DENSE = {
    "CDNA2": [_EVERY_CDNA, {"i8": "32x8 16x16", "bf16": "32x2x2 16x2x4 4x2x16 32x4 16x8"}],
    "CDNA3": [_EVERY_CDNA, _FROM_CDNA3, {"xf32": "32x4 16x8"}],
    "CDNA4": [_EVERY_CDNA, _FROM_CDNA3, _NEW_IN_CDNA4],
}
_SPARSE_FROM_CDNA3 = {"f16": "32x16 16x32", "bf16": "32x16 16x32", "i8": "32x32 16x64", "fp8": "32x32 16x64"}
_SPARSE = {
    "CDNA3": [_SPARSE_FROM_CDNA3],
    "CDNA4": [
        _SPARSE_FROM_CDNA3,
        {"f16": "32x32 16x64", "bf16": "32x32 16x64", "i8": "32x64 16x128", "fp8": "32x64 16x128"},
    ],
}
# The sum, the kind of input, and K.
_EVERY_RDNA = [
    ("f32", "f16", 16), ("f32", "bf16", 16), ("f16", "f16", 16), ("bf16", "bf16", 16), ("i32", "iu8", 16),
    ("i32", "iu4", 16),
]  # fmt: skip
_WMMA = {"RDNA3": _EVERY_RDNA, "RDNA4": [*_EVERY_RDNA, ("f32", "fp8", 16), ("i32", "iu4", 32)]}


class NoInstruction(Exception):
    """The message says why."""


@dataclass(frozen=True, slots=True)
class Instruction:
    """D = A * B + C, where A is M x K and B is K x N, for each block."""

    name: str
    intrinsic: str
    """LLVM's, without the suffixes of overloaded types."""
    lhs: str
    """MLIR's name for the elements of A. Integers are signless."""
    rhs: str
    acc: str
    a: Layout
    """The layout of A. In a sparse instruction, it covers the half of K that is stored."""
    b: Layout
    d: Layout
    """C shares it."""
    is_confirmed: bool = True
    """Whether AMD's own tables cover these layouts. Otherwise they extend the rule of the instruction's relatives."""

    def __post_init__(self) -> None:
        expected = (self.blocks, self.m, self.k // 2 if self.is_sparse else self.k), (self.blocks, self.k, self.n)
        if (self.a.shape, self.b.shape) != expected or not self.a.lanes == self.b.lanes == self.d.lanes:
            raise ValueError(f"the operands of {self.name} do not fit each other")

    @property
    def blocks(self) -> int:
        return self.d.shape[0]

    @property
    def m(self) -> int:
        return self.d.shape[1]

    @property
    def n(self) -> int:
        return self.d.shape[2]

    @property
    def k(self) -> int:
        return self.b.shape[1]

    @property
    def shape(self) -> str:
        return _shape_text(self.m, self.n, self.k, self.blocks)

    @property
    def is_sparse(self) -> bool:
        return self.name.startswith("v_smfmac")

    @property
    def is_wmma(self) -> bool:
        return self.name.startswith("v_wmma")

    @property
    def has_scales(self) -> bool:
        return self.name.endswith("f8f6f4")

    @property
    def drops_precision(self) -> bool:
        return self.name.endswith("xf32")

    @property
    def layouts(self) -> dict[str, Layout]:
        return {"A": self.a, "B": self.b, "D": self.d}


def _shape_text(m: int, n: int, k: int, blocks: int) -> str:
    return f"{m}x{n}x{k}" + (f" in {blocks} blocks" if blocks > 1 else "")


def _bits(element: str) -> int:
    return FLOAT_WIDTHS.get(element) or int(element[1:])


def _inputs(kind: str, target: Target) -> list[tuple[str, str, str]]:
    """The end of an instruction's name, and the elements of its A and B."""
    if kind == "fp8":
        pairs = product(zip(("fp8", "bf8"), target.fp8, strict=True), repeat=2)
        return [(f"{left}_{right}", lhs, rhs) for (left, lhs), (right, rhs) in pairs]
    if kind == "f8f6f4":
        return [(kind, lhs, rhs) for lhs, rhs in product(SMALL_FLOATS, repeat=2)]
    element = {"xf32": "f32", "iu8": "i8", "iu4": "i4"}.get(kind, kind)
    return [(kind, element, element)]


def _mfma_factor(blocks: int, size: int, depth: int, element: str) -> Layout:
    """A lane's elements follow each other along K, except that 32 bytes come as two runs of 16."""
    return factor_layout(blocks, size, depth, _bits(element), 64, 128 if _bits(element) >= 8 else 256)


def _mfmas(target: Target, opcode: str, shapes: dict[str, str], is_confirmed: bool) -> Iterator[Instruction]:
    for kind, listed in shapes.items():
        for shape, (suffix, lhs, rhs) in product(listed.split(), _inputs(kind, target)):
            size, k, blocks = [*map(int, shape.split("x")), 1][:3]
            acc = {"i8": "i32", "f64": "f64"}.get(kind, "f32")
            a = _mfma_factor(blocks, size, k // 2 if opcode == "smfmac" else k, lhs)
            b = _mfma_factor(blocks, size, k, rhs).transposed()
            d = sum_layout(blocks, size, _bits(acc), 64, 1 if acc == "f64" else 4)
            stem = f"{opcode}_{acc}_{size}x{size}x{k}"
            # CDNA3 renamed the instructions, but those from before it keep their old names as intrinsics.
            is_old = opcode == "mfma" and any(shape in each.get(kind, "").split() for each in _DENSE["CDNA2"])
            old = stem + suffix + "_1k" * (kind == "bf16" and a.slots == 4)
            new = stem + f"_{blocks}b" * (blocks > 1) + f"_{suffix}"
            intrinsic = old if is_old else new.replace("mfma", "mfma_scale") if kind == "f8f6f4" else new
            name = old if target.family == "CDNA2" else new
            yield Instruction(f"v_{name}", _intrinsic(intrinsic), lhs, rhs, acc, a, b, d, is_confirmed)


def _wmmas(target: Target) -> Iterator[Instruction]:
    for acc, kind, k in _WMMA.get(target.family, ()):
        for suffix, lhs, rhs in _inputs(kind, target):
            if target.family == "RDNA3":
                a = factor_layout(1, 16, k, _bits(lhs), 32, 256, copies=2)
                d = sum_layout(1, 16, _bits(acc), 32, 1, spacing=32 // _bits(acc))
            else:
                a, d = factor_layout(1, 16, k, _bits(lhs), 32, 64), sum_layout(1, 16, _bits(acc), 32, 8)
            name = f"wmma_{acc}_16x16x{k}_{suffix}"
            yield Instruction(f"v_{name}", _intrinsic(name), lhs, rhs, acc, a, a.transposed(), d)


def _intrinsic(name: str) -> str:
    return "llvm.amdgcn." + name.replace("_", ".")


@cache
def instructions(target: Target) -> tuple[Instruction, ...]:
    """One for each combination of element types, so an f8f6f4 instruction occurs several times."""
    found = list(_wmmas(target))
    for opcode, table in (("mfma", _DENSE), ("smfmac", _SPARSE)):
        for shapes in table.get(target.family, ()):
            is_confirmed = shapes is not _NEW_IN_CDNA4 if opcode == "mfma" else shapes is _SPARSE_FROM_CDNA3
            found += _mfmas(target, opcode, shapes, is_confirmed)
    return tuple(found)


def _candidates(op: Operation, target: Target) -> list[Instruction]:
    """The target's instructions of the op's kind and element types."""
    elements = tuple(fragment_of(op, group)[0] for group in ("lhs", "rhs", "acc"))
    return [
        each
        for each in instructions(target)
        if (each.lhs, each.rhs, each.acc) == elements
        and (each.is_wmma, each.is_sparse) == (op.kind.endswith("wmma"), "sparse" in op.kind)
        and (each.has_scales or "scaled" not in op.kind)
    ]


def _of_shape(op: Operation, target: Target) -> Instruction | None:
    shape = op["m"], op["n"], op["k"], op.properties.get("blocks", 1)
    return next((i for i in _candidates(op, target) if (i.m, i.n, i.k, i.blocks) == shape), None)


def _wrong_fragment(op: Operation, instruction: Instruction) -> str | None:
    for group, layout in zip(("lhs", "rhs", "acc"), instruction.layouts.values(), strict=True):
        if fragment_of(op, group)[1] != layout.length:
            return (
                f"takes {layout.length} elements of the {group} in each of {layout.lanes} lanes, not {op.type(group)}"
            )
    return None


def instruction_of(op: Operation, target: Target) -> Instruction:
    """The instruction that one of `MATRIX_OPS` stands for on the target."""
    found = _of_shape(op, target)
    wrong = found and _wrong_fragment(op, found)
    if found and not wrong:
        _check_modifiers(op, found, target)
        return found
    if found:
        reason = f"on {target.name}, {found.name} {wrong}"
    else:
        lhs, rhs, acc = (fragment_of(op, group)[0] for group in ("lhs", "rhs", "acc"))
        shape = _shape_text(op["m"], op["n"], op["k"], op.properties.get("blocks", 1))
        reason = f"{target.name} has no {op.name} of {shape} for {lhs} * {rhs} + {acc}"
        if shapes := [each.shape for each in _candidates(op, target)]:
            reason += f", only {joined(shapes)}"
    others = [t.name for t in TARGETS.values() if (there := _of_shape(op, t)) and not _wrong_fragment(op, there)]
    raise NoInstruction(reason + (f"; this op is for {joined(others)}" if others else ""))


def _check_modifiers(op: Operation, instruction: Instruction, target: Target) -> None:
    get = op.properties.get
    if instruction.drops_precision and not get("reducePrecision"):
        raise NoInstruction(f"{instruction.name} cuts its inputs to 10 bits of fraction, so it needs reducePrecision")
    if get("subwordOffset") and instruction.d.spacing == 1:
        raise NoInstruction(f"{instruction.name} fills whole registers on {target.name}, so it takes no subwordOffset")
    if target.family == "CDNA2" and any(get(f"negate{operand}") for operand in "ABC"):
        raise NoInstruction(f"{instruction.name} cannot negate its operands on {target.name}")
    if instruction.has_scales and (get("cbsz") or get("blgp", "none") != "none"):
        raise NoInstruction(f"{instruction.name} takes neither cbsz nor blgp, since those bits choose its formats")
    # By AMD's matrix instruction calculator. CDNA4, which it lacks, is taken to be like CDNA3.
    takes_blgp = target.family == "CDNA2" or instruction.blocks > 1 or instruction.lhs == "f32"
    if get("blgp", "none") != "none" and (not takes_blgp or instruction.drops_precision):
        raise NoInstruction(f"{instruction.name} takes no blgp on {target.name}")
    if not instruction.is_sparse and not 0 <= get("cbsz", 0) < instruction.blocks.bit_length():
        most = instruction.blocks.bit_length() - 1
        raise NoInstruction(f"cbsz of {instruction.name} is {most} at most, since it shares A among 2^cbsz blocks")
