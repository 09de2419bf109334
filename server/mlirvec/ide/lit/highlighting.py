"""Cuts the comments of a test file into the tokens of their commands and directives."""

import re
from collections.abc import Iterable, Iterator

from mlirvec.ide.lit.directives import Directive, blocks, read_script
from mlirvec.syntax.source import Span

Token = tuple[Span, str]

_COMMAND = re.compile(rb"//+[ \t]*((?:RUN|DEFINE|REDEFINE|REQUIRES|UNSUPPORTED|XFAIL):)")
_SUBSTITUTION = re.compile(rb"%(?:\{[\w:-]+\}|\w+)")


def _of_directive(text: bytes, directive: Directive) -> list[Token]:
    found = [(directive.keyword, "keyword"), *((each.span, "variable") for each in directive.mentions)]
    if not text.endswith(b"}:", *directive.keyword):
        spans = blocks(text, directive.keyword[1], directive.end)
        found += ((span, "string") for span in spans if text.startswith(b"{{", span[0]))
    return sorted(found)


def with_directives(text: bytes, tokens: Iterable[Token]) -> Iterator[Token]:
    """Passes the tokens on. What a comment holds besides keywords, variables and patterns stays a comment."""
    by_end = {directive.end: directive for directive in read_script(text).directives}
    for (start, end), kind in tokens:
        inner: list[Token] = []
        if kind == "comment" and (command := _COMMAND.match(text, start, end)):
            inner = [(command.span(1), "keyword")]
            inner += ((each.span(), "variable") for each in _SUBSTITUTION.finditer(text, start, end))
        elif kind == "comment" and end in by_end and by_end[end].keyword[0] >= start:
            inner = _of_directive(text, by_end[end])
        for span, inner_kind in inner:
            if start < span[0]:
                yield (start, span[0]), kind
            yield span, inner_kind
            start = span[1]
        if start < end:
            yield (start, end), kind
