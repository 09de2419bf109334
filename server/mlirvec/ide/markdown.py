"""All that comes from the user's file goes through here, so that Markdown and HTML in it mean nothing."""

import re


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def fenced(text: str, language: str) -> str:
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def code(text: str) -> str:
    pad = " " * ("`" in text)
    return f"{_ticks(text, 1)}{pad}{' '.join(text.split())}{pad}{_ticks(text, 1)}"


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&~$]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", " ".join(text.split()))
