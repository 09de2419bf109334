"""Completion of op names, values, symbols, aliases and labels. It goes by the text before the cursor, since the op
under it is rarely whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mlirvec.dialects import ROWS
from mlirvec.dialects.common import COMBINING_KINDS
from mlirvec.dialects.foreign import current_rows
from mlirvec.ide.cursor import op_at
from mlirvec.ir.chunks import Chunk, symbol_name
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program import Program
from mlirvec.ir.types import UNKNOWN, Type
from mlirvec.syntax.patterns import RESULTS
from mlirvec.syntax.source import Span

_WORD = re.compile(rb"[%@#!^]?[\w$.]*$")
_BEFORE_OP = re.compile(rb"(?:^|\{)\s*(?:%b\s*)?$" % RESULTS)
_BEFORE_KIND = re.compile(rb"(?:vector\.(?:reduction|multi_reduction|scan)\s*|#vector\.kind)<\s*$")
_PREVIOUS_OPERAND = re.compile(rb"(%[\w$.#-]+)\s*,\s*$")
_NOT_CODE = re.compile(rb'(?:[^"/]|/(?!/)|"(?:[^"\\]|\\.)*")*+.')
_LOOK_BACK = 400


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    kind: str
    """`op`, `value`, `symbol`, `alias`, `label` or `keyword`."""
    detail: str = ""


def _values_in_scope(op: Operation, inside: int, line_start: int) -> Iterator[Value]:
    """The nearest first."""
    for holder in (op, *op.ancestors()):
        for region in (region for region in holder.regions if region.span[0] <= inside <= region.span[1]):
            for block in reversed([block for block in region.blocks if block.span[0] <= inside]):
                earlier = (inner for inner in reversed(block.ops) if inner.span[1] <= line_start)
                yield from (value for inner in earlier for value in reversed(inner.results))
                yield from reversed(block.arguments)
        if holder.row and holder.row.isolated:
            return


def _values(chunk: Chunk, op: Operation, start: int, before: bytes) -> list[Completion]:
    inside = chunk.placed(op).piece.from_file(start)
    visible: dict[str, Type] = {}
    for value in _values_in_scope(op, inside, inside - len(before)):
        visible.setdefault(value.name, value.type)
    # A half-written op does not tell what it wants, but it is often the type of the operand before.
    previous = _PREVIOUS_OPERAND.search(before)
    guess = visible.get(previous[1].decode(), UNKNOWN) if previous else UNKNOWN
    wanted = next((use.type for use in op.uses() if use.span[0] == inside and use.type != UNKNOWN), guess)
    ordered = sorted(filter(None, visible), key=lambda name: wanted != UNKNOWN and visible[name] != wanted)
    return [Completion(name, "value", "" if visible[name] == UNKNOWN else str(visible[name])) for name in ordered]


def _labels(op: Operation) -> list[Completion]:
    regions = [*op.regions, *([op.block.region] if op.block else [])]
    return [Completion(block.label, "label") for region in regions[:1] for block in region.blocks[1:]]


def _symbols(chunk: Chunk, op: Operation) -> list[Completion]:
    named = ((symbol_name(other) or "", other) for other in chunk.definitions)
    visible = [(name, other) for name, other in named if re.fullmatch(r"[\w$.]+", name, re.ASCII)]
    user = op if op.block else next(op.children(), op)
    return [
        Completion(f"@{name}", "symbol", str(other.properties.get("function_type", other.name)))
        for name, other in visible
        if chunk.lookup(user, name) is other
    ]


def completions(program: Program, offset: int) -> tuple[Span, list[Completion]]:
    """The text that they replace, and the candidates, best first."""
    source = program.source
    line = source.text[max(source.offset(source.line_of(offset), 0), offset - _LOOK_BACK) : offset]
    word = _WORD.search(line)
    assert word
    start, before, sigil = offset - len(word[0]), line[: word.start()], word[0][:1]
    chunk, op = op_at(program, start)
    found: list[Completion] = []
    if _NOT_CODE.match(line):
        return (start, offset), found
    if sigil == b"%":
        found = _values(chunk, op, start, before)
    elif sigil == b"^":
        found = _labels(op)
    elif sigil == b"@":
        found = _symbols(chunk, op)
    elif sigil in (b"#", b"!"):
        meanings = chunk.skeleton.unit.aliases.meanings.items()
        found = [
            Completion(name, "alias", str(meaning or "")) for name, meaning in meanings if name[0] == sigil.decode()
        ]
    elif _BEFORE_KIND.search(before):
        found = [Completion(kind, "keyword") for kind in COMBINING_KINDS.split()]
    elif _BEFORE_OP.search(before):
        found = [Completion(row.name, "op", row.doc) for row in current_rows(ROWS)]
    return (start, offset), found
