"""Warns of FileCheck variables that are never defined, and of directives that FileCheck would pass over."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from operator import attrgetter

from mlirvec.base.wording import did_you_mean, nearest
from mlirvec.ide.lit.directives import PREFIX_OPTION, SUFFIXES, Script, mentions_in, read_script
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.syntax.source import Source, changed_lines

_FIRST_WORD = re.compile(rb"//[ \t]*+([A-Z][A-Za-z0-9_-]*+)(\{LITERAL\})?([ \t]*:|;)?")
_COUNT = re.compile(r"COUNT[-_]?(\d+)")
_LANDMARK = re.compile(rb"//|[A-Z][\w{}-]{0,80}:")
_OF_A_COMMAND = re.compile(rb"RUN:|DEFINE:|-check-prefix")
_SHORTEST_GUESSED_PREFIX = 5
_MOST_GUESSES = 20
_LONGEST_EDIT = 4000


def _undefined(script: Script) -> Iterator[Diagnostic]:
    mentions = [mention for directive in script.directives for mention in directive.mentions]
    defined = {each.name for each in mentions if each.is_definition}.union(*(run.given for run in script.runs))
    for number, use in enumerate(each for each in mentions if each.name not in defined):
        guess = nearest(use.name, sorted(defined)) if number < _MOST_GUESSES else None
        message = f"no directive defines the FileCheck variable {use.name}{did_you_mean(guess)}"
        yield Diagnostic("undefined-check-variable", message, use.span, "warning", suggestion=guess)


def _is_slip(typed: str, meant: str) -> bool:
    """Tells whether one letter is lost, doubled, wrong, or swapped with the next.

    Other additions, and digits, are how people switch a directive off or name another prefix.
    """
    at = next((n for n, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant)))
    rest, wanted = typed[at:], meant[at:]
    if not (rest[:1] + wanted[:1]).isalpha():
        return False
    is_doubled = at > 0 and rest == meant[at - 1] + wanted
    slips = (wanted[1:], rest[:1] + wanted[1:], wanted[1:2] + wanted[:1] + wanted[2:])
    return is_doubled or (bool(wanted) and rest in slips)


def _suffix_meant(typed: str) -> str | None:
    if counted := _COUNT.fullmatch(typed):
        return f"COUNT-{counted[1]}"
    return next((each for each in SUFFIXES if typed.upper() == each or _is_slip(typed, each)), None)


def _split(word: str) -> tuple[str, str]:
    """Gives the prefix, and the suffix with its dash."""
    found = re.fullmatch(rf"(.*?)(-(?:{'|'.join(SUFFIXES)}|COUNT-\d+))?", word)
    assert found
    return found[1], found[2] or ""


def _meant(word: str, prefixes: list[str]) -> str | None:
    """Gives the directive that a word, which is none, was meant to be."""
    for prefix in prefixes:
        if word.startswith(prefix) and (suffix := _suffix_meant(word[len(prefix) :].lstrip("-_"))):
            return f"{prefix}-{suffix}"
    head, tail = _split(word)
    # Prefixes such as CHECK-A and CHECK-B differ on purpose, so only the first word may have the slip.
    first, dash, others = head.partition("-")
    for prefix in prefixes:
        own, _, rest = prefix.partition("-")
        if len(own) >= _SHORTEST_GUESSED_PREFIX and rest == others and _is_slip(first, own):
            return own + dash + rest + tail
    return None


def _misspelt(text: bytes, script: Script) -> Iterator[Diagnostic]:
    prefixes = sorted(script.prefixes, key=lambda prefix: (-len(prefix), prefix))
    # A command that is switched off may still name its prefixes.
    named = {each for listed in PREFIX_OPTION.findall(text.decode(errors="replace")) for each in listed.split(",")}

    @cache
    def correction(word: str, mark: bytes | None) -> str | None:
        head, tail = _split(word)
        if word in prefixes or head in prefixes:
            # A bare prefix without a colon may start a sentence.
            return word if mark != b":" and (mark or (tail and word not in prefixes)) else None
        return _meant(word, prefixes) if mark == b":" and not {word, head} & named else None

    for match in _FIRST_WORD.finditer(text):
        if meant := correction(match[1].decode(), match[3]):
            line_start = max(text.rfind(end, max(match.start() - 200, 0), match.start()) for end in (b"\n", b"\r")) + 1
            # A comment in a comment is switched off.
            if b"//" not in text[max(line_start, match.start() - 200) : match.start()]:
                span, suggestion = (match.start(1), match.end()), f"{meant}{(match[2] or b'').decode()}:"
                message = f"FileCheck does not take '{text[slice(*span)].decode()}' for a directive"
                message += did_you_mean(f"'{suggestion}'")
                yield Diagnostic("misspelt-directive", message, span, "warning", suggestion=suggestion)


def _gist(lines: bytes) -> object:
    """Gives all that the warnings about other lines, or the lack of any on these, depend on."""
    if _OF_A_COMMAND.search(lines):
        return lines
    variables = [
        (each.name, each.is_definition) for line in lines.splitlines() for each in mentions_in(line, 0, len(line))
    ]
    return _FIRST_WORD.findall(lines), _LANDMARK.findall(lines), variables


def lit_warnings(source: Source, earlier: tuple[Source, list[Diagnostic]] | None = None) -> list[Diagnostic]:
    """Checks the directives. An edit that changes no keyword or variable only moves the `earlier` warnings."""
    text = source.text
    if earlier:
        old, found = earlier[0].text, earlier[1]
        (first, last), now = changed_lines(old, text, source.difference_from(earlier[0]))
        growth = len(text) - len(old)
        is_clear = last - first < _LONGEST_EDIT and not any(first <= each.span[0] < last for each in found)
        if is_clear and growth < _LONGEST_EDIT and _gist(old[first:last]) == _gist(text[slice(*now)]):
            return [
                replace(each, span=(each.span[0] + growth, each.span[1] + growth)) if each.span[0] >= last else each
                for each in found
            ]
    if not (script := read_script(text)).runs:
        return []
    return sorted([*_undefined(script), *_misspelt(text, script)], key=attrgetter("span"))
