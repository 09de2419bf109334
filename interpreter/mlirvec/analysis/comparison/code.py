"""What the text of a function tells about the inputs that matter to it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mlirvec.dialects.shared.functions import is_direct_call
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.affine import AffineMap, Binary, IntegerSet
from mlirvec.ir.attributes import DYNAMIC, ElementsAttribute, NumberAttribute
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FloatType, ShapedType, VectorType
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat, float_format, widened
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import Lanes, Shape
from mlirvec.numerics.literals import literal_value

_LANES_OF_A_CONSTANT = 16
_LARGEST_CONSTANT = 1 << 16
_MOST_CALLS = 8


def callee_of(entry: Entry, op: Operation) -> Operation | None:
    """The function that an op calls, launches or takes the address of."""
    if not op.row or not op.row.symbol or op.broken or not isinstance(name := op.properties.get(op.row.symbol), str):
        return None
    target = entry.chunk.lookup(op, name)
    if target and op.row.member:
        target = entry.chunk.member(target, op[op.row.member])
    return target if target and target.has_trait(Trait.FUNCTION) else None


def ops_of(entry: Entry) -> list[Operation]:
    """Those of the function, and of all that it may call."""
    functions, ops = [entry.function], []
    for function in functions:
        for op in function.walk():
            ops.append(op)
            if (callee := callee_of(entry, op)) and callee not in functions:
                functions.append(callee)
    return ops


def sources_of(ops: Iterable[Operation]) -> set[Value]:
    """The values from which the operands of these ops are computed. What passes through memory is not followed."""
    pending, seen, found = list(ops), set(), set()
    while pending:
        if (op := pending.pop()) in seen:
            continue
        seen.add(op)
        for value in (use.value for use in op.uses() if use.value):
            found.add(value)
            if value.op:
                pending += value.op.walk()
            elif value.block and value.block is value.block.region.blocks[0]:
                pending.append(value.block.region.op)
            elif value.block:
                pending += (block.ops[-1] for block in value.block.region.blocks if block.ops)
    return found


def is_open_ended(op: Operation) -> bool:
    """Whether it is a loop without bounds, or a jump, which may be part of one."""
    return bool(op.successors) or (
        op.has_trait(Trait.LOOP) and not op.has_trait(Trait.COUNTED) and not op.kind.startswith("linalg.")
    )


def steering_values(ops: Sequence[Operation]) -> set[Value]:
    """Those that may decide a position, a size or the trips of a loop."""
    computing = (Trait.ELEMENTWISE, Trait.RETURN, Trait.BRANCH)
    passes_on = (op for op in ops if op.row and op.row.terminator and not op.successors)
    idle = {op for op in passes_on if not (op.parent and is_open_ended(op.parent))}
    return sources_of(op for op in ops if op not in idle and not any(map(op.has_trait, computing)))


def _constant(op: Operation | None) -> Lanes | None:
    written = op.attributes.get("value") if op and op.has_trait(Trait.CONSTANT) else None
    if not written or not isinstance(attribute := written.value, NumberAttribute | ElementsAttribute):
        return None
    shape = tuple(size or 0 for size in attribute.type.shape) if isinstance(attribute, ElementsAttribute) else ()
    try:
        return literal_value(attribute, shape, {}) if np.prod(shape, dtype=float) <= _LARGEST_CONSTANT else None
    except CannotRun:
        return None


def _integers_in(held: object) -> Iterator[int]:
    if isinstance(held, int):
        yield from [int(held)] * (held != DYNAMIC)
    elif isinstance(held, Binary):
        yield from _integers_in((held.lhs, held.rhs))
    elif isinstance(held, AffineMap | IntegerSet):
        yield from _integers_in(held.results if isinstance(held, AffineMap) else held.map)
    elif isinstance(held, tuple | list):
        for each in held[:_LANES_OF_A_CONSTANT]:
            yield from _integers_in(each)


@dataclass(slots=True)
class Hints:
    integers: list[int] = field(default_factory=list)
    """From constants, attributes and shapes."""
    floats: list[float] = field(default_factory=list)
    formats: list[FloatFormat] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    widest: int = 1
    """The longest dimension of any vector, or the longest step of any loop."""
    is_scalable: bool = False


def _steps(op: Operation) -> Iterator[int]:
    yield from _integers_in([op.properties.get(name) for name in ("step", "steps", "staticStep")])
    for use in op.operands.get("step", ()):
        if step := _constant(use.value.op if use.value else None):
            yield int(step.data)


def hints_of(ops: Sequence[Operation]) -> Hints:
    hints, integers, floats = Hints(), set[int](), set[float]()
    for op in ops:
        if constant := _constant(op):
            lanes = np.asarray(constant.data).flat[:_LANES_OF_A_CONSTANT]
            if lanes.dtype.kind in "iO":
                integers.update(lanes.tolist())
            else:
                floats.update(number for number in widened(lanes).tolist() if np.isfinite(number))
        else:
            integers.update(_integers_in(list(op.properties.values())))
        hints.widest = max([hints.widest, *(_steps(op) if op.has_trait(Trait.LOOP) else ())])
        hints.is_scalable |= op.kind.endswith(".vscale")
    types = {value.type for op in ops for value in op.defined_values()}
    for type_ in types:
        if isinstance(type_, VectorType):
            hints.widest = max([hints.widest, *type_.shape])
            hints.is_scalable |= type_.is_scalable
        elif isinstance(type_, ShapedType) and type_.ranked:
            hints.ranks.append(type_.rank)
        integers.update(size for size in (type_.shape if isinstance(type_, ShapedType) else ()) if size)
    for name in sorted({scalar.name for scalar in map(scalar_of, types) if isinstance(scalar, FloatType)}):
        try:
            hints.formats.append(float_format(name))
        except CannotRun:
            continue
    hints.integers, hints.floats, hints.ranks = sorted(integers), sorted(floats), sorted(set(hints.ranks))
    return hints


def _passed(value: Value | None) -> Lanes | Shape | None:
    """The constant that a value is, or else its shape, seen through casts."""
    while value:
        if constant := _constant(value.op):
            return constant
        if isinstance(value.type, ShapedType) and value.type.is_static:
            return tuple(size or 0 for size in value.type.shape)
        value = value.op.uses()[0].value if value.op and value.op.kind.endswith(".cast") else None
    return None


def calls_of(entry: Entry) -> list[list[Lanes | Shape | None]]:
    """For each call of the function in its chunk, what is known of each argument."""
    users = (user for placed in entry.chunk.units() for user in placed.unit.symbol_users if is_direct_call(user))
    calls = [call for call in users if call.properties.get("callee") == entry.name][:_MOST_CALLS]
    return [[_passed(use.value) for use in call.uses()] for call in calls]
