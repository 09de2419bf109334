"""The expressions of conditions, watches, hovers and log messages. Python parses them, but never runs them."""

import ast
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from mlirvec.base.wording import did_you_mean, joined, nearest
from mlirvec.debugger.terms import BadExpression, Term
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import Varying
from mlirvec.ir.operations import Value
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Array, Lanes

_LONGEST = 500
_TOKEN = re.compile(r"%[\w$.-]+(?:#\d+)?|&&|\|\||!(?!=)")
_WORDS = {"&&": " and ", "||": " or ", "!": " not "}
_CONSTANTS = {"true": True, "false": False, "inf": np.inf, "nan": np.nan}
_OF_THREADS: dict[str, Callable[[Threads], Array]] = {
    "thread": lambda threads: threads.number,
    "block": lambda threads: threads.batch.first_block + threads.block_index,
    "wave": lambda threads: threads.wave,
    "lane": lambda threads: threads.lane,
}
_BINARY: dict[type, Any] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.true_divide, ast.Mod: np.mod,
    ast.FloorDiv: np.floor_divide, ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or, ast.BitXor: np.bitwise_xor,
    ast.LShift: np.left_shift, ast.RShift: np.right_shift, ast.Eq: np.equal, ast.NotEq: np.not_equal,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
}  # fmt: skip
_EACH_LANE: dict[str, Any] = {"abs": np.abs, "isnan": np.isnan, "isinf": np.isinf}
_ALL_LANES: dict[str, Any] = {"any": np.any, "all": np.all, "min": np.min, "max": np.max, "sum": np.sum}
_FUNCTIONS = [*_EACH_LANE, "ispoison", *_ALL_LANES]


@dataclass(frozen=True, slots=True)
class Context:
    """All that an expression can ask."""

    frame: Frame
    threads: Threads | None
    trip: int
    """Of the innermost loop, from 1; 0 outside loops."""

    def running(self) -> AbstractContextManager[None]:
        return self.threads.running() if self.threads else nullcontext()

    def has(self, value: Value) -> bool:
        """Whether all the threads have computed it."""
        found = self.frame.get(value)
        if isinstance(found, Varying) and self.threads and found.threads is not self.threads:
            return bool(np.isin(self.threads.numbers, found.threads.numbers).all())
        return found is not None

    def term(self, value: Value) -> Term:
        if not self.has(value):
            raise BadExpression(f"{value.name} has no value here")
        return Term.of(self.frame[value], value.type, self.threads)

    def launched(self, name: str) -> Threads:
        if not self.threads:
            raise BadExpression(f"there is no {name} outside a launch")
        return self.threads


Compiled = Callable[[Context], Term]


def _truth(term: Term) -> Array:
    """For each thread, whether any lane is neither zero nor poison."""
    data, poison = term.numbers()
    holds = data != 0 if poison is None else (data != 0) & ~poison
    return np.asarray(holds if holds.ndim == 1 else holds.reshape(len(holds), -1).any(axis=1))


def _lane_by_lane(function: Any, *terms: Term) -> Term:
    parts = [term.numbers() for term in terms]
    rank = max(data.ndim for data, _ in parts)

    def aligned(array: Array) -> Array:
        return array if array.ndim == rank else np.expand_dims(array, tuple(range(1, 1 + rank - array.ndim)))

    try:
        result = function(*(aligned(data) for data, _ in parts))
    except ValueError:
        raise BadExpression(f"the shapes {joined(list(term.shape) for term in terms)} do not go together") from None
    spoiled: Array | None = None
    for _, poison in parts:
        if poison is not None:
            spoiled = aligned(poison) if spoiled is None else spoiled | aligned(poison)
    return Term.computed(result, spoiled)


def _rounded_like(literal: Term, other: Term) -> Term:
    """So that `%x == 0.1` holds for the f32 that is written 0.1."""
    stored, data = format_of(other.type), literal.value.data
    if data.dtype.kind != "f" or not isinstance(stored, FloatFormat):
        return literal
    return Term.computed(data.astype(stored.dtype).astype(np.float64))


def _called(name: str, term: Term) -> Term:
    if name in _EACH_LANE:
        return _lane_by_lane(_EACH_LANE[name], term)
    if name == "ispoison":
        return Term.computed(term.lanes().poison_mask())
    data, poison = term.numbers()
    axes = tuple(range(1, data.ndim))
    if not data.size and name in ("min", "max"):
        raise BadExpression(f"there is no element to take the {name} of")
    return Term.computed(
        _ALL_LANES[name](data, axis=axes), None if poison is None else np.asarray(poison.any(axis=axes))
    )


def _joined_by(is_and: bool, first: Compiled, second: Compiled) -> Compiled:
    """The second is evaluated only for the threads that the first leaves open."""

    def evaluate(context: Context) -> Term:
        holds = _truth(first(context))
        if (is_open := holds == is_and).all():
            holds = _truth(second(context))
        elif is_open.any():
            rest = replace(context, threads=context.launched("thread").part(is_open))
            with rest.running():
                holds[is_open] = _truth(second(rest))
        return Term.computed(holds)

    return evaluate


def _indexed(term: Term, index: Term) -> Term:
    data, poison = index.numbers()
    if index.shape or data.dtype.kind not in "iu" or poison is not None:
        raise BadExpression("an index must be one integer, and no poison")
    return term.at(data.astype(np.int64))


class Expression:
    """Raises `BadExpression` when it is made, or when it is evaluated."""

    def __init__(self, text: str, scope: Mapping[str, Value]) -> None:
        self.text, self._scope = text.strip(), scope
        self._values: list[Value] = []
        if len(text) > _LONGEST:
            raise BadExpression(f"an expression may have {_LONGEST} characters at most")
        try:
            self._tree = ast.parse(_TOKEN.sub(self._in_python, text).strip(), mode="eval").body
            self._evaluate = self._compile(self._tree)
        except (SyntaxError, RecursionError, UnicodeError, OverflowError):
            raise BadExpression(f"cannot read `{self.text}`; write it like %i == 2 && %v[3] < 0") from None

    def _in_python(self, token: re.Match[str]) -> str:
        if (name := token[0]) in _WORDS:
            return _WORDS[name]
        if not (value := self._scope.get(name) or self._scope.get(f"{name}#0")):
            raise BadExpression(f"{name} is not in scope here{did_you_mean(nearest(name, list(self._scope)))}")
        self._values.append(value)
        return f" _{len(self._values) - 1} "

    def _named(self, name: str) -> Compiled:
        if re.fullmatch(r"_\d+", name) and int(name[1:]) < len(self._values):
            value = self._values[int(name[1:])]
            return lambda context: context.term(value)
        if name in _CONSTANTS:
            return self._compile(ast.Constant(_CONSTANTS[name]))
        if name in _OF_THREADS:
            return lambda context: Term.computed(_OF_THREADS[name](context.launched(name)))
        if name == "trip":
            return lambda context: Term.computed(np.array([context.trip]))
        # An editor's hover may leave the sign out.
        if found := self._scope.get(f"%{name}"):
            return lambda context: context.term(found)
        raise BadExpression(f"{name} is unknown; there are %values, trip, {joined(_OF_THREADS)}")

    def _compile(self, node: ast.expr) -> Compiled:
        match node:
            case ast.Constant(int() | float() as number):
                constant = Term.computed(np.array([number]))
                return lambda context: constant
            case ast.Name(name):
                return self._named(name)
            case ast.Attribute(ast.Name("thread" | "block" as name), "x" | "y" | "z" as axis):
                part, place = "id" if name == "thread" else name, "xyz".index(axis)
                return lambda context: Term.computed(getattr(context.launched(name), part)[place])
            case ast.Subscript(base, indices):
                whole = self._compile(base)
                each = list(map(self._compile, indices.elts if isinstance(indices, ast.Tuple) else [indices]))
                return lambda context: reduce(_indexed, (index(context) for index in each), whole(context))
            case ast.UnaryOp(ast.Not(), operand):
                inner = self._compile(operand)
                return lambda context: Term.computed(~_truth(inner(context)))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self._compile(ast.Constant(-number))
            case ast.UnaryOp(ast.USub(), operand):
                inner = self._compile(operand)
                return lambda context: _lane_by_lane(np.negative, inner(context))
            case ast.BoolOp(operator, operands):
                return reduce(
                    lambda a, b: _joined_by(isinstance(operator, ast.And), a, b), map(self._compile, operands)
                )
            case ast.Compare(left, [relation, *relations], [right, *rights]) if relations:
                pairs: list[ast.expr] = [ast.Compare(left, [relation], [right]), ast.Compare(right, relations, rights)]
                return self._compile(ast.BoolOp(ast.And(), pairs))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _BINARY:
                lhs, rhs, function = self._compile(left), self._compile(right), _BINARY[type(sign)]
                if isinstance(node, ast.Compare) and isinstance(getattr(right, "operand", right), ast.Constant):
                    return lambda context: _lane_by_lane(function, a := lhs(context), _rounded_like(rhs(context), a))
                return lambda context: _lane_by_lane(function, lhs(context), rhs(context))
            case ast.Call(ast.Name(name), [operand], []) if name in _FUNCTIONS:
                inner = self._compile(operand)
                return lambda context: _called(name, inner(context))
            case ast.Call():
                raise BadExpression(f"the functions are {joined(_FUNCTIONS)}, each of one value")
        raise SyntaxError

    def evaluate(self, context: Context) -> Term:
        """The context's threads must be the running ones."""
        return self._guarded(lambda: self._evaluate(context))  # type: ignore[no-any-return]

    def holds(self, context: Context) -> Array:
        """For each thread, or once for all."""
        return self._guarded(lambda: _truth(self._evaluate(context)))  # type: ignore[no-any-return]

    def _guarded(self, compute: Callable[[], Any]) -> Any:
        try:
            return compute()
        except Fault as fault:
            raise BadExpression(fault.message) from None
        except (TypeError, ArithmeticError):
            raise BadExpression(f"`{self.text}` cannot be computed with values of these types") from None

    def subscripted(self, context: Context) -> tuple[Value, list[int]] | None:
        """The value and the indices, if the expression is no more than those."""
        node, indices = self._tree, list[ast.expr]()
        while isinstance(node, ast.Subscript):
            indices[:0] = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            node = node.value
        if not (isinstance(node, ast.Name) and node.id == "_0" and self._values):
            return None
        found: list[Lanes] = [self._compile(index)(context).lanes() for index in indices]
        return self._values[0], [int(each.data[0]) for each in found]
