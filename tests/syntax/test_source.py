"""The index of a text's lines."""

import random
import re

from mlirvec.syntax import lines
from mlirvec.syntax.source import Source


def test_lines_after_edits(monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 4)
    generator, source = random.Random(0), Source(b"")
    for _ in range(500):
        start = generator.randint(0, len(source.text))
        end = min(start + generator.choice([0, 1, 3, 12]), len(source.text))
        before, source = (
            source,
            source.replaced((start, end), bytes(generator.choices(b"ab\r\n\n", k=generator.randrange(10)))),
        )
        starts = [0, *(match.end() for match in re.finditer(rb"\r\n?|\n", source.text))]
        assert [source.offset(line, 0) for line in range(source.line_count)] == starts
        assert [source.line_of(start) for start in starts] == list(range(len(starts)))
        for earlier in (before, Source(before.text)):
            (first, last), old = source.difference_from(earlier), earlier.text
            assert source.text.startswith(old[:first]) and source.text[first:].endswith(old[last:])
            assert last - first <= end - start
