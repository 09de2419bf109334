"""Hover and inlay hints, which join what is known at once to what the background has worked out."""

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from lsprotocol import types

from mlirvec.ide.cursor import functions_in
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.lsp.handlers import diagnostics
from mlirvec.lsp.handlers.compiling import compile_briefly
from mlirvec.lsp.handlers.requests import LENS_REFRESH
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Context
from mlirvec.syntax.source import Span

if TYPE_CHECKING:
    from mlirvec.ide.hover.hover import Hover

_HOVER_PATIENCE = 0.25
_HINT_PATIENCE = 1.0
_MOST_COUNTED = 16


def move_to(session: Session, uri: str, view: Span) -> bool:
    """Whether the user has gone to another part of a large document."""
    if uri not in session.documents or not session.documents[uri].look_at(view):
        return False
    diagnostics.report_soon(session, uri)
    if session.documents[uri].has_lenses and session.supports(LENS_REFRESH):
        session.workspace_code_lens_refresh(None)
    return True


def _hover(position: types.Position, context: Context) -> "Hover | None":
    from mlirvec.ide.hover.hover import hover  # Imports NumPy, which `initialize` must not wait for.

    previews = context.document.previews if context.settings.instructions_in_hover else None
    return hover(context.program, context.values, context.convert.offset(position), context.settings.choice, previews)


async def hover(ls: Session, params: types.HoverParams) -> types.Hover | None:
    uri = params.text_document.uri
    if (context := await ls.context(uri)) is None:
        return None
    offset = context.convert.offset(params.position)
    if move_to(ls, uri, (offset, offset)):
        refresh_hints(ls)
    compute = partial(_hover, params.position, context)
    found = await ls.scheduler.at_once("answering", compute)
    if found and found.uncompiled:
        await compile_briefly(ls, context, [found.uncompiled], _HOVER_PATIENCE)
        found = await ls.scheduler.at_once("answering", compute)
    if found is None:
        return None
    content = types.MarkupContent(types.MarkupKind.Markdown, found.markdown)
    return types.Hover(content, context.convert.range(found.span))


def _counted(view: types.Range, context: Context) -> list[tuple[Chunk, Operation]]:
    """The functions that get instruction counts."""
    if not context.settings.instruction_counts:
        return []
    found = functions_in(context.program, context.document.narrowed(context.convert.span(view)))
    return list(islice(sorted(found, key=context.document.distance), _MOST_COUNTED))


def _hints(view: types.Range, context: Context) -> list[types.InlayHint]:
    from mlirvec.ide.inline.hints import count_hints, value_hints

    program, previews = context.program, context.document.previews
    span = context.document.narrowed(context.convert.span(view))
    found = list(value_hints(program, context.values, span, context.checkpoint))
    for chunk, function in _counted(view, context):
        if preview := previews.known(program, chunk, function, context.settings.choice):
            found += count_hints(program, chunk, function, preview, span)
    return [types.InlayHint(context.convert.position(hint.offset), hint.label, padding_left=True) for hint in found]


def refresh_hints(session: Session) -> None:
    if session.documents and session.supports("workspace.inlay_hint.refresh_support"):
        session.workspace_inlay_hint_refresh(None)


async def inlay_hints(ls: Session, params: types.InlayHintParams) -> list[types.InlayHint] | None:
    uri = params.text_document.uri
    if (context := await ls.context(uri)) is None:
        return None
    move_to(ls, uri, context.convert.span(params.range))
    known = partial(context.document.previews.known, context.program, choice=context.settings.choice)
    missing = [each for each in _counted(params.range, context) if not known(*each)]
    await compile_briefly(ls, context, missing, _HINT_PATIENCE, partial(refresh_hints, ls))
    return await ls.work_out(uri, "evaluating", partial(_hints, params.range))
