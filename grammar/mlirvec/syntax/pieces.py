"""Parses a piece of a file within the limits, and gives a tree without errors or says why there is none."""

from collections.abc import Sequence
from itertools import pairwise

from tree_sitter import Node

from mlirvec.syntax.limits import LARGEST_PIECE, first_too_deep, too_deep
from mlirvec.syntax.long_constants import kept_spans
from mlirvec.syntax.parsed import Parsed, SyntaxFault, after_space
from mlirvec.syntax.parser import parse, parse_to_error
from mlirvec.syntax.source import Span, why_no_text


def _joined(text: bytes, kept: list[Span]) -> bytes:
    return b"".join(text[start:end] for start, end in kept)


def _refusal(text: bytes, kept: list[Span]) -> SyntaxFault | None:
    if reason := why_no_text(text):
        return SyntaxFault((0, 1), reason)
    if sum(end - start for start, end in kept) > LARGEST_PIECE:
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


def parse_tolerantly(text: bytes, skipped: Sequence[Span] = ()) -> Parsed:
    """`skipped` are whole statements that the tree is to lack."""
    kept = kept_spans(text)
    if refusal := _refusal(text, kept):
        return Parsed(None, [refusal])
    if skipped:
        blanked = bytearray(text)
        for start, end in skipped:
            blanked[start:end] = b" " * (end - start)
        kept = kept_spans(text := bytes(blanked))
    root = parse_to_error(text, kept)
    if not root.has_error:
        return Parsed(root)
    from mlirvec.syntax.recovery.repair import recover  # Most runs never need it.

    return recover(text, root)
