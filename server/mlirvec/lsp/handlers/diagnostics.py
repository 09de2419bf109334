"""Diagnostics, pushed or pulled. Those of the checks go out at once; those that only running finds follow."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from lsprotocol import types

from mlirvec.ide.facade import (
    Function,
)
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.lsp import work
from mlirvec.lsp.conversion import Json
from mlirvec.lsp.handlers import launching
from mlirvec.lsp.handlers.compiling import compile_quietly
from mlirvec.lsp.protocol import Plain
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Snapshot
from mlirvec.syntax.source import Source

_log = logging.getLogger(__name__)
_PAUSE_IN_TYPING = 0.15

Diagnostics = list[Json]


def _faults(snapshot: Snapshot) -> Diagnostics:
    """Gives the faults that the evaluations so far have found, and the advice on the kernels compiled so far."""
    analysis, view = snapshot.analysis, snapshot.document.nearby
    found = analysis.known_faults(view) + [mark.diagnostic for mark in analysis.known_marks(view)]
    return list(map(snapshot.convert.diagnostic, found))


def _check(snapshot: Snapshot) -> tuple[Diagnostics, Diagnostics]:
    return list(map(snapshot.convert.diagnostic, snapshot.analysis.diagnostics())), _faults(snapshot)


async def _current(session: Session, uri: str) -> tuple[Diagnostics, Diagnostics]:
    try:
        return await work.after_reading_all(session, uri, _check) or ([], [])
    except Exception:
        _log.exception("checking %s failed", uri)
        message = "vector-lsp failed on this text, so nothing is checked; its log has the details"
        return [session.converter(uri, Source(b"")).diagnostic(Diagnostic("failure", message, (0, 0), "warning"))], []


def _evaluate(function: Function, snapshot: Snapshot) -> None:
    snapshot.analysis.evaluate(function)


def _pending(snapshot: Snapshot) -> list[Function]:
    """Gives the nearby functions that have no values yet, the nearest to the focus first."""
    return sorted(snapshot.analysis.unevaluated(snapshot.document.nearby), key=snapshot.document.distance)


def _push(session: Session, uri: str, checked: Diagnostics, faults: Diagnostics) -> None:
    """A client that pulls gets only what it cannot be told to ask for."""
    document = session.documents[uri]
    found = checked + faults if not document.is_pulled else [] if _can_refresh(session) else faults
    if found or document.has_pushed or not document.is_pulled:
        session.protocol.notify_plainly(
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
    is_later = document.findings.was_checked
    with collector.waiting() if is_later else collector.first_check(uri, len(document.source.text)):
        checked, faults = await _current(session, uri)
        _push(session, uri, checked, faults)
    await asyncio.sleep(_PAUSE_IN_TYPING)
    with suppress(Outdated):
        if (snapshot := await work.take_snapshot(session, uri)) is None:
            return
        try:
            # One function at a time, so that hints need not wait for all.
            for function in await work.on_snapshot(session, snapshot, "evaluating", _pending):
                await work.on_snapshot(session, snapshot, "evaluating", partial(_evaluate, function))
        except Outdated:
            raise
        except Exception:
            _log.exception("evaluating %s failed", uri)

        async def push_news(known: Diagnostics) -> Diagnostics:
            if (found := await work.on_snapshot(session, snapshot, "evaluating", _faults)) != known:
                _push(session, uri, checked, found)
                refresh(session)
            return found

        faults = await push_news(faults)
        for kernel in await launching.pending(session, snapshot, document.nearby):
            await launching.launch(session, snapshot, kernel)
            faults = await push_news(faults)
        for kernel in await work.on_snapshot(session, snapshot, "evaluating", _marked_kernels):
            await compile_quietly(session, snapshot, kernel)
            faults = await push_news(faults)


def _marked_kernels(snapshot: Snapshot) -> list[Function]:
    return snapshot.analysis.marked_kernels(snapshot.document.nearby)


def follow_advice(session: Session, uri: str) -> None:
    """The user has asked for AMDGPU code, so the document's kernels get marks from now on."""
    if (document := session.documents.get(uri)) and not document.findings.previews.are_followed:
        document.findings.previews.are_followed = True
        report_soon(session, uri)


def report_soon(session: Session, uri: str) -> None:
    """Starts a new report. That drops a check which has not started, so a burst of edits costs two at most."""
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
