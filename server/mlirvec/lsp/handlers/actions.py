"""Code actions: the quick fixes, and the upgrade of a whole file."""

from collections.abc import Iterable, Iterator

from lsprotocol import types

from mlirvec.ir.diagnostics import Edit
from mlirvec.lsp.session import Session
from mlirvec.lsp.snapshot import Snapshot

APPLY = "vectorLsp.applyFix"
KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.Source, types.CodeActionKind.SourceFixAll]


def _is_asked_for(kind: str, params: types.CodeActionParams) -> bool:
    """A kind stands for those below it too."""
    only = [getattr(each, "value", each) for each in params.context.only or ()]
    return not only or any(f"{getattr(kind, 'value', kind)}.".startswith(f"{each}.") for each in only)


def _fixes(snapshot: Snapshot, params: types.CodeActionParams) -> Iterator[types.CodeAction]:
    analysis, convert, source = snapshot.analysis, snapshot.convert, snapshot.program.source
    quick, fix_all = types.CodeActionKind.QuickFix, types.CodeActionKind.SourceFixAll

    def change(edits: Iterable[Edit]) -> types.WorkspaceEdit:
        return types.WorkspaceEdit({convert.uri: convert.edits(edits)})

    first, last = params.range.start.line, params.range.end.line
    here = [each for each in analysis.diagnostics() if first <= source.line_of(each.span[0]) <= last]
    takes_preference = snapshot.supports("text_document.code_action.is_preferred_support")
    advised = analysis.advice_fixes(snapshot.document.nearby, range(first, last + 1))
    for fix in analysis.quick_fixes(here) + advised if _is_asked_for(quick, params) else ():
        is_preferred = (fix.is_preferred and takes_preference) or None
        diagnostics = [convert.typed_diagnostic(fix.diagnostic)]
        yield types.CodeAction(fix.title, quick, diagnostics, is_preferred=is_preferred, edit=change(fix.edits))
    # Editors ask at each move of the cursor, so the whole file is upgraded only by name, or beside an old spelling.
    upgrades = sum(bool(each.fix) for each in analysis.diagnostics())
    is_named = bool(params.context.only) and _is_asked_for(fix_all, params)
    is_near = upgrades > 1 and any(each.fix for each in here) and _is_asked_for(quick, params)
    if upgrades and (is_named or is_near) and (edits := analysis.upgrade_of_all()):
        yield types.CodeAction(
            "Upgrade all old spellings in the file", fix_all if is_named else quick, edit=change(edits)
        )


def code_actions(
    snapshot: Snapshot, params: types.CodeActionParams, commands: Iterable[types.Command]
) -> list[types.CodeAction] | list[types.Command]:
    """Gives the fixes, and then the commands. A client that knows only commands gets each fix as one."""
    found, source = list(_fixes(snapshot, params)), types.CodeActionKind.Source
    commands = list(commands) if _is_asked_for(source, params) else []
    if snapshot.supports("text_document.code_action.code_action_literal_support"):
        return found + [types.CodeAction(each.title, source, command=each) for each in commands]
    can_apply = snapshot.supports("workspace.apply_edit")
    return [types.Command(each.title, APPLY, arguments=[each.edit]) for each in found if can_apply] + commands


async def apply_fix(ls: Session, edit: types.WorkspaceEdit) -> None:
    await ls.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))
