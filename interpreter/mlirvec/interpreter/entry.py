"""Finds the function to run, and runs it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mlirvec.base.wording import did_you_mean, joined, nearest
from mlirvec.dialects.shared.functions import is_callable
from mlirvec.interpreter.core.budget import Budget
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.races.check import RaceCheck
from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import FunctionType
from mlirvec.numerics.faults import CannotRun, Fault

# Each call of the program takes about a dozen of Python's frames. Many more than this overflow the C stack.
_PYTHON_FRAMES = 50_000
_MOST_LISTED = 8


class NoEntry(ValueError):
    """The message says why, and what would do."""


@dataclass(frozen=True, slots=True)
class Entry:
    program: Program
    chunk: Chunk
    function: Operation

    @property
    def name(self) -> str:
        return symbol_name(self.function) or ""

    @property
    def signature(self) -> FunctionType:
        signature: FunctionType = self.function["function_type"]
        return signature

    @property
    def parameters(self) -> list[Value]:
        return self.function.regions[0].blocks[0].arguments

    def errors(self) -> list[Diagnostic]:
        """Those of its chunk, which keep it from running."""
        start, end = self.chunk.span
        errors = [found for found in errors_of(self.program) if start <= found.span[0] <= end]
        if self.function.broken and not errors:
            return [self.describe(CannotRun(f"@{self.name} cannot be evaluated as it is written"))]
        return errors

    def start(
        self,
        settings: RunSettings,
        write: Callable[[str], object],
        listeners: Sequence[Listener] = (),
        on_progress: Callable[[int, Operation], None] | None = None,
    ) -> Site:
        """The function on a new machine."""
        checks = [RaceCheck()] * settings.check_races
        machine = Machine(self.chunk, settings, write, [*checks, *listeners, Budget(settings.max_steps, on_progress)])
        return Site(self.function, machine)

    def describe(self, fault: Fault) -> Diagnostic:
        """With the call stack as notes, and spans in the file."""
        op = fault.op or self.function
        frames = fault.callers if len(fault.callers) <= _MOST_LISTED else fault.callers[: _MOST_LISTED - 1]
        notes = [Note(text, self.chunk.locate(at, at.name_span) if at else None) for text, at in fault.notes]
        notes += [Note("called from here", self.chunk.locate(call, call.name_span)) for call in frames]
        if skipped := len(fault.callers) - len(frames):
            outermost = fault.callers[-1]
            notes.append(
                Note(f"and {skipped} more calls, the first here", self.chunk.locate(outermost, outermost.name_span))
            )
        message = (isinstance(fault, CannotRun) and self.chunk.absence(op)) or fault.message
        return Diagnostic(fault.code, message, self.chunk.locate(op, op.name_span), notes=tuple(notes))


def errors_of(program: Program) -> list[Diagnostic]:
    return [found for found in program.diagnostics() if found.severity == "error"]


def find_entries(program: Program, name: str | None) -> list[Entry]:
    """The functions of that name, or else `main`, or else the only one. Chunks and modules may each have their own."""
    entries = [
        Entry(program, chunk, op)
        for chunk in program.chunks
        for op in chunk.definitions
        if is_callable(op) and op.region("body")
    ]
    wanted = "main" if name is None else name.removeprefix("@")
    if found := [entry for entry in entries if entry.name == wanted] or (
        entries if name is None and len(entries) == 1 else []
    ):
        return found
    names = list(dict.fromkeys(f"@{entry.name}" for entry in entries))
    if not names:
        raise NoEntry(
            "the file is empty" if not program.source.text.strip() else "the file has no function with a body to run"
        )
    listed = joined(names[:_MOST_LISTED] + ["…"] * (len(names) > _MOST_LISTED))
    if name is None:
        raise NoEntry(f"there is no @main; choose one of {listed} with --entry")
    hint = did_you_mean(nearest(f"@{wanted}", names)) or f"; there are {listed}"
    raise NoEntry(f"there is no function @{wanted} with a body{hint}")


@contextmanager
def _deep_stack() -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _PYTHON_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def run(site: Site, arguments: Sequence[Any]) -> Sequence[Any]:
    with _deep_stack():
        return site.machine.run(site.op, arguments)
