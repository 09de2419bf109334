"""The passes of an IR log, and which of them left the IR as it was."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.syntax.logs import Header, content, headers
from mlirvec.syntax.outline import PLACEHOLDER, with_line_feeds
from mlirvec.syntax.source import Span

_ALIAS = re.compile(rb"[#!][\w$]++(?![.<])")
_ALIAS_DEFINITION = re.compile(rb"^([#!][\w$]+) = ([^\r\n]*)", re.MULTILINE)
_ROOT = re.compile(rb"\s*([^{(\n]*)")
_LONGEST_ALIAS = 1 << 12


@dataclass(frozen=True, slots=True)
class Pass:
    title: str
    header: Span
    span: Span
    """From the header to the end of the dump."""
    changed_nothing: bool
    """Whether the dump is known to be the same as the last version of all that it holds."""


def parts_of(chunk: Chunk) -> tuple[bytes, dict[str, bytes]]:
    """Gives what stands around the functions, and each of them, without the differences that come from printing.

    A function that is printed alone has no indent, and its aliases are written out.
    """
    aliases: dict[bytes, bytes] = {}

    def plain(text: bytes) -> bytes:
        text = _ALIAS.sub(lambda name: aliases.get(name[0], name[0]), text) if aliases else text
        return b"\n".join(filter(None, map(bytes.strip, text.splitlines())))

    def defined(definition: re.Match[bytes]) -> bytes:
        if len(meaning := plain(definition[2])) > _LONGEST_ALIAS:
            return definition[0]
        aliases[definition[1]] = meaning
        return b""

    around = plain(_ALIAS_DEFINITION.sub(defined, chunk.skeleton.piece.text))
    functions: dict[str, bytes] = {}
    for reading in chunk.functions:
        functions[reading.name or ""] = functions.get(reading.name or "", b"") + plain(reading.text)
    return (b"" if around == PLACEHOLDER else around + " ".join(["", *functions]).encode()), functions


def _headers(program: Program, text: bytes) -> Iterator[tuple[Header, Span, Chunk]]:
    for before, chunk in pairwise(program.chunks):
        for header in headers(text, before.span[1], chunk.span[0]):
            end = chunk.span[1]
            while text[end - 1 : end].isspace():
                end -= 1
            yield header, (header.span[0], end), chunk


def _log_text(program: Program) -> bytes:
    is_log = any(chunk.outline.is_log is not None for chunk in program.chunks)
    return with_line_feeds(program.source.text) if is_log else b""


def dump_spans(program: Program) -> list[Span]:
    return [span for _, span, _ in _headers(program, _log_text(program))]


def passes(program: Program) -> Iterator[Pass]:
    """Yields a pass for each dump. A file that is no log has none."""
    last_functions: dict[str, bytes] = {}
    # What stood around the functions, by the op that was printed.
    last_around: dict[bytes, bytes] = {}
    text = _log_text(program)
    for header, span, chunk in _headers(program, text):
        around, functions = parts_of(chunk)
        is_same = bool(around or functions) and functions.items() <= last_functions.items()
        last_functions |= functions
        if (root := _ROOT.match(around)) and around and last_around.get(root[1]) != around:
            # The others may hold this op, or be held by it, so they are out of date.
            is_same, last_around = False, {root[1]: around}
        title = "Before " * (not header.is_after) + (header.name or "").rpartition("::")[2] or "a pass"
        title += " Failed" * header.has_failed + "".join(f" @{name}" for name in functions if name and not around)
        is_cut_off = not chunk.outline.is_balanced and content(text, chunk.span, is_log=True).is_cut_off
        is_same &= header.is_after and not header.has_failed and not is_cut_off
        yield Pass(title + " (cut off)" * is_cut_off, (span[0], min(chunk.span[0], span[1])), span, is_same)
