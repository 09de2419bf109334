"""The `func` dialect."""

from mlirvec.dialects.shared.functions import (
    FUNCTION_TYPE,
    VISIBILITY,
    function_body,
    returned,
    signature_of,
    verify_call,
)
from mlirvec.dialects.shared.properties import SYMBOL_NAME, flag
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Body, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FunctionType

_VALUE_ATTRIBUTES = [Property(name, decoders.anything, None) for name in ("arg_attrs", "res_attrs")]


def _verify_function(op: Operation) -> None:
    is_declaration = not op.regions or (op.generic and not op.regions[0].blocks)
    if is_declaration and op["sym_visibility"] == "public":
        raise Violation("symbol-visibility", "a function without a body must be `private`", "sym_name")


def _verify_function_constant(op: Operation, target: Operation) -> None:
    if signature_of(target) != op.type("result"):
        raise Violation("call-signature", f"@{op['value']} has the type {target['function_type']}", "result")


def _callee(op: Operation) -> FunctionType:
    callee = op.type("callee")
    if not isinstance(callee, FunctionType):
        raise Unreadable
    return callee


ROWS = [
    Row(
        "func.func", "Defines or declares a function.", properties=[SYMBOL_NAME, VISIBILITY, FUNCTION_TYPE],
        verify=_verify_function, isolated=True,
        bodies=[Body(arguments=function_body, terminators=None, yields=returned, single_block=False, arity="?")],
        traits=Trait.FUNCTION,
    ),
    Row(
        "func.return", "Leaves the function with its results.", "operands*: any ->", "operands",
        terminator=True, parents=("func.func",), aliases=("return",), traits=Trait.RETURN,
    ),
    Row(
        "func.call", "Calls a function by name.", "operands*: any -> results*: any", FUNCTIONAL,
        [Property("callee", decoders.symbol), flag("no_inline"), *_VALUE_ATTRIBUTES], symbol="callee",
        verify_symbol=verify_call, aliases=("call",), traits=Trait.CALL | Trait.UNIFORM,
    ),
    Row(
        "func.call_indirect", "Calls a function value.", "callee: function, operands*: any -> results*: any", "callee",
        _VALUE_ATTRIBUTES, {"operands": lambda op: _callee(op).inputs, "results": lambda op: _callee(op).results},
        aliases=("call_indirect",), traits=Trait.CALL | Trait.UNIFORM,
    ),
    Row(
        "func.constant", "A function as a value.", "-> result: any", "result", [Property("value", decoders.symbol)],
        symbol="value", verify_symbol=_verify_function_constant, aliases=("constant",), traits=Trait.DETERMINED,
    ),
]  # fmt: skip
