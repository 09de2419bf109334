"""What parsing a piece gives: a tree, and the faults that were mended to get it."""

import re
from dataclasses import dataclass, field

from tree_sitter import Node

from mlirvec.syntax.source import Span

BROKEN_OP = "x."
"""What recovery puts in the place of a statement with an error."""
_SPACE = re.compile(rb"\s*")


@dataclass(frozen=True, slots=True)
class SyntaxFault:
    span: Span
    message: str
    code: str = "syntax"


@dataclass(eq=False, slots=True)
class Parsed:
    root: Node | None
    """A tree without errors, or None if the text is beyond repair."""
    faults: list[SyntaxFault] = field(default_factory=list)
    lost_names: set[str] = field(default_factory=set)
    """Values, aliases and labels in broken statements, which may have defined them."""


def after_space(text: bytes, offset: int) -> int:
    space = _SPACE.match(text, offset)
    assert space
    return space.end()
