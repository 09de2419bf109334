"""The `spirv` ops that compute a built-in. The table of built-ins gives their meaning, and most of their types."""

from collections.abc import Callable
from typing import Any

from mlirvec.dialects.device_functions.overloads import Overload, c_type
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.dialects.device_functions.table import BY_NAME, BY_OP
from mlirvec.dialects.shared.checks import check_type, spread_signature
from mlirvec.dialects.shared.elementwise import check_same_shape
from mlirvec.dialects.spirv.types import check_struct, lanes_of, members, pure
from mlirvec.ir.diagnostics import Diagnostic, Doubt, Edit, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.constraints import CONSTRAINTS
from mlirvec.ir.schema.rows import FUNCTIONAL, Check, Property, Row
from mlirvec.ir.schema.spellings import OpText, old
from mlirvec.ir.types import F32, DialectType, FunctionType, IntegerType, Type, VectorType, element_of, width_of

_ELEMENTS = {"f": "floats", "h": "narrow_floats", "s": "integers", "u": "integers", "b": "bools"}
_OPERANDS = {1: ("operand",), 2: ("lhs", "rhs"), 3: ("x@operands", "y@operands", "z@operands")}
_FORMAT = Property("format", decoders.enumeration("PackedVectorFormat4x8Bit"), None)


def call_of(op: Operation) -> Call:
    """With an overload made of the op's own types, since an op takes more of them than its language does."""
    builtin = BY_OP[op.kind]
    unsigned = builtin.ops[op.kind] == "u"
    signs = [unsigned or (position == 1 and op.kind.startswith("spirv.SUDot")) for position in range(len(op.uses()))]
    if op.properties.get("format"):
        letters = "".join("su"[sign] for sign in signs[:2])
        builtin = BY_NAME[f"{builtin.name}_4x8packed_{letters}_{'u' * unsigned}int"][0]
    result = op.type("result")
    results = members(result) if isinstance(result, DialectType) else [result]
    parameters = tuple(c_type(use.type, sign) for use, sign in zip(op.uses(), signs, strict=True))
    return Call(builtin, Overload(parameters, tuple(c_type(each, unsigned) for each in results)))


def _row(name: str, signature: str, written: str, *checks: Check, **more: Any) -> Row:
    return pure(name, BY_OP[f"spirv.{name}"].doc, signature, written, *checks, **more)


def _uniform(name: str, arity: int, *checks: Check, elements: str = "") -> Row:
    kind = elements or _ELEMENTS[BY_OP[f"spirv.{name}"].ops[f"spirv.{name}"]]
    operands = ", ".join(f"{operand}: =result" for operand in _OPERANDS[arity])
    return _row(name, f"{operands} -> result: spirv_{kind}", "result", *checks)


def _spread_types(op: Operation) -> None:
    """These ops take one type for all, or a function type."""
    if op.written and isinstance(op.written[0].type, FunctionType):
        spread_signature(op, 3)
    elif not op.generic:
        op.written *= 4


def _verify_one_type(op: Operation) -> None:
    if odd := [group for group in "xyz" if op.type(group) != op.type("result")]:
        raise Doubt(f"the operands must have the result's type, {op.type('result')}", odd[0])


def _loosely_typed(name: str) -> Row:
    kind = _ELEMENTS[BY_OP[f"spirv.{name}"].ops[f"spirv.{name}"]]
    operands = ", ".join(f"{operand}: spirv_{kind}" for operand in _OPERANDS[3])
    return _row(name, f"{operands} -> result: spirv_{kind}", "x y z result", _verify_one_type, prepare=_spread_types)


def _verify_cross(op: Operation) -> None:
    if lanes_of(op.type("result")) != 3:
        raise Doubt(f"a cross product takes vectors of 3 lanes, not {op.type('result')}", "result")


def _floats(group: str, lanes: int) -> Check:
    def verify(op: Operation) -> None:
        if lanes_of(op.type(group)) != lanes or element_of(op.type(group)) != F32:
            check_type(op, group, VectorType.fixed([lanes], F32))

    return verify


def _verify_frexp(op: Operation) -> None:
    (fraction, exponent), operand = check_struct(op), op.type("operand")
    is_words = isinstance(word := element_of(exponent), IntegerType) and word.width == 32
    if fraction != operand or not is_words or lanes_of(exponent) != lanes_of(operand):
        message = f"the members must be {operand}, and a 32-bit integer for each of its lanes"
        raise Violation("inferred-type", message, "result")


def _half(op: Operation) -> Type:
    low, high = check_struct(op)
    if low != high or not CONSTRAINTS["spirv_integers"].accepts(low):
        raise Violation("type-kind", "both members must have the type of the operands, which are integers", "result")
    return low


def _same_lanes(op: Operation) -> None:
    check_same_shape(op, "lhs", "rhs")


def _verify_ldexp(op: Operation) -> None:
    if lanes_of(op.type("lhs")) != lanes_of(op.type("rhs")):
        _same_lanes(op)


def _verify_dot(op: Operation) -> None:
    factors, result = op.type("lhs"), op.type("result")
    if isinstance(factors, VectorType) and op["format"]:
        raise Violation("attribute-value", "only a scalar is packed, so a vector takes no format", "format")
    if isinstance(factors, IntegerType) and not op["format"]:
        raise Violation("missing-attribute", "a scalar needs the format <PackedVectorFormat4x8Bit>")
    if isinstance(factors, IntegerType) and factors.width != 32:
        raise Violation("type-kind", f"four packed bytes need 32 bits, not {factors}", "lhs")
    if width_of(result) < (bits := lanes_of(factors) * width_of(element_of(factors))):
        raise Violation("cast-width", f"the result must have at least the {bits} bits of {factors}", "result")


def _verify_scaling(op: Operation) -> None:
    if op.vector("vector").lanes > 4:
        raise Violation("type-kind", f"this takes vectors of 2, 3 or 4 lanes, not {op.type('vector')}", "vector")


def _spread_old_types(op: Operation) -> None:
    if not op.generic and len(op.written) == 1 and isinstance(op.written[0].type, FunctionType):
        spread_signature(op, len(op.uses()))


def _old_types(op: Operation, text: OpText) -> Diagnostic | None:
    if op.generic or not op.annotation or len(op.written) == 2:
        return None
    types = f"{op.type('lhs')} -> {op.type('result')}"
    return old(
        18, f"a function type on {op.name}", f"write {types}", op.annotation, [Edit(op.annotation, f": {types}")]
    )


def _dot(name: str) -> Row:
    acc = name.endswith("Sat")
    return _row(
        name, f"lhs: spirv_integers, rhs: =lhs{', acc: =result' * acc} -> result: spirv_integer",
        f"lhs result | lhs rhs {'acc' * acc} result", _verify_dot, properties=[_FORMAT], prepare=_spread_old_types,
        spellings=[_old_types],
    )  # fmt: skip


def _packing(name: str, lanes: int) -> list[Row]:
    pack, unpack = "operand: spirv_floats -> result: i32", "operand: i32 -> result: spirv_floats"
    return [
        _row(f"GL.Pack{name}", pack, "operand result", _floats("operand", lanes)),
        _row(f"GL.Unpack{name}", unpack, "operand result", _floats("result", lanes)),
    ]


def _each(names: str, make: Callable[[str], Row]) -> list[Row]:
    return list(map(make, names.split()))


_FIELD = "offset@operands: spirv_integer, count@operands: spirv_integer -> result: =base"
_SPECIAL = [
    *_each("GL.FClamp GL.Fma GL.SClamp GL.UClamp", _loosely_typed),
    *_each("SDot SUDot UDot SDotAccSat SUDotAccSat UDotAccSat", _dot),
    *_each("Not SNegate", lambda name: _uniform(name, 1)),
    *_each("GL.FindSMsb GL.FindUMsb", lambda name: _uniform(name, 1, elements="words")),
    *_each(
        "ShiftLeftLogical ShiftRightArithmetic ShiftRightLogical",
        lambda name: _row(name, "lhs: spirv_integers, rhs: spirv_integers -> result: =lhs", "lhs rhs", _same_lanes),
    ),
    *_each(
        "IAddCarry ISubBorrow SMulExtended UMulExtended",
        lambda name: _row(name, "lhs: any, rhs: any -> result: any", "result", derive={"lhs": _half, "rhs": _half}),
    ),
    *_each(
        "BitFieldSExtract BitFieldUExtract",
        lambda name: _row(name, f"base@operands: spirv_integers, {_FIELD}", "base offset count"),
    ),
    _row("BitFieldInsert", f"base@operands: spirv_integers, insert@operands: =base, {_FIELD}", "base offset count"),
    _uniform("SMod", 2),
    _uniform("GL.Cross", 2, _verify_cross),
    _row("Dot", "lhs: spirv_any_float_vector, rhs: =lhs -> result: element(lhs)", "lhs result"),
    _row(
        "VectorTimesScalar", "vector@operands: spirv_float_vector, scalar@operands: element(vector) -> result: =vector",
        FUNCTIONAL, _verify_scaling,
    ),
    _row("GL.Distance", "lhs: spirv_floats, rhs: =lhs -> result: element(lhs)", "lhs rhs result"),
    _row("GL.Length", "operand: spirv_floats -> result: element(operand)", "operand result"),
    _row("GL.FMix", "lhs: spirv_floats, rhs: =lhs, operand: =lhs -> result: =lhs", "result"),
    _row("GL.Ldexp", "lhs: spirv_floats, rhs: spirv_integers -> result: =lhs", "result", _verify_ldexp),
    _row("GL.FrexpStruct", "operand: spirv_floats -> result: any", "operand result", _verify_frexp),
    *_packing("Half2x16", 2),
    *_packing("Snorm4x8", 4),
]  # fmt: skip

_TAKEN = {row.name for row in _SPECIAL}
ROWS = _SPECIAL + [
    _uniform(name.removeprefix("spirv."), builtin.forms[0].pattern.count(",") + 1)
    for name, builtin in BY_OP.items()
    if name not in _TAKEN
]
