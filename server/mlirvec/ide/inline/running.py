"""A full run of one function, for the Run command."""

from mlirvec.amdgpu.targets import DEFAULT_TARGET, Target
from mlirvec.ide.inline.inputs import BadComment, Checkpoint, given_inputs, plan_for, sample_inputs
from mlirvec.interpreter.core.budget import Checkpoints
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.printing import BYTES_PER_PRINTED_LANE, show
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.numerics.faults import Fault, LimitReached
from mlirvec.numerics.lanes import Lanes

_MOST_MEMORY = 512 << 20
_MOST_OUTPUT = 1 << 20


class _Output:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._size = 0

    def write(self, text: str) -> None:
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


def run_function(
    program: Program,
    chunk: Chunk,
    function: Operation,
    vscale: int | None,
    target: Target = DEFAULT_TARGET,
    checkpoint: Checkpoint = lambda: None,
) -> str:
    """Gives what `vector-eval` would print, under a line that tells where the arguments come from."""
    entry, output = Entry(program, chunk, function), _Output()
    if errors := entry.errors():
        return _error(program, errors[0]) + "\n"
    if len(function.regions[0].blocks[0].arguments) > len(function["function_type"].inputs):
        return f"error: @{entry.name} has workgroup or private buffers; run a function that launches it\n"
    try:
        inputs = given_inputs(chunk, plan_for(program, chunk, function), vscale, checkpoint)
    except BadComment as error:
        return f"error: the vector-eval comment cannot be used: {error}\n"
    if inputs is None or None in inputs.arguments:
        inputs = sample_inputs(chunk, function, vscale)
    parameters, arguments = entry.parameters, inputs.arguments if inputs else []
    if len(arguments) != len(parameters) or None in arguments:
        return f"error: there are no samples for all arguments of @{entry.name}; give them in a vector-eval comment\n"
    if inputs:
        output.line(f"@{entry.name} with {inputs.label}:")
    settings = RunSettings((inputs.vscale if inputs else vscale) or 1, max_memory=_MOST_MEMORY, target=target)
    site = entry.start(settings, output.write, [Checkpoints(checkpoint)])
    try:
        shown = [("", *each) for each in zip(run(site, arguments, output.line), entry.signature.results, strict=True)]
        pairs = zip(parameters, arguments, strict=True)
        shown += [(f"{each.name} = ", value, each.type) for each, value in pairs if isinstance(value, MemRef)]
        for name, value, type_ in shown:
            site.machine.heap.check_size(
                value.shape if isinstance(value, Lanes | MemRef) else (), BYTES_PER_PRINTED_LANE
            )
            output.line(name + show(value, type_))
    except Fault as fault:
        output.line(_error(program, entry.describe(fault)))
    return "".join(output.pieces) or f"@{entry.name} ran, and printed nothing\n"
