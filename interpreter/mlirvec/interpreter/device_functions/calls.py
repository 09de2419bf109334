"""Runs a row of the table of built-ins."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.device_functions.overloads import CType
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.device_functions.effects import CallKit, Pointer
from mlirvec.interpreter.device_functions.kit import from_numbers, to_numbers
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import Format, format_of, from_pattern, to_pattern
from mlirvec.numerics.lanes import Lanes


def _pointer(memory: Any, type_: CType) -> Pointer:
    if not isinstance(memory, MemRef):
        raise CannotRun("a built-in can be evaluated only with a memref for each pointer")
    return Pointer(memory, type_)


def _as_bits(stored: Format) -> Format:
    return stored.bits if isinstance(stored, FloatFormat) else stored


def _compute(kit: CallKit, call: Call, arguments: Sequence[Any], results: Sequence[Type]) -> list[Lanes]:
    builtin, overload = call
    assert builtin.formula
    takes_bits = builtin.takes == "bits"
    operands, pointers, poison = [], [], np.zeros(1, bool)
    for argument, type_ in zip(arguments, overload.parameters, strict=True):
        if type_.space:
            pointers.append(argument)
            continue
        data, stored = argument.data, format_of(type_.type)
        if takes_bits:
            data, stored = to_pattern(data, stored), _as_bits(stored)
        operands.append(to_numbers(data, type_, stored))
        if argument.poison is not None:
            poison = poison | (argument.poison if builtin.reach == "per lane" else argument.poison.any())
    numbers = builtin.formula(kit, *operands)
    poison = poison | (kit.undefined if builtin.reach == "per lane" else np.any(kit.undefined))

    def value(numbers: Any, type_: CType, stored: Format) -> Lanes:
        data = from_numbers(numbers, type_, _as_bits(stored) if takes_bits else stored)
        where = np.broadcast_to(poison if data.shape else poison.any(), data.shape)
        return Lanes(from_pattern(data, stored) if takes_bits else data, where)

    outcomes = numbers if isinstance(numbers, tuple) else (numbers,)
    for pointer, outcome in zip(pointers, outcomes[len(results) :], strict=False):
        pointer.write(0, value(outcome, pointer.type, format_of(pointer.type.type)))
    return list(map(value, outcomes, overload.results, map(format_of, results)))


def call_builtin(site: Site, call: Call, arguments: Sequence[Any], results: Sequence[Type]) -> list[Any]:
    builtin, overload = call
    if builtin.formula is None:
        raise CannotRun(f"{builtin.name} is an image function, and evaluating images is not supported")
    kit, pairs = CallKit(site, call), zip(arguments, overload.parameters, strict=True)
    given = [_pointer(argument, type_) if type_.space else argument for argument, type_ in pairs]
    if builtin.takes != "values":
        return _compute(kit, call, given, results)
    return [builtin.formula(kit, *given)][: len(results)]
