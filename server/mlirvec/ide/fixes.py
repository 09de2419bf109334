"""The quick fixes of diagnostics. They are worked out when the editor asks, so that checking pays nothing for them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mlirvec.base.wording import joined
from mlirvec.dialects import read_program
from mlirvec.ide.completion.inference import endings
from mlirvec.ide.completion.templates import draft_at
from mlirvec.ide.cursor import op_at
from mlirvec.ide.upgrade import upgraded, with_edits
from mlirvec.ir.diagnostics import Diagnostic, Edit
from mlirvec.ir.operations import Operation, Use
from mlirvec.ir.program.chunks import PlacedUnit
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.spellings import OpText
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import UNKNOWN, FunctionType, Type
from mlirvec.syntax.run_lines import commands
from mlirvec.syntax.source import Source, Span, difference

_CASTS = (
    "arith.extf", "arith.truncf", "arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.sitofp",
    "arith.fptosi", "vector.shape_cast", "vector.broadcast", "memref.cast", "tensor.cast",
)  # fmt: skip
# MLIR's parser finds these, and blames the token rather than the op.
_AT_THE_TOKEN = ("syntax", "undefined-value", "type-mismatch", "undefined-alias", "literal-kind", "invalid-type")
_RESULTS = re.compile(rb"(?:\s*->[^{}]*?)?(?=\s*(?:attributes\b|\Z))")
_MOST_WORKED_OUT = 5


@dataclass(frozen=True, slots=True)
class Fix:
    title: str
    edits: Sequence[Edit]
    diagnostic: Diagnostic
    is_preferred: bool = False


def _errors_in(program: Program, span: Span) -> int:
    found = (each for chunk in program.chunks_in(span) for each in chunk.diagnostics())
    return sum(each.severity == "error" and span[0] <= each.span[0] <= span[1] for each in found)


def _mends(program: Program, edit: Edit, span: Span) -> bool:
    """Tells whether the span, which holds the edit, has fewer errors after it."""
    edited = read_program(with_edits(program.source, [edit]), program)
    growth = len(edited.source.text) - len(program.source.text)
    return _errors_in(edited, (span[0], span[1] + growth)) < _errors_in(program, span)


def _annotation(program: Program, placed: PlacedUnit, op: Operation, found: Diagnostic) -> Iterator[Fix]:
    """Writes the op's types anew, from its operands."""
    if not op.written or op.generic:
        return
    visible = {str(use): use.value.type for use in op.uses() if use.value}
    whole = placed.to_file((op.written[0].span[0], op.written[-1].span[1]))
    draft = draft_at(program.source, whole[0])
    aliases = program.unit_at(whole[0])[0].skeleton.unit.aliases.meanings
    edits = [Edit(whole, text) for text in (endings(draft, visible, aliases)[:1] if draft else ())]
    wrong = (use for use in op.uses() if placed.to_file(use.span) == found.span)
    edits += (Edit(placed.to_file(use.type_span), str(use.value.type)) for use in wrong if use.type_span and use.value)
    for edit in edits:
        if edit.text != found.suggestion and _mends(program, edit, placed.to_file(op.span)):
            yield Fix(f"Change to {edit.text}", [edit], found, is_preferred=True)
            return


def _is_cast(name: str, source: Type, result: Type) -> bool:
    text = f"func.func @f(%a: {source}) -> {result} {{\n%b = {name} %a : {source} to {result}\nreturn %b : {result}\n}}"
    return not read_program(Source(text.encode())).diagnostics()


def _conversions(placed: PlacedUnit, op: Operation, use: Use, found: Diagnostic) -> Iterator[Fix]:
    assert use.value
    text, name = (
        OpText(op, placed.piece.text),
        "%" + re.sub(r"^(?=\d)", "v", re.sub(r"\W", "_", str(use)[1:])) + "_cast",
    )
    while name.encode() in placed.piece.text:
        name += "_"
    same = [other for other in op.uses() if other.value is use.value and other.type == use.type]
    for cast in (each for each in _CASTS if _is_cast(each, use.value.type, use.type)):
        edits = [text.before(f"{name} = {cast} {text.at(use.span)} : {use.value.type} to {use.type}")]
        edits += (Edit(other.span, name) for other in same)
        placed_edits = [Edit(placed.to_file(edit.span), edit.text) for edit in edits]
        yield Fix(f"Convert {use} to {use.type} with {cast}", placed_edits, found)


def _result_types(program: Program, placed: PlacedUnit, op: Operation, found: Diagnostic) -> Iterator[Fix]:
    """Declares that the function returns what this op passes."""
    function, types = op.parent, [use.type for use in op.uses()]
    if not function or not function.has_trait(Trait.FUNCTION) or function.generic or UNKNOWN in types:
        return
    text, body, depth = placed.piece.text, function.regions[0].span[0], 0
    for bracket in re.compile(rb"[()]").finditer(text, function.locate("sym_name")[1], body):
        if (depth := depth + (1 if bracket[0] == b"(" else -1)) == 0:
            if old := _RESULTS.match(text, bracket.end(), body):
                is_bare = len(types) == 1 and not isinstance(types[0], FunctionType)
                listed = joined(types) if is_bare else f"({joined(types)})"
                edit = Edit(placed.to_file(old.span()), f" -> {listed}" if types else "")
                if _mends(program, edit, placed.to_file(function.span)):
                    yield Fix(f"Make the function return {listed if types else 'nothing'}", [edit], found, True)
            return


def _worked_out(program: Program, found: Diagnostic) -> Iterator[Fix]:
    chunk, op = op_at(program, found.span[0])
    placed = chunk.placed(op)
    if found.code == "yield-mismatch" and op.has_trait(Trait.RETURN):
        yield from _result_types(program, placed, op, found)
    elif found.code == "type-mismatch":
        yield from _annotation(program, placed, op, found)
        for use in op.uses():
            if use.value and use.type != UNKNOWN and placed.to_file(use.span) == found.span:
                yield from _conversions(placed, op, use, found)


def _expectation(source: Source, found: Diagnostic) -> Fix:
    """The text is left empty, which matches any message: MLIR words its own differently."""
    blamed = found.span[0] if found.op_start is None or found.code in _AT_THE_TOKEN else found.op_start
    line = source.line_of(blamed)
    indent = source.line(line).removesuffix(source.line(line).lstrip()).decode()
    # Other expectations may count the lines from them to the op.
    while line and re.match(rb"\s*//\s*expected-", source.line(line - 1)):
        line -= 1
    start = source.offset(line, 0)
    return Fix("Add an expected-error", [Edit((start, start), indent + "// expected-error @below {{}}\n")], found)


def _told_apart(source: Source, fixes: list[Fix]) -> list[Fix]:
    fixes = list({tuple(fix.edits): fix for fix in fixes}.values())
    uses = Counter(fix.title for fix in fixes)

    def placed(fix: Fix) -> Fix:
        line, column = source.position(fix.diagnostic.span[0])
        return replace(fix, title=f"{fix.title} (line {line + 1}, column {column + 1})")

    return [placed(fix) if uses[fix.title] > 1 else fix for fix in fixes]


def quick_fixes(program: Program, diagnostics: Sequence[Diagnostic]) -> list[Fix]:
    fixes = []
    for found in diagnostics:
        if found.fix:
            fixes.append(Fix(f"Upgrade {found.message.partition(' went away')[0]}", found.fix, found, True))
        elif found.suggestion:
            fixes.append(Fix(f"Change to {found.suggestion}", [Edit(found.span, found.suggestion)], found, True))
    errors = [found for found in diagnostics if found.severity == "error"]
    fixes += (fix for found in errors[:_MOST_WORKED_OUT] for fix in _worked_out(program, found))
    if errors and any("-verify-diagnostics" in command for command in commands(program.source.text)):
        fixes += (_expectation(program.source, found) for found in errors)
    return _told_apart(program.source, fixes)


def upgrade_of_all(program: Program, version: int | None) -> list[Edit]:
    """Gives what `vector-check --fix` would change, as one edit of whole lines."""
    old, new = program.source, upgraded(program, version).source.text
    if old.text == new:
        return []
    start, end = (old.line_of(offset) for offset in difference(old.text, new))
    span = old.offset(start, 0), old.offset(end + 1, 0) if end + 1 < old.line_count else len(old.text)
    return [Edit(span, new[span[0] : span[1] + len(new) - len(old.text)].decode(errors="surrogateescape"))]
