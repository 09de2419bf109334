"""Completion of op names, values, types, attributes, keywords, symbols, aliases and labels. It goes by the text before
the cursor, since the op under it is rarely whole."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlirvec.dialects import ROWS
from mlirvec.dialects.shared.properties import COMBINING_KINDS
from mlirvec.ide.completion.inference import endings
from mlirvec.ide.completion.op_names import ops_for, region_at
from mlirvec.ide.completion.op_syntax import SYNTAX
from mlirvec.ide.completion.properties import takes
from mlirvec.ide.completion.templates import Draft, draft_at, template_of
from mlirvec.ide.cursor import op_at, user_at
from mlirvec.ir.operations import Operation, Region, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.constraints import ANY, CONSTRAINTS
from mlirvec.ir.types import I1, UNKNOWN, Type, element_of, with_element
from mlirvec.syntax.patterns import RESULTS
from mlirvec.syntax.source import Span

_WORD = re.compile(rb"[%@#!^]?[\w$.]*$")
_BEFORE_OP = re.compile(rb"(?:^|\{)\s*(?:%b\s*)?$" % RESULTS)
_BEFORE_KIND = re.compile(rb"#vector\.kind<\s*$")
_BEFORE_KEYWORD = re.compile(r'(\w+)\s*(?:=\s*\[?(?:[^=]*,)?\s*(?:#[\w.]+<|")|<[\w\s,]*)\s*$')
_PREVIOUS_OPERAND = re.compile(rb"(%[\w$.#-]+)\s*,\s*$")
_NESTED = re.compile(r"\[[^][]*\]|\([^()]*\)|<(?:->|[^<>])*+>")
_NOT_CODE = re.compile(rb'(?:[^"/]|/(?!/)|"(?:[^"\\]|\\.)*")*+.')
_REST_OF_LINE = re.compile(rb"[ \t]*(?:[\r\n}]|//|\Z)")
_REST_OF_WORD = re.compile(rb"[\w$.]*")
_REST_OF_TYPES = re.compile(rb"[^\r\n]*?(?=[ \t]*(?:[\r\n{}]|//|\bloc\(|\Z))")
_LOOK_BACK = 400


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    kind: str
    """`op`, `value`, `type`, `attribute`, `keyword`, `symbol`, `alias` or `label`."""
    detail: str = ""
    snippet: str = ""
    end: int = 0
    """Where the text that it replaces ends, if that is past the word under the cursor."""


def _values_in_scope(op: Operation, inside: int, line_start: int) -> Iterator[Value]:
    """Yields the values in scope, the nearest first."""
    for holder in (op, *op.ancestors()):
        for region in (region for region in holder.regions if region.span[0] <= inside <= region.span[1]):
            for block in reversed([block for block in region.blocks if block.span[0] <= inside]):
                earlier = (inner for inner in reversed(block.ops) if inner.span[1] <= line_start)
                yield from (value for inner in earlier for value in reversed(inner.results))
                yield from reversed(block.arguments)
        if holder.row and holder.row.isolated:
            return


def _visible(chunk: Chunk, op: Operation, start: int, statement: int) -> dict[str, Type]:
    inside = chunk.placed(op).piece.from_file(start)
    visible: dict[str, Type] = {}
    for value in _values_in_scope(op, inside, inside - (start - statement)):
        visible.setdefault(value.name, value.type)
    visible.pop("", None)
    return visible


def _fits(draft: Draft | None, visible: dict[str, Type]) -> Callable[[Type], bool] | None:
    """Gives the test that the op's row has for the operand under the cursor, given those before it."""
    piece = draft.piece if draft else None
    if draft is None or piece is None or (group := draft.row.groups.get(piece.group)) is None:
        return None
    pieces, groups = template_of(draft.row.name), draft.row.groups
    typed = {pieces[n].group: visible[names[0]] for n, names in draft.entries.items() if names and names[0] in visible}
    root = group.other if group.relation else group.name
    alike = [root, *(each.name for each in groups.values() if each.relation == "=" and each.other == root)]
    if (other := next((typed[name] for name in alike if name in typed), None)) is not None:
        rules = {"element(": element_of(other), "bools(": with_element(other, I1)}
        wanted = rules.get(group.relation or "", other)
        return lambda type_: type_ == wanted
    if group.relation in ("element(", "bools("):
        return None
    constraint = groups[root].constraint
    if constraint is ANY and "mask" in group.name:
        constraint = CONSTRAINTS["mask"]
    return None if constraint is ANY else constraint.accepts


def _values(chunk: Chunk, op: Operation, start: int, before: bytes, draft: Draft | None) -> list[Completion]:
    visible = _visible(chunk, op, start, draft.start if draft else start - len(before))
    inside = chunk.placed(op).piece.from_file(start)
    # Where the row does not tell what is wanted, it is often the type of the operand before.
    previous = _PREVIOUS_OPERAND.search(before)
    guess = visible.get(previous[1].decode(), UNKNOWN) if previous else UNKNOWN
    stated = next((use.type for use in op.uses() if use.span[0] == inside and use.type != UNKNOWN), None)
    fits = (None if stated else _fits(draft, visible)) or (lambda type_: type_ == (stated or guess))
    ordered = sorted(visible, key=lambda name: visible[name] == UNKNOWN or not fits(visible[name]))
    return [Completion(name, "value", "" if visible[name] == UNKNOWN else str(visible[name])) for name in ordered]


def _keywords(draft: Draft) -> list[Completion]:
    """Gives the keywords of the property that is named before the cursor, or whose place the cursor is in."""
    named = _BEFORE_KEYWORD.search(draft.typed[-_LOOK_BACK:]) if draft.open_group else None
    entry = next((each for each in draft.row.properties if named and named[1] in (each.name, each.field)), None)
    piece = None if draft.open_group or draft.place in draft.entries else draft.piece
    choices = entry.choices if entry else piece.examples if piece and len(piece.examples) > 1 else ()
    return [Completion(choice, "keyword") for choice in choices]


def _attributes(draft: Draft) -> list[Completion]:
    """Gives the op's attributes, if a key of its dictionary starts at the cursor."""
    entries, changes = draft.open_group, 1
    while changes:
        entries, changes = _NESTED.subn("", entries)
    if not re.fullmatch(r"\{(?:[^[({<]*,)?\s*", entries):
        return []
    keys = set(SYNTAX[draft.row.name][1]) - set(re.findall(r"[{,]\s*(\w+)", entries))
    return [Completion(each.name, "attribute", takes(each)) for each in draft.row.properties if each.name in keys]


def _type_end(text: bytes, start: int, limit: int) -> int:
    depth = 0
    for at in range(start, limit):
        if depth == 0 and text[at] in b" \t,)":
            return at
        depth += (text[at] == ord("<")) - (text[at] == ord(">") and text[at - 1] != ord("-"))
    return limit


def _types(program: Program, chunk: Chunk, op: Operation, start: int, draft: Draft) -> Iterator[Completion]:
    """Yields what the operands call for. It replaces the types that stand there, such as a snippet's."""
    text = program.source.text
    rest = _REST_OF_TYPES.match(text, start, start + _LOOK_BACK)
    assert rest
    for ending in endings(draft, _visible(chunk, op, start, draft.start), chunk.skeleton.unit.aliases.meanings):
        is_one = _type_end(ending.encode(), 0, len(ending.encode())) == len(ending.encode())
        yield Completion(ending, "type", end=_type_end(text, start, rest.end()) if is_one else rest.end())


def _in_op(program: Program, chunk: Chunk, op: Operation, start: int, draft: Draft) -> list[Completion]:
    if draft.open_group:
        return _keywords(draft) or _attributes(draft)
    return _keywords(draft) or list(_types(program, chunk, op, start, draft))


def _ops(region: Region | None, typed: str, is_alone: bool) -> list[Completion]:
    """Gives the op names that fit, with one that is typed in full first, even if it does not fit.

    They get snippets only if nothing follows on the line, where the rest of the op may be.
    """
    found = [Completion(name, "op", row.doc, snippet if is_alone else "") for name, row, snippet in ops_for(region)]
    if typed and (row := ROWS.get(typed)):
        own = next((each for each in found if each.text == typed), Completion(typed, "op", row.doc))
        return [own, *(each for each in found if each is not own)]
    return found


def _labels(op: Operation) -> list[Completion]:
    regions = [*op.regions, *([op.block.region] if op.block else [])]
    return [Completion(block.label, "label") for region in regions[:1] for block in region.blocks[1:]]


def _symbols(program: Program, chunk: Chunk, start: int) -> list[Completion]:
    named = ((symbol_name(other) or "", other) for other in chunk.declarations)
    visible = [(name, other) for name, other in named if re.fullmatch(r"[\w$.]+", name, re.ASCII)]
    user = user_at(program, start)[1]
    return [
        Completion(f"@{name}", "symbol", str(other.properties.get("function_type", other.name)))
        for name, other in visible
        if chunk.lookup(user, name) is other
    ]


def completions(program: Program, offset: int) -> tuple[Span, list[Completion]]:
    """Gives the span that a completion replaces, and the candidates, best first."""
    source = program.source
    line = source.text[max(source.offset(source.line_of(offset), 0), offset - _LOOK_BACK) : offset]
    word = _WORD.search(line)
    assert word
    start, before, sigil = offset - len(word[0]), line[: word.start()], word[0][:1]
    rest = _REST_OF_WORD.match(source.text, offset, offset + _LOOK_BACK)
    end = rest.end() if rest and word[0] else offset
    chunk, op = op_at(program, start)
    found: list[Completion] = []
    is_quoted = before.endswith(b'"') and not _NOT_CODE.match(before[:-1])
    if _NOT_CODE.match(line) and not is_quoted:
        return (start, offset), found
    draft = draft_at(source, start)
    if _NOT_CODE.match(line):
        found = _keywords(draft) if draft and draft.open_group and sigil != b"%" else []
    elif sigil == b"%":
        found = _values(chunk, op, start, before, draft)
    elif sigil == b"^":
        found = _labels(op)
    elif sigil == b"@":
        found = _symbols(program, chunk, start)
    elif sigil in (b"#", b"!"):
        meanings = chunk.skeleton.unit.aliases.meanings.items()
        found = [
            Completion(name, "alias", str(meaning or "")) for name, meaning in meanings if name[0] == sigil.decode()
        ]
    elif _BEFORE_KIND.search(before):
        found = [Completion(kind, "keyword") for kind in COMBINING_KINDS.split()]
    else:
        found = _in_op(program, chunk, op, start, draft) if draft else []
        is_in_attribute = draft is not None and draft.open_group
        if not found and not is_in_attribute and _BEFORE_OP.search(before):
            region = region_at(op, chunk.placed(op).piece.from_file(start))
            found = _ops(region, source.text[start:end].decode(), bool(_REST_OF_LINE.match(source.text, end)))
    return (start, end), found
