"""Evaluators of the casts of `arith`."""

import numpy as np

from mlirvec.interpreter.core.registry import Evaluator, builds
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.ops.shared.elementwise import elementwise, short_name
from mlirvec.ir.types import MemRefType
from mlirvec.numerics.conversions import UNSIGNED_CASTS, converter
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import Format, floats_of, format_of, from_pattern, integers_of, to_pattern
from mlirvec.numerics.lanes import Array, Lanes
from mlirvec.numerics.scalar_functions import lanewise


def _formats(site: Site) -> tuple[Format, Format]:
    if isinstance(site.op.type("source"), MemRefType):
        raise CannotRun(f"{site.op.name} of a memref cannot be evaluated")
    return format_of(site.op.type("source")), format_of(site.op.type("result"))


@elementwise(
    "arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui", "arith.sitofp",
    "arith.uitofp",
    "arith.fptosi", "arith.fptoui", "arith.extf", "arith.truncf", "arith.convertf",
)  # fmt: skip
def _convert(site: Site) -> Evaluator:
    properties, signed = site.op.properties, short_name(site) not in UNSIGNED_CASTS
    convert = converter(*_formats(site), signed, properties.get("roundingmode"))
    # The signs with which the number is promised to stay the same.
    promises = [flag == "nsw" for flag in properties.get("overflowFlags", ())] + [signed] * bool(
        properties.get("isExact")
    )
    if not promises and not properties.get("nonNeg"):
        return convert

    def keeping_promises(value: Lanes) -> Lanes:
        source, result = integers_of(site.op.type("source")), convert(value)
        for with_sign in promises:
            result = result.poisoned(
                ~integers_of(site.op.type("result")).holds(source.exact(value.data, with_sign), with_sign)
            )
        return result.poisoned(value.data < 0) if properties.get("nonNeg") else result

    return keeping_promises


@builds("arith.bitcast")
def _bitcast(site: Site) -> Evaluator:
    source, target = _formats(site)
    return lanewise(lambda data: from_pattern(to_pattern(data, source), target))


@elementwise("arith.scaling_extf", "arith.scaling_truncf")
def _scaling(site: Site) -> Evaluator:
    target, mode = floats_of(site.op.type("result")), site.op.properties.get("roundingmode")
    apply = np.multiply if short_name(site) == "scaling_extf" else np.divide

    def scale(data: Array, scales: Array) -> Array:
        # Only the exponent of a scale counts.
        numbers = widened(scales)
        powers = np.where(
            np.isfinite(numbers), np.ldexp(1.0, np.where(numbers == 0, -127, np.frexp(numbers)[1] - 1)), np.nan
        )
        return target.round(apply(widened(data), powers), mode)

    return lanewise(scale)
