"""What the quick scans look for. They only find boundaries: the grammar does all the parsing."""

import re

COMMENT = rb"//[^\n]*"
STRING = rb'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
CONSTANT = rb"dense<\[[-+.,\[\]\w ]*+"
"""The start of a list of numbers. Passing it in one step is ten times as fast as searching through it."""
VALUE = rb"%[\w$.-]+"
RESULTS = rb"%b(?:\s*:\s*\d+)?(?:\s*,\s*%b(?:\s*:\s*\d+)?)*\s*=" % (VALUE, VALUE)
STATEMENT = b"|".join(
    [
        RESULTS + rb"(?![ \t]*[%\d])",
        rb"[A-Za-z_][\w$]*\.[\w$.]*+(?![ \t]*[=,])",
        rb"(?:return|call|call_indirect|module)\b(?![ \t]*[=,(])",
        rb'"[^"\n]*"\s*\(',
        rb"\^[\w$.-]+\s*(?:\([^)]*:[^\n]*\)\s*)?:",
        rb"[#!][\w$.-]+\s*=",
    ]
)
"""The start of an op, a block or an alias definition."""

_TRIVIA = rb"(?:\s|%b)*+" % COMMENT
_DICTIONARY_KEY = rb'(?:[\w$.]++|"[^"\n]*")[ \t]*[=,]'
# A statement, or on a line of its own anything that is no key, since the first statement may be the broken one.
_REGION_CONTENT = re.compile(
    rb"%b(?![\w.]+[ \t]*\})(?:%b)|[ \t\r]*(?:%b)?\n%b(?!%b)" % (_TRIVIA, STATEMENT, COMMENT, _TRIVIA, _DICTIONARY_KEY)
)
_AFTER_ATTRIBUTES = re.compile(rb"attributes\s*$")
_TO_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def blanked(text: bytes | bytearray) -> bytes:
    """Spaces, with the line feeds where they were."""
    return bytes(text.translate(_TO_BLANKS))


def opens_region(text: bytes, brace: int) -> bool:
    """Whether the `{` at this offset starts a region rather than a dictionary."""
    return bool(_REGION_CONTENT.match(text, brace + 1)) and not _AFTER_ATTRIBUTES.search(text, brace - 16, brace)
