"""Follows the bits of memory that nobody has written through bitwise ops, so that a byte can be filled in parts.

Poison that an op made has no defined bits, and masking it does not help, as in LLVM.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.numerics.causes import Cause
from mlirvec.numerics.lanes import Array, Lanes

_is_unwritten = np.frompyfunc(lambda cause: cause.kind == "unwritten", 1, 1)


def _known(value: Lanes) -> Array:
    """The defined bits of every lane."""
    return np.where(value.poison_mask(), 0 if value.poison is None or value.known is None else value.known, -1)


def _made(value: Lanes) -> Any:
    """The lanes whose poison is more than unwritten memory."""
    if value.poison is None:
        return np.False_
    unwritten = value.cause.kind == "unwritten" if isinstance(value.cause, Cause) else _is_unwritten(value.cause)
    return value.poison & ~np.asarray(unwritten, bool)


def _with_known(result: Lanes, known: Array, made: Any) -> Lanes:
    if result.poison is None or result.data.dtype == object:
        return result
    known = np.where(made, 0, known).astype(result.data.dtype)
    return Lanes(result.data, np.asarray(result.poison & (known != -1)), result.cause, known if known.any() else None)


def combined(name: str, combine: Callable[[Lanes, Lanes], Lanes], a: Lanes, b: Lanes) -> Lanes:
    """Of `andi`, `ori` or `xori`. A defined 0 decides an `and` alone, and a defined 1 an `or`."""
    known_a, known_b = _known(a), _known(b)
    known = known_a & known_b
    if name != "xori":
        flip = -1 if name == "andi" else 0
        known = known | (known_a & (a.data ^ flip)) | (known_b & (b.data ^ flip))
    return _with_known(combine(a, b), known, _made(a) | _made(b))


def shifted(result: Lanes, value: Lanes, shift: Callable[[Array], Array], is_lost: Any) -> Lanes:
    """Of a shift, an extension or a truncation, which moves the undefined bits as it moves the data."""
    if value.poison is None or value.data.dtype == object:
        return result
    return _with_known(result, ~shift(np.asarray(~_known(value)).astype(value.data.dtype)), _made(value) | is_lost)


def regrouped(result: Lanes, value: Lanes, regroup: Callable[[Array], Array]) -> Lanes:
    """Of a bitcast between integers."""
    return (
        result if np.any(_made(value)) else _with_known(result, regroup(_known(value).astype(value.data.dtype)), False)
    )
