"""Cuts a log into its dumps, and puts each into the module that it was printed from.

A printer indents regularly, so the layout tells where each op ends.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mlirvec.syntax.logs import content, headers
from mlirvec.syntax.outline import with_line_feeds
from mlirvec.syntax.source import Source

_ALIAS = re.compile(rb"([#!][\w$.-]+) = ")
_OP = re.compile(rb'\s*(?:"?(?:builtin\.)?(module)\b|"?(\w+\.[\w.]+)"?[ (])')
_NAME = rb'("(?:[^"\\]|\\.)*"|[\w$.-]+)'
_SYMBOL = re.compile(rb"@" + _NAME)
_DEFINED = re.compile(rb"\s*[\w.]+ (?:[a-z_]+ )*@" + _NAME + rb'|.*?\bsym_name = ("(?:[^"\\]|\\.)*")')
_TOKEN = re.compile(rb"[#!][\w$.-]+")


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    """In the log, from 0."""
    text: bytes
    depth: int
    """Its indentation in the whole module."""


@dataclass(frozen=True, slots=True)
class Dump:
    line: int
    """Of its header, from 1."""
    name: str | None
    """The pass that made this version. A dump from before the first pass has none."""
    argument: str | None
    """How `mlir-opt` calls that pass."""
    aliases: Sequence[Line]
    body: Sequence[Line]
    is_cut_off: bool
    """Whether it ends before its op does. It then has no body."""


@dataclass(frozen=True, slots=True)
class Part:
    """A module, a function or another op with a symbol."""

    kind: bytes
    name: str | None
    start: int
    end: int

    @property
    def is_function(self) -> bool:
        return self.kind.endswith(b".func")


def _dump_lines(lines: Sequence[bytes], first: int) -> tuple[list[Line], list[Line]]:
    """The aliases, and the one op."""
    aliases, body, is_open, in_resources = [], list[Line](), False, False
    for number, text in enumerate(lines, first):
        line = Line(number, text, len(text) - len(text.lstrip(b" ")))
        if in_resources or text.startswith(b"{-#"):
            aliases.append(line)
            in_resources = not text.rstrip().endswith(b"#-}")
        elif is_open and text.strip():
            body.append(line)
            is_open = not text.startswith(b"}") or text.rstrip().endswith(b"{")
        elif _ALIAS.match(text) and (not body or text.startswith(b"#loc")):
            aliases.append(line)
        elif not body and not line.depth and _OP.match(text):
            body.append(line)
            is_open = text.rstrip().endswith(b"{")
    return aliases, body


def dumps_of(log: bytes) -> list[Dump]:
    source = Source(log := with_line_feeds(log))
    found = list(headers(log))
    dumps, ends = [], [*(header.span[0] for header in found[1:]), len(log)]
    last: tuple[str | None, str | None] = None, None
    for header, end in zip(found, ends, strict=False):
        own, ir = (header.name, header.argument), content(log, (header.span[1], end), is_log=True)
        is_cut_off = ir.is_cut_off or (end == len(log) and not ir.has_op)
        lines = [] if is_cut_off else log[slice(*ir.span)].splitlines()
        aliases, body = _dump_lines(lines, source.line_of(ir.span[0]))
        line = source.line_of(header.span[0]) + 1
        dumps.append(Dump(line, *(own if header.is_after else last), aliases, body, is_cut_off))
        last = own
    return dumps


def _unquoted(name: bytes) -> str:
    return name.strip(b'"').decode(errors="replace")


def _end_of(lines: Sequence[Line], start: int) -> int:
    end, depth = start + 1, lines[start].depth
    while end < len(lines) and (
        lines[end].depth > depth or (lines[end].depth == depth and lines[end].text.lstrip()[:1] in b"}^")
    ):
        end += 1
    return end


def parts_of(lines: Sequence[Line]) -> Iterator[Part]:
    """Each before those inside it. Nothing inside a function counts."""
    place = 0
    while place < len(lines):
        op, start = _OP.match(lines[place].text), place
        place += 1
        if op and ((defined := _DEFINED.match(lines[start].text)) or op[1]):
            part = Part(
                op[1] or op[2], _unquoted(defined[1] or defined[2]) if defined else None, start, _end_of(lines, start)
            )
            place = part.end if part.is_function else place
            yield part


class Excerpt(Source):
    """A text made of lines of the log, which gives their places there."""

    def __init__(self, lines: Sequence[Line]) -> None:
        super().__init__(b"\n".join(line.text for line in lines))
        self._numbers = [line.number for line in lines] or [0]

    def origin(self, name: str, offset: int) -> tuple[str, int, int]:
        line, column = self.position(offset)
        return name, self._numbers[line], column


class Module:
    """All that the log has shown of the IR up to some dump."""

    def __init__(self, aliases: Sequence[Line] = (), lines: Sequence[Line] = ()) -> None:
        self._aliases, self._lines, self._parts = aliases, lines, list(parts_of(lines))
        self.functions: dict[str, Part] = {}
        """The first of each name that has a body."""
        for part in self._parts:
            if part.is_function and part.name and part.end > part.start + 1:
                self.functions.setdefault(part.name, part)

    def _holder(self, inner: Part) -> Part | None:
        around = [part for part in self._parts if part.start < inner.start and inner.end <= part.end]
        return around[-1] if around else None

    def _replaced_by(self, dump: "Module") -> Part | None:
        """What the dump is a new version of. A module without a name is known by the symbols in it."""
        top = dump._parts[0]
        if top.name is not None:
            alike = [part for part in self._parts if part.name == top.name and part.is_function == top.is_function]
            alike = [part for part in alike if part.kind == top.kind or top.is_function]
            # Of a kernel and a function for the host with one name, the dump is more like its own.
            own = {line.text.strip() for line in dump._lines}
            return max(
                alike,
                key=lambda part: sum(each.text.strip() in own for each in self._lines[part.start : part.end]),
                default=None,
            )
        children = {
            (part.name, part.is_function) for part in dump._parts[1:] if part.name and dump._holder(part) is top
        }
        holders = (self._holder(part) for part in self._parts if (part.name, part.is_function) in children)
        return next((holder for holder in holders if holder and holder.kind == top.kind), None)

    def after(self, dump: Dump) -> "Module":
        new = Module(dump.aliases, dump.body)
        if not new._parts or new._parts[0].start:
            return self
        old, lines = self._replaced_by(new), list(self._lines)
        if old is None and new._parts[0].kind == b"module":
            return new
        if old is None:
            is_in_module = bool(self._parts) and self._parts[0].kind == b"module"
            start = end = len(lines) - is_in_module
            depth = 2 * is_in_module
        else:
            start, end, depth = old.start, old.end, lines[old.start].depth
        if (start, end) == (0, len(lines)):
            return new
        lines[start:end] = [replace(line, depth=line.depth + depth) for line in dump.body]
        return Module([*self._aliases, *dump.aliases], lines)

    def alone(self, name: str) -> bytes | None:
        """The text of a function and its aliases, unless it names other symbols."""
        part = self.functions[name]
        lines = Module(self._aliases, self._lines[part.start : part.end]).lines_for(name)
        text = b"\n".join(line.text.strip() for line in lines)
        return text if set(map(_unquoted, _SYMBOL.findall(text))) <= {name} else None

    def lines_for(self, name: str) -> list[Line]:
        """Without the functions that this one cannot reach, and the aliases that only those use."""
        bodies = [part for part in self._parts if part.is_function and part.end > part.start + 1]
        reached, pending = {name}, [name]
        while pending:
            current = pending.pop()
            for part in (each for each in self._parts if each.name == current):
                text = b"\n".join(line.text for line in self._lines[part.start : part.end])
                pending += (found := {_unquoted(each) for each in _SYMBOL.findall(text)} - reached)
                reached |= found
        dropped = {place for part in bodies if part.name not in reached for place in range(part.start, part.end)}
        lines = [line for place, line in enumerate(self._lines) if place not in dropped]
        used, aliases, resources = set(_TOKEN.findall(b"\n".join(line.text for line in lines))), [], []
        for line in reversed(self._aliases):
            if not (alias := _ALIAS.match(line.text)):
                resources.append(line)
            elif alias[1] in used:
                aliases.append(line)
                used |= set(_TOKEN.findall(line.text))
                used.remove(alias[1])
        return [*reversed(aliases), *lines, *reversed(resources)]
