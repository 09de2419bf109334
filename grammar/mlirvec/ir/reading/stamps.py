"""Makes ops from templates. They share what the template knows, and work out a span only when it is asked for.

A copy or a pickle of any of these is of the plain class.
"""

from typing import Any

from mlirvec.ir.operations import Block, Operation, Use, Value, WrittenAttribute, WrittenType
from mlirvec.ir.reading.templates import ANY_NAME, Statement
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.types import Attribute
from mlirvec.syntax.source import Span


def _reduced_to_plain(stamped: object, _: object) -> tuple[Any, ...]:
    plain: Any = type(stamped).__base__
    return object.__new__, (plain,), (None, {name: getattr(stamped, name) for name in plain.__slots__})


class StampedUse(Use):
    __slots__ = ("model", "op")
    __reduce_ex__ = _reduced_to_plain
    op: "StampedOperation"
    model: Use

    @property
    def span(self) -> Span:  # type: ignore[override]
        return self.op.place(self.model.span)

    @property
    def type_span(self) -> Span | None:  # type: ignore[override]
        return self.model.type_span and self.op.place(self.model.type_span)


class StampedValue(Value):
    __slots__ = ("model",)
    __reduce_ex__ = _reduced_to_plain
    op: "StampedOperation"
    model: Value

    @property
    def span(self) -> Span:  # type: ignore[override]
        return self.op.place(self.model.span)


class StampedOperation(Operation):
    __slots__ = ("line_start", "model", "statement")
    __reduce_ex__ = _reduced_to_plain
    statement: Statement
    line_start: int
    model: Operation

    def place(self, span: Span) -> Span:
        return self.statement.place(span, self.line_start)

    @property
    def span(self) -> Span:  # type: ignore[override]
        return self.place(self.model.span)

    @property
    def name_span(self) -> Span:  # type: ignore[override]
        return self.place(self.model.name_span)

    @property
    def annotation(self) -> Span | None:  # type: ignore[override]
        return self.model.annotation and self.place(self.model.annotation)

    @property
    def written(self) -> list[WrittenType]:  # type: ignore[override]
        return [WrittenType(type_, self.place(span)) for type_, span in self.model.written]

    @property
    def attributes(self) -> dict[str, WrittenAttribute]:  # type: ignore[override]
        written = self.model.attributes
        return {name: WrittenAttribute(value, self.place(span)) for name, (value, span) in written.items()}

    @property
    def spans(self) -> dict[str, Span]:  # type: ignore[override]
        return {name: self.place(span) for name, span in self.model.spans.items()}

    def attribute(self, name: str) -> Attribute | None:
        return self.model.attribute(name)

    def with_row(self, row: Row) -> Operation:
        other = object.__new__(StampedOperation)
        other.statement, other.line_start, other.model = self.statement, self.line_start, self.model
        other.name, other.row, other.generic, other.block = self.name, row, self.generic, self.block
        other.properties, other.types, other.broken = self.properties, self.types, self.broken
        other.operands, other.results, other.is_checked = self.operands, self.results, self.is_checked
        other.regions, other.successors = self.regions, self.successors
        return other


def stamp(
    statement: Statement, line_start: int, block: Block, names: dict[str, list[Value]], free: list[StampedUse]
) -> StampedOperation:
    """Makes an op for the block. It binds the uses that `names` has, puts the others in `free`, and adds its names.

    Most ops of a compiler's output are made here, so it does without constructors.
    """
    template, written, new = statement.template, statement.names, object.__new__
    op = new(StampedOperation)
    op.model = model = template.op
    op.statement, op.is_checked = statement, not template.needs_context
    op.block, op.line_start, op.broken = block, line_start, False
    op.name, op.row, op.generic = model.name, model.row, model.generic
    op.properties, op.types = model.properties, model.types
    op.regions, op.successors = model.regions, model.successors
    operands = op.operands = {}
    results = op.results = []
    for group, models in template.operands:
        operands[group] = uses = []
        for number, model_use in models:
            use = new(StampedUse)
            use.op, use.model = op, model_use
            use.name, use.number, use.type = written[number], model_use.number, model_use.type
            uses.append(use)
            if (values := names.get(use.name)) and use.number < len(values):
                use.value = value = values[use.number]
                value.uses.append(use)
                if value.type is not use.type:
                    op.is_checked = False
            else:
                free.append(use)
    for place, model_values in template.results:
        name, values = "" if place is None else written[place], []
        for model_value in model_values:
            value = new(StampedValue)
            value.model, value.op, value.type = model_value, op, model_value.type
            value.uses, value.block = [], block if name else None
            value.name = name if len(model_values) == 1 else name + model_value.name[len(ANY_NAME) :]
            values.append(value)
        results += values
        if name:
            names[name] = values
    return op
