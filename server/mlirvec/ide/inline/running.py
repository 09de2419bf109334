"""A full run of one function, for the Run command."""

import math
from dataclasses import replace
from typing import Any

from mlirvec.amdgpu.targets import DEFAULT_TARGET, Target
from mlirvec.dialects.shared.kernels import is_kernel
from mlirvec.ide.inline.eval_comments import comment_of
from mlirvec.ide.inline.inputs import BadComment, CallerRuns, Checkpoint, given_inputs, plan_for, sample_inputs
from mlirvec.ide.inline.starts import begin
from mlirvec.interpreter.core.budget import Checkpoints
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.bindings import BindingType
from mlirvec.interpreter.io.printing import BYTES_PER_PRINTED_LANE, show, summary
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import Type
from mlirvec.numerics.faults import CannotRun, Fault, LimitReached
from mlirvec.numerics.lanes import Lanes

MOST_MEMORY = 512 << 20
_MOST_OUTPUT = 1 << 20
_MOST_ELEMENTS = 4096


class _Output:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._size = 0

    def write(self, text: str) -> None:
        if text and not self._size:
            self.line("Printed:")
        self.pieces.append(text[: _MOST_OUTPUT - self._size])
        self._size += len(text)
        if self._size > _MOST_OUTPUT:
            raise LimitReached(f"the output has reached {_MOST_OUTPUT >> 20} MiB, which is the limit in an editor")

    def line(self, text: str) -> None:
        is_open = self.pieces and not self.pieces[-1].endswith("\n")
        self.pieces.append("\n" * bool(is_open) + text[:_MOST_OUTPUT] + "\n")


def _error(program: Program, found: Diagnostic) -> str:
    notes = [f"line {program.source.line_of(n.span[0]) + 1}: note: {n.message}" for n in found.notes if n.span]
    message = found.message.replace("; --max", "; vector-eval --max")
    return "\n".join([f"line {program.source.line_of(found.span[0]) + 1}: error: {message}", *notes])


def _start(
    entry: Entry, settings: RunSettings, vscale: int | None, output: _Output, checkpoint: Checkpoint
) -> tuple[Site, list[Any]]:
    """Says where the arguments come from, and gives them with the function on a new machine."""
    program, chunk, function = entry.program, entry.chunk, entry.function
    if entry.dispatch or is_kernel(function):
        comment = comment_of(program, chunk, function)
        started = begin(entry, comment.text if comment else None, settings, [Checkpoints(checkpoint)], output.write)
        if started.kind != "caller":
            output.line(f"@{entry.name} with {started.label}:")
        return started.site, started.arguments
    inputs = given_inputs(chunk, plan_for(program, chunk, function), vscale, checkpoint, CallerRuns())
    if inputs is None or None in inputs.arguments:
        inputs = sample_inputs(chunk, function, vscale)
    arguments = list(inputs.arguments) if inputs else []
    if len(arguments) != len(entry.parameters) or None in arguments:
        raise CannotRun(f"there are no samples for all arguments of @{entry.name}; give them in a vector-eval comment")
    if inputs:
        output.line(f"@{entry.name} with {inputs.label}:")
        settings = replace(settings, vscale=inputs.vscale or 1)
    return entry.start(settings, output.write, [Checkpoints(checkpoint)]), arguments


def _text(site: Site, value: Any, type_: Type) -> str:
    shape = site.machine.heap.check_size(
        value.shape if isinstance(value, Lanes | MemRef) else (), BYTES_PER_PRINTED_LANE
    )
    if isinstance(type_, BindingType) and math.prod(shape) > _MOST_ELEMENTS:
        return summary(value.read_all(), type_, 64)
    return show(value, type_)


def run_function(
    program: Program,
    chunk: Chunk,
    function: Operation,
    vscale: int | None,
    target: Target = DEFAULT_TARGET,
    checkpoint: Checkpoint = lambda: None,
) -> str:
    """Tells where the arguments come from, what was printed and returned, and what the buffers hold afterwards."""
    entry, output = Entry(program, chunk, function), _Output()
    if errors := entry.errors():
        return _error(program, errors[0]) + "\n"
    settings = RunSettings(vscale or 1, max_memory=MOST_MEMORY, target=target)
    try:
        site, arguments = _start(entry, settings, vscale, output, checkpoint)
        results = list(zip(run(site, arguments, output.line), entry.signature.results, strict=True))
        for line in ["Returned:"] * bool(results) + [_text(site, *each) for each in results]:
            output.line(line)
        buffers = [each for each in zip(entry.parameters, arguments, strict=True) if isinstance(each[1], MemRef)]
        if buffers:
            output.line("Buffers afterwards:")
        for parameter, memory in buffers:
            output.line(f"{parameter.name} = {_text(site, memory, parameter.type)}")
    except BadComment as error:
        return f"error: the vector-eval comment cannot be used: {error}\n"
    except Fault as fault:
        output.line(_error(program, entry.describe(fault)))
    return "".join(output.pieces) or f"@{entry.name} ran, and printed and returned nothing\n"
