"""Evaluators of the `llvm` ops that work lane by lane."""

from typing import Any

import numpy as np

from mlirvec.dialects.llvm.arithmetic import COUNTERPARTS, POISON_FLAGS, stand_in
from mlirvec.dialects.llvm.types import space_of
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import with_leading_axis
from mlirvec.ir.operations import Value
from mlirvec.ir.types import I1, with_element
from mlirvec.numerics.conversions import converter, recast
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import floats_of, format_of, integers_of, to_pattern
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import Array, Lanes, Struct
from mlirvec.numerics.scalar_functions import combiner, lanewise

_RESOURCE = 8


def _as(site: Site, kind: str = "") -> Evaluator:
    op = stand_in(site.op, kind)
    return BUILDERS[op.kind](Site(op, site.machine))


@builds(*COUNTERPARTS)
def _as_counterpart(site: Site) -> Evaluator:
    evaluate, properties = _as(site), site.op.properties
    if properties.get("isDisjoint"):
        return lambda lhs, rhs: evaluate(lhs, rhs).poisoned(lhs.data & rhs.data != 0)
    if properties.get(POISON_FLAGS.get(site.op.kind, "")):
        special = integers_of(site.op.type("result")).lowest if site.op.kind.endswith("abs") else 0
        return lambda operand: evaluate(operand).poisoned(operand.data == special)
    return evaluate


@builds("llvm.ptrtoint", "llvm.inttoptr")
def _resize(site: Site) -> Evaluator:
    return converter(format_of(site.op.type("source")), format_of(site.op.type("result")), signed=False)


@evaluates("llvm.addrspacecast")
def _cast_space(site: Site, pointer: Lanes) -> Lanes:
    """A descriptor has no offset."""
    is_descriptor = space_of(site.op.type("result")) == _RESOURCE
    return lanewise(lambda data: data >> 32 << 32)(pointer) if is_descriptor else pointer


@evaluates("llvm.bitcast", threads=with_leading_axis)
def _bitcast(site: Site, value: Lanes) -> Lanes:
    threads = value.shape[: len(value.shape) - len(site.shape("source"))]
    return recast(value, format_of(site.op.type("source")), format_of(site.op.type("result")), threads + site.shape())


@evaluates("llvm.intr.is.fpclass")
def _class_test(site: Site, value: Lanes) -> Lanes:
    stored = floats_of(site.op.type("operand"))

    def test(data: Array) -> Array:
        """The bits are for signalling and quiet NaN, and then for each class from minus infinity up."""
        size = np.abs(widened(data))
        rank = (size > 0) * 1 + (size >= stored.smallest_normal) + np.isinf(size)
        is_quiet = to_pattern(data, stored) >> stored.fraction_bits - 1 & 1
        bit = np.where(np.isnan(size), is_quiet, np.where(np.signbit(widened(data)), 5 - rank, 6 + rank))
        return from_bool(site["bit"] >> bit & 1 == 1)

    return lanewise(test)(value)


@builds("llvm.intr.sincos", threads=with_leading_axis)
def _sincos(site: Site) -> Evaluator:
    type_ = site.op.type("operand")
    functions = []
    for name in ("math.sin", "math.cos"):
        op = stand_in(site.op, name)
        op.types, op.results = {"operand": [type_], "result": [type_]}, [Value("", op.span, type_)]
        functions.append(BUILDERS[name](Site(op, site.machine)))
    return lambda value: Struct((type_, type_), tuple(function(value) for function in functions))


@evaluates("llvm.intr.uadd.with.overflow", threads=with_leading_axis)
def _add_with_carry(site: Site, lhs: Lanes, rhs: Lanes) -> Any:
    type_, stored = site.op.type("lhs"), integers_of(site.op.type("lhs"))
    total = combiner("add", stored)(lhs, rhs)
    carry = lanewise(lambda whole, part: from_bool(stored.unsigned(whole) < stored.unsigned(part)))(total, lhs)
    return Struct((type_, with_element(type_, I1)), (total, carry))
