"""Evaluators of `builtin`."""

from typing import Any

from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    as_it_is,
)
from mlirvec.numerics.faults import CannotRun


@evaluates("builtin.unrealized_conversion_cast", threads=as_it_is)
def _unrealized_cast(site: Site, sources: list[Any]) -> list[Any]:
    if site.op.types["sources"] != site.op.types["results"]:
        raise CannotRun(f"{site.op.name} has no meaning of its own, so it cannot be evaluated")
    return sources
