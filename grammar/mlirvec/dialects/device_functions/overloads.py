"""The types of OpenCL C and GLSL, and the patterns from which a built-in's overloads follow."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from mlirvec.base.wording import joined
from mlirvec.ir.types import FloatType, IntegerType, Type, VectorType

SIGNED = ("char", "short", "int", "long")
UNSIGNED = ("uchar", "ushort", "uint", "ulong")
INTEGERS = tuple(name for pair in zip(SIGNED, UNSIGNED, strict=True) for name in pair)
FLOATS = ("half", "float", "double")
NUMBERS = INTEGERS + FLOATS
ALL_LANES = (1, 2, 3, 4, 8, 16)

_SCALARS: dict[str, IntegerType | FloatType] = {
    **{name: IntegerType(8 << position) for names in (SIGNED, UNSIGNED) for position, name in enumerate(names)},
    **{name: FloatType(f"f{16 << position}") for position, name in enumerate(FLOATS)},
    "bfloat": FloatType("bf16"),
    "bool": IntegerType(1),
    "size_t": IntegerType(64),
    "memory_order": IntegerType(32),
    "memory_scope": IntegerType(32),
}
_GLSL_NAMES = {
    "char": ("int8_t", "i8"), "uchar": ("uint8_t", "u8"), "short": ("int16_t", "i16"), "ushort": ("uint16_t", "u16"),
    "int": ("int", "i"), "uint": ("uint", "u"), "long": ("int64_t", "i64"), "ulong": ("uint64_t", "u64"),
    "half": ("float16_t", "f16"), "float": ("float", ""), "double": ("double", "d"), "bool": ("bool", "b"),
}  # fmt: skip
_SPACES = ("global", "local", "private", "generic")
_TOKEN = re.compile(r"(?:(const|volatile) )?(?:(\w+) )?([A-Z]|[a-z_]+[A-Z]?)(N|M|\d*)(\*?)")


class CType(NamedTuple):
    scalar: str
    lanes: int = 1
    space: str = ""
    """The address space, if this is a pointer to what the other fields describe. It is empty for a value."""
    qualifier: str = ""

    @property
    def element(self) -> IntegerType | FloatType | None:
        """The type of one lane, or None for an event, an image or another opaque type."""
        return _SCALARS.get(self.scalar.removeprefix("atomic_"))

    @property
    def is_unsigned(self) -> bool:
        return self.scalar.removeprefix("atomic_") in (*UNSIGNED, "size_t")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, FloatType)

    @property
    def type(self) -> Type:
        """The MLIR type of a number or a vector, or of what a pointer points to."""
        assert self.element
        return self.element if self.lanes == 1 else VectorType.fixed([self.lanes], self.element)

    def show(self, language: str) -> str:
        if language == "GLSL":
            scalar, prefix = _GLSL_NAMES.get(self.scalar, (self.scalar, ""))
            return "out " * bool(self.space) + (scalar if self.lanes == 1 else f"{prefix}vec{self.lanes}")
        words = (self.qualifier, self.space, f"{self.scalar}{self.lanes if self.lanes > 1 else ''}")
        return " ".join(filter(None, words)) + " *" * bool(self.space)


def c_type(type_: Type, unsigned: bool = False) -> CType:
    """The C type of a scalar or 1-D vector whose elements the two languages have."""
    element, lanes = (type_.element, type_.lanes) if isinstance(type_, VectorType) else (type_, 1)
    signless = IntegerType(element.width) if isinstance(element, IntegerType) else element
    name = next(name for name, known in _SCALARS.items() if known == signless)
    return CType(f"u{name}" if unsigned and name in SIGNED else name, lanes)


class Overload(NamedTuple):
    parameters: tuple[CType, ...]
    results: tuple[CType, ...]

    def show(self, name: str, language: str) -> str:
        result = joined(each.show(language) for each in self.results) or "void"
        return f"{result} {name}({joined(each.show(language) for each in self.parameters)})"


@dataclass(frozen=True, slots=True)
class Form:
    """A family of overloads, such as `TN, T -> TN`.

    `T` is each of the scalars. `I` and `U` are the signed and unsigned integer as wide as `T`, `W` is twice as wide,
    and `B` is the result of a test: `int` for a scalar, `I` in a vector. `N` and `M` are each of the lane counts. A
    pointer that names no address space is in any.
    """

    pattern: str
    scalars: tuple[str, ...] = ()
    lanes: tuple[int, ...] = ALL_LANES

    def expand(self) -> Iterator[Overload]:
        parameters, results = (
            [token.strip() for token in side.split(",") if token.strip()] for side in self.pattern.split("->")
        )
        ns, ms = (self.lanes if letter in self.pattern else (1,) for letter in "NM")
        for scalar, n, m in product(self.scalars or ("",), ns, ms):
            for types in product(*(_instances(token, scalar, n, m) for token in parameters + results)):
                yield Overload(types[: len(parameters)], types[len(parameters) :])


def _instances(token: str, scalar: str, n: int, m: int) -> list[CType]:
    match = _TOKEN.fullmatch(token)
    assert match, token
    qualifier, space, name, suffix, star = match.groups("")
    if name[-1] in "NM":
        name, suffix = name[:-1], name[-1]
    lanes = {"N": n, "M": m, "": 1}.get(suffix) or int(suffix)
    if name[-1].isupper():
        name = name[:-1] + _related(name[-1], scalar, lanes)
    spaces = (space,) if space or not star else _SPACES + ("constant",) * (qualifier == "const")
    return [CType(name, lanes, each, qualifier) for each in spaces]


def _related(letter: str, scalar: str, lanes: int) -> str:
    if letter == "T":
        return scalar
    if letter == "W":
        return INTEGERS[INTEGERS.index(scalar) + 2]
    if letter == "B" and lanes == 1:
        return "int"
    return c_type(IntegerType(_SCALARS[scalar].width), letter == "U").scalar
