"""Properties that the rows of several dialects have."""

from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import REQUIRED, Property
from mlirvec.ir.types import I32, I64

FASTMATH = Property("fastmath", decoders.flags("none reassoc nnan ninf nsz arcp contract afn fast"), frozenset())
ALIGNMENT = Property("alignment", decoders.of_type(I64, decoders.power_of_two), None)
NONTEMPORAL = Property("nontemporal", decoders.boolean, False)
SYMBOL_NAME = Property("sym_name", decoders.string, field="symbol")
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
COMBINING_KINDS = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf"
NEWER_COMBINING_KINDS = {"maximumnumf": "maxnumf", "minimumnumf": "minnumf"}
"""These promise the order of the two zeros, which the interpreter keeps for the older kinds too."""
ATOMIC_KINDS = "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori"
OLD_ATOMIC_KINDS = {"maxf": "maximumf", "minf": "minimumf"}
atomic_kind = decoders.enumeration(ATOMIC_KINDS, OLD_ATOMIC_KINDS)


def flag(name: str, field: str = "") -> Property:
    return Property(name, decoders.unit, False, field)


def i32(
    name: str, decode: decoders.Decoder = decoders.integer, default: object = REQUIRED, field: str = ""
) -> Property:
    return Property(name, decoders.of_type(I32, decode), default, field)


def integers(name: str, field: str = "") -> Property:
    return Property(name, decoders.integers, field=field)
