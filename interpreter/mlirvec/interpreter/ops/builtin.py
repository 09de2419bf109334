"""Evaluators of `builtin`."""

from collections.abc import Sequence
from typing import Any

from mlirvec.interpreter.core.registry import Evaluator, builds, with_form
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is


@builds("builtin.unrealized_conversion_cast")
def _unrealized_cast(site: Site) -> Evaluator:
    def unchanged(sources: list[Any]) -> Sequence[Any]:
        return sources

    if site.op.types["sources"] == site.op.types["results"]:
        return with_form(site, unchanged, as_it_is)
    from mlirvec.interpreter.ops.llvm.casts import conversion  # Only half-lowered code needs it.

    return conversion(site)
