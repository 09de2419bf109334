"""Parses a text with syntax errors so that each costs one statement.

Tree-sitter's own recovery may drop half a function. Here each statement is parsed alone, and one that fails is
overwritten in place by an op of no dialect, which keeps its names and regions. Offsets do not change.
"""

import re
from dataclasses import dataclass, field

from tree_sitter import Node

from mlirvec.syntax.parsed import BROKEN_OP, Parsed, SyntaxFault, after_space
from mlirvec.syntax.parser import parse_to_error
from mlirvec.syntax.patterns import COMMENT, RESULTS, STATEMENT, STRING, VALUE, blanked, opens_region
from mlirvec.syntax.recovery.errors import first_fault
from mlirvec.syntax.recovery.pasted import unwrapped
from mlirvec.syntax.source import Span

_MOST_FAULTS = 100
_MOST_ADVISED = 5000
"""The bytes of broken statements, up to their faults."""
_HOPELESS = 500
"""So many broken statements, if they are the most, show that the text is something else."""
_BLOCK_PREFIX = b"x.x {\n"
_STRING_OR_COMMENT = re.compile(rb"%b|(%b)" % (STRING, COMMENT))
_TOKEN = re.compile(
    rb"(?P<metadata>\{-#[\s\S]*?#-\})|^[ \t]*+(?=%b)(?P<statement>)|%b|(?P<open>\{)|(?P<close>\})| {16,}+"
    % (STATEMENT, STRING),
    re.MULTILINE,
)
_KEPT = re.compile(rb"%b(?:#\d+)?|[@^][A-Za-z_0-9][\w$.]*" % VALUE)
_WELL_FORMED = re.compile(rb"[%^](?:\d+|[A-Za-z_$.-][\w$.-]*)(?:#\d+)?|@(?:\d+|[A-Za-z_][\w$.]*)")
_NAME = re.compile(rb"[%^#!][\w$.-]+")
_LAST_LINE = re.compile(rb"\}$|return\b")
_ONLY_CLOSERS = re.compile(rb"[ \t\r}]*(?:\n|\Z)")


@dataclass(eq=False, slots=True)
class _Statement:
    start: int
    indent: int
    end: int = 0
    regions: list[Span] = field(default_factory=list)
    open_dictionaries: int = 0


def recover(text: bytes, root: Node) -> Parsed:
    """`root` is the text's tree, which has an error."""
    if (pasted := unwrapped(text)) is None:
        return _repaired(text, root)
    if pasted.text is None:
        return Parsed(None, [pasted.fault])
    root = parse_to_error(pasted.text)
    rest = _repaired(pasted.text, root) if root.has_error else Parsed(root)
    changed = (old for old, new in zip(text.split(b"\n"), pasted.text.split(b"\n"), strict=True) if not new.strip())
    lost = _NAME.findall(b"\n".join(changed))
    return Parsed(rest.root, [pasted.fault, *rest.faults], rest.lost_names | {name.decode() for name in lost})


def _repaired(text: bytes, root: Node) -> Parsed:
    repair = _Repair(text)
    for statement in repair.find_statements():
        repair.check(statement)
        if repair.is_hopeless:
            start = after_space(text, 0)
            first = SyntaxFault((start, start + 1), "most of this text is not MLIR, so none of it is checked")
            return Parsed(None, [_on_whole_character(fault, text) for fault in (first, *repair.faults)])
    repaired = parse_to_error(bytes(repair.text))
    faults = [_on_whole_character(fault, text) for fault in repair.faults or [first_fault(text, root)]]
    return Parsed(None if repaired.has_error else repaired, faults, repair.lost_names)


def _on_whole_character(fault: SyntaxFault, text: bytes) -> SyntaxFault:
    """A fault that blames the last byte before a gap may start inside a UTF-8 sequence, and one that blames a
    supplied `}` lies past the end."""
    start, end = fault.span
    if end > len(text):
        end = len(text.rstrip())
        start = min(start, max(end - 1, 0))
    while 0 < start < len(text) and text[start] & 0xC0 == 0x80:
        start -= 1
    return SyntaxFault((start, end), fault.message)


class _Repair:
    def __init__(self, text: bytes) -> None:
        self.original = _STRING_OR_COMMENT.sub(lambda m: b" " * len(m[0]) if m[1] else m[0], text)
        self.text = bytearray(self.original)
        self.faults: list[SyntaxFault] = []
        self.lost_names: set[str] = set()
        self._checked = self._broken = self._advised = 0
        self._statements: list[_Statement] = []
        self._owners: list[_Statement] = []
        self._current: _Statement | None = None
        self._tokens = list(_TOKEN.finditer(self.original))
        self._surplus = sum((token.lastgroup == "open") - (token.lastgroup == "close") for token in self._tokens)

    @property
    def is_hopeless(self) -> bool:
        return self._broken >= _HOPELESS and 2 * self._broken > self._checked

    def find_statements(self) -> list[_Statement]:
        self._begin(after_space(self.original, 0))
        for token in self._tokens:
            if token.lastgroup == "statement":
                self._close_unclosed(token.end(), self._indent(token.end()))
                self._begin(token.end())
            elif token.lastgroup == "metadata":
                self._begin(token.start())
            elif token.lastgroup == "open":
                self._open(token.start())
            elif token.lastgroup == "close":
                self._close(token.start())
        is_cut_off = self._owners and not _LAST_LINE.search(self.original.rstrip().rpartition(b"\n")[2])
        while self._owners:
            self.text += b"\n "
            self._supply_close(len(self.text) - 1, "; is the text cut off?" if is_cut_off else "")
        self._finish(len(self.text))
        return self._statements

    def _line_start(self, offset: int) -> int:
        return self.original.rfind(b"\n", 0, offset) + 1

    def _indent(self, offset: int) -> int:
        start = self._line_start(offset)
        return min(after_space(self.original, start), offset) - start

    def _begin(self, start: int) -> None:
        if self._current and self._current.start == start:
            return
        self._finish(start)
        self._current = _Statement(start, self._indent(start))
        self._statements.append(self._current)

    def _finish(self, end: int) -> None:
        if self._current:
            self._current.end = end
            self._surplus -= self._current.open_dictionaries
            self._current = None

    def _open(self, brace: int) -> None:
        if self._current is None:
            self._begin(brace)
        assert self._current
        if not opens_region(self.original, brace):
            self._current.open_dictionaries += 1
            return
        self._current.regions.append((brace, brace))
        self._owners.append(self._current)
        self._current = None
        self._begin(after_space(self.original, brace + 1))

    def _close(self, brace: int) -> None:
        line_start, indent, current = self._line_start(brace), self._indent(brace), self._current
        first_on_line = line_start + indent == brace
        if current and current.open_dictionaries and not (first_on_line and indent < current.indent):
            current.open_dictionaries -= 1
            return
        if first_on_line:
            if self._surplus < 0 and (not self._owners or indent > self._owners[-1].indent):
                self._spare_close(brace, indent)
                return
            self._close_unclosed(brace, indent + 1)
        opened_here = bool(self._owners) and self._owners[-1].regions[-1][0] >= line_start
        if self._owners and (first_on_line or opened_here or _ONLY_CLOSERS.match(self.original, brace)):
            self._end_region(brace)
        else:
            self._surplus += 1

    def _end_region(self, brace: int) -> None:
        self._finish(brace)
        self._current = self._owners.pop()
        self._current.regions[-1] = (self._current.regions[-1][0], brace)

    def _close_unclosed(self, offset: int, indent: int) -> None:
        """Closes the regions that the layout says have ended before this offset, while `}` are missing."""
        missing = self._surplus - (self._current.open_dictionaries if self._current else 0)
        ended = 0
        while ended < min(missing, len(self._owners)) and self._owners[-1 - ended].indent >= indent:
            ended += 1
        is_label = self.original[offset : offset + 1] == b"^"
        if ended and not is_label and self.text[offset - ended - 1 : offset].isspace():
            for brace in range(offset - ended - 1, offset - 1):
                self._supply_close(brace)

    def _supply_close(self, offset: int, hint: str = "") -> None:
        opening = self._owners[-1].regions[-1][0]
        self.faults.append(SyntaxFault((opening, opening + 1), "this '{' is never closed" + hint))
        self.text[offset] = ord("}")
        self._surplus -= 1
        self._end_region(offset)

    def _spare_close(self, brace: int, indent: int) -> None:
        """Either the op at this indent lacks its `{`, or the `}` is one too many."""
        self._surplus += 1
        latest_first = reversed(range(len(self._statements)))
        position = next((i for i in latest_first if self._statements[i].indent <= indent), None)
        if position is not None and position + 1 < len(self._statements):
            owner, inner = self._statements[position : position + 2]
            if owner.indent == indent and not owner.regions and self.text[inner.start - 2 : inner.start].isspace():
                end = len(self.original[: owner.end].rstrip())
                self.faults.append(SyntaxFault((end - 1, end), "'{' is missing after this"))
                self.text[inner.start - 2 : inner.start] = b"{\n"
                owner.regions.append((inner.start - 2, brace))
                self._owners.append(owner)
                self._end_region(brace)
                return
        self.faults.append(SyntaxFault((brace, brace + 1), "this '}' closes nothing"))
        self.text[brace] = ord(" ")

    def check(self, statement: _Statement) -> None:
        start = statement.start
        alone = self.text[start : statement.end]
        for opening, closing in statement.regions:
            alone[opening + 1 - start : closing - start] = b"\n".ljust(closing - opening - 1)[: closing - opening - 1]
        is_label = alone.startswith(b"^")
        prefix, suffix = (_BLOCK_PREFIX, b"\n}") if is_label else (b"", b"")
        root = parse_to_error(bytes(prefix + alone + suffix))
        self._checked += 1
        if not root.has_error:
            return
        self._broken += 1
        if len(self.faults) < _MOST_FAULTS:
            fault = first_fault(prefix + alone, root, advises=self._advised < _MOST_ADVISED)
            at, end = (max(offset - len(prefix), 0) for offset in fault.span)
            self._advised += at
            if self._is_new_statement(statement, alone, at):
                self.check(_Statement(start + at, statement.indent, statement.end))
                return
            self.faults.append(SyntaxFault((start + at, start + end), fault.message))
        self.lost_names.update(name.decode() for name in _NAME.findall(alone))
        self._overwrite(statement, _blanked_label(alone) if is_label else _blanked_op(alone))

    def _is_new_statement(self, statement: _Statement, alone: bytearray, at: int) -> bool:
        """A half-typed line looks like no statement, but must not break the whole op above it."""
        on_own_line = at > 0 and alone[alone.rfind(b"\n", 0, at) + 1 : at].strip() == b"" and b"\n" in alone[:at]
        after_regions = all(closing < statement.start + at for _, closing in statement.regions)
        return on_own_line and after_regions and not parse_to_error(bytes(alone[:at])).has_error

    def _overwrite(self, statement: _Statement, filler: bytearray) -> None:
        start = statement.start
        for opening, closing in statement.regions:
            filler[opening - start : closing + 1 - start] = self.text[opening : closing + 1]
        self.text[start : statement.end] = filler


def _blanked_label(text: bytearray) -> bytearray:
    filler = bytearray(blanked(text))
    label = _WELL_FORMED.match(text)
    if label and label.end() < len(text) and b"#" not in label[0]:
        filler[: label.end() + 1] = label[0] + b":"
    return filler


def _blanked_op(text: bytearray) -> bytearray:
    filler = bytearray(blanked(text))
    results = re.match(RESULTS, text)
    keep = results is not None and all(map(_WELL_FORMED.fullmatch, re.findall(VALUE, results[0])))
    head = (results[0] if results and keep else b"") + BROKEN_OP.encode()
    # The line end after the statement must stay, or the next statement would join this one.
    room = len(text.rstrip())
    head = head if len(head) <= room else BROKEN_OP.encode()
    if len(head) > room:
        return filler
    filler[: len(head)] = head
    for name in _KEPT.finditer(text, len(head) + 1):
        if _WELL_FORMED.fullmatch(name[0]):
            filler[name.start() : name.end()] = name[0]
    return filler
