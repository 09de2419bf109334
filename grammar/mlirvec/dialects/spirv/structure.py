"""Modules, functions and branches of the `spirv` dialect."""

from mlirvec.base.wording import joined
from mlirvec.dialects.shared.functions import FUNCTION_TYPE, function_body, returned, verify_call
from mlirvec.dialects.shared.jumps import verify_branch, verify_cond_br
from mlirvec.dialects.shared.properties import SYMBOL_NAME
from mlirvec.ir.attributes import StringAttribute
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Doubt, Note, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Body, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import Attribute

_CONTROLS = decoders.flags("None Inline DontInline Pure Const OptNoneINTEL")


def _control(attribute: Attribute) -> frozenset[str]:
    words = attribute.value.split("|") if isinstance(attribute, StringAttribute) else None
    parts = [StringAttribute(word.strip()) for word in words] if words else [attribute]
    return frozenset(word for part in parts for word in _CONTROLS(part))


_CONTROL = Property("function_control", decoders.Keywords(_CONTROLS.choices, _control), field="control")


def _verify_module(op: Operation) -> None:
    inside = [each for member in op.children() for each in (member, *member.children())]
    if stranger := next((each for each in inside if each.row and not each.name.startswith("spirv.")), None):
        raise Violation("misplaced-op", f"a spirv.module holds only spirv ops, not {stranger.name}", stranger.name_span)


def _verify_function(op: Operation) -> None:
    if len(returned(op)) > 1:
        raise Violation("result-count", "a spirv.func has one result at most", "function_type")
    linkage = op.attributes.get("linkage_attributes")
    is_imported = linkage is not None and "Import" in str(linkage.value)
    has_body = any(region.blocks for region in op.regions)
    if op.parent and op.parent.kind == "spirv.module" and not has_body and not is_imported:
        message = "a function without a body needs linkage_attributes with `linkage_type = <Import>`"
        raise Violation("missing-attribute", message, "sym_name")


def _check_in_function(op: Operation) -> None:
    if all(each.row and "function_type" not in each.properties and not each.broken for each in op.ancestors()):
        raise Violation("misplaced-op", f"{op.name} belongs in a function")


def _verify_return(op: Operation) -> None:
    _check_in_function(op)
    function = op.parent
    if not function or function.broken or "function_type" not in function.properties:
        return
    if function.kind == "spirv.func":
        note = Note("the function is here", function.name_span)
        check_passed(op.uses(), returned(function), "yield-mismatch", "the enclosing spirv.func", op.name_span, note)
    elif [use.type for use in op.uses()] != list(returned(function)):
        raise Doubt(f"the enclosing {function.name} returns {joined(returned(function)) or 'nothing'}")


def _verify_branch(op: Operation) -> None:
    _check_in_function(op)
    verify_branch(op)


ROWS = [
    Row(
        "spirv.module", "A SPIR-V module, with its models of addresses and memory.",
        properties=[
            Property("sym_name", decoders.string, None, "symbol"),
            Property("addressing_model", decoders.enumeration("Logical Physical32 Physical64 PhysicalStorageBuffer64")),
            Property("memory_model", decoders.enumeration("Simple GLSL450 OpenCL Vulkan")),
        ],
        verify_in_context=_verify_module, bodies=[Body()], isolated=True, symbol_table=True,
    ),
    Row(
        "spirv.func", "Defines or declares a function.",
        properties=[SYMBOL_NAME, FUNCTION_TYPE, _CONTROL],
        verify=_verify_function, isolated=True,
        bodies=[Body(arguments=function_body, terminators=None, single_block=False, arity="?")], traits=Trait.FUNCTION,
    ),
    Row(
        "spirv.FunctionCall", "Calls a spirv.func by name.", "operands*: spirv_type -> results?: spirv_type",
        FUNCTIONAL, [Property("callee", decoders.symbol)], verify_in_context=_check_in_function, symbol="callee",
        verify_symbol=lambda op, target: verify_call(op, target, "spirv.func"), traits=Trait.CALL,
    ),
    Row(
        "spirv.Return", "Leaves a function that has no result.", verify_in_context=_verify_return, terminator=True,
        traits=Trait.RETURN,
    ),
    Row(
        "spirv.ReturnValue", "Leaves the function with its result.", "operand: spirv_type ->", "operand",
        verify_in_context=_verify_return, terminator=True, traits=Trait.RETURN,
    ),
    Row(
        "spirv.Branch", "Jumps to a block.", "destination*: spirv_type ->", verify_in_context=_verify_branch,
        terminator=True,
    ),
    Row(
        "spirv.BranchConditional", "Jumps to one of two blocks.",
        "condition: i1, then*: spirv_type, else*: spirv_type ->", "",
        [Property("branch_weights", decoders.integers, (), "weights")],
        verify=verify_cond_br, verify_in_context=_verify_branch, terminator=True,
    ),
]  # fmt: skip
