"""A file's bytes as UTF-8 text, and positions in it."""

import codecs
from collections.abc import Callable
from functools import cached_property
from typing import Literal
from weakref import ref

from mlirvec.syntax.lines import Lines

Span = tuple[int, int]
"""Byte offsets: the start, and one past the end."""

Encoding = Literal["utf-8", "utf-16", "utf-32"]
"""What a column counts: bytes, UTF-16 code units or characters."""

_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# An editor has decoded it as UTF-8 or Latin-1.
_BYTECODE = tuple(b"ML%bR" % third for third in (b"\xef", "\ufffd".encode(), "\xef".encode()))
_LONG_LINE = 1000


class NotText(ValueError):
    """The bytes are not MLIR's textual form."""


def _byte_order_mark(raw: bytes) -> tuple[bytes, str]:
    return next((entry for entry in _BYTE_ORDER_MARKS.items() if raw.startswith(entry[0])), (b"", "utf-8"))


def why_no_text(text: bytes) -> str | None:
    if text.startswith(_BYTECODE):
        return "this is MLIR bytecode, not text; `mlir-opt` turns it into text"
    if b"\0" in text[:16]:
        return "this is binary data, UTF-32, or UTF-16 without a byte order mark; save the text as UTF-8"
    return None


def decode(raw: bytes) -> bytes:
    """A file's text. Bytes that are not UTF-8 stay as they are, since MLIR allows them in comments and strings."""
    mark, encoding = _byte_order_mark(raw)
    text = raw[len(mark) :]
    text = text if encoding == "utf-8" else text.decode(encoding, "replace").encode()
    if reason := why_no_text(text):
        raise NotText(reason)
    return text


def encode_like(raw: bytes, text: bytes) -> bytes:
    """Undoes `decode` for a changed text."""
    mark, encoding = _byte_order_mark(raw)
    return mark + (text if encoding == "utf-8" else text.decode().encode(encoding))


class Source:
    """An immutable text. Lines and columns count from 0; only LF, CRLF and CR end a line."""

    _made_from: "tuple[ref[Source], Span] | None" = None
    """The text of which `replaced` made this one, and the span that it replaced."""

    def __init__(self, text: bytes) -> None:
        self.text = text

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.text)

    @cached_property
    def _is_ascii(self) -> bool:
        return self.text.isascii()

    @property
    def line_count(self) -> int:
        return self._lines.count

    def line_of(self, offset: int) -> int:
        return self._lines.around(offset)[0]

    def line(self, number: int) -> bytes:
        """The text of a line, without its line end."""
        return self.text[self._lines.start(number) : self._lines.start(number + 1)].rstrip(b"\r\n")

    def position(self, offset: int, encoding: Encoding = "utf-32") -> tuple[int, int]:
        line, start = self._lines.around(offset)
        if offset - start > _LONG_LINE and self._is_ascii:
            return line, min(offset, len(self.text)) - start
        before = self.text[start:offset]
        if encoding == "utf-8" or before.isascii():
            return line, len(before)
        characters = before.decode(errors="replace")
        return line, len(characters) if encoding == "utf-32" else len(characters.encode("utf-16-le")) // 2

    def origin(self, name: str, offset: int) -> tuple[str, int, int]:
        """The file, line and column of an offset. The file has that name, unless the text is joined from several."""
        return name, *self.position(offset)

    def offset(self, line: int, column: int, encoding: Encoding = "utf-32") -> int:
        """A position past the end of its line or of the text means that end."""
        start, content = self._lines.start(line), self.line(line)
        if encoding == "utf-8" or content.isascii():
            return start + min(column, len(content))
        characters = content.decode(errors="replace")
        if encoding == "utf-16":
            characters = characters.encode("utf-16-le")[: 2 * column].decode("utf-16-le", "ignore")
        return start + len(characters[:column].encode())

    def replaced(self, span: Span, text: bytes) -> "Source":
        whole = memoryview(self.text)
        changed = Source(b"".join([whole[: span[0]], text, whole[span[1] :]]))
        changed._lines = self._lines.edited(*span, changed.text)
        changed._made_from = ref(self), span
        return changed

    def difference_from(self, earlier: "Source") -> Span:
        """A part of the earlier text outside which the two are the same. After one edit, only that is compared."""
        old, new, made_from = earlier.text, self.text, self._made_from
        first, last = made_from[1] if made_from and made_from[0]() is earlier else (0, len(old))
        start, end = difference(old[first:last], new[first : last + len(new) - len(old)])
        return first + start, first + end


def difference(old: bytes, new: bytes) -> Span:
    """The part of `old` outside which the two are the same."""
    view, shorter = memoryview(old), min(len(old), len(new))

    def longest(agree: Callable[[int, int], bool], high: int) -> int:
        low = 0
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if agree(low, middle) else (low, middle - 1)
        return low

    start = longest(lambda done, to: new.startswith(view[done:to], done), shorter)
    tail = longest(
        lambda done, to: new.startswith(view[len(old) - to : len(old) - done], len(new) - to), shorter - start
    )
    return start, len(old) - tail


def changed_lines(old: bytes, new: bytes, changed: Span) -> tuple[Span, Span]:
    """Widens a `difference` to whole lines, and gives those of each text."""
    start, end = old.rfind(b"\n", 0, changed[0]) + 1, old.find(b"\n", changed[1]) + 1 or len(old)
    return (start, end), (start, end + len(new) - len(old))
