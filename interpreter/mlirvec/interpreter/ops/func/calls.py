"""Evaluators of calls and returns."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.shared.functions import is_callable
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    as_it_is,
    decided_by,
)
from mlirvec.interpreter.ops.func.runtime import call_runtime
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import CannotRun, Fault

evaluates("func.return")(yield_all)


@evaluates("func.constant")
def _function(site: Site, name: str = "value") -> Operation:
    function = site.machine.chunk.lookup(site.op, site[name])
    if function is None or not is_callable(function) or function.broken:
        raise CannotRun(f"@{site[name]} is no func.func of this file, so it cannot be called")
    return function


@evaluates("func.call_indirect", threads=decided_by(0))
def _call_indirect(site: Site, function: Operation, arguments: list[Any]) -> Sequence[Any]:
    if not function.region("body"):
        return call_runtime(site, function, arguments)
    try:
        return site.machine.call(function, arguments)
    except Fault as fault:
        fault.callers += [site.op] if fault.op else []
        raise


@evaluates("func.call", threads=as_it_is)
def _call(site: Site, arguments: list[Any]) -> Sequence[Any]:
    function = _function(site, "callee")
    signature = function["function_type"]
    if (list(signature.inputs), list(signature.results)) != (site.op.types["operands"], site.op.types["results"]):
        raise CannotRun(f"this call does not fit @{site['callee']}")
    return _call_indirect(site, function, arguments)
