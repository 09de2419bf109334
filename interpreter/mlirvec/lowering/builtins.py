"""Hooks the built-ins and the `spirv` dialect into the lowering. What lowers them is loaded when they occur."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.builtins import declared_call
from mlirvec.ir.operations import Operation
from mlirvec.lowering.calls import DECLARED_CALLS
from mlirvec.lowering.site import PREPARATIONS, Scope, Site


@DECLARED_CALLS.append
def _call(site: Site, function: Operation, arguments: list[Any]) -> Sequence[Any] | None:
    if (call := declared_call(function)) is None:
        return None
    from mlirvec.lowering.builtin_calls import lower_builtin

    return lower_builtin(site, call, arguments, site.result_types)


@PREPARATIONS.append
def _structs(scope: Scope) -> None:
    if ops := [op for op in scope.function.walk() if op.name.startswith("spirv.")]:
        from mlirvec.lowering.spirv import keep_structs_apart

        keep_structs_apart(scope, ops)
