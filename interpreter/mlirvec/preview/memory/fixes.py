"""The edits that give a buffer longer rows, where that changes nothing but its type."""

import re
from dataclasses import replace

from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType
from mlirvec.preview.records import Fix, Replacement
from mlirvec.preview.subject import Subject

_LAST_SIZE = re.compile(rb"memref<\s*(?:\d+\s*x\s*)*(\d+)(?=\s*x)")
_ALIAS = re.compile(rb"![\w$.-]+")
_COLON = re.compile(rb"\s*:\s*")


def _ignores_the_sizes(op: Operation) -> bool:
    """A transfer that may be out of bounds would reach the new elements."""
    is_inside = "in_bounds" in op.properties and op["in_bounds"] and all(op["in_bounds"])
    return bool(is_inside) or any(map(op.has_trait, (Trait.ELEMENT_ACCESS, Trait.BOX_ACCESS, Trait.FREES)))


def _written_types(subject: Subject, buffer: Value) -> list[int] | None:
    """Gives the offset in the file of each mention of the buffer's type, or None unless all may simply change."""
    chunk, text = subject.chunk, subject.program.source.text
    owner = buffer.op or (buffer.block and buffer.block.region.op)
    if not owner or owner.generic or not owner.block:
        return None
    users = [op for op in owner.block.region.op.walk() if any(use.value is buffer for use in op.uses())]
    if not all(map(_ignores_the_sizes, users)):
        return None
    offsets = []
    if buffer.op and buffer.op.has_trait(Trait.ALLOCATES):
        users.append(buffer.op)
    else:
        # The buffers of a kernel or a launch follow its parameters, whose types its callers share.
        parameters = len(owner["function_type"].inputs) if owner.has_trait(Trait.FUNCTION) else 0
        is_own = owner.has_trait(Trait.DEVICE_CODE) or owner.has_trait(Trait.FUNCTION)
        colon = _COLON.match(text, chunk.locate(owner, buffer.span)[1])
        if buffer.op or not is_own or not colon or buffer not in owner.regions[0].blocks[0].arguments[parameters:]:
            return None
        offsets.append(colon.end())
    for op in users:
        spans = [each.span for each in op.written if each.type == buffer.type]
        if len(spans) != 1:
            return None
        offsets.append(chunk.locate(op, spans[0])[0])
    return offsets


def longer_rows(subject: Subject, buffer: Value, elements: int) -> Fix | None:
    type_, source = buffer.type, subject.program.source
    if not isinstance(type_, MemRefType) or type_.layout or not (offsets := _written_types(subject, buffer)):
        return None
    padded = replace(type_, shape=(*type_.shape[:-1], elements))
    # An alias that serves this buffer alone is changed where it is defined.
    if alias := _ALIAS.match(source.text, offsets[0]):
        mentions = [each for each in _ALIAS.finditer(source.text, *subject.chunk.span) if each[0] == alias[0]]
        if sorted(offsets) == [each.start() for each in mentions[1:]]:
            equals = re.compile(rb"\s*=\s*").match(source.text, mentions[0].end())
            offsets = [equals.end()] if equals else offsets
    edits = []
    for offset in sorted(offsets):
        if size := _LAST_SIZE.match(source.text, offset):
            (start, end), text = size.span(1), str(elements)
        elif alias := _ALIAS.match(source.text, offset):
            (start, end), text = alias.span(), str(padded)
        else:
            return None
        line, column = source.position(start)
        edits.append(Replacement(line + 1, column + 1, end - start, text))
    return Fix(f"Pad the rows of {buffer.name} to {elements} elements", tuple(edits))
