"""Functions and kernels as a whole: their signatures, attributes and bodies."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.dialects.shared import kernels
from mlirvec.dialects.shared.common import constant_integer
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import FunctionType, MemRefType
from mlirvec.lowering.core.allocation import allocate
from mlirvec.lowering.core.output import Output
from mlirvec.lowering.core.representation import PRIVATE, WORKGROUP, CannotLower, View
from mlirvec.lowering.core.site import Scope, Site
from mlirvec.lowering.llvm.code import global_name, struct_of
from mlirvec.numerics.faults import Fault

# As MLIR does for a kernel. LLVM would plan for 1,024 threads, which leaves each only 128 registers.
_ASSUMED_BLOCK = 256


def is_kernel(function: Operation) -> bool:
    return function.kind == "gpu.launch" or kernels.is_kernel(function)


def known_block_size(function: Operation) -> Sequence[int] | None:
    """The threads of a block along x, y and z, where the text fixes them."""
    sizes: Sequence[int | None] = kernels.known_size(function, "block") or ()
    if function.kind == "gpu.launch":
        sizes = [constant_integer(function.operands[f"block_{axis}"][0]) for axis in "xyz"]
    known = [size for size in sizes if size and size > 0]
    return known if len(known) == len(sizes) == 3 and math.prod(known) <= MOST_THREADS else None


def assumed_threads(function: Operation) -> int:
    """The most in one block that the code is made for."""
    return math.prod(known_block_size(function) or [_ASSUMED_BLOCK])


def _is_constant(value: Value) -> bool:
    return value.op is not None and value.op.kind in ("arith.constant", "index.constant")


def _captured(launch: Operation) -> list[Value]:
    inside = [op for child in launch.children() for op in child.walk()]
    defined = {value for op in [launch, *inside] for value in op.defined_values()}
    used = (use.value for op in inside for use in op.uses() if use.value and use.value not in defined)
    return list(dict.fromkeys(used))


def signature_of(function: Operation) -> FunctionType:
    """A launch takes the values that it uses from outside, apart from constants."""
    if function.kind == "gpu.launch":
        return FunctionType(tuple(value.type for value in _captured(function) if not _is_constant(value)), ())
    signature: FunctionType = function["function_type"]
    return signature


def attributed_buffers(site: Site, arguments: Sequence[Value]) -> list[View]:
    """The workgroup and private memory of a kernel or launch."""
    buffers, shared = [], kernels.workgroup_buffers(site.op) if arguments else 0
    for place, argument in enumerate(arguments):
        if not isinstance(argument.type, MemRefType) or not argument.type.is_static:
            raise CannotLower(f"the buffer {argument.name} needs a static shape")
        buffers.append(allocate(site, argument.type, home=WORKGROUP if place < shared else PRIVATE))
    return buffers


def _body(site: Site, parameters: list[Any], signature: FunctionType) -> Sequence[Any]:
    scope, function = site.scope, site.op
    if function.kind == "gpu.launch":
        remaining = iter(parameters)
        for value in _captured(function):
            if value.op and _is_constant(value):
                scope.lower_op(value.op)
            else:
                scope.values[value] = next(remaining)
        scope.lower_op(function)
        return ()
    if extra := function.regions[0].blocks[0].arguments[len(parameters) :]:
        parameters += attributed_buffers(site, extra)
    return scope.lower_region(function.regions[0], parameters, signature.results)


def _attributes(output: Output, function: Operation) -> str:
    target = output.options.target
    if target is None:
        return "nounwind"
    text = f'convergent nobuiltin nounwind "target-cpu"="{target.name}" "uniform-work-group-size"="true"'
    if is_kernel(function) and (block := known_block_size(function)):
        sizes = output.metadata("!{" + ", ".join(f"i32 {size}" for size in block) + "}")
        text += f' "amdgpu-flat-work-group-size"="{math.prod(block)},{math.prod(block)}" !reqd_work_group_size {sizes}'
        return text
    return f'{text} "amdgpu-flat-work-group-size"="1,{_ASSUMED_BLOCK}"'


def _prepare(scope: Scope) -> None:
    """Picks the ops that are not lowered by their kind. Few functions need these modules."""
    if spirv_ops := [op for op in scope.function.walk() if op.name.startswith("spirv.")]:
        from mlirvec.lowering.ops.spirv import keep_structs_apart

        keep_structs_apart(scope, spirv_ops)
    if scope.function.kind == "gpu.launch":
        from mlirvec.lowering.ops.gpu.launch import launch_body

        scope.replacements[scope.function] = launch_body
    if scope.output.options.wave:
        from mlirvec.lowering.wave.rewrite import prepare

        prepare(scope)


def define(output: Output, function: Operation, is_exported: bool) -> str:
    if function.broken or not function.region("body"):
        raise CannotLower(f"this {function.name} cannot be lowered as it is written")
    scope = Scope(output, function, signature_of(function))
    scope.locate(function)
    _prepare(scope)
    types, signature = output.types, scope.signature
    code, as_kernel = scope.code, is_kernel(function) and output.options.target is not None
    if as_kernel and signature.results:
        raise CannotLower("a kernel cannot return values")
    inputs, outputs = types.slots(signature.inputs), types.passed(types.returned(signature.results))
    parameters, result = list(map(code.fresh, types.passed(inputs))), struct_of(outputs)
    arguments = types.assemble(code, code.recast(parameters, inputs), signature.inputs)
    values = _body(Site(function, scope), arguments, signature)
    returned = code.recast(types.flatten(values, signature.results), outputs)
    if result and len(returned) > 1:
        for place, member in enumerate(returned):
            result = code.emit(result, f"insertvalue {result}, {member}, {place}")
        returned = [result]
    code.do(f"ret {returned[0] if returned else 'void'}")
    kind = "amdgpu_kernel " if as_kernel else "" if is_exported else "internal "
    header = f"define {kind}{result.type if result else 'void'} {global_name(output.symbol(function))}"
    header += f"({', '.join(map(str, parameters))}) {_attributes(output, function)}"
    header += f" !dbg {scope.subprogram}" * bool(scope.subprogram)
    return f"{header} {{\n{code.text()}\n}}"


def declare(output: Output, function: Operation) -> None:
    """If its types can be lowered; if not, nothing can call it."""
    with suppress(Fault):
        if not function.broken:
            signature, types = signature_of(function), output.types
            results, parameters = (types.passed(types.slots(each)) for each in (signature.results, signature.inputs))
            output.declare(output.symbol(function), struct_of(results), parameters, "convergent nobuiltin nounwind")
