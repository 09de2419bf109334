"""The FileCheck directives of a test file, and which of its commands reads which."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from mlirvec.syntax.run_lines import commands
from mlirvec.syntax.source import Span

SUFFIXES = ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY")
PREFIX_OPTION = re.compile(r"""-check-prefix(?:es)?(?:=|\s+)["']?([\w,-]+)""")

_FILE_CHECK = re.compile(r"\bFileCheck\b((?:[^|&;\"']|\"[^\"]*\"|'[^']*')*)")
_GIVEN = re.compile(r"""(?<!\S)["']?--?D\s*["']?(?:#(?:%[^,]*,)?)?(\$?\w+)=""")
_OWN_FILE = re.compile(r"""(?<!\S)(?<!-input-file )["']?%s["']?(?!\S)""")
_OPENER = re.compile(rb"\{\{|\[\[(?!\[)")
_BRACKET = re.compile(rb"\\.|[][]")
_STRING_VARIABLE = re.compile(rb"(\$?[A-Za-z_]\w*)(?:(:)|\Z)")
_NUMERIC_VARIABLE = re.compile(rb"%[^,]*,|@\w+|\d\w*|\w++\s*\(|(\$?[A-Za-z_]\w*)(\s*:)?")


@dataclass(frozen=True, slots=True)
class Run:
    """One call of FileCheck that takes its directives from this file."""

    prefixes: frozenset[str]
    given: frozenset[str]
    """The variables that the command defines with `-D`."""


@dataclass(frozen=True, slots=True)
class Mention:
    name: str
    span: Span
    is_definition: bool


@dataclass(frozen=True, slots=True)
class Directive:
    prefix: str
    suffix: str
    keyword: Span
    """From the prefix to the colon, which it includes."""
    end: int
    mentions: tuple[Mention, ...]
    """The variables in its pattern."""


@dataclass(frozen=True, slots=True)
class Script:
    runs: tuple[Run, ...] = ()
    directives: tuple[Directive, ...] = ()

    @property
    def prefixes(self) -> frozenset[str]:
        return frozenset(prefix for run in self.runs for prefix in run.prefixes)


def _runs(text: bytes) -> Iterator[Run]:
    for command in commands(text):
        for options in filter(_OWN_FILE.search, _FILE_CHECK.findall(command)):
            named = [prefix for listed in PREFIX_OPTION.findall(options) for prefix in listed.split(",") if prefix]
            yield Run(frozenset(named or ["CHECK"]), frozenset(_GIVEN.findall(options)))


def _block_end(text: bytes, start: int, end: int) -> int:
    """Finds the `]]` of a block, whose regular expression may have brackets of its own. Gives -1 without one."""
    depth = 0
    for bracket in _BRACKET.finditer(text, start, end):
        if depth == 0 and text.startswith(b"]]", bracket.start(), end):
            return bracket.start()
        depth += (bracket[0] == b"[") - (bracket[0] == b"]")
    return -1


def blocks(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Yields the `{{…}}` and `[[…]]` of a pattern, with their brackets."""
    while opener := _OPENER.search(text, start, end):
        last = text.find(b"}}", opener.end(), end) if opener[0] == b"{{" else _block_end(text, opener.end(), end)
        if last < 0:
            return
        start = last + 2
        yield opener.start(), start


def mentions_in(text: bytes, start: int, end: int) -> Iterator[Mention]:
    for first, last in blocks(text, start, end):
        found: list[re.Match[bytes] | None] = []
        if text.startswith(b"[[#", first):
            found += _NUMERIC_VARIABLE.finditer(text, first + 3, last - 2)
        elif text.startswith(b"[[", first):
            found.append(_STRING_VARIABLE.match(text, first + 2, last - 2))
        yield from (Mention(each[1].decode(), each.span(1), bool(each[2])) for each in found if each and each[1])


@lru_cache(maxsize=1)
def _script_of(text: bytes) -> Script:
    """Reads the directives that some command of the file looks for. A file that never calls FileCheck has none."""
    if not (runs := tuple(dict.fromkeys(_runs(text)))):
        return Script()
    prefixes = "|".join(sorted(Script(runs).prefixes, key=len, reverse=True))
    # Only the first directive of a line counts, and `COM:` and `RUN:` make a comment of the rest.
    pattern = (
        rf"(?<![\w-])(?:(?P<prefix>{prefixes})(?:-(?P<suffix>{'|'.join(SUFFIXES)}|COUNT-\d+))?"
        r"(?P<literal>\{ *LITERAL *\})?|COM|RUN):(?P<pattern>[^\r\n]*)"
    )
    found = []
    for match in re.finditer(pattern.encode(), text):
        if match["prefix"]:
            start, end = match.span("pattern")
            mentions = () if match["literal"] else tuple(mentions_in(text, start, end))
            prefix, suffix = match["prefix"].decode(), (match["suffix"] or b"").decode()
            found.append(Directive(prefix, suffix, (match.start(), start), end, mentions))
    return Script(runs, tuple(found))


def read_script(text: bytes) -> Script:
    """Gives the file's script. A text that is no test is not kept, nor hashed."""
    return _script_of(text) if b"FileCheck" in text else Script()
