"""The little that the lints need to know of values: integers that follow from constants, and poison lanes."""

import operator
from collections.abc import Callable, Sequence
from functools import cache

from mlirvec.dialects.index import COUNTERPARTS
from mlirvec.ir.affine import OPERATORS, AffineMap, Expression, Variable
from mlirvec.ir.attributes import ElementsAttribute, NumberAttribute
from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import VectorType, element_of, is_integer_or_index, width_of

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
}
_COPIES = ("vector.broadcast", "vector.splat", "arith.index_cast", "arith.extsi")
_PICKING = {"vector.shuffle": "mask", "vector.extract": "static_position"}
_WIDEST = 4096
_ALL = None
POISON_MAKERS = frozenset(["ub.poison", *_PICKING])


def may_make_poison(op: Operation) -> bool:
    """Whether the op may make poison out of operands that have none."""
    kind = op.kind
    return kind == "ub.poison" or (kind in _PICKING and -1 in op[_PICKING[kind]])


@cache
def _is_worked_out(row: Row) -> bool:
    """The result of any other op is not known."""
    return Trait.CONSTANT in row.traits or COUNTERPARTS.get(row.name, row.name) in (*_FOLDS, *_COPIES, "affine.apply")


def _width(value: Value) -> int:
    """Of its lanes if they are integers, and else 0."""
    element = element_of(value.type)
    return width_of(element) if is_integer_or_index(element) else 0


class Constants:
    def __init__(self) -> None:
        self._lanes: dict[Value | None, tuple[int, ...]] = {}
        """The distinct integers in a value."""
        self._settled: set[Value | None] = set()
        """Values that may not depend on any input, although we did not work them out."""
        self._unsettled: list[Operation] = []
        """The ops whose results are not yet looked at for that, since only a finding needs it."""
        self._poison: dict[Value | None, frozenset[int] | None] = {}
        """The poison entries of a value's first dimension, or `_ALL`."""

    @property
    def any_poison(self) -> bool:
        return bool(self._poison)

    def lanes(self, use: Use) -> tuple[int, ...]:
        return self._lanes.get(use.value, ())

    def scalar(self, use: Use) -> int | None:
        lanes = self.lanes(use)
        return lanes[0] if len(lanes) == 1 else None

    def has_poison(self, use: Use) -> bool:
        return use.value in self._poison

    def apply(self, applied: AffineMap, uses: Sequence[Use]) -> list[int | None]:
        return [self._evaluate(result, applied.dimensions, uses) for result in applied.results]

    def _evaluate(self, expression: Expression, dimensions: int, uses: Sequence[Use]) -> int | None:
        if isinstance(expression, int):
            return expression
        if isinstance(expression, Variable):
            return self.scalar(uses[expression.position + dimensions * expression.is_symbol])
        lhs, rhs = (self._evaluate(side, dimensions, uses) for side in (expression.lhs, expression.rhs))
        if lhs is None or rhs is None or (rhs <= 0 and expression.operator not in "+*"):
            return None
        return int(OPERATORS[expression.operator](lhs, rhs))

    def learn(self, ops: Sequence[Operation]) -> None:
        """Takes note of what the ops give. Call it on all, in the order of the text."""
        for op in ops:
            if not op.results or not (row := op.row) or op.broken:
                continue
            self._unsettled.append(op)
            result = op.results[0]
            if _is_worked_out(row) and 0 < (width := _width(result)) <= _WIDEST and (lanes := self._fold(op)):
                half = 1 << (width - 1)
                self._lanes[result] = tuple({(lane + half) % (2 * half) - half: None for lane in lanes})
            if self._poison or row.name in POISON_MAKERS:
                self._learn_poison(op, op.uses(), result)

    def _settle(self) -> None:
        for op in self._unsettled:
            if op.has_trait(Trait.SHAPE_QUERY) or all(use.value in self._settled for use in op.uses()) or op.regions:
                self._settled.update(op.results)
        self._unsettled.clear()

    def _fold(self, op: Operation) -> Sequence[int]:
        if op.has_trait(Trait.CONSTANT):
            value = op.attribute("value")
            if isinstance(value, ElementsAttribute) and isinstance(value.values, tuple) and value.coordinates is None:
                return [lane for lane in value.values if isinstance(lane, int)]
            return [int(value.value)] if isinstance(value, NumberAttribute) else []
        kind, uses = COUNTERPARTS.get(op.kind, op.kind), op.uses()
        if kind in _COPIES:
            return self.lanes(uses[0])
        if kind in _FOLDS and (lhs := self.scalar(uses[0])) is not None and (rhs := self.scalar(uses[1])) is not None:
            return [_FOLDS[kind](lhs, rhs)]
        return [index for index in self.apply(op["map"], uses) if index is not None] if kind == "affine.apply" else []

    def _learn_poison(self, op: Operation, uses: list[Use], result: Value) -> None:
        if op.kind == "ub.poison":
            self._poison[result] = _ALL
        elif op.kind == "vector.shuffle" and -1 in op["mask"]:
            self._poison[result] = frozenset(lane for lane, picked in enumerate(op["mask"]) if picked == -1)
        elif op.kind == "vector.extract":
            position, source = op.constants("static_position"), self._poison.get(uses[0].value, frozenset())
            if -1 in position or source is _ALL or (position and source and position[0] in source):
                self._poison[result] = _ALL
        elif self._poison and op.has_trait(Trait.ELEMENTWISE) and not op.has("condition"):
            # A choice may drop the lanes that are poison, but any other op passes them on.
            for use in filter(self.has_poison, uses):
                if isinstance(use.type, VectorType) == isinstance(result.type, VectorType):
                    self._poison[result] = self._poison[use.value]

    def may_run(self, op: Operation) -> bool:
        """Whether the op may run. Code that a constant guard could keep from ever running is dead, and not wrong."""
        self._settle()
        inner = op
        for outer in op.ancestors():
            block = inner.block
            assert block
            if block is not block.region.blocks[0] and any(
                map(self._is_decided, (b.ops[-1] for b in block.region.blocks if b.ops))
            ):
                return False
            if not outer.row and outer.operands.get("operands"):
                return False
            if outer.row and self._is_decided(outer) and not self._enters(outer, block.region.field):
                return False
            inner = outer
        return True

    def _is_decided(self, op: Operation) -> bool:
        """Whether constants may decide which way the op goes."""
        if (op.has_trait(Trait.LOOP) and not op.has_trait(Trait.COUNTED)) or op.kind == "affine.if":
            return True
        groups = [
            op.operands[name] for name in ("condition", "operand", "flag", "lower", "upper") if name in op.operands
        ]
        return bool(groups) and all(use.value in self._settled for group in groups for use in group)

    def _enters(self, op: Operation, field: str) -> bool:
        if op.broken:
            return False
        if op.kind == "scf.if":
            condition = self.scalar(op.operands["condition"][0])
            return condition is not None and bool(condition) == (field == "then")
        if op.kind in ("scf.for", "scf.parallel") and not op.properties.get("unsignedCmp"):
            lower, upper = ([self.scalar(use) for use in op.operands[name]] for name in ("lower", "upper"))
        elif op.kind == "affine.for":
            lower, upper = (self.apply(op[f"{name}BoundMap"], op.operands[name]) for name in ("lower", "upper"))
        else:
            return op.kind == "scf.while" and field == "before"
        return len(lower) == len(upper) and all(
            a is not None and b is not None and a < b for a, b in zip(lower, upper, strict=True)
        )
