"""The versions that each function of a log goes through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mlirvec.analysis.bisection.log import Dump, Excerpt, Line, Module
from mlirvec.dialects import read_to_run
from mlirvec.dialects.shared.compilers import drives_dispatches
from mlirvec.interpreter.entry import Entry, NoEntry, errors_of, find_entries

_FOR_HOST = "it is a compiler's code for the host"


@dataclass(frozen=True)
class Stage:
    """One version of a function, with all that it needs, and the first dump that shows it."""

    function: str
    dump: Dump
    lines: Sequence[Line]
    own_text: bytes | None
    """That of the function alone, if it uses no symbol."""

    @cached_property
    def source(self) -> Excerpt:
        return Excerpt(self.lines)

    @cached_property
    def entry(self) -> Entry | str:
        """Or else why it cannot be run."""
        program = read_to_run(self.source)
        try:
            entry = find_entries(program, self.function)[0]
        except NoEntry:
            entry = None
        if errors := entry.errors() if entry else errors_of(program):
            return f"line {self.source.origin('', errors[0].span[0])[1] + 1}: {errors[0].message}"
        if entry is None:
            return "the function cannot be read"
        return _FOR_HOST if not entry.dispatch and drives_dispatches(entry.function) else entry

    def runs_as(self, other: "Stage") -> bool:
        """Whether only what is around the function has changed, and that does not say how it is launched."""
        entries = [each.entry for each in (self, other)] if self.own_text and self.own_text == other.own_text else []
        launches = {
            (each.dispatch.runs_per, each.dispatch.target) if each.dispatch else None
            for each in entries
            if isinstance(each, Entry)
        }
        return len(launches) == 1 and all(each is None or each[0] == "grid" for each in launches)

    @property
    def is_for_host(self) -> bool:
        return self.entry == _FOR_HOST


@dataclass(slots=True)
class Track:
    function: str
    stages: list[Stage] = field(default_factory=list)
    repeats: int = 0
    """The dumps that left it as it was."""


def _same(first: Sequence[Line], second: Sequence[Line]) -> bool:
    return len(first) == len(second) and all(
        a.text.strip() == b.text.strip() for a, b in zip(first, second, strict=True)
    )


def tracks_of(dumps: Sequence[Dump], only: str | None = None) -> dict[str, Track]:
    """In the order in which the functions appear."""
    tracks, module = dict[str, Track](), Module()
    for dump in dumps:
        module = module.after(dump)
        for name in (name for name in module.functions if only in (None, name)):
            track, lines = tracks.setdefault(name, Track(name)), module.lines_for(name)
            if track.stages and _same(track.stages[-1].lines, lines):
                track.repeats += 1
            else:
                track.stages.append(Stage(name, dump, lines, module.alone(name)))
    return tracks
