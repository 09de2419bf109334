"""Pointers, structs, arrays and function types. Any other type of the dialect stays a plain `DialectType`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from mlirvec.base.wording import joined
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.constraints import CONSTRAINTS, Constraint
from mlirvec.ir.types import (
    I1,
    I8,
    I64,
    DialectType,
    FloatType,
    IntegerType,
    Type,
    VectorType,
    element_of,
    is_signless,
)
from mlirvec.syntax.parser import child, parse
from mlirvec.syntax.patterns import COMMENT

VOID = DialectType("!llvm.void")
_FLOATS = ("f16", "bf16", "f32", "f64", "f80", "f128")
_HIGHEST_SPACE = 2**32 - 1
_SHORT_NAMES = re.compile(
    r"(ptr|struct|array|func|void|vec|target|label|metadata|token|ppc_fp128|x86_\w+)\s*(<.*)?", re.S
)
_STRUCT = re.compile(r'(?:"((?:[^"\\]|\\.)*)"\s*,\s*)?(packed\s*)?\((.*)\)', re.S)
_NESTING = re.compile(r'"(?:[^"\\]|\\.)*"|->|[<>(),]')


def _short(type_: Type) -> str:
    return str(type_).removeprefix("!llvm.")


@dataclass(frozen=True, slots=True)
class PointerType(DialectType):
    name: str = field(default="!llvm.ptr", init=False)
    body: str = field(default="", init=False, compare=False)
    space: int = 0

    @property
    def plain(self) -> Type:
        return I64

    def __str__(self) -> str:
        return f"{self.name}<{self.space}>" if self.space else self.name


@dataclass(frozen=True, slots=True)
class ArrayType(DialectType):
    name: str = field(default="!llvm.array", init=False)
    body: str = field(default="", init=False, compare=False)
    length: int = 0
    item: Type = I8

    @property
    def held(self) -> tuple[Type, ...]:
        return (self.item,)

    @property
    def plain(self) -> Type | None:
        """An array of numbers, of vectors or of such arrays is a vector with one more dimension."""
        item = self.item.plain if isinstance(self.item, DialectType) else self.item
        if isinstance(item, VectorType):
            return VectorType.of([(self.length, False), *item.dimensions], item.element)
        return VectorType.fixed([self.length], item) if isinstance(item, IntegerType | FloatType) else None

    def __str__(self) -> str:
        return f"{self.name}<{self.length} x {_short(self.item)}>"


@dataclass(frozen=True, slots=True)
class StructType(DialectType):
    name: str = field(default="!llvm.struct", init=False)
    body: str = field(default="", init=False, compare=False)
    held: tuple[Type, ...] = ()
    is_packed: bool = False
    label: str | None = None

    def __str__(self) -> str:
        label = "" if self.label is None else f'"{self.label}", '
        return f"{self.name}<{label}{'packed ' * self.is_packed}({joined(map(_short, self.held))})>"


@dataclass(frozen=True, slots=True)
class SignatureType(DialectType):
    name: str = field(default="!llvm.func", init=False)
    body: str = field(default="", init=False, compare=False)
    result: Type = VOID
    inputs: tuple[Type, ...] = ()
    is_variadic: bool = False

    @property
    def held(self) -> tuple[Type, ...]:
        return self.result, *self.inputs

    def __str__(self) -> str:
        return (
            f"{self.name}<{_short(self.result)} ({joined([*map(_short, self.inputs), *['...'] * self.is_variadic])})>"
        )


def _entries(text: str) -> list[str]:
    """Splits at the commas outside all brackets."""
    entries, depth, start = [], 0, 0
    for token in _NESTING.finditer(text):
        depth += (token[0] in "<(") - (token[0] in ">)")
        if token[0] == "," and not depth:
            entries.append(text[start : token.start()].strip())
            start = token.end()
    return [*entries, text[start:].strip()] if text.strip() else []


def _inner(text: str, aliases: Aliases) -> Type:
    """A type inside another, where one of this dialect may leave out `!llvm.`."""
    short = _SHORT_NAMES.fullmatch(text)
    written = f"!llvm.{short[1]}{short[2] or ''}" if short else text
    root = parse(f"!type = {written}".encode(errors="surrogateescape"))
    if root.has_error or len(root.children) != 1:
        raise ValueError(f"a type must stand in place of '{text[:80]}'")
    return aliases.type(child(root.children[0], "value"))


def _member(text: str, aliases: Aliases) -> Type:
    found = _inner(text, aliases)
    if found == VOID or isinstance(found, SignatureType):
        raise ValueError(f"there are no values of type {found}")
    return found


def _pointer(body: str, aliases: Aliases) -> Type | None:
    if not re.fullmatch(r"-?\d*", body):
        # Up to MLIR 17 it could name what it points to.
        _inner(_entries(body)[0], aliases)
        return None
    if body == "-" or len(body) > 10 or abs(int(body or 0)) > _HIGHEST_SPACE:
        raise ValueError(f"an address space is a number from 0 to {_HIGHEST_SPACE}")
    return PointerType(int(body or 0) & _HIGHEST_SPACE)


def _array(body: str, aliases: Aliases) -> Type:
    found = re.fullmatch(r"(\d{1,18})\s*x\s*(.+)", body, re.S)
    if not found:
        raise ValueError("an array has a length and a type, as in !llvm.array<4 x f32>")
    return ArrayType(int(found[1]), _member(found[2], aliases))


def _struct(body: str, aliases: Aliases) -> Type | None:
    if found := _STRUCT.fullmatch(body):
        return StructType(tuple(_member(each, aliases) for each in _entries(found[3])), bool(found[2]), found[1])
    if not body.startswith('"'):
        raise ValueError("a struct lists its members in brackets, as in !llvm.struct<(i32, f32)>")
    return None


def _signature(body: str, aliases: Aliases) -> Type:
    depth = 0
    for token in _NESTING.finditer(body):
        if token[0] == "(" and not depth and body.endswith(")"):
            entries = _entries(body[token.end() : -1])
            is_variadic = entries[-1:] == ["..."]
            inputs = tuple(_member(each, aliases) for each in entries[: len(entries) - is_variadic])
            return SignatureType(_inner(body[: token.start()].strip(), aliases), inputs, is_variadic)
        depth += (token[0] == "<") - (token[0] == ">")
    raise ValueError("a function type has a result and then its parameters, as in !llvm.func<i32 (ptr)>")


_READERS: dict[str, Callable[[str, Aliases], Type | None]] = {
    "!llvm.ptr": _pointer, "!llvm.array": _array, "!llvm.struct": _struct, "!llvm.func": _signature,
}  # fmt: skip


def read_type(type_: DialectType, aliases: Aliases) -> Type:
    read = _READERS.get(type_.name)
    body = re.sub(rf'("(?:[^"\\]|\\.)*")|{COMMENT.decode()}', r"\1", type_.body[1:-1]).strip()
    return (read and read(body, aliases)) or type_


def is_unread(type_: Type) -> bool:
    """Whether it is, or is a vector of, a type that no dialect has read, such as a pointer of MLIR 16."""
    return type(element_of(type_)) is DialectType


def parts_of(type_: Type) -> int:
    """How many members or items it has. Any other type has none."""
    return type_.length if isinstance(type_, ArrayType) else len(type_.held) if isinstance(type_, StructType) else 0


def part_of(type_: Type, index: int) -> Type:
    assert isinstance(type_, ArrayType | StructType)
    return type_.item if isinstance(type_, ArrayType) else type_.held[index]


def is_float(type_: Type) -> bool:
    return isinstance(type_, FloatType) and type_.name in _FLOATS


def is_pointer(type_: Type) -> bool:
    return isinstance(type_, PointerType)


def space_of(type_: Type) -> int:
    """Of a pointer, or of a vector of them."""
    pointer = element_of(type_)
    assert isinstance(pointer, PointerType)
    return pointer.space


def _is_scalar(type_: Type) -> bool:
    return is_signless(type_) or is_float(type_) or is_pointer(type_)


def _is_vector(type_: Type, of: Callable[[Type], bool] = _is_scalar) -> bool:
    return isinstance(type_, VectorType) and type_.rank == 1 and of(type_.element)


def is_value(type_: Type) -> bool:
    """Whether LLVM has values of the type. Like MLIR's ops, it does not look inside a vector, a struct or an array."""
    return _is_scalar(type_) or _is_vector(type_, lambda _: True) or isinstance(type_, ArrayType | StructType)


@lru_cache(maxsize=1024)
def is_compatible(type_: Type) -> bool:
    """The same, with all that is inside."""
    inside = type_.held if isinstance(type_, ArrayType | StructType) else ()
    inside = (type_.element,) if isinstance(type_, VectorType) else inside
    return is_unread(type_) or (is_value(type_) and all(map(is_compatible, inside)))


def _lanes(description: str, test: Callable[[Type], bool]) -> Constraint:
    return Constraint(f"{description}, or a 1-D vector of them", lambda type_: test(type_) or _is_vector(type_, test))


def _vector(description: str, test: Callable[[Type], bool]) -> Constraint:
    return Constraint(f"a 1-D vector of {description}", lambda type_: _is_vector(type_, test))


def _exactly(type_: Type) -> Constraint:
    return Constraint(str(type_), lambda other: other == type_, type_)


CONSTRAINTS.update(
    i8=_exactly(I8),
    i16=_exactly(IntegerType(16)),
    llvm_value=Constraint("a signless integer, a float, a pointer, a 1-D vector, a struct or an array", is_value),
    llvm_integer=Constraint("a signless integer", is_signless),
    llvm_float=Constraint("a float of 16 bits or more", is_float),
    llvm_pointer=Constraint("a pointer", is_pointer),
    llvm_aggregate=Constraint("a struct or an array", lambda type_: isinstance(type_, ArrayType | StructType)),
    llvm_lanes=_lanes("a signless integer, a float or a pointer", _is_scalar),
    llvm_integers=_lanes("a signless integer", is_signless),
    llvm_floats=_lanes("a float of 16 bits or more", is_float),
    llvm_bools=_lanes("i1", lambda type_: type_ == I1),
    llvm_pointers=_lanes("a pointer", is_pointer),
    llvm_ordered=_lanes("a signless integer or a pointer", lambda type_: is_signless(type_) or is_pointer(type_)),
    llvm_vector=_vector("signless integers, floats or pointers", _is_scalar),
    llvm_integer_vector=_vector("signless integers", is_signless),
    llvm_float_vector=_vector("floats", is_float),
    llvm_pointer_vector=_vector("pointers", is_pointer),
    llvm_mask=_vector("i1", lambda type_: type_ == I1),
    llvm_global_pointer=_exactly(PointerType(1)),
    llvm_lds_pointer=_exactly(PointerType(3)),
    llvm_resource=_exactly(PointerType(8)),
)
