"""What comes along with MLIR that is copied from an issue, a patch or a terminal."""

import re
from dataclasses import dataclass
from itertools import pairwise

from mlirvec.syntax.logs import MESSAGE
from mlirvec.syntax.parsed import SyntaxFault
from mlirvec.syntax.patterns import STATEMENT, blanked

_FENCE = re.compile(rb"^[ \t]*+(```[^`\n]*|`{4,}+[^`\n]*|~~~[^\n]*)$", re.MULTILINE)
_HUNK = re.compile(rb"^(?:diff --git |@@ -\d[\d,]* \+\d[\d,]* @@)[^\r\n]*", re.MULTILINE)
_CONFLICT = re.compile(rb"^(?:<{7}|>{7})(?: [^\r\n]*)?\r?$", re.MULTILINE)
_PREFIXED = re.compile(rb"^([-+>])[ \t]*+(?:%b|\})" % STATEMENT, re.MULTILINE)
_DIFF_LINE = re.compile(rb"^\+|^-(?!>)[^\n]*", re.MULTILINE)
_QUOTE = re.compile(rb"^>", re.MULTILINE)
_STAND_IN = re.compile(rb"(?:<<|\^INVALID)[A-Z][A-Z ]{2,40}(?:>>|\b)")
_LONGEST_STAND_IN = 48


@dataclass(frozen=True, slots=True)
class Unwrapped:
    fault: SyntaxFault
    text: bytes | None
    """With blanks in place of what is no MLIR. None if the rest would be of no use."""


def _without_fences(text: bytes, fences: list[re.Match[bytes]]) -> bytes:
    """Between pairs of fences stands prose."""
    edges = [0, *(edge for fence in fences for edge in fence.span()), len(text)]
    kept = 2 if len(fences) % 2 else 4
    parts = (text[start:end] for start, end in pairwise(edges))
    return b"".join(part if place % kept == 2 % kept else blanked(part) for place, part in enumerate(parts))


def unwrapped(text: bytes) -> Unwrapped | None:
    """One fault for all the marks of one kind in the text, if it has any."""
    if found := _HUNK.search(text):
        return Unwrapped(SyntaxFault(found.span(), "this is a diff, not MLIR; apply it, or copy one side of it"), None)
    if found := _CONFLICT.search(text):
        return Unwrapped(SyntaxFault(found.span(), "this marks a merge conflict; keep one side of it"), None)
    if fences := list(_FENCE.finditer(text)):
        message = "this is a Markdown code fence, not MLIR; keep only what stands between the fences"
        start = fences[0].start(1)
        return Unwrapped(SyntaxFault((start, start + 3), message), _without_fences(text, fences))
    if not (found := _PREFIXED.search(text)):
        return None
    if found[1] == b">":
        message = "this '>' marks a quotation, as in Markdown or a mail; take it off each line"
        return Unwrapped(SyntaxFault(found.span(1), message), _QUOTE.sub(b" ", text))
    message = (
        f"this '{found[1].decode()}' is the prefix of a diff; delete the '-' lines, and take the '+' off the others"
    )
    return Unwrapped(SyntaxFault(found.span(1), message), _DIFF_LINE.sub(lambda line: blanked(line[0]), text))


def printed_fault(text: bytes, offset: int) -> SyntaxFault | None:
    """Names what a compiler has printed at the place where the parser is stuck."""
    for found in _STAND_IN.finditer(text, max(offset - _LONGEST_STAND_IN, 0), offset + _LONGEST_STAND_IN):
        if found.start() - 1 <= offset < found.end():
            cause = "a value that is defined outside the printed op, or is gone"
            cause = cause if b"UNKNOWN SSA" in found[0] else "a part of the IR that is missing or invalid"
            advice = "print the whole function, after the pass"
            return SyntaxFault(found.span(), f"MLIR prints {found[0].decode()} for {cause}; {advice}")
    start = text.rfind(b"\n", 0, offset) + 1
    if not text.startswith(b"\x1b", start) and (found_message := MESSAGE.match(text, start)):
        return SyntaxFault(found_message.span(), "this is a compiler's message, not MLIR; delete it and its excerpt")
    return None
