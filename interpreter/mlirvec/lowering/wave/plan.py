"""Decides which vectors of a function are dealt out over the lanes of a wave, and how.

The result of a contraction comes in its instruction's layout, and keeps that through elementwise ops and loops: that
is its home. Any other vector is made in the layouts that its users want, back to the loads, unless one wants it whole.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

from mlirvec.amdgpu.matrix.fitting import CONTRACTIONS, Fit, fit
from mlirvec.amdgpu.matrix.instructions import NoInstruction
from mlirvec.amdgpu.targets import Target
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.ir.attributes import ElementsAttribute
from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType, VectorType, is_scalar
from mlirvec.lowering.core.representation import CannotLower
from mlirvec.lowering.wave.spreads import ACC, LHS, RHS, Spread, spread_of
from mlirvec.numerics.lanes import Shape

_TRACED_MOVES = (
    "vector.broadcast", "vector.splat", "vector.transpose", "vector.shape_cast", "vector.extract_strided_slice",
)  # fmt: skip
"""The ops that move lanes for which `traced` has a rule. Any other takes its operands whole."""
_MOST_INSTRUCTIONS = 4096
_MOST_SPREADS = 64
"""Of one value. A loop that shuffles what it carries could ask for ever more."""


def refusal(op: Operation, reason: str) -> CannotLower:
    fault = CannotLower(f"--wave cannot lower this: {reason}")
    fault.op = op
    return fault


def value_of(use: Use) -> Value:
    assert use.value
    return use.value


def shape_of(value: Value) -> Shape:
    return value.type.shape if isinstance(value.type, VectorType) else ()


def is_splat(value: Value) -> bool:
    literal = value.op["value"] if value.op and value.op.kind == "arith.constant" else None
    return isinstance(literal, ElementsAttribute) and literal.coordinates is None and len(literal.values) == 1


def is_plain_access(op: Operation) -> bool:
    """Whether each lane can work out the address of its own elements."""
    if not op.has_trait(Trait.VECTOR_ACCESS) or op.has("mask") or (op.parent and op.parent.kind == "vector.mask"):
        return False
    base, vector = op.type("base"), op.vector("vector")
    fits = isinstance(base, MemRefType) and ("transfer" in op.kind or vector.rank <= base.rank)
    return fits and op.shaped("base").element == vector.element and not vector.is_scalable


def _is_traceable(op: Operation) -> bool:
    """Whether each element of its result comes from one known element of each vector operand."""
    if (
        not (op.has_trait(Trait.ELEMENTWISE) or op.kind in _TRACED_MOVES)
        or len(op.results) != 1
        or op.has_scalable_type
    ):
        return False
    return bool(shape_of(op.results[0])) and all(is_scalar(use.type) or shape_of(value_of(use)) for use in op.uses())


def traced(result: Value, operand: Value, spread: Spread) -> Spread | None:
    """How the operand must lie, for a lane to make its part of the result from its own elements."""
    op, shape, source = result.op, shape_of(result), shape_of(operand)
    assert op
    origin = [0] * len(source)
    if op.kind == "vector.transpose":
        return spread.moved(op["permutation"], origin)
    if op.kind == "vector.shape_cast":
        return spread.reshaped(shape, source)
    if op.kind == "vector.extract_strided_slice":
        return spread.moved(range(len(shape)), [*op["offsets"], *origin][: len(source)])
    added = len(shape) - len(source)
    kept = [each if size == shape[added + each] else None for each, size in enumerate(source)]
    return spread.moved([None] * added + kept, origin)


def is_carrier(op: Operation) -> bool:
    """Whether it is a sequential counted loop or a two-way choice, through which fragments pass as they are."""
    if op.has_trait(Trait.BRANCH):
        return op.row is not None and op.row.bodies[0].field == "then"
    return op.has_trait(Trait.COUNTED) and not op.has_trait(Trait.PARALLEL)


def carried(op: Operation) -> Iterator[tuple[Value, list[Value], list[Use]]]:
    """For each result of a loop or a choice: the block arguments that stand for it, and the uses that feed it."""
    blocks = [block for region in op.regions for block in region.blocks]
    passed = [op.operands.get("init"), *(block.terminator.uses() for block in blocks if block.terminator)]
    for position, result in enumerate(op.results):
        arguments = [block.arguments[1 + position] for block in blocks if block.arguments]
        yield result, arguments, [uses[position] for uses in passed if uses]


class Plan:
    def __init__(self, function: Operation, target: Target, row_major: bool, is_signature_free: bool) -> None:
        """If the signature is free, since nothing here calls the function, it takes and returns fragments."""
        self.ops = list(function.walk())[1:]
        self._inside = set(self.ops)
        self.fits = {op: self._fit(op, target, row_major) for op in self.ops if op.kind in CONTRACTIONS}
        groups = [group for op in self.ops if is_carrier(op) for group in carried(op)]
        self._results = {argument: result for result, arguments, _ in groups for argument in arguments}
        self._passed = {result: uses for result, _, uses in groups}
        body = function.regions[0]
        self.parameters = body.blocks[0].arguments[: len(function["function_type"].inputs)] if is_signature_free else []
        last = body.blocks[0].terminator
        self.exit = (
            last if is_signature_free and len(body.blocks) == 1 and last and last.has_trait(Trait.RETURN) else None
        )
        self._traceable = set(filter(_is_traceable, self.ops))
        self.homes: dict[Value, Spread] = {}
        self._wanted: defaultdict[Value, dict[Spread, None]] = defaultdict(dict)
        self._whole: set[Value] = set()
        self._find_homes()
        self._find_whole(self._find_wanted())

    def _fit(self, op: Operation, target: Target, row_major: bool) -> Fit:
        try:
            found = fit(op, target, row_major)
        except NoInstruction as reason:
            raise refusal(op, str(reason)) from None
        if found.count > _MOST_INSTRUCTIONS:
            raise refusal(op, f"it takes {found}, and the most that is unrolled is {_MOST_INSTRUCTIONS}")
        for factor, use in zip((found.product.lhs, found.product.rhs), op.uses(), strict=False):
            if factor.value is not use.value and value_of(use).op not in self._inside:
                raise refusal(op, f"{use} is widened outside the launch, so the kernel does not get the narrow value")
        return found

    def home(self, value: Value) -> Spread | None:
        return self.homes.get(self._results.get(value, value))

    def spreads(self, value: Value) -> list[Spread] | None:
        """The spreads in which the value is held, one after the other in a flat vector, or None if each lane has it
        all."""
        value = self._results.get(value, value)
        if value in self.homes:
            return [self.homes[value]]
        return None if value in self._whole or not self._can_deal(value) else list(self._wanted[value])

    def operands(self, op: Operation) -> Iterator[tuple[Value, Spread]]:
        """Yields the operands of a contraction, each with the spread that its instruction wants."""
        found = self.fits[op]
        values = [found.product.lhs.value, found.product.rhs.value, *(use.value for use in op.operands.get("acc", ()))]
        for operand, value in zip((LHS, RHS, ACC), values, strict=False):
            assert value
            yield value, spread_of(found, operand, shape_of(value))

    def _can_deal(self, value: Value) -> bool:
        if not shape_of(value) or (isinstance(value.type, VectorType) and value.type.is_scalable):
            return False
        if value.op is None:
            return value in self.parameters
        return value.op in self._inside and (
            value in self._passed or value.op in self._traceable or is_plain_access(value.op)
        )

    def _inputs(self, value: Value) -> list[Value]:
        """The vectors that it is made from, lane by lane."""
        uses = self._passed.get(value) or (value.op.uses() if value.op and value.op in self._traceable else [])
        return [value_of(use) for use in uses if shape_of(value_of(use))]

    def _inherited_home(self, value: Value) -> Spread | None:
        """The home that a value takes from its inputs. A loop's is that of what its body yields, which comes last."""
        op, shape = value.op, shape_of(value)
        assert op
        for source in reversed(self._inputs(value)):
            home, has_as_many = self.home(source), math.prod(shape_of(source)) == math.prod(shape)
            if home and op.kind == "vector.transpose":
                return home.moved([op["permutation"].index(each) for each in range(len(shape))], [0] * len(shape))
            if (
                home
                and has_as_many
                and (kept := home.reshaped(shape_of(source), shape))
                and traced(value, source, kept) == home
            ):
                return kept
        return None

    def _find_homes(self) -> None:
        self.homes = {op.results[0]: spread_of(each, ACC, shape_of(op.results[0])) for op, each in self.fits.items()}
        pending = [value for op in self.ops for value in op.results if self._can_deal(value)]
        # A loop hands a home back to the ops before its end, so this goes round until nothing changes.
        known = 0
        while known < len(self.homes):
            known = len(self.homes)
            for value in pending:
                if value not in self.homes and (home := self._inherited_home(value)):
                    self.homes[value] = home

    def _find_wanted(self) -> list[Value]:
        """Gives the values that cannot be made as they are wanted."""
        pending = [*(pair for op in self.fits for pair in self.operands(op)), *self.homes.items()]
        untraced = []
        for value, spread in pending:
            value = self._results.get(value, value)
            if len(self._wanted[value]) == _MOST_SPREADS:
                untraced.append(value)
            elif self.homes.get(value, spread) == spread and spread not in self._wanted[value]:
                self._wanted[value][spread] = None
                for source in self._inputs(value):
                    if needed := traced(value, source, spread):
                        pending.append((source, needed))
                    else:
                        untraced.append(value)
        return untraced

    def _passes_wishes_on(self, op: Operation) -> bool:
        """Whether it asks for its operands in a layout. Any other op takes them whole, or else at their home."""
        if op in self.fits or is_carrier(op) or (op.row and op.row.terminator and op.parent and is_carrier(op.parent)):
            return True
        return op in self._traceable

    def _find_whole(self, pending: list[Value]) -> None:
        pending += [value for value in [*self._passed, *self.parameters] if not self._wanted[value]]
        pending += [value_of(use) for op in self.ops if not self._passes_wishes_on(op) for use in op.uses()]
        for value in pending:
            value = self._results.get(value, value)
            if value not in self.homes and value not in self._whole:
                self._whole.add(value)
                pending += self._inputs(value)


def _may_number_waves(op: Operation, lanes: int) -> bool:
    """Whether it divides by what may be a multiple of the wave's size."""
    name = op.kind.rpartition(".")[2]
    if name.startswith(("divu", "divs", "floordiv", "shr")):
        constant = constant_integer(op.uses()[-1])
        return constant is None or (1 << constant % 64 if name.startswith("shr") else constant) % lanes == 0
    return op.kind == "affine.delinearize_index" or (op.kind == "affine.apply" and "floordiv" in str(op["map"]))


def check_is_uniform(function: Operation, plan: Plan, lanes: int) -> bool:
    """All lanes must be working on the same matrices. Gives whether that rests on taking a quotient of a thread's
    number for the number of its wave."""
    varying = set(function.regions[0].blocks[0].arguments[3:4] if function.kind == "gpu.launch" else ())
    inside: set[Operation | None] = set()
    is_assumed = False
    for op in plan.ops:
        is_id = op.has_trait(Trait.THREAD_ID) and op.properties.get("dimension", "x") == "x"
        joins_all = op.has_trait(Trait.COLLECTIVE) and "cluster_size" not in op.properties
        reads_varying = not joins_all and any(use.value in varying for use in op.uses())
        if reads_varying and _may_number_waves(op, lanes):
            is_assumed = True
            # The last part of a split index is the remainder.
            varying.update(op.results[1:][-1:])
        elif is_id or reads_varying or op.parent in inside:
            if op in plan.fits or (
                is_plain_access(op) and op.has_trait(Trait.WRITES) and plan.home(value_of(op.uses()[0]))
            ):
                raise refusal(op, "it depends on the thread's number, so the lanes would not work on the same matrices")
            varying.update(op.defined_values())
            inside.add(op)
    return is_assumed
