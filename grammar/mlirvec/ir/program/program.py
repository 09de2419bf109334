"""A whole file, read and checked."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from operator import attrgetter

from mlirvec.base.wording import count
from mlirvec.ir.diagnostics import REFERENCE_VERSION, Diagnostic
from mlirvec.ir.program.chunks import Chunk, PlacedUnit
from mlirvec.ir.program.expectations import expected_error_lines, may_expect_errors
from mlirvec.ir.program.holders import modules_of
from mlirvec.ir.program.units import PLAIN_MODULE, Dialects, Reading
from mlirvec.ir.reading.types import Aliases
from mlirvec.syntax.boundaries import plain_name
from mlirvec.syntax.outline import Outline, is_one_function, outline, with_line_feeds, with_plain_functions
from mlirvec.syntax.source import Source, Span

_SMALL_FILE = 1 << 18
"""Below these bytes a file keeps all its IR, so that nothing is read twice."""


def _with_one_note(found: list[Diagnostic]) -> list[Diagnostic]:
    """A file that a newer MLIR printed has its spellings on most lines, so the first note stands for all."""
    notes = [each for each in found if each.code == "newer-mlir" and each.severity == "info"]
    if len(notes) < 2:
        return found
    first = replace(notes[0], message=f"{notes[0].message}, like {count(len(notes) - 1, 'later place')} in this file")
    later = set(map(id, notes[1:]))
    return [first if each is notes[0] else each for each in found if id(each) not in later]


class Program:
    """Immutable, but lazy. What `previous` has read of the same text under the same aliases is not read again."""

    def __init__(self, source: Source, dialects: Dialects, previous: "Program | None" = None) -> None:
        self.source = source
        self._dialects = dialects
        self._may_expect_errors: bool = bool(previous and previous._may_expect_errors)
        """Kept across edits, since a search of a large file takes a tenth of an edit's time."""
        self.chunks: list[Chunk] = (previous and self._edited(previous)) or self._outlined(previous)
        self._unread = chain.from_iterable(map(Chunk.unread, self.chunks))

    def _function(self, text: bytes, aliases: Aliases, module: str, is_balanced: bool) -> Reading:
        reading = Reading(text, self._dialects, aliases, module, plain_name(text))
        if not is_balanced and not is_one_function(text):
            reading.doubt_name()
        return reading

    def _edited(self, previous: "Program") -> list[Chunk] | None:
        """The chunks after an edit, if all that has changed lies inside one function, which is still one."""
        old, new = previous.source.text, self.source.text
        if old == new:
            return previous.chunks
        (start, end), growth = self.source.difference_from(previous.source), len(new) - len(old)
        place = previous._chunk_at(start - 1)
        chunk = previous.chunks[place]
        if (number := bisect_left(chunk.outline.starts, start - chunk.span[0]) - 1) < 0:
            return None
        first, last = chunk.outline.function_span(number)
        # An edit of the white space at its end looks like one further on.
        if last + growth <= first or not new.startswith(memoryview(old)[last:end], last + growth):
            return None
        # A quote or a comment on the last line could reach past the function's end.
        if old.find(b"\n", end, first + len(chunk.functions[number].text)) < 0 and not chunk.outline.ends_line(number):
            return None
        text = with_line_feeds(new[first : last + growth])
        if (edited := chunk.outline.edited(number, text, old)) is None:
            return None
        self._may_expect_errors |= may_expect_errors(text)
        aliases, earlier = chunk.skeleton.unit.aliases, chunk.functions[number]
        reading = self._function(text.rstrip(), aliases, earlier.module, edited.is_balanced)
        later = (each.moved(growth) for each in previous.chunks[place + 1 :])
        return [*previous.chunks[:place], chunk.with_function(edited, number, reading), *later]

    def _outlined(self, previous: "Program | None") -> list[Chunk]:
        spare: dict[tuple[bytes, bytes | bool, str], list[Reading]] = {}
        for chunk in reversed(previous.chunks) if previous else ():
            context = chunk.skeleton.unit.aliases.context
            key = (chunk.skeleton.piece.text, chunk.outline.is_excerpt, PLAIN_MODULE)
            spare.setdefault(key, []).append(chunk.skeleton.reading)
            for reading in reversed(chunk.functions):
                spare.setdefault((reading.text, context, reading.module), []).append(reading)

        def take(text: bytes, context: bytes | bool, module: str = PLAIN_MODULE) -> Reading | None:
            # Equal texts get a reading each, so that an op has one place in the file.
            return same.pop() if spare and (same := spare.get((text, context, module))) else None

        def with_skeleton(found: Outline) -> tuple[Outline, Reading, list[str]]:
            text, is_excerpt = found.skeleton.text, found.is_excerpt
            skeleton = take(text, is_excerpt) or Reading(text, self._dialects, None, is_excerpt=is_excerpt)
            if (modules := modules_of(found, skeleton.unit.root, self._dialects.rows)) is None:
                return with_skeleton(with_plain_functions(whole, found))
            return found, skeleton, modules

        whole, chunks = with_line_feeds(self.source.text), []
        self._may_expect_errors = may_expect_errors(whole)
        for each, skeleton, modules in map(with_skeleton, outline(whole)):
            aliases, context, functions = skeleton.unit.aliases, skeleton.unit.aliases.context, []
            for number, module in enumerate(modules):
                text = whole[slice(*each.function_span(number))]
                if (function := take(text, context, module)) is None:
                    function = self._function(text, aliases, module, each.is_balanced)
                functions.append(function)
            chunks.append(Chunk(each, skeleton, functions, keeps_all=len(whole) < _SMALL_FILE))
        if previous and len(whole) >= _SMALL_FILE:
            for chunk, earlier in zip(chunks, previous.chunks, strict=False):
                chunk.follow(earlier)
        return chunks

    def within(self, source: Source, start: int) -> "Program":
        """The same program, as the part of a longer text that begins at that offset."""
        moved = object.__new__(Program)
        vars(moved).update(vars(self), source=source, chunks=[chunk.moved(start) for chunk in self.chunks])
        return moved

    def _chunk_at(self, offset: int) -> int:
        return min(bisect_right(self.chunks, offset, key=lambda chunk: chunk.span[1]), len(self.chunks) - 1)

    def chunks_in(self, view: Span) -> list[Chunk]:
        return self.chunks[self._chunk_at(view[0] - 1) : self._chunk_at(view[1]) + 1]

    def units(self, view: Span | None = None) -> Iterator[tuple[Chunk, PlacedUnit]]:
        """All, or those that touch the view."""
        chunks = self.chunks_in(view) if view else self.chunks
        return ((chunk, placed) for chunk in chunks for placed in chunk.units(view))

    def unit_at(self, offset: int) -> tuple[Chunk, PlacedUnit]:
        chunk = self.chunks[self._chunk_at(offset)]
        number = chunk.number_at(offset)
        return chunk, chunk.skeleton if number is None else chunk.function(number)

    def read_on(self, seconds: float) -> bool:
        """Reads for about that long what `diagnostics` will need. Gives whether any may be left. For one thread."""
        end = time.monotonic() + seconds
        return any(placed.digest and time.monotonic() > end for placed in self._unread)

    def diagnostics(self, version: int | None = None) -> list[Diagnostic]:
        """In the order of the text. `version` is the user's MLIR release; None is 22 or any later one."""
        lines, anywhere = expected_error_lines(self.source) if self._may_expect_errors else (set(), [])
        found = []
        for chunk in self.chunks:
            expects_any = any(chunk.span[0] <= offset < chunk.span[1] for offset in anywhere)
            for diagnostic in chunk.diagnostics():
                if diagnostic.removed_in and version and version < diagnostic.removed_in:
                    continue
                if diagnostic.code == "newer-mlir" and version:
                    if version > REFERENCE_VERSION:
                        continue
                    diagnostic = replace(diagnostic, severity="error")
                if diagnostic.severity == "error" and (expects_any or self._is_on(diagnostic, lines)):
                    diagnostic = replace(diagnostic, severity="hint")
                found.append(diagnostic)
        return _with_one_note(sorted(found, key=attrgetter("span")))

    def _is_on(self, diagnostic: Diagnostic, lines: set[int]) -> bool:
        offsets = [diagnostic.span[0], diagnostic.op_start]
        if diagnostic.code == "yield-mismatch":
            # MLIR blames the terminator for some ops, and the op around it for others.
            offsets += [note.span[0] for note in diagnostic.notes if note.span]
        return any(self.source.line_of(offset) in lines for offset in offsets if lines and offset is not None)
