"""The ops that work lane by lane. Nearly each is an op of `arith` or `math` under another name."""

from collections.abc import Sequence
from typing import Any

from mlirvec.base.wording import count
from mlirvec.dialects.llvm.rows import FASTMATH_FLAGS, doubt_result, numbered_flags, operands, require, row
from mlirvec.dialects.llvm.stand_ins import as_op
from mlirvec.dialects.llvm.types import StructType, is_pointer, space_of
from mlirvec.dialects.shared.elementwise import check_same_shape
from mlirvec.dialects.shared.properties import INTEGER_PREDICATES, flag, i32
from mlirvec.dialects.table import ROWS as ALL_ROWS
from mlirvec.ir.diagnostics import Doubt, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Check, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, Type, VectorType, dimensions_of, element_of, width_of, with_element

_OVERFLOW = Property("overflowFlags", numbered_flags("nsw", "nuw"), frozenset(), "overflow")
_EXACT, _NOT_NEGATIVE = flag("isExact", "exact"), flag("nonNeg", "nneg")
_FLOAT_PREDICATES = "_false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno _true"


def _pairs(text: str, dialect: str, prefix: str = "") -> dict[str, str]:
    """From words such as `add=addi`; one without `=` has the same name in both dialects."""
    pairs = (word.partition("=") for word in text.split())
    return {prefix + name: f"{dialect}.{other or name}" for name, _, other in pairs}


_INTEGERS: list[tuple[dict[str, str], list[Property]]] = [
    (_pairs("add=addi sub=subi mul=muli shl=shli", "arith"), [_OVERFLOW]),
    (_pairs("sdiv=divsi udiv=divui lshr=shrui ashr=shrsi", "arith"), [_EXACT]),
    (_pairs("srem=remsi urem=remui and=andi xor=xori", "arith"), []),
    (_pairs("or=ori", "arith"), [flag("isDisjoint", "disjoint")]),
]
_FLOATS = _pairs("fadd=addf fsub=subf fmul=mulf fdiv=divf frem=remf fneg=negf", "arith")
_EXTREMES = _pairs("maxnum=maxnumf minnum=minnumf maximum=maximumf minimum=minimumf", "arith", "intr.")
_FLOAT_INTRINSICS = _EXTREMES | _pairs(
    "acos asin atan atan2 ceil copysign cos cosh exp exp2 fabs=absf floor fma fmuladd=fma log log10 log2"
    " nearbyint=roundeven pow=powf rint=roundeven round roundeven sin sinh sqrt tan tanh trunc", "math", "intr.",
)  # fmt: skip
_INTEGER_INTRINSICS = _pairs("smax=maxsi smin=minsi umax=maxui umin=minui", "arith", "intr.") | _pairs(
    "abs=absi ctlz cttz ctpop", "math", "intr."
)
POISON_FLAGS = {
    "llvm.intr.abs": "is_int_min_poison",
    "llvm.intr.ctlz": "is_zero_poison",
    "llvm.intr.cttz": "is_zero_poison",
}
"""The property that makes the result poison for the one operand that is special."""
_CASTS = _pairs("trunc=trunci zext=extui sext=extsi fptrunc=truncf fpext=extf fptosi fptoui sitofp uitofp", "arith")
_OTHERS = _pairs("icmp=cmpi fcmp=cmpf", "arith") | _pairs("powi=fpowi", "math", "intr.")
COUNTERPARTS = {
    f"llvm.{name}": other
    for table in (*(each for each, _ in _INTEGERS), _FLOATS, _FLOAT_INTRINSICS, _INTEGER_INTRINSICS, _CASTS, _OTHERS)
    for name, other in table.items()
}


def stand_in(op: Operation, kind: str = "") -> Operation:
    """The op as its counterpart."""
    changes: dict[str, Any] = {"fastmath": op.properties.get("fastmathFlags", frozenset())}
    if "predicate" in op.properties:
        changes["predicate"] = op["predicate"].lstrip("_")
    return as_op(op, kind or COUNTERPARTS[op.kind], **changes)


def _like(name: str, constraint: str, properties: Sequence[Property] = ()) -> Row:
    """An op whose operands and result have one type."""
    model = ALL_ROWS[COUNTERPARTS[f"llvm.{name}"]]
    signature = operands(*(f"{group.name}: =result" for group in model.operands)) + f" -> result: {constraint}"
    if poison := POISON_FLAGS.get(f"llvm.{name}"):
        properties = [Property(poison, decoders.boolean)]
    written = FUNCTIONAL if name.startswith("intr.") else "result"
    return row(
        name,
        model.doc,
        signature,
        written,
        properties,
        traits=model.traits,
        prepare=doubt_result if name == "intr.abs" else None,
    )


def _comparison(name: str, constraint: str, predicates: str, *properties: Property) -> Row:
    return row(
        name, ALL_ROWS[_OTHERS[name]].doc, operands(f"lhs: {constraint}", "rhs: =lhs") + " -> result: bools(lhs)",
        "lhs",
        [Property("predicate", decoders.enumeration(predicates), None), *properties],
        verify=lambda op: require(op, "predicate"), traits=Trait.ELEMENTWISE,
    )  # fmt: skip


def _same_shape(op: Operation) -> None:
    """MLIR checks it only for the casts that widen an integer."""
    try:
        check_same_shape(op, "source", "result")
    except Violation as violation:
        raise violation if op.kind in ("llvm.zext", "llvm.sext") else Doubt(violation.message, "result") from None


def _resizes(sign: int) -> Check:
    def verify(op: Operation) -> None:
        _same_shape(op)
        before, after = (element_of(op.type(group)) for group in ("source", "result"))
        if (width_of(after) - width_of(before)) * sign <= 0:
            message = f"the result of {op.name} must be {'wider' if sign > 0 else 'narrower'} than {before}"
            is_checked = op.kind in ("llvm.zext", "llvm.sext")
            raise Violation("cast-width", message, "result") if is_checked else Doubt(message, "result")

    return verify


def _bits(type_: Type) -> tuple[int, bool]:
    (lanes, scalable), *_ = dimensions_of(type_) or [(1, False)]
    return lanes * width_of(element_of(type_)), scalable


def _verify_bitcast(op: Operation) -> None:
    source, result = op.type("source"), op.type("result")
    if is_pointer(element_of(source)) or is_pointer(element_of(result)):
        if element_of(source) != element_of(result) or isinstance(source, VectorType) != isinstance(result, VectorType):
            message = f"a bitcast keeps a pointer as it is, so it cannot make {result} of {source}"
            raise Violation("type-kind", message, "result")
        _same_shape(op)
    elif _bits(source) != _bits(result):
        raise Doubt(f"{source} has {count(_bits(source)[0], 'bit')}, but {result} has {_bits(result)[0]}", "result")


def _verify_space_cast(op: Operation) -> None:
    _same_shape(op)
    if space_of(op.type("source")) == space_of(op.type("result")):
        raise Doubt("the result must be in another address space than the source", "result")


def _cast(
    name: str, source: str, result: str, verify: Check = _same_shape, *properties: Property, doc: str = ""
) -> Row:
    return row(
        name, doc or ALL_ROWS[_CASTS[name]].doc, f"source@operands: llvm_{source} -> result: llvm_{result}",
        "source result", [*properties, FASTMATH_FLAGS] if name in ("fpext", "fptrunc") else properties, verify=verify,
        traits=Trait.DETERMINED if name == "bitcast" else Trait.ELEMENTWISE,
    )  # fmt: skip


def _verify_select(op: Operation) -> None:
    if op.type("condition") not in (I1, with_element(op.type("result"), I1)):
        raise Doubt(f"the condition must be i1, or have a lane for each of {op.type('result')}", "condition")


def _pair_with(second: Type | None) -> Check:
    def verify(op: Operation) -> None:
        first = op.uses()[0].type
        if op.type("result") != (wanted := StructType((first, with_element(first, second) if second else first))):
            raise Doubt(f"the result of this {op.name} must be {wanted}", "result")

    return verify


def _verify_class_test(op: Operation) -> None:
    if op.type("result") != (wanted := with_element(op.type("operand"), I1)):
        raise Doubt(f"the result of this {op.name} must be {wanted}", "result")


ROWS = [
    *(_like(name, "llvm_integers", properties) for table, properties in _INTEGERS for name in table),
    *(_like(name, "llvm_floats", [FASTMATH_FLAGS]) for name in (*_FLOATS, *_FLOAT_INTRINSICS)),
    *(_like(name, "llvm_integers") for name in _INTEGER_INTRINSICS),
    _comparison("icmp", "llvm_ordered", INTEGER_PREDICATES),
    _comparison("fcmp", "llvm_floats", _FLOAT_PREDICATES, FASTMATH_FLAGS),
    row(
        "select", ALL_ROWS["arith.select"].doc,
        operands("condition: llvm_bools", "lhs: =result", "rhs: =result") + " -> result: llvm_value",
        "condition result", [FASTMATH_FLAGS], verify=_verify_select,
    ),
    row(
        "freeze", "The operand, with some fixed value for poison; here that is zero.",
        "operand@operands: =result -> result: llvm_value", "result",
    ),
    _cast("trunc", "integers", "integers", _resizes(-1), _OVERFLOW),
    _cast("zext", "integers", "integers", _resizes(1), _NOT_NEGATIVE),
    _cast("sext", "integers", "integers", _resizes(1)),
    _cast("fptrunc", "floats", "floats", _resizes(-1)),
    _cast("fpext", "floats", "floats", _resizes(1)),
    _cast("fptosi", "floats", "integers"),
    _cast("fptoui", "floats", "integers"),
    _cast("sitofp", "integers", "floats"),
    _cast("uitofp", "integers", "floats", _same_shape, _NOT_NEGATIVE),
    _cast("bitcast", "lanes", "lanes", _verify_bitcast, doc="The same bits as another type, the first lane lowest."),
    _cast("ptrtoint", "pointers", "integers", doc="The address as a number."),
    _cast("inttoptr", "integers", "pointers", doc="The pointer to an address."),
    _cast("addrspacecast", "pointers", "pointers", _verify_space_cast, doc="The same place in another address space."),
    row(
        "intr.powi", ALL_ROWS["math.fpowi"].doc,
        operands("lhs: =result", "rhs: llvm_integer") + " -> result: llvm_floats",
        FUNCTIONAL, [FASTMATH_FLAGS], prepare=doubt_result, traits=Trait.ELEMENTWISE,
    ),
    row(
        "intr.is.fpclass", "Whether a float is in one of the classes that the bits name.",
        "operand@operands: llvm_floats -> result: llvm_bools", FUNCTIONAL, [i32("bit")], prepare=doubt_result,
        verify=_verify_class_test, traits=Trait.ELEMENTWISE,
    ),
    row(
        "intr.sincos", "The sine and the cosine, in a struct.", "operand@operands: llvm_floats -> result: llvm_value",
        FUNCTIONAL, [FASTMATH_FLAGS], verify=_pair_with(None),
    ),
    row(
        "intr.uadd.with.overflow", "The unsigned sum and its carry, in a struct.",
        operands("lhs: llvm_integers", "rhs: =lhs") + " -> result: llvm_value", FUNCTIONAL, verify=_pair_with(I1),
    ),
]  # fmt: skip
