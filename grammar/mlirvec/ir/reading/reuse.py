"""Takes over from the last reading of a long function the statements that an edit has left alone.

A run is a series of ops without regions, each on a line of its own. The parser sees only its first and its last, so
it finds the same boundaries as in the whole text. Those between are copied with the types that they had, since these
follow from an op's own text. Names are bound anew, and every check that looks beyond one op runs again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.ir.operations import Block, Operation, Use, Value, WrittenAttribute, WrittenType
from mlirvec.ir.types import UNKNOWN
from mlirvec.syntax.patterns import COMMENT, opens_region
from mlirvec.syntax.source import Span, difference

_SHORTEST_RUN = 4
_LINE_BREAK = re.compile(rb"(?:[ \t\r]*+(?:%b)?\n)++([ \t]*)" % COMMENT)
_new, _new_tuple = object.__new__, tuple.__new__


@dataclass(frozen=True, slots=True)
class Run:
    first: Span
    """The span in the new text from the name of the run's first op to the end of that op."""
    last: int
    """Where the run's last op starts."""
    inner: list[Operation]
    distance: int
    """How far they have moved."""

    @property
    def skipped(self) -> Span:
        return self.inner[0].span[0] + self.distance, self.inner[-1].span[1] + self.distance

    def follows(self, block: Block) -> bool:
        return bool(block.ops) and (block.ops[-1].name_span[0], block.ops[-1].span[1]) == self.first

    def copies(self, block: Block) -> Iterator[Operation]:
        return (_copied(op, block, self.distance) for op in self.inner)


def _stands_alone(op: Operation, text: bytes) -> bool:
    """Whether all that was read of it follows from its line, with or without syntax errors around it."""
    if op.broken or op.regions or op.successors or "sym_name" in op.attributes or "." not in op.name:
        return False
    # A name that is defined twice loses its type.
    for value in op.results:
        if value.type is UNKNOWN and (op.row or op.written):
            return False
    start, end = op.span
    if text.find(b"\n", start, end) >= 0:
        return False
    while (start := text.find(b"{", start + 1, end)) >= 0:
        if opens_region(text, start):
            return False
    return True


def _series(block: Block, text: bytes, edited: Span) -> Iterator[list[Operation]]:
    """Yields each series of ops that follow each other at one indent, on one side of the edit."""
    series: list[Operation] = []
    usual, reached = b"", 0
    for op in block.ops:
        start, end = op.span
        if (edited[0] <= end and start <= edited[1]) or not _stands_alone(op, text):
            yield series
            series = []
            continue
        if series and (
            reached < edited[0] <= start
            or (text[reached:start] != usual and _line_start(text, reached, start) != usual)
        ):
            yield series
            series = []
        if not series:
            usual = text[text.rfind(b"\n", 0, start) : start]
        if usual.isspace():
            series.append(op)
        reached = end
    yield series


def _line_start(text: bytes, start: int, end: int) -> bytes | None:
    """The last line feed and the indent, if there is nothing else between the two but comments and empty lines."""
    found = _LINE_BREAK.fullmatch(text, start, end)
    return found and b"\n" + found[1]


def runs_in(root: Operation, old: bytes, new: bytes) -> list[Run]:
    """`root` was read from the old text."""
    start, end = difference(old, new)
    lines = old.rfind(b"\n", 0, start) + 1, old.find(b"\n", end) % (len(old) + 1)
    blocks = [block for op in root.walk() if op is not root for region in op.regions for block in region.blocks]
    runs = []
    for series in (each for block in blocks for each in _series(block, old, lines) if len(each) >= _SHORTEST_RUN):
        first, distance = series[0], len(new) - len(old) if series[0].span[0] > end else 0
        head = first.name_span[0] + distance, first.span[1] + distance
        runs.append(Run(head, series[-1].span[0] + distance, series[1:-1], distance))
    return runs


def _copied(op: Operation, block: Block, by: int) -> Operation:
    """With names that are not bound. It shares what has not moved, and is written out for speed."""
    copy = _new(Operation)
    copy.name, copy.row, copy.generic, copy.broken, copy.block = op.name, op.row, op.generic, False, block
    copy.properties, copy.types, copy.regions, copy.successors = op.properties, op.types, op.regions, op.successors
    copy.results, copy.operands = [], {}
    for value in op.results:
        copy.results.append(Value(value.name, (value.span[0] + by, value.span[1] + by), value.type, copy))
    for group, uses in op.operands.items():
        copy.operands[group] = copies = []
        for use in uses:
            copies.append(twin := _new(Use))
            twin.name, twin.number, twin.type, twin.value = use.name, use.number, use.type, None
            at, type_at = use.span, use.type_span
            twin.span = (at[0] + by, at[1] + by) if by else at
            twin.type_span = (type_at[0] + by, type_at[1] + by) if by and type_at else type_at
    if not by:
        copy.span, copy.name_span, copy.annotation = op.span, op.name_span, op.annotation
        copy.written, copy.attributes, copy.spans = op.written, op.attributes, op.spans
        return copy
    copy.span, copy.name_span = (op.span[0] + by, op.span[1] + by), (op.name_span[0] + by, op.name_span[1] + by)
    copy.annotation = op.annotation and (op.annotation[0] + by, op.annotation[1] + by)
    copy.written, copy.attributes, copy.spans = [], {}, {}
    for type_, (start, end) in op.written:
        copy.written.append(_new_tuple(WrittenType, (type_, (start + by, end + by))))
    for name, (attribute, (start, end)) in op.attributes.items():
        copy.attributes[name] = _new_tuple(WrittenAttribute, (attribute, (start + by, end + by)))
    for name, (start, end) in op.spans.items():
        copy.spans[name] = start + by, end + by
    return copy
