"""Lowerings of `builtin`."""

from typing import Any

from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.site import CodeSite


@lowers("builtin.unrealized_conversion_cast")
def _unrealized_cast(site: CodeSite, sources: list[Any]) -> list[Any]:
    if site.op.types["sources"] == site.op.types["results"]:
        return sources
    from mlirvec.lowering.ops.llvm.descriptors import conversion  # Only half-lowered code needs it.

    return conversion(site, sources)
