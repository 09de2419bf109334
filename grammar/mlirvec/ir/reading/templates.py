"""Finds the lines that need no parsing, because a statement that differs only in its value names has been read.

Compilers write the same few statements again and again. The parser gets one placeholder in place of each run of such
lines, and so still decides whether a statement may stand there, and in which block.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, repeat

from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.syntax.parsed import after_space
from mlirvec.syntax.patterns import COMMENT, STATEMENT
from mlirvec.syntax.pieces import STAND_IN
from mlirvec.syntax.source import Span

NAME = re.compile(rb"(%(?:[0-9]+|[A-Za-z_$.-][\w$.-]*))")
"""The grammar's token for the name of a value."""
ANY_NAME = b"%0"
_OP_END = re.compile(rb"(?:\s++|%b)*+(?:\}|\Z|%b)" % (COMMENT, STATEMENT))


@dataclass(eq=False, slots=True)
class Template:
    """A statement of one line with `ANY_NAME` for each name. It has passed the checks that look at one op alone."""

    op: Operation
    name_ends: Sequence[int]
    """Where each name ends. The numbers below count the names in this order."""
    operands: Sequence[tuple[str, Sequence[tuple[int, Use]]]]
    results: Sequence[tuple[int | None, Sequence[Value]]]
    """The values that each name binds, or those that have no name."""
    needs_context: bool = True
    """Whether anything is left to check besides the types of the values that it uses."""


NO_STATEMENT = Template(Operation("", None, (0, 0), (0, 0)), (), (), ())
"""Stands for an empty line or a comment."""


def template_of(op: Operation, statement: bytes) -> Template | None:
    """Gives None if something in the statement looks like a name and is none, as in a string."""
    spans = [found.span() for found in NAME.finditer(statement)]
    numbers = {start: number for number, (start, _) in enumerate(spans)}
    named = [use.span[0] for use in op.uses()] + [value.span[0] for value in op.results if value.name]
    if set(named) != numbers.keys():
        return None
    operands = [(group, [(numbers[use.span[0]], use) for use in uses]) for group, uses in op.operands.items()]
    results = [(numbers.get(span[0]), list(values)) for span, values in groupby(op.results, lambda value: value.span)]
    return Template(op, [end for _, end in spans], operands, results)


@dataclass(eq=False, slots=True)
class Stretch:
    """Lines of a text. The lists but `names` have an entry for each."""

    text: bytes
    templates: list[Template | None]
    starts: list[int]
    """It also has the end of the last line."""
    first_names: list[int]
    names: list[str]


@dataclass(eq=False, slots=True)
class Run:
    """Lines that follow each other, from one statement with a template to another."""

    stretch: Stretch
    lines: range
    span: Span


def _run(stretch: Stretch, first: int, stop: int) -> Iterator[Run]:
    """Yields the run that these lines hold, if there is room for the stand-in."""
    text, templates, starts = stretch.text, stretch.templates, stretch.starts
    while first < stop and templates[first] is NO_STATEMENT:
        first += 1
    # An op may go on in the next line, which the parser must then see.
    while first < stop and (templates[stop - 1] is NO_STATEMENT or not _OP_END.match(text, starts[stop])):
        stop -= 1
    if first < stop:
        start, end = after_space(text, starts[first]), starts[stop] - 1
        if end - start >= len(STAND_IN):
            yield Run(stretch, range(first, stop), (start, end))


def runs_in(text: bytes, span: Span, known: Mapping[bytes, Template | None]) -> Iterator[Run]:
    """The first and the last line of the span may not be whole, so they are in no run."""
    start, end = text.find(b"\n", *span) + 1, text.rfind(b"\n", *span)
    if not 0 < start < end:
        return
    lines = text[start:end]
    parts = NAME.split(lines)
    statements = list(map(bytes.strip, ANY_NAME.join(parts[::2]).split(b"\n")))
    templates = list(map(known.__getitem__, statements))
    stretch = Stretch(
        text,
        templates,
        list(accumulate([len(line) + 1 for line in lines.split(b"\n")], initial=start)),
        list(accumulate(map(bytes.count, statements, repeat(ANY_NAME)), initial=0)),
        b" ".join(parts[1::2]).decode().split(),
    )
    first = 0
    for stop in [number for number, template in enumerate(templates) if template is None] + [len(templates)]:
        if first < stop:
            yield from _run(stretch, first, stop)
        first = stop + 1


def inner_runs(run: Run) -> Iterator[Run]:
    """Leaves out the statements at its ends and where its indent changes, which a syntax error may concern."""
    stretch = run.stretch

    def indent(line: int) -> int:
        return after_space(stretch.text, stretch.starts[line]) - stretch.starts[line]

    for _, group in groupby((line for line in run.lines if stretch.templates[line] is not NO_STATEMENT), indent):
        lines = list(group)
        yield from _run(stretch, lines[0] + 1, lines[-1])
