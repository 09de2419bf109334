"""Parts of messages: lists, plurals, and guesses at what a misspelt name was meant to be."""

from collections.abc import Iterable
from itertools import islice

_MOST_COMPARED = 2000


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def count(number: int, noun: str) -> str:
    """The number with its noun, as in `1 index` and `2 indices`."""
    plural = {"index": "indices", "entry": "entries"}.get(noun, noun + "s")
    return f"{number} {noun if number == 1 else plural}"


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    from difflib import get_close_matches  # Only a file with mistakes pays for the import.

    return next(iter(get_close_matches(name[:100], list(islice(known, _MOST_COMPARED)), n=1, cutoff=cutoff)), None)


def did_you_mean(guess: str | None) -> str:
    """The end of a message that offers the guess, if there is one."""
    return f"; did you mean {guess}?" if guess else ""
