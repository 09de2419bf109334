"""Parses a piece of a file within the limits, and gives a tree without errors or says why there is none."""

from collections.abc import Sequence
from itertools import pairwise

from tree_sitter import Node

from mlirvec.syntax.limits import LARGEST_PIECE, first_too_deep, too_deep
from mlirvec.syntax.long_constants import kept_spans
from mlirvec.syntax.parsed import Parsed, SyntaxFault, after_space
from mlirvec.syntax.parser import parse, parse_to_error
from mlirvec.syntax.source import Span, why_no_text

STAND_IN = b"return"
"""The shortest statement that the grammar knows."""


def is_too_large(kept: list[Span]) -> bool:
    return sum(end - start for start, end in kept) > LARGEST_PIECE


def _joined(text: bytes, kept: list[Span]) -> bytes:
    return b"".join([text[start:end] for start, end in kept])


def _refusal(text: bytes, kept: list[Span]) -> SyntaxFault | None:
    if reason := why_no_text(text):
        return SyntaxFault((0, 1), reason)
    if is_too_large(kept):
        start = after_space(text, 0)
        message = (
            f"a function, or all that is outside functions, may have {LARGEST_PIECE >> 20} MiB besides long constants"
        )
        return SyntaxFault((start, start + 1), message, "too-large")
    if (offset := first_too_deep(_joined(text, kept), b"([{", b")]}")) is None:
        return None
    for (_, end), (start, _) in pairwise(kept):
        offset += start - end if offset >= end else 0
    return SyntaxFault((offset, offset + 1), too_deep("regions and brackets are"), "too-deep")


def parse_as_written(text: bytes) -> Node:
    """Gives the tree with its error nodes. A text that is past a limit gives an empty tree."""
    kept = kept_spans(text)
    # The reader refuses deep types, but queries and walks up the tree would still take quadratic time on them.
    is_refused = _refusal(text, kept) or first_too_deep(_joined(text, kept), b"<", b">") is not None
    return parse(b"") if is_refused else parse(text, kept)


def parse_tolerantly(text: bytes, kept: list[Span], hidden: Sequence[Span] = (), recovers: bool = True) -> Parsed:
    """Takes the text's `kept_spans`. Each of the `hidden` spans has whole statements, for which the tree has one
    `STAND_IN`."""
    if hidden:
        blanked = bytearray(text)
        for start, end in hidden:
            blanked[start:end] = STAND_IN.ljust(end - start)
        kept = kept_spans(text := bytes(blanked))
    if refusal := _refusal(text, kept):
        return Parsed(None, [refusal])
    root = parse_to_error(text, kept)
    if not root.has_error:
        return Parsed(root)
    if not recovers:
        return Parsed(None)
    from mlirvec.syntax.recovery.repair import recover  # Most runs never need it.

    return recover(text, root)
