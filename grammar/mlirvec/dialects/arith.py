"""The `arith` dialect."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mlirvec.dialects.shared.elementwise import ROUNDING, check_same_shape, uniform
from mlirvec.dialects.shared.properties import FASTMATH, INTEGER_PREDICATES, flag
from mlirvec.ir.attributes import ElementsAttribute, NumberAttribute, OpaqueAttribute
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.spellings import Spelling, newer_attribute, newer_op, renamed
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, INDEX, IntegerType, MemRefType, ShapedType, Type, element_of, width_of, with_element

_OVERFLOW = Property("overflowFlags", decoders.flags("none nsw nuw"), frozenset(), "overflow")
_EXACT = flag("isExact", "exact")
_NOT_NEGATIVE = flag("nonNeg", "nneg")
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_NEWER_ROUNDING = newer_attribute("roundingmode")


def _constant_type(op: Operation) -> Type:
    value = op["value"]
    if isinstance(value, OpaqueAttribute):
        raise Unreadable
    if not isinstance(value, NumberAttribute | ElementsAttribute):
        raise Violation("attribute-value", "a constant is a number, or dense, sparse or resource elements", "value")
    if isinstance(value.type, IntegerType) and value.type.sign:
        message = f"an integer constant is signless: write i{value.type.width}, not {value.type}"
        raise Violation("type-kind", message, "value")
    return value.type


def _condition(op: Operation) -> Type:
    """A scalar picks whole values; anything else picks lane by lane."""
    return I1 if op.types.get("condition", [I1]) == [I1] else with_element(op.type("result"), I1)


WidthRule = Callable[[Type, Type], str | None]


def _wider(source: Type, result: Type) -> str | None:
    return None if width_of(result) > width_of(source) else f"must be wider than {source}"


def _narrower(source: Type, result: Type) -> str | None:
    return None if width_of(result) < width_of(source) else f"must be narrower than {source}"


def _as_wide(source: Type, result: Type) -> str | None:
    return None if width_of(result) == width_of(source) else f"must have the {width_of(source)} bits of {source}"


def _one_index(source: Type, result: Type) -> str | None:
    if (source == INDEX) != (result == INDEX):
        return None
    return (
        "must be a sized integer, since the source is index"
        if source == INDEX
        else f"must be index, since the source is {source}"
    )


def _cast(
    name: str,
    doc: str,
    source: str,
    result: str,
    rule: WidthRule | None = None,
    *properties: Property,
    spellings: Sequence[Spelling] = (),
    scaled: bool = False,
) -> Row:
    def verify(op: Operation) -> None:
        check_same_shape(op, "source", "result", exactly=not isinstance(op.type("source"), MemRefType))
        if scaled and isinstance(op.type("scale"), ShapedType):
            check_same_shape(op, "source", "scale", exactly=False)
        before, after = element_of(op.type("source")), element_of(op.type("result"))
        if rule and (problem := rule(before, after)):
            raise Violation("cast-width", f"{after} cannot be the result of {op.name}: it {problem}", "result")

    signature = f"source@in: {source}{', scale: floats' if scaled else ''} -> result: {result}"
    written = "source scale result" if scaled else "source result"
    return Row(
        f"arith.{name}",
        doc,
        signature,
        written,
        properties,
        verify=verify,
        spellings=spellings,
        traits=Trait.ELEMENTWISE,
    )


def _two_results(name: str, doc: str, second: str, written: str, spellings: Sequence[Spelling] = ()) -> Row:
    signature = f"lhs: =result, rhs: =result -> result: integers, {second}"
    return Row(f"arith.{name}", doc, signature, written, spellings=spellings, traits=Trait.ELEMENTWISE)


def _comparison(name: str, doc: str, constraint: str, predicates: str, *properties: Property) -> Row:
    predicate = Property("predicate", decoders.enumeration(predicates))
    signature = f"lhs: {constraint}, rhs: =lhs -> result: bools(lhs)"
    return Row(f"arith.{name}", doc, signature, "lhs", [predicate, *properties], traits=Trait.ELEMENTWISE)


def _was(row: Row, old_name: str) -> Row:
    return replace(row, aliases=(old_name,), spellings=[*row.spellings, renamed(18, old_name)])


_MAXIMUM, _MINIMUM, *_FLOAT_BINARIES = uniform("lhs rhs", "floats", {
    "arith.maximumf": "The larger; NaN if either is NaN, and +0 above -0.",
    "arith.minimumf": "The smaller; NaN if either is NaN, and -0 below +0.",
    "arith.maxnumf": "The larger; the other operand if one is NaN.",
    "arith.minnumf": "The smaller; the other operand if one is NaN.",
    "arith.addf": "The sum.",
    "arith.subf": "The difference.",
    "arith.mulf": "The product.",
    "arith.divf": "The quotient.",
    "arith.remf": "The remainder of the quotient cut towards zero; it has the sign of lhs.",
}, FASTMATH, ROUNDING, spellings=[_NEWER_ROUNDING])  # fmt: skip

_NEWER_FLAGS = [newer_attribute("isExact", "nonNeg")]

ROWS = [
    Row(
        "arith.constant", "A constant scalar, vector or tensor.", "-> result: any", "",
        [Property("value", decoders.anything)], {"result": _constant_type}, traits=Trait.CONSTANT,
    ),
    *uniform("lhs rhs", "integers", {
        "arith.addi": "The sum, wrapped to the width.",
        "arith.subi": "The difference, wrapped to the width.",
        "arith.muli": "The product, wrapped to the width.",
    }, _OVERFLOW),
    *uniform("lhs rhs", "integers", {
        "arith.shli": "Shifts left; poison from the width on.",
    }, _OVERFLOW, traits=Trait.SHIFTS),
    *uniform("lhs rhs", "integers", {
        "arith.divsi": "The signed quotient, cut towards zero.",
        "arith.divui": "The unsigned quotient.",
    }, _EXACT, traits=Trait.DIVIDES),
    *uniform("lhs rhs", "integers", {
        "arith.shrsi": "Shifts right, copying the sign bit; poison from the width on.",
        "arith.shrui": "Shifts right, filling with zeros; poison from the width on.",
    }, _EXACT, traits=Trait.SHIFTS),
    *uniform("lhs rhs", "integers", {
        "arith.ceildivsi": "The signed quotient, rounded up.",
        "arith.ceildivui": "The unsigned quotient, rounded up.",
        "arith.floordivsi": "The signed quotient, rounded down.",
        "arith.remsi": "The signed remainder; it has the sign of lhs.",
        "arith.remui": "The unsigned remainder.",
    }, traits=Trait.DIVIDES),
    *uniform("lhs rhs", "integers", {
        "arith.andi": "Bitwise and.",
        "arith.ori": "Bitwise or.",
        "arith.xori": "Bitwise exclusive or.",
        "arith.maxsi": "The larger, read with a sign.",
        "arith.maxui": "The larger, read without a sign.",
        "arith.minsi": "The smaller, read with a sign.",
        "arith.minui": "The smaller, read without a sign.",
    }),
    _two_results("addui_extended", "The unsigned sum and its carry.", "carry: bools(result)", "result carry"),
    _two_results(
        "subui_extended", "The unsigned difference and its borrow.", "borrow: bools(result)", "result borrow",
        [newer_op],
    ),
    _two_results("mulsi_extended", "The low and high halves of the signed product.", "high: =result", "result"),
    _two_results("mului_extended", "The low and high halves of the unsigned product.", "high: =result", "result"),
    _was(_MAXIMUM, "arith.maxf"),
    _was(_MINIMUM, "arith.minf"),
    *_FLOAT_BINARIES,
    *uniform("lhs rhs", "floats", {
        "arith.maximumnumf": "The larger; the other operand if one is NaN, and +0 above -0.",
        "arith.minimumnumf": "The smaller; the other operand if one is NaN, and -0 below +0.",
    }, FASTMATH, spellings=[newer_op]),
    *uniform("operand", "floats", {"arith.negf": "Flips the sign bit."}, FASTMATH),
    *uniform(
        "operand", "floats", {"arith.flush_denormals": "Turns a subnormal into the zero of its sign."}, FASTMATH,
        spellings=[newer_op],
    ),
    _comparison(
        "cmpi", "Compares integers; the predicate says whether they have a sign.", "integers", INTEGER_PREDICATES,
    ),
    _comparison(
        "cmpf", "Compares floats; with a NaN the `o` predicates fail and the `u` ones hold.", "floats",
        _FLOAT_PREDICATES, FASTMATH,
    ),
    Row(
        "arith.select", "lhs where the condition holds, and rhs elsewhere.",
        "condition: bools, lhs: =result, rhs: =result -> result: any", "result | condition result",
        derive={"condition": _condition}, traits=Trait.ELEMENTWISE,
    ),
    _cast("bitcast", "Reads the bits as another type of the same width.", "castable_bits", "castable_bits", _as_wide),
    _cast("extsi", "Widens, copying the sign bit.", "sized_integers", "sized_integers", _wider),
    _cast(
        "extui", "Widens, filling with zeros.", "sized_integers", "sized_integers", _wider, _NOT_NEGATIVE,
        spellings=_NEWER_FLAGS,
    ),
    _cast("trunci", "Keeps the low bits.", "sized_integers", "sized_integers", _narrower, _OVERFLOW),
    _cast("extf", "Widens a float.", "floats", "floats", _wider, FASTMATH),
    _cast("truncf", "Rounds to a narrower float.", "floats", "floats", _narrower, ROUNDING, FASTMATH),
    _cast(
        "convertf", "Rounds to another float of the same width.", "floats", "floats", _as_wide, ROUNDING, FASTMATH,
        spellings=[newer_op],
    ),
    _cast("sitofp", "The nearest float to a signed integer.", "sized_integers", "floats"),
    _cast(
        "uitofp", "The nearest float to an unsigned integer.", "sized_integers", "floats", None, _NOT_NEGATIVE,
        spellings=_NEWER_FLAGS,
    ),
    _cast("fptosi", "Cuts towards zero to a signed integer; poison if that does not fit.", "floats", "sized_integers"),
    _cast(
        "fptoui", "Cuts towards zero to an unsigned integer; poison if that does not fit.", "floats", "sized_integers",
    ),
    _cast(
        "index_cast", "To or from index, copying the sign bit or keeping the low bits.", "castable_integers",
        "castable_integers", _one_index, _EXACT, spellings=_NEWER_FLAGS,
    ),
    _cast(
        "index_castui", "To or from index, filling with zeros or keeping the low bits.", "castable_integers",
        "castable_integers", _one_index, _EXACT, _NOT_NEGATIVE, spellings=_NEWER_FLAGS,
    ),
    _cast(
        "scaling_extf", "Widens a float, and multiplies it by a power-of-two scale.", "floats", "floats", _wider,
        FASTMATH, scaled=True,
    ),
    _cast(
        "scaling_truncf", "Divides a float by a power-of-two scale, and rounds it to a narrower one.", "floats",
        "floats", _narrower, ROUNDING, FASTMATH, scaled=True,
    ),
]  # fmt: skip
