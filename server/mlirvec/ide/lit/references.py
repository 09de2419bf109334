"""Which mentions in a test's directives are one FileCheck variable, and which name a symbol of the code."""

import re
from collections.abc import Iterator

from mlirvec.ide.lit.directives import Mention, Script, blocks, read_script
from mlirvec.syntax.source import Span

_WORD = re.compile(rb"@?[A-Za-z_][\w$.]*")
_NEXT_DEFINED = re.compile(rb"(?:\s|//[^\r\n]*)*+[\w. ]*@([\w$.]+)")
_ENTRY = (
    rb"\b(?:RUN|DEFINE|REDEFINE):[^\r\n]*?(?:\s--?e[ =]|entry-(?:point|function)=|%%\{entry\w*\} *=)"
    rb""" *["']?(%b)(?![\w$.])"""
)


def _links(script: Script) -> Iterator[tuple[Mention, Mention]]:
    """Yields each use with the definition that it has in some run, which is the last before it."""
    for run in script.runs:
        latest: dict[str, Mention] = {}
        # A negative directive is matched after the one that follows it.
        waiting: list[Mention] = []
        for directive in (each for each in script.directives if each.prefix in run.prefixes):
            if directive.suffix == "NOT":
                waiting += directive.mentions
                continue
            for mention in [*directive.mentions, *waiting]:
                if mention.is_definition:
                    latest[mention.name] = mention
                elif mention.name in latest:
                    yield mention, latest[mention.name]
            waiting = []
        yield from ((each, latest[each.name]) for each in waiting if each.name in latest)


def variables(script: Script) -> list[list[Mention]]:
    """Groups the mentions, in the order of the text. A use that two runs share joins its definitions in both."""
    groups = {mention: [mention] for directive in script.directives for mention in directive.mentions}
    for use, definition in _links(script):
        small, large = sorted((groups[use], groups[definition]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    return [sorted(group, key=lambda each: each.span) for group in {id(g): g for g in groups.values()}.values()]


def variable_at(text: bytes, offset: int) -> tuple[Mention, list[Mention]] | None:
    """Gives the mention at the offset, and all of the same variable."""
    script = read_script(text)
    mentions = (
        mention for each in script.directives if each.keyword[0] < offset < each.end for mention in each.mentions
    )
    here = next((each for each in mentions if each.span[0] <= offset < each.span[1]), None)
    return (here, next(group for group in variables(script) if here in group)) if here else None


def symbol_mentions(text: bytes, name: bytes, within: Span, own: Span) -> list[Span]:
    """Gives the places, without the `@`, where directives and commands name a symbol.

    `own` holds the definition and the comments above it. A label there may give only the start of the name.
    """
    found = []
    for directive in read_script(text).directives:
        start, end = directive.keyword[1], directive.end
        if not within[0] <= start < within[1]:
            continue
        is_label, is_own = directive.suffix == "LABEL", own[0] <= start < own[1]
        following = _NEXT_DEFINED.match(text, end) if is_label and not is_own else None
        if following and following[1] != name and following[1].startswith(name):
            # It gives the start of that symbol's name.
            continue
        skipped = list(blocks(text, start, end))
        words = [w for w in _WORD.finditer(text, start, end) if not any(a <= w.start() < b for a, b in skipped)]
        spans = [(word.start() + 1, word.end()) for word in words if word[0] == b"@" + name]
        if (is_label or is_own) and [word[0] for word in words] == [name]:
            spans = [words[0].span()]
        elif is_label and is_own and not spans and words:
            last, bare = words[-1], words[-1][0].removeprefix(b"@")
            is_start = last[0] != bare and name.startswith(bare) and not text[last.end() : end].strip()
            spans = (
                [(last.end() - len(bare), last.end())] if is_start else [w.span() for w in words if w[0] == name][-1:]
            )
        found += spans
    return found


def entry_mentions(text: bytes, name: bytes) -> list[Span]:
    """Gives the places where a command has a runner start at the function."""
    return [match.span(1) for match in re.finditer(_ENTRY % re.escape(name), text)] if b"RUN:" in text else []
