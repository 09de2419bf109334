"""The grammar as Python objects."""

import threading
from functools import cache

from tree_sitter import Language, Node, Parser

from mlirvec.syntax import _binding

_local = threading.local()


@cache
def language() -> Language:
    """The MLIR grammar, for `tree_sitter.Parser`."""
    return Language(_binding.language())


def parse(text: bytes) -> Node:
    """The root of the text's tree. Each thread has its own parser, since one cannot be shared."""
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
