"""A table by op name, which imports a dialect's entries only when one of them is first asked for."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import TypeVar

from mlirvec.base.compilers import LAYERS

V = TypeVar("V")


def _dialect_of(name: str) -> str:
    return name.partition(".")[0] if "." in name else "builtin"


def _modules_in(package: ModuleType) -> list[str]:
    """The names of a package's modules. A plain module has none."""
    return [found.name for found in iter_modules(getattr(package, "__path__", []))]


class OpTable(Mapping[str, V]):
    """It needs no lock: an import happens once, and any other thread that wants it waits."""

    def __init__(
        self,
        package: str,
        besides: Collection[str] = (),
        entries_of: Callable[[ModuleType], Mapping[str, V]] = lambda _: {},
    ) -> None:
        """Each module or folder of the package, `besides` these, holds the dialect or the compiler of its name.

        A module either calls `add` as it is imported, or has its entries taken by `entries_of`.
        """
        self._package = package
        self._besides = besides
        self._entries_of = entries_of
        self._entries: dict[str, V] = {}
        self._loaded: set[str] = set()

    @cached_property
    def dialects(self) -> list[str]:
        return [name for name in _modules_in(import_module(self._package)) if name not in self._besides]

    def add(self, name: str, entry: V) -> None:
        assert name not in self._entries, name
        self._entries[name] = entry

    def _load(self, dialect: str) -> None:
        if dialect not in self._loaded and dialect in self.dialects:
            home = import_module(f"{self._package}.{dialect}")
            for module in [home, *(import_module(f"{home.__name__}.{name}") for name in _modules_in(home))]:
                self._entries.update(self._entries_of(module))
            self._loaded.add(dialect)

    @cached_property
    def _names(self) -> list[str]:
        """All names, in an order that does not depend on what was asked for before."""
        for dialect in self.dialects:
            self._load(dialect)
        return sorted(self._entries, key=lambda name: (_dialect_of(name), name))

    def __getitem__(self, name: str) -> V:
        if name not in self._entries:
            self._load(LAYERS.get(dialect := _dialect_of(name), dialect))
        return self._entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries or super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
