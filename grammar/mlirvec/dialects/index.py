"""The `index` dialect, whose ops are those of `arith` on one type."""

from mlirvec.dialects import arith
from mlirvec.dialects.shared.properties import INTEGER_PREDICATES
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX

COUNTERPARTS = {
    f"index.{ours}": f"arith.{theirs}"
    for ours, theirs in {
        "add": "addi", "sub": "subi", "mul": "muli", "divs": "divsi", "divu": "divui", "ceildivs": "ceildivsi",
        "ceildivu": "ceildivui", "floordivs": "floordivsi", "rems": "remsi", "remu": "remui", "maxs": "maxsi",
        "maxu": "maxui", "mins": "minsi", "minu": "minui", "shl": "shli", "shrs": "shrsi", "shru": "shrui",
        "and": "andi", "or": "ori", "xor": "xori", "casts": "index_cast", "castu": "index_castui", "cmp": "cmpi",
    }.items()
}  # fmt: skip

_ARITH = {row.name: row for row in arith.ROWS}


def _verify_cast(op: Operation) -> None:
    if (op.type("source") == INDEX) == (op.type("result") == INDEX):
        raise Violation("cast-width", f"exactly one side of {op.name} must be index", "result")


def _row(name: str) -> Row:
    counterpart = _ARITH[COUNTERPARTS[name]]
    doc, traits = counterpart.doc, counterpart.traits
    if name == "index.cmp":
        predicate = Property("pred", decoders.enumeration(INTEGER_PREDICATES), field="predicate")
        return Row(name, doc, "lhs: index, rhs: index -> result: i1", "", [predicate], traits=traits)
    if name.startswith("index.cast"):
        return Row(
            name,
            doc,
            "source@in: any_integer -> result: any_integer",
            "source result",
            verify=_verify_cast,
            traits=traits,
        )
    return Row(name, doc, "lhs: index, rhs: index -> result: index", traits=traits)


ROWS = [
    *map(_row, COUNTERPARTS),
    Row(
        "index.constant",
        "A constant index.",
        "-> result: index",
        "",
        [Property("value", decoders.integer)],
        traits=Trait.CONSTANT,
    ),
    Row(
        "index.bool.constant",
        "A constant i1.",
        "-> result: i1",
        "",
        [Property("value", decoders.boolean)],
        traits=Trait.CONSTANT,
    ),
    Row("index.sizeof", "The number of bits in an index.", "-> result: index", traits=Trait.DETERMINED),
]
