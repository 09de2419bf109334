"""Evaluators of the constants, arithmetic and comparisons of `arith`."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirvec.interpreter.core.registry import Evaluator, builds
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    decided_by,
    each_alone,
    lane_by_lane,
)
from mlirvec.interpreter.launch.threads import running_threads
from mlirvec.interpreter.launch.varying import (
    Varying,
    rows,
)
from mlirvec.interpreter.ops.shared.elementwise import elementwise, short_name, with_shape_check
from mlirvec.ir.types import DialectType, FunctionType, MemRefType, TensorType
from mlirvec.numerics import defined_bits, scalar_functions
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import floats_of, format_of, integers_of
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    defined,
    in_lane,
    select,
)
from mlirvec.numerics.literals import literal_value
from mlirvec.numerics.scalar_functions import combiner, lanewise

_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge,
}  # fmt: skip
_EXACT_RESULTS: dict[str, Callable[[Any, Any], Any]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
}


@builds("arith.constant")
def _constant(site: Site) -> Evaluator:
    if isinstance(site.op.type("result"), MemRefType):
        raise CannotRun("a constant memref cannot be evaluated, since it has no memory; memref.global gives it some")
    shape = site.machine.heap.check_size(site.shape())
    value = literal_value(site["value"], shape, site.machine.chunk.owner(site.op).skeleton.unit.resources)
    return lambda: value


@elementwise(*(f"arith.{name}" for name in scalar_functions.NAMES))
def _binary(site: Site) -> Evaluator:
    name, stored = short_name(site), format_of(site.op.type("result"))
    combine = combiner(name, stored)
    if isinstance(stored, FloatFormat):
        mode = site.op.properties.get("roundingmode")
        if mode not in (None, "to_nearest_even"):
            raise CannotRun(f"{site.op.name} cannot be evaluated in the rounding mode {mode}")
        return combine
    flags = site.op.properties.get("overflowFlags")
    if not flags:
        return combine

    def without_overflow(lhs: Lanes, rhs: Lanes) -> Lanes:
        result = combine(lhs, rhs)
        for signed in (flag == "nsw" for flag in flags):
            exact = _EXACT_RESULTS[name](stored.exact(lhs.data, signed), stored.exact(rhs.data, signed))
            result = result.poisoned(~stored.holds(exact, signed))
        return result

    return without_overflow


def _truncated(a: Any, b: Any) -> Any:
    return a // b + np.asarray((a % b != 0) & ((a < 0) != (b < 0)), bool)


# Each takes numbers that already have the op's sign.
_DIVISIONS: dict[str, Callable[[Any, Any], Any]] = {
    "divsi": _truncated,
    "divui": operator.floordiv,
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda a, b: a // b + np.asarray(a % b != 0, bool),
    "ceildivui": lambda a, b: a // b + np.asarray(a % b != 0, bool),
    "remsi": lambda a, b: a - _truncated(a, b) * b,
    "remui": operator.mod,
}


@elementwise(*(f"arith.{name}" for name in _DIVISIONS))
def _division(site: Site) -> Evaluator:
    name, stored = short_name(site), integers_of(site.op.type("result"))
    signed, divide, is_exact = name.endswith("si"), _DIVISIONS[name], site.op.properties.get("isExact")

    def evaluate(lhs: Lanes, rhs: Lanes) -> Lanes:
        a, b = lhs.data, defined(rhs, "the divisor")
        if (zero := np.asarray(b == 0)).any():
            raise UndefinedBehaviour(f"this divides by zero{in_lane(zero)}")
        if not signed:
            a, b = stored.unsigned(a), stored.unsigned(b)
        elif name != "remsi" and (overflow := (a == stored.lowest) & (b == -1) & ~lhs.poison_mask()).any():
            raise UndefinedBehaviour(
                f"{stored.lowest} divided by -1 does not fit in {stored.width} bits{in_lane(overflow)}"
            )
        if stored.is_wide:
            a, b = a[None], b[None]
        result = Lanes(stored.wrap(divide(a, b)).reshape(lhs.shape)).spoiled_by(lhs)
        return result.poisoned(np.reshape(a % b != 0, lhs.shape)) if is_exact else result

    return evaluate


@elementwise("arith.shli", "arith.shrsi", "arith.shrui")
def _shift(site: Site) -> Evaluator:
    name, stored = short_name(site), integers_of(site.op.type("result"))
    flags, is_exact = site.op.properties.get("overflowFlags", ()), site.op.properties.get("isExact")

    def shifted(how: str, data: Array, counts: Array) -> Array:
        numbers = np.asarray(data if how == "shrsi" else stored.unsigned(data))
        return stored.wrap(
            (operator.lshift if how == "shli" else operator.rshift)(numbers, counts.astype(numbers.dtype))
        )

    def evaluate(lhs: Lanes, rhs: Lanes) -> Lanes:
        too_far = np.asarray(stored.unsigned(rhs.data) >= stored.width, bool)
        counts = np.where(too_far, 0, stored.unsigned(rhs.data))
        data = shifted(name, lhs.data, counts)
        result = Lanes(data).spoiled_by(lhs, rhs).poisoned(too_far)
        if lhs.poison is not None and not flags and not is_exact:
            result = defined_bits.shifted(
                result, lhs, lambda bits: shifted(name, bits, counts), too_far | rhs.poison_mask()
            )
        # Each promise says that shifting back gives the operand.
        for back, promised in (("shrsi", "nsw" in flags), ("shrui", "nuw" in flags), ("shli", is_exact)):
            if promised:
                result = result.poisoned(shifted(back, data, counts) != lhs.data)
        return result

    return evaluate


@elementwise("arith.addui_extended", "arith.subui_extended", "arith.mulsi_extended", "arith.mului_extended")
def _extended(site: Site) -> Evaluator:
    name, stored = short_name(site), integers_of(site.op.type("result"))
    signed, compute = name.startswith("mulsi"), _EXACT_RESULTS[name[:3] + "i"]

    def evaluate(lhs: Lanes, rhs: Lanes) -> list[Lanes]:
        exact = compute(stored.exact(lhs.data, signed), stored.exact(rhs.data, signed))
        high = exact >> stored.width
        second = stored.wrap(high) if name.startswith("mul") else from_bool(high != 0)
        return [Lanes(data).spoiled_by(lhs, rhs) for data in (stored.wrap(exact), second)]

    return evaluate


@elementwise("arith.cmpi")
def _compare_integers(site: Site) -> Evaluator:
    predicate = site.op.properties.get("predicate") or site["pred"]
    stored, compare = integers_of(site.op.type("lhs")), _ORDERS[predicate[-2:]]
    if predicate.startswith("u"):
        return lanewise(lambda a, b: from_bool(compare(stored.unsigned(a), stored.unsigned(b))))
    return lanewise(lambda a, b: from_bool(compare(a, b)))


@elementwise("arith.cmpf")
def _compare_floats(site: Site) -> Evaluator:
    predicate = site["predicate"]
    with_nan = predicate == "true" or predicate.startswith("u")

    def compare(lhs: Array, rhs: Array) -> Array:
        a, b = widened(lhs), widened(rhs)
        ordered = _ORDERS[predicate[1:]](a, b) if predicate[1:] in _ORDERS else predicate in ("true", "ord")
        return from_bool(np.where(np.isnan(a) | np.isnan(b), with_nan, ordered))

    return lanewise(compare)


def _select_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    whole, by_lane = decided_by(0)(site, ordinary), lane_by_lane(site, _select_lanes)
    is_plain = not isinstance(site.op.type("result"), MemRefType | TensorType | FunctionType | DialectType)

    def evaluate(condition: Any, *choices: Any) -> Any:
        if str(site.op.type("condition")) != "i1":
            return lane_by_lane(site, ordinary)(condition, *choices)
        if is_plain and isinstance(condition, Varying):
            return by_lane(condition, *choices)
        is_poison = rows(condition, running_threads(site)).poison is not None
        return (each_alone(site, ordinary) if is_poison else whole)(condition, *choices)

    return evaluate


def _select_lanes(condition: Lanes, lhs: Lanes, rhs: Lanes) -> Lanes:
    return select(condition.data != 0, lhs, rhs).spoiled_by(condition)


@builds("arith.select", threads=_select_threads)
def _select(site: Site) -> Evaluator:
    def whole(condition: Lanes, lhs: Any, rhs: Any) -> Any:
        if condition.shape:
            # The body of a `linalg` op is running on whole arrays.
            return _select_lanes(condition, lhs, rhs)
        if isinstance(lhs, Lanes) and condition.poison is not None:
            return lhs.spoiled_by(condition)
        return lhs if defined(condition, "the condition") else rhs

    return whole if str(site.op.type("condition")) == "i1" else with_shape_check(site, _select_lanes)


@elementwise("arith.negf")
def _negate(site: Site) -> Evaluator:
    return lanewise(np.negative)


@elementwise("arith.flush_denormals")
def _flush_denormals(site: Site) -> Evaluator:
    stored = floats_of(site.op.type("result"))

    def flush(data: Array) -> Array:
        numbers = widened(data)
        return np.where(np.abs(numbers) < stored.smallest_normal, stored.round(np.copysign(0.0, numbers)), data)

    return lanewise(flush)
