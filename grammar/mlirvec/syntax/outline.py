"""Cuts a file into the pieces that are parsed on their own: chunks, and in each its functions and their skeleton."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.syntax.patterns import COMMENT, STATEMENT, STRING, opens_region
from mlirvec.syntax.source import Span

PLACEHOLDER = b'"_"():()->()'
"""What stands for a function in the skeleton."""

_SPLIT = re.compile(rb"^(?:[ \t]+// -----[ \t\r]*$|// -----(?!-).*)", re.MULTILINE)
_BRACES = rb"%b|%b|(?P<open>\{)|(?P<close>\})" % (COMMENT, STRING)
_BODY_TOKEN = re.compile(_BRACES + rb"|^(?P<indent>[ \t]*)(?P<function>func\.func)\b", re.MULTILINE)
_HEADER_TOKEN = re.compile(_BRACES + rb"|^[ \t]*(?P<statement>%b)" % STATEMENT, re.MULTILINE)
_BOUNDARY = re.compile(rb"^([ \t]*)(?:(\})|func\.func\b|module\b|[#!][\w$.-]+\s*=)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Piece:
    """A text to parse, made of stretches of the file."""

    text: bytes
    starts: list[int]
    """Where each stretch starts in `text`."""
    file_starts: list[int]

    def to_file(self, offset: int) -> int:
        stretch = bisect_right(self.starts, offset) - 1
        return self.file_starts[stretch] + min(offset, len(self.text)) - self.starts[stretch]

    def from_file(self, offset: int) -> int:
        stretch = max(bisect_right(self.file_starts, offset) - 1, 0)
        return self.starts[stretch] + offset - self.file_starts[stretch]


@dataclass(frozen=True, slots=True)
class ChunkOutline:
    span: Span
    skeleton: Piece
    """The chunk with a placeholder for each function: modules, aliases, globals and declarations."""
    functions: dict[int, Piece]
    """By the offset of the placeholder in the skeleton."""


def outline(text: bytes) -> Iterator[ChunkOutline]:
    # Neither tree-sitter nor `re` ends a line at a lone CR.
    text = re.sub(rb"\r(?!\n)", b"\n", text)
    start = 0
    for marker in _SPLIT.finditer(text):
        yield _chunk(text[start : marker.start()], start)
        start = marker.end()
    yield _chunk(text[start:], start)


def _chunk(text: bytes, base: int) -> ChunkOutline:
    spans, balanced = _function_spans(text, by_indent=False)
    if not balanced:
        spans, _ = _function_spans(text, by_indent=True)
    skeleton = bytearray()
    starts, file_starts, functions = [0], [base], {}
    copied = 0
    for start, end in spans:
        skeleton += text[copied:start]
        functions[len(skeleton)] = Piece(text[start:end], [0], [base + start])
        skeleton += PLACEHOLDER
        starts.append(len(skeleton))
        file_starts.append(base + end)
        copied = end
    skeleton += text[copied:]
    return ChunkOutline((base, base + len(text)), Piece(bytes(skeleton), starts, file_starts), functions)


def _function_spans(text: bytes, by_indent: bool) -> tuple[list[Span], bool]:
    """The outermost functions with a body, and whether all braces of the chunk have partners."""
    spans: list[Span] = []
    depth = position = 0
    balanced = True
    while token := _BODY_TOKEN.search(text, position):
        position = token.end()
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        balanced &= depth >= 0
        if token.lastgroup == "function" and (body := _body_start(text, position)):
            end = _end_by_indent(text, body, len(token["indent"])) if by_indent else _end_by_braces(text, body)
            if end is None:
                return spans, False
            spans.append((token.start("function"), end))
            position = end
    return spans, balanced and depth == 0


def _body_start(text: bytes, position: int) -> int | None:
    depth = 0
    for token in _HEADER_TOKEN.finditer(text, position):
        if token.lastgroup == "open" and depth == 0 and opens_region(text, token.start()):
            return token.end()
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if depth < 0 or (token.lastgroup == "statement" and depth == 0):
            break
    return None


def _end_by_braces(text: bytes, body: int, limit: int | None = None) -> int | None:
    depth = 1
    for token in _BODY_TOKEN.finditer(text, body, limit or len(text)):
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if depth == 0:
            return token.end()
    return None


def _end_by_indent(text: bytes, body: int, indent: int) -> int:
    """Where a brace is missing or spare, the layout shows what was meant, and keeps the damage in one function."""
    limit, last_close = len(text), 0
    for line in _BOUNDARY.finditer(text, body):
        if line[2] and len(line[1]) == indent:
            last_close = line.end()
        elif len(line[1]) <= indent:
            limit = line.start()
            break
    return max(last_close, _end_by_braces(text, body, limit) or 0) or len(text[:limit].rstrip())
