"""Lowerings of `index`, most of whose ops are those of `arith` on one type."""

from typing import Any

from mlirvec.dialects.index import COUNTERPARTS
from mlirvec.lowering.core.registry import LOWERINGS, lowers
from mlirvec.lowering.core.representation import Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.ops.shared.elementwise import evaluated_constant


@lowers(*COUNTERPARTS)
def _as_arith(site: CodeSite, *operands: Rows) -> Any:
    return LOWERINGS[COUNTERPARTS[site.op.kind]](site, *operands)


lowers("index.constant", "index.bool.constant", "index.sizeof")(evaluated_constant)
