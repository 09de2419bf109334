"""Faults that MLIR's verifier lets pass, but that constants prove; and values that nothing uses."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from mlirvec.dialects.device_functions import near_miss
from mlirvec.dialects.lints.constants import POISON_MAKERS, Constants, may_make_poison
from mlirvec.dialects.vector.memory import permutation_map
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.operations import Operation, Use
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType, Size, VectorType, element_of, width_of
from mlirvec.syntax.source import Span

Finding = tuple[str, str, Span]
Lint = Callable[[Operation, Constants], Iterator[Finding]]


def _indices(op: Operation, constants: Constants) -> list[tuple[int | None, Span]]:
    uses = op.operands["indices"]
    if "map" in op.properties:
        return [(index, op.locate("map")) for index in constants.apply(op["map"], uses)]
    return [(constants.scalar(use), use.span) for use in uses]


def _outside(index: int, size: Size) -> bool:
    return index < 0 or (size is not None and index >= size)


def _element_access(op: Operation, constants: Constants) -> Iterator[Finding]:
    base = op.shaped(next(group for group in ("base", "source", "destination") if group in op.operands))
    for axis, ((index, span), size) in enumerate(zip(_indices(op, constants), base.shape, strict=True)):
        if index is not None and _outside(index, size):
            yield "out-of-bounds", f"index {index} is outside dimension {axis} of {base}", span


def _vector_access(op: Operation, constants: Constants) -> Iterator[Finding]:
    yield from _element_access(op, constants)
    base, vector = op.shaped("base"), op.vector("vector")
    if isinstance(base.element, VectorType) or vector.rank > base.rank:
        return
    indices = _indices(op, constants)
    for axis, lanes in zip(range(base.rank - vector.rank, base.rank), vector.shape, strict=True):
        index, span = indices[axis]
        if index is not None and _outside(index + lanes - 1, base.shape[axis]):
            yield (
                "out-of-bounds",
                f"{lanes} lanes from index {index} run past the end of dimension {axis} of {base}",
                span,
            )


def _transfer(op: Operation, constants: Constants) -> Iterator[Finding]:
    # `in_bounds` binds only the lanes that a mask leaves active.
    if op.has("mask") or (op.parent and op.parent.kind == "vector.mask") or not op["in_bounds"]:
        return
    if "vector" not in op.types:
        return
    base, indices = op.shaped("base"), _indices(op, constants)
    for axis, lanes, promised in zip(
        permutation_map(op).positions, op.vector("vector").shape, op["in_bounds"], strict=False
    ):
        if axis is None or not promised or (size := base.shape[axis]) is None:
            continue
        index = indices[axis][0]
        if lanes > size or (index is not None and index + lanes > size):
            start = "" if index is None else f" from index {index}"
            message = f"in_bounds does not hold here: {lanes} lanes{start} do not fit in dimension {axis} of {base}"
            yield "false-in-bounds", message, op.locate("in_bounds")


def _masked_stride(op: Operation, constants: Constants) -> Iterator[Finding]:
    base, vector = op.shaped("base"), op.vector("vector")
    if not isinstance(base, MemRefType) or not isinstance(base.layout, StridedLayout | AffineMap):
        return
    layout = strided_layout(base)
    stride = layout.strides[-1] if layout and layout.strides else None
    # A dynamic stride may well be 1, and one lane or one element has no neighbour.
    if stride not in (None, 1) and (vector.lanes > 1 or vector.is_scalable) and base.shape[-1] != 1:
        message = f"the last stride of {base} is {stride}, but MLIR lowers {op.name} as if it were contiguous"
        yield "strided-access", f"{message}; a transfer op follows the stride", op.operands["base"][0].span


def _position(op: Operation, constants: Constants) -> Iterator[Finding]:
    vector = op.vector("source" if op.kind == "vector.extract" else "destination")
    dynamic = [axis for axis, entry in enumerate(op.constants("static_position")) if entry is None]
    for axis, use in zip(dynamic, op.operands["position"], strict=True):
        index = constants.scalar(use)
        # -1 asks for poison on purpose.
        if index not in (None, -1) and _outside(index or 0, None if vector.scalable[axis] else vector.shape[axis]):
            yield "out-of-bounds", f"position {index} is outside dimension {axis} of {vector}", use.span


def _shift(op: Operation, constants: Constants) -> Iterator[Finding]:
    use, width = op.operands["rhs"][0], width_of(element_of(op.type("lhs")))
    counts = [count % (1 << width) for count in constants.lanes(use)] if 0 < width <= 4096 else []
    # A lane that turns to poison does no harm if a later op drops it.
    if counts and min(counts) >= width:
        yield "shift-overflow", f"a shift by {counts[0]} of {width} bits gives poison", use.span


def _division(op: Operation, constants: Constants) -> Iterator[Finding]:
    use = op.operands["rhs"][0]
    if 0 in constants.lanes(use):
        where = " in some lane" if isinstance(use.type, VectorType) else ""
        yield "division-by-zero", f"{use} is zero{where}, so this division is undefined", use.span


def _deciding_uses(op: Operation) -> list[Use]:
    """The operands that decide a branch, an address or output."""
    groups = ["indices", "lower", "upper", "step", "flag", "condition"]
    if op.has_trait(Trait.PURE):
        groups = ["rhs"] * op.has_trait(Trait.DIVIDES)
    return [use for group in groups + ["source"] * (op.kind == "vector.print") for use in op.operands.get(group, ())]


def _poison_uses(op: Operation, constants: Constants) -> Iterator[Finding]:
    for use in _deciding_uses(op):
        if constants.has_poison(use):
            yield "poison-use", f"{use} holds poison, and {op.name} depends on it", use.span


_LINTS: dict[Trait, Lint] = {
    Trait.ELEMENT_ACCESS: _element_access,
    Trait.BOX_ACCESS: _vector_access,
    Trait.SHIFTS: _shift,
    Trait.DIVIDES: _division,
}
_PROPERTY_LINTS: dict[str, Lint] = {"in_bounds": _transfer, "static_position": _position}


@cache
def _lint_for(row: Row) -> Lint | None:
    found = [check for trait, check in _LINTS.items() if trait in row.traits]
    found += [_PROPERTY_LINTS[entry.name] for entry in row.properties if entry.name in _PROPERTY_LINTS]
    # A gather has offsets, a transfer its map, and the verifier holds an access without a mask to a stride of 1.
    groups = row.groups
    found += [_masked_stride] * (Trait.VECTOR_ACCESS in row.traits and "mask" in groups and "offsets" not in groups)
    return found[0] if found else None


def lint(ops: Sequence[Operation]) -> Iterator[Diagnostic]:
    constants, learnt, any_poison = Constants(), 0, False
    for place, op in enumerate(ops):
        if not (row := op.row) or op.broken:
            continue
        if "function_type" in op.properties and (diagnostic := near_miss(op)):
            yield diagnostic
        check = _lint_for(row)
        # Most ops come after the last one that any lint looks at.
        if check or any_poison or (row.name in POISON_MAKERS and may_make_poison(op)):
            constants.learn(ops[learnt : (learnt := place + 1)])
            any_poison = constants.any_poison
            finding = (check and next(check(op, constants), None)) or (
                any_poison and next(_poison_uses(op, constants), None)
            )
            if finding and constants.may_run(op):
                yield Diagnostic(*finding, severity="warning")
        if not op.results or op.results[0].uses or not op.has_trait(Trait.PURE):
            continue
        is_unused = op.results[0].name and not any(value.uses for value in op.results)
        # The op inside a mask gives its results without a use.
        if is_unused and op.parent and op.parent.kind != "vector.mask" and op.parent.row:
            span = (op.results[0].span[0], op.results[-1].span[1])
            yield Diagnostic("unused-value", f"nothing uses {op.results[0].name.partition('#')[0]}", span, "hint")
