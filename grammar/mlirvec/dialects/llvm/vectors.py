"""The ops that take vectors, structs and arrays apart, put them together, and reduce vectors."""

from dataclasses import replace

from mlirvec.dialects.llvm.rows import FASTMATH_FLAGS, check_index, doubt_result, operands, row
from mlirvec.dialects.llvm.stand_ins import as_op
from mlirvec.dialects.llvm.types import ArrayType, StructType, is_unread, part_of, parts_of
from mlirvec.ir.diagnostics import Doubt, Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I1, Attribute, Type, VectorType

_INTEGER_KINDS = {
    "add": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor", "smax": "maxsi", "smin": "minsi",
    "umax": "maxui", "umin": "minui",
}  # fmt: skip
_FLOAT_KINDS = {"fadd": "add", "fmul": "mul", "fmax": "maxnumf", "fmin": "minnumf"}
REDUCTIONS = {
    f"llvm.intr.vector.reduce.{name}": kind
    for name, kind in (_INTEGER_KINDS | _FLOAT_KINDS | {"fmaximum": "maximumf", "fminimum": "minimumf"}).items()
}
"""The combining kind of each, in the words of `vector`."""
PREDICATED = {f"llvm.intr.vp.reduce.{name}": kind for name, kind in (_INTEGER_KINDS | _FLOAT_KINDS).items()}
_MOVES = {
    "llvm.intr.vector.extract": "vector.scalable.extract", "llvm.intr.vector.insert": "vector.scalable.insert",
    "llvm.intr.vector.interleave2": "vector.interleave", "llvm.intr.stepvector": "vector.step",
}  # fmt: skip
_POSITION = Property("position", decoders.integers)


def stand_in(op: Operation) -> Operation:
    """The op as one of `vector`, which may take its operands in another order."""
    if kind := (REDUCTIONS | PREDICATED).get(op.kind):
        other = as_op(
            op, "vector.reduction", {"acc": "start"}, fastmath=op.properties.get("fastmathFlags", frozenset())
        )
        other.properties["kind"] = kind
        return other
    return as_op(op, _MOVES[op.kind], {"source": "source"})


def _part(op: Operation) -> Type:
    found = op.type("container")
    if not op["position"] and op.kind == "llvm.extractvalue":
        raise Doubt("there must be an index", "position")
    for index in op["position"]:
        if is_unread(found):
            raise Unreadable
        if not isinstance(found, ArrayType | StructType):
            raise Violation("position-range", f"{found} is no struct or array, so it takes no index", "position")
        check_index(op, found, parts_of(found), index, "position")
        found = part_of(found, index)
    return found


def _shuffled(op: Operation) -> Type:
    if not op["mask"]:
        raise Violation("list-length", "the mask needs an entry for each lane of the result", "mask")
    return replace(op.vector("lhs"), shape=(len(op["mask"]),))


def _verify_shuffle(op: Operation) -> None:
    source = op.vector("lhs")
    if source.is_scalable and any(op["mask"]):
        raise Violation("scalable-dimension", "a shuffle of scalable vectors can only repeat lane 0", "mask")
    if wrong := [lane for lane in op["mask"] if not -1 <= lane < 2 * source.lanes]:
        raise Doubt(f"the operands have {2 * source.lanes} lanes, so there is no lane {wrong[0]}", "mask")


def _one_position(attribute: Attribute) -> int:
    try:
        (position,) = decoders.integers(attribute)
    except ValueError:
        return decoders.integer(attribute)
    return position


def _verify_part(op: Operation) -> None:
    part, whole = ("source", "result") if op.has("destination") else ("result", "source")
    if op.vector(part).element != op.vector(whole).element:
        raise Doubt(f"the {part} must have the elements of {op.type(whole)}", part)
    if op.vector(part).is_scalable and not op.vector(whole).is_scalable:
        raise Violation("scalable-dimension", "a scalable vector cannot be part of a fixed one", part)


def _doubled(type_: Type) -> Type:
    assert isinstance(type_, VectorType)
    return replace(type_, shape=(2 * type_.lanes,))


def _verify_deinterleave(op: Operation) -> None:
    source = op.vector("source")
    wanted = StructType((replace(source, shape=(source.lanes // 2,)),) * 2)
    if source.lanes % 2 or op.type("result") != wanted:
        raise Doubt(f"the result must be a struct of two vectors, each half as long as {source}", "result")


def _verify_reduction(op: Operation) -> None:
    """MLIR holds only the result of a plain reduction against its vector."""
    source = op.vector("source")
    if any(type_ != source.element for type_ in [*op.types.get("start", ()), op.type("result")]):
        message = f"a reduction of {source} starts from and gives {source.element}"
        raise Violation("element-type", message, "result") if op.kind in REDUCTIONS else Doubt(message, "result")
    if op.has("mask") and op.type("mask") != source.with_element(I1):
        raise Doubt(f"the mask must have a lane for each of {source}", "mask")


def _reduction(name: str, kind: str) -> Row:
    short = name.rpartition(".")[2]
    element, is_predicated = "llvm_float" if short.startswith("f") else "llvm_integer", name in PREDICATED
    groups = [f"start: {element}"] * (is_predicated or short in ("fadd", "fmul")) + [f"source: {element}_vector"]
    groups += ["mask: llvm_mask", "length: i32"] * is_predicated
    lanes = "the lanes that the mask and the length leave" if is_predicated else "all lanes"
    return row(
        name.removeprefix("llvm."), f"Combines {lanes} by `{kind}`.", f"{operands(*groups)} -> result: llvm_value",
        FUNCTIONAL, [FASTMATH_FLAGS] * (element == "llvm_float"), verify=_verify_reduction,
    )  # fmt: skip


_PLACE = Property("pos", _one_position, field="position")
ROWS = [
    row(
        "extractelement", "Takes a lane; poison if there is no such lane.",
        "vector@operands: llvm_vector, position: llvm_integer -> result: element(vector)", "vector",
        traits=Trait.MOVES_LANES,
    ),
    row(
        "insertelement", "Replaces a lane; poison if there is no such lane.",
        "vector@operands: llvm_vector, source: element(vector), position: llvm_integer -> result: =vector",
        "vector", traits=Trait.MOVES_LANES,
    ),
    row(
        "shufflevector", "Picks lanes of lhs and then rhs by constants. -1 gives poison.",
        "lhs: llvm_vector, rhs: =lhs -> result: llvm_vector", "lhs",
        [Property("mask", decoders.integers)], derive={"result": _shuffled}, verify=_verify_shuffle,
        traits=Trait.MOVES_LANES,
    ),
    row(
        "extractvalue", "Takes a member of a struct or an item of an array.",
        "container@operands: llvm_aggregate -> result: any", "container", [_POSITION], derive={"result": _part},
    ),
    row(
        "insertvalue", "Replaces a member of a struct or an item of an array.",
        "container@operands: llvm_aggregate, source: any -> result: =container", "container", [_POSITION],
        derive={"source": _part},
    ),
    row(
        "intr.vector.extract", "Takes a run of lanes.", "source@operands: llvm_vector -> result: llvm_vector",
        "result source", [_PLACE], verify=_verify_part, traits=Trait.MOVES_LANES,
    ),
    row(
        "intr.vector.insert", "Replaces a run of lanes.",
        "destination@operands: =result, source: llvm_vector -> result: llvm_vector", "source result", [_PLACE],
        verify=_verify_part, traits=Trait.MOVES_LANES,
    ),
    row(
        "intr.vector.interleave2", "Takes the lanes of lhs and rhs in turn.",
        operands("lhs: llvm_vector", "rhs: =lhs") + " -> result: llvm_vector", FUNCTIONAL,
        derive={"result": lambda op: _doubled(op.type("lhs"))}, traits=Trait.MOVES_LANES,
    ),
    row(
        "intr.vector.deinterleave2", "The even lanes and the odd lanes, in a struct.",
        "source@operands: llvm_vector -> result: llvm_value", FUNCTIONAL, verify=_verify_deinterleave,
    ),
    row("intr.stepvector", "The numbers of the lanes.", "-> result: llvm_integer_vector", "result"),
    row("intr.vscale", "The factor of scalable vectors.", "-> result: llvm_integer", FUNCTIONAL, prepare=doubt_result),
    row(
        "intr.get.active.lane.mask", "Sets each lane whose number plus the base is below the limit, without a sign.",
        operands("base: llvm_integer", "limit: llvm_integer") + " -> result: llvm_mask", "base limit result",
        prepare=doubt_result,
    ),
    *(_reduction(name, kind) for name, kind in (REDUCTIONS | PREDICATED).items()),
]  # fmt: skip
