"""The arguments of requests, with their types checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from mlirvec.amdgpu.targets import DEFAULT_TARGET, TARGETS
from mlirvec.base.wording import joined
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry

T = TypeVar("T")
_KINDS = {str: "a string", int: "an integer", bool: "true or false", list: "a list", dict: "an object"}


class BadRequest(ValueError):
    """The message goes to the user."""


class Arguments:
    def __init__(self, given: object) -> None:
        if not isinstance(given, dict | None):
            raise BadRequest(f"an object is needed in place of {str(given)[:40]}")
        self._given: dict[str, Any] = given or {}

    def optional(self, name: str, kind: type[T]) -> T | None:
        if (value := self._given.get(name)) is not None and type(value) is not kind:
            raise BadRequest(f'"{name}" must be {_KINDS[kind]}')
        return value

    def needed(self, name: str, kind: type[T]) -> T:
        if (value := self.optional(name, kind)) is None:
            raise BadRequest(f'"{name}" is missing; it must be {_KINDS[kind]}')
        return value

    def text(self, name: str) -> str:
        return (self.optional(name, str) or "").strip()

    def inner(self, name: str) -> "Arguments":
        return Arguments(self.optional(name, dict))

    def each(self, name: str) -> list["Arguments"]:
        return list(map(Arguments, self.optional(name, list) or ()))

    def sizes(self, name: str) -> tuple[int, ...] | None:
        if (sizes := self.optional(name, list)) is None:
            return None
        if not (0 < len(sizes) <= 3 and all(type(size) is int and size > 0 for size in sizes)):
            raise BadRequest(f'"{name}" must be a list of one to three positive sizes')
        return (*sizes, 1, 1)[:3]


@dataclass(frozen=True, slots=True)
class Launch:
    program: str
    entry: str | None
    line: int | None
    """From 1. Without an entry, the function there is run."""
    arguments: list[str] | None
    takes_samples: bool
    vscale: int | None
    settings: RunSettings
    stops_on_entry: bool
    is_debugged: bool

    @staticmethod
    def of(given: Arguments) -> "Launch":
        target, vscale, texts = given.text("target"), given.optional("vscale", int), given.optional("args", list)
        if target and target not in TARGETS:
            raise BadRequest(f'"target" must be one of {joined(TARGETS)}, not {target[:40]}')
        if vscale is not None and vscale < 1:
            raise BadRequest(f'"vscale" must be positive, not {vscale}')
        if texts and not all(type(each) in (str, int, float) for each in texts):
            raise BadRequest('"args" must be a list of strings, each as for --arg')
        settings = RunSettings(
            max_steps=0,
            target=TARGETS.get(target, DEFAULT_TARGET),
            is_target_chosen=bool(target),
            grid=given.sizes("grid"),
            block=given.sizes("block"),
            check_races=given.optional("checkRaces", bool) is not False,
        )
        return Launch(
            given.needed("program", str),
            given.text("entry") or None,
            given.optional("line", int),
            None if texts is None else list(map(str, texts)),
            bool(given.optional("samples", bool)),
            vscale,
            settings,
            bool(given.optional("stopOnEntry", bool)),
            not given.optional("noDebug", bool),
        )


@dataclass(frozen=True, slots=True)
class Opened:
    """A launch whose file has been read and checked."""

    entry: Entry
    settings: RunSettings
    read_arguments: Callable[[Site], list[Any]]
    """Raises `BadRequest`."""
    note: str
    """Where the arguments come from, unless the launch gives them."""


Opener = Callable[[Launch], Opened]
"""Raises `BadRequest`."""
