"""Evaluators of `spirv`."""

from typing import Any

import numpy as np

from mlirvec.dialects.device_functions.table import BY_OP
from mlirvec.dialects.spirv.core import WITH_STAND_IN, stand_in
from mlirvec.dialects.spirv.device_functions import call_of
from mlirvec.dialects.spirv.types import members
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.device_functions.calls import call_builtin
from mlirvec.interpreter.launch.forms import (
    as_it_is,
    once_for_each_value,
    with_leading_axis,
)
from mlirvec.ir.types import DialectType, VectorType
from mlirvec.numerics.conversions import recast
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import (
    Lanes,
    Struct,
    as_int,
    move,
    select,
)
from mlirvec.numerics.structs import part_of, with_part


@builds(*WITH_STAND_IN)
def _as_another_op(site: Site) -> Evaluator:
    op = stand_in(site.op)
    return BUILDERS[op.kind](Site(op, site.machine))


def _builtin_threads(site: Site, ordinary: Evaluator) -> Evaluator:
    """A struct holds the values of one thread."""
    return (once_for_each_value if isinstance(site.op.type("result"), DialectType) else as_it_is)(site, ordinary)


@builds(*BY_OP, threads=_builtin_threads)
def _builtin(site: Site) -> Evaluator:
    call, result = call_of(site.op), site.op.type("result")
    if not isinstance(result, DialectType):
        return lambda *operands: call_builtin(site, call, operands, [result])[0]
    types = members(result)
    return lambda *operands: Struct(types, tuple(call_builtin(site, call, operands, types)))


@evaluates("spirv.Return", "spirv.ReturnValue")
def _return(site: Site, *values: Any) -> tuple[Any, ...]:
    return values


@evaluates("spirv.Bitcast", threads=with_leading_axis)
def _bitcast(site: Site, value: Lanes) -> Lanes:
    threads = value.shape[: len(value.shape) - len(site.shape("source"))]
    return recast(value, format_of(site.op.type("source")), format_of(site.op.type("result")), threads + site.shape())


@evaluates("spirv.CompositeConstruct")
def _construct(site: Site, parts: list[Any]) -> Any:
    if isinstance(site.op.type("result"), VectorType):
        return move(lambda *data: np.hstack(data), *parts)
    return Struct(members(site.op.type("result")), tuple(parts))


def _with_lane(vector: Lanes, lane: int, value: Lanes) -> Lanes:
    return select(np.arange(len(vector.data)) == lane, value, vector)


@evaluates("spirv.CompositeExtract")
def _extract(site: Site, whole: Any) -> Any:
    return part_of(whole, site.op.type("source"), site["indices"], lambda vector, lane: vector.lane(lane))


@evaluates("spirv.CompositeInsert")
def _insert(site: Site, part: Any, whole: Any) -> Any:
    return with_part(whole, site.op.type("destination"), site["indices"], part, _with_lane)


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
