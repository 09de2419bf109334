"""Runs a row of the table of built-ins."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mlirvec.dialects.device_functions.overloads import CType
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import Evaluator, ThreadForm
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.device_functions.effects import CallKit, Pointer
from mlirvec.interpreter.device_functions.kit import from_numbers, to_numbers
from mlirvec.interpreter.launch.forms import (
    Declined,
    each_alone,
    for_access,
    from_rows,
    on_arrays,
    once_for_each_value,
    to_rows,
)
from mlirvec.interpreter.launch.meetings import (
    meet,
    refuse,
)
from mlirvec.interpreter.launch.threads import Threads, running_threads
from mlirvec.interpreter.launch.varying import (
    Varying,
    agreeing,
    collapsed,
    stacked,
    varying_among,
    within,
)
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import Format, format_of, from_pattern, integers_of, to_pattern
from mlirvec.numerics.lanes import (
    Lanes,
    Shape,
    as_int,
    reshaped,
    spread_to,
)


def _pointer(memory: Any, type_: CType, is_atomic: bool = False) -> Pointer:
    if not isinstance(memory, MemRef):
        raise CannotRun("a built-in can be evaluated only with a memref for each pointer")
    return Pointer(memory, type_, is_atomic)


def _as_bits(stored: Format) -> Format:
    return stored.bits if isinstance(stored, FloatFormat) else stored


def _compute(
    kit: CallKit, call: Call, arguments: Sequence[Any], results: Sequence[Type], threads: Shape = ()
) -> list[Lanes]:
    """With `threads`, the values have that leading axis, and the formula gets all their lanes as one vector."""
    builtin, overload = call
    assert builtin.formula
    takes_bits = builtin.takes == "bits"
    operands, pointers, poison = [], [], np.zeros(1, bool)
    for argument, type_ in zip(arguments, overload.parameters, strict=True):
        if type_.space:
            pointers.append(argument)
            continue
        if threads:
            argument = spread_to(reshaped(argument, (*threads, -1)), (*threads, overload.results[0].lanes))
        data, stored = argument.data, format_of(type_.type)
        if takes_bits:
            data, stored = to_pattern(data, stored), _as_bits(stored)
        operands.append(to_numbers(data, type_, stored))
        if argument.poison is not None:
            poison = poison | (np.ravel(argument.poison) if builtin.reach == "per lane" else argument.poison.any())
    numbers = builtin.formula(kit, *operands)
    poison = poison | (kit.undefined if builtin.reach == "per lane" else np.any(kit.undefined))

    def value(numbers: Any, type_: CType, stored: Format) -> Lanes:
        data = from_numbers(numbers, type_, _as_bits(stored) if takes_bits else stored, threads)
        where = np.broadcast_to(poison, data.size).reshape(data.shape) if data.shape else np.asarray(poison.any())
        return Lanes(from_pattern(data, stored) if takes_bits else data, where)

    outcomes = numbers if isinstance(numbers, tuple) else (numbers,)
    for pointer, outcome in zip(pointers, outcomes[len(results) :], strict=False):
        pointer.write(0, value(outcome, pointer.type, format_of(pointer.type.type)))
    return list(map(value, outcomes, overload.results, map(format_of, results)))


def _for_one(site: Site, call: Call, results: Sequence[Type], arguments: Sequence[Any]) -> list[Any]:
    builtin, overload = call
    assert builtin.formula
    is_atomic = builtin.name.startswith("atom") and builtin.name != "atomic_init"
    given = [
        _pointer(argument, type_, is_atomic and not place) if type_.space else argument
        for place, (argument, type_) in enumerate(zip(arguments, overload.parameters, strict=True))
    ]
    if builtin.takes != "values":
        return _compute(CallKit(site, call), call, given, results)
    return [builtin.formula(CallKit(site, call), *given)][: len(results)]


def _query(site: Site, call: Call, results: Sequence[Type], arguments: Sequence[Lanes]) -> list[Any]:
    """Where the running threads are in their launch."""
    threads = running_threads(site, call.builtin.name)
    assert call.builtin.formula
    dimensions = (np.array([as_int(each, "the dimension") % 2**32]) for each in arguments)
    found = np.broadcast_to(call.builtin.formula(CallKit(site, call), *dimensions), len(threads))
    return [collapsed(stacked(threads, Lanes(integers_of(results[0]).wrap(found))))]


def _copy_by_blocks(site: Site, name: str, arguments: Sequence[Any], copy: Evaluator) -> list[Any]:
    """The block as a whole makes the accesses, so they race with no thread's."""
    threads = meet(site, "workgroup", what=name)
    for block in np.split(np.arange(len(threads)), len(threads) // threads.grid.block_size):
        members = threads.part(block)
        (_, given), *others = agreeing(members, within(arguments, members))
        refuse(members, bool(others), "workgroup", f"all work-items must pass the same arguments to {name}")
        with members.one(0).running(), site.machine.heap.monitor.unobserved():
            copy(given)
    return [arguments[-1]]


@on_arrays
def _with_pointers(site: Site, ordinary: Evaluator, threads: Threads, arguments: list[Any]) -> Any:
    if not all(isinstance(each, Lanes | MemRef | Varying) for each in arguments):
        raise Declined
    return from_rows(ordinary([for_access(each, threads) for each in arguments]), threads)


def _as_one_vector(
    call: Call, results: Sequence[Type], site: Site, ordinary: Evaluator, threads: Threads, arguments: list[Any]
) -> Any:
    return from_rows(
        _compute(CallKit(site, call), call, to_rows(arguments, threads), results, (len(threads),)), threads
    )


def call_builtin(site: Site, call: Call, arguments: Sequence[Any], results: Sequence[Type]) -> list[Any]:
    """In a launch, for all running threads."""
    builtin, overload = call
    if builtin.formula is None:
        raise CannotRun(f"{builtin.name} is an image function, and evaluating images is not supported")
    for_one = partial(_for_one, site, call, results)
    form: ThreadForm = each_alone
    if builtin.reach == "launch" and builtin.takes != "values":
        running_threads(site, builtin.name)
        for_one, form = partial(_query, site, call, results), once_for_each_value
    elif builtin.reach == "launch" or not site.machine.threads:
        return for_one(arguments)
    elif builtin.name.startswith("async_work_group"):
        return _copy_by_blocks(site, builtin.name, arguments, for_one)
    elif builtin.reach == "memory" and builtin.takes == "values":
        form = _with_pointers
    elif not any(type_.space for type_ in overload.parameters):
        is_lanewise = builtin.reach == "per lane" and builtin.takes != "values" and any(varying_among(arguments))
        form = on_arrays(partial(_as_one_vector, call, results)) if is_lanewise else once_for_each_value
    outcome: list[Any] = form(site, for_one)(list(arguments))
    return outcome
