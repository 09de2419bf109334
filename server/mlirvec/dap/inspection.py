"""The requests that look at a stopped run."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from mlirvec.analysis.provenance import MOST_LANES, provenance
from mlirvec.dap.arguments import Arguments, BadRequest
from mlirvec.dap.relay import Message
from mlirvec.debugger.expressions import Expression
from mlirvec.debugger.rows import Row, Rows, all_lanes, row_of
from mlirvec.debugger.run import Run
from mlirvec.debugger.state import View, stack_of, waves_of
from mlirvec.debugger.terms import Cells
from mlirvec.debugger.wishes import Stop
from mlirvec.ir.operations import Operation, Value
from mlirvec.syntax.source import Span

T = TypeVar("T")

HOST_THREAD = 1
_FIRST_WAVE = 2
_SMALLEST_WAVE = 32
_MOST_ROWS = 10_000


class _Handles(Generic[T]):
    def __init__(self, name: str) -> None:
        self._name, self._all = name, list[T]()

    def add(self, thing: T) -> int:
        self._all.append(thing)
        return len(self._all)

    def get(self, given: Arguments) -> T:
        if not 0 < (number := given.needed(self._name, int)) <= len(self._all):
            raise BadRequest(f"there is no {self._name} {number} at this stop")
        return self._all[number - 1]


def wave_of(given: Arguments) -> int | None:
    """The serial of the first thread of the wave that a request names."""
    number = given.optional("threadId", int) or HOST_THREAD
    return (number - _FIRST_WAVE) * _SMALLEST_WAVE if number >= _FIRST_WAVE else None


def thread_id(run: Run, serial: int | None) -> int:
    if serial is None or not (threads := run.machine.threads):
        return HOST_THREAD
    return _FIRST_WAVE + (serial - serial % threads.grid.wave_size) // _SMALLEST_WAVE


def cells_in(data_id: str) -> tuple[Cells, str]:
    """The memory that an id stands for, and its name."""
    *numbers, label = data_id.split(":", 3)
    if len(numbers) != 3 or not all(each.isdecimal() and len(each) < 20 for each in numbers):
        raise BadRequest(f"{data_id[:40]} is no dataId of this adapter")
    return Cells(*map(int, numbers)), label


class Inspection:
    """It lasts for one stop, and so do the numbers that it hands out."""

    def __init__(self, run: Run, stop: Stop, path: str, first_line: int, first_column: int) -> None:
        self.run, self.stop, self._first_line, self._first_column = run, stop, first_line, first_column
        self._source = {"name": os.path.basename(path), "path": path}
        self._views = _Handles[View]("frameId")
        self._rows = _Handles[tuple[Rows, str]]("variablesReference")
        self._values = _Handles[Value]("locationReference")
        self.handlers: dict[str, Callable[[Arguments], Message]] = {
            "stackTrace": self._stack_trace,
            "scopes": self._scopes,
            "variables": self._variables,
            "evaluate": self._evaluate,
            "locations": self._locations,
            "exceptionInfo": self._exception_info,
            "dataBreakpointInfo": self._data_breakpoint_info,
            "vectorLsp/lanes": self._lanes,
        }

    def threads(self) -> list[Message]:
        threads = self.run.machine.threads
        return [{"id": thread_id(self.run, w.serial), "name": w.name} for w in (waves_of(threads) if threads else ())]

    def view(self, given: Arguments) -> View:
        if given.optional("frameId", int):
            return self._views.get(given)
        if not (stack := stack_of(self.run, None)):
            raise BadRequest("this thread is not running")
        return stack[0]

    def _place(self, op: Operation, span: Span) -> Message:
        entry = self.run.entry
        line, column = entry.program.source.position(entry.chunk.locate(op, span)[0], "utf-16")
        return {"source": self._source, "line": line + self._first_line, "column": column + self._first_column}

    def _stack_trace(self, given: Arguments) -> Message:
        stack, start = stack_of(self.run, wave_of(given)), given.optional("startFrame", int) or 0
        frames = [
            {"id": self._views.add(view), "name": view.name, **self._place(view.level.op, view.level.op.span)}
            for view in stack[start:][: given.optional("levels", int) or None]
        ]
        return {"stackFrames": frames, "totalFrames": len(stack)}

    def _expanding(self, rows: Rows | None, expression: str = "") -> Message:
        if rows is None:
            return {"variablesReference": 0}
        kind = "indexedVariables" if rows.is_indexed else "namedVariables"
        return {"variablesReference": self._rows.add((rows, expression)), kind: rows.count}

    def _scopes(self, given: Arguments) -> Message:
        groups = self._views.get(given).groups()
        scopes = [{"name": name, "expensive": False, **self._expanding(rows)} for name, rows in groups.items()]
        scopes[0]["presentationHint"] = "locals"
        return {"scopes": scopes}

    def _as_hex(self, given: Arguments) -> bool:
        return given.inner("format").optional("hex", bool) or self.run.wishes.as_hex

    def _variable(self, row: Row) -> Message:
        variable = {"name": row.name, "value": row.text, "type": row.type}
        variable |= {"evaluateName": row.expression} if row.expression else {}
        place = {"declarationLocationReference": self._values.add(row.value)} if row.value else {}
        return variable | place | self._expanding(row.children, row.expression)

    def _variables(self, given: Arguments) -> Message:
        (rows, _), start = self._rows.get(given), max(given.optional("start", int) or 0, 0)
        if given.text("filter") == ("named" if rows.is_indexed else "indexed"):
            return {"variables": []}
        wanted = range(start, rows.count)[: given.optional("count", int) or None]
        with rows.context.running():
            variables = [self._variable(rows.row(number, self._as_hex(given))) for number in wanted[:_MOST_ROWS]]
        if rest := len(wanted[_MOST_ROWS:]):
            variables.append(self._variable(Row("…", f"{rest:,} more; a watch shows any of them")))
        return {"variables": variables}

    def _evaluate(self, given: Arguments) -> Message:
        view, text = self.view(given), given.text("expression")
        as_hex, text = self._as_hex(given) or text.endswith(",x"), text.removesuffix(",x")
        with (context := view.context).running():
            row = row_of(text, Expression(text, view.scope).evaluate(context), text, context, as_hex)
        name = text if " " not in text.replace(", ", "") else f"({text})"
        return {"result": row.text, "type": row.type, **self._expanding(row.children, name)}

    def _locations(self, given: Arguments) -> Message:
        value = self._values.get(given)
        owner = value.op or (value.block and value.block.region.op)
        assert owner
        return self._place(owner, value.span)

    def _exception_info(self, given: Arguments) -> Message:
        if not self.stop.code:
            raise BadRequest("the run has not stopped at an exception")
        entry, notes = self.run.entry, self.run.fault.notes if self.run.fault else []
        lines = [
            text + (f" (line {entry.chunk.line_and_column(entry.program.source, op)[0]})" if op else "")
            for text, op in notes
        ]
        return {
            "exceptionId": self.stop.code,
            "description": "\n".join([self.stop.text, *lines]),
            "breakMode": "always",
        }

    def _data_breakpoint_info(self, given: Arguments) -> Message:
        name, term = given.text("name"), None
        if given.optional("variablesReference", int):
            (rows, whole), index = self._rows.get(given), name.strip("[]")
            context = rows.context
            if rows.term and index.isdecimal() and len(index) < 19:
                term, name = rows.term.at(np.array([int(index)])), rows.row(int(index), False).expression or whole
        else:
            context = (view := self.view(given)).context
            with context.running():
                term = Expression(name, view.scope).evaluate(context)
        with context.running():
            cells = term and term.cells()
        if not cells:
            return {"dataId": None, "description": "only an element of a memref can be watched"}
        data_id = f"{cells.allocation}:{cells.start}:{cells.end}:{name}"
        return {"dataId": data_id, "description": name, "accessTypes": ["write"]}

    def _lanes(self, given: Arguments) -> Message:
        """What the lane inspector draws."""
        view = self.view(given)
        if not (value := view.scope.get(given.text("name"))):
            raise BadRequest(f"{given.text('name')[:40]} is not in scope here")
        with (context := view.context).running():
            texts = all_lanes(term := context.term(value), MOST_LANES)
        moves = provenance(self.run.entry.chunk, value.op, self.run.machine.settings) if value.op else []
        note = "At the debugger's stop" + (f", in {context.threads.name()}." if context.threads else ".")
        return {
            "name": value.name,
            "type": str(value.type),
            "shape": term.shape if texts else [],
            "values": texts,
            "sources": next((each.places for each in moves if each.value == value.name and not each.is_write), None),
            "masked": None,
            "layout": None,
            "threads": None,
            "buffer": None,
            "pickers": [],
            "note": note if texts else f"Only numbers are drawn, up to {MOST_LANES:,} lanes.",
        }
