"""AMDGPU code for requests. Only a command waits for all of it; hover and hints wait a moment at most."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from mlirvec.backend.compiler import Cancelled, Compiler
from mlirvec.ide.facade import (
    Choice,
    Function,
)
from mlirvec.lsp import work
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Snapshot
from mlirvec.preview.records import Preview

_log = logging.getLogger(__name__)


def compile_function(compiler: Compiler, function: Function, choice: Choice, snapshot: Snapshot) -> Preview:
    """Gives the function's preview, which is compiled unless it is known. Only the thread that compiles may call it."""

    def is_cancelled() -> bool:
        try:
            snapshot.checkpoint()
        except Outdated:
            return True
        return False

    if known := snapshot.analysis.known_preview(function, choice):
        return known
    try:
        compiler.start()
        # Slow to import, so the worker loads LLVM meanwhile.
        from mlirvec.lowering.module import Options
        from mlirvec.preview.build import preview

        options = Options(choice.target, choice.vscale, choice.wave)
        found = preview(compiler, snapshot.program, [function], options, is_cancelled)
    except Cancelled:
        raise Outdated from None
    snapshot.analysis.keep_preview(function, choice, found)
    return found


async def compile_quietly(session: Session, snapshot: Snapshot, function: Function) -> bool:
    """Tells whether the function's code is known now."""
    compute = partial(compile_function, session.compiler, function, snapshot.settings.choice)
    try:
        with suppress(Outdated):
            await work.on_snapshot(session, snapshot, "compiling", compute)
            return True
    except Exception:
        _log.exception("lowering in %s failed", snapshot.convert.uri)
    return False


async def compile_briefly(
    session: Session,
    snapshot: Snapshot,
    functions: Sequence[Function],
    seconds: float,
    when_late: Callable[[], object] = lambda: None,
) -> None:
    """Waits that long for the functions' code; the work goes on afterwards. Nobody waits twice for one function."""
    tasks, started = snapshot.document.compiling, []
    for function in functions:
        if (key := (snapshot.program, function, snapshot.settings.choice)) not in tasks:
            tasks[key] = task = asyncio.ensure_future(compile_quietly(session, snapshot, function))
            task.add_done_callback(partial(lambda key, _: tasks.pop(key), key))
            started.append(task)
    if started and (late := (await asyncio.wait(started, timeout=seconds))[1]):
        asyncio.gather(*late).add_done_callback(
            lambda done: not done.cancelled() and any(done.result()) and when_late()
        )
