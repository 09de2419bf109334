"""A preview for a terminal. All that is not assembly is a comment, so that an assembler takes the whole."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from mlirvec.base.wording import count, joined
from mlirvec.ide.terminal import printable
from mlirvec.preview.listing import Listing
from mlirvec.preview.records import FunctionPreview, Instruction, Preview, Remark
from mlirvec.preview.summaries import describe_model, describe_others, describe_resources, resource_rows
from mlirvec.syntax.source import Source

_WIDTH = 118
_INSTRUCTION_WIDTH = 48
_COLUMN_WIDTH = 64


def comment(text: str) -> str:
    return f"; {printable(text)}".rstrip()


def _wrapped(text: str) -> Iterator[str]:
    return map(
        comment, textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
    )


def _source_line(source: Source, line: int | None) -> str:
    if line is None:
        return comment("(for no one op)")
    text = source.line(line - 1).decode(errors="replace").strip()
    return comment(f"{line}: {text[:_WIDTH]}{' ...' * (len(text) > _WIDTH)}")


def _remarks(remarks: Iterable[Remark], prefix: str = "") -> Iterator[str]:
    for remark in remarks:
        yield from _wrapped(f"{prefix}line {remark.line}: {remark.severity}: {remark.message}{describe_others(remark)}")


def _by_line(instructions: Sequence[Instruction]) -> dict[int | None, list[Instruction]]:
    lines = defaultdict(list)
    for instruction in sorted(instructions, key=lambda each: (each.line is None, each.line)):
        lines[instruction.line].append(instruction)
    return lines


def _title(function: FunctionPreview) -> str:
    return f"@{function.name}, a {'kernel' if function.kernel else 'device function'} at line {function.line}"


def _heading(function: FunctionPreview, is_brief: bool) -> Iterator[str]:
    yield ""
    yield comment(f"{_title(function)}: {count(len(function.instructions), 'instruction')}")
    yield from _wrapped(describe_resources(function.resources))
    for sentence in function.overview.sentences if function.overview else ():
        yield from _wrapped(sentence)
    counts = (f"{line or 'none'}={len(each)}" for line, each in _by_line(function.instructions).items())
    yield from _wrapped(f"instructions by line: {joined(counts)}")
    names = Counter(value.name for value in function.values)
    for word, is_uniform in () if is_brief else (("uniform", True), ("divergent", False)):
        # Regions may each have a value of one name.
        chosen = [
            each.name + f" (line {each.line})" * (names[each.name] > 1)
            for each in function.values
            if each.uniform == is_uniform
        ]
        yield from _wrapped(f"{word}: {joined(chosen)}") if chosen else ()
    yield from _remarks(function.advice)


def assembly(preview: Preview, source: Source, is_brief: bool) -> Iterator[str]:
    yield comment(f"{preview.target}, {describe_model(preview)}")
    yield from _remarks(preview.errors + preview.notes)
    functions = {function.symbol: function for function in preview.functions}
    shown: int | None = 0
    for text, symbol, index in Listing(preview.assembly).lines():
        function = functions.get(symbol or "")
        if function and index is None:
            shown = 0
            yield from _heading(function, is_brief)
        elif function and index is not None:
            instruction = function.instructions[index]
            if instruction.line != shown:
                shown = instruction.line
                yield _source_line(source, shown)
            if not is_brief:
                explanation = comment(f"{instruction.encoding}: {instruction.explanation}")
                text = f"\t{instruction.text:{_INSTRUCTION_WIDTH}} {explanation}"
        yield text


def _row(left: str, right: str) -> str:
    return comment(f"  {left:{_COLUMN_WIDTH}} | {right}")


def _compare(first: FunctionPreview, second: FunctionPreview, targets: Sequence[str], source: Source) -> Iterator[str]:
    yield comment("")
    yield comment(_title(first))
    yield _row(*targets)
    rows = [[("instructions", str(len(each.instructions))), *resource_rows(each.resources)] for each in (first, second)]
    for left, right in zip(*rows, strict=True):
        yield _row(" ".join(left), " ".join(right))
    for target, function in zip(targets, (first, second), strict=True):
        yield from _remarks(function.advice, f"{target}, ")
    lefts, rights = _by_line(first.instructions), _by_line(second.instructions)
    for line in sorted(lefts.keys() | rights.keys(), key=lambda line: (line is None, line)):
        yield _source_line(source, line)
        texts = ([each.text for each in side.get(line, ())] for side in (lefts, rights))
        yield from (_row(*pair) for pair in zip_longest(*texts, fillvalue=""))


def side_by_side(first: Preview, second: Preview, source: Source) -> Iterator[str]:
    for preview in (first, second):
        yield comment(f"{preview.target}, {describe_model(preview)}")
        yield from _remarks(preview.errors + preview.notes)
    lefts, rights = ({(each.line, each.name): each for each in side.functions} for side in (first, second))
    for key in sorted(lefts.keys() | rights.keys()):
        if key in lefts and key in rights:
            yield from _compare(lefts[key], rights[key], (first.target, second.target), source)
        else:
            target, function = (first.target, lefts[key]) if key in lefts else (second.target, rights[key])
            yield comment("")
            yield comment(f"only {target} has code for this:")
            yield from list(_heading(function, is_brief=True))[1:]
