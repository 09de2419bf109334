"""Diagnostics, pushed or pulled. Those of the checks go out at once; those that only running finds follow."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from lsprotocol import types

from mlirvec.ide.cursor import functions_in
from mlirvec.ide.inline.faults import new_faults
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.lsp.conversion import Json
from mlirvec.lsp.reading import read_all
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Plain, Session
from mlirvec.lsp.snapshot import Context
from mlirvec.syntax.source import Source

_log = logging.getLogger(__name__)
_PAUSE_IN_TYPING = 0.15

Diagnostics = list[Json]


def _faults(context: Context) -> Diagnostics:
    """Those that are known already."""
    document, program = context.document, context.program
    if not document.has_values:
        return []
    found = context.values.known_diagnostics(program, document.nearby)
    return list(
        map(context.convert.diagnostic, new_faults(program, found, document.checked(program, context.settings)))
    )


def _check(context: Context) -> tuple[Diagnostics, Diagnostics]:
    checked = context.document.checked(context.program, context.settings)
    return list(map(context.convert.diagnostic, checked)), _faults(context)


async def _current(session: Session, uri: str) -> tuple[Diagnostics, Diagnostics]:
    try:
        context = await read_all(session, uri)
        return await session.scheduler.at_once("checking", partial(_check, context)) if context else ([], [])
    except Exception:
        _log.exception("checking %s failed", uri)
        message = "vector-lsp failed on this text, so nothing is checked; its log has the details"
        return [session.converter(uri, Source(b"")).diagnostic(Diagnostic("failure", message, (0, 0), "warning"))], []


def _evaluate(chunk: Chunk, function: Operation, context: Context) -> None:
    context.values.evaluate(context.program, chunk, function, context.checkpoint)


def _pending(context: Context) -> list[tuple[Chunk, Operation]]:
    """The nearest to the focus first."""
    program, document = context.program, context.document
    found = [each for each in functions_in(program, document.nearby) if not context.values.known(program, *each)]
    return sorted(found, key=document.distance)


def _push(session: Session, uri: str, checked: Diagnostics, faults: Diagnostics) -> None:
    """A client that pulls gets only what it cannot be told to ask for."""
    document = session.documents[uri]
    found = checked + faults if not document.is_pulled else [] if _can_refresh(session) else faults
    if found or document.has_pushed or not document.is_pulled:
        session.notify_plainly(
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, uri=uri, version=document.version, diagnostics=found
        )
    document.has_pushed = bool(found)


def _can_refresh(session: Session) -> bool:
    return session.supports("workspace.diagnostics.refresh_support")


def refresh(session: Session) -> None:
    if _can_refresh(session) and any(document.is_pulled for document in session.documents.values()):
        session.workspace_diagnostic_refresh(None)


async def _report(session: Session, uri: str) -> None:
    document, collector = session.documents[uri], session.collector
    with collector.later_check() if document.was_checked else collector.first_check(uri, len(document.source.text)):
        checked, faults = await _current(session, uri)
        _push(session, uri, checked, faults)
    await asyncio.sleep(_PAUSE_IN_TYPING)
    with suppress(Outdated):
        if (context := await session.context(uri)) is None:
            return
        try:
            # One function at a time, so that hints need not wait for all.
            for chunk, function in await session.work_on(context, "evaluating", _pending):
                await session.work_on(context, "evaluating", partial(_evaluate, chunk, function))
        except Outdated:
            raise
        except Exception:
            _log.exception("evaluating %s failed", uri)
        if (found := await session.work_on(context, "evaluating", _faults)) != faults:
            _push(session, uri, checked, found)
            refresh(session)


def report_soon(session: Session, uri: str) -> None:
    """Cancelling drops a check that has not started, so a burst of edits costs two at most."""
    document = session.documents[uri]
    if document.reporting:
        document.reporting.cancel()
    document.reporting = asyncio.ensure_future(_report(session, uri))


async def pull(ls: Session, params: types.DocumentDiagnosticParams) -> Plain:
    uri = params.text_document.uri
    if (document := ls.documents.get(uri)) and not document.is_pulled:
        document.is_pulled = True
        report_soon(ls, uri)
    checked, faults = await _current(ls, uri)
    return Plain({"kind": "full", "items": checked + (faults if _can_refresh(ls) else [])})
