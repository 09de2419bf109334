"""How large and how deep a text may be. Within these limits, nothing that walks a tree or the IR runs out of stack."""

import re
import sys
from itertools import accumulate

from mlirvec.syntax.patterns import COMMENT, STRING

LARGEST_FILE = 1 << 30
LARGEST_PIECE = 64 << 20
"""Without the insides of long constants. A tree takes about 25 times the size of its text."""
DEEPEST = 200

# A region takes up to ten frames, and the deepest may hold the deepest type.
_FRAMES = 30 * DEEPEST
_NO_CODE = re.compile(b"%b|%b" % (STRING, COMMENT))
_STEPS = bytes.maketrans(b"([{<)]}>", b"\x01\x01\x01\x01\xff\xff\xff\xff")


def allow_deepest() -> None:
    """For a program's start. Python's default is too low for the deepest text that is allowed."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))


def too_deep(what: str) -> str:
    return f"{what} nested more than {DEEPEST} deep here, which is the limit"


def first_too_deep(text: bytes, opening: bytes, closing: bytes) -> int | None:
    """The offset of the first of these brackets that lies too deep."""
    if len(text) <= DEEPEST or sum(map(text.count, opening)) <= DEEPEST:
        return None
    code = _NO_CODE.sub(lambda found: bytes(len(found[0])), text).replace(b"->", b"  ")
    steps = memoryview(code.translate(_STEPS, bytes(set(range(256)) - set(opening + closing)))).cast("b")
    if max(accumulate(steps), default=0) <= DEEPEST:
        return None
    brackets = re.finditer(b"[%b]" % re.escape(opening + closing), code)
    return next(each.start() for each, depth in zip(brackets, accumulate(steps), strict=True) if depth > DEEPEST)
