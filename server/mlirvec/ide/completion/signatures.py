"""Signature help: the syntax of the op that is being typed, or the parameters of the function that it calls."""

from dataclasses import dataclass

from mlirvec.base.wording import joined
from mlirvec.ide.completion.properties import takes
from mlirvec.ide.completion.templates import Piece, Progress, progress_at, template_of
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
    """Where each is in the label, in characters, and what it takes."""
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


def _of_op(progress: Progress) -> Signature:
    row, active = progress.row, None
    label, parameters = row.name, list[tuple[Span, str]]()
    for number, piece in enumerate(template_of(row.name)):
        if piece.examples:
            active = len(parameters) if number == progress.place else active
            parameters.append(((len(label), len(label) + len(piece.text)), _describe(row, piece)))
        label += piece.text + "?" * (piece.is_optional and piece.text.startswith("%") and piece.text[-1] != ".")
    return Signature(label, row.doc, parameters, None if progress.open_group.startswith("{") else active)


def _of_call(program: Program, progress: Progress) -> Signature | None:
    name = next((typed[0] for typed in progress.entries.values() if typed and typed[0].startswith("@")), "")
    chunk, user = user_at(program, progress.start)
    callee = chunk.lookup(user, name[1:])
    signature = callee.properties.get("function_type") if callee else None
    if callee is None or not isinstance(signature, FunctionType) or ")" in progress.typed or "(" not in progress.typed:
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
    active = progress.typed.count(",")
    return Signature(label, "", parameters, active if active < len(parameters) else None)


def signature_at(program: Program, offset: int) -> Signature | None:
    progress = progress_at(program.source, offset)
    if progress is None:
        return None
    return (_of_call(program, progress) if progress.row.name == "func.call" else None) or _of_op(progress)
