"""What the quick scans look for. They only find boundaries: the grammar does all the parsing."""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self._pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(re.compile(self._pattern, self._flags), name))


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Compiled on first use. That takes up to 2 ms, and a short run needs few of them."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(pattern, flags))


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
_REGION_CONTENT = lazy_pattern(
    rb"%b(?![\w.]+[ \t]*\})(?:%b)|[ \t\r]*(?:%b)?\n%b(?!%b)" % (_TRIVIA, STATEMENT, COMMENT, _TRIVIA, _DICTIONARY_KEY)
)
_AFTER_ATTRIBUTES = lazy_pattern(rb"attributes\s*$")


def opens_region(text: bytes, brace: int) -> bool:
    """Whether the `{` at this offset starts a region rather than a dictionary."""
    return bool(_REGION_CONTENT.match(text, brace + 1)) and not _AFTER_ATTRIBUTES.search(text, brace - 16, brace)
