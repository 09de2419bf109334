"""Operations, values, blocks and regions. Spans are relative to the unit that they were read from."""

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

from mlirvec.ir.attributes import DYNAMIC, StringAttribute
from mlirvec.ir.types import UNKNOWN, Attribute, MemRefType, ShapedType, Type, VectorType
from mlirvec.syntax.source import Span

if TYPE_CHECKING:
    from mlirvec.ir.schema.rows import Row
    from mlirvec.ir.schema.traits import Trait


class WrittenType(NamedTuple):
    type: Type
    span: Span


class WrittenAttribute(NamedTuple):
    value: Attribute
    span: Span


class Value:
    __slots__ = ("block", "name", "op", "span", "type", "uses")

    def __init__(self, name: str, span: Span, type_: Type = UNKNOWN, op: "Operation | None" = None) -> None:
        self.name = name
        """The name as a use spells it. It is empty for a result that is not bound."""
        self.span = span
        self.type = type_
        self.op = op
        """The op that gives this value, or None for a block's argument."""
        self.block: Block | None = None
        self.uses: list[Use] = []


class Use:
    __slots__ = ("name", "number", "span", "type", "type_span", "value")

    def __init__(self, name: str, number: int, span: Span) -> None:
        self.name = name
        self.number = number
        self.span = span
        self.type: Type = UNKNOWN
        """The type that the op wants, which its annotation states or implies."""
        self.type_span: Span | None = None
        self.value: Value | None = None

    def __str__(self) -> str:
        return f"{self.name}#{self.number}" if self.number else self.name


class Successor:
    __slots__ = ("block", "label", "span")

    def __init__(self, label: str, span: Span) -> None:
        self.label = label
        self.span = span
        self.block: Block | None = None


class Block:
    __slots__ = ("arguments", "label", "ops", "region", "span")

    def __init__(self, region: "Region", label: str, span: Span) -> None:
        self.region = region
        self.label = label
        self.span = span
        self.arguments: list[Value] = []
        self.ops: list[Operation] = []

    @property
    def terminator(self) -> "Operation | None":
        """The op that ends the block, or None where that is left implicit."""
        last = self.ops[-1] if self.ops else None
        return last if last and last.row and last.row.terminator else None


class Region:
    __slots__ = ("blocks", "field", "op", "span")

    def __init__(self, op: "Operation", field: str, span: Span) -> None:
        self.op = op
        self.field = field
        self.span = span
        self.blocks: list[Block] = []


class Operation:
    __slots__ = (
        "annotation", "attributes", "block", "broken", "generic", "is_checked", "name", "name_span", "operands",
        "properties", "regions", "results", "row", "span", "spans", "successors", "types", "written",
    )  # fmt: skip

    def __init__(self, name: str, row: "Row | None", span: Span, name_span: Span) -> None:
        self.name = name
        """The name as it is written, with its dialect. `row.name` is MLIR 22's."""
        self.row = row
        self.span = span
        self.name_span = name_span
        self.block: Block | None = None
        self.generic = False
        self.broken = False
        self.is_checked = False
        """Whether it came from a template that leaves nothing to check, and its operands have the template's types."""
        self.operands: dict[str, list[Use]] = {}
        self.results: list[Value] = []
        self.regions: list[Region] = []
        self.successors: list[Successor] = []
        self.written: list[WrittenType] = []
        """The types of the annotation, in order."""
        self.annotation: Span | None = None
        self.attributes: dict[str, WrittenAttribute] = {}
        self.properties: dict[str, Any] = {}
        """The attributes that the row lists, as plain Python values, with defaults filled in."""
        self.types: dict[str, list[Type]] = {}
        """The types of each group of operands and results."""
        self.spans: dict[str, Span] = {}
        """Where the type of a group is written; under `<field>_list`, where its brackets are."""

    def __getitem__(self, name: str) -> Any:
        return self.properties[name]

    @property
    def kind(self) -> str:
        return self.row.name if self.row else self.name

    @property
    def parent(self) -> "Operation | None":
        return self.block.region.op if self.block else None

    def has_trait(self, trait: "Trait") -> bool:
        """Whether the op's row has all the traits in `trait`. An op without a row has none."""
        # `in` takes five times as long on a `Flag`, and the analyses ask all the time.
        return self.row is not None and self.row.traits._value_ & trait._value_ == trait._value_

    def has_any_trait(self, traits: "Trait") -> bool:
        return self.row is not None and self.row.traits._value_ & traits._value_ != 0

    def attribute(self, name: str) -> Attribute | None:
        written = self.attributes.get(name)
        return written.value if written else None

    def with_row(self, row: "Row") -> "Operation":
        """Another op that shares all else with this one."""
        other = copy(self)
        other.row = row
        return other

    @property
    def may_read(self) -> bool:
        """Whether it may read memory, as any op may that does not declare its effects."""
        return self.row is None or self.row.may_read

    @property
    def may_write(self) -> bool:
        """Whether it may write to memory, as any op may that does not declare its effects."""
        return self.row is None or self.row.may_write

    @property
    def has_scalable_type(self) -> bool:
        return any(isinstance(t, VectorType) and t.is_scalable for types in self.types.values() for t in types)

    def ancestors(self) -> Iterator["Operation"]:
        op = self.parent
        while op:
            yield op
            op = op.parent

    def uses(self) -> list[Use]:
        found: list[Use] = []
        for uses in self.operands.values():
            found += uses
        return found

    def children(self) -> Iterator["Operation"]:
        return (op for region in self.regions for block in region.blocks for op in block.ops)

    def walk(self) -> Iterator["Operation"]:
        """This op and all inside it, in the order of the text."""
        pending = [self]
        while pending:
            op = pending.pop()
            yield op
            if op.regions:
                for region in reversed(op.regions):
                    for block in reversed(region.blocks):
                        pending += reversed(block.ops)

    def defined_values(self) -> list[Value]:
        if not self.regions:
            return self.results.copy()
        return self.results + [value for region in self.regions for block in region.blocks for value in block.arguments]

    def region(self, field: str) -> Region | None:
        for region in self.regions:
            if region.field == field and region.blocks:
                return region
        return None

    def has(self, group: str) -> bool:
        return bool(self.operands.get(group))

    def type(self, group: str) -> Type:
        return self.types[group][0]

    def shaped(self, group: str) -> ShapedType:
        found = self.types[group][0]
        assert isinstance(found, ShapedType)
        return found

    def vector(self, group: str) -> VectorType:
        found = self.types[group][0]
        assert isinstance(found, VectorType)
        return found

    def memref(self, group: str) -> MemRefType:
        found = self.types[group][0]
        assert isinstance(found, MemRefType)
        return found

    def constants(self, name: str) -> list[int | None]:
        """A list that mixes constants and operands, with None for each operand."""
        return [None if entry == DYNAMIC else entry for entry in self.properties[name]]

    def locate(self, at: Span | str | None) -> Span:
        """The span to report. A name means that attribute, that group's type, its operands, or at last the op's
        name."""
        if isinstance(at, tuple):
            return at
        if at in self.attributes:
            return self.attributes[at].span
        return self.spans.get(at or "") or self.operand_span(at or "")

    def spelling_for(self, span: Span, wanted: Type) -> str | None:
        """The wanted type as text, if the span holds one whole type of the annotation."""
        return str(wanted) if sum(written.span == span for written in self.written) == 1 else None

    def operand_span(self, group: str) -> Span:
        uses = self.operands.get(group)
        return (uses[0].span[0], uses[-1].span[1]) if uses else self.name_span


def symbol_name(op: Operation) -> str | None:
    return name.value if isinstance(name := op.attribute("sym_name"), StringAttribute) else None
