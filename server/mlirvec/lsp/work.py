"""Takes work on a document to the thread that is to do it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from mlirvec.lsp.protocol import Plain
from mlirvec.lsp.readers import start_readers
from mlirvec.lsp.scheduling import Background, Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Snapshot

T = TypeVar("T")

_SLICE_SECONDS = 0.02


async def take_snapshot(session: Session, uri: str) -> Snapshot | None:
    """Gives None for a document that is not open."""
    if (document := session.documents.get(uri)) is None:
        return None
    program = await document.program()
    return Snapshot(
        document, program, session.converter(uri, program.source), session.settings, session.client_capabilities
    )


async def answer(session: Session, uri: str, compute: Callable[[Snapshot], T]) -> T | None:
    """Gives a quick answer, for which all background work stands still."""
    snapshot = await take_snapshot(session, uri)
    return None if snapshot is None else await session.scheduler.at_once("answering", partial(compute, snapshot))


async def survey(session: Session, snapshot: Snapshot, compute: Callable[[Snapshot], object]) -> Plain:
    """Answers a question about a whole file in the background, where its long answer is turned into JSON too."""

    def work(checkpoint: Callable[[], None]) -> Plain:
        def plain(item: object) -> object:
            checkpoint()
            return session.protocol.to_json(item)

        found = compute(replace(snapshot, checkpoint=checkpoint))
        return Plain(list(map(plain, found)) if isinstance(found, list) else plain(found))

    return await session.scheduler.in_background("surveying", work)


async def on_snapshot(session: Session, snapshot: Snapshot, worker: Background, compute: Callable[[Snapshot], T]) -> T:
    """Works in the background. Raises `Outdated` once the document is edited or closed."""
    document = snapshot.document
    return await session.scheduler.in_background(
        worker,
        lambda checkpoint: compute(replace(snapshot, checkpoint=checkpoint)),
        lambda: document.source is not snapshot.program.source or not document.is_open,
    )


async def on_latest(session: Session, uri: str, worker: Background, compute: Callable[[Snapshot], T]) -> T | None:
    """Works in the background, and starts again after each edit. Gives None once the document is closed."""
    while snapshot := await take_snapshot(session, uri):
        with suppress(Outdated):
            return await on_snapshot(session, snapshot, worker, compute)
    return None


async def after_reading_all(session: Session, uri: str, compute: Callable[[Snapshot], T]) -> T | None:
    """Reads the whole document a slice at a time, so that a hover in a large file waits for none of it.

    It computes on the latest text, since what has been read outlives an edit. Gives None once the document is closed.
    """

    def go_on(snapshot: Snapshot) -> list[T]:
        return [] if snapshot.program.read_on(_SLICE_SECONDS) else [compute(snapshot)]

    scheduler, shared = session.scheduler, None
    while snapshot := await take_snapshot(session, uri):
        if computed := await scheduler.at_once("checking", partial(go_on, snapshot)):
            return computed[0]
        document = snapshot.document
        if not (document.readers and document.readers.is_busy) and snapshot.program is not shared:
            shared, is_wanted = snapshot.program, partial(getattr, document, "is_open")
            document.readers = await scheduler.at_once("checking", partial(start_readers, shared, is_wanted))
        await scheduler.answered()
    return None
