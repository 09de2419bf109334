"""Finds the insides of long constants, which the parser leaves out.

A model's weights take many megabytes, and a node for each number would take gigabytes. The constant's own node still
spans all of its text, from which `ir/reading/lists.py` takes the numbers.
"""

import re
from collections.abc import Iterator

from mlirvec.syntax.source import Span

SHORTEST_SKIPPED = 10_000

_LIST = re.compile(rb"dense<\s*\[(?=[\s\[(]*+[-\w])([-+.,()\[\]\w \t\r\n]{%d,}+)>" % SHORTEST_SKIPPED)
# What recovery leaves of a broken statement.
_BLANKS = re.compile(b" " * 64 + b"( *+)")


def _strings(text: bytes) -> Iterator[Span]:
    start = 0
    while (start := text.find(b'"0x', start) + 3) > 2 and (end := text.find(b'"', start)) > 0:
        if end - start >= SHORTEST_SKIPPED and all(text.find(mark, start, end) < 0 for mark in b"\\\r\n"):
            yield start, end


def _lists(text: bytes) -> Iterator[Span]:
    for found in _LIST.finditer(text):
        start, end = found.start(1), text.rfind(b"]", *found.span(1))
        # The lines after a comment are not part of it.
        if end > start and not text[end + 1 : found.end(1)].strip() and not _is_in_comment(text, start):
            yield start, end


def _blanks(text: bytes) -> Iterator[Span]:
    return (run.span(1) for run in _BLANKS.finditer(text) if run.end() - run.start() > SHORTEST_SKIPPED)


def _is_in_comment(text: bytes, offset: int) -> bool:
    return b"//" in re.sub(rb'"[^"]*"', b"", text[text.rfind(b"\n", 0, offset) + 1 : offset])


def kept_spans(text: bytes) -> list[Span]:
    """What the parser gets to see, in order."""
    if len(text) < SHORTEST_SKIPPED:
        return [(0, len(text))]
    kept, reached = [], 0
    for start, end in sorted([*_strings(text), *_lists(text), *_blanks(text)]):
        if start > reached:
            kept.append((reached, start))
            reached = end
    return [*kept, (reached, len(text))]
