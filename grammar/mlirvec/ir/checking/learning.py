"""Reads and checks a statement the first time that it is met, and keeps it as a template."""

import re
from collections.abc import Mapping
from itertools import accumulate
from zlib import crc32

from mlirvec.ir.checking.verifier import check_alone, needs_context
from mlirvec.ir.operations import Operation
from mlirvec.ir.reading.reader import read_statement
from mlirvec.ir.reading.templates import ANY_NAME, NAME, NO_STATEMENT, Statement, Template, template_of
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import Row
from mlirvec.syntax.limits import first_too_deep
from mlirvec.syntax.parser import parse, parts
from mlirvec.syntax.patterns import STATEMENT

_MOST_KEPT = 20_000
_LONGEST = 4096
_START = re.compile(rb"(?![#!^])(?:%b)" % STATEMENT)
_GOES_ON = (b"{", b"(", b"[", b",", b":", b"=", b"->")


def _passes_anywhere(op: Operation) -> bool:
    """Whether it passes its checks without a look at its block or at the values that it uses."""
    # With these slots empty, any check that looks raises AttributeError.
    del op.block
    for use in op.uses():
        del use.value
    try:
        if check_alone(op) or op.broken:
            return False
    except AttributeError:
        return False
    op.block = None
    for use in op.uses():
        use.value = None
    return True


class Statements(dict[bytes, Statement | None]):
    """Those under one set of aliases, by their line. It gives None for a line that only the parser can read."""

    def __init__(self, rows: Mapping[str, Row], aliases: Aliases) -> None:
        self._rows = rows
        self._aliases = aliases
        self._templates: dict[bytes, Template | None] = {}

    def of(self, lines: list[bytes]) -> list[Statement | None]:
        # The lines of a function of any length are still here after an edit.
        if len(self) > _MOST_KEPT + len(lines):
            self.clear()
        return list(map(self.__getitem__, lines))

    def __missing__(self, line: bytes) -> Statement | None:
        if len(line) > _LONGEST:
            return None
        self[line] = statement = self._statement(line)
        return statement

    def _statement(self, line: bytes) -> Statement | None:
        code, comment, _ = line.partition(b"//")
        if not (unindented := code.lstrip()):
            return NO_STATEMENT
        if comment and b'"' in code:
            return None
        parts = NAME.split(unindented.rstrip())
        shape = ANY_NAME.join(parts[::2])
        if shape not in self._templates:
            if shape.endswith(_GOES_ON) or not _START.match(shape):
                return None
            if len(self._templates) >= _MOST_KEPT:
                self._templates.clear()
            self._templates[shape] = self._learn(shape)
        if (template := self._templates.get(shape)) is None:
            return None
        return Statement(template, len(code) - len(unindented), tuple(map(bytes.decode, parts[1::2])), crc32(code))

    def _learn(self, statement: bytes) -> Template | None:
        if first_too_deep(statement, b"([{", b")]}") is not None or (root := parse(statement)).has_error:
            return None
        nodes = parts(root)
        op = read_statement(nodes[0], self._rows, self._aliases) if len(nodes) == 1 else None
        if op is None or op.regions or op.successors or not _passes_anywhere(op):
            return None
        name_ends = list(accumulate([len(part) + len(ANY_NAME) for part in statement.split(ANY_NAME)[:-1]]))
        if template := template_of(op, name_ends):
            template.needs_context = needs_context(op, statement)
            for value in op.results:
                if not op.written or value.type is not op.written[-1].type:
                    value.type = self._aliases.as_written(value.type)
        return template
