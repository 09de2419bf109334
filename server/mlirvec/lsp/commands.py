"""The commands. Those behind code lenses show their result by the protocol's own means, so any editor can use them."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from lsprotocol import types

from mlirvec.ide.cursor import function_on
from mlirvec.ir.chunks import symbol_name
from mlirvec.lsp.context import Context
from mlirvec.lsp.requests import RUN
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session

_LONGEST_MESSAGE = 400
_NO_FUNCTION = "There is no function on this line."


def _show(session: Session, name: str, text: str) -> None:
    if session.supports("window.show_document.support"):
        session.window_show_document(
            types.ShowDocumentParams(session.results.write(name, text).as_uri(), take_focus=True)
        )
    elif len(text) <= _LONGEST_MESSAGE:
        session.tell(text.rstrip())
    else:
        session.tell(f"The result is in {session.results.write(name, text)}")


async def _run(ls: Session, uri: str, line: int) -> str | None:
    """An edit does not stop it, but the next run does."""
    context = await ls.context(uri)
    if context is None or (found := function_on(context.program, max(line, 0))) is None:
        ls.tell(_NO_FUNCTION)
        return None

    def work(checkpoint: Callable[[], None]) -> str:
        from mlirvec.ide.running import run_function

        return run_function(context.program, *found, context.settings.vscale, checkpoint)

    number = ls.runs = ls.runs + 1
    try:
        text = await ls.scheduler.in_background(
            "running", work, lambda: ls.runs != number or not context.document.is_open
        )
    except Outdated:
        return None
    _show(ls, f"{symbol_name(found[1])}.txt", text)
    return text


async def _lanes(ls: Session, uri: str, line: int, character: int) -> dict[str, Any] | None:
    def compute(context: Context) -> dict[str, Any] | None:
        from mlirvec.ide.lanes import lanes_at

        offset = context.convert.offset(types.Position(line, character))
        found = lanes_at(context.program, context.values, offset, context.checkpoint)
        return asdict(found) if found else None

    return await ls.work_out(uri, "evaluating", compute)


COMMANDS: dict[str, Callable[..., Any]] = {RUN: _run, "vectorLsp.lanes": _lanes}
