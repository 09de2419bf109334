"""Where a value, block, symbol, alias or FileCheck variable is defined and used, and renaming it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlirvec.dialects import read_program
from mlirvec.ide.cursor import op_at, owner_of, target_at
from mlirvec.ide.lit.directives import read_script
from mlirvec.ide.lit.references import entry_mentions, symbol_mentions, variable_at, variables
from mlirvec.ide.upgrade import with_edits
from mlirvec.ir.diagnostics import Edit
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait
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
    doubtful: Span | None = None
    """A place that may mean this symbol, or another of the same name."""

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


def _definer(chunk: Chunk, op: Operation | None) -> Operation | None:
    """Gives the op that defines the symbol which this one names. A foreign op in a body may only be using it."""
    holder = chunk.parent(op) if op else None
    if op is None or holder is None:
        return None
    if not op.has_trait(Trait.FUNCTION) and not (op.row and op.row.symbol_table):
        # An export has the name of the function that it stands for, which is in the module beside it.
        tables = (each for each in holder.children() if each.row and each.row.symbol_table and not symbol_name(each))
        members = (chunk.member(table, symbol_name(op) or "") for table in tables)
        if symbol_name(holder) and (function := next(filter(None, members), None)):
            return function
    return op if op.row or op.regions or (holder.row and holder.row.symbol_table) else None


def _resolved(program: Program, chunk: Chunk, path: re.Match[bytes]) -> Iterator[tuple[Span, Operation | None]]:
    """Yields each step of `@outer::@inner`, with the op that has its name, if one is found."""
    found: Operation | None = None
    for number, step in enumerate(re.compile(_SYMBOL).finditer(program.source.text, *path.span())):
        name = step[0][1:].strip(b'"').decode(errors="surrogateescape")
        found = (found and chunk.member(found, name)) if number else chunk.lookup(op_at(program, step.start())[1], name)
        yield step.span(), found


def _bare(program: Program, span: Span) -> bytes:
    return program.source.text[slice(*span)].removeprefix(b"@").strip(b'"')


def _namesakes(program: Program, chunk: Chunk, name: bytes) -> dict[Span, Operation | None]:
    """Gives each place in the chunk that has a symbol of this name, with the definition that it is known to mean."""
    paths = (match for match in _global_names(program, chunk) if match["symbols"] and name in match[0])
    found = {span: op for path in paths for span, op in _resolved(program, chunk, path) if _bare(program, span) == name}
    # The generic form defines a symbol by a string.
    for match in re.compile(rb'sym_name\s*=\s*("%b")' % re.escape(name)).finditer(program.source.text, *chunk.span):
        op = op_at(program, match.start())[1]
        if symbol_name(op) and chunk.locate(op, op.locate("sym_name")) == match.span(1):
            found[match.span(1)] = op
    definers = {op: _definer(chunk, op) for op in set(found.values())}
    return {span: definers[op] for span, op in found.items()}


def _symbol(program: Program, chunk: Chunk, here: re.Match[bytes], offset: int) -> Name | None:
    span = next((span for span, _ in _resolved(program, chunk, here) if _covers(span, offset)), None)
    if span is None:
        return None
    places = _namesakes(program, chunk, _bare(program, span))
    definers = set(filter(None, places.values()))
    if len(definers) == 1:
        # Whatever scopes a foreign op has, there is nothing else that the name could mean.
        places = dict.fromkeys(places, *definers)
    if (target := places[span]) is None:
        return None
    definition = chunk.locate(target, target.locate("sym_name"))
    uses = [each for each, other in places.items() if other is target and each != definition]
    return Name(span, definition, uses, next((each for each, other in places.items() if other is None), None))


def _variable_at(program: Program, offset: int) -> Name | None:
    if (found := variable_at(program.source.text, offset)) is None:
        return None
    here, mentions = found
    definitions = [each.span for each in mentions if each.is_definition]
    if not definitions:
        return None
    definition = max((span for span in definitions if span <= here.span), default=definitions[0])
    return Name(here.span, definition, [each.span for each in mentions if each.span != definition])


def _global_at(program: Program, offset: int) -> Name | None:
    chunk = program.unit_at(offset)[0]
    here = next((match for match in _global_names(program, chunk) if _covers(match.span(), offset)), None)
    return here and (_alias(program, chunk, here) if here["alias"] else _symbol(program, chunk, here, offset))


def name_at(program: Program, offset: int) -> Name | None:
    """Finds the name that is at the offset, or ends just before it."""
    finders: list[Callable[[Program, int], Name | None]] = [_value_at, _block_at, _global_at, _variable_at]
    return next(filter(None, (find(program, at) for at in (offset, max(offset - 1, 0)) for find in finders)), None)


def _error_count(program: Program) -> int:
    return sum(found.severity == "error" for chunk in program.chunks for found in chunk.diagnostics())


def _rename_variable(program: Program, name: Name, typed: str) -> list[Edit]:
    text = program.source.text
    # A `$` keeps a variable alive past the next label.
    typed = "$" * text.startswith(b"$", name.here[0]) + typed.removeprefix("$")
    if not re.fullmatch(r"\$?[A-Za-z_]\w*", typed, re.ASCII):
        raise CannotRename(f"{typed} is not a valid name")

    def grouping(text: bytes) -> list[list[int]]:
        groups = variables(read_script(text))
        order = {span: number for number, span in enumerate(sorted(each.span for group in groups for each in group))}
        return [[order[each.span] for each in group] for group in groups]

    edits = [Edit(span, typed) for span in name.everywhere]
    is_given = any(typed in run.given for run in read_script(text).runs)
    if is_given or grouping(text) != grouping(with_edits(program.source, edits).text):
        raise CannotRename(f"{typed} is already in use")
    return edits


def _in_test_lines(program: Program, name: Name) -> list[Span]:
    """Gives the places where the directives and commands of a test have the symbol's name."""
    source, bare = program.source, _bare(program, name.here)
    if b"RUN:" not in source.text:
        return []
    chunk, op = op_at(program, name.definition[0])
    start, end = chunk.locate(op, op.span)
    line = source.line_of(start)
    while line and source.line(line - 1).lstrip()[:2] in (b"", b"//"):
        line -= 1
    own = (max(source.offset(line, 0), chunk.span[0]), end)
    homes = [each for each in program.chunks if bare in source.text[slice(*each.span)]]
    if len({op for each in homes for op in _namesakes(program, each, bare).values() if op}) == 1:
        return symbol_mentions(source.text, bare, (0, len(source.text)), own) + entry_mentions(source.text, bare)
    is_alone = len(set(filter(None, _namesakes(program, chunk, bare).values()))) == 1
    return symbol_mentions(source.text, bare, chunk.span if is_alone else own, own)


def rename(program: Program, offset: int, typed: str) -> list[Edit]:
    """Renames to `typed`, which may lack the sigil. Refuses a name that would clash, or change what a use refers to."""
    name = name_at(program, offset)
    if name is None:
        raise CannotRename("there is no value, block, symbol or alias here")
    text = program.source.text
    sigil = chr(text[name.here[0]])
    if sigil not in _SPELLINGS:
        return _rename_variable(program, name, typed)
    if name.doubtful:
        line, old = program.source.line_of(name.doubtful[0]) + 1, _bare(program, name.here).decode(errors="replace")
        raise CannotRename(f"several symbols are called @{old}, and it is not known which of them line {line} means")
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
    edits += [Edit(span, bare) for span in (_in_test_lines(program, name) if sigil == "@" else ())]
    return sorted(edits, key=lambda edit: edit.span)
