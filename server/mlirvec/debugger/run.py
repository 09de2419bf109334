"""The listener that counts a run's ops, stops it where the user wants, and takes it back."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any, NoReturn, Protocol

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.debugger.breakpoints import FILTERS, Bound, arising, bind, hit_test
from mlirvec.debugger.checkpoints import Checkpoints
from mlirvec.debugger.expressions import Context
from mlirvec.debugger.places import is_in_structured_op, line_of, offset_of
from mlirvec.debugger.terms import BadExpression, Cells
from mlirvec.debugger.wishes import Breakpoint, Forward, Replay, Search, Stop, Wishes
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.core.storage import Access, Observer
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.ir.operations import Block, Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.lanes import Array

_SECONDS_BETWEEN_CHECKPOINTS = 0.15
_SECONDS_BETWEEN_LOOKS = 0.01
_MOST_OPS_BETWEEN_LOOKS = 512
START = Replay(1, Stop("entry", "this is the start of the run"))


class Host(Protocol):
    def stopped(self, stop: Stop) -> None:
        """Returns when the run is to go on."""

    def poll(self) -> None:
        """Is called often while the run goes on."""

    def write(self, text: str, is_log: bool = False) -> None: ...

    def flush(self) -> None: ...


@dataclass(slots=True)
class Level:
    """An op that is running: the present one, or one whose region or callee holds that."""

    op: Operation
    frame: Frame
    threads: Threads | None
    time: int
    trip: int = 0


@dataclass(eq=False, slots=True)
class _Watcher(Observer):
    """Notes writes to the memory of data breakpoints, and to that which a search is for."""

    on_write: Callable[[Breakpoint | None], None]
    watched: list[tuple[Cells, Breakpoint | None]] = field(default_factory=list)

    def observe(self, access: Access) -> None:
        buffer, width = access.buffer, access.buffer.data.itemsize
        for cells, wish in self.watched:
            if access.data is not None and cells.allocation == buffer.allocation.number:
                addresses = access.addresses
                addresses = np.arange(*addresses.indices(len(buffer.data))) if type(addresses) is slice else addresses
                starts = buffer.start + np.asarray(addresses) * width
                if ((starts < cells.end) & (starts + width > cells.start)).any():
                    self.on_write(wish)


class Run(Listener):
    def __init__(self, entry: Entry, wishes: Wishes, host: Host, sees_each_op: bool) -> None:
        self.entry, self.wishes, self._host, self.sees_each_op = entry, wishes, host, sees_each_op
        self.checkpoints = Checkpoints[Wishes]()
        self.time = 0
        self.levels: list[Level] = []
        """The outermost first. During a stop, the present op is the last."""
        self.has_run = False
        """Whether the stop comes after the present op, so that it has its results."""
        self.fault: Fault | None = None
        self._alarm = 0
        """From this time on, each op is attended to."""
        self._next_look, self._stride, self._last_look, self._unsaved = 0, 1, monotonic(), np.inf
        self._bound: dict[Operation, list[Bound]] = {}
        """The closures hold these lists, so they are changed in place."""
        self._left = (0, 0)
        """The first and the last time of the op with a region or callee that ended last."""
        self._writes = 0
        self._pending: Stop | None = None
        self._watcher = _Watcher(self._written)

    def obey(self) -> dict[int, Operation | str]:
        """Takes up changed wishes. For each breakpoint in the file, it gives the op, or why there is none."""
        places: dict[int, Operation | str] = {}
        for each in self._bound.values():
            each.clear()
        for wish in (*self.wishes.breakpoints.get("line", ()), *self.wishes.breakpoints.get("function", ())):
            try:
                bound = bind(self.entry, wish)
            except BadExpression as error:
                places[wish.number] = str(error)
                continue
            # Times must stay the same once the run has started.
            if is_in_structured_op(bound.op) and not self.sees_each_op and self.time:
                places[wish.number] = "this body runs on whole arrays; restart to stop in it"
                continue
            places[wish.number] = bound.op
            self._bound.setdefault(bound.op, []).append(bound)
        self._watcher.watched = [
            (wish.where, wish) for wish in self.wishes.breakpoints.get("data", ()) if isinstance(wish.where, Cells)
        ]
        if isinstance(goal := self.wishes.goal, Search) and goal.cells:
            self._watcher.watched.append((goal.cells, None))
        self._alarm = 0
        return places

    def write(self, text: str) -> None:
        """What a repeated stretch prints is not shown again."""
        self._writes += 1
        if self._writes > self.wishes.shown_output:
            self.wishes.shown_output = self._writes
            self._host.write(text)

    def wrap_step(self, op: Operation, step: Step) -> Step:
        bound = self._bound.setdefault(op, [])
        is_nesting = bool(op.regions or op.has_trait(Trait.CALL) or (op.row and op.row.symbol))
        may_arise = bool(op.results and op.uses() and not is_nesting)
        inner = self._nesting(op, step) if is_nesting else step

        def counted(frame: Frame) -> Any:
            self.time = time = self.time + 1
            try:
                if time < self._alarm and not bound:
                    return inner(frame)
                self._attend(op, frame)
                outcome = inner(frame)
                if may_arise and self.wishes.filters:
                    self._check_results(op, frame)
                return outcome
            except Fault as fault:
                self._failed(op, frame, fault)
                raise

        return counted

    def _nesting(self, op: Operation, step: Step) -> Step:
        levels, machine = self.levels, self.machine

        def nesting(frame: Frame) -> Any:
            levels.append(level := Level(op, frame, machine.threads, self.time))
            try:
                return step(frame)
            finally:
                levels.pop()
                self._left = level.time, self.time

        return nesting

    def wrap_block(self, block: Block, run: Step) -> Step:
        owner, levels = block.region.op, self.levels
        if not owner.has_trait(Trait.LOOP) or block is not owner.regions[0].blocks[0]:
            return run

        def trip(frame: Frame) -> Any:
            levels[-1].trip += 1
            return run(frame)

        return trip

    def spend(self, op: Operation, steps: int) -> None:
        if monotonic() - self._last_look > _SECONDS_BETWEEN_LOOKS:
            self._look()

    def context(self, frame: Frame, threads: Threads | None, depth: int | None = None) -> Context:
        return Context(frame, threads, next((each.trip for each in reversed(self.levels[:depth]) if each.trip), 0))

    def followed(self, threads: Threads) -> Array:
        """Which of the threads are the picked one, or else in the wave that is shown."""
        focus, size = self.wishes.focus or 0, 1 if self.wishes.is_picked else threads.grid.wave_size
        return np.asarray(threads.serials // size == focus // size)

    def holds_focus(self, threads: Threads) -> bool:
        """Whether the shown thread is in the batch of these."""
        if self.wishes.focus is None:
            return False
        block, number = divmod(self.wishes.focus, MOST_THREADS)
        return 0 <= block - threads.batch.first_block < threads.batch.blocks and number < threads.grid.block_size

    def _is_followed(self) -> bool:
        threads = self.machine.threads
        return not threads or not self.holds_focus(threads) or bool(self.followed(threads).any())

    def _look(self) -> None:
        """Lets the host answer, and spaces such looks by how long ops take."""
        taken = monotonic() - self._last_look
        self._unsaved += taken
        self._stride = min(2 * self._stride, _MOST_OPS_BETWEEN_LOOKS) if taken < _SECONDS_BETWEEN_LOOKS else 1
        self._next_look = self.time + self._stride
        self._host.poll()
        self._last_look = monotonic()

    def _save(self) -> None:
        self._host.flush()
        if handed := self.checkpoints.take(self.time):
            self.wishes, self._pending = handed, None
            if isinstance(handed.goal, Search):
                handed.goal.since = self.time
            self.obey()
        self._unsaved, self._last_look = 0, monotonic()

    def _attend(self, op: Operation, frame: Frame) -> None:
        if self.time >= self._next_look:
            self._look()
            if self._unsaved > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
        goal, stop = self.wishes.goal, None
        if isinstance(goal, Search):
            self._search(goal, op, frame)
        elif isinstance(goal, Replay):
            stop = goal.stop if self.time >= goal.time else None
        else:
            stop, self._pending = self._hit(op, frame) or self._pending, None
            if not stop and len(self.levels) <= goal.depth and (goal.reason == "pause" or self._is_followed()):
                stop = Stop(goal.reason)
        if stop:
            self._stop(op, frame, stop)
        self._set_alarm()

    def _set_alarm(self) -> None:
        goal, observers = self.wishes.goal, self.machine.heap.monitor.observers
        if bool(self._watcher.watched) != (self._watcher in observers):
            (observers.append if self._watcher.watched else observers.remove)(self._watcher)
        if isinstance(goal, Replay):
            self._alarm = min(self._next_look, goal.time)
        elif goal.depth >= 0 or self.wishes.filters or (isinstance(goal, Search) and goal.op):
            self._alarm = 0
        else:
            self._alarm = min(self._next_look, goal.before) if isinstance(goal, Search) else self._next_look

    def _counts(self, wish: Breakpoint) -> bool:
        """Notes a hit, and says whether the hit condition holds. A search goes by the hits that were noted."""
        if not wish.hit_condition:
            return True
        if isinstance(self.wishes.goal, Search):
            number = bisect_right(wish.hits, self.time)
            return bool(number) and wish.hits[number - 1] == self.time and hit_test(wish.hit_condition)(number)
        wish.hits.append(self.time)
        return hit_test(wish.hit_condition)(len(wish.hits))

    def _hit(self, op: Operation, frame: Frame) -> Stop | None:
        stop, threads = None, self.machine.threads
        for bound in self._bound[op]:
            wish, context, thread, text = bound.wish, self.context(frame, threads), None, ""
            try:
                holds = bound.condition.holds(context) if bound.condition else np.ones(1, bool)
                if not holds.any() or not self._counts(wish):
                    continue
                if threads:
                    followed = holds & self.followed(threads)
                    row = int((followed if followed.any() else holds).argmax())
                    thread = int(threads.serials[row]) if len(holds) > 1 else None
                    context = replace(context, threads=threads.one(row))
                if wish.log_message:
                    if isinstance(self.wishes.goal, Forward):
                        self._host.write(bound.logged(context) + "\n", True)
                    continue
            except BadExpression as error:
                text = f"the breakpoint at line {line_of(self.entry, op)} cannot be evaluated: {error}"
            reason = "breakpoint" if isinstance(wish.where, int) else "function breakpoint"
            stop = Stop(reason, text, (*(stop.breakpoints if stop else ()), wish.number), thread)
        return stop

    def _written(self, wish: Breakpoint | None) -> None:
        goal, op = self.wishes.goal, self.machine.heap.monitor.op
        if isinstance(goal, Search) and not wish:
            goal.found = Replay(self.time, Stop("goto", goal.text))
        elif wish and op and (isinstance(goal, Forward) or (isinstance(goal, Search) and goal.at_breakpoints)):
            if not self._counts(wish):
                return
            verb = "has written" if isinstance(goal, Forward) else "writes"
            text = f"the {op.name} at line {line_of(self.entry, op)} {verb} {wish.label}"
            stop = Stop("data breakpoint", text, (wish.number,))
            if isinstance(goal, Search):
                goal.found = Replay(self.time, stop)
            else:
                self._pending, self._alarm = stop, 0

    def _check_results(self, op: Operation, frame: Frame) -> None:
        threads = self.machine.threads
        for kind in sorted(self.wishes.filters) if isinstance(self.wishes.goal, Forward) else ():
            if (row := arising(kind, op, self.context(frame, threads))) is not None:
                text = f"this {op.name} gives {FILTERS[kind]}" + (f", in {threads.name(row)}" if threads else "")
                thread = int(threads.serials[row]) if threads else None
                self._stop(op, frame, Stop("exception", text, (), thread, kind), True)
                return

    def _failed(self, op: Operation, frame: Frame, fault: Fault) -> None:
        """Stops at the innermost op that the fault leaves, where all values are still there."""
        if self.fault is None:
            self.fault = fault
            if threads := self.machine.threads:
                threads.blame(fault)
            self._stop(op, frame, Stop("exception", fault.message, (), fault.thread, fault.code))

    def _stop(self, op: Operation, frame: Frame, stop: Stop, has_run: bool = False) -> None:
        wishes, threads = self.wishes, self.machine.threads
        if not threads:
            wishes.focus, wishes.is_picked = None, False
        elif stop.thread is not None and stop.thread != wishes.focus:
            wishes.focus, wishes.is_picked = stop.thread, False
        elif not self.holds_focus(threads) or wishes.focus not in threads.serials:
            row = int(self.followed(threads).argmax())
            wishes.focus, wishes.is_picked = int(threads.serials[row]), False
        for wish in (each for kind in wishes.breakpoints.values() for each in kind):
            while wish.hits and wish.hits[-1] > self.time:
                wish.hits.pop()
        wishes.goal, self.has_run = Forward(), has_run
        self._watcher.watched = [each for each in self._watcher.watched if each[1]]
        self.levels.append(Level(op, frame, threads, self.time))
        self._unsaved += monotonic() - self._last_look
        try:
            self._host.stopped(stop)
        finally:
            self.levels.pop()
        self._alarm, self._last_look = 0, monotonic()

    def call_depth(self, depth: int | None = None) -> int:
        return sum(not level.op.regions for level in self.levels[:depth])

    def _search(self, search: Search, op: Operation, frame: Frame) -> None:
        if self.time >= search.before:
            if search.found or search.since <= 1:
                self.go_back(search.found or search.otherwise)
            self.go_back(replace(search, before=search.since, since=1))
        if search.at_breakpoints and (stop := self._hit(op, frame)):
            search.found = Replay(self.time, stop)
        elif len(self.levels) <= search.depth and self._is_followed():
            search.found = Replay(self.time, Stop("step"))
        elif search.op and search.op == (offset_of(self.entry, op), self.call_depth()) and self._is_followed():
            search.found = Replay(max(self.time + search.shift, 1), Stop("goto", search.text))

    def go_back(self, goal: Replay | Search) -> NoReturn:
        """To one op before a search's end at the latest, so that the stretch is not empty."""
        self.wishes.goal = goal if isinstance(goal, Replay) or goal.before > 1 else goal.otherwise
        self._host.flush()
        self.checkpoints.go_back(max(goal.time if isinstance(goal, Replay) else goal.before - 1, 1), self.wishes)

    def step_back(self, into: bool) -> NoReturn:
        """To the op before. Unless `into`, an op with a region or a callee counts as one."""
        first, last = self._left
        if self.machine.threads:
            self.go_back(Search(self.time, START, depth=np.inf if into else len(self.levels) - 1))
        if self.fault and last == self.time:
            self.go_back(Replay(first, Stop("step")))
        self.go_back(Replay(first if last == self.time - 1 and first and not into else self.time - 1, Stop("step")))

    def pause(self) -> None:
        self.wishes.goal, self._alarm = Forward(np.inf, "pause"), 0
