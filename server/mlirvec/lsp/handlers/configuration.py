"""Keeps the settings up to date: from what the client sends, and by asking it."""

from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from mlirvec.lsp.handlers import diagnostics, hover_and_hints
from mlirvec.lsp.session import Session
from mlirvec.lsp.settings import SECTION, own_section


def _apply(ls: Session) -> None:
    ls.configure()
    for uri in ls.documents:
        diagnostics.report_soon(ls, uri)
    diagnostics.refresh(ls)
    hover_and_hints.refresh_hints(ls)


async def ask(ls: Session) -> None:
    """Asks the client for our section. What it answers counts before what it has sent unasked."""
    if not ls.supports("workspace.configuration"):
        return
    with suppress(JsonRpcException):
        request = types.ConfigurationParams([types.ConfigurationItem(section=SECTION)])
        answers = await ls.workspace_configuration_async(request)
        before = ls.sent_settings | ls.asked_settings
        ls.asked_settings = (own_section(answers[0]) if answers else None) or {}
        if ls.sent_settings | ls.asked_settings != before:
            _apply(ls)


def did_change(ls: Session, params: types.DidChangeConfigurationParams) -> None:
    if (section := own_section(params.settings)) is None:
        # It is about another section, or is empty and only says that something has changed.
        ls.start(ask(ls))
    else:
        ls.sent_settings, ls.asked_settings = section, {}
        _apply(ls)
