"""Parts of messages: lists, plurals, and guesses at what a misspelt name was meant to be."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice

_MOST_KNOWN = 2000
_NEIGHBOURS = 8
_MOST_COMPARED = 4 * _NEIGHBOURS


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def count(number: int, noun: str) -> str:
    """The number with its noun, as in `1 index` and `2 indices`."""
    plural = {"index": "indices", "entry": "entries"}.get(noun, noun + "s")
    return f"{number} {noun if number == 1 else plural}"


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known name that is most like this one, at a cost that does not grow with the file."""
    from difflib import get_close_matches  # Only a file with mistakes pays for the import.

    names = tuple(islice(known, _MOST_KNOWN))
    compared = names if len(names) <= _MOST_COMPARED else _sharing_an_end(name, names)
    return next(iter(get_close_matches(name[:100], compared, n=1, cutoff=cutoff)), None)


def _sharing_an_end(name: str, names: tuple[str, ...]) -> set[str]:
    """The few that start or end most like the name: a slip leaves both sides of it as they were."""
    forwards, backwards = _sorted_from_each_end(names)
    return {*_around(name, forwards), *(each[::-1] for each in _around(name[::-1], backwards))}


@lru_cache(maxsize=8)
def _sorted_from_each_end(names: tuple[str, ...]) -> tuple[list[str], list[str]]:
    return sorted(names), sorted([name[::-1] for name in names])


def _around(name: str, ordered: Sequence[str]) -> Sequence[str]:
    place = bisect(ordered, name)
    return ordered[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]


def did_you_mean(guess: str | None) -> str:
    """The end of a message that offers the guess, if there is one."""
    return f"; did you mean {guess}?" if guess else ""
