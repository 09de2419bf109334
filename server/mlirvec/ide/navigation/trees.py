"""Features that need only the syntax tree: selection ranges and semantic tokens."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files

from tree_sitter import Node, Query, QueryCursor

from mlirvec.ir.program.chunks import PlacedUnit
from mlirvec.ir.program.program import Program
from mlirvec.syntax.limits import DEEPEST
from mlirvec.syntax.parser import language
from mlirvec.syntax.pieces import parse_as_written
from mlirvec.syntax.source import Span

_LONG_TEXT = 100_000
_TOKEN_TYPES = {
    "comment": "comment", "string": "string", "number": "number", "number.float": "number", "keyword": "keyword",
    "boolean": "keyword", "operator": "operator", "constant.builtin": "enumMember", "variable": "variable",
    "variable.parameter": "parameter", "label": "label", "function": "function", "function.builtin": "macro",
    "type": "type", "type.builtin": "type", "attribute": "decorator", "property": "property",
}  # fmt: skip
TOKEN_TYPES = list(dict.fromkeys(_TOKEN_TYPES.values()))


def tree_of(placed: PlacedUnit) -> Node:
    """Parses the unit, and keeps the error nodes.

    A long text that could not be read would be slow, and gets an empty tree.
    """
    text = placed.piece.text
    return parse_as_written(text if len(text) < _LONG_TEXT or placed.digest.is_whole else b"")


def selections(program: Program, offset: int) -> list[Span]:
    """Gives ever larger spans, starting from the token at the offset."""
    placed = program.unit_at(offset)[1]
    inside = min(max(placed.piece.from_file(offset), 0), len(placed.piece.text))
    node: Node | None = tree_of(placed).descendant_for_byte_range(inside, inside)
    spans: list[Span] = []
    # Each range is nested in the next, and JSON cannot be arbitrarily deep.
    while node and len(spans) < DEEPEST:
        spans.append(placed.to_file(node.byte_range))
        node = node.parent
    return [span for span in dict.fromkeys(spans) if span[0] <= offset <= span[1]]


@cache
def _highlights() -> Query:
    return Query(language(), (files("mlirvec.queries") / "highlights.scm").read_text())


def _captures(root: Node) -> dict[Span, str]:
    """Gives the token type of each captured span. Where two patterns capture one node, the later wins."""
    matches = sorted(QueryCursor(_highlights()).matches(root), key=lambda match: match[0])
    return {node.byte_range: name for _, captured in matches for name, nodes in captured.items() for node in nodes}


def tokens(program: Program, view: Span, checkpoint: Callable[[], None] = lambda: None) -> Iterator[tuple[Span, str]]:
    """Yields the tokens in view in order, each on one line and none inside another."""
    found = []
    for chunk, placed in program.units(view):
        checkpoint()
        for span, name in _captures(tree_of(placed)).items():
            start, end = placed.to_file(span)
            # A skeleton's placeholders are not in the file.
            is_real = placed is not chunk.skeleton or program.unit_at(start)[1] is placed
            if is_real and name in _TOKEN_TYPES and view[0] <= end and start <= view[1]:
                found.append(((start, end), _TOKEN_TYPES[name]))
    reached, text = 0, program.source.text
    for (start, end), kind in sorted(found, key=lambda token: (token[0][0], -token[0][1])):
        end = min([end, *(at for mark in b"\r\n" if (at := text.find(mark, start, end)) >= 0)])
        if reached <= start < end:
            reached = end
            yield (start, end), kind
