"""Cuts a file into the pieces that are parsed on their own: chunks, and in each its functions and their skeleton."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mlirvec.syntax.boundaries import Damage, damage_of, function_spans, keeps_its_braces, kind_of
from mlirvec.syntax.logs import content, headers, only_ir, only_ir_before
from mlirvec.syntax.patterns import COMMENT
from mlirvec.syntax.run_lines import has_directives, is_never_split
from mlirvec.syntax.source import Span, changed_lines, difference

PLACEHOLDER = b'"_"():()->()'
"""What stands for functions in the skeleton."""

_SPLIT = re.compile(rb"^(?:[ \t]+// -----[ \t\r]*$|// -----(?!-).*)", re.MULTILINE)
_DASHES = re.compile(rb"// -----")
_MODULE = re.compile(rb'^(?:module|"?builtin\.module)\b', re.MULTILINE)
_TRIVIA = re.compile(rb"(?:\s++|%b)*+" % COMMENT)
_LINE_END = re.compile(rb"[ \t\r]*\n")


@dataclass(frozen=True, slots=True)
class Piece:
    """A text to parse, made of stretches of the file."""

    text: bytes
    base: int
    starts: Sequence[int] = (0,)
    """Where each stretch starts in `text`."""
    file_starts: Sequence[int] = (0,)
    """Where each stretch starts in the file, counted from `base`."""

    def to_file(self, offset: int) -> int:
        stretch = bisect_right(self.starts, offset) - 1
        return self.base + self.file_starts[stretch] + min(offset, len(self.text)) - self.starts[stretch]

    def from_file(self, offset: int) -> int:
        stretch = max(bisect_right(self.file_starts, offset - self.base) - 1, 0)
        return self.starts[stretch] + offset - self.base - self.file_starts[stretch]


@dataclass(frozen=True, slots=True)
class Outline:
    """Where the functions of one chunk lie. The lists have an entry for each function with a body."""

    skeleton: Piece
    """The chunk without those functions: modules, aliases, globals and declarations."""
    size: int
    starts: list[int]
    """Where each function starts, counted from the start of the chunk."""
    kinds: list[str]
    """The name of its op."""
    anchors: list[int]
    """Where its placeholder is in the skeleton. Functions that follow each other share one."""
    is_balanced: bool
    damage: Damage | None = None
    """Only if the layout gives these functions, each from its own text, and all other braces have partners."""
    is_excerpt: bool = False
    """Whether a pass printed the chunk without its module, so that it may use what it does not define."""
    is_log: bool | None = None
    """Whether the file has several dumps. None if the chunk is no dump, nor what stands before the first."""

    @property
    def span(self) -> Span:
        return self.skeleton.base, self.skeleton.base + self.size

    def function_span(self, number: int) -> Span:
        """The span of a function. After an edit it may end in white space."""
        base = self.skeleton.base
        return base + self.starts[number], base + self.skeleton.file_starts[number + 1]

    def moved(self, distance: int) -> "Outline":
        return replace(self, skeleton=replace(self.skeleton, base=self.skeleton.base + distance))

    def _gap(self, number: int) -> bytes:
        """What stands before a function, or after the last."""
        start, end = self.skeleton.starts[number], self.starts[number] if number < len(self.starts) else self.size
        return self.skeleton.text[start : start + end - self.skeleton.file_starts[number]]

    def ends_line(self, number: int) -> bool:
        at, is_last = self.skeleton.starts[number + 1], number + 1 == len(self.starts)
        return bool(_LINE_END.match(self.skeleton.text, at)) or (is_last and at == len(self.skeleton.text))

    def _own_damage(self, number: int, text: bytes) -> Damage | None:
        """Finds damage in the text of one function, with its indent and all up to the next."""
        indent, has_next = self._gap(number).rpartition(b"\n")[2], number + 1 < len(self.starts)
        around = indent + text + self._gap(number + 1)
        span = len(indent), len(indent) + len(text.rstrip())
        return damage_of(number, around + b"func.func" * has_next, span, len(around))

    def _damage_in(self, file: bytes) -> Damage | None:
        """Finds the chunk's damage. That of a balanced chunk is first needed when a brace loses its partner."""
        if self.damage is not None or not self.is_balanced:
            return self.damage
        spans, damage = function_spans(with_line_feeds(file[slice(*self.span)]), by_indent=True)
        return damage if not damage and [start for start, _ in spans] == self.starts else None

    def _meets_other_output(self, number: int, text: bytes, file: bytes) -> bool:
        """Whether the dump has any, before or after the edit. Where it starts depends on the text of the functions."""
        (start, end), (first, last) = self.span, self.function_span(number)
        versions = (
            b"\n" + with_line_feeds(file[start:first] + each + file[last:end]) for each in (file[first:last], text)
        )
        return any(content(each, (0, len(each)), bool(self.is_log)).span != (0, len(each)) for each in versions)

    def edited(self, number: int, text: bytes, file: bytes) -> "Outline | None":
        """With another text in the span of one function. None if the rest might be cut otherwise than in `file`."""
        start, end = self.function_span(number)
        old = with_line_feeds(file[start:end])
        was, now = changed_lines(old, text, difference(old, text))
        # Directives have a say in where the file is split.
        if kind_of(text) != self.kinds[number] or any(map(_may_split, (old[slice(*was)], text[slice(*now)]))):
            return None
        if self.is_log is not None and self._meets_other_output(number, text, file):
            return None
        is_inside = was[1] < len(old.rstrip()) and keeps_its_braces(old, text, was, now)
        if self.is_balanced and (is_inside or is_one_function(text.rstrip())):
            damage = self.damage if self.damage is None or self._own_damage(number, text) == {} else None
        elif (own := self._own_damage(number, text)) is None or (before := self._damage_in(file)) is None:
            return None
        else:
            damage = {each: surplus for each, surplus in before.items() if each != number} | own
            # A brace that is missing here and one that is spare there would be partners.
            if damage and not sum(damage.values()):
                return None
        growth = len(text) - (end - start)

        def shifted(offsets: Sequence[int]) -> list[int]:
            return [*offsets[: number + 1], *[offset + growth for offset in offsets[number + 1 :]]]

        skeleton = replace(self.skeleton, file_starts=shifted(self.skeleton.file_starts))
        size, starts = self.size + growth, shifted(self.starts)
        return replace(self, skeleton=skeleton, size=size, starts=starts, is_balanced=not damage, damage=damage)


def with_line_feeds(text: bytes) -> bytes:
    """Neither tree-sitter nor `re` ends a line at a lone CR, and some editors send a byte order mark. Offsets stay."""
    if text.startswith(codecs.BOM_UTF8):
        text = text.replace(codecs.BOM_UTF8, b"   ", 1)
    return re.sub(rb"\r(?!\n)", b"\n", text) if b"\r" in text else text


def _splits(text: bytes) -> Iterator[re.Match[bytes]]:
    position = 0
    while dashes := _DASHES.search(text, position):
        if marker := _SPLIT.match(text, text.rfind(b"\n", 0, dashes.start()) + 1):
            yield marker
        position = text.find(b"\n", dashes.end()) + 1 or len(text)


def _may_split(text: bytes) -> bool:
    return any(_splits(text)) or any(headers(text)) or has_directives(text)


def _ir_of(text: bytes, span: Span, is_log: bool | None) -> bytes:
    if is_log is None:
        return text[slice(*span)]
    return only_ir(text, span, is_log) if span[0] else only_ir_before(text[: span[1]], is_log)


def outline(text: bytes) -> Iterator[Outline]:
    """The text has no lone CR."""
    dumps = dict(header.span for header in headers(text))
    splits = dict(marker.span() for marker in _splits(text))
    markers = sorted((dumps if splits and is_never_split(text) else splits | dumps).items())
    starts, ends = [0, *(end for _, end in markers)], [*(start for start, _ in markers), len(text)]
    for start, end, is_dump in zip(starts, ends, [False, *(start in dumps for start, _ in markers)], strict=True):
        is_log = len(dumps) > 1 if is_dump or (not start and end in dumps) else None
        chunk = _chunk(_ir_of(text, (start, end), is_log), start)
        is_excerpt = is_dump and not _MODULE.search(chunk.skeleton.text)
        yield chunk if is_log is None else replace(chunk, is_excerpt=is_excerpt, is_log=is_log)


def with_plain_functions(text: bytes, chunk: Outline) -> Outline:
    """The outline of the plain functions, with all other kinds left in the skeleton."""
    plain = _chunk(_ir_of(text, chunk.span, chunk.is_log), chunk.span[0], only_plain=True)
    return replace(plain, is_excerpt=chunk.is_excerpt, is_log=chunk.is_log)


def is_one_function(text: bytes) -> bool:
    """Whether the outline of any file takes this for just one function."""
    is_split = any(_splits(text)) or any(headers(text))
    return not is_split and function_spans(text, by_indent=False) == ([(0, len(text))], {})


def _chunk(text: bytes, base: int, only_plain: bool = False) -> Outline:
    spans, damage = function_spans(text, False, only_plain)
    if not (balanced := damage is not None):
        spans, damage = function_spans(text, True, only_plain)
    skeleton = bytearray()
    stretches, ends, anchors = [0], [0], list[int]()
    for start, end in spans:
        gap = text[ends[-1] : start]
        skeleton += gap
        if anchors and _TRIVIA.fullmatch(gap):
            anchors.append(anchors[-1])
        else:
            anchors.append(len(skeleton))
            skeleton += PLACEHOLDER
        stretches.append(len(skeleton))
        ends.append(end)
    skeleton += text[ends[-1] :]
    starts = [start for start, _ in spans]
    kinds = [kind_of(text, start) for start in starts]
    piece = Piece(bytes(skeleton), base, stretches, ends)
    return Outline(piece, len(text), starts, kinds, anchors, balanced, None if balanced or only_plain else damage)
