"""What the ops mean for one lane, in exact arithmetic on Python's own numbers. It shares nothing with the product."""

import math
import random
from dataclasses import dataclass
from fractions import Fraction

POISON, UNDEFINED = "poison", "undefined"


def signed(bits, width):
    bits %= 1 << width
    return bits - (1 << width) if bits >> (width - 1) else bits


def _divide(rounding, with_sign):
    def divide(a, b, width):
        a, b = (signed(a, width), signed(b, width)) if with_sign else (a, b)
        if b == 0 or (with_sign and a == -(1 << (width - 1)) and b == -1):
            return UNDEFINED
        return rounding(Fraction(a, b))

    return divide


def _remainder(a, b, width):
    a, b = signed(a, width), signed(b, width)
    return a - math.trunc(Fraction(a, b)) * b if b else UNDEFINED


def _power(a, b, width):
    a, b = signed(a, width), signed(b, width)
    if b >= 0:
        return pow(a, b, 1 << width)
    return UNDEFINED if a == 0 else a ** (b % 2) if abs(a) == 1 else 0


def _unless_it_wraps(compute, read, fits):
    def checked(a, b, width):
        exact = compute(read(a, width), read(b, width))
        return exact if fits(exact, width) else POISON

    return checked


# Operands are bit patterns, from 0 to 2^width - 1. A result counts modulo 2^width.
INTEGER_BINARY = {
    "arith.addi %a, %b": lambda a, b, w: a + b,
    "arith.subi %a, %b": lambda a, b, w: a - b,
    "arith.muli %a, %b": lambda a, b, w: a * b,
    "arith.andi %a, %b": lambda a, b, w: a & b,
    "arith.ori %a, %b": lambda a, b, w: a | b,
    "arith.xori %a, %b": lambda a, b, w: a ^ b,
    "arith.maxui %a, %b": lambda a, b, w: max(a, b),
    "arith.minui %a, %b": lambda a, b, w: min(a, b),
    "arith.maxsi %a, %b": lambda a, b, w: max(signed(a, w), signed(b, w)),
    "arith.minsi %a, %b": lambda a, b, w: min(signed(a, w), signed(b, w)),
    "arith.divsi %a, %b": _divide(math.trunc, True),
    "arith.floordivsi %a, %b": _divide(math.floor, True),
    "arith.ceildivsi %a, %b": _divide(math.ceil, True),
    "arith.divui %a, %b": _divide(math.floor, False),
    "arith.ceildivui %a, %b": _divide(math.ceil, False),
    "arith.divui %a, %b exact": lambda a, b, w: UNDEFINED if b == 0 else POISON if a % b else a // b,
    "arith.remsi %a, %b": _remainder,
    "arith.remui %a, %b": lambda a, b, w: a % b if b else UNDEFINED,
    "arith.shli %a, %b": lambda a, b, w: a << b if b < w else POISON,
    "arith.shli %a, %b overflow<nuw>": lambda a, b, w: a << b if b < w and a << b < 1 << w else POISON,
    "arith.shrui %a, %b": lambda a, b, w: a >> b if b < w else POISON,
    "arith.shrsi %a, %b": lambda a, b, w: signed(a, w) >> b if b < w else POISON,
    "arith.shrsi %a, %b exact": lambda a, b, w: signed(a, w) >> b if b < w and a % (1 << b) == 0 else POISON,
    "arith.addi %a, %b overflow<nsw>": _unless_it_wraps(int.__add__, signed, lambda n, w: signed(n, w) == n),
    "arith.muli %a, %b overflow<nuw>": _unless_it_wraps(int.__mul__, lambda n, w: n, lambda n, w: n < 1 << w),
    "math.ipowi %a, %b": _power,
    "math.absi %a": lambda a, b, w: abs(signed(a, w)),
    "math.ctpop %a": lambda a, b, w: a.bit_count(),
    "math.ctlz %a": lambda a, b, w: w - a.bit_length(),
    "math.cttz %a": lambda a, b, w: (a & -a).bit_length() - 1 if a else w,
}


@dataclass(frozen=True, slots=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    specials: str = "ieee"
    """`ieee`; `nan`, where only the last pattern is special; or `none`."""

    @property
    def width(self):
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def bias(self):
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def largest_pattern(self):
        spare = {"ieee": 1 << self.fraction_bits, "nan": 1, "none": 0}[self.specials]
        return (1 << (self.width - 1)) - 1 - spare

    def decode(self, bits):
        sign, magnitude = divmod(bits, 1 << (self.width - 1))
        exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
        if magnitude > self.largest_pattern:
            number = math.inf if self.specials == "ieee" and fraction == 0 else math.nan
        else:
            leading = (1 << self.fraction_bits) if exponent else 0
            number = math.ldexp(leading + fraction, max(exponent, 1) - self.bias - self.fraction_bits)
        return -number if sign else number

    def round(self, exact, mode="to_nearest_even"):
        """A Fraction is a finite number. A float is a zero, an infinity or NaN."""
        largest, sign = self.decode(self.largest_pattern), -1 if exact < 0 else 1
        beyond = sign * {"ieee": math.inf, "nan": math.nan, "none": largest}[self.specials]
        if isinstance(exact, float):
            return beyond if math.isinf(exact) else exact
        exponent = abs(exact).numerator.bit_length() - exact.denominator.bit_length()
        exponent -= Fraction(2) ** exponent > abs(exact)
        step = Fraction(2) ** (max(exponent, 1 - self.bias) - self.fraction_bits)
        rounders = {"downward": math.floor, "upward": math.ceil, "toward_zero": math.trunc, "to_nearest_even": round}
        rounders["to_nearest_away"] = lambda steps: sign * math.floor(abs(steps) + Fraction(1, 2))
        result = rounders[mode](exact / step) * step
        if abs(result) > largest:
            return sign * largest if mode in ("toward_zero", "downward" if sign > 0 else "upward") else beyond
        return math.copysign(float(result), sign)


FORMATS = {
    "f64": Format(11, 52),
    "f32": Format(8, 23),
    "tf32": Format(8, 10),
    "f16": Format(5, 10),
    "bf16": Format(8, 7),
    "f8E5M2": Format(5, 2),
    "f8E4M3FN": Format(4, 3, "nan"),
    "f6E3M2FN": Format(3, 2, "none"),
    "f4E2M1FN": Format(2, 1, "none"),
}


def exactly(number):
    return Fraction(number) if math.isfinite(number) and number else number


def fma(a, b, c):
    if not all(map(math.isfinite, (a, b, c))):
        return c if math.isfinite(a) and math.isfinite(b) else a * b + c
    return (Fraction(a) * Fraction(b) + Fraction(c)) or (a * b + c if a == 0 or b == 0 else 0.0)


def divide(a, b):
    if b == 0:
        return math.nan if a == 0 or math.isnan(a) else math.copysign(math.inf, a) * math.copysign(1, b)
    return Fraction(a) / Fraction(b) if math.isfinite(a) and math.isfinite(b) and a else a / b


def _extremum(pick, keeps_nan):
    def extremum(a, b, c):
        if math.isnan(a) or math.isnan(b):
            return math.nan if keeps_nan else exactly(b if math.isnan(a) else a)
        return exactly(pick(a, b, key=lambda number: (number, math.copysign(1, number))))

    return extremum


FLOAT_OPS = {
    "arith.addf %a, %b": lambda a, b, c: fma(a, 1.0, b),
    "arith.subf %a, %b": lambda a, b, c: fma(b, -1.0, a),
    "arith.mulf %a, %b": lambda a, b, c: fma(a, b, -0.0),
    "arith.divf %a, %b": lambda a, b, c: divide(a, b),
    "arith.negf %a": lambda a, b, c: exactly(-a),
    "math.absf %a": lambda a, b, c: exactly(abs(a)),
    "math.copysign %a, %b": lambda a, b, c: exactly(math.copysign(a, b)),
    "vector.fma %a, %b, %c": fma,
    "arith.maximumf %a, %b": _extremum(max, True),
    "arith.minimumf %a, %b": _extremum(min, True),
    "arith.maxnumf %a, %b": _extremum(max, False),
    "arith.minnumf %a, %b": _extremum(min, False),
}


def integer_patterns(width, count=6):
    generator, top = random.Random(width), 1 << width
    edges = [0, 1, 2, width - 1, width, top - 1, top // 2, top // 2 - 1]
    return sorted({pattern % top for pattern in edges + [generator.randrange(top) for _ in range(count)]})


def float_patterns(format_, count=10):
    generator, largest, normal = random.Random(format_.width), format_.largest_pattern, 1 << format_.fraction_bits
    one, sign = format_.bias * normal, 1 << (format_.width - 1)
    edges = [0, 1, normal, one, one + 1, one - 1, largest, min(largest + 1, sign - 1), sign - 1]
    near_one = [one + generator.randrange(-normal, normal) for _ in range(count)]
    anywhere = [generator.randrange(sign) for _ in range(count)]
    return [sign, *(pattern | generator.choice([0, sign]) for pattern in edges + near_one + anywhere), 0]
