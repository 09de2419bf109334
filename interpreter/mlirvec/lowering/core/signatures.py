"""What a function or a launch takes and gives, and its declaration in LLVM."""

from contextlib import suppress

from mlirvec.dialects.shared.kernels import is_lowered_kernel
from mlirvec.ir.attributes import NumberAttribute
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import I8, FunctionType, MemRefType
from mlirvec.lowering.core.output import Output
from mlirvec.lowering.core.representation import GLOBAL
from mlirvec.lowering.llvm.code import struct_of
from mlirvec.numerics.faults import Fault

_BINDING = MemRefType((), I8, space=NumberAttribute(GLOBAL))


def is_constant(value: Value) -> bool:
    """Whether a kernel makes the value itself, instead of taking it as an argument."""
    return value.op is not None and value.op.kind in ("arith.constant", "index.constant")


def captured(launch: Operation) -> list[Value]:
    inside = [op for child in launch.children() for op in child.walk()]
    defined = {value for op in [launch, *inside] for value in op.defined_values()}
    used = (use.value for op in inside for use in op.uses() if use.value and use.value not in defined)
    return list(dict.fromkeys(used))


def signature_of(output: Output, function: Operation) -> FunctionType:
    """A launch takes the values that it uses from outside, apart from constants, and a dispatch its bindings and then
    its push constants."""
    if (dispatch := output.dispatch(function)) and dispatch.has_interface and not is_lowered_kernel(function):
        inputs = [_BINDING] * len(dispatch.bindings) + [each.type for each in dispatch.constants]
        return FunctionType(tuple(inputs), function["function_type"].results)
    if function.kind == "gpu.launch":
        return FunctionType(tuple(value.type for value in captured(function) if not is_constant(value)), ())
    signature: FunctionType = function["function_type"]
    return signature


def declare(output: Output, function: Operation) -> None:
    """Declares the function, unless its types cannot be lowered: then nothing can call it."""
    with suppress(Fault):
        if not function.broken:
            signature, types = signature_of(output, function), output.types
            results, parameters = (types.passed(types.slots(each)) for each in (signature.results, signature.inputs))
            output.declare(output.symbol(function), struct_of(results), parameters, "convergent nobuiltin nounwind")
