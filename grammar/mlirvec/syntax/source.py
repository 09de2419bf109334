"""A file's bytes as UTF-8 text, and positions in it."""

import codecs
import re
from bisect import bisect_right
from functools import cached_property
from typing import Literal

Span = tuple[int, int]
"""Byte offsets: the start, and one past the end."""

Encoding = Literal["utf-8", "utf-16", "utf-32"]
"""What a column counts: bytes, UTF-16 code units or characters."""

_LINE_END = re.compile(rb"\r\n?|\n")
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_BYTECODE = b"ML\xefR"


class NotText(ValueError):
    """The bytes are not MLIR's textual form."""


def _byte_order_mark(raw: bytes) -> tuple[bytes, str]:
    return next((entry for entry in _BYTE_ORDER_MARKS.items() if raw.startswith(entry[0])), (b"", "utf-8"))


def decode(raw: bytes) -> bytes:
    """A file's text. Bytes that are not UTF-8 stay as they are, since MLIR allows them in comments and strings."""
    if raw.startswith(_BYTECODE):
        raise NotText("this is MLIR bytecode, not text; `mlir-opt` turns it into text")
    mark, encoding = _byte_order_mark(raw)
    text = raw[len(mark) :]
    return text if encoding == "utf-8" else text.decode(encoding, "replace").encode()


def encode_like(raw: bytes, text: bytes) -> bytes:
    """Undoes `decode` for a changed text."""
    mark, encoding = _byte_order_mark(raw)
    return mark + (text if encoding == "utf-8" else text.decode().encode(encoding))


class Source:
    """An immutable text. Lines and columns count from 0; only LF, CRLF and CR end a line."""

    def __init__(self, text: bytes) -> None:
        self.text = text

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in _LINE_END.finditer(self.text))]

    @property
    def line_count(self) -> int:
        return len(self._starts)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def line(self, number: int) -> bytes:
        """Without its line end."""
        end = self._starts[number + 1] if number + 1 < len(self._starts) else len(self.text)
        return self.text[self._starts[number] : end].rstrip(b"\r\n")

    def position(self, offset: int, encoding: Encoding = "utf-32") -> tuple[int, int]:
        line = self.line_of(offset)
        before = self.text[self._starts[line] : offset]
        if encoding == "utf-8" or before.isascii():
            return line, len(before)
        characters = before.decode(errors="replace")
        return line, len(characters) if encoding == "utf-32" else len(characters.encode("utf-16-le")) // 2

    def offset(self, line: int, column: int, encoding: Encoding = "utf-32") -> int:
        """A position past the end of its line or of the text means that end."""
        if line >= len(self._starts):
            return len(self.text)
        content = self.line(line)
        if encoding == "utf-8" or content.isascii():
            return self._starts[line] + min(column, len(content))
        characters = content.decode(errors="replace")
        if encoding == "utf-16":
            characters = characters.encode("utf-16-le")[: 2 * column].decode("utf-16-le", "ignore")
        return self._starts[line] + len(characters[:column].encode())

    def replaced(self, span: Span, text: bytes) -> "Source":
        return Source(self.text[: span[0]] + text + self.text[span[1] :])
