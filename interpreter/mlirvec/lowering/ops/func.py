"""Lowerings of `func`."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.device_functions import declared_call
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FunctionType
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.requests import call_back
from mlirvec.lowering.core.signatures import declare
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.kernels import is_kernel
from mlirvec.lowering.llvm.code import Reg, global_name, struct_of
from mlirvec.lowering.ops.shared.control import yield_all

_RUNNER_PREFIXES = ("print", "rtclock", "nanoTime")


def _function_named(site: CodeSite, name: str) -> Operation:
    function = site.output.chunk.lookup(site.op, name)
    if function is None or not function.has_trait(Trait.FUNCTION) or function.broken:
        raise CannotLower(f"@{name} is no function of this file, so it cannot be called")
    if is_kernel(site.output, function) and not site.on_host:
        raise CannotLower(f"@{name} is a kernel, so it can be launched but not called")
    return function


def function_address(site: CodeSite, function: Operation) -> Reg:
    if function.region("body"):
        site.output.called.append(function)
    elif site.on_host:
        raise CannotLower(f"@{function['sym_name']} has no body here, and it is no function of the runner")
    else:
        declare(site.output, function)
    return Reg("ptr", 0, global_name(site.output.symbol(function)))


def call(site: CodeSite, callee: Reg, signature: FunctionType, arguments: Sequence[Any]) -> list[Any]:
    code, types = site.code, site.types
    flat, slots = types.flatten(arguments, signature.inputs), types.returned(signature.results)
    returned = code.call(callee.name, struct_of(types.passed(slots)), *code.recast(flat, types.passed(flat)))
    return types.assemble(code, code.recast(code.members(returned, types.passed(slots)), slots), signature.results)


@lowers("func.constant")
def _constant(site: CodeSite) -> Reg:
    return function_address(site, _function_named(site, site["value"]))


@lowers("func.call_indirect")
def _call_indirect(site: CodeSite, callee: Rows, arguments: list[Any]) -> list[Any]:
    return call(site, callee.reg, FunctionType(tuple(site.op.types["operands"]), tuple(site.result_types)), arguments)


@lowers("func.call")
def call_by_name(site: CodeSite, arguments: list[Any]) -> Sequence[Any]:
    function = _function_named(site, site["callee"])
    signature: FunctionType = function["function_type"]
    if (site.op.types["operands"], site.result_types) != (list(signature.inputs), list(signature.results)):
        raise CannotLower(f"this call does not fit @{site['callee']}")
    if not function.region("body"):
        if (builtin := declared_call(function)) is not None:
            from mlirvec.lowering.device_functions.calls import lower_builtin

            if (results := lower_builtin(site, builtin, arguments, site.result_types)) is not None:
                return results
        if site.on_host and site["callee"].startswith(_RUNNER_PREFIXES):
            return call_back(site, arguments, signature.inputs, signature.results)
    return call(site, function_address(site, function), signature, arguments)


lowers("func.return")(yield_all)
