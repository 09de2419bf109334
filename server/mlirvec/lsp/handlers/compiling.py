"""AMDGPU code for requests. Only a command waits for all of it; hover and hints wait a moment at most."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from mlirvec.backend.compiler import Cancelled, Compiler
from mlirvec.ide.gpu.isa import Choice
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Context
from mlirvec.preview.records import Preview

_log = logging.getLogger(__name__)


def compile_function(
    compiler: Compiler, chunk: Chunk, function: Operation, choice: Choice, context: Context
) -> Preview:
    """For the thread that compiles."""

    def is_cancelled() -> bool:
        try:
            context.checkpoint()
        except Outdated:
            return True
        return False

    try:
        return context.document.previews.compile(compiler, context.program, chunk, function, choice, is_cancelled)
    except Cancelled:
        raise Outdated from None


async def _compile(session: Session, context: Context, chunk: Chunk, function: Operation) -> bool:
    work = partial(compile_function, session.compiler, chunk, function, context.settings.choice)
    try:
        with suppress(Outdated):
            await session.work_on(context, "compiling", work)
            return True
    except Exception:
        _log.exception("lowering in %s failed", context.convert.uri)
    return False


async def compile_briefly(
    session: Session,
    context: Context,
    functions: Sequence[tuple[Chunk, Operation]],
    seconds: float,
    when_late: Callable[[], object] = lambda: None,
) -> None:
    """The work goes on after that time. Nobody waits twice for one function."""
    tasks, started = context.document.compiling, []
    for chunk, function in functions:
        if (key := (context.program, function, context.settings.choice)) not in tasks:
            tasks[key] = task = asyncio.ensure_future(_compile(session, context, chunk, function))
            task.add_done_callback(partial(lambda key, _: tasks.pop(key), key))
            started.append(task)
    if started and (late := (await asyncio.wait(started, timeout=seconds))[1]):
        asyncio.gather(*late).add_done_callback(
            lambda done: not done.cancelled() and any(done.result()) and when_late()
        )
