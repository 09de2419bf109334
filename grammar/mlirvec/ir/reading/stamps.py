"""Makes ops from templates. They share what the template knows, and work out a span only when it is asked for.

A copy or a pickle of any of these is of the plain class.
"""

from typing import Any

from mlirvec.ir.operations import Block, Operation, Use, Value, WrittenAttribute, WrittenType
from mlirvec.ir.reading.scopes import Scopes
from mlirvec.ir.reading.templates import ANY_NAME, NO_STATEMENT, Run, Statement
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.types import Attribute
from mlirvec.syntax.source import Span


def _reduced_to_plain(stamped: object, _: object) -> tuple[Any, ...]:
    plain: Any = type(stamped).__base__
    return object.__new__, (plain,), (None, {name: getattr(stamped, name) for name in plain.__slots__})


class StampedUse(Use):
    __slots__ = ("line_start", "model", "statement")
    __reduce_ex__ = _reduced_to_plain
    statement: Statement
    line_start: int
    model: Use

    @property
    def span(self) -> Span:  # type: ignore[override]
        return self.statement.place(self.model.span, self.line_start)

    @property
    def type_span(self) -> Span | None:  # type: ignore[override]
        return self.model.type_span and self.statement.place(self.model.type_span, self.line_start)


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


def stamp(run: Run, block: Block, scopes: Scopes) -> list[Value]:
    """Adds the run's ops to the block, and binds their names. Gives the values whose name was taken.

    Most ops of a compiler's output are made here, so it does without constructors, and binds the usual use itself.
    """
    stretch, lines, new = run.stretch, slice(run.lines.start, run.lines.stop), object.__new__
    ops, own_names, redefined = block.ops, scopes.innermost, list[Value]()
    is_outermost = scopes.is_outermost
    for statement, start in zip(stretch.statements[lines], stretch.starts[lines], strict=True):
        if statement is None or statement is NO_STATEMENT:
            continue
        template, names, op = statement.template, statement.names, new(StampedOperation)
        op.model = model = template.op
        op.statement, op.line_start = statement, start
        op.block, op.broken, op.is_checked = block, False, not template.needs_context
        op.name, op.row, op.generic = model.name, model.row, model.generic
        op.properties, op.types = model.properties, model.types
        op.regions, op.successors = model.regions, model.successors
        operands = op.operands = {}
        results = op.results = []
        ops.append(op)
        for group, models in template.operands:
            operands[group] = uses = []
            for number, model_use in models:
                use = new(StampedUse)
                use.statement, use.line_start, use.model = statement, start, model_use
                use.name, use.number, use.type = names[number], model_use.number, model_use.type
                uses.append(use)
                if (values := own_names.get(use.name)) and not use.number and (value := values[0]).block is block:
                    use.value = value
                    value.uses.append(use)
                else:
                    use.value = None
                    scopes.use(use, op)
                if use.value is None or use.value.type is not use.type:
                    op.is_checked = False
        for place, model_values in template.results:
            name, values = "" if place is None else names[place], []
            for model_value in model_values:
                value = new(StampedValue)
                value.model, value.op, value.type = model_value, op, model_value.type
                value.uses, value.block = [], block if name else None
                value.name = name if len(model_values) == 1 else name + model_value.name[len(ANY_NAME) :]
                values.append(value)
            results += values
            if name and is_outermost and name not in own_names:
                own_names[name] = values
            elif name and not scopes.define(name, values):
                redefined += values
    return redefined
