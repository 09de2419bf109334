"""What a pass of an IR log has done to each function, as a unified diff."""

import difflib
from collections.abc import Callable, Iterator

from mlirvec.ide.navigation.passes import parts_of
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program

# The time that `difflib` takes may grow with the square of this.
_MOST_LINES = 10_000


def _indented(text: bytes) -> list[str]:
    lines, depth = [], 0
    for line in text.decode(errors="replace").split("\n"):
        depth = max(depth - line.startswith("}"), 0)
        lines.append("  " * min(depth, 40) + line)
        depth += line.endswith("{")
    return lines


def _header_line(program: Program, chunk: Chunk) -> int:
    """Counts from 1."""
    return program.source.line_of(program.source.text.rfind(b"IR Dump", 0, chunk.span[0])) + 1


def _of_function(program: Program, earlier: list[Chunk], chunk: Chunk, name: str, text: bytes) -> Iterator[str]:
    last = next((each for each in reversed(earlier) if any(name == f.name for f in each.functions)), None)
    old, new = _indented(parts_of(last)[1][name]) if last else [], _indented(text)
    before = f"@{name} in the dump at line {_header_line(program, last)}" if last else f"no earlier @{name}"
    if old != new and max(len(old), len(new)) > _MOST_LINES:
        yield f"@{name} has changed, but only functions of up to {_MOST_LINES:,} lines are compared"
    elif old != new:
        after = f"@{name} in the dump at line {_header_line(program, chunk)}"
        yield from difflib.unified_diff(old, new, before, after, lineterm="")


def dump_at(program: Program, offset: int) -> Chunk:
    """A header belongs to the dump below it."""
    return next((chunk for chunk in program.chunks if offset < chunk.span[1]), program.chunks[-1])


def changes_at(program: Program, offset: int, checkpoint: Callable[[], None]) -> str:
    """Holds each function of the dump at the offset against its last version."""
    chunks = list(program.chunks)
    place = chunks.index(dump_at(program, offset))
    lines: list[str] = []
    for name, text in parts_of(chunks[place])[1].items():
        checkpoint()
        lines += _of_function(program, chunks[:place], chunks[place], name, text)
    return "\n".join(lines) + "\n" * bool(lines)
