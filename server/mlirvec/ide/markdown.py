"""All that comes from the user's file goes through here, so that Markdown and HTML in it mean nothing."""

import re

ELLIPSIS = "…"
_MARKUP = re.compile(
    r"^(?P<fence>`{3,})\w*\n(?P<block>(?s:.*?))\n(?P=fence)$|\\(?P<escaped>[^\w\s])"
    r"|(?P<ticks>`++) ?(?P<code>.*?) ?(?P=ticks)(?!`)|\*\*",
    re.MULTILINE,
)


def plain_text(markdown: str) -> str:
    """Takes out the markup that we write, for a client that would show it as it is."""
    return _MARKUP.sub(lambda found: found["block"] or found["escaped"] or found["code"] or "", markdown)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def fenced(text: str, language: str) -> str:
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def code(text: str) -> str:
    pad = " " * ("`" in text)
    return f"{_ticks(text, 1)}{pad}{' '.join(text.split())}{pad}{_ticks(text, 1)}"


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&~$]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", " ".join(text.split()))
