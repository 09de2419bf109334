"""Modules, functions and branches: the `builtin`, `func`, `cf` and `ub` dialects."""

from collections.abc import Sequence

from mlirvec.dialects.shared.common import SYMBOL_NAME, results_of
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Note, Unreadable, Violation, count
from mlirvec.ir.operations import Operation, Use
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Body, Property, Row
from mlirvec.ir.types import FunctionType, Type, joined

CALLABLES = ("func.func", "spirv.func")
"""The functions that run by themselves, or when they are called."""
FUNCTIONS = (*CALLABLES, "gpu.func")

VISIBILITY = Property("sym_visibility", decoders.enumeration("public private nested"), "public", "visibility")
FUNCTION_TYPE = Property("function_type", decoders.function_type)


def _verify_function(op: Operation) -> None:
    is_declaration = not op.regions or (op.generic and not op.regions[0].blocks)
    if is_declaration and op["sym_visibility"] == "public":
        raise Violation("symbol-visibility", "a function without a body must be `private`", "sym_name")


def _signature_of(target: Operation, kind: str = "func.func") -> FunctionType:
    if target.kind != kind:
        raise Violation("symbol-kind", f"this names a {target.name}, not a {kind}")
    signature: FunctionType = target["function_type"]
    return signature


def verify_call(op: Operation, target: Operation, kind: str = "func.func") -> None:
    signature, name = _signature_of(target, kind), f"@{op['callee']}"
    check_passed(op.operands["operands"], signature.inputs, "call-signature", name, op.locate("operands_list"))
    if tuple(results_of(op)) != signature.results:
        message = f"{name} returns {joined(signature.results) or 'nothing'}, not {joined(results_of(op)) or 'nothing'}"
        raise Violation("call-signature", message, "results" if results_of(op) else op.annotation)


def _verify_function_constant(op: Operation, target: Operation) -> None:
    if _signature_of(target) != op.type("result"):
        raise Violation("call-signature", f"@{op['value']} has the type {target['function_type']}", "result")


def _callee(op: Operation) -> FunctionType:
    callee = op.type("callee")
    if not isinstance(callee, FunctionType):
        raise Unreadable
    return callee


def branch_arguments(op: Operation) -> list[Sequence[Use]]:
    """For each successor."""
    if op.kind != "cf.switch":
        return [uses for name, uses in op.operands.items() if name != "condition"]
    remaining = iter(op.operands["case"])
    return [op.operands["default"], *([next(remaining) for _ in range(size)] for size in op["case_operand_segments"])]


def verify_branch(op: Operation) -> None:
    passed = branch_arguments(op)
    if len(passed) != len(op.successors):
        raise Violation("branch-target", f"{op.name} needs {count(len(passed), 'successor')}, not {len(op.successors)}")
    for successor, uses in zip(op.successors, passed, strict=True):
        if block := successor.block:
            types = [argument.type for argument in block.arguments]
            check_passed(
                uses, types, "branch-arguments", block.label, successor.span, Note("the block is here", block.span)
            )


def verify_cond_br(op: Operation) -> None:
    weights = op["branch_weights"]
    if weights and (len(weights) != 2 or not any(weights)):
        raise Violation("list-length", "there must be two weights, and not both zero", "branch_weights")


def _verify_switch(op: Operation) -> None:
    segments = op["case_operand_segments"]
    if (
        len(segments) != len(op["case_values"])
        or sum(segments) != len(op.operands["case"])
        or min(segments, default=0) < 0
    ):
        raise Violation("list-length", "each case needs a value, a block and a count of its operands", "case_values")


def function_body(op: Operation) -> Sequence[Type]:
    return tuple(op["function_type"].inputs)


def returned(op: Operation) -> Sequence[Type]:
    return tuple(op["function_type"].results)


ROWS = [
    Row(
        "builtin.module", "A scope for symbols.", properties=[Property("sym_name", decoders.string, None, "symbol")],
        bodies=[Body()], isolated=True, symbol_table=True, aliases=("module",),
    ),
    Row(
        "builtin.unrealized_conversion_cast", "Stands for a change of type that a conversion has yet to resolve.",
        "sources@in*: any -> results*: any", "sources results", aliases=("unrealized_conversion_cast",), pure=True,
    ),
    Row(
        "func.func", "Defines or declares a function.", properties=[SYMBOL_NAME, VISIBILITY, FUNCTION_TYPE],
        verify=_verify_function, isolated=True,
        bodies=[Body(arguments=function_body, terminators=None, yields=returned, single_block=False, arity="?")],
    ),
    Row(
        "func.return", "Leaves the function with its results.", "operands*: any ->", "operands",
        terminator=True, parents=("func.func",), aliases=("return",),
    ),
    Row(
        "func.call", "Calls a function by name.", "operands*: any -> results*: any", FUNCTIONAL,
        [Property("callee", decoders.symbol)], symbol="callee", verify_symbol=verify_call, aliases=("call",),
    ),
    Row(
        "func.call_indirect", "Calls a function value.", "callee: function, operands*: any -> results*: any", "callee",
        derive={"operands": lambda op: _callee(op).inputs, "results": lambda op: _callee(op).results},
        aliases=("call_indirect",),
    ),
    Row(
        "func.constant", "A function as a value.", "-> result: any", "result", [Property("value", decoders.symbol)],
        symbol="value", verify_symbol=_verify_function_constant, aliases=("constant",), pure=True,
    ),
    Row(
        "cf.assert", "Stops the program with a message unless the condition holds.", "condition: i1 ->", "",
        [Property("msg", decoders.string, field="message")],
    ),
    Row("cf.br", "Jumps to a block.", "destination*: any ->", verify_in_context=verify_branch, terminator=True),
    Row(
        "cf.cond_br", "Jumps to one of two blocks.", "condition: i1, then*: any, else*: any ->", "",
        [Property("branch_weights", decoders.integers, (), "weights")],
        verify=verify_cond_br, verify_in_context=verify_branch, terminator=True,
    ),
    Row(
        "cf.switch", "Jumps to the block of the matching case, or to the default.",
        "flag@operand: integer, default*: any, case*: any ->", "flag",
        [
            Property("case_values", decoders.integers, (), "cases"),
            Property("case_operand_segments", decoders.integers, (), "case_counts"),
        ],
        verify=_verify_switch, verify_in_context=verify_branch, terminator=True,
    ),
    Row(
        "ub.poison", "A value that is poison in every lane.", "-> result: any", "result", pure=True, versions="from 17",
    ),
    Row("ub.unreachable", "Marks a place that no run may reach.", terminator=True, versions="from 22"),
]  # fmt: skip
