"""Runs the threads of a launch, and lets them meet.

Workgroups run one after the other. A thread is a coroutine that runs until it ends, or until an op needs other
threads: there it waits, in `Thread.meet`. So a run is repeatable, and one that cannot go on is noticed at once.
"""

import contextvars
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from greenlet import greenlet

from mlirvec.base.wording import joined
from mlirvec.interpreter.core.machine import Machine, ThreadState
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.trails import Trail
from mlirvec.ir.operations import Operation
from mlirvec.numerics.faults import AssertionFailed, CannotRun, Fault, UndefinedBehaviour

Triple = tuple[int, ...]
"""x, y and z."""
Scope = Literal["wave", "workgroup"]
Combine = Callable[[dict[int, Any]], Mapping[int, Any]]
"""From each thread's offer to each thread's answer, by lane in a wave and by number in a workgroup, in rising order."""

_MOST_RANGES = 4


@dataclass(frozen=True, slots=True)
class Grid:
    blocks: Triple
    threads: Triple
    """Of a block."""
    cluster: Triple
    """Its blocks."""
    wave_size: int

    @property
    def waves(self) -> int:
        """Of a block."""
        return -(-math.prod(self.threads) // self.wave_size)


def places(sizes: Triple) -> Iterator[Triple]:
    """x changes fastest."""
    x, y, _ = sizes
    return ((number % x, number // x % y, number // (x * y)) for number in range(math.prod(sizes)))


@dataclass(frozen=True, slots=True)
class _Meeting:
    op: Operation
    scope: Scope
    place: tuple[tuple[int, int], ...]
    """Equal for threads that a GPU runs together: they are at one op, by the same calls, in the same iterations."""
    offer: Any
    combine: Combine
    whole: bool


@dataclass(eq=False, slots=True)
class Workgroup:
    grid: Grid
    id: Triple
    dynamic_memory: MemRef
    allocated: dict[Operation, MemRef] = field(default_factory=dict)

    def shared(self, op: Operation, allocate: Callable[[], MemRef]) -> MemRef:
        """An op that allocates workgroup memory gives all threads the same."""
        if op not in self.allocated:
            self.allocated[op] = allocate()
        return self.allocated[op]


class Thread:
    __slots__ = ("_coroutine", "_meeting", "block", "grid", "id", "lane", "number", "trail", "wave", "workgroup")

    def __init__(self, workgroup: Workgroup, number: int, id_: Triple, body: Callable[["Thread"], object]) -> None:
        self.workgroup, self.grid, self.block = workgroup, workgroup.grid, workgroup.id
        self.id = id_
        self.number = number
        """In its workgroup."""
        self.wave, self.lane = divmod(number, self.grid.wave_size)
        self._meeting: _Meeting | None = None
        self.trail = Trail()
        self._coroutine = greenlet(lambda _: body(self))
        # NumPy keeps its handling of overflow there.
        self._coroutine.gr_context = contextvars.copy_context()

    def __str__(self) -> str:
        return f"thread ({joined(self.id)}) of block ({joined(self.block)})"

    def meet(self, site: Site, scope: Scope, offer: Any, combine: Combine, whole: bool = True) -> Any:
        """Waits for the other threads of the scope, and gives this one's answer. `combine` runs once for all of them.

        With `whole`, it is undefined behaviour if some thread does not come. Without, those take part that do.
        """
        self._meeting = _Meeting(site.op, scope, self.trail.place_of(site.op), offer, combine, whole)
        assert self._coroutine.parent is not None
        return self._coroutine.parent.switch()


def current_thread(site: Site) -> Thread:
    if site.machine.thread is None:
        raise CannotRun(f"{site.op.name} cannot be evaluated outside a thread of gpu.launch or gpu.launch_func")
    return site.machine.thread


def share(function: Callable[[list[Any]], Any]) -> Combine:
    """For an answer that is the same in all threads."""
    return lambda offers: dict.fromkeys(offers, function(list(offers.values())))


def listed(noun: str, numbers: list[int]) -> str:
    """`lanes 0-3, 8`."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RANGES]]
    return f"{noun}{'s' * (len(numbers) > 1)} {joined(texts + ['…'] * (len(runs) > _MOST_RANGES))}"


class Scheduler:
    """Runs one workgroup."""

    def __init__(self, machine: Machine, workgroup: Workgroup, body: Callable[[Thread], object]) -> None:
        self._machine = machine
        self._threads = [
            Thread(workgroup, number, id_, body) for number, id_ in enumerate(places(workgroup.grid.threads))
        ]
        size = workgroup.grid.wave_size
        self._waves = [self._threads[first : first + size] for first in range(0, len(self._threads), size)]
        self._contexts = {thread: ThreadState(thread, machine.depth, [], {}) for thread in self._threads}

    def run(self) -> None:
        try:
            for thread in self._threads:
                self._resume(thread, None)
            while any(thread._meeting for thread in self._threads):
                self._hold_next_meeting()
        finally:
            # Whatever stops the run, no thread stays suspended.
            for thread in self._threads:
                if thread._coroutine:
                    self._enter(thread, thread._coroutine.throw)

    def _enter(self, thread: Thread, switch: Callable[..., object], *arguments: object) -> None:
        outer = self._machine.swap_context(self._contexts[thread])
        try:
            switch(*arguments)
        finally:
            self._contexts[thread] = self._machine.swap_context(outer)

    def _resume(self, thread: Thread, answer: Any) -> None:
        thread._meeting = None
        try:
            self._enter(thread, thread._coroutine.switch, answer)
        except (UndefinedBehaviour, AssertionFailed) as fault:
            fault.message += f", in {thread}"
            raise

    def _gatherings(self) -> list[tuple[_Meeting, list[Thread], list[Thread]]]:
        """Each meeting with those that have come and all of its scope. The earliest is first."""
        found: dict[object, tuple[_Meeting, list[Thread], list[Thread]]] = {}
        for thread in self._threads:
            if meeting := thread._meeting:
                scope = self._waves[thread.wave] if meeting.scope == "wave" else self._threads
                found.setdefault((meeting.op, meeting.place, scope[0]), (meeting, [], scope))[1].append(thread)
        return sorted(found.values(), key=lambda gathering: gathering[0].place)

    def _hold_next_meeting(self) -> None:
        """Lanes that took different ways join again on a GPU, so those that are behind go first."""
        gatherings = self._gatherings()
        ready = [(meeting, present) for meeting, present, scope in gatherings if len(present) == len(scope)]
        ready = ready or [(meeting, present) for meeting, present, _ in gatherings if not meeting.whole][:1]
        if not ready:
            raise _divergence(*gatherings[0])
        for meeting, present in ready:
            keys = [thread.lane if meeting.scope == "wave" else thread.number for thread in present]
            offers = {key: thread._meeting and thread._meeting.offer for key, thread in zip(keys, present, strict=True)}
            try:
                answers = meeting.combine(offers)
            except Fault as fault:
                raise _located(fault, meeting, present[0]) from None
            for key, thread in zip(keys, present, strict=True):
                self._resume(thread, answers[key])


def _located(fault: Fault, meeting: _Meeting, thread: Thread) -> Fault:
    fault.op = fault.op or meeting.op
    fault.callers += thread.trail.calls()
    if isinstance(fault, UndefinedBehaviour):
        wave = f"wave {thread.wave} of " * (meeting.scope == "wave")
        fault.message += f", in {wave}block ({joined(thread.block)})"
    return fault


def _divergence(meeting: _Meeting, present: list[Thread], scope: list[Thread]) -> Fault:
    noun = "lane" if meeting.scope == "wave" else "thread"
    absent: dict[str, list[int]] = {}
    for thread in (thread for thread in scope if thread not in present):
        other = thread._meeting
        if other is None:
            state = "ended without it"
        elif other.op is meeting.op:
            state = "reached it in another iteration or call"
        else:
            state = f"went on to {'another ' * (other.op.name == meeting.op.name)}{other.op.name}"
        absent.setdefault(state, []).append(thread.number - scope[0].number)
    states = " and ".join(f"{listed(noun, numbers)} {state}" for state, numbers in absent.items())
    message = f"all {len(scope)} {noun}s must reach this {meeting.op.name} together, but {states}"
    return _located(UndefinedBehaviour(message), meeting, present[0])
