"""Converts floats that are held as bits, and rounds in the modes that LLVM lacks, with integer arithmetic."""

import re
from dataclasses import dataclass
from functools import cache

from mlirvec.lowering.llvm.code import Code, Reg

_FIELDS = {"f16": "E5M10", "bf16": "E8M7", "tf32": "E8M10", "f32": "E8M23", "f64": "E11M52"}
_NAME = re.compile(r"E(\d+)M(\d+)(?:B(\d+))?(\w*)")


@dataclass(frozen=True, slots=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    bias: int
    suffix: str
    """Empty as in IEEE 754; `FN` has no infinity; `FNUZ` has its one NaN in place of -0; `FNU` has no sign."""

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def has_nan(self) -> bool:
        return self.sign >= 0x80

    @property
    def largest(self) -> int:
        """The bits of the largest finite number."""
        reserved = 1 << self.fraction_bits if not self.suffix else self.has_nan and self.suffix != "FNUZ"
        return self.sign - 1 - reserved


@cache
def format_named(name: str) -> Format:
    match = _NAME.search(_FIELDS.get(name, name))
    assert match, name
    exponent_bits, suffix = int(match[1]), match[4]
    bias = int(match[3] or (1 << exponent_bits - 1) - (suffix != "FNUZ"))
    return Format(exponent_bits, int(match[2]), bias, suffix)


def widen(code: Code, bits: Reg, small: Format) -> Reg:
    """Widens to f32, which holds every smaller float exactly."""
    whole = code.resize(bits, "i32")
    shift = 23 - small.fraction_bits
    if small.suffix == "FNU":
        # The lowest exponent is a power of two as well, and the highest is NaN.
        is_edge = code.compare("uge", code.binary("sub", whole, 1), small.largest)
        moved = code.binary("or", code.binary("shl", whole, shift), code.select(is_edge, whole.filled(1 << 22), 0))
        return code.cast("bitcast", moved, "float")
    if small.exponent_bits == 8:
        return code.cast("bitcast", code.binary("shl", whole, shift), "float")
    magnitude = code.binary("and", whole, small.sign - 1)
    moved = code.binary("shl", magnitude, shift)
    scaled = code.binary("fmul", code.cast("bitcast", moved, "float"), 2.0 ** (127 - small.bias))
    if small.suffix == "FNUZ":
        is_special = code.compare("eq", whole, small.sign)
    else:
        is_special = code.compare("ugt", magnitude, small.largest)
    special = moved.filled(0x7FC00000) if small.suffix else code.binary("or", moved, 0x7F800000)
    result = code.select(is_special, special, code.cast("bitcast", scaled, "i32"))
    sign = code.binary("shl", code.binary("and", whole, small.sign), 32 - small.sign.bit_length())
    return code.cast("bitcast", code.binary("or", result, sign), "float")


def _rounded_magnitude(code: Code, magnitude: Reg, is_negative: Reg, wide: Format, small: Format, mode: str) -> Reg:
    """The bits of the result, as if its exponent had no upper end."""
    has_subnormals = small.suffix != "FNU"
    lowest = wide.bias - small.bias + has_subnormals
    exponent = code.intrinsic("umax", code.binary("lshr", magnitude, wide.fraction_bits), 1)
    below = code.binary("shl", code.binary("sub", exponent, 1), wide.fraction_bits)
    significand = code.binary("sub", magnitude, below)
    dropped = code.binary(
        "add", code.intrinsic("usub.sat", exponent.filled(lowest), exponent), wide.fraction_bits - small.fraction_bits
    )
    dropped = code.intrinsic("umin", dropped, wide.fraction_bits + 2)
    almost_one = code.binary("sub", code.binary("shl", magnitude.filled(1), dropped), 1)
    if mode == "toward_zero":
        nudge = magnitude.filled(0)
    elif mode in ("upward", "downward"):
        grows = is_negative if mode == "downward" else code.binary("xor", is_negative, 1)
        nudge = code.select(grows, almost_one, 0)
    else:
        is_odd = code.binary("and", code.binary("lshr", significand, dropped), 1)
        nudge = code.binary("add", code.binary("lshr", almost_one, 1), 1 if mode == "to_nearest_away" else is_odd)
    kept = code.binary("lshr", code.binary("add", significand, nudge), dropped)
    # The leading one of a normal number adds the last step of its exponent.
    field = code.binary("shl", code.intrinsic("usub.sat", exponent, lowest), small.fraction_bits)
    result = code.binary("add", field, kept)
    return result if has_subnormals else code.binary("sub", result, 1)


def narrow(code: Code, number: Reg, small: Format, mode: str | None = None) -> Reg:
    """Narrows f32 or f64 to the bits of a smaller float, rounding once."""
    if small.suffix == "FNU":
        number = code.cast("fpext", number, "double")
    wide = format_named(f"f{number.width}")
    bits = code.cast("bitcast", number, f"i{number.width}")
    magnitude, is_negative = code.binary("and", bits, wide.sign - 1), code.compare("slt", bits, 0)
    result = _rounded_magnitude(code, magnitude, is_negative, wide, small, mode or "to_nearest_even")
    beyond = result.filled(small.largest + small.has_nan)
    if mode in ("toward_zero", "upward", "downward"):
        stays_finite = code.compare("ule", magnitude, wide.largest)
        if mode != "toward_zero":
            stays_finite = code.binary("and", stays_finite, code.compare("eq", is_negative, mode == "upward"))
        beyond = code.select(stays_finite, result.filled(small.largest), beyond)
    result = code.select(code.compare("ugt", result, small.largest), beyond, result)
    if small.has_nan:
        nan = result.filled(small.largest + 1)
        if not small.suffix:
            payload = code.binary("lshr", magnitude, wide.fraction_bits - small.fraction_bits)
            nan = code.binary(
                "or", code.binary("and", payload, small.sign - 1), small.largest + 1 | 1 << small.fraction_bits - 1
            )
        result = code.select(code.compare("uno", number, number), nan, result)
    if small.suffix == "FNU":
        return code.resize(code.select(code.compare("ogt", number, 0), result, small.largest + 1), "i8")
    if small.suffix == "FNUZ":
        is_negative = code.binary("and", is_negative, code.compare("ne", result, 0))
    signed = code.binary("or", result, code.select(is_negative, result.filled(small.sign), 0))
    return code.resize(signed, f"i{small.sign.bit_length()}")
