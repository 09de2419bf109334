"""Affine expressions, maps and sets."""

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mlirvec.base.wording import joined
from mlirvec.ir.types import Attribute


@dataclass(frozen=True, slots=True)
class Variable:
    is_symbol: bool
    position: int

    def __str__(self) -> str:
        return f"{'s' if self.is_symbol else 'd'}{self.position}"


@dataclass(frozen=True, slots=True)
class Binary:
    operator: str
    lhs: "Expression"
    rhs: "Expression"

    def __str__(self) -> str:
        if self.operator == "+":
            return f"{self.lhs} + {self.rhs}"
        lhs, rhs = (f"({side})" if isinstance(side, Binary) else side for side in (self.lhs, self.rhs))
        return f"{lhs} {self.operator} {rhs}"


Expression = int | Variable | Binary

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def dimension(position: int) -> Variable:
    return Variable(False, position)


def combine(name: str, lhs: Expression, rhs: Expression) -> Expression:
    """Builds a binary expression, folding what MLIR's parser folds: `d0 * 1` is a plain dimension."""
    commutes = name in ("+", "*")
    if isinstance(lhs, int) and isinstance(rhs, int) and (commutes or rhs > 0):
        return int(OPERATORS[name](lhs, rhs))
    if commutes and isinstance(lhs, int):
        lhs, rhs = rhs, lhs
    if (name, rhs) in (("*", 0), ("mod", 1)):
        return 0
    if rhs == (0 if name == "+" else 1):
        return lhs
    return Binary(name, lhs, rhs)


def variables(expression: Expression) -> Iterator[Variable]:
    if isinstance(expression, Variable):
        yield expression
    elif isinstance(expression, Binary):
        yield from variables(expression.lhs)
        yield from variables(expression.rhs)


def is_symbolic(expression: Expression) -> bool:
    return all(variable.is_symbol for variable in variables(expression))


def shifted(expression: Expression, dimensions: int, symbols: int) -> Expression:
    if isinstance(expression, Variable):
        return Variable(expression.is_symbol, expression.position + (symbols if expression.is_symbol else dimensions))
    if isinstance(expression, Binary):
        lhs, rhs = (shifted(side, dimensions, symbols) for side in (expression.lhs, expression.rhs))
        return Binary(expression.operator, lhs, rhs)
    return expression


def _terms(expression: Expression) -> dict[Hashable, int]:
    """The expression as a sum: the coefficient of each variable, of each part that is not linear, and of None."""
    if isinstance(expression, int):
        return {None: expression}
    if isinstance(expression, Variable):
        return {expression: 1}
    lhs = _terms(expression.lhs)
    if expression.operator == "*" and isinstance(factor := expression.rhs, int):
        return {term: coefficient * factor for term, coefficient in lhs.items()}
    if expression.operator == "+":
        for term, coefficient in _terms(expression.rhs).items():
            lhs[term] = lhs.get(term, 0) + coefficient
        return lhs
    sides = (_nonzero(lhs), _nonzero(_terms(expression.rhs)))
    return {(expression.operator, frozenset(sides) if expression.operator == "*" else sides): 1}


def _nonzero(terms: dict[Hashable, int]) -> Hashable:
    return frozenset(term for term in terms.items() if term[1])


def _header(dimensions: int, symbols: int) -> str:
    names = f"({joined(map(dimension, range(dimensions)))})"
    return names + (f"[{joined(Variable(True, i) for i in range(symbols))}]" if symbols else "")


@dataclass(frozen=True, slots=True)
class AffineMap(Attribute):
    """Maps whose sums differ only in order are equal."""

    dimensions: int
    symbols: int
    results: tuple[Expression, ...]

    @staticmethod
    def selecting(dimensions: int, positions: Sequence[int]) -> "AffineMap":
        return AffineMap(dimensions, 0, tuple(map(dimension, positions)))

    @property
    def inputs(self) -> int:
        return self.dimensions + self.symbols

    @property
    def positions(self) -> list[int | None]:
        """The dimension that each result is, or None for a result that is anything else."""
        return [r.position if isinstance(r, Variable) and not r.is_symbol else None for r in self.results]

    @property
    def selected(self) -> list[int]:
        """The results that are plain dimensions."""
        return [position for position in self.positions if position is not None]

    @property
    def is_projected_permutation(self) -> bool:
        return not self.symbols and len(set(self.selected)) == len(self.results)

    @property
    def is_identity(self) -> bool:
        return self.positions == list(range(self.dimensions))

    def _key(self) -> Hashable:
        return self.dimensions, self.symbols, tuple(_nonzero(_terms(result)) for result in self.results)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, AffineMap) and self._key() == other._key())

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        return f"affine_map<{_header(self.dimensions, self.symbols)} -> ({joined(self.results)})>"


@dataclass(frozen=True, slots=True)
class IntegerSet(Attribute):
    """Each result of `map` is at least zero, or exactly zero where `equalities` says so."""

    map: AffineMap
    equalities: tuple[bool, ...]

    def __str__(self) -> str:
        pairs = zip(self.map.results, self.equalities, strict=True)
        constraints = joined(f"{result} {'==' if equal else '>='} 0" for result, equal in pairs)
        return f"affine_set<{_header(self.map.dimensions, self.map.symbols)} : ({constraints})>"
