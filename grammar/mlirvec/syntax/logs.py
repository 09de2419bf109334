"""The dumps in a compiler's log: their headers, and what else the compiler has written between them.

A printer starts and ends each outermost op in the first column, so only those lines are looked at.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.syntax.patterns import STATEMENT, blanked
from mlirvec.syntax.source import Span

MESSAGE = re.compile(
    rb"\x1b\[|(?:[^\s\"%{][^\n\"]{0,300}?:\d+:\d+|<unknown>:0|loc\([^\n]*\)): (?:error|warning|remark|note): "
    rb"|(?:[\w./-]+: )?(?:error|warning|remark|note): |PLEASE submit a bug|Please report issues|Stack dump"
    rb"|LLVM ERROR|[^\s\"]+: [^\s\"]+:\d+: [^\n]*Assertion |#\d+ 0x|===-{10}|Segmentation fault|Aborted\b"
)
"""The start of a diagnostic, of a crash report or of a table of timings."""

_MARK = b"IR Dump "
# Other output may stand before it on its line, but neither a string nor a comment, such as a `CHECK:`.
_HEADER = re.compile(rb'(?:[^"/\n]|/(?!/))*?(?:// -+// |// \*\*\* |\*\*\* )IR Dump (Before|After) ?([^\r\n]*)\r?')
_TITLE = re.compile(r"([^\s(]+?):?( Failed:?)?(?: \(?(\w[\w-]*).*| .*)?")
_ANY_LINE = re.compile(rb"\n[ \t]*+([^\s][^\n]*)")
_OUTER_LINE = re.compile(rb"\n([^\s][^\n]*)")
_IR = re.compile(rb"//|[})\]^]|\{-#|#-\}|loc\(|%b" % STATEMENT)
_ALIAS = re.compile(rb"[#!][\w$.-]+(?= = )")
_MODULE = re.compile(rb'(?:module|"?builtin\.module)\b')
_CARET = re.compile(rb"\n[ \t]*(?:\x1b\[[\d;]*m)*\^~*\r?$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Header:
    span: Span
    """Its whole line."""
    is_after: bool
    name: str | None
    """That of the pass."""
    argument: str | None
    """How `mlir-opt` calls that pass."""
    has_failed: bool


@dataclass(frozen=True, slots=True)
class Content:
    """What follows a header."""

    span: Span
    """Of the IR. All else is other output."""
    has_op: bool
    is_cut_off: bool


def headers(text: bytes, start: int = 0, end: int | None = None) -> Iterator[Header]:
    """The text has no lone CR."""
    while (mark := text.find(_MARK, start, end)) >= 0:
        start = text.find(b"\n", mark) + 1 or len(text)
        if found := _HEADER.match(text, text.rfind(b"\n", 0, mark) + 1):
            title = _TITLE.fullmatch(found[2].decode(errors="replace").strip())
            name, failed, argument = title.groups() if title else (None, None, None)
            yield Header(found.span(), found[1] == b"After", name, argument, bool(failed))


def _is_other_output(text: bytes, line: re.Match[bytes], is_log: bool) -> bool:
    # A diagnostic quotes a line of the source, with a caret below it.
    is_unlike_ir = not _IR.match(line[1]) or _CARET.match(text, line.end())
    return bool((not line[1].startswith(b"//") and MESSAGE.match(line[1])) or (is_log and is_unlike_ir))


def content(text: bytes, span: Span, is_log: bool) -> Content:
    """Finds the IR in the span, which starts at the end of a header.

    In a file with one dump, which someone may be editing, only a known kind of message is taken for other output.
    """
    (start, end), position = span, span[0]
    depth, has_op, is_closed, aliases, interruption = 0, False, False, set[bytes](), None
    while line := (_ANY_LINE if is_closed else _OUTER_LINE).search(text, position, end):
        position, words = line.end(), line[1].rstrip()
        alias = _ALIAS.match(words)
        if depth:
            interruption = interruption or (line.start() if MESSAGE.match(words) else None)
        elif _is_other_output(text, line, is_log):
            if has_op or aliases:
                end = line.start()
                break
            start = position
            continue
        elif is_log and has_op and (_MODULE.match(words) or (alias and alias[0] in aliases)):
            # The compiler's result, where its two streams went to one file.
            end = line.start()
            break
        if alias:
            aliases.add(alias[0])
        elif not words.startswith(b"//"):
            closes = words.startswith((b"}", b"#-}"))
            depth = max(depth - closes, 0) + words.endswith((b"{", b"{-#"))
            has_op, is_closed = True, closes and not depth
    is_cut_off = depth > 0 and text.count(b"{", start, interruption or end) > text.count(b"}", start, end)
    return Content((start, interruption or end if is_cut_off else end) if has_op else span, has_op, is_cut_off)


def only_ir(text: bytes, span: Span, is_log: bool) -> bytes:
    """The text of a dump, with blanks in place of other output."""
    start, end = content(text, span, is_log).span
    return blanked(text[span[0] : start]) + text[start:end] + blanked(text[end : span[1]])


def only_ir_before(text: bytes, is_log: bool) -> bytes:
    """The same for what comes before the first header. From the first other output on, nothing there is IR."""
    lined = b"\n" + text
    first = next((line for line in _ANY_LINE.finditer(lined) if not line[1].startswith(b"//")), None)
    if first and _is_other_output(lined, first, is_log):
        return blanked(text)
    return only_ir(lined, (0, len(lined)), is_log)[1:]
