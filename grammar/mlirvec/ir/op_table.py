"""A table by op name, which loads the entries of a rarely used dialect only when one of them is asked for."""

from collections.abc import Callable, Iterator, MutableMapping
from threading import RLock
from typing import TypeVar

V = TypeVar("V")


class OpTable(MutableMapping[str, V]):
    def __init__(self) -> None:
        self._entries: dict[str, V] = {}
        self._deferred: dict[str, Callable[[], object]] = {}
        self._loading: set[str] = set()
        self._lock = RLock()

    def defer(self, dialect: str, load: Callable[[], object]) -> None:
        """`load` adds the dialect's entries to this table."""
        self._deferred[dialect] = load

    def add(self, name: str, entry: V) -> None:
        assert name not in self._entries, name
        self._entries[name] = entry

    def _load(self, dialect: str) -> None:
        with self._lock:
            if dialect in self._deferred and dialect not in self._loading:
                self._loading.add(dialect)
                try:
                    self._deferred[dialect]()
                    del self._deferred[dialect]
                finally:
                    self._loading.remove(dialect)

    def _all(self) -> dict[str, V]:
        for dialect in list(self._deferred):
            self._load(dialect)
        return self._entries

    def __getitem__(self, name: str) -> V:
        if name not in self._entries:
            self._load(name.partition(".")[0])
        return self._entries[name]

    def __setitem__(self, name: str, entry: V) -> None:
        self._entries[name] = entry

    def __delitem__(self, name: str) -> None:
        del self._all()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())
