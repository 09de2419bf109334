"""Finds the lines that need no parsing, because a statement that differs only in its value names has been read.

Compilers write the same few statements again and again. The parser gets one placeholder in place of each run of such
lines, and so still decides whether a statement may stand there, and in which block.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from operator import attrgetter

from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.syntax.patterns import COMMENT, STATEMENT
from mlirvec.syntax.pieces import STAND_IN
from mlirvec.syntax.source import Span

NAME = re.compile(rb"(%(?:[0-9]+|[A-Za-z_$.-][\w$.-]*))")
"""The grammar's token for the name of a value."""
ANY_NAME = b"%0"
_LINES_OF_A_PASSAGE = 64
_OP_END = re.compile(rb"(?:\s++|%b)*+(?:\}|\Z|%b)" % (COMMENT, STATEMENT))


@dataclass(eq=False, slots=True)
class Template:
    """A statement of one line with `ANY_NAME` for each name. It has passed the checks that look at one op alone."""

    op: Operation
    name_ends: Sequence[int]
    """Where each name ends. The numbers below count the names in this order."""
    operands: list[tuple[str, Sequence[tuple[int, Use]]]]
    results: list[tuple[int | None, Sequence[Value]]]
    """The values that each name binds, or those that have no name."""
    name_count: int = 0
    """How many names it defines."""
    needs_context: bool = True
    """Whether anything is left to check besides the types of the values that it uses."""


def template_of(op: Operation, name_ends: Sequence[int]) -> Template | None:
    """Gives None if something in the statement looks like a name and is none, as in a string."""
    numbers = {end - len(ANY_NAME): number for number, end in enumerate(name_ends)}
    named = [use.span[0] for use in op.uses()] + [value.span[0] for value in op.results if value.name]
    if set(named) != numbers.keys():
        return None
    template = Template(op, name_ends, [], [])
    for group, uses in op.operands.items():
        template.operands.append((group, [(numbers[use.span[0]], use) for use in uses]))
    for (start, _), values in groupby(op.results, attrgetter("span")):
        template.results.append((numbers.get(start), list(values)))
        template.name_count += start in numbers
    return template


def shifted(ends: Sequence[int], shifts: Sequence[int], span: Span, base: int = 0) -> Span:
    """Moves each end of a span by the shift for the number of `ends` that are not after it."""
    start, end = span
    return base + start + shifts[bisect_right(ends, start)], base + end + shifts[bisect_right(ends, end)]


class Statement:
    """A line that is a template with names. A text that has the line again, as after an edit, shares it."""

    __slots__ = ("_shifts", "indent", "names", "stands_alone", "template")

    def __init__(self, template: Template, indent: int, names: Sequence[str], checksum: int = 0) -> None:
        self.template = template
        self.indent = indent
        self.names = names
        self.stands_alone = template.needs_context or checksum % _LINES_OF_A_PASSAGE == 0
        """Whether it is a passage of its own, and is not reused. An op that needs its context may stay in a digest."""
        self._shifts: list[int] | None = None
        """What to add to an offset in the template, by the number of names before it."""

    def place(self, span: Span, line_start: int) -> Span:
        """Turns a span of the template into one of the text."""
        if (shifts := self._shifts) is None:
            growths = [len(name) - len(ANY_NAME) for name in self.names]
            shifts = self._shifts = list(accumulate(growths, initial=self.indent))
        return shifted(self.template.name_ends, shifts, span, line_start)


NO_STATEMENT = Statement(Template(Operation("", None, (0, 0), (0, 0)), (), [], []), 0, ())
"""Stands for an empty line or a comment."""


@dataclass(eq=False, slots=True)
class Stretch:
    """Lines of a text. The lists have an entry for each."""

    text: bytes
    statements: list[Statement | None]
    starts: list[int]
    """It also has the end of the last line."""


@dataclass(eq=False, slots=True)
class Run:
    """Lines that follow each other, from one statement with a template to another."""

    stretch: Stretch
    lines: range
    span: Span

    def statements(self) -> tuple[list[Statement], list[int]]:
        """With the start of the line of each."""
        lines = slice(self.lines.start, self.lines.stop)
        found, starts = self.stretch.statements[lines], self.stretch.starts[lines]
        statements = list(filter(None, found))
        if NO_STATEMENT in statements:
            statements = [each for each in statements if each is not NO_STATEMENT]
            starts = [start for each, start in zip(found, starts, strict=True) if each is not NO_STATEMENT]
        return statements, starts


def _run(stretch: Stretch, first: int, stop: int) -> list[Run]:
    """Gives the run that these lines hold, if there is room for the stand-in."""
    text, statements, starts = stretch.text, stretch.statements, stretch.starts
    while first < stop and statements[first] is NO_STATEMENT:
        first += 1
    # An op may go on in the next line, which the parser must then see.
    while first < stop and (statements[stop - 1] is NO_STATEMENT or not _OP_END.match(text, starts[stop])):
        stop -= 1
    if first >= stop or not (leading := statements[first]):
        return []
    start, end = starts[first] + leading.indent, starts[stop] - 1
    return [Run(stretch, range(first, stop), (start, end))] if end - start >= len(STAND_IN) else []


def runs_in(text: bytes, span: Span, look_up: Callable[[list[bytes]], list[Statement | None]]) -> list[Run]:
    """The first and the last line of the span may not be whole, so they are in no run."""
    start, end = text.find(b"\n", *span) + 1, text.rfind(b"\n", *span)
    if not 0 < start < end:
        return []
    lines = text[start:end].split(b"\n")
    statements = look_up(lines)
    stretch = Stretch(text, statements, list(accumulate([len(line) + 1 for line in lines], initial=start)))
    if None not in statements:
        return _run(stretch, 0, len(lines))
    runs, first = list[Run](), 0
    for stop in [number for number, statement in enumerate(statements) if statement is None] + [len(lines)]:
        if first < stop:
            runs += _run(stretch, first, stop)
        first = stop + 1
    return runs


def inner_runs(run: Run) -> Iterator[Run]:
    """Leaves out the statements at its ends and where its indent changes, which a syntax error may concern."""
    stretch = run.stretch
    indents = {
        line: each.indent for line in run.lines if (each := stretch.statements[line]) and each is not NO_STATEMENT
    }
    for _, group in groupby(indents, indents.get):
        lines = list(group)
        yield from _run(stretch, lines[0] + 1, lines[-1])
