"""Reads the whole of a document a slice at a time, so that a hover in a large file waits for none of it."""

from functools import partial

from mlirvec.lsp.readers import start_readers
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Context

_SLICE_SECONDS = 0.01


async def read_all(session: Session, uri: str) -> Context | None:
    """Of the latest text, since what has been read outlives an edit. None once the document is closed."""
    scheduler, shared = session.scheduler, None
    while context := await session.context(uri):
        if not await scheduler.at_once("checking", partial(context.program.read_on, _SLICE_SECONDS)):
            return context
        document = context.document
        if not (document.readers and document.readers.is_busy) and context.program is not shared:
            shared, is_wanted = context.program, partial(getattr, document, "is_open")
            document.readers = await scheduler.at_once("checking", partial(start_readers, shared, is_wanted))
        await scheduler.answered()
    return None
