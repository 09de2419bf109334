"""Runs the launches of kernels, which have a thread of their own so that other values need not wait for them."""

import logging
from functools import partial

from mlirvec.ide.facade import Function
from mlirvec.lsp import work
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Snapshot
from mlirvec.syntax.source import Span

_log = logging.getLogger(__name__)
_MOST_KERNELS = 6


def _pending(view: Span, snapshot: Snapshot) -> list[Function]:
    return snapshot.analysis.unlaunched(view, snapshot.document.distance, _MOST_KERNELS)


def _launch(function: Function, snapshot: Snapshot) -> bool:
    try:
        snapshot.analysis.launch(function)
    except Outdated:
        raise
    except Exception:
        _log.exception("a launch in %s failed", snapshot.convert.uri)
        return False
    return True


async def pending(session: Session, snapshot: Snapshot, view: Span) -> list[Function]:
    """Gives those of the kernels nearest to the focus that are still to be run. Raises `Outdated`."""
    return await work.on_snapshot(session, snapshot, "evaluating", partial(_pending, view))


async def launch(session: Session, snapshot: Snapshot, function: Function) -> bool:
    """Tells whether its launch is known now. Raises `Outdated`."""
    return await work.on_snapshot(session, snapshot, "launching", partial(_launch, function))
