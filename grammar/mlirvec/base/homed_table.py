"""A table by op name, which imports the module with an op's entry only when that is first asked for."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import TypeVar

V = TypeVar("V")


def _dialect_of(name: str) -> str:
    return name.partition(".")[0] if "." in name else "builtin"


class OpTable(Mapping[str, V]):
    """It needs no lock: an import happens once, and any other thread that wants it waits."""

    def __init__(
        self, package: str, homes: Mapping[str, str], entries_of: Callable[[ModuleType], Mapping[str, V]] = lambda _: {}
    ) -> None:
        """`homes` lists the package's modules to try for each dialect, the likeliest first.

        A module either calls `add` as it is imported, or has its entries taken by `entries_of`.
        """
        self._homes = {dialect: [f"{package}.{each}" for each in names.split()] for dialect, names in homes.items()}
        self._entries_of = entries_of
        self._entries: dict[str, V] = {}
        self._loaded: set[str] = set()
        self._names: list[str] = []

    def add(self, name: str, entry: V) -> None:
        assert name not in self._entries, name
        self._entries[name] = entry

    def _load(self, module: str) -> None:
        if module not in self._loaded:
            self._entries.update(self._entries_of(import_module(module)))
            self._loaded.add(module)

    def _all_names(self) -> list[str]:
        """In an order that does not depend on what was asked for before."""
        if not self._names:
            for modules in self._homes.values():
                for module in modules:
                    self._load(module)
            places = {dialect: place for place, dialect in enumerate(self._homes)}
            self._names = sorted(self._entries, key=lambda name: (places[_dialect_of(name)], name))
        return self._names

    def __getitem__(self, name: str) -> V:
        if name not in self._entries:
            for module in self._homes.get(_dialect_of(name), ()):
                self._load(module)
                if name in self._entries:
                    break
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all_names())

    def __len__(self) -> int:
        return len(self._all_names())
