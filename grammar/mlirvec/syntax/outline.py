"""Cuts a file into the pieces that are parsed on their own: chunks, and in each its functions and their skeleton."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from sys import intern

from mlirvec.syntax.patterns import COMMENT, CONSTANT, STATEMENT, STRING, lazy_pattern, opens_region
from mlirvec.syntax.records import record, replace
from mlirvec.syntax.source import Span

PLACEHOLDER = b'"_"():()->()'
"""What stands for functions in the skeleton."""
PLAIN_FUNCTION = "func.func"
"""The kind that is cut out wherever it stands."""

_SPLIT = lazy_pattern(rb"^(?:[ \t]+// -----[ \t\r]*$|// -----(?!-).*)", re.MULTILINE)
_DASHES = lazy_pattern(rb"// -----")
_BRACES = rb"%b|%b|(?P<open>\{)|(?P<close>\})" % (COMMENT, STRING)
_KIND = rb"(?:[a-z]\w*\.func|transform\.named_sequence)(?![\w$.]|[ \t]*[=,])"
_OUTER_TOKEN = lazy_pattern(_BRACES + rb"|%b|^(?P<indent>[ \t]*)(?P<function>%b)" % (CONSTANT, _KIND), re.MULTILINE)
_TO_NEXT_BRACE = lazy_pattern(rb'(?:[^{}"/]++|%b|%b|["/])*+([{}])' % (COMMENT, STRING))
_PLAIN_HEADER = lazy_pattern(rb'[^{}"/\n]*+\{')
_WORD = lazy_pattern(rb"[\w.]*")
_NAME = lazy_pattern(
    rb"(?:func\.func\s+(?:(?:public|private|nested)\s+)?|(?:gpu|spirv)\.func\s+"
    rb"|(?!(?:func|gpu|spirv)\.)[\w.]+\s+(?:[a-z_]+[ \t]+)*)@([A-Za-z_][\w$.]*)\s*\("
)
_TRIVIA = lazy_pattern(rb"(?:\s++|%b)*+" % COMMENT)
_OP_END = lazy_pattern(rb"(?:\s++|%b)*+(?:loc\(|\}|\{-#|\Z|%b)" % (COMMENT, STATEMENT))
_HEADER_TOKEN = lazy_pattern(_BRACES + rb"|^[ \t]*(?P<statement>%b)" % STATEMENT, re.MULTILINE)
_BOUNDARY = lazy_pattern(rb"\n([ \t]*+)(?:(\})|%b|(?:\w+\.)?module\b|[#!][\w$.-]+\s*=)" % _KIND)


@record
class Piece:
    """A text to parse, made of stretches of the file."""

    text: bytes
    base: int
    starts: Sequence[int] = (0,)
    """Where each stretch starts in `text`."""
    file_starts: Sequence[int] = (0,)
    """And in the file, from `base` on."""

    def to_file(self, offset: int) -> int:
        stretch = bisect_right(self.starts, offset) - 1
        return self.base + self.file_starts[stretch] + min(offset, len(self.text)) - self.starts[stretch]

    def from_file(self, offset: int) -> int:
        stretch = max(bisect_right(self.file_starts, offset - self.base) - 1, 0)
        return self.starts[stretch] + offset - self.base - self.file_starts[stretch]


@record
class Outline:
    """Of one chunk. The lists have an entry for each function with a body."""

    skeleton: Piece
    """The chunk without those functions: modules, aliases, globals and declarations."""
    size: int
    starts: list[int]
    """From the start of the chunk."""
    kinds: list[str]
    """The name of its op."""
    anchors: list[int]
    """Where its placeholder is in the skeleton. Functions that follow each other share one."""
    is_balanced: bool

    @property
    def span(self) -> Span:
        return self.skeleton.base, self.skeleton.base + self.size

    def function_span(self, number: int) -> Span:
        base = self.skeleton.base
        return base + self.starts[number], base + self.skeleton.file_starts[number + 1]

    def moved(self, distance: int) -> "Outline":
        return replace(self, skeleton=replace(self.skeleton, base=self.skeleton.base + distance))

    def grown(self, number: int, growth: int) -> "Outline":
        """With one function longer."""

        def shifted(offsets: Sequence[int]) -> list[int]:
            return [*offsets[: number + 1], *[offset + growth for offset in offsets[number + 1 :]]]

        skeleton = replace(self.skeleton, file_starts=shifted(self.skeleton.file_starts))
        return replace(self, skeleton=skeleton, size=self.size + growth, starts=shifted(self.starts))


def with_line_feeds(text: bytes) -> bytes:
    """Neither tree-sitter nor `re` ends a line at a lone CR, and some editors send a byte order mark. Offsets stay."""
    if text.startswith(codecs.BOM_UTF8):
        text = text.replace(codecs.BOM_UTF8, b"   ", 1)
    return re.sub(rb"\r(?!\n)", b"\n", text) if b"\r" in text else text


def _splits(text: bytes) -> Iterator[re.Match[bytes]]:
    position = 0
    while dashes := _DASHES.search(text, position):
        if marker := _SPLIT.match(text, text.rfind(b"\n", 0, dashes.start()) + 1):
            yield marker
        position = text.find(b"\n", dashes.end()) + 1 or len(text)


def outline(text: bytes) -> Iterator[Outline]:
    """The text has no lone CR."""
    start = 0
    for marker in _splits(text):
        yield _chunk(text[start : marker.start()], start)
        start = marker.end()
    yield _chunk(text[start:], start)


def with_plain_functions(text: bytes, chunk: Outline) -> Outline:
    """With all other kinds of function left in the skeleton."""
    return _chunk(text[slice(*chunk.span)], chunk.span[0], only_plain=True)


def is_one_function(text: bytes) -> bool:
    """Whether the outline of any file takes this for just one function."""
    return not any(_splits(text)) and _function_spans(text, by_indent=False) == ([(0, len(text))], True)


def kind_of(text: bytes, start: int = 0) -> str:
    """The name of the op that starts there."""
    word = _WORD.match(text, start)
    assert word
    return intern(word[0].decode())


def plain_name(function: bytes) -> str | None:
    """None where only the parser can tell."""
    found = _NAME.match(function)
    return found[1].decode() if found else None


def header(function: bytes) -> bytes:
    return function[: _body_start(function, len(kind_of(function)))]


def _chunk(text: bytes, base: int, only_plain: bool = False) -> Outline:
    spans, balanced = _function_spans(text, False, only_plain)
    if not balanced:
        spans, _ = _function_spans(text, True, only_plain)
    skeleton = bytearray()
    stretches, ends, anchors = [0], [0], list[int]()
    for start, end in spans:
        gap = text[ends[-1] : start]
        skeleton += gap
        if anchors and _TRIVIA.fullmatch(gap):
            anchors.append(anchors[-1])
        else:
            anchors.append(len(skeleton))
            skeleton += PLACEHOLDER
        stretches.append(len(skeleton))
        ends.append(end)
    skeleton += text[ends[-1] :]
    starts = [start for start, _ in spans]
    kinds = [kind_of(text, start) for start in starts]
    return Outline(Piece(bytes(skeleton), base, stretches, ends), len(text), starts, kinds, anchors, balanced)


def _function_spans(text: bytes, by_indent: bool, only_plain: bool = False) -> tuple[list[Span], bool]:
    """The outermost functions with a body, and whether all braces of the chunk have partners."""
    spans: list[Span] = []
    depth = position = 0
    balanced = True
    while token := _OUTER_TOKEN.search(text, position):
        position, kind = token.end(), token.lastgroup
        if kind != "function":
            depth += (kind == "open") - (kind == "close")
            balanced &= depth >= 0
        elif ((is_plain := token["function"] == b"func.func") or not only_plain) and (
            body := _body_start(text, position)
        ):
            end = _end_by_indent(text, body, len(token["indent"])) if by_indent else _end_by_braces(text, body)
            if end is None:
                return spans, False
            # A foreign op may go on after its first region.
            if is_plain or _OP_END.match(text, end):
                spans.append((token.start("function"), end))
            position = end
    return spans, balanced and depth == 0


def _body_start(text: bytes, position: int) -> int | None:
    if (plain := _PLAIN_HEADER.match(text, position)) and opens_region(text, plain.end() - 1):
        return plain.end()
    depth = 0
    for token in _HEADER_TOKEN.finditer(text, position):
        if token.lastgroup == "open" and depth == 0 and opens_region(text, token.start()):
            return token.end()
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if depth < 0 or (token.lastgroup == "statement" and depth == 0):
            break
    return None


def _end_by_braces(text: bytes, body: int, limit: int | None = None) -> int | None:
    depth, position, end = 1, body, limit or len(text)
    while brace := _TO_NEXT_BRACE.match(text, position, end):
        depth, position = depth + (1 if brace[1] == b"{" else -1), brace.end()
        if depth == 0:
            return position
    return None


def _end_by_indent(text: bytes, body: int, indent: int) -> int:
    """Where a brace is missing or spare, the layout shows what was meant, and keeps the damage in one function."""
    limit, last_close = len(text), 0
    for line in _BOUNDARY.finditer(text, body):
        if line[2] and len(line[1]) == indent:
            last_close = line.end()
        elif len(line[1]) <= indent:
            limit = line.start() + 1
            break
    return max(last_close, _end_by_braces(text, body, limit) or 0) or len(text[:limit].rstrip())
