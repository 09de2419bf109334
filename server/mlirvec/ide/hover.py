"""Hover: a value's type and value; what an op does and where its lanes come from; a type's size."""

import re
from dataclasses import dataclass

from mlirvec.ide.cursor import Target, target_at
from mlirvec.ide.grids import grid_lines, provenance_text
from mlirvec.ide.type_facts import shapes_of, size_of
from mlirvec.ide.values import Values
from mlirvec.interpreter.machine import Settings
from mlirvec.interpreter.partial import Observation
from mlirvec.interpreter.printing import lane_texts
from mlirvec.interpreter.provenance import provenance
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Value
from mlirvec.ir.program import Program
from mlirvec.ir.types import UNKNOWN, Type
from mlirvec.syntax.parser import parse, text_of
from mlirvec.syntax.source import Span

_MOST_SHOWN = (16, 16)
_MOST_SOURCES = (8, 8)
_MOST_VALUES = 8
_LONGEST_TYPE = 400
_SHAPED = ("vector_type", "tensor_type", "memref_type")


@dataclass(frozen=True, slots=True)
class Hover:
    markdown: str
    span: Span


def _fenced(text: str, language: str) -> str:
    """All that comes from the user's file goes in here, where Markdown and HTML mean nothing."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _value_grid(value: Value, seen: Observation) -> str:
    def cell(lane: int) -> str:
        return lane_texts(seen.last.lane(lane), value.type, signed_index=True)[0]

    return _fenced("\n".join(grid_lines(cell, seen.last.shape, _MOST_SHOWN)), "text")


def _describe_value(target: Target, value: Value, values: Values) -> list[str]:
    if value.type == UNKNOWN:
        used_as = next((use.type for use in value.uses if use.type != UNKNOWN), None)
        sections = [
            _fenced(value.name, "mlir"),
            "Its definition does not tell its type" + (". It is used as:" if used_as else "."),
        ]
        return sections + ([_fenced(str(used_as)[:_LONGEST_TYPE], "mlir")] if used_as else [])
    sections = [_fenced(f"{value.name} : {str(value.type)[:_LONGEST_TYPE]}", "mlir")]
    if seen := values.of(target.chunk, value):
        sections.append(_value_grid(value, seen))
        if seen.varies:
            sections.append(f"The last of {seen.visits} values.")
    return sections


def _describe_op(target: Target, values: Values) -> list[str]:
    op = target.op
    if not op.row:
        return []
    sections = [_fenced(op.kind, "mlir"), op.row.doc.replace("*", r"\*"), *filter(None, [shapes_of(op)])]
    found = provenance(target.chunk, op, Settings(values.vscale or 1))[:_MOST_VALUES]
    sections += [_fenced(provenance_text(each, _MOST_SOURCES), "text") for each in found]
    if found and op.has_scalable_type:
        sections.append(f"At a vscale of {values.vscale or 1}.")
    return sections


def _describe_type_or_alias(program: Program, offset: int) -> Hover | None:
    chunk, placed = program.unit_at(offset)
    aliases, inside = chunk.skeleton.unit.aliases, min(max(placed.piece.from_file(offset), 0), len(placed.piece.text))
    node = parse(placed.piece.text).named_descendant_for_byte_range(inside, inside + 1)
    # On a size or on the element type, the whole vector, tensor or memref is meant.
    if node and node.parent and node.parent.type in _SHAPED and not node.type.endswith("_alias"):
        node = node.parent
    if node is None or node.has_error or not node.type.endswith(("_type", "_alias")):
        return None
    try:
        meaning = aliases.attribute(node) if node.type == "attribute_alias" else aliases.type(node)
    except (Violation, Unreadable, RecursionError):
        return None
    name = f"{text_of(node)} = " if node.type.endswith("_alias") else ""
    sections = [
        _fenced(name + str(meaning)[:_LONGEST_TYPE], "mlir"),
        size_of(meaning) if isinstance(meaning, Type) else "",
    ]
    return Hover("\n\n".join(filter(None, sections)), placed.to_file(node.byte_range))


def hover(program: Program, values: Values, offset: int) -> Hover | None:
    target = target_at(program, offset)
    if target is None:
        return _describe_type_or_alias(program, offset)
    described = [
        section for value in target.values[:_MOST_VALUES] for section in _describe_value(target, value, values)
    ]
    sections = described or _describe_op(target, values)
    return Hover("\n\n".join(sections), target.span) if sections else None
