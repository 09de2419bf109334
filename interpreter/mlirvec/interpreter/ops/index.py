"""Evaluators of `index`, most of whose ops are those of `arith` on one type."""

from mlirvec.dialects.index import COUNTERPARTS
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds
from mlirvec.interpreter.core.site import Site
from mlirvec.numerics.integers import from_bool
from mlirvec.numerics.lanes import Lanes, index_value


@builds(*COUNTERPARTS)
def _as_arith(site: Site) -> Evaluator:
    return BUILDERS[COUNTERPARTS[site.op.kind]](site)


@builds("index.constant", "index.bool.constant", "index.sizeof")
def _index_constant(site: Site) -> Evaluator:
    value = site.op.properties.get("value", 64)
    result = Lanes(from_bool(value)) if isinstance(value, bool) else index_value(value)
    return lambda: result
