"""The commands. Those behind code lenses show their result by the protocol's own means, so any editor can use them."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.base.wording import joined
from mlirvec.ide.cursor import function_on
from mlirvec.ide.gpu.isa import Choice
from mlirvec.ir.operations import symbol_name
from mlirvec.lsp.handlers.compiling import compile_function
from mlirvec.lsp.handlers.requests import RUN, SHOW_PREVIEW
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Context
from mlirvec.preview.records import Preview, as_json
from mlirvec.preview.summaries import describe_model, resource_rows

_LONGEST_MESSAGE = 400
_NO_FUNCTION = "There is no function on this line."


def _show(session: Session, name: str, text: str) -> None:
    # Helix shows documents, but does not say so.
    if session.supports("window.show_document.support") or session.client_name == "helix":
        session.window_show_document(
            types.ShowDocumentParams(session.results.write(name, text).as_uri(), take_focus=True)
        )
    elif len(text) <= _LONGEST_MESSAGE:
        session.tell(" | ".join(text.splitlines()))
    else:
        session.tell(f"The result is in {session.results.write(name, text)}")


async def _run(ls: Session, uri: str, line: int) -> str | None:
    """An edit does not stop it, but the next run does."""
    context = await ls.context(uri)
    if context is None or (found := function_on(context.program, max(line, 0))) is None:
        ls.tell(_NO_FUNCTION)
        return None

    def work(checkpoint: Callable[[], None]) -> str:
        from mlirvec.ide.inline.running import run_function

        return run_function(
            context.program, *found, context.settings.vscale, context.settings.choice.target, checkpoint
        )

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
        from mlirvec.ide.inline.lanes import lanes_at

        offset = context.convert.offset(types.Position(max(line, 0), max(character, 0)))
        found = lanes_at(context.program, context.values, offset, context.settings.choice.target, context.checkpoint)
        return asdict(found) if found else None

    return await ls.work_out(uri, "evaluating", compute)


def _preview(session: Session, line: int, choice: Choice, context: Context) -> Preview | None:
    if (found := function_on(context.program, max(line, 0))) is None:
        return None
    context.document.previews.forget_failures()
    return compile_function(session.compiler, *found, choice, context)


async def _show_preview(ls: Session, uri: str, line: int) -> str | None:
    def compute(context: Context) -> tuple[str, str] | None:
        if (found := _preview(ls, line, context.settings.choice, context)) is None:
            return None
        from mlirvec.ide.gpu.assembly_text import assembly

        name = found.functions[0].name if found.functions else "preview"
        return f"{name}.{found.target}.s", "\n".join(assembly(found, context.program.source, is_brief=False)) + "\n"

    if (result := await ls.work_out(uri, "compiling", compute)) is None:
        ls.tell(_NO_FUNCTION)
        return None
    _show(ls, *result)
    return result[1]


async def _assembly(ls: Session, uri: str, line: int, target: str, wave: bool) -> dict[str, Any] | None:
    if target not in TARGETS:
        raise JsonRpcInvalidParams(f"the target must be one of {joined(TARGETS)}")
    choice = ls.settings.choice._replace(target=TARGETS[target], wave=wave)
    if (found := await ls.work_out(uri, "compiling", partial(_preview, ls, line, choice))) is None:
        return None
    answer: dict[str, Any] = as_json(found) | {"description": describe_model(found)}
    for plain, function in zip(answer["functions"], found.functions, strict=True):
        plain["summary"] = resource_rows(function.resources)
    return answer


COMMANDS: dict[str, Callable[..., Any]] = {
    RUN: _run,
    SHOW_PREVIEW: _show_preview,
    "vectorLsp.lanes": _lanes,
    "vectorLsp.assembly": _assembly,
}
