"""Finds where functions start and end: by their braces, or by the layout where those do not match."""

import re
from sys import intern

from mlirvec.syntax.patterns import COMMENT, CONSTANT, STATEMENT, STRING, opens_region
from mlirvec.syntax.source import Span

PLAIN_FUNCTION = "func.func"
"""The kind that is cut out wherever it stands."""

Damage = dict[int, int]
"""By the number of each function whose braces do not end it: how many more it opens than it closes."""

_BRACES = rb"%b|%b|(?P<open>\{)|(?P<close>\})" % (COMMENT, STRING)
_KIND = rb"(?:[a-z]\w*\.func|transform\.named_sequence)(?![\w$.]|[ \t]*[=,])"
_OUTER_TOKEN = re.compile(_BRACES + rb"|%b|^(?P<indent>[ \t]*)(?P<function>%b)" % (CONSTANT, _KIND), re.MULTILINE)
_TO_NEXT_BRACE = re.compile(rb'(?:[^{}"/]++|%b|%b|["/])*+([{}])' % (COMMENT, STRING))
_PLAIN_HEADER = re.compile(rb'[^{}"/\n]*+\{')
_WORD = re.compile(rb"[\w.]*")
_NAME = re.compile(
    rb"(?:func\.func\s+(?:(?:public|private|nested)\s+)?|(?:gpu|spirv)\.func\s+"
    rb"|(?!(?:func|gpu|spirv)\.)[\w.]+\s+(?:[a-z_]+[ \t]+)*)@([A-Za-z_][\w$.]*)\s*\("
)
_OP_END = re.compile(rb"(?:\s++|%b)*+(?:loc\(|\}|\{-#|\Z|%b)" % (COMMENT, STATEMENT))
_HEADER_TOKEN = re.compile(_BRACES + rb"|^[ \t]*(?P<statement>%b)" % STATEMENT, re.MULTILINE)
_BOUNDARY = rb"\n([ \t]{0,%%d}+)(?:(\})|%b|(?:\w+\.)?module\b|[#!][\w$.-]+\s*=)" % _KIND


def kind_of(text: bytes, start: int = 0) -> str:
    """The name of the op that starts there."""
    word = _WORD.match(text, start)
    assert word
    return intern(word[0].decode())


def plain_name_span(function: bytes) -> Span | None:
    """Where the function's name is, without its `@`, or None where only the parser can tell."""
    found = _NAME.match(function)
    return found.span(1) if found else None


def plain_name(function: bytes) -> str | None:
    span = plain_name_span(function)
    return span and function[span[0] : span[1]].decode()


def header(function: bytes) -> bytes:
    return function[: _body_start(function, len(kind_of(function)))]


def function_spans(text: bytes, by_indent: bool, only_plain: bool = False) -> tuple[list[Span], Damage | None]:
    """The outermost functions with a body.

    The damage is None if braces outside them lack partners, or if the end of one depends on the text of the next.
    """
    spans: list[Span] = []
    damage: Damage = {}
    depth = position = limit = 0
    is_contained = True
    while token := _OUTER_TOKEN.search(text, position):
        position, kind = token.end(), token.lastgroup
        if kind != "function":
            depth += (kind == "open") - (kind == "close")
            is_contained &= depth >= 0
            continue
        is_plain = token["function"] == b"func.func"
        if (only_plain and not is_plain) or (body := _body_start(text, position)) is None:
            continue
        if by_indent:
            is_contained &= limit <= token.start()
            position, is_closed, limit = _end_by_indent(text, body, len(token["indent"]))
            if not is_closed:
                damage[len(spans)] = _surplus(text, token.start(), position)
        elif closed := _end_by_braces(text, body, len(text)):
            position = closed
        else:
            return spans, None
        # A foreign op may go on after its first region.
        if is_plain or _OP_END.match(text, position):
            spans.append((token.start("function"), position))
        else:
            is_contained &= not by_indent
    return spans, damage if is_contained and depth == 0 else None


def keeps_its_braces(old: bytes, new: bytes, old_lines: Span, new_lines: Span) -> bool:
    """Of two texts of a function that differ in these whole lines: whether those lie in its body, and have no brace."""
    bodies = {_body_start(text, len(kind_of(text))) for text in (old, new)}
    is_inside = len(bodies) == 1 and (body := bodies.pop()) is not None and body <= old_lines[0]
    return is_inside and not _TO_NEXT_BRACE.match(old, *old_lines) and not _TO_NEXT_BRACE.match(new, *new_lines)


def damage_of(number: int, text: bytes, span: Span, horizon: int) -> Damage | None:
    """Of the function on the text's first line. None unless the layout before the horizon gives it that span."""
    start, end = span
    kind = kind_of(text, start)
    if not _OUTER_TOKEN.match(text) or (body := _body_start(text, start + len(kind))) is None:
        return None
    found, is_closed, limit = _end_by_indent(text, body, start)
    if found != end or limit > horizon or not (kind == PLAIN_FUNCTION or _OP_END.match(text, end)):
        return None
    return {} if is_closed else {number: _surplus(text, start, end)}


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


def _end_by_braces(text: bytes, body: int, limit: int) -> int | None:
    depth, position = 1, body
    while brace := _TO_NEXT_BRACE.match(text, position, limit):
        depth, position = depth + (1 if brace[1] == b"{" else -1), brace.end()
        if depth == 0:
            return position
    return None


def _surplus(text: bytes, position: int, end: int) -> int:
    surplus = 0
    while brace := _TO_NEXT_BRACE.match(text, position, end):
        surplus, position = surplus + (1 if brace[1] == b"{" else -1), brace.end()
    return surplus


def _end_by_indent(text: bytes, body: int, indent: int) -> tuple[int, bool, int]:
    """Where a brace is missing or spare, the layout shows what was meant, and keeps the damage in one function.

    Gives its end, whether its braces agree, and the start of the first line that cannot be part of it.
    """
    limit, last_close = len(text), 0
    for line in re.compile(_BOUNDARY % indent).finditer(text, body):
        if not line[2] or len(line[1]) < indent:
            limit = line.start() + 1
            break
        last_close = line.end()
    closed = _end_by_braces(text, body, limit)
    end = max(last_close, closed or 0) or _last_content(text, body, limit, indent)
    return end, end == closed, limit


def _last_content(text: bytes, body: int, limit: int, indent: int) -> int:
    """Comments at the function's own indent belong to the next one."""
    lines = text[body:limit].split(b"\n")
    while len(lines) > 1 and (not lines[-1].strip() or lines[-1][: indent + 2].lstrip().startswith(b"//")):
        lines.pop()
    return body + len(b"\n".join(lines).rstrip())
