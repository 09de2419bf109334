"""The public way to call MLIR from Python."""

import os
import sys
from collections.abc import Sequence
from operator import index
from typing import Any, TextIO

import numpy as np

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.base.wording import joined
from mlirvec.dialects import read_to_run
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.dispatch.arguments import WrongArgument, read_all
from mlirvec.interpreter.entry import NoEntry, errors_of, find_entries, run
from mlirvec.interpreter.io.arrays import from_array, to_array
from mlirvec.interpreter.io.bindings import BindingType, as_stored
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import Fault, Interrupted
from mlirvec.numerics.lanes import Array
from mlirvec.syntax.source import NotText, Source, decode

_DEFAULTS = RunSettings()


class MlirError(Exception):
    """The text has an error, or a run stopped. `line` and `column` count from 1."""

    def __init__(self, file: str, line: int, column: int, code: str, message: str) -> None:
        super().__init__(f"{file}:{line}:{column}: error: {message}")
        self.file, self.line, self.column, self.code, self.message = file, line, column, code, message


def _write_back(memory: MemRef, type_: Type, array: Array) -> None:
    """An array that the function merely read keeps its digits, even if the memref's elements are narrower."""
    if memory.buffer.allocation.is_written and not memory.buffer.allocation.ended:
        if isinstance(type_, BindingType) and (array.flags.c_contiguous or not type_.is_raw):
            array = as_stored(array, type_)
        if array.shape != memory.shape + memory.element_shape or not array.flags.writeable:
            raise ValueError(f"the function writes to a {type_}, so it needs a writable array of that shape")
        array[...] = to_array(memory, type_)


def _sizes(name: str, sizes: Sequence[int] | None) -> tuple[int, ...] | None:
    if sizes is not None and not (0 < len(sizes) <= 3 and min(sizes) > 0):
        raise ValueError(f"{name} must be one to three positive sizes, not {sizes}")
    return None if sizes is None else (*map(index, sizes), 1, 1)[:3]


class Module:
    """A checked MLIR text. `load` and `loads` make one."""

    def __init__(self, raw: bytes, name: str) -> None:
        self._name = name
        try:
            self._program = read_to_run(Source(decode(raw)))
        except NotText as error:
            raise MlirError(name, 1, 1, "syntax", str(error)) from None
        if errors := errors_of(self._program):
            raise self._error(errors[0])

    def _error(self, diagnostic: Diagnostic) -> MlirError:
        line, column = self._program.source.position(diagnostic.span[0])
        error = MlirError(self._name, line + 1, column + 1, diagnostic.code, diagnostic.message)
        for note in diagnostic.notes:
            error.add_note(
                note.message + (f" (line {self._program.source.line_of(note.span[0]) + 1})" if note.span else "")
            )
        return error

    def call(
        self,
        name: str | None,
        *arguments: Any,
        vscale: int = _DEFAULTS.vscale,
        output: TextIO | None = None,
        max_steps: int = _DEFAULTS.max_steps,
        max_depth: int = _DEFAULTS.max_depth,
        max_memory: int = _DEFAULTS.max_memory,
        target: str | None = None,
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
        check_races: bool = True,
    ) -> Any:
        """Runs a function. Gives None, an array or a tuple of arrays, as it has no, one or more results.

        An array that is passed as a memref gets what the function wrote. Poison lanes come back masked.
        A kernel is launched with the `grid`, the `block` and the `target` that its file gives, unless these replace
        them. With None for the name, the function is the one that `vector-eval` would choose.
        """
        try:
            entry = find_entries(self._program, name)[0]
        except NoEntry as error:
            raise LookupError(str(error)) from None
        if (entry.function.broken or entry.dispatch) and (errors := entry.errors()):
            raise self._error(errors[0])
        signature = entry.signature
        if len(arguments) != len(signature.inputs):
            raise TypeError(f"@{entry.name} has the type {signature}, but gets {len(arguments)} arguments")
        if vscale < 1:
            raise ValueError(f"vscale must be positive, not {vscale}")
        if target is not None and target not in TARGETS:
            raise ValueError(f"target must be one of {joined(TARGETS)}, not {target!r}")
        settings = RunSettings(
            vscale,
            max_steps=max_steps,
            max_depth=max_depth,
            max_memory=max_memory,
            target=TARGETS.get(target or "", _DEFAULTS.target),
            is_target_chosen=target is not None,
            grid=_sizes("grid", grid),
            block=_sizes("block", block),
            check_races=check_races,
        )
        try:
            site = entry.start(settings, (output or sys.stdout).write)
            try:
                values = read_all(site, arguments, from_array)
            except WrongArgument as error:
                raise ValueError(f"argument {error.parameter.name} of @{entry.name}: {error}") from None
            results = tuple(map(to_array, run(site, values), signature.results))
            for argument, value, type_ in zip(arguments, values, signature.inputs, strict=True):
                if isinstance(value, MemRef) and isinstance(argument, np.ndarray):
                    _write_back(value, type_, argument)
        except Fault as fault:
            if isinstance(fault, Interrupted):
                raise KeyboardInterrupt from None
            raise self._error(entry.describe(fault)) from None
        return results[0] if len(results) == 1 else results or None


def load(path: str | os.PathLike[str]) -> Module:
    """Reads and checks a file."""
    with open(path, "rb") as file:
        return Module(file.read(), os.fspath(path))


def loads(text: str) -> Module:
    """Reads and checks a text."""
    return Module(text.encode(errors="surrogateescape"), "<string>")
