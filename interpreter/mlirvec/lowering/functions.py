"""Defines functions and kernels as a whole, with their attributes and bodies."""

import math
from collections.abc import Sequence
from typing import Any

from mlirvec.amdgpu.choosing import wrong_wave_size
from mlirvec.dialects.shared.kernels import is_lowered_kernel
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import FunctionType
from mlirvec.lowering.core.output import Output
from mlirvec.lowering.core.representation import CannotLower
from mlirvec.lowering.core.scope import Scope
from mlirvec.lowering.core.signatures import captured, is_constant, signature_of
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.kernels import ASSUMED_BLOCK, attributed_buffers, is_kernel, known_block_size
from mlirvec.lowering.gpu.promises import parameter_promises, waves_per_unit
from mlirvec.lowering.gpu.threads import launch_body
from mlirvec.lowering.llvm.code import global_name, struct_of


def _body(site: CodeSite, parameters: list[Any], signature: FunctionType) -> Sequence[Any]:
    scope, function = site.scope, site.op
    if function.kind == "gpu.launch":
        remaining = iter(parameters)
        for value in captured(function):
            if value.op and is_constant(value):
                scope.lower_op(value.op)
            else:
                scope.values[value] = next(remaining)
        scope.lower_op(function)
        return ()
    if dispatch := site.output.dispatch(function):
        if reason := wrong_wave_size(dispatch, site.target):
            site.note(reason)
        if not is_lowered_kernel(function):
            scope.handed_down[function], parameters = parameters, dispatch.call_arguments(parameters)
    if extra := function.regions[0].blocks[0].arguments[len(parameters) :]:
        parameters += attributed_buffers(site, extra)
    return scope.lower_region(function.regions[0], parameters, signature.results)


def _attributes(output: Output, function: Operation) -> str:
    target = output.options.target
    if target is None:
        return "nounwind"
    text = f'convergent nobuiltin nounwind "target-cpu"="{target.name}" "uniform-work-group-size"="true"'
    if waves := waves_per_unit(function):
        text += f' "amdgpu-waves-per-eu"="{waves}"'
    if is_kernel(output, function) and (block := known_block_size(output, function)):
        sizes = output.metadata("!{" + ", ".join(f"i32 {size}" for size in block) + "}")
        text += f' "amdgpu-flat-work-group-size"="{math.prod(block)},{math.prod(block)}" !reqd_work_group_size {sizes}'
        return text
    return f'{text} "amdgpu-flat-work-group-size"="1,{ASSUMED_BLOCK}"'


def _prepare(scope: Scope) -> None:
    """Picks the ops that are not lowered by their kind. Few functions need these modules."""
    if spirv_ops := [op for op in scope.function.walk() if op.name.startswith("spirv.")]:
        from mlirvec.lowering.ops.spirv import keep_structs_apart

        keep_structs_apart(scope, spirv_ops)
    if scope.function.kind == "gpu.launch":
        scope.replacements[scope.function] = launch_body
    if scope.output.options.wave:
        from mlirvec.lowering.wave.rewrite import prepare

        prepare(scope)


def define(output: Output, function: Operation, is_exported: bool) -> str:
    if function.broken or not function.region("body"):
        raise CannotLower(f"this {function.name} cannot be lowered as it is written")
    scope = Scope(output, function, signature_of(output, function))
    scope.locate(function)
    _prepare(scope)
    types, signature = output.types, scope.signature
    code, as_kernel = scope.code, is_kernel(output, function) and output.options.target is not None
    if as_kernel and signature.results:
        raise CannotLower("a kernel cannot return values")
    inputs, outputs = types.slots(signature.inputs), types.passed(types.returned(signature.results))
    parameters, result = list(map(code.fresh, types.passed(inputs))), struct_of(outputs)
    arguments = types.assemble(code, code.recast(parameters, inputs), signature.inputs)
    values = _body(CodeSite(function, scope), arguments, signature)
    returned = code.recast(types.flatten(values, signature.results), outputs)
    if result and len(returned) > 1:
        for place, member in enumerate(returned):
            result = code.emit(result, f"insertvalue {result}, {member}, {place}")
        returned = [result]
    code.do(f"ret {returned[0] if returned else 'void'}")
    kind = "amdgpu_kernel " if as_kernel else "" if is_exported else "internal "
    header = f"define {kind}{result.type if result else 'void'} {global_name(output.symbol(function))}"
    promised = zip(parameters, parameter_promises(output, function, signature.inputs), strict=True)
    listed = (" ".join(filter(None, (each.type, promises, each.name))) for each, promises in promised)
    header += f"({', '.join(listed)}) {_attributes(output, function)}"
    header += f" !dbg {scope.subprogram}" * bool(scope.subprogram)
    return f"{header} {{\n{code.text()}\n}}"
