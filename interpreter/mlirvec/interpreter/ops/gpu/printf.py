"""The evaluator of `gpu.printf`."""

import math
import re
from collections.abc import Iterator

from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.types import FloatType, Type, width_of
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import widened
from mlirvec.numerics.lanes import Lanes

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|j|z|t|L|)(.?)", re.DOTALL)
_BITS = {"hh": 8, "h": 16, "": 32}
_FLOATS, _INTEGERS = frozenset("fFeEgG"), frozenset("diuxXoc")
_WIDEST = 4096


def _number(conversion: str, arguments: Iterator[tuple[Lanes, Type]], is_float: bool) -> float | None:
    """None for poison. A narrow integer is extended with zeros, as MLIR's lowering does."""
    value, type_ = next(arguments, (None, None))
    if value is None or type_ is None:
        raise UndefinedBehaviour(f"there is no value for {conversion}")
    if isinstance(type_, FloatType) != is_float:
        raise UndefinedBehaviour(f"{conversion} takes {'a float' if is_float else 'an integer'}, not {type_}")
    if value.poison is not None:
        return None
    return float(widened(value.data)) if is_float else int(value.data) % (1 << width_of(type_))


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else next((flag for flag in "+ " if flag in flags), "")


def _integer_text(number: int, flags: str, precision: int | None, bits: int, letter: str) -> tuple[str, str]:
    """The sign or prefix, and the digits."""
    number = _signed(number, bits) if letter in "di" else number % (1 << bits)
    digits = format(abs(number), letter if letter in "xXo" else "d") if number or precision != 0 else ""
    digits = digits.zfill(precision or 0)
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        digits = "0" + digits
    if letter in "di":
        return _sign(number < 0, flags), digits
    return f"0{letter}" * ("#" in flags and letter in "xX" and number != 0), digits


def _convert(match: re.Match[str], arguments: Iterator[tuple[Lanes, Type]]) -> str:
    flags, *written, length, letter = match.groups()
    if letter == "%":
        return "%"
    if letter not in _FLOATS | _INTEGERS:
        raise CannotRun(f"the conversion {match[0]!r} cannot be evaluated")
    width, precision = (
        _signed(int(_number(match[0], arguments, False) or 0), 32)
        if text == "*"
        else int(text[:9] or 0)
        if text is not None
        else -1
        for text in written
    )
    if max(abs(width), precision) > _WIDEST:
        raise CannotRun(f"a field of over {_WIDEST} characters cannot be evaluated")
    number = _number(match[0], arguments, letter in _FLOATS)
    prefix, takes_zeros = "", False
    if number is None:
        digits = "poison"
    elif letter == "c":
        digits = bytes([int(number) & 0xFF]).decode(errors="surrogateescape")
    elif letter in _FLOATS:
        prefix, takes_zeros = _sign(math.copysign(1, number) < 0, flags), math.isfinite(number)
        digits = f"%{'#' * ('#' in flags)}.{6 if precision < 0 else precision}{letter}" % abs(number)
    else:
        takes_zeros = precision < 0
        prefix, digits = _integer_text(
            int(number), flags, None if takes_zeros else precision, _BITS.get(length, 64), letter
        )
    if "-" in flags or width < 0:
        return (prefix + digits).ljust(abs(width))
    return (
        prefix + digits.rjust(width - len(prefix), "0")
        if takes_zeros and "0" in flags
        else (prefix + digits).rjust(width)
    )


@evaluates("gpu.printf")
def _printf(site: Site, values: list[Lanes]) -> None:
    for value in values:
        site.machine.note_printed(site.op, value)
    arguments = zip(values, site.op.types["operands"], strict=True)
    site.machine.write(_CONVERSION.sub(lambda match: _convert(match, arguments), site["format"].partition("\0")[0]))
