"""The requests that set a run up and steer it."""

import math
import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from mlirvec.dap.arguments import Arguments, BadRequest, Launch, Opened, Opener
from mlirvec.dap.inspection import HOST_THREAD, Inspection, cells_in, thread_id, wave_of
from mlirvec.dap.relay import Message, event, response
from mlirvec.debugger.breakpoints import FILTERS, hit_test
from mlirvec.debugger.checkpoints import StartOver
from mlirvec.debugger.expressions import Context
from mlirvec.debugger.places import is_in_structured_op, line_of
from mlirvec.debugger.rows import row_of
from mlirvec.debugger.run import START, Run
from mlirvec.debugger.state import is_pick, pick, stack_of
from mlirvec.debugger.terms import BadExpression, Term
from mlirvec.debugger.wishes import Breakpoint, Forward, Kind, Search, Stop, Wishes
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.entry import run as run_entry
from mlirvec.numerics.faults import Fault

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_SUPPORTED = (
    "ConfigurationDoneRequest", "FunctionBreakpoints", "ConditionalBreakpoints", "HitConditionalBreakpoints",
    "LogPoints", "DataBreakpoints", "EvaluateForHovers", "StepBack", "RestartRequest", "TerminateRequest",
    "ExceptionInfoRequest", "ValueFormattingOptions", "DelayedStackTraceLoading", "SteppingGranularity",
)  # fmt: skip
_NEED_A_STOP = ("stackTrace", "scopes", "variables", "locations", "exceptionInfo", "dataBreakpointInfo")


class _Abandoned(BaseException):
    """The client has restarted or ended the run."""


class Session:
    def __init__(self, connection: "Connection", open_launch: Opener) -> None:
        self._connection, self._open = connection, open_launch
        self._first_line = self._first_column = 1
        self._is_configured = self._is_due = self._goes_on = False
        self._launch: Launch | None = None
        self._opened: Opened | None = None
        self._run: Run | None = None
        self._is_running = False
        self._early_wishes = Wishes()
        self._early_lines: dict[str, list[Breakpoint]] = {}
        """By file, for as long as it is not known which one will run."""
        self._inspection: Inspection | None = None
        self._output: list[str] = []
        self._category = ""
        self._afterwards: list[Callable[[], object]] = []
        """What a handler wants done once its response has gone out."""
        self._handlers: dict[str, Callable[[Arguments], Message | None]] = {
            "initialize": self._initialize,
            "launch": self._launch_request,
            "restart": self._restart,
            "terminate": self._terminate,
            "configurationDone": self._configuration_done,
            "setBreakpoints": self._set_breakpoints,
            "setFunctionBreakpoints": self._set_function_breakpoints,
            "setDataBreakpoints": self._set_data_breakpoints,
            "setExceptionBreakpoints": self._set_exception_breakpoints,
            "threads": self._threads,
            "pause": self._pause,
            "continue": self._continue,
            "next": partial(self._step, 0),
            "stepIn": partial(self._step, math.inf),
            "stepOut": partial(self._step, -1),
            "stepBack": self._step_back,
            "reverseContinue": self._reverse_continue,
            "evaluate": self._evaluate,
        }

    @property
    def _wishes(self) -> Wishes:
        return self._run.wishes if self._run else self._early_wishes

    @property
    def _stop(self) -> Inspection:
        if not self._inspection:
            raise BadRequest("the program is running" if self._is_running else "no program is running")
        return self._inspection

    def serve(self) -> NoReturn:
        while True:
            while not (self._is_due and self._is_configured):
                self._answer()
            self._is_due = False
            with suppress(_Abandoned):
                status = self._execute()
                self._send(event("exited", exitCode=status))
                self._send(event("terminated"))

    def _execute(self) -> int:
        assert self._opened and self._launch
        opened, launch, wishes = self._opened, self._launch, self._wishes
        wishes.goal, wishes.shown_output = Forward(math.inf if launch.stops_on_entry else -1, "entry"), 0
        for wish in (each for kind in wishes.breakpoints.values() for each in kind):
            wish.hits.clear()
        places = Run(opened.entry, wishes, self, False).obey().values()
        sees_each_op = any(not isinstance(op, str) and is_in_structured_op(op) for op in places)
        while True:
            self._run = run = Run(opened.entry, self._wishes, self, sees_each_op)
            self._is_running = True
            try:
                return self._execute_once(run, opened, launch)
            except StartOver:
                continue
            except Fault as fault:
                found = opened.entry.describe(fault)
                line, column = opened.entry.program.source.position(found.span[0])
                self._tell(f"{launch.program}:{line + 1}:{column + 1}: error: {found.message}", "stderr")
                return 1
            finally:
                self._is_running = False
                run.checkpoints.clear()

    def _execute_once(self, run: Run, opened: Opened, launch: Launch) -> int:
        entry = opened.entry
        run.obey()
        site = entry.start(opened.settings, run.write, [run] * launch.is_debugged, lambda *_: self.poll())
        arguments = opened.read_arguments(site)
        results = run_entry(site, arguments, self._tell)
        shown = [("", *each) for each in zip(results, entry.signature.results, strict=True)]
        pairs = zip(entry.parameters, arguments, strict=True)
        shown += [(f"{each.name} = ", value, each.type) for each, value in pairs if isinstance(value, MemRef)]
        with np.errstate(all="ignore"):
            for name, value, type_ in shown:
                self.write(f"{name}{row_of('', Term.of(value, type_, None), '', Context({}, None, 0), False).text}\n")
        return 0

    # What the run asks of its host.

    def write(self, text: str, is_log: bool = False) -> None:
        if (category := "console" if is_log else "stdout") != self._category:
            self.flush()
        self._category = category
        self._output.append(text)

    def flush(self) -> None:
        if self._output:
            self._connection.send(event("output", category=self._category, output="".join(self._output)))
            self._output.clear()

    def poll(self) -> None:
        self.flush()
        # On the way back, a request waits for the stop. It would else be lost on a run that is not yet there.
        while isinstance(self._wishes.goal, Forward) and self._connection.poll():
            self._answer()

    def stopped(self, stop: Stop) -> None:
        if stop.text and stop.reason != "exception":
            self._tell(stop.text)
        self._announce(stop)
        self._goes_on = False
        try:
            while not self._goes_on:
                self._answer()
        finally:
            self._inspection = None

    def _announce(self, stop: Stop) -> None:
        assert self._run and self._launch
        path = os.path.abspath(self._launch.program)
        self._inspection = Inspection(self._run, stop, path, self._first_line, self._first_column)
        body: Message = {"threadId": thread_id(self._run, self._wishes.focus), "allThreadsStopped": True}
        body |= {"text": stop.text} if stop.text else {}
        body |= {"hitBreakpointIds": list(stop.breakpoints)} if stop.breakpoints else {}
        self._send(event("stopped", reason=stop.reason, **body))

    # Messages.

    def _send(self, message: Message) -> None:
        self.flush()
        self._connection.send(message)

    def _tell(self, text: str, category: str = "console") -> None:
        self._send(event("output", category=category, output=text + "\n"))

    def _answer(self) -> None:
        request = self._connection.recv()
        command, self._afterwards = request["command"], []
        try:
            handler = self._handlers.get(command)
            if not handler and (command in _NEED_A_STOP or command == "vectorLsp/lanes"):
                handler = self._stop.handlers[command]
            if not handler:
                raise BadRequest(f"vector-dap has no request {command[:40]!r}")
            answer = response(request, handler(Arguments(request.get("arguments"))))
        except (BadRequest, BadExpression, Fault) as error:
            answer = response(request, error=str(error))
        except Exception as error:
            traceback.print_exc()
            answer = response(request, error=f"an error in vector-dap itself: {error!r}")
        self._send(answer)
        for action in self._afterwards:
            action()

    # Setting up.

    def _initialize(self, given: Arguments) -> Message:
        self._first_line = int(given.optional("linesStartAt1", bool) is not False)
        self._first_column = int(given.optional("columnsStartAt1", bool) is not False)
        self._afterwards.append(lambda: self._send(event("initialized")))
        filters = [{"filter": name, "label": f"Where {words} arises"} for name, words in FILTERS.items()]
        return {f"supports{each}": True for each in _SUPPORTED} | {"exceptionBreakpointFilters": filters}

    def _launch_request(self, given: Arguments) -> None:
        if self._launch:
            raise BadRequest("a program has been launched already")
        self._load(Launch.of(given))

    def _restart(self, given: Arguments) -> None:
        launch = Launch.of(given.inner("arguments")) if given.optional("arguments", dict) else self._launch
        if not launch:
            raise BadRequest("no program has been launched")
        self._load(launch)
        self._afterwards.append(self._abandon)

    def _load(self, launch: Launch) -> None:
        opened, wishes = self._open(launch), self._wishes
        if not self._launch:
            wishes.breakpoints["line"] = self._early_lines.get(os.path.realpath(launch.program), [])
        self._launch, self._opened, self._is_due = launch, opened, True
        if opened.note:
            self._tell(opened.note)
        self._run = Run(opened.entry, wishes, self, False) if not self._is_running else self._run
        for each in self._described(*wishes.breakpoints["line"], *wishes.breakpoints.get("function", ()), anew=True):
            self._afterwards.append(partial(self._send, event("breakpoint", reason="changed", breakpoint=each)))

    def _abandon(self) -> None:
        if self._is_running:
            raise _Abandoned

    def _terminate(self, given: Arguments) -> None:
        self._is_due = False
        self._afterwards += [partial(self._send, event("terminated")), self._abandon]

    def _configuration_done(self, given: Arguments) -> None:
        self._is_configured = True

    # Breakpoints.

    def _wish(self, given: Arguments, where: Any, label: str = "") -> Breakpoint:
        """One that has not changed keeps its number and its hits."""
        texts = given.text("condition"), given.text("hitCondition"), given.optional("logMessage", str) or ""
        wish = Breakpoint(self._wishes.last_number + 1, where, *texts, label)
        for old in (each for kind in self._wishes.breakpoints.values() for each in kind):
            if replace(wish, number=old.number, hits=old.hits) == old:
                return old
        self._wishes.last_number += 1
        return wish

    def _described(self, *wishes: Breakpoint, anew: bool = False) -> list[Message]:
        if not self._run or not self._opened:
            return [{"id": wish.number, "verified": False, "reason": "pending"} for wish in wishes]
        entry = self._opened.entry
        places = (Run(entry, self._wishes, self, False) if anew else self._run).obey()
        return [
            {"id": wish.number, "verified": False, "message": place}
            if isinstance(place := places.get(wish.number, "this file is not the one that runs"), str)
            else {"id": wish.number, "verified": True, "line": line_of(entry, place) - 1 + self._first_line}
            for wish in wishes
        ]

    def _set(self, kind: Kind, wishes: list[Breakpoint]) -> Message:
        self._wishes.breakpoints[kind] = wishes
        return {"breakpoints": self._described(*wishes)}

    def _set_breakpoints(self, given: Arguments) -> Message:
        path = os.path.realpath(given.inner("source").text("path").replace("\0", ""))
        wishes = [
            self._wish(each, each.needed("line", int) + 1 - self._first_line) for each in given.each("breakpoints")
        ]
        if not self._launch:
            self._early_lines[path] = wishes
        elif path == os.path.realpath(self._launch.program):
            return self._set("line", wishes)
        return {"breakpoints": self._described(*wishes)}

    def _set_function_breakpoints(self, given: Arguments) -> Message:
        return self._set("function", [self._wish(each, each.needed("name", str)) for each in given.each("breakpoints")])

    def _set_data_breakpoints(self, given: Arguments) -> Message:
        wishes, described = [], list[Message]()
        for each in given.each("breakpoints"):
            try:
                wish = self._wish(each, *cells_in(each.needed("dataId", str)))
                if wish.condition or each.text("accessType") not in ("", "write"):
                    raise BadRequest("a data breakpoint stops at writes, and takes a hit count but no condition")
                if wish.hit_condition:
                    hit_test(wish.hit_condition)
                wishes.append(wish)
                described.append({"id": wish.number, "verified": True})
            except (BadRequest, BadExpression) as error:
                described.append({"verified": False, "message": str(error)})
        self._set("data", wishes)
        return {"breakpoints": described}

    def _set_exception_breakpoints(self, given: Arguments) -> None:
        self._wishes.filters = frozenset(name for name in FILTERS if name in (given.optional("filters", list) or ()))
        self._described()

    # Steering.

    def _threads(self, given: Arguments) -> Message:
        waves = self._inspection.threads() if self._inspection else []
        name = f"@{self._opened.entry.name}" if self._opened else "main"
        return {"threads": waves or [{"id": HOST_THREAD, "name": name}]}

    def _pause(self, given: Arguments) -> None:
        if self._run and self._is_running and not self._inspection:
            self._run.pause()

    def _continue(self, given: Arguments) -> Message:
        self._stop.run.wishes.goal, self._goes_on = Forward(), True
        return {"allThreadsContinued": True}

    def _follow(self, given: Arguments) -> int:
        """Makes the request's wave the one that is followed, and gives the depth of its op."""
        run = self._stop.run
        stack = stack_of(run, wave_of(given))
        if stack and stack[0].serial not in (None, run.wishes.focus):
            run.wishes.focus, run.wishes.is_picked = stack[0].serial, False
        return stack[0].depth if stack else len(run.levels) - 1

    def _step(self, levels_down: float, given: Arguments) -> None:
        self._wishes.goal, self._goes_on = Forward(self._follow(given) + levels_down), True

    def _step_back(self, given: Arguments) -> None:
        self._follow(given)
        self._afterwards.append(partial(self._stop.run.step_back, given.text("granularity") == "instruction"))

    def _reverse_continue(self, given: Arguments) -> None:
        run = self._stop.run
        self._afterwards.append(partial(run.go_back, Search(run.time, START, at_breakpoints=True)))

    def _evaluate(self, given: Arguments) -> Message:
        """The console also takes commands."""
        stop, text = self._stop, given.text("expression")
        word, _, rest = text.partition(" ")
        if given.text("context") in ("watch", "hover") or not (is_pick(text) or word == "origin" or text == "hex"):
            return stop.handlers["evaluate"](given)
        if word == "origin":
            view = stop.view(given)
            search, result = view.origin_of(rest), f"going back to the origin of {rest.strip()}"
            if view.serial is not None:
                self._wishes.focus, self._wishes.is_picked = view.serial, True
            moves_on = event("continued", threadId=thread_id(stop.run, view.serial), allThreadsContinued=True)
            self._afterwards += [partial(self._send, moves_on), partial(stop.run.go_back, search)]
            return {"result": result, "variablesReference": 0}
        if text == "hex":
            self._wishes.as_hex = not self._wishes.as_hex
            result = "values are shown as " + ("bits" if self._wishes.as_hex else "numbers")
        else:
            result = pick(stop.run, text)
        # Every client asks anew after a stop.
        self._afterwards.append(partial(self._announce, stop.stop))
        return {"result": result, "variablesReference": 0}
