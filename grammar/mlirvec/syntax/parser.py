"""The grammar as Python objects."""

import threading
from functools import cache

from tree_sitter import Language, Node, Parser, Range

from mlirvec.syntax import _binding
from mlirvec.syntax.long_constants import kept_spans
from mlirvec.syntax.source import Span

_STEP = 1024
_PARSED_AT_ONCE = 4096
_local = threading.local()


@cache
def language() -> Language:
    """The MLIR grammar, for `tree_sitter.Parser`."""
    return Language(_binding.language())


def _ranges(text: bytes, spans: list[Span]) -> list[Range]:
    points, row, line_start, reached = [], 0, 0, 0
    for offset in (offset for span in spans for offset in span):
        row += text.count(b"\n", reached, offset)
        line_start, reached = text.rfind(b"\n", reached, offset) + 1 or line_start, offset
        points.append((row, offset - line_start))
    return [Range(start, end, *span) for start, end, span in zip(points[::2], points[1::2], spans, strict=True)]


def _parser_for(text: bytes, kept: list[Span] | None) -> Parser:
    if len(kept := kept or kept_spans(text)) > 1:
        return Parser(language(), included_ranges=_ranges(text, kept))
    # Each thread has its own parser, since one cannot be shared.
    if not hasattr(_local, "parser"):
        _local.parser = Parser(language())
    parser: Parser = _local.parser
    return parser


def parse(text: bytes, kept: list[Span] | None = None) -> Node:
    """The root of the text's tree, of which long constants are leaves. `kept` saves looking for those again."""
    return _parser_for(text, kept).parse(text).root_node


def parse_to_error(text: bytes, kept: list[Span] | None = None) -> Node:
    """The same, but a tree with an error may end soon after it. Going on can take a hundred times as long."""
    parser, has_failed = _parser_for(text, kept), False
    if len(text) <= _PARSED_AT_ONCE:
        return parser.parse(text).root_node

    def note(_: int, has_error: bool) -> bool:
        nonlocal has_failed
        has_failed |= has_error
        return False

    tree = parser.parse(lambda at, _: b"" if has_failed else text[at : at + _STEP], progress_callback=note)
    # This takes no time, and gives nodes that know their text.
    return (tree if tree.root_node.has_error else parser.parse(text, None if has_failed else tree)).root_node


def text_of(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


@cache
def _number_of(field: str) -> int:
    """Tree-sitter would search through all the names each time."""
    number = language().field_id_for_name(field)
    assert number, field
    return number


def optional_child(node: Node, field: str) -> Node | None:
    return node.child_by_field_id(_number_of(field))


def child(node: Node, field: str) -> Node:
    """The child in a field that the grammar makes mandatory."""
    found = node.child_by_field_id(_number_of(field))
    assert found is not None, f"{node.type} has no {field}"
    return found


def parts(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [part for part in node.named_children if not part.is_extra]
