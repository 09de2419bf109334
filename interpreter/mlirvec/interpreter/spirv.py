"""Evaluators of `spirv`."""

from typing import Any, NamedTuple

import numpy as np

from mlirvec.dialects.builtins.table import BY_OP
from mlirvec.dialects.spirv import WITH_STAND_IN, stand_in
from mlirvec.dialects.spirv_builtins import call_of
from mlirvec.dialects.spirv_types import members
from mlirvec.interpreter.builtin_calls import call_builtin
from mlirvec.interpreter.faults import CannotRun, UndefinedBehaviour
from mlirvec.interpreter.formats import format_of, from_pattern, to_pattern
from mlirvec.interpreter.integers import integer_format
from mlirvec.interpreter.machine import Site
from mlirvec.interpreter.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.values import Lanes, as_int, move, select
from mlirvec.ir.types import DialectType, Type, VectorType


class Struct(NamedTuple):
    types: tuple[Type, ...]
    """The checks take any two struct types as equal, so a run must compare them."""
    parts: tuple[Any, ...]


@builds(*WITH_STAND_IN)
def _as_another_op(site: Site) -> Evaluator:
    op = stand_in(site.op)
    return BUILDERS[op.kind](Site(op, site.machine))


@builds(*BY_OP)
def _builtin(site: Site) -> Evaluator:
    call, result = call_of(site.op), site.op.type("result")
    if not isinstance(result, DialectType):
        return lambda *operands: call_builtin(site, call, operands, [result])[0]
    types = members(result)
    return lambda *operands: Struct(types, tuple(call_builtin(site, call, operands, types)))


@evaluates("spirv.Return", "spirv.ReturnValue")
def _return(site: Site, *values: Any) -> tuple[Any, ...]:
    return values


@evaluates("spirv.Bitcast")
def _bitcast(site: Site, value: Lanes) -> Lanes:
    source, target = format_of(site.op.type("source")), format_of(site.op.type("result"))
    shape = (*site.shape(), target.width)
    bits = integer_format(source.width).to_bits(to_pattern(value.data, source)).reshape(shape)
    poison = np.repeat(value.poison_mask(), source.width).reshape(shape).any(axis=-1)
    return Lanes(from_pattern(integer_format(target.width).from_bits(bits), target), np.asarray(poison))


@evaluates("spirv.CompositeConstruct")
def _construct(site: Site, parts: list[Any]) -> Any:
    if isinstance(site.op.type("result"), VectorType):
        return move(lambda *data: np.hstack(data), *parts)
    return Struct(members(site.op.type("result")), tuple(parts))


def _struct(value: Any, type_: Type) -> Struct:
    if value.types != members(type_):
        raise CannotRun(f"this value was not made as a {type_}")
    found: Struct = value
    return found


def _with_lane(vector: Lanes, lane: int, value: Lanes) -> Lanes:
    return select(np.arange(len(vector.data)) == lane, value, vector)


@evaluates("spirv.CompositeExtract")
def _extract(site: Site, value: Any) -> Any:
    type_ = site.op.type("source")
    for index in site["indices"]:
        if isinstance(type_, VectorType):
            return value.lane(index)
        value, type_ = _struct(value, type_).parts[index], members(type_)[index]
    return value


@evaluates("spirv.CompositeInsert")
def _insert(site: Site, part: Any, whole: Any) -> Any:
    def replaced(value: Any, type_: Type, indices: tuple[int, ...]) -> Any:
        if not indices:
            return part
        if isinstance(type_, VectorType):
            return _with_lane(value, indices[0], part)
        types, parts = _struct(value, type_)
        inner = replaced(parts[indices[0]], types[indices[0]], indices[1:])
        return Struct(types, (*parts[: indices[0]], inner, *parts[indices[0] + 1 :]))

    return replaced(whole, site.op.type("destination"), site["indices"])


def _lane(vector: Lanes, position: Lanes) -> int:
    if not 0 <= (lane := as_int(position)) < len(vector.data):
        raise UndefinedBehaviour(f"the vector has {len(vector.data)} lanes, so there is no lane {lane}")
    return lane


@evaluates("spirv.VectorExtractDynamic")
def _extract_dynamic(site: Site, vector: Lanes, position: Lanes) -> Lanes:
    return vector.lane(_lane(vector, position))


@evaluates("spirv.VectorInsertDynamic")
def _insert_dynamic(site: Site, vector: Lanes, value: Lanes, position: Lanes) -> Lanes:
    return _with_lane(vector, _lane(vector, position), value)
