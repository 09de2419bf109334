"""Hover: a value's type, value and definition; what an op does, where its lanes come from and what it becomes;
a type's size."""

import re
from dataclasses import dataclass

from mlirvec.ide.cursor import Target, function_of, op_at, owner_of, target_at
from mlirvec.ide.findings import Findings
from mlirvec.ide.gpu.descriptions import describe_code, describe_uniformity, is_gpu_code, matrix_fit
from mlirvec.ide.hover.device_functions import explain
from mlirvec.ide.hover.type_facts import effect_of, shapes_of, size_of
from mlirvec.ide.markdown import ELLIPSIS, code, fenced
from mlirvec.ide.navigation.trees import tree_of
from mlirvec.ide.settings import EditorSettings
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.types import UNKNOWN, MemRefType, Type
from mlirvec.preview.records import Preview
from mlirvec.syntax.parser import text_of
from mlirvec.syntax.source import Span

PENDING = "Its value is still being worked out."

_QUICK_STEPS = 1000
_MOST_VALUES = 8
_LONGEST_TYPE = 400
_SYMBOL = re.compile(rb"@[\w$.]+")
_SHAPED = ("vector_type", "tensor_type", "memref_type")


@dataclass(frozen=True, slots=True)
class Hover:
    markdown: str
    span: Span
    uncompiled: tuple[Chunk, Operation] | None = None
    """The function whose AMDGPU code the hover would tell of, had it been compiled."""


def _definition(program: Program, target: Target, value: Value) -> list[str]:
    """Says where the value is defined, unless the cursor is on that definition."""
    owner, source = owner_of(value), program.source
    if owner is None or (span := target.chunk.locate(owner, value.span)) == target.span:
        return []
    line = source.line_of(span[0])
    if value.op is None:
        return [f"An argument of {code(owner.name)}, on line {line + 1}."]
    start, end = target.chunk.locate(owner, owner.span)
    text = source.text[start : min(end, start + _LONGEST_TYPE)].decode(errors="replace")
    lines = [each.strip() for each in text.splitlines()]
    shown = lines[0] if owner.regions else " ".join(lines)
    is_cut = end - start > _LONGEST_TYPE or (owner.regions and len(lines) > 1)
    return [f"Defined on line {line + 1}:", fenced(shown + f" {ELLIPSIS}" * bool(is_cut), "mlir")]


def _lanes(program: Program, chunk: Chunk, value: Value, findings: Findings, settings: EditorSettings) -> list[str]:
    owner = owner_of(value)
    if owner is None or (function := function_of(owner)) is None or isinstance(value.type, MemRefType):
        return []
    body = function.region("body")
    # Each op of the first block would take a step, so a long one is not even begun.
    if body and len(body.blocks[0].ops) > _QUICK_STEPS:
        evaluation = findings.values(settings).if_known(program, chunk, function) if findings.has_values else None
    else:
        evaluation = findings.values(settings).quickly(program, chunk, function, _QUICK_STEPS)
    if not evaluation:
        return [PENDING]
    from mlirvec.ide.hover.computed import describe_lanes  # Imports NumPy.

    return describe_lanes(value, evaluation)


def _annotation_of(target: Target, op: Operation) -> str:
    """Gives the types that follow the last colon of a foreign op, as they are written."""
    node = tree_of(target.chunk.placed(op)).descendant_for_byte_range(*op.name_span)
    while node and node.end_byte < op.span[1]:
        node = node.parent
    found = [part for part in node.children if part.type == "type_annotation"] if node else []
    return " ".join(text_of(found[-1]).removeprefix(":").split())[:_LONGEST_TYPE] if found else ""


def _describe_value(
    program: Program, target: Target, value: Value, findings: Findings, settings: EditorSettings
) -> list[str]:
    if value.type == UNKNOWN:
        sections = [fenced(value.name, "mlir"), "Its definition does not tell its type."]
        if value.op and not value.op.row and (written := _annotation_of(target, value.op)):
            # Only the op's own parser knows which of these is the result's: `i32` on a comparison is not.
            heading = fenced(f"{value.name} = {value.op.name} {ELLIPSIS} : {written}", "mlir")
            sections = [heading, f"The types are those on its line; {code(value.op.name)} is not checked."]
        if used_as := next((use.type for use in value.uses if use.type != UNKNOWN), None):
            return [sections[0], f"{sections[1]} It is used as:", fenced(str(used_as)[:_LONGEST_TYPE], "mlir")]
        return sections
    heading = fenced(f"{value.name} : {str(value.type)[:_LONGEST_TYPE]}", "mlir")
    return [heading, *_lanes(program, target.chunk, value, findings, settings)]


def _describe_op(target: Target, vscale: int) -> list[str]:
    from mlirvec.ide.hover.computed import describe_sources  # Imports NumPy.

    op = target.op
    if not op.row:
        return []
    sections = [fenced(op.kind, "mlir"), op.row.doc.replace("*", r"\*"), *filter(None, [shapes_of(op)])]
    return sections + describe_sources(target.chunk, op, vscale, _MOST_VALUES)


def _describe_symbol(program: Program, offset: int) -> Hover | None:
    text = program.source.text
    names = _SYMBOL.finditer(text, max(offset - _LONGEST_TYPE, 0), offset + _LONGEST_TYPE)
    if (found := next((each for each in names if each.start() <= offset < each.end()), None)) is None:
        return None
    (chunk, op), name = op_at(program, offset), found[0][1:].decode()
    definition = op if symbol_name(op) == name and op.row else chunk.lookup(op, name)
    # A name in a comment between ops is none.
    if definition is None or any(region.span[0] <= chunk.placed(op).piece.from_file(offset) for region in op.regions):
        return None
    type_ = next(filter(None, map(definition.properties.get, ("function_type", "type", "global_type"))), None)
    line = program.source.line_of(chunk.locate(definition, definition.span)[0]) + 1
    sections = [
        fenced(f"{definition.name} @{name}" + f" : {str(type_)[:_LONGEST_TYPE]}" * bool(type_), "mlir"),
        *(explain(chunk, definition) or [f"Defined on line {line}."]),
    ]
    return Hover("\n\n".join(sections), found.span())


def _describe_type_or_attribute(program: Program, offset: int) -> Hover | None:
    chunk, placed = program.unit_at(offset)
    aliases, inside = chunk.skeleton.unit.aliases, min(max(placed.piece.from_file(offset), 0), len(placed.piece.text))
    node = tree_of(placed).named_descendant_for_byte_range(inside, inside + 1)
    # On a size or on the element type, the whole vector, tensor or memref is meant.
    if node and node.parent and node.parent.type in _SHAPED and not node.type.endswith("_alias"):
        node = node.parent
    outer = node
    while outer and outer.type != "affine_map":
        outer = outer.parent
    node = outer or node
    if node is None or node.has_error or not node.type.endswith(("_type", "_alias", "affine_map")):
        return None
    try:
        meaning = aliases.attribute(node) if node.type in ("attribute_alias", "affine_map") else aliases.type(node)
    except (Violation, Unreadable, RecursionError):
        return None
    name = f"{text_of(node)} = " if node.type.endswith("_alias") else ""
    sections = [
        fenced(name + str(meaning)[:_LONGEST_TYPE], "mlir"),
        size_of(meaning) if isinstance(meaning, Type) else "",
        effect_of(meaning) if isinstance(meaning, AffineMap) else "",
    ]
    return Hover("\n\n".join(filter(None, sections)), placed.to_file(node.byte_range))


def _compiled(program: Program, target: Target, preview: Preview) -> list[str]:
    if not target.values:
        return list(describe_code(program, target.chunk, target.op, preview))
    owner = owner_of(target.values[0]) or target.op
    return describe_uniformity(program, target.chunk, owner, target.values[0], preview)


def hover(program: Program, findings: Findings, settings: EditorSettings, offset: int) -> Hover | None:
    """Describes what is at the offset. It never waits for a long evaluation, and never compiles."""
    target, choice = target_at(program, offset), settings.choice
    if target is None:
        return _describe_symbol(program, offset) or _describe_type_or_attribute(program, offset)
    if target.values:
        shown = target.values[:_MOST_VALUES]
        sections = [
            section for value in shown for section in _describe_value(program, target, value, findings, settings)
        ]
        sections += _definition(program, target, shown[0])
    else:
        sections = (
            _describe_op(target, settings.vscale or 1)
            + explain(target.chunk, target.op)
            + matrix_fit(target.op, choice.target)
        )
    uncompiled, is_gpu = None, is_gpu_code(target.op)
    if (
        settings.instructions_in_hover
        and sections
        and (is_gpu or not target.values)
        and (function := function_of(target.op))
    ):
        if preview := findings.previews.known(program, target.chunk, function, choice):
            sections += _compiled(program, target, preview)
        else:
            uncompiled = target.chunk, function
            sections += [f"The code for {choice.target.name} is still being compiled."] * is_gpu
    return Hover("\n\n".join(filter(None, sections)), target.span, uncompiled) if sections else None
