"""The `// vector-eval: --arg …` comment of a function. It is only data: it names no file and no program."""

import re
import shlex
from dataclasses import dataclass

from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.syntax.source import Span

_COMMENT = re.compile(rb"[ \t]*(//[ \t]*vector-eval:(.*))")
_OTHER_FUNCTION = re.compile(rb"[ \t]*(?:\}|[\w.]+\.func\b)")
_MOST_LINES_ABOVE = 100
_LONGEST = 100_000


@dataclass(frozen=True, slots=True)
class EvalComment:
    text: str
    span: Span


@dataclass(frozen=True, slots=True)
class Options:
    arguments: list[str]
    vscale: int | None
    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None


def comment_of(program: Program, chunk: Chunk, function: Operation) -> EvalComment | None:
    """Finds the nearest comment above the function and below the one before it, or else one that starts its body."""
    source = program.source
    first = source.line_of(chunk.locate(function, function.span)[0])
    top = max(first - _MOST_LINES_ABOVE, source.line_of(chunk.span[0]))
    numbers = []
    for number in range(first - 1, top - 1, -1):
        if _OTHER_FUNCTION.match(source.line(number)):
            break
        numbers.append(number)
    opening, closing = map(source.line_of, chunk.locate(function, function.regions[0].span))
    for number in range(opening + 1, closing):
        if not source.line(number).lstrip().startswith(b"//"):
            break
        numbers.append(number)
    for number in numbers:
        if found := _COMMENT.match(source.line(number)):
            start = source.offset(number, 0)
            return EvalComment(found[2].decode(errors="replace"), (start + found.start(1), start + found.end(1)))
    return None


def read_options(text: str, function: Operation) -> Options:
    """Reads the options of a comment. Raises `ValueError` with the reason."""
    if len(text) > _LONGEST:
        raise ValueError(f"it has more than {_LONGEST:,} characters")
    try:
        words = iter(shlex.split(text))
    except ValueError:
        raise ValueError("a quote or backslash is left open") from None
    arguments, vscale, sizes = [], None, {}
    for word in words:
        flag, has_value, value = word.partition("=")
        if flag not in ("--arg", "--vscale", "--grid", "--block", "--entry"):
            flags = "--arg, --vscale, --grid, --block and --entry"
            raise ValueError(f"it takes {flags}, not {word[:40]}; quote a value that has spaces")
        if not (value := (value if has_value else next(words, "")).strip()):
            raise ValueError(f"{flag} needs a value")
        if flag == "--arg":
            if value.startswith("@"):
                raise ValueError("a comment cannot name a file; write the numbers, iota or random:SEED")
            arguments.append(value)
        elif flag == "--vscale":
            if not re.fullmatch("[1-9][0-9]{0,5}", value):
                raise ValueError("--vscale must be from 1 to 999999")
            vscale = int(value)
        elif flag in ("--grid", "--block"):
            if not re.fullmatch("[1-9][0-9]{0,8}(,[1-9][0-9]{0,8}){0,2}", value):
                raise ValueError(f"{flag} takes one to three positive sizes, as in {flag} 64,2")
            sizes[flag] = (*map(int, value.split(",")), 1, 1)[:3]
        elif value.removeprefix("@") != symbol_name(function):
            raise ValueError(f"it stands at @{symbol_name(function)}, so it cannot be for another function")
    return Options(arguments, vscale, sizes.get("--grid"), sizes.get("--block"))
