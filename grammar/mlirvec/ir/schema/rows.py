"""The shape of an op's row: all that the reader, the verifier, hover and the docs know about an op."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.constraints import ANY, CONSTRAINTS, Constraint
from mlirvec.ir.schema.decoders import Decoder, Keywords
from mlirvec.ir.schema.traits import DECLARED_EFFECTS, Trait, with_implied
from mlirvec.ir.types import Type

if TYPE_CHECKING:
    from mlirvec.ir.schema.spellings import Spelling

Check = Callable[[Operation], None]
TypeRule = Callable[[Operation], Type | Sequence[Type]]
TypeList = Callable[[Operation], Sequence[Type]]

REQUIRED = object()
FUNCTIONAL = "(operands) -> results"
"""The annotation of an op that writes all its types as a function type."""

_GROUP = re.compile(r"(\w+)(?:@(\w+))?([?*]?): (?:(\w+)(?![\w(]))? ?(?:(=|element\(|bools\()(\w+)\)?)?")


@dataclass(frozen=True, slots=True)
class Group:
    """Operands or results with one role."""

    name: str
    field: str
    """The grammar's field. Groups that share one take its values in turn."""
    arity: str
    """How many values it has: `?` for at most one, `*` for any number, and empty for exactly one."""
    constraint: Constraint
    relation: str | None
    """`=`, `element(` or `bools(`: how the type follows from that of the group `other`."""
    other: str


@dataclass(frozen=True, slots=True)
class Property:
    """An attribute that belongs to the op, under MLIR's name for it."""

    name: str
    decode: Decoder
    default: Any = REQUIRED
    field: str = ""
    """The grammar's field, if that has another name."""
    old_name: str = ""
    """Its name in the generic form of earlier releases."""

    @property
    def choices(self) -> tuple[str, ...]:
        """The words that it takes. It is empty for a property that is no enumeration or set of flags."""
        return self.decode.choices if isinstance(self.decode, Keywords) else ()


@dataclass(frozen=True, slots=True)
class Body:
    """A region."""

    field: str = "body"
    arguments: TypeList | None = lambda op: ()
    """The types of the entry block's arguments; None leaves them to the op's own check."""
    terminators: tuple[str, ...] | None = ()
    """The ops that may end a block. It is empty if none is needed, and None if any will do."""
    yields: TypeList | None = None
    """The types that the terminator must pass on."""
    implicit_terminator: bool = False
    single_block: bool = True
    arity: str = ""


@dataclass(eq=False, slots=True)
class Row:
    """One op.

    `signature` lists the operands, then `->` and the results. Each is `name@field*: constraint relation`, where only
    the name and one of the last two are needed: `lhs: =result`, `indices*: index`, `result: element(base)`.
    `written` names the groups whose types the annotation gives, in order, with `|` between alternatives.
    A group that is neither written nor related gets its type from its constraint, or from `derive`.
    """

    name: str
    doc: str
    signature: str = "->"
    written: str = ""
    properties: Sequence[Property] = ()
    derive: Mapping[str, TypeRule] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)
    """Why an operand needs the type that is derived for it, where that is not plain to see."""
    verify: Check | None = None
    """Checks the op from its types and properties alone."""
    verify_in_context: Check | None = None
    """Checks that need the ops around and inside this one."""
    verify_symbol: Callable[[Operation, Operation], None] | None = None
    """Checks the op against the definition of the symbol that its property `symbol` names."""
    symbol: str = ""
    verify_member: Callable[[Operation, Operation], None] | None = None
    """Checks the op against the symbol that its property `member` names inside `symbol`, as in `@symbol::@member`."""
    member: str = ""
    prepare: Check | None = None
    """Brings the op's spellings into one form, once its properties are decoded."""
    split: Callable[[Operation, Sequence[Type]], Sequence[int]] | None = None
    """The size of each operand group in generic form, where no attribute gives them."""
    bodies: Sequence[Body] = ()
    parents: tuple[str, ...] = ()
    terminator: bool = False
    isolated: bool = False
    symbol_table: bool = False
    traits: Trait = Trait.NONE
    aliases: tuple[str, ...] = ()
    """Other names, past or present."""
    spellings: Sequence["Spelling"] = ()
    """Finds forms that MLIR 22 no longer has, or does not have yet."""
    versions: str = ""
    """The releases that have the op, for the docs. It is empty if all from 16 on do."""
    compiler: str = ""
    """For an op that is not MLIR's own, the compiler and the release whose form is read."""

    operands: tuple[Group, ...] = field(init=False)
    results: tuple[Group, ...] = field(init=False)
    groups: dict[str, Group] = field(init=False)
    annotations: list[list[Group]] = field(init=False)
    chosen_annotations: dict[tuple[int, ...], tuple[list[Group], list[int]]] = field(init=False, default_factory=dict)
    """The annotation that fits and each group's count of types, by the number of types and then of operands."""
    property_names: dict[str, str] = field(init=False)
    """The name of each property, by the grammar's field."""
    may_read: bool = field(init=False)
    may_write: bool = field(init=False)
    has_one_result: bool = field(init=False)

    def __post_init__(self) -> None:
        self.traits = with_implied(self.traits)
        operands, _, results = self.signature.partition("->")
        self.operands, self.results = _groups(operands), _groups(results)
        self.groups = {group.name: group for group in self.operands + self.results}
        alternatives = [] if self.written == FUNCTIONAL else self.written.split("|")
        self.annotations = [[self.groups[name] for name in names.split()] for names in alternatives]
        self.property_names = {entry.field or entry.name: entry.name for entry in self.properties}
        self.may_read, self.may_write = _effects(self.traits)
        self.has_one_result = len(self.results) == 1 and not self.results[0].arity
        assert all(group.other in self.groups for group in self.groups.values() if group.relation), self.name


@cache
def _effects(traits: Trait) -> tuple[bool, bool]:
    is_silent = not traits & DECLARED_EFFECTS
    return is_silent or Trait.READS in traits, is_silent or Trait.WRITES in traits


@cache
def _groups(text: str) -> tuple[Group, ...]:
    groups = []
    for entry in filter(None, map(str.strip, text.split(","))):
        match = _GROUP.fullmatch(entry)
        assert match, entry
        name, field_name, arity, constraint, relation, other = match.groups()
        groups.append(
            Group(name, field_name or name, arity, CONSTRAINTS[constraint] if constraint else ANY, relation, other)
        )
    return tuple(groups)
