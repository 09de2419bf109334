"""The commands. Those behind code lenses show their result by the protocol's own means, so any editor can use them."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar, cast, get_args

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.base.wording import joined
from mlirvec.ide.facade import (
    Analysis,
    Axis,
    Choice,
)
from mlirvec.ir.operations import symbol_name
from mlirvec.lsp import work
from mlirvec.lsp.handlers.compiling import compile_function
from mlirvec.lsp.handlers.diagnostics import follow_advice
from mlirvec.lsp.handlers.hover_and_hints import refresh_hints
from mlirvec.lsp.handlers.requests import BISECT, CHOOSE, RUN, SHOW_CHANGES, SHOW_PREVIEW
from mlirvec.lsp.scheduling import Outdated
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Snapshot
from mlirvec.preview.records import Preview, as_json
from mlirvec.preview.summaries import describe_model, resource_rows

T = TypeVar("T")

_LONGEST_MESSAGE = 400
_NO_DUMP = "This line is in no dump of an IR log."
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


async def _run_alone(session: Session, snapshot: Snapshot, compute: Callable[[Analysis], T]) -> T | None:
    """An edit does not stop the work, but the next such command does, and then it gives None."""

    def start(checkpoint: Callable[[], None]) -> T:
        return compute(replace(snapshot, checkpoint=checkpoint).analysis)

    number = session.runs = session.runs + 1
    try:
        return await session.scheduler.in_background(
            "running", start, lambda: session.runs != number or not snapshot.document.is_open
        )
    except Outdated:
        return None


async def _run(ls: Session, uri: str, line: int) -> str | None:
    snapshot = await work.take_snapshot(ls, uri)
    if snapshot is None or (found := snapshot.analysis.function_on(max(line, 0))) is None:
        ls.tell(_NO_FUNCTION)
        return None
    if (text := await _run_alone(ls, snapshot, lambda analysis: analysis.run(found))) is not None:
        _show(ls, f"{symbol_name(found[1])}.txt", text)
    return text


def _offset_in_dump(snapshot: Snapshot, line: int) -> int | None:
    offset = snapshot.convert.offset(types.Position(max(line, 0), 0))
    return offset if any(start <= offset <= end for start, end in snapshot.analysis.dump_spans()) else None


async def _bisect(ls: Session, uri: str, line: int) -> dict[str, Any] | None:
    snapshot = await work.take_snapshot(ls, uri)
    if snapshot is None or (offset := _offset_in_dump(snapshot, line)) is None:
        ls.tell(_NO_DUMP)
        return None
    if (report := await _run_alone(ls, snapshot, lambda analysis: analysis.first_change(offset))) is None:
        return None
    if report.line is not None and ls.supports("window.show_document.support"):
        header = types.Position(report.line, 0)
        ls.window_show_document(types.ShowDocumentParams(uri, take_focus=True, selection=types.Range(header, header)))
    _show(ls, "passes.txt", report.text)
    return asdict(report)


async def _compare(ls: Session, uri: str, other: str) -> dict[str, Any] | None:
    first, second = await work.take_snapshot(ls, uri), await work.take_snapshot(ls, other)
    if first is None or second is None:
        ls.tell("Both files must be open.")
        return None
    if (report := await _run_alone(ls, first, lambda analysis: analysis.compare_with(second.program))) is None:
        return None
    _show(ls, "comparison.txt", report.text)
    return asdict(report)


async def _lanes(ls: Session, uri: str, line: int, character: int) -> dict[str, Any] | None:
    def compute(snapshot: Snapshot) -> dict[str, Any] | None:
        offset = snapshot.convert.offset(types.Position(max(line, 0), max(character, 0)))
        if function := snapshot.analysis.function_on(max(line, 0)):
            snapshot.analysis.launch(function)
        found = snapshot.analysis.lanes_at(offset)
        return asdict(found) if found else None

    return await work.on_latest(ls, uri, "inspecting", compute)


async def _choose(ls: Session, uri: str, line: int, kind: str, number: int) -> bool | None:
    """Chooses the block, wave or trip whose values are shown."""
    if kind not in get_args(Axis) or not 0 <= number < 1 << 31:
        raise JsonRpcInvalidParams(f"it takes one of {joined(get_args(Axis))}, and a number from 0")

    def compute(snapshot: Snapshot) -> bool:
        return snapshot.analysis.choose(max(line, 0), cast(Axis, kind), number)

    if not await work.on_latest(ls, uri, "evaluating", compute):
        return None
    refresh_hints(ls)
    return True


async def _show_changes(ls: Session, uri: str, line: int) -> str | None:
    def compute(snapshot: Snapshot) -> str | None:
        offset = _offset_in_dump(snapshot, line)
        return None if offset is None else snapshot.analysis.changes_at(offset)

    if text := await work.on_latest(ls, uri, "surveying", compute):
        _show(ls, f"changes-{line + 1}.diff", text)
    else:
        ls.tell(_NO_DUMP if text is None else "No function in this dump has changed since its last version.")
    return text


def _preview(session: Session, line: int, choice: Choice, snapshot: Snapshot) -> Preview | None:
    if (found := snapshot.analysis.function_on(max(line, 0))) is None:
        return None
    snapshot.analysis.forget_failed_previews()
    return compile_function(session.compiler, found, choice, snapshot)


async def _show_preview(ls: Session, uri: str, line: int) -> str | None:
    def compute(snapshot: Snapshot) -> tuple[str, str] | None:
        if (found := _preview(ls, line, snapshot.settings.choice, snapshot)) is None:
            return None
        name = found.functions[0].name if found.functions else "preview"
        return f"{name}.{found.target}.s", snapshot.analysis.assembly_text(found)

    if (result := await work.on_latest(ls, uri, "compiling", compute)) is None:
        ls.tell(_NO_FUNCTION)
        return None
    follow_advice(ls, uri)
    _show(ls, *result)
    return result[1]


async def _assembly(ls: Session, uri: str, line: int, target: str, wave: bool) -> dict[str, Any] | None:
    if target not in TARGETS:
        raise JsonRpcInvalidParams(f"the target must be one of {joined(TARGETS)}")
    choice = replace(ls.settings.choice, target=TARGETS[target], wave=wave)
    if (found := await work.on_latest(ls, uri, "compiling", partial(_preview, ls, line, choice))) is None:
        return None
    follow_advice(ls, uri)
    answer: dict[str, Any] = as_json(found) | {"description": describe_model(found)}
    for plain, function in zip(answer["functions"], found.functions, strict=True):
        plain["summary"] = resource_rows(function.resources)
    return answer


async def _access(ls: Session, uri: str, line: int, character: int) -> dict[str, Any] | None:
    """Apart from `_lanes`, so that no value waits for the compiler."""

    def compute(snapshot: Snapshot) -> dict[str, Any] | None:
        offset = snapshot.convert.offset(types.Position(max(line, 0), max(character, 0)))
        if (access := snapshot.analysis.access_at(offset)) is None:
            return None
        found = compile_function(ls.compiler, access.function, snapshot.settings.choice, snapshot)
        advice = [as_json(each) for each in (*found.errors[:1], *access.advice_in(found))]
        return {"target": found.target, "line": access.place[0], "advice": advice}

    return await work.on_latest(ls, uri, "compiling", compute)


COMMANDS: dict[str, Callable[..., Any]] = {
    RUN: _run,
    BISECT: _bisect,
    "vectorLsp.compare": _compare,
    CHOOSE: _choose,
    SHOW_CHANGES: _show_changes,
    SHOW_PREVIEW: _show_preview,
    "vectorLsp.lanes": _lanes,
    "vectorLsp.access": _access,
    "vectorLsp.assembly": _assembly,
}
