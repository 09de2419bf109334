"""Where the lines of a text start. It is kept in blocks, so that an edit costs the same in a text of any size."""

from bisect import bisect_right
from itertools import accumulate

_BLOCK_BYTES = 1 << 14


class _Block:
    """Whole lines, up to a line feed or the end of the text."""

    __slots__ = ("ends", "size", "starts")

    def __init__(self, text: bytes) -> None:
        self.size = len(text)
        self.ends = text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)
        self.starts: list[int] = []
        """Found when first needed."""


def _cut(text: bytes, start: int, end: int) -> list[_Block]:
    blocks = []
    while start < end:
        stop = text.find(b"\n", start + _BLOCK_BYTES, end) + 1 or end
        blocks.append(_Block(text[start:stop]))
        start = stop
    return blocks


class Lines:
    """Lines count from 0; only LF, CRLF and CR end one."""

    def __init__(self, text: bytes, blocks: list[_Block] | None = None) -> None:
        self._text = text
        self._blocks = blocks or _cut(text, 0, len(text)) or [_Block(b"")]
        self._offsets = [0, *accumulate([block.size for block in self._blocks[:-1]])]
        self._firsts = [0, *accumulate([block.ends for block in self._blocks[:-1]])]
        self.count = self._firsts[-1] + self._blocks[-1].ends + 1

    def _starts(self, place: int) -> list[int]:
        block, base = self._blocks[place], self._offsets[place]
        if not block.starts:
            lines = self._text[base : base + block.size].splitlines(keepends=True)
            block.starts = list(accumulate(map(len, lines[: block.ends]), initial=0))
        return block.starts

    def around(self, offset: int) -> tuple[int, int]:
        """The line of an offset, and where it starts."""
        place = (bisect_right(self._offsets, offset) or 1) - 1
        starts, base = self._blocks[place].starts or self._starts(place), self._offsets[place]
        inside = bisect_right(starts, offset - base) - 1
        return self._firsts[place] + inside, base + starts[inside]

    def start(self, line: int) -> int:
        """Past the last line comes the end of the text."""
        if line >= self.count:
            return len(self._text)
        place = bisect_right(self._firsts, line) - 1
        return self._offsets[place] + self._starts(place)[line - self._firsts[place]]

    def edited(self, start: int, end: int, text: bytes) -> "Lines":
        """The lines of a text that differs from this one only between those two offsets."""
        first, last = (bisect_right(self._offsets, offset) - 1 for offset in (start, end))
        stop = self._offsets[last] + self._blocks[last].size + len(text) - len(self._text)
        return Lines(text, self._blocks[:first] + _cut(text, self._offsets[first], stop) + self._blocks[last + 1 :])
