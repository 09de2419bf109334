"""Finds the function to run, and runs it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mlirvec.base.wording import did_you_mean, joined, nearest
from mlirvec.dialects.shared.compilers import dispatch_of, drives_dispatches
from mlirvec.dialects.shared.functions import is_callable
from mlirvec.dialects.shared.kernels import is_kernel, known_size
from mlirvec.interpreter.core.budget import Budget
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.dispatch.arguments import parameters_of
from mlirvec.interpreter.launch.spinning import SpinCheck
from mlirvec.interpreter.races.check import RaceCheck
from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FunctionType
from mlirvec.numerics.faults import CannotRun, Fault

if TYPE_CHECKING:
    from mlirvec.dialects.shared.dispatches import Dispatch

# Each call of the program takes about a dozen of Python's frames. Many more than this overflow the C stack.
_PYTHON_FRAMES = 50_000
_MOST_LISTED = 8


class NoEntry(ValueError):
    """The message says why, and what would do."""


@dataclass(frozen=True)
class Entry:
    program: Program
    chunk: Chunk
    function: Operation

    @property
    def name(self) -> str:
        return symbol_name(self.function) or ""

    @cached_property
    def dispatch(self) -> "Dispatch | None":
        """Set if a compiler has made the function a kernel."""
        return dispatch_of(self.chunk, self.function)

    @property
    def signature(self) -> FunctionType:
        """The types of what the user passes, and gets."""
        return FunctionType(tuple(each.type for each in self.parameters), self.function["function_type"].results)

    @cached_property
    def parameters(self) -> list[Value]:
        """Those of the function, or else the bindings and then the push constants of a dispatch."""
        return parameters_of(self.chunk, self.function)

    def errors(self) -> list[Diagnostic]:
        """Those of its chunk, which keep it from running."""
        start, end = self.chunk.span
        errors = [found for found in errors_of(self.program) if start <= found.span[0] <= end]
        if self.function.broken and not errors:
            return [self.describe(CannotRun(f"@{self.name} cannot be evaluated as it is written"))]
        if not errors and self.dispatch:
            try:
                self._check_interface(self.dispatch)
            except Fault as fault:
                return [self.describe(fault)]
        return errors

    def _check_interface(self, dispatch: "Dispatch") -> None:
        if dispatch.obstacle:
            fault = CannotRun(dispatch.obstacle[1])
            fault.op = dispatch.obstacle[0]
            raise fault
        parameters_of(self.chunk, self.function)

    def start(
        self,
        settings: RunSettings,
        write: Callable[[str], object],
        listeners: Sequence[Listener] = (),
        on_progress: Callable[[int, Operation], None] | None = None,
    ) -> Site:
        """The function on a new machine."""
        if self.dispatch and not settings.is_target_chosen:
            from mlirvec.amdgpu.choosing import target_for

            settings = replace(settings, target=target_for(self.dispatch, settings.target).value)
        checks = [*[RaceCheck()] * settings.check_races, SpinCheck()]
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


def _default_entries(entries: list[Entry]) -> list[Entry]:
    """Those among which the user must choose, if they have different names."""
    mains = [entry for entry in entries if entry.name == "main" and is_callable(entry.function)]
    if any(entry.dispatch or not drives_dispatches(entry.function) for entry in mains):
        return mains
    if dispatches := [entry for entry in entries if entry.dispatch]:
        return dispatches
    kernels = [entry for entry in entries if is_kernel(entry.function)]
    is_launched = kernels and any(op.kind == "gpu.launch_func" for entry in entries for op in entry.function.walk())
    callables = [entry for entry in entries if is_callable(entry.function)]
    return mains or (kernels if len(kernels) == 1 and not is_launched else callables or kernels)


def find_entries(program: Program, name: str | None) -> list[Entry]:
    """The functions of that name. Without one: `main`, unless it only drives dispatches, or else the only dispatch,
    kernel or function. Chunks and modules may each have their own."""
    entries = [
        Entry(program, chunk, op)
        for chunk in program.chunks
        for op in chunk.definitions
        if op.has_trait(Trait.FUNCTION) and op.region("body")
    ]
    wanted = (name or "").removeprefix("@")
    if name is None:
        entries = _default_entries(entries)
        if len({entry.name for entry in entries}) == 1:
            return entries
    elif found := [entry for entry in entries if entry.name == wanted]:
        return sorted(found, key=lambda entry: not is_callable(entry.function))
    names = list(dict.fromkeys(f"@{entry.name}" for entry in entries))
    if not names:
        raise NoEntry(
            "the file is empty" if not program.source.text.strip() else "the file has no function with a body to run"
        )
    listed = joined(names[:_MOST_LISTED] + ["…"] * (len(names) > _MOST_LISTED))
    if name is None:
        reason = f"there are {len(names)} dispatches" if entries[0].dispatch else "there is no @main"
        raise NoEntry(f"{reason}; choose one of {listed} with --entry")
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


def _kernel_of(site: Site) -> "Dispatch | None":
    """How the function is launched, unless nothing speaks of a launch: then it is called."""
    function, settings = site.op, site.machine.settings
    if dispatch := dispatch_of(site.machine.chunk, function):
        return dispatch
    has_buffers = len(function.regions[0].blocks[0].arguments) > len(function["function_type"].inputs)
    has_size = is_kernel(function) and (known_size(function, "grid") or known_size(function, "block"))
    if not (settings.grid or settings.block or has_size or has_buffers):
        return None
    from mlirvec.dialects.shared.dispatches import bare_kernel

    return bare_kernel(function)


def run(site: Site, arguments: Sequence[Any], tell: Callable[[str], object] = str) -> Sequence[Any]:
    """If the function is a kernel, `tell` gets a line on how it is launched."""
    with _deep_stack():
        if (dispatch := _kernel_of(site)) is None:
            return site.machine.run(site.op, arguments)
        from mlirvec.interpreter.dispatch.launching import run_dispatch

        return run_dispatch(site, dispatch, arguments, tell)
