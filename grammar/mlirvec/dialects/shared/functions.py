"""What the functions and calls of several dialects have in common."""

from collections.abc import Sequence

from mlirvec.base.wording import joined
from mlirvec.dialects.shared.checks import results_of
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FunctionType, Type

VISIBILITY = Property("sym_visibility", decoders.enumeration("public private nested"), "public", "visibility")
FUNCTION_TYPE = Property("function_type", decoders.function_type)


def is_callable(op: Operation) -> bool:
    """Whether it is a function that can run without a launch: by itself, or when it is called."""
    return op.has_trait(Trait.FUNCTION) and not op.has_trait(Trait.DEVICE_CODE)


def is_direct_call(op: Operation) -> bool:
    """Whether it calls the function that its property `callee` names."""
    return op.row is not None and op.has_trait(Trait.CALL) and bool(op.properties.get(op.row.symbol))


def signature_of(target: Operation, kind: str = "func.func") -> FunctionType:
    if target.kind != kind:
        raise Violation("symbol-kind", f"this names a {target.name}, not a {kind}")
    signature: FunctionType = target["function_type"]
    return signature


def verify_call(op: Operation, target: Operation, kind: str = "func.func") -> None:
    signature, name = signature_of(target, kind), f"@{op['callee']}"
    check_passed(op.operands["operands"], signature.inputs, "call-signature", name, op.locate("operands_list"))
    if tuple(results_of(op)) != signature.results:
        message = f"{name} returns {joined(signature.results) or 'nothing'}, not {joined(results_of(op)) or 'nothing'}"
        raise Violation("call-signature", message, "results" if results_of(op) else op.annotation)


def function_body(op: Operation) -> Sequence[Type]:
    return tuple(op["function_type"].inputs)


def returned(op: Operation) -> Sequence[Type]:
    return tuple(op["function_type"].results)
