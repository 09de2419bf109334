"""Where a value, block, symbol or alias is defined and used, and renaming it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlirvec.dialects import read_program
from mlirvec.ide.cursor import op_at, owner_of, target_at
from mlirvec.ide.upgrade import with_edits
from mlirvec.ir.diagnostics import Edit
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.syntax.patterns import CONSTANT, STRING
from mlirvec.syntax.source import Span

# Symbols and aliases also occur inside the bodies of foreign types and attributes, which the grammar leaves whole.
_SYMBOL = rb"@(?:[\w$.]+|%b)" % STRING
_GLOBAL_NAME = re.compile(
    rb"//[^\r\n]*|%b|%b|%%[\w$.-]+#\d+|(?P<symbols>%b(?:\s*::\s*%b)*)|(?P<alias>[#!][\w$]++(?:-[\w$]+)*+)(?![.<])"
    % (STRING, CONSTANT, _SYMBOL, _SYMBOL)
)
_LOCAL = r"\d+|[A-Za-z_$.-][\w$.-]*"
_SPELLINGS = {"%": _LOCAL, "^": _LOCAL, "@": r"[A-Za-z_][\w$.]*", "#": r"[A-Za-z_][\w$]*", "!": r"[A-Za-z_][\w$]*"}


class CannotRename(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Name:
    """A name with its definition and uses. Spans are in the file, and cover the sigil too."""

    here: Span
    definition: Span
    uses: list[Span]

    @property
    def everywhere(self) -> list[Span]:
        return sorted({self.definition, *self.uses})


def _covers(span: Span, offset: int) -> bool:
    return span[0] <= offset < span[1]


def _value_at(program: Program, offset: int) -> Name | None:
    target = target_at(program, offset)
    if target is None or not target.values:
        return None
    value, placed = target.values[0], target.chunk.placed(target.op)
    # All results of `%r:2` share the name, and so do the regions of a foreign op that each get its header's names.
    owner = owner_of(value) or target.op
    siblings = [other for other in owner.defined_values() if other.span == value.span]
    uses = [placed.to_file((use.span[0], use.span[0] + len(use.name))) for each in siblings for use in each.uses]
    definition = placed.to_file(value.span)
    return Name(next((span for span in uses if span[0] == target.span[0]), definition), definition, uses)


def _block_at(program: Program, offset: int) -> Name | None:
    chunk, op = op_at(program, offset)
    placed = chunk.placed(op)
    for region in [*op.regions, *([op.block.region] if op.block else [])]:
        jumps = [jump for block in region.blocks for inner in block.ops for jump in inner.successors]
        for block in (block for block in region.blocks if block.label):
            definition, uses = placed.to_file(block.span), [placed.to_file(j.span) for j in jumps if j.block is block]
            if here := next((span for span in (definition, *uses) if _covers(span, offset)), None):
                return Name(here, definition, uses)
    return None


def _global_names(program: Program, chunk: Chunk) -> Iterator[re.Match[bytes]]:
    return (match for match in _GLOBAL_NAME.finditer(program.source.text, *chunk.span) if match.lastgroup)


def _alias(program: Program, chunk: Chunk, here: re.Match[bytes]) -> Name | None:
    spans = [match.span() for match in _global_names(program, chunk) if match[0] == here[0]]
    is_defined = re.compile(rb"\s*=").match
    definition = next((span for span in spans if is_defined(program.source.text, span[1])), None)
    return definition and Name(here.span(), definition, [span for span in spans if span != definition])


def _resolved(program: Program, chunk: Chunk, path: re.Match[bytes]) -> Iterator[tuple[Span, Operation]]:
    """Yields each step of `@outer::@inner`, as far as it is defined."""
    found: Operation | None = None
    for step in re.compile(_SYMBOL).finditer(program.source.text, *path.span()):
        name = step[0][1:].strip(b'"').decode(errors="surrogateescape")
        found = chunk.member(found, name) if found else chunk.lookup(op_at(program, step.start())[1], name)
        if found is None:
            return
        yield step.span(), found


def _symbol(program: Program, chunk: Chunk, here: re.Match[bytes], offset: int) -> Name | None:
    for span, target in _resolved(program, chunk, here):
        if _covers(span, offset):
            text = program.source.text[span[0] + 1 : span[1]].strip(b'"')
            paths = (match for match in _global_names(program, chunk) if match["symbols"] and text in match[0])
            spans = [each for path in paths for each, other in _resolved(program, chunk, path) if other is target]
            definition = chunk.locate(target, target.locate("sym_name"))
            return Name(span, definition, [each for each in spans if each != definition])
    return None


def _global_at(program: Program, offset: int) -> Name | None:
    chunk = program.unit_at(offset)[0]
    here = next((match for match in _global_names(program, chunk) if _covers(match.span(), offset)), None)
    return here and (_alias(program, chunk, here) if here["alias"] else _symbol(program, chunk, here, offset))


def name_at(program: Program, offset: int) -> Name | None:
    """Finds the name that is at the offset, or ends just before it."""
    finders: list[Callable[[Program, int], Name | None]] = [_value_at, _block_at, _global_at]
    return next(filter(None, (find(program, at) for at in (offset, max(offset - 1, 0)) for find in finders)), None)


def _error_count(program: Program) -> int:
    return sum(found.severity == "error" for chunk in program.chunks for found in chunk.diagnostics())


def rename(program: Program, offset: int, typed: str) -> list[Edit]:
    """Renames to `typed`, which may lack the sigil. Refuses a name that would clash, or change what a use refers to."""
    name = name_at(program, offset)
    if name is None:
        raise CannotRename("there is no value, block, symbol or alias here")
    text = program.source.text
    sigil = chr(text[name.here[0]])
    bare = typed.removeprefix(sigil)
    if not re.fullmatch(_SPELLINGS[sigil], bare, re.ASCII):
        raise CannotRename(f"{sigil}{bare} is not a valid name")
    # The generic form defines a symbol by a string.
    edits = [Edit(span, f'"{bare}"' if text[span[0]] == ord('"') else sigil + bare) for span in name.everywhere]
    renamed = read_program(with_edits(program.source, edits), program)
    start = name.here[0] + sum(len(e.text) - (e.span[1] - e.span[0]) for e in edits if e.span < name.here)
    after = name_at(renamed, start)
    if after is None or len(after.everywhere) != len(edits) or _error_count(renamed) > _error_count(program):
        raise CannotRename(f"{sigil}{bare} is already in use")
    return edits
