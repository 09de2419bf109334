"""The grammar as Python objects."""

import threading
from functools import cache

from tree_sitter import Language, Node, Parser, Range

from mlirvec.syntax import _binding
from mlirvec.syntax.source import Span
from mlirvec.syntax.weights import kept_spans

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


def parse(text: bytes, kept: list[Span] | None = None) -> Node:
    """The root of the text's tree, of which long constants are leaves. `kept` saves looking for those again."""
    if len(kept := kept or kept_spans(text)) > 1:
        return Parser(language(), included_ranges=_ranges(text, kept)).parse(text).root_node
    # Each thread has its own parser, since one cannot be shared.
    if not hasattr(_local, "parser"):
        _local.parser = Parser(language())
    parser: Parser = _local.parser
    return parser.parse(text).root_node


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def child(node: Node, field: str) -> Node:
    """The child in a field that the grammar makes mandatory."""
    found = node.child_by_field_name(field)
    assert found is not None, f"{node.type} has no {field}"
    return found


def parts(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [part for part in node.named_children if not part.is_extra]
