"""Evaluators of constants, and of the ops on structs and arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.llvm.types import ArrayType, StructType, part_of, parts_of
from mlirvec.interpreter.core.registry import Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is, lane_by_lane
from mlirvec.interpreter.launch.varying import Stacked, rows
from mlirvec.interpreter.ops.llvm.pointers import from_parts
from mlirvec.interpreter.ops.vector.shapes import replaced
from mlirvec.ir.attributes import ArrayAttribute, ElementsAttribute, NumberAttribute, StringAttribute
from mlirvec.ir.types import Attribute, Type
from mlirvec.numerics.causes import Cause
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of, to_pattern
from mlirvec.numerics.lanes import Lanes, Struct, move, reshaped, select
from mlirvec.numerics.literals import literal_value

_BYTES_FOR_A_PART = 100


def is_struct(type_: Type) -> bool:
    """Whether its values are held as a `Struct`."""
    return isinstance(type_, StructType) or (isinstance(type_, ArrayType) and type_.plain is None)


def _filled(site: Site, type_: Type, cause: Cause | None) -> Any:
    """Zero, or with a cause, poison."""
    if is_struct(type_):
        site.machine.heap.check_size([parts_of(type_)], _BYTES_FOR_A_PART)
        if isinstance(type_, ArrayType):
            return from_parts(type_, [_filled(site, type_.item, cause)] * type_.length)
        return from_parts(type_, [_filled(site, part_of(type_, index), cause) for index in range(parts_of(type_))])
    zeros = np.broadcast_to(np.zeros((), format_of(type_).dtype), site.shape(type_))
    return Lanes(zeros, np.broadcast_to(np.True_, zeros.shape), cause) if cause else Lanes(zeros)


def constant_value(site: Site, value: Attribute, type_: Type) -> Any:
    if isinstance(value, StringAttribute):
        return Lanes(np.frombuffer(value.value.encode(errors="surrogateescape"), np.int8))
    if isinstance(value, ArrayAttribute) and value.items:
        return from_parts(
            type_, [constant_value(site, item, part_of(type_, at)) for at, item in enumerate(value.items)]
        )
    if not isinstance(value, NumberAttribute | ElementsAttribute):
        raise CannotRun(f"the constant {value} cannot be evaluated")
    shape, written, stored = site.shape(type_), format_of(value.type), format_of(type_)
    own = site.shape(value.type)
    lanes = literal_value(
        value, own if math.prod(own) == math.prod(shape) else shape, site.machine.chunk.skeleton.unit.resources
    )
    if written is not stored and not isinstance(stored, FloatFormat):
        pattern = to_pattern(lanes.data, written)
        # LLVM widens a truth value with zeros, and any other integer with its sign.
        lanes = Lanes(stored.wrap(-pattern if written.width == 1 else pattern))
    return lanes if lanes.shape == shape else reshaped(lanes, shape)


@builds("llvm.mlir.constant")
def _constant(site: Site) -> Evaluator:
    value = constant_value(site, site["value"], site.op.type("result"))
    return lambda: value


@builds("llvm.mlir.poison", "llvm.mlir.undef", "llvm.mlir.zero")
def _blank(site: Site) -> Evaluator:
    value = _filled(site, site.op.type("result"), None if site.op.kind.endswith("zero") else Cause("made", site.op))
    return lambda: value


def _part(whole: Any, position: Sequence[int]) -> Any:
    while position and isinstance(whole, Struct):
        whole, position = whole.parts[position[0]], position[1:]
    if not position:
        return whole
    if isinstance(whole, Stacked):
        return Stacked(whole.threads, move(lambda data: data[:, *position], whole.lanes))
    return move(lambda data: data[tuple(position)], whole)


def _with_part(whole: Any, position: Sequence[int], part: Any) -> Any:
    if not position:
        return part
    if isinstance(whole, Struct):
        parts = list(whole.parts)
        parts[position[0]] = _with_part(parts[position[0]], position[1:], part)
        return Struct(whole.types, tuple(parts))
    if threads := next((each.threads for each in (whole, part) if isinstance(each, Stacked)), None):
        return Stacked(threads, replaced(rows(whole, threads), (slice(None), *position), rows(part, threads)))
    return replaced(whole, tuple(position), part)


@evaluates("llvm.extractvalue", threads=as_it_is)
def _extract(site: Site, whole: Any) -> Any:
    return _part(whole, site["position"])


@evaluates("llvm.insertvalue", threads=as_it_is)
def _insert(site: Site, whole: Any, part: Any) -> Any:
    return _with_part(whole, site["position"], part)


def _each_member(function: Callable[..., Any], *values: Any) -> Any:
    if not isinstance(first := values[0], Struct):
        return function(*values)
    members = zip(*(value.parts for value in values), strict=True)
    return Struct(first.types, tuple(_each_member(function, *each) for each in members))


def _select_lanes(condition: Lanes, lhs: Lanes, rhs: Lanes) -> Lanes:
    return select(condition.data != 0, lhs, rhs).spoiled_by(condition)


def _select_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    by_lane = lane_by_lane(site, _select_lanes)
    return lambda condition, *choices: _each_member(lambda *pair: by_lane(condition, *pair), *choices)


@evaluates("llvm.select", threads=_select_threads)
def _select(site: Site, condition: Lanes, lhs: Any, rhs: Any) -> Any:
    if not condition.shape and condition.poison is None:
        return lhs if condition.data else rhs
    return _each_member(lambda *pair: _select_lanes(condition, *pair), lhs, rhs)


def _frozen(value: Any) -> Any:
    if isinstance(value, Stacked):
        return Stacked(value.threads, _frozen(value.lanes))
    return value if value.poison is None else Lanes(np.where(value.poison, np.zeros((), value.data.dtype), value.data))


@evaluates("llvm.freeze", threads=as_it_is)
def _freeze(site: Site, value: Any) -> Any:
    return _each_member(_frozen, value)
