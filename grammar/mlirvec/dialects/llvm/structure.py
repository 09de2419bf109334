"""Functions, calls, branches and globals."""

import re
from dataclasses import replace

from mlirvec.base.wording import did_you_mean, joined, nearest
from mlirvec.dialects.llvm.constants import check_constant
from mlirvec.dialects.llvm.rows import ALIGNMENT, BUNDLES, FASTMATH_FLAGS, modifiers_of, row, without_bundles
from mlirvec.dialects.llvm.types import (
    VOID,
    ArrayType,
    SignatureType,
    is_compatible,
    is_pointer,
    is_unread,
    is_value,
    space_of,
)
from mlirvec.dialects.shared.functions import function_body, returned
from mlirvec.dialects.shared.jumps import verify_branch, verify_switch
from mlirvec.dialects.shared.properties import SYMBOL_NAME, flag, i32
from mlirvec.dialects.table import ROWS as ALL_ROWS
from mlirvec.ir.attributes import UNIT, StringAttribute, TypeAttribute
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Doubt, Note, Unreadable, Violation
from mlirvec.ir.operations import Operation, WrittenAttribute
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I8, Attribute, FunctionType, Type, VectorType

_LINKAGES = (
    "private internal available_externally linkonce weak common appending extern_weak linkonce_odr weak_odr external"
)
_LINKAGE = Property("linkage", decoders.enumeration(_LINKAGES), None)
_SYMBOL_WORDS = ("default", "hidden", "protected", "unnamed_addr", "local_unnamed_addr")
_CONVENTION = re.compile(r"\w*cc|cc_\d+")
_TAIL_CALLS = ("none", "tail", "musttail", "notail")
_CALLED = f"operands*: llvm_value, {BUNDLES} -> results?: llvm_value"


def _signature(attribute: Attribute) -> FunctionType:
    type_ = decoders.type_(attribute)
    if isinstance(type_, SignatureType):
        return FunctionType(type_.inputs, () if type_.result == VOID else (type_.result,))
    found = decoders.function_type(attribute)
    return replace(found, results=()) if found.results == (VOID,) else found


def _check_words(op: Operation, known: list[str]) -> None:
    for word in modifiers_of(op):
        if word not in known and not _CONVENTION.fullmatch(word):
            message = f"'{word}' has no place in {op.name}{did_you_mean(nearest(word, known))}"
            raise Violation("attribute-value", message, "modifiers")


def _prepare_function(op: Operation) -> None:
    words, written = modifiers_of(op), op.attributes["function_type"]
    _check_words(op, [*_LINKAGE.choices, *_SYMBOL_WORDS])
    op.properties["linkage"] = op["linkage"] or next((word for word in words if word in _LINKAGE.choices), "external")
    type_ = decoders.type_(written.value)
    op.properties["is_variadic"] |= isinstance(type_, SignatureType) and type_.is_variadic
    if "amdgpu_kernelcc" in [*words, *decoders.words_of(op.attributes.get("CConv", written).value)]:
        op.attributes.setdefault("rocdl.kernel", WrittenAttribute(UNIT, op.name_span))


def _verify_function(op: Operation) -> None:
    signature: FunctionType = op["function_type"]
    if len(signature.results) > 1:
        raise Violation("result-count", "an llvm.func has one result at most", "function_type")
    if wrong := [type_ for type_ in signature.inputs + signature.results if not is_compatible(type_)]:
        raise Violation("type-kind", f"an llvm.func cannot take or give {wrong[0]}, which LLVM lacks", "sym_name")
    has_body = bool(op.regions) and (bool(op.regions[0].blocks) or not op.generic)
    if op["linkage"] == "common" or not (has_body or op["linkage"] in ("external", "extern_weak")):
        what = "a function" if has_body else "a function without a body"
        raise Violation("symbol-visibility", f"{what} cannot have the linkage {op['linkage']}", "sym_name")


def _verify_return(op: Operation) -> None:
    """Outside a function, it is for the op around it to say what is passed on."""
    function = next((each for each in op.ancestors() if each.kind == "llvm.func"), None)
    if function and not function.broken:
        note = Note("the function is here", function.name_span)
        check_passed(op.uses(), returned(function), "yield-mismatch", "the enclosing llvm.func", op.name_span, note)


def _prepare_call(op: Operation) -> None:
    _check_words(op, [*_TAIL_CALLS])
    if op["callee"] is None and not op.generic and op.written and not is_pointer(op.written[0].type):
        raise Unreadable  # Up to MLIR 17, the pointer's type was not written.


def _verify_indirect_call(op: Operation) -> None:
    if (stated := op["var_callee_type"]) and list(stated.results) != op.types["results"]:
        raise Violation("call-signature", f"the results must be those of {stated}", "var_callee_type")
    if op["callee"] is None and not (op.has("operands") and is_pointer(op.type("operands"))):
        raise Violation("type-kind", "a call needs the name of a function, or a pointer to one", "operands")


def _verify_call(op: Operation, target: Operation) -> None:
    if target.kind != "llvm.func":
        raise Violation("symbol-kind", f"this names a {target.name}, not an llvm.func")
    signature, name, given = target["function_type"], f"@{op['callee']}", op.operands["operands"]
    fixed = given[: len(signature.inputs)] if target["is_variadic"] else given
    check_passed(fixed, signature.inputs, "call-signature", name, op.locate("operands_list"))
    if tuple(results := op.types["results"]) != signature.results:
        message = f"{name} returns {joined(signature.results) or 'nothing'}, not {joined(results) or 'nothing'}"
        raise Violation("call-signature", message, "results" if results else op.annotation)


def _verify_intrinsic_name(op: Operation) -> None:
    if not op["intrin"].startswith("llvm."):
        raise Violation("attribute-value", "the name of an intrinsic starts with `llvm.`", "intrin")


def _prepare_global(op: Operation) -> None:
    value = op["value"]
    op.properties["linkage"] = op["linkage"] or "external"
    if op["global_type"] is None:
        if not isinstance(value, StringAttribute):
            raise Violation("type-count", "only a global with a string may leave out its type")
        op.properties["global_type"] = ArrayType(len(value.value.encode(errors="surrogateescape")), I8)


def _verify_global(op: Operation) -> None:
    type_, value = op["global_type"], op["value"]
    if type_ == VOID or not (is_value(type_) or is_unread(type_) or isinstance(type_, SignatureType)):
        raise Violation("type-kind", f"a global cannot be {type_}", "global_type")
    if not is_compatible(type_):
        raise Doubt(f"LLVM has no values of type {type_}", "global_type")
    if value is not None and op.region("body"):
        raise Violation("region-count", "a global has either a value or a region that gives one", "value")
    if value is not None and not is_unread(type_):
        try:
            check_constant(value, type_)
        except Violation as violation:
            # MLIR leaves all but strings to the translation.
            raise violation if isinstance(value, StringAttribute) else Doubt(violation.message, "value") from None


def _verify_initialiser(op: Operation) -> None:
    body = op.region("body")
    last = body.blocks[0].terminator if body else None
    if last and not last.broken and [use.type for use in last.uses()] != [op["global_type"]]:
        note = Note("it ends here", last.name_span)
        raise Violation("yield-mismatch", f"the region of this global must give one {op['global_type']}", None, note)


def _verify_address(op: Operation, target: Operation) -> None:
    if target.kind not in ("llvm.func", "llvm.mlir.global"):
        raise Violation("symbol-kind", f"this names a {target.name}, not an llvm.func or an llvm.mlir.global")
    if target.kind == "llvm.mlir.global" and target["addr_space"] != space_of(op.type("result")):
        message = f"@{op['global_name']} is in address space {target['addr_space']}, but this is {op.type('result')}"
        raise Violation("memory-space", message, "result")


def _verify_weights(op: Operation) -> None:
    if op["branch_weights"] and len(op["branch_weights"]) != len(op.successors):
        raise Violation("list-length", "there must be one weight for each successor", "branch_weights")


def _global_type(attribute: Attribute) -> Type:
    if isinstance(attribute, TypeAttribute) and isinstance(attribute.type, VectorType) and attribute.type.is_scalable:
        raise ValueError("of a fixed size")
    return decoders.type_(attribute)


def _like_cf(name: str, signature: str, written: str = "", **more: object) -> Row:
    model = ALL_ROWS[f"cf.{name}"]
    return row(
        name, model.doc, signature, written, model.properties, verify_in_context=verify_branch, terminator=True,
        traits=Trait.NONE, **more,  # type: ignore[arg-type]
    )  # fmt: skip


ROWS = [
    Row(
        "llvm.func", "Defines or declares a function.",
        properties=[SYMBOL_NAME, Property("function_type", _signature), _LINKAGE, flag("is_variadic")],
        prepare=_prepare_function, verify=_verify_function, isolated=True,
        bodies=[Body(arguments=function_body, terminators=None, single_block=False, arity="?")], traits=Trait.FUNCTION,
    ),
    Row(
        "llvm.return", "Leaves the function, or gives a global its value.", "operands*: llvm_value ->", "operands",
        verify_in_context=_verify_return, terminator=True, traits=Trait.RETURN,
    ),
    row(
        "call", "Calls a function by name, or through the pointer that is its first operand.", _CALLED,
        "operands results",
        [Property("callee", decoders.symbol, None), Property("var_callee_type", _signature, None), FASTMATH_FLAGS],
        words=None,
        prepare=_prepare_call, split=without_bundles, verify=_verify_indirect_call, symbol="callee",
        verify_symbol=_verify_call, traits=Trait.CALL | Trait.UNIFORM,
    ),
    row(
        "call_intrinsic", "Calls an intrinsic by LLVM's name. Those that a `rocdl` op stands for run.", _CALLED,
        "operands results", [Property("intrin", decoders.string, field="intrinsic"), FASTMATH_FLAGS],
        split=without_bundles, verify=_verify_intrinsic_name, traits=Trait.NONE,
    ),
    _like_cf("br", "destination*: llvm_value ->"),
    _like_cf("cond_br", "condition: i1, then*: llvm_value, else*: llvm_value ->", verify=_verify_weights),
    _like_cf("switch", "flag@operand: llvm_integer, default*: any, case*: any ->", "flag", verify=verify_switch),
    row("unreachable", "Marks a place that no run may reach.", "->", "", terminator=True, traits=Trait.NONE),
    row("intr.trap", "Stops the program.", "->", "", traits=Trait.NONE),
    row(
        "mlir.global", "A variable or a constant of the module.", "->", "",
        [
            SYMBOL_NAME, _LINKAGE, ALIGNMENT, flag("constant"), Property("global_type", _global_type, None, "type"),
            Property("value", decoders.anything, None), i32("addr_space", decoders.between(0, 2**31 - 1), 0),
        ],
        words=_SYMBOL_WORDS, prepare=_prepare_global, verify=_verify_global, verify_in_context=_verify_initialiser,
        isolated=True,
        bodies=[Body(terminators=None, arity="?")], traits=Trait.NONE,
    ),
    row(
        "mlir.addressof", "The address of a global or a function.", "-> result: llvm_pointer", "result",
        [Property("global_name", decoders.symbol, field="global")], symbol="global_name", verify_symbol=_verify_address,
    ),
]  # fmt: skip
