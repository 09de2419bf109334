"""How an op is written, and how far a half-typed one has come.

In a template, `` `label|example` `` is a place to fill in. More than one example are all the choices, a label that ends
in `...` takes a list, and `~` stands on both sides of what may be left out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from mlirvec.dialects import ROWS
from mlirvec.ide.completion.op_syntax import SYNTAX
from mlirvec.ir.schema.rows import Row
from mlirvec.syntax.patterns import COMMENT, RESULTS, STATEMENT, STRING
from mlirvec.syntax.source import Source

_PIECE = re.compile(r"`(?P<label>[^`|]*)\|(?P<examples>[^`]*)`|(?P<toggle>~)|\s+|->|\w+|.")
_START = re.compile(
    rb"%b|%b|(?:^|(?<=[{\r]))[ \t]*(?:%b\s*)?(?=[^%%\s])(?P<op>(?=%b)[\w$.]*)" % (COMMENT, STRING, RESULTS, STATEMENT),
    re.MULTILINE,
)
_TOKEN = re.compile(r'//[^\r\n]*|"(?:[^"\\\n]|\\.)*"?|->|[%@#!^]?[\w$.]+(?:#\d+)?|\S')
_CLOSERS = {"<": ">", "{": "}", "[": "]", "(": ")"}
_LOOK_BACK = 2000


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    """The piece as it is written, or the label of a place."""
    examples: tuple[str, ...] = ()
    """What may be written in a place. A literal piece has none."""
    is_optional: bool = False

    @property
    def group(self) -> str:
        """The name of the operand or result whose value or type goes here."""
        return self.text.removesuffix("...").removeprefix("type(").removesuffix(")").removeprefix("%")

    @property
    def is_type(self) -> bool:
        return self.text.startswith("type(")


@cache
def template_of(name: str) -> tuple[Piece, ...]:
    """Gives the pieces that follow the op's name."""
    pieces, is_optional = [], False
    for match in _PIECE.finditer(SYNTAX[name][0] if name in SYNTAX else ""):
        if match["toggle"]:
            is_optional = not is_optional
        elif match["label"]:
            pieces.append(Piece(match["label"], tuple(dict.fromkeys(match["examples"].split("|"))), is_optional))
        else:
            pieces.append(Piece(match[0], (), is_optional))
    return tuple(pieces)


def escaped(text: str) -> str:
    return re.sub(r"[$}\\]", r"\\\g<0>", text)


@cache
def snippet_of(name: str) -> str:
    """Gives the op's shortest form, in the snippet notation that editors share."""

    def filled(piece: Piece, number: int) -> str:
        first, *others = map(escaped, piece.examples)
        if not first:
            return f"\n\t${number}\n"
        return f"${{{number}|{','.join([first, *others])}|}}" if others else f"${{{number}:{first}}}"

    pieces = [piece for piece in template_of(name) if not piece.is_optional]
    numbers = iter(range(1, len(pieces) + 1))
    return name + "".join(filled(piece, next(numbers)) if piece.examples else piece.text for piece in pieces)


@dataclass(frozen=True, slots=True)
class Draft:
    """A half-typed op, held against its template."""

    row: Row
    start: int
    """The offset of the op's name in the file."""
    typed: str
    """The text from the op's name to the cursor."""
    place: int | None
    """The piece of the template that the cursor is in, or comes to next."""
    entries: dict[int, list[str]]
    """What has been typed in each place."""
    open_group: str
    """From its opening bracket, the attribute or type that the cursor is in, if the template does not spell it out."""

    @property
    def piece(self) -> Piece | None:
        return None if self.place is None else template_of(self.row.name)[self.place]


def _skip_group(opener: str, tokens: Iterator[re.Match[str]]) -> bool:
    """Skips to the bracket that closes the group, and tells whether there is one."""
    depth = 1
    for token in tokens:
        depth += (token[0] == opener) - (token[0] == _CLOSERS[opener])
        if depth == 0:
            return True
    return False


def _next_literal(pieces: tuple[Piece, ...], at: int, token: str, is_near: bool) -> int | None:
    """Finds the next piece that is this token. With `is_near`, only optional pieces and places may lie between."""
    for number in range(at, len(pieces)):
        piece = pieces[number]
        if not piece.examples and piece.text == token:
            return number
        if is_near and not (piece.examples or piece.is_optional or piece.text.isspace()):
            break
    return None


def _align(row: Row, start: int, typed: str, rest: str) -> Draft | None:
    pieces, at, entries = template_of(row.name), 0, dict[int, list[str]]()
    tokens, previous = (token for token in _TOKEN.finditer(rest) if not token[0].startswith("//")), None

    def place() -> int | None:
        return next((number for number in range(at, len(pieces)) if pieces[number].examples), None)

    for token in tokens:
        here, text = place(), token[0]
        is_list = here is not None and here in entries and pieces[here].text.endswith("...")
        is_attached = previous is not None and previous.end() == token.start() and previous[0][-1].isalnum()
        found = None if text == "<" and is_attached else _next_literal(pieces, at, text, text in ",<{[(")
        previous = token
        is_dictionary = text == "{" and found is not None and pieces[found + 1].examples != ("",)
        if found is not None and not (text == "," and is_list) and not is_dictionary:
            at = found + 1
        elif text in _CLOSERS:
            if not _skip_group(text, tokens):
                return Draft(row, start, typed, here, entries, rest[token.start() :])
            # Keys come in any order, so a dictionary is taken whole.
            if is_dictionary:
                at = (_next_literal(pieces, at, "}", False) or at) + 1
            elif text != "{" and here is not None:
                entries.setdefault(here, [])
        elif text == "}":
            return None
        elif here is not None and text != ",":
            # Two places may have only a space between them.
            follows = here + 2 < len(pieces) and pieces[here + 1].text.isspace() and pieces[here + 2].examples
            if here in entries and follows and text.startswith("%"):
                at = here = here + 2
            entries.setdefault(here, []).append(text)
    here = place()
    if here is not None and pieces[here].examples == ("",) and at == here:
        return None
    is_done = here is None or all(p.is_optional or not p.examples for p in pieces[here + (here in entries) :])
    ends_line = previous is None or previous[0] not in (",", ":", "->")
    if is_done and ends_line and re.search(r"[\r\n]\s*[\w.]*$", rest):
        return None
    return Draft(row, start, typed, here, entries, "")


def draft_at(source: Source, offset: int) -> Draft | None:
    """Finds the op that is being typed. It goes by the text before the cursor, since that op is rarely whole."""
    first = source.offset(source.line_of(max(offset - _LOOK_BACK, 0)), 0)
    starts = [
        m for m in _START.finditer(source.text, max(first, offset - 2 * _LOOK_BACK), offset) if m["op"] is not None
    ]
    row = ROWS.get(starts[-1]["op"].decode()) if starts else None
    if row is None or row.name not in SYNTAX or starts[-1].end() == offset:
        return None
    start, end = starts[-1].span("op")
    typed = source.text[start:offset].decode(errors="replace")
    return _align(row, start, typed, typed[end - start :])
