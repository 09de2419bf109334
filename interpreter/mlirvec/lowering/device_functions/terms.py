"""Stands in for NumPy, so that the formula of a built-in writes LLVM IR instead of computing."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from mlirvec.dialects.device_functions.rows import Call
from mlirvec.lowering.core.library import call_library
from mlirvec.lowering.core.scalars import lane_by_lane
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, constant, struct_of
from mlirvec.numerics.floats import float_format
from mlirvec.numerics.formats import floats_of

_FALSE = constant("i1", 0)
_UNARY = {
    "fabs": "fabs", "floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "roundeven", "round_half_away": "round",
    "sqrt": "sqrt",
}  # fmt: skip
_FROM_C = {
    "arccos": "acos", "arccosh": "acosh", "arcsin": "asin", "arcsinh": "asinh", "arctan": "atan", "arctan2": "atan2",
    "arctanh": "atanh", "power": "pow",
    **{name: name for name in ("cbrt", "cos", "cosh", "erf", "erfc", "exp", "exp2", "expm1", "fmod", "hypot")},
    **{name: name for name in ("log", "log10", "log1p", "log2", "sin", "sinh", "tan", "tanh")},
}  # fmt: skip
# The AMDGPU back end has accurate sequences for these below f64, and rough ones for the rest.
_EXPANDED, _APPROXIMATED = ("exp", "exp2", "exp10", "log", "log2", "log10"), ("sin", "cos", "pow")
_INSTRUCTIONS = {"exp2": "exp2", "log2": "log"}
_COMPARISONS = {
    "equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge",
}  # fmt: skip


def _operator(
    on_floats: str, signed: str, unsigned: str = "", swapped: bool = False
) -> Callable[["Term", Any], "Term"]:
    def apply(self: "Term", other: Any) -> "Term":
        lhs, rhs = self.kit.alike(*((other, self) if swapped else (self, other)))
        opcode = f"{on_floats} {self.kit.flags}".strip() if lhs.is_float else signed if self.signed else unsigned
        return self.like(self.kit.code.binary(opcode or signed, lhs, rhs))

    return apply


def _comparison(order: str) -> Callable[["Term", Any], Any]:
    def apply(self: "Term", other: Any) -> "Term":
        reading = "ou"[order == "ne"] if self.reg.is_float else "" if order in ("eq", "ne") else "us"[self.signed]
        return Term(self.kit, self.kit.code.compare(reading + order, *self.kit.alike(self, other)), False)

    return apply


class Term:
    """A value in a formula. Unlike the interpreter's, an integer wraps."""

    def __init__(self, kit: "TermKit", reg: Reg, signed: bool = True) -> None:
        self.kit, self.reg, self.signed = kit, reg, signed

    def like(self, reg: Reg) -> "Term":
        return Term(self.kit, reg, self.signed)

    def at(self, width: int, signed: bool | None = None) -> "Term":
        """An integer at another width, which is then read with another sign."""
        resized = self.kit.code.resize(self.reg, f"i{width}", self.signed)
        return Term(self.kit, resized, self.signed if signed is None else signed)

    @property
    def wide(self) -> "Term":
        return self.at(2 * self.reg.width)

    def intrinsic(self, name: str, *others: Any) -> "Term":
        """`?` in the name is the letter of the sign."""
        flags = self.kit.flags if self.reg.is_float else ""
        name = name.replace("?", "us"[self.signed])
        return self.like(self.kit.code.intrinsic(name, *self.kit.alike(self, *others), flags=flags))

    def lanes(self) -> list["Term"]:
        return [self.like(self.kit.code.extract(self.reg, lane)) for lane in range(self.reg.lanes or 1)]

    def __neg__(self) -> "Term":
        return self.like(self.kit.code.emit(self.reg, f"fneg {self.reg}")) if self.reg.is_float else 0 - self

    def __invert__(self) -> "Term":
        return self ^ -1

    __add__, __radd__ = _operator("fadd", "add"), _operator("fadd", "add", swapped=True)
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", swapped=True)
    __mul__, __rmul__ = _operator("fmul", "mul"), _operator("fmul", "mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", swapped=True)
    __and__, __or__, __xor__ = _operator("", "and"), _operator("", "or"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr", "lshr")
    __mod__ = _operator("frem", "srem", "urem")
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_comparison, _COMPARISONS.values())


class NoSequence(Exception):
    """A formula needs more than a few instructions."""


class TermKit:
    """The `k` of one call. What a language leaves undefined is not checked."""

    pi, nan, inf = math.pi, math.nan, math.inf

    def __init__(self, site: CodeSite, call: Call) -> None:
        self.site, self.code, self.overload, self.language = site, site.code, call.overload, call.builtin.language
        self.is_rough = self.language == "GLSL" or call.builtin.name.startswith(("native_", "fast_"))
        """Whether the language lets a device approximate."""
        self.flags = "afn contract" if self.is_rough and not site.on_host else ""
        self.first = Reg("void", 0)
        """Has the type in which the first operand is computed with."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _UNARY:
            return lambda x: x.intrinsic(_UNARY[name])
        if name in _COMPARISONS:
            return _comparison(_COMPARISONS[name])
        if name in _FROM_C:
            return lambda *operands: self.function(_FROM_C[name], *operands)
        raise NoSequence

    @property
    def width(self) -> int:
        element = self.overload.parameters[0].element
        assert element
        return element.width

    @property
    def signed(self) -> bool:
        return not self.overload.parameters[0].is_unsigned

    def alike(self, *values: Any) -> list[Reg]:
        """Numbers and scalars take the type of the others."""
        model = max((each.reg for each in values if isinstance(each, Term)), key=lambda reg: reg.lanes)
        regs = [each.reg if isinstance(each, Term) else self._constant(model, each) for each in values]
        return [reg if reg.lanes else self.code.splat(reg, model.lanes) for reg in regs]

    def _constant(self, model: Reg, number: float) -> Reg:
        """LLVM takes only a number that the type holds."""
        return model.filled(float(float_format(f"f{model.width}").round(number)) if model.is_float else number)

    def instruction(self, name: str, x: Term) -> Term | None:
        """The GPU's own approximation, which flushes subnormal numbers, if the language allows that."""
        if not self.flags or x.reg.element != "float":
            return None
        return Term(self, lane_by_lane(self.site, lambda lane: self.code.intrinsic(f"amdgcn.{name}", lane), x.reg))

    def function(self, name: str, *operands: Any) -> Term:
        if name in _INSTRUCTIONS and (found := self.instruction(_INSTRUCTIONS[name], *operands)):
            return found
        regs = self.alike(*operands)
        if regs[0].width < 64 and (name in _EXPANDED or (self.flags and name in _APPROXIMATED)):
            return Term(self, self.code.intrinsic(name, *regs, flags=self.flags))
        return Term(self, call_library(self.site, name, *regs))

    def gathered(self, lanes: Sequence[Term]) -> Term:
        return lanes[0].like(self.code.gather_lanes([lane.reg for lane in lanes]))

    def unless(self, condition: Any, result: Any) -> Any:
        return result

    provided = unless

    def where(self, condition: Term, chosen: Any, other: Any) -> Term:
        if not isinstance(chosen, Term) and not isinstance(other, Term):
            chosen = Term(self, self.first.filled(chosen))
        model = chosen if isinstance(chosen, Term) else other
        lanes = Term(self, Reg(model.reg.element, condition.reg.lanes))
        return model.like(self.code.select(condition.reg, *self.alike(chosen, other, lanes)[:2]))

    def select(self, conditions: list[Term], choices: list[Any], default: Any) -> Any:
        for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
            default = self.where(condition, choice, default)
        return default

    def abs(self, x: Term) -> Term:
        if x.reg.is_float or not x.signed:
            return x.intrinsic("fabs") if x.reg.is_float else x
        return x.like(self.code.intrinsic("abs", x.reg, _FALSE))

    def sign(self, x: Term) -> Any:
        return self.select([x > 0, x < 0], [1, -1], x)

    def fmax(self, x: Term, y: Any, name: str = "max") -> Term:
        # The host orders the two zeros, as the interpreter does.
        return x.intrinsic(f"{name}{'imum' * self.site.on_host}num" if x.reg.is_float else f"?{name}", y)

    def fmin(self, x: Term, y: Any) -> Term:
        return self.fmax(x, y, "min")

    def minimum(self, x: Term, y: Any) -> Term:
        return self.where(x > y, y, x)

    def maximum(self, x: Term, y: Any) -> Term:
        return self.where(x < y, y, x)

    def copysign(self, x: Any, y: Term) -> Term:
        return y.like(self.code.intrinsic("copysign", *self.alike(x, y)))

    def isnan(self, x: Term) -> Any:
        return x != x

    def isinf(self, x: Term) -> Any:
        return self.abs(x) == math.inf

    def isfinite(self, x: Term) -> Any:
        return self.abs(x) < math.inf

    def isnormal(self, x: Term) -> Any:
        return self.isfinite(x) & (self.abs(x) >= floats_of(self.overload.parameters[0].type).smallest_normal)

    def overflows(self, x: Term) -> Any:
        return self.isinf(x)

    def signbit(self, x: Term) -> Any:
        return Term(self, self.code.cast("bitcast", x.reg, f"i{x.reg.width}")) < 0

    @property
    def below_one(self) -> float:
        return 1 - 2.0 ** -(floats_of(self.overload.parameters[0].type).fraction_bits + 1)

    def ldexp(self, x: Any, n: Term) -> Term:
        number = x if isinstance(x, Term) else Term(self, self.first.filled(x))
        count = self.fmin(self.fmax(n, -4096), 4096) if n.reg.width > 32 else n
        scale = self.alike(count.at(32), Term(self, number.reg.of("i32")))[0]
        return Term(self, self.code.intrinsic("ldexp", number.reg, scale))

    def frexp(self, x: Term) -> tuple[Term, Term]:
        """Lane by lane, since LLVM aborts on a vector whose two results it widens differently."""
        if x.reg.lanes:
            fractions, exponents = zip(*map(self.frexp, x.lanes()), strict=True)
            return self.gathered(fractions), self.gathered(exponents)
        parts = [x.reg, x.reg.of("i32")]
        pair = self.code.call("@llvm.frexp", struct_of(parts), x.reg)
        fraction, exponent = (Term(self, reg) for reg in self.code.members(pair, parts))
        return fraction, self.where(self.isfinite(x), exponent, 0)

    def modf(self, x: Term) -> tuple[Term, Term]:
        whole = x.intrinsic("trunc")
        return self.copysign(self.where(self.isinf(x), 0.0, x - whole), x), whole

    def mod(self, x: Term, y: Term) -> Any:
        """GLSL's own formula rounds, where the interpreter and so the host are exact."""
        if not self.site.on_host:
            return x - y * (x / y).intrinsic("floor")
        rest = x % y
        return self.select([rest == 0, (rest < 0) != (y < 0)], [self.copysign(0.0, y), rest + y], rest)

    def degrees(self, x: Term) -> Any:
        return x * (180 / math.pi)

    def radians(self, x: Term) -> Any:
        return x * (math.pi / 180)

    def all(self, x: Term) -> Term:
        return reduce(operator.and_, x.lanes())

    def any(self, x: Term) -> Term:
        return reduce(operator.or_, x.lanes())

    def dot(self, x: Term, y: Term) -> Term:
        return reduce(operator.add, (a * b for a, b in zip(x.lanes(), y.lanes(), strict=True)))

    def cross(self, x: Term, y: Term) -> Term:
        a, b = x.lanes()[:3], y.lanes()[:3]
        lanes = [a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3)]
        return self.gathered(lanes + [x.like(constant(x.reg.element, 0))] * (x.reg.lanes - 3))

    def length(self, x: Term) -> Term:
        """OpenCL's must not overflow on the way, which takes a routine."""
        if not self.is_rough:
            raise NoSequence
        return self.dot(x, x).intrinsic("sqrt")

    def normalize(self, x: Term) -> Any:
        size = self.length(x)
        return self.where(size == 0, x, x / size) if self.language != "GLSL" else x / size

    def count(self, name: str, x: Term) -> Term:
        return x.like(self.code.intrinsic(name, x.reg, *[_FALSE] * (name != "ctpop")))

    def clz(self, x: Term) -> Term:
        return self.count("ctlz", x)

    def ctz(self, x: Term) -> Term:
        return self.count("cttz", x)

    def shift_count(self, counts: Term) -> Term:
        return counts.at(self.width)

    def _ones(self, count: Term) -> Term:
        size = count.at(self.width, False)
        return self.where(size == 0, 0, (size | -1) >> (self.width - size))

    def extract_field(self, x: Term, offset: Term, count: Term, signed: bool) -> Term:
        start, size = offset.at(self.width), count.at(self.width)
        field = (x.at(self.width, signed) << (self.width - start - size)) >> (self.width - size)
        return self.where(size == 0, 0, field)

    def insert_field(self, x: Term, y: Term, offset: Term, count: Term) -> Any:
        start = offset.at(self.width) & (self.width - 1)
        mask = self._ones(count) << start
        return x & ~mask | y << start & mask
