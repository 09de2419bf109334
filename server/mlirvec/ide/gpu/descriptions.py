"""What hovers and hints say about the AMDGPU code of an op."""

from collections import Counter
from collections.abc import Iterator

from mlirvec.amdgpu.matrix.fitting import verdict
from mlirvec.amdgpu.targets import Target
from mlirvec.base.wording import count
from mlirvec.dialects.shared.kernels import is_lowered_kernel
from mlirvec.ide.gpu.previews import has_failed
from mlirvec.ide.markdown import escaped, fenced
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.preview.records import Instruction, Preview
from mlirvec.preview.summaries import describe_resources

_MOST_EXPLAINED = 6
_MOST_LISTED = 20


def is_gpu_code(op: Operation) -> bool:
    return any(each.kind in ("gpu.func", "gpu.launch") or is_lowered_kernel(each) for each in (op, *op.ancestors()))


def matrix_fit(op: Operation, target: Target) -> list[str]:
    found = verdict(op, target)
    return [f"**Matrix cores of {target.name}:** {escaped(found.text)}"] if found else []


def _listing(instructions: list[Instruction]) -> str:
    if len(instructions) <= _MOST_EXPLAINED:
        lines = [f"{each.text}\n  ; {each.encoding}: {each.explanation}" for each in instructions]
    else:
        lines = [each.text for each in instructions[:_MOST_LISTED]] + ["…"] * (len(instructions) > _MOST_LISTED)
    return fenced("\n".join(lines), "amdgpu")


def describe_code(program: Program, chunk: Chunk, op: Operation, preview: Preview) -> Iterator[str]:
    """Yields Markdown sections on what became of an op."""
    place = chunk.line_and_column(program.source, op)
    title = f"**{preview.target}{', whole wave' * (preview.model == 'wave')}:**"
    for error in preview.errors[:1]:
        # Code for other machines often cannot be lowered, which is no news on each of its ops.
        if (error.line, error.column) == place or is_gpu_code(op) or has_failed(preview):
            yield f"{title} line {error.line}: {escaped(error.message)}"
    holders = [each for each in preview.functions if each.line <= place[0] <= each.end_line][-1:]
    for function in holders:
        own = [each for each in function.instructions if (each.line, each.column) == place]
        if op.regions and function.line == place[0]:
            total = count(len(function.instructions), "instruction")
            yield f"{title} {total}; {escaped(describe_resources(function.resources))}"
            yield from map(escaped, function.overview.sentences if function.overview else ())
        elif own:
            yield f"{title} {count(len(own), 'instruction')}"
            yield _listing(own)
        elif is_gpu_code(op):
            yield f"{title} no instruction of its own"
        yield from (escaped(each.message) for each in function.advice if place in each.places)


def describe_uniformity(program: Program, chunk: Chunk, owner: Operation, value: Value, preview: Preview) -> list[str]:
    wanted = (value.name, *chunk.line_and_column(program.source, owner, value.span))
    found = [each for f in preview.functions for each in f.values if (each.name, each.line, each.column) == wanted]
    return [f"**{'Uniform' if each.uniform else 'Divergent'}:** {escaped(each.reason)}." for each in found[:1]]


def instruction_counts(program: Program, chunk: Chunk, function: Operation, preview: Preview) -> dict[int, str]:
    """Gives a label for each line, counted from 0. The first line of a function gets its total."""
    first, last = (program.source.line_of(offset) + 1 for offset in chunk.locate(function, function.span))
    shown = [each for each in preview.functions if first <= each.line <= last]
    lines = Counter(each.line for found in shown for each in found.instructions if first <= (each.line or 0) <= last)
    labels = {(line or 0) - 1: count(number, "instruction") for line, number in lines.items()}
    totals = {each.line - 1: f"{count(len(each.instructions), 'instruction')} on {preview.target}" for each in shown}
    return labels | totals
