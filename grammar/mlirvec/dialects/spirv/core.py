"""The core ops of the `spirv` dialect. Most are an op of another dialect under another name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mlirvec.base.wording import count, joined
from mlirvec.dialects.shared.checks import check_same_element, check_type
from mlirvec.dialects.shared.elementwise import check_same_shape
from mlirvec.dialects.spirv.types import insist_on_flat, lanes_of, members, pure
from mlirvec.dialects.table import ROWS as ALL_ROWS
from mlirvec.ir.attributes import ElementsAttribute, NumberAttribute
from mlirvec.ir.diagnostics import Diagnostic, Edit, Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.constraints import CONSTRAINTS
from mlirvec.ir.schema.rows import FUNCTIONAL, Property, Row
from mlirvec.ir.schema.spellings import OpText, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, I32, DialectType, TensorType, Type, VectorType, element_of, width_of

_ARITHMETIC = {
    "IAdd": "addi", "ISub": "subi", "IMul": "muli", "SDiv": "divsi", "UDiv": "divui", "SRem": "remsi", "UMod": "remui",
    "BitwiseAnd": "andi", "BitwiseOr": "ori", "BitwiseXor": "xori",
    "FAdd": "addf", "FSub": "subf", "FMul": "mulf", "FDiv": "divf", "FRem": "remf",
}  # fmt: skip
_ORDERS = {
    "Equal": ("eq", "=="), "NotEqual": ("ne", "!="), "LessThan": ("lt", "<"), "LessThanEqual": ("le", "<="),
    "GreaterThan": ("gt", ">"), "GreaterThanEqual": ("ge", ">="),
}  # fmt: skip
_READINGS = {
    "I": ("", ""), "Logical": ("", ""), "S": ("s", ", as signed numbers"), "U": ("u", ", as unsigned numbers"),
    "FOrd": ("o", "; false if either is NaN"), "FUnord": ("u", ", or either is NaN"),
}  # fmt: skip
_COMPARISONS = {
    **{
        prefix + name: (letter + order, f"Whether lhs {sign} rhs{remark}.")
        for prefix, (letter, remark) in _READINGS.items()
        for name, (order, sign) in _ORDERS.items()
        if prefix[0] == "F" or (order in ("eq", "ne")) != bool(letter)
    },
    "Ordered": ("ord", "Whether neither is NaN."),
    "Unordered": ("uno", "Whether either is NaN."),
}
_CLASSES = {"IsFinite": "math.isfinite", "IsInf": "math.isinf", "IsNan": "math.isnan"}
_CASTS = {
    "ConvertFToS": ("any_floats", "integers", "fptosi"), "ConvertFToU": ("any_floats", "integers", "fptoui"),
    "ConvertSToF": ("integers", "any_floats", "sitofp"), "ConvertUToF": ("integers", "any_floats", "uitofp"),
}  # fmt: skip
_RESIZES = {
    "FConvert": ("any_floats", "extf", "truncf", "To a float of another width."),
    "SConvert": ("integers", "extsi", "trunci", "To an integer of another width, keeping the sign if it is wider."),
    "UConvert": ("integers", "extui", "trunci", "To an integer of another width, with zeros if it is wider."),
}
_POSITIONS = decoders.list_of(decoders.of_type(I32))
_INDICES = Property("indices", _POSITIONS)
_UNDEFINED_LANE = (-1, 0xFFFFFFFF)


def _kind_of(name: str) -> str:
    return "bools" if name.startswith("Logical") else "floats" if name[0] in "FO" or name == "Unordered" else "integers"


_SAME = {
    **{name: f"arith.{other}" for name, other in _ARITHMETIC.items()},
    **{name: f"arith.{other}" for name, (_, _, other) in _CASTS.items()},
    **{name: f"arith.cmp{'f' if _kind_of(name) == 'floats' else 'i'}" for name in _COMPARISONS},
    **_CLASSES,
    "LogicalAnd": "arith.andi", "LogicalOr": "arith.ori", "FNegate": "arith.negf", "BitCount": "math.ctpop",
    "Select": "arith.select", "Constant": "arith.constant", "Undef": "ub.poison", "VectorShuffle": "vector.shuffle",
    "FunctionCall": "func.call", "Branch": "cf.br", "BranchConditional": "cf.cond_br",
}  # fmt: skip
WITH_STAND_IN = [f"spirv.{name}" for name in (*_SAME, *_RESIZES)]


def stand_in(op: Operation, kind: str = "") -> Operation:
    """The op as one of `arith`, `math`, `vector`, `func` or `cf`, with the same operands, results and place."""
    name = op.kind.removeprefix("spirv.")
    if name in _RESIZES:
        is_narrower = width_of(element_of(op.type("result"))) < width_of(element_of(op.type("source")))
        kind = f"arith.{_RESIZES[name][1 + is_narrower]}"
    other = op.with_row(row := ALL_ROWS[kind or _SAME[name]])
    changes: dict[str, Any] = {"predicate": _COMPARISONS[name][0]} if name in _COMPARISONS else {}
    if name == "VectorShuffle":
        changes["mask"] = tuple(-1 if lane in _UNDEFINED_LANE else lane for lane in op["components"])
    other.properties = {entry.name: entry.default for entry in row.properties} | op.properties | changes
    return other


def _doc(name: str) -> str:
    return ALL_ROWS[_SAME[name]].doc


def _constant_type(op: Operation) -> Type:
    value = op["value"]
    if not isinstance(value, NumberAttribute | ElementsAttribute):
        raise Unreadable
    if isinstance(value.type, TensorType):
        if isinstance(op.types.get("result", [None])[0], DialectType):
            raise Unreadable
        raise Violation("type-kind", "the elements of a tensor need a !spirv.array type after them", "value")
    if not CONSTRAINTS["spirv_value"].accepts(value.type):
        message = f"a spirv constant is {CONSTRAINTS['spirv_value'].description}, not {value.type}"
        raise Violation("type-kind", message, "value")
    if op.annotation and not op.generic:
        raise Violation("type-count", "the value already has its type", op.annotation)
    if op.generic and isinstance(op.type("result"), DialectType):
        raise Unreadable
    return value.type


def _same_shape(op: Operation) -> None:
    check_same_shape(op, "source", "result")


def _verify_resize(op: Operation) -> None:
    source = element_of(op.type("source"))
    if width_of(source) == width_of(element_of(op.type("result"))):
        raise Violation("cast-width", f"the result must have another width than {source}", "result")


def _verify_bitcast(op: Operation) -> None:
    source, result = op.type("source"), op.type("result")
    have, want = (lanes_of(type_) * width_of(element_of(type_)) for type_ in (source, result))
    if source == result:
        raise Violation("cast-width", "the result must have another type than the source", "result")
    if have != want:
        raise Violation("cast-width", f"{source} has {count(have, 'bit')}, but {result} has {want}", "result")


def _verify_select(op: Operation) -> None:
    if op.type("condition") != I1 and lanes_of(op.type("condition")) != lanes_of(op.type("result")):
        message = f"the condition must be i1, or have a lane for each of {op.type('result')}"
        raise Violation("operand-shape", message, "condition")


def _parts(composite: Type) -> tuple[Type, ...]:
    return (composite.element,) * composite.lanes if isinstance(composite, VectorType) else members(composite)


def _part_of(group: str) -> Callable[[Operation], Type]:
    def find(op: Operation) -> Type:
        found = op.type(group)
        if not op["indices"]:
            raise Violation("list-length", "there must be an index", "indices")
        for index in op["indices"]:
            if not isinstance(found, VectorType | DialectType):
                raise Violation("position-range", f"{found} has no parts for the index {index}", "indices")
            parts = _parts(found)
            if not 0 <= index < len(parts):
                message = f"{found} has {count(len(parts), 'part')}, so the index cannot be {index}"
                raise Violation("position-range", message, "indices")
            found = parts[index]
        return found

    return find


def _verify_construct(op: Operation) -> None:
    result, given = op.type("result"), op.types["operands"]
    if not isinstance(result, VectorType | DialectType):
        raise Violation("type-kind", f"{result} has no parts", "result")
    flat = [part for each in given for part in (_parts(each) if isinstance(each, VectorType) else [each])]
    if tuple(flat if isinstance(result, VectorType) else given) != _parts(result):
        raise Violation("element-count", f"{result} is not made of {joined(given) or 'nothing'}", "result")


def _verify_shuffle(op: Operation) -> None:
    check_same_element(op, "lhs", "rhs")
    check_same_element(op, "lhs", "result")
    check_type(op, "result", VectorType.fixed([len(op["components"])], op.vector("lhs").element))
    lanes = op.vector("lhs").lanes + op.vector("rhs").lanes
    if wrong := [lane for lane in op["components"] if not 0 <= lane < lanes and lane not in _UNDEFINED_LANE]:
        message = f"the operands have {lanes} lanes, so there is no lane {wrong[0]}; 0xffffffff leaves one undefined"
        raise Violation("position-range", message, "components")


def _old_shuffle(op: Operation, text: OpText) -> Diagnostic | None:
    if "lhs_type" not in op.attributes or "rhs_type" not in op.attributes or op.generic:
        return None
    span = op.operand_span("lhs")[0], op.locate("rhs_type")[1]
    types = joined(text.at(op.locate(name)) for name in ("lhs_type", "rhs_type"))
    edit = Edit(span, f"{text.operand('lhs')}, {text.operand('rhs')} : {types}")
    return old(18, "a type after each operand", "write both after the operands", span, [edit])


_elementwise = partial(pure, traits=Trait.ELEMENTWISE)


def _binary(name: str) -> Row:
    return _elementwise(name, _doc(name), f"lhs: =result, rhs: =result -> result: spirv_{_kind_of(name)}", "result")


def _test(name: str, doc: str) -> Row:
    return _elementwise(
        name, doc, f"lhs: spirv_{_kind_of(name)}, rhs: =lhs -> result: bools(lhs)", "lhs", insist_on_flat
    )


def _cast(name: str, doc: str, source: str, result: str, *checks: Callable[[Operation], None]) -> Row:
    signature = f"source@in: spirv_{source} -> result: spirv_{result}"
    return _elementwise(name, doc, signature, "source result", _same_shape, *checks)


ROWS = [
    pure(
        "Constant", "A number or a vector, written out.", "-> result: spirv_type", "| result",
        properties=[Property("value", decoders.anything)], derive={"result": _constant_type},
    ),
    pure("Undef", "A value whose lanes are undefined, which shows as poison.", "-> result: spirv_type", "result"),
    *map(_binary, _ARITHMETIC),
    _elementwise("FNegate", _doc("FNegate"), "operand: =result -> result: spirv_floats", "result"),
    _elementwise("BitCount", _doc("BitCount"), "operand: =result -> result: spirv_integers", "result"),
    *(_test(name, doc) for name, (_, doc) in _COMPARISONS.items()),
    _test("LogicalAnd", "Whether both hold."),
    _test("LogicalOr", "Whether either holds."),
    *(
        _elementwise(name, _doc(name), "operand: spirv_floats -> result: bools(operand)", "operand", insist_on_flat)
        for name in _CLASSES
    ),
    _elementwise(
        "Select", _doc("Select"), "condition: spirv_bools, lhs: =result, rhs: =result -> result: spirv_type",
        "condition result", _verify_select,
    ),
    *(_cast(name, _doc(name), source, result) for name, (source, result, _) in _CASTS.items()),
    *(_cast(name, doc, kind, kind, _verify_resize) for name, (kind, _, _, doc) in _RESIZES.items()),
    pure(
        "Bitcast", "The same bits as another type, the first lane lowest.",
        "source@in: spirv_value -> result: spirv_value", "source result", _verify_bitcast,
    ),
    pure(
        "CompositeConstruct", "Makes a vector of scalars and shorter vectors, or a struct of its members.",
        "operands*: spirv_type -> result: spirv_type", FUNCTIONAL, _verify_construct,
    ),
    pure(
        "CompositeExtract", "Takes a lane of a vector or a member of a struct.",
        "source@operand: spirv_type -> result: spirv_type", "source", insist_on_flat, properties=[_INDICES],
        derive={"result": _part_of("source")},
    ),
    pure(
        "CompositeInsert", "Replaces a lane of a vector or a member of a struct.",
        "source: spirv_type, destination: spirv_type -> result: =destination", "source destination", insist_on_flat,
        properties=[_INDICES], derive={"source": _part_of("destination")},
    ),
    pure(
        "VectorExtractDynamic", "Takes a lane by a run-time index, which must be in range.",
        "vector: spirv_vector, position: spirv_integer -> result: element(vector)", "vector position",
    ),
    pure(
        "VectorInsertDynamic", "Replaces a lane by a run-time index, which must be in range.",
        "vector: spirv_vector, source: element(vector), position: spirv_integer -> result: =vector", "vector position",
    ),
    pure(
        "VectorShuffle", "Picks lanes of lhs and then rhs by constants. 0xffffffff leaves a lane undefined.",
        "lhs: spirv_vector, rhs: spirv_vector -> result: spirv_vector", "lhs rhs result | result", _verify_shuffle,
        properties=[Property("components", _POSITIONS, field="mask")], spellings=[_old_shuffle],
    ),
]  # fmt: skip
