"""Makes ops from templates. They share what the template knows, and work out a span when it is first asked for."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, islice

from mlirvec.ir.operations import Block, Operation, Use, Value, WrittenAttribute, WrittenType
from mlirvec.ir.reading.scopes import Scopes
from mlirvec.ir.reading.templates import ANY_NAME, NAME, NO_STATEMENT, Run, Template
from mlirvec.syntax.parsed import after_space
from mlirvec.syntax.source import Span


class Line:
    """Where a stamped op stands."""

    __slots__ = ("_shifts", "start", "template", "text")
    template: Template
    text: bytes
    start: int
    _shifts: list[int] | None
    """What to add to an offset in the template, by the number of names before it."""

    def place(self, span: Span) -> Span:
        ends = self.template.name_ends
        if (shifts := self._shifts) is None:
            start = after_space(self.text, self.start)
            growths = [len(name[0]) - len(ANY_NAME) for name in islice(NAME.finditer(self.text, start), len(ends))]
            shifts = self._shifts = list(accumulate(growths, initial=start))
        return span[0] + shifts[bisect_right(ends, span[0])], span[1] + shifts[bisect_right(ends, span[1])]


class StampedUse(Use):
    line: Line
    model: Use

    @cached_property
    def span(self) -> Span:  # type: ignore[override]
        return self.line.place(self.model.span)

    @cached_property
    def type_span(self) -> Span | None:  # type: ignore[override]
        return self.model.type_span and self.line.place(self.model.type_span)


class StampedValue(Value):
    line: Line
    model: Value

    @cached_property
    def span(self) -> Span:  # type: ignore[override]
        return self.line.place(self.model.span)


class StampedOperation(Operation):
    line: Line

    @cached_property
    def span(self) -> Span:  # type: ignore[override]
        return self.line.place(self.line.template.op.span)

    @cached_property
    def name_span(self) -> Span:  # type: ignore[override]
        return self.line.place(self.line.template.op.name_span)

    @cached_property
    def annotation(self) -> Span | None:  # type: ignore[override]
        span = self.line.template.op.annotation
        return span and self.line.place(span)

    @cached_property
    def written(self) -> list[WrittenType]:  # type: ignore[override]
        return [WrittenType(type_, self.line.place(span)) for type_, span in self.line.template.op.written]

    @cached_property
    def attributes(self) -> dict[str, WrittenAttribute]:  # type: ignore[override]
        written = self.line.template.op.attributes
        return {name: WrittenAttribute(value, self.line.place(span)) for name, (value, span) in written.items()}

    @cached_property
    def spans(self) -> dict[str, Span]:  # type: ignore[override]
        return {name: self.line.place(span) for name, span in self.line.template.op.spans.items()}


def stamp(run: Run, block: Block, scopes: Scopes) -> list[Value]:
    """Adds the run's ops to the block, and binds their names. Gives the values whose name was taken.

    Most ops of a compiler's output are made here, so it does without constructors, and binds the usual use itself.
    """
    stretch, lines, new = run.stretch, slice(run.lines.start, run.lines.stop), object.__new__
    text, names, add = stretch.text, stretch.names, block.ops.append
    own_names, define, redefined = scopes.innermost, scopes.define, list[Value]()
    for template, start, first in zip(
        stretch.templates[lines], stretch.starts[lines], stretch.first_names[lines], strict=True
    ):
        if template is None or template is NO_STATEMENT:
            continue
        line = new(Line)
        line.template, line.text, line.start = template, text, start
        line._shifts = None
        model, op = template.op, new(StampedOperation)
        op.line, op.block, op.broken = line, block, False
        op.name, op.row, op.generic = model.name, model.row, model.generic
        op.properties, op.types, op.needs_context = model.properties, model.types, template.needs_context
        op.regions, op.successors = model.regions, model.successors
        operands = op.operands = {}
        results = op.results = []
        add(op)
        for group, models in template.operands:
            operands[group] = uses = []
            for number, model_use in models:
                use = new(StampedUse)
                use.line, use.model, use.name = line, model_use, names[first + number]
                use.number, use.type = model_use.number, model_use.type
                uses.append(use)
                if (values := own_names.get(use.name)) and not use.number and (value := values[0]).block is block:
                    use.value = value
                    value.uses.append(use)
                else:
                    use.value = None
                    scopes.use(use, op)
        for place, model_values in template.results:
            name, values = "" if place is None else names[first + place], []
            for model_value in model_values:
                value = new(StampedValue)
                value.line, value.model, value.op = line, model_value, op
                value.type, value.uses, value.block = model_value.type, [], None
                value.name = name if len(model_values) == 1 else name + model_value.name[len(ANY_NAME) :]
                values.append(value)
            results += values
            if name and not define(name, values):
                redefined += values
    return redefined
