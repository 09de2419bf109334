"""The listener that watches for races while a launch or a parallel loop runs."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from mlirvec.interpreter.core.loop_nest import LoopNest
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.races.events import Conflict, Event, Events
from mlirvec.interpreter.races.iterations import IterationRaces, RunningLoop
from mlirvec.interpreter.races.report import race_of
from mlirvec.interpreter.races.threads import ThreadRaces
from mlirvec.ir.operations import Block, Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, MemRefType

_EVENTS_ALWAYS_KEPT = 200_000
_CELLS_FOR_AN_EVENT = 64


class RaceCheck(Listener):
    sees_each_op = False

    def __init__(self) -> None:
        self._events = Events()
        self._most_events = _EVENTS_ALWAYS_KEPT
        self._threads: ThreadRaces | None = None
        self._iterations: IterationRaces | None = None
        self._nest = cache(LoopNest)

    @property
    def _is_watching(self) -> bool:
        return bool(self._threads or self._iterations)

    @contextmanager
    def _watching(self, observer: ThreadRaces | IterationRaces) -> Iterator[None]:
        observers, trail = self.machine.heap.monitor.observers, self._events.trail
        observers.append(observer)
        try:
            with self.machine.variant("watched"):
                yield
        finally:
            observers.remove(observer)
            self._events.trail = trail
            if not observers:
                self._events.by_number.clear()

    def wrap_launch(self, run: Callable[[], None]) -> Callable[[], None]:
        def watched() -> None:
            self._threads = ThreadRaces(self.machine, self._events)
            try:
                with self._watching(self._threads):
                    run()
            finally:
                self._threads = None

        return watched

    def pass_barrier(self, op: Operation, fenced: Collection[str]) -> None:
        assert self._threads
        self._threads.pass_barrier(op, fenced)

    def _forget_events(self) -> None:
        """Keeps those that some shadow still names."""
        events, cells = self._events, 0
        live: set[int] = set()
        for observer in (self._threads, self._iterations):
            for numbers in observer.event_numbers() if observer else ():
                live.update(np.unique(numbers).tolist())
                cells += len(numbers)
        events.by_number = {number: event for number, event in events.by_number.items() if number in live}
        self._most_events = max(_EVENTS_ALWAYS_KEPT, 2 * len(live), cells // _CELLS_FOR_AN_EVENT)

    def _parallel(self, op: Operation, step: Step) -> Step:
        def inner(frame: Frame) -> Any:
            assert self._iterations
            loops, start = self._iterations.loops, self._events.next_number
            loops.append(RunningLoop(op, start, start))
            try:
                return step(frame)
            finally:
                loops.pop()

        def outermost(frame: Frame) -> Any:
            if self._iterations:
                return inner(frame)
            self._iterations = IterationRaces(self.machine, self._events)
            try:
                with self._watching(self._iterations):
                    return inner(frame)
            finally:
                self._iterations = None

        return outermost

    def _is_checked_loop(self, op: Operation) -> bool:
        """In a launch, the iterations of a loop with a mapping are dealt out to threads, and are checked as those."""
        return op.has_trait(Trait.PARALLEL) and not (self.machine.threads and "mapping" in op.attributes)

    def wrap_step(self, op: Operation, step: Step) -> Step:
        if self._is_checked_loop(op):
            step = self._parallel(op, step)
        is_inert = op.has_trait(Trait.PURE) and not any(isinstance(use.type, MemRefType) for use in op.uses())
        if not self._is_watching or ((is_inert or (op.row and op.row.terminator)) and not op.regions):
            return step
        events, call = self._events, ((op, None),) * op.has_trait(Trait.CALL)

        def watched(frame: Frame) -> Any:
            outer, trail = events.current, events.trail
            events.current, events.trail = (event := Event(op, trail)), trail + call
            try:
                return step(frame)
            except Conflict as conflict:
                raise race_of(conflict, event, self.machine, frame) from None
            finally:
                events.current, events.trail = outer, trail
                if len(events.by_number) > self._most_events:
                    self._forget_events()

        return watched

    def wrap_block(self, block: Block, run: Step) -> Step:
        region, owner = block.region, block.region.op
        if not self._is_watching:
            return run
        if len(region.blocks) > 1:
            return self._in_loops_of_branches(block, run)
        if not owner.has_trait(Trait.LOOP) or region is not owner.regions[0]:
            return run
        events, is_checked = self._events, self._is_checked_loop(owner)
        indices = [argument for argument in block.arguments if argument.type == INDEX]

        def trip(frame: Frame) -> Any:
            trail, number = events.trail, 0
            if trail and trail[-1][0] is owner:
                trail, number = trail[:-1], 0 if is_checked else trail[-1][1] + 1
            if is_checked and self._iterations:
                self._iterations.loops[-1].iteration_start = events.next_number
            events.trail = (*trail, (owner, [frame[index] for index in indices] if is_checked else number))
            return run(frame)

        return trip

    def _in_loops_of_branches(self, block: Block, run: Step) -> Step:
        events, headers = self._events, self._nest(block.region).headers.get(block, ())

        def visit(frame: Frame) -> Any:
            trail, trips = list(events.trail), {}
            while trail and isinstance(header := trail[-1][0], Block) and header.region is block.region:
                trips[header] = trail.pop()[1]
            events.trail = (*trail, *((each, trips.get(each, -1) + (each is block)) for each in headers))
            return run(frame)

        return visit
