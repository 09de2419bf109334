"""The compiled tree-sitter parser, and text: positions, chunks and units."""

from mlirvec.syntax.parser import language

__all__ = ["language"]
