"""Signature help: the syntax of the op that is being typed, or the parameters of the function that it calls."""

from dataclasses import dataclass

from mlirvec.base.wording import joined
from mlirvec.ide.completion.properties import takes
from mlirvec.ide.completion.templates import Draft, Piece, draft_at, template_of
from mlirvec.ide.cursor import user_at
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.types import FunctionType
from mlirvec.syntax.source import Span

_RELATIONS = {"=": "the type of {}", "element(": "the element type of {}", "bools(": "the shape of {}, in i1"}


@dataclass(frozen=True, slots=True)
class Signature:
    label: str
    doc: str
    parameters: list[tuple[Span, str]]
    """Where each parameter is in the label, in characters, and what it takes."""
    active: int | None


def _describe(row: Row, piece: Piece) -> str:
    group = row.groups.get(piece.group) if piece.is_type or piece.text.startswith("%") else None
    if group is None:
        entry = next((each for each in row.properties if piece.group in (each.name, each.field)), None)
        text = takes(entry) if entry else ""
    elif group.relation:
        text = _RELATIONS[group.relation].format(group.other)
    else:
        text = "follows from the rest of the op" if group.name in row.derive else group.constraint.description
    return "; ".join(filter(None, ["optional" * piece.is_optional, text]))


def _of_op(draft: Draft) -> Signature:
    row, active = draft.row, None
    label, parameters = row.name, list[tuple[Span, str]]()
    for number, piece in enumerate(template_of(row.name)):
        if piece.examples:
            active = len(parameters) if number == draft.place else active
            parameters.append(((len(label), len(label) + len(piece.text)), _describe(row, piece)))
        label += piece.text + "?" * (piece.is_optional and piece.text.startswith("%") and piece.text[-1] != ".")
    return Signature(label, row.doc, parameters, None if draft.open_group.startswith("{") else active)


def _of_call(program: Program, draft: Draft) -> Signature | None:
    name = next((typed[0] for typed in draft.entries.values() if typed and typed[0].startswith("@")), "")
    chunk, user = user_at(program, draft.start)
    callee = chunk.lookup(user, name[1:])
    signature = callee.properties.get("function_type") if callee else None
    if callee is None or not isinstance(signature, FunctionType) or ")" in draft.typed or "(" not in draft.typed:
        return None
    body = callee.region("body")
    names = [f"{value.name}: " for value in body.blocks[0].arguments] if body else []
    label, parameters = f"{name}(", list[tuple[Span, str]]()
    for number, type_ in enumerate(signature.inputs):
        label += ", " * bool(number)
        text = "".join(names[number : number + 1]) + str(type_)
        parameters.append(((len(label), len(label) + len(text)), ""))
        label += text
    label += ")" + (f" -> {joined(signature.results)}" if signature.results else "")
    active = draft.typed.count(",")
    return Signature(label, "", parameters, active if active < len(parameters) else None)


def signature_at(program: Program, offset: int) -> Signature | None:
    draft = draft_at(program.source, offset)
    if draft is None:
        return None
    return (_of_call(program, draft) if draft.row.name == "func.call" else None) or _of_op(draft)
