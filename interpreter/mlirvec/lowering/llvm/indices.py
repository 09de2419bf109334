"""Arithmetic on scalar indices, which folds constants so that static strides stay plain to see."""

from collections.abc import Iterable, Sequence
from functools import reduce

from mlirvec.lowering.llvm.code import Code, Reg, i64


def plus(code: Code, lhs: Reg, rhs: Reg) -> Reg:
    if lhs.number is not None and rhs.number is not None:
        return lhs.filled(lhs.number + rhs.number)
    return rhs if lhs.number == 0 else lhs if rhs.number == 0 else code.binary("add", lhs, rhs)


def times(code: Code, lhs: Reg, rhs: Reg) -> Reg:
    if lhs.number is not None and rhs.number is not None:
        return lhs.filled(lhs.number * rhs.number)
    if 0 in (lhs.number, rhs.number):
        return lhs.filled(0)
    return rhs if lhs.number == 1 else lhs if rhs.number == 1 else code.binary("mul", lhs, rhs)


def product(code: Code, factors: Iterable[Reg]) -> Reg:
    return reduce(lambda lhs, rhs: times(code, lhs, rhs), factors, i64(1))


def weighted_sum(code: Code, start: Reg, terms: Sequence[Reg], weights: Sequence[Reg]) -> Reg:
    for term, weight in zip(terms, weights, strict=True):
        start = plus(code, start, times(code, term, weight))
    return start


def row_major(code: Code, sizes: Sequence[Reg]) -> list[Reg]:
    strides = [i64(1)] * bool(sizes)
    for size in reversed(sizes[1:]):
        strides.insert(0, times(code, strides[0], size))
    return strides


def floor_divide(code: Code, lhs: Reg, divisor: Reg) -> tuple[Reg, Reg]:
    """The quotient rounded down and its remainder, for a positive divisor."""
    if (number := divisor.number) and number > 0 and number.bit_count() == 1:
        return code.binary("ashr", lhs, number.bit_length() - 1), code.binary("and", lhs, number - 1)
    divisor = code.splat(divisor, lhs.lanes)
    # All ones for a negative number, which it turns into its complement and back.
    sign = code.binary("ashr", lhs, lhs.width - 1)
    quotient = code.binary("xor", code.binary("udiv", code.binary("xor", lhs, sign), divisor), sign)
    return quotient, code.binary("sub", lhs, code.binary("mul", quotient, divisor))


def split_index(code: Code, index: Reg, inner_sizes: Sequence[Reg]) -> list[Reg]:
    """Splits a flat index into one for each size, after an outermost one without a bound."""
    parts: list[Reg] = []
    for size in reversed(inner_sizes):
        index, part = floor_divide(code, index, size)
        parts.insert(0, part)
    return [index, *parts]
