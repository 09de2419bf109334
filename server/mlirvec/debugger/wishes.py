"""What the user has asked for. It is plain data, since it alone goes along when a run is taken back."""

from dataclasses import dataclass, field
from typing import Literal

from mlirvec.debugger.terms import Cells

Kind = Literal["line", "function", "data"]


@dataclass(slots=True)
class Breakpoint:
    number: int
    where: int | str | Cells
    """A line from 1, a function's name, or memory."""
    condition: str = ""
    hit_condition: str = ""
    log_message: str = ""
    label: str = ""
    hits: list[int] = field(default_factory=list)
    """With a hit condition, the times at which it has been reached with its condition true."""


@dataclass(frozen=True, slots=True)
class Stop:
    reason: str
    text: str = ""
    breakpoints: tuple[int, ...] = ()
    thread: int | None = None
    """The serial of the thread that caused it."""
    code: str = ""
    """Of an exception."""


@dataclass(frozen=True, slots=True)
class Forward:
    """Run on to a breakpoint or, with a depth, to an op that lies in no more regions and calls than that."""

    depth: float = -1
    reason: str = "step"


@dataclass(frozen=True, slots=True)
class Replay:
    """Run silently to a time. The time of an op is its number among all that have started, from 1."""

    time: int
    stop: Stop


@dataclass(slots=True)
class Search:
    """Find the last time before `before` at which something held, one stretch between checkpoints after the other."""

    before: int
    otherwise: Replay
    at_breakpoints: bool = False
    depth: float = -1
    op: tuple[int, int] | None = None
    """The offset of an op, and the depth of its call."""
    shift: int = 0
    """From that op's time to the one that is wanted."""
    cells: Cells | None = None
    """Memory to be written."""
    text: str = ""
    since: int = 1
    found: Replay | None = None


@dataclass(slots=True)
class Wishes:
    breakpoints: dict[Kind, list[Breakpoint]] = field(default_factory=dict)
    last_number: int = 0
    filters: frozenset[str] = frozenset()
    """Of `nan`, `infinity` and `poison`, those to stop at."""
    goal: Forward | Replay | Search = field(default_factory=Forward)
    focus: int | None = None
    """The serial of the thread whose values are shown."""
    is_picked: bool = False
    """Whether steps follow that thread alone, and not its wave."""
    shown_output: int = 0
    """How many of the run's writes the user has seen."""
    as_hex: bool = False
