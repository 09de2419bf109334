"""Hover and inlay hints, which join what is known at once to what the background has worked out."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import islice

from lsprotocol import types

from mlirvec.ide.facade import (
    Function,
)
from mlirvec.lsp import work
from mlirvec.lsp.handlers import diagnostics, launching
from mlirvec.lsp.handlers.compiling import compile_briefly
from mlirvec.lsp.handlers.requests import LENS_REFRESH
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Snapshot
from mlirvec.syntax.source import Span

_HOVER_PATIENCE = 0.25
_HINT_PATIENCE = 1.0
_MOST_COUNTED = 16
_HINT_REFRESH = "workspace.inlay_hint.refresh_support"


def move_to(session: Session, uri: str, view: Span) -> bool:
    """Notes where the user looks, and tells whether that is another part of a large document."""
    if uri not in session.documents or not session.documents[uri].look_at(view):
        return False
    diagnostics.report_soon(session, uri)
    if session.documents[uri].has_lenses and session.supports(LENS_REFRESH):
        session.workspace_code_lens_refresh(None)
    return True


async def hover(ls: Session, params: types.HoverParams) -> types.Hover | None:
    uri = params.text_document.uri
    if (snapshot := await work.take_snapshot(ls, uri)) is None:
        return None
    offset = snapshot.convert.offset(params.position)
    if move_to(ls, uri, (offset, offset)):
        refresh_hints(ls)
    compute = partial(snapshot.analysis.hover, offset)
    found = await ls.scheduler.at_once("answering", compute)
    if found and found.uncompiled:
        await compile_briefly(ls, snapshot, [found.uncompiled], _HOVER_PATIENCE)
        if snapshot.analysis.is_kernel(found.uncompiled):
            diagnostics.follow_advice(ls, uri)
        found = await ls.scheduler.at_once("answering", compute)
    if found is None:
        return None
    content = snapshot.markup(found.markdown, "text_document.hover.content_format")
    return types.Hover(content, snapshot.convert.range(found.span))


def _counted(view: types.Range, snapshot: Snapshot) -> list[Function]:
    """Gives the functions that get instruction counts."""
    if not snapshot.settings.instruction_counts:
        return []
    found = snapshot.analysis.functions_in(snapshot.document.narrowed(snapshot.convert.span(view)))
    return list(islice(sorted(found, key=snapshot.document.distance), _MOST_COUNTED))


def _hints(view: types.Range, snapshot: Snapshot) -> list[types.InlayHint]:
    span = snapshot.document.narrowed(snapshot.convert.span(view))
    found = snapshot.analysis.hints(span, _counted(view, snapshot))
    return [
        types.InlayHint(snapshot.convert.position(hint.offset), hint.label, tooltip=hint.tooltip, padding_left=True)
        for hint in found
    ]


def refresh_hints(session: Session) -> None:
    if session.documents and session.supports(_HINT_REFRESH):
        session.workspace_inlay_hint_refresh(None)


async def _launch_in_view(session: Session, snapshot: Snapshot, view: Span) -> bool:
    """Tells whether that gave new values."""
    with suppress(Outdated):
        kernels = await launching.pending(session, snapshot, snapshot.document.narrowed(view))
        return any([await launching.launch(session, snapshot, kernel) for kernel in kernels])
    return False


async def _launch_briefly(session: Session, snapshot: Snapshot, view: Span) -> None:
    """A client that cannot be told to ask again waits for the launches. Any other waits a moment at most."""
    task = asyncio.ensure_future(_launch_in_view(session, snapshot, view))

    def refresh(done: asyncio.Future[bool]) -> None:
        if not done.cancelled() and done.result():
            refresh_hints(session)

    if (await asyncio.wait([task], timeout=_HINT_PATIENCE if session.supports(_HINT_REFRESH) else None))[1]:
        task.add_done_callback(refresh)


async def inlay_hints(ls: Session, params: types.InlayHintParams) -> list[types.InlayHint] | None:
    uri = params.text_document.uri
    if (snapshot := await work.take_snapshot(ls, uri)) is None:
        return None
    move_to(ls, uri, snapshot.convert.span(params.range))
    known = partial(snapshot.analysis.known_preview, choice=snapshot.settings.choice)
    missing = [each for each in _counted(params.range, snapshot) if not known(each)]
    await compile_briefly(ls, snapshot, missing, _HINT_PATIENCE, partial(refresh_hints, ls))
    await _launch_briefly(ls, snapshot, snapshot.convert.span(params.range))
    return await work.on_latest(ls, uri, "evaluating", partial(_hints, params.range))
