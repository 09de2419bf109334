"""What the server does to keep its memory small and its pauses short."""

import gc

import pytest

from mlirvec.lsp.garbage import Collector
from mlirvec.lsp.session import Session


def test_a_notification_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    session, handled = Session("0"), []
    session.feature("textDocument/didChange")(lambda params: handled.append(params))
    params = {"textDocument": {"uri": "untitled:a", "version": 1}, "contentChanges": []}
    message = {"jsonrpc": "2.0", "method": "textDocument/didChange", "params": params}
    session.protocol.handle_message(session.protocol.structure_message(message))
    session.close()
    assert len(handled) == 1 and not session.protocol._request_futures


def test_the_collector_is_back_after_checks_that_overlap_or_fail():
    collector = Collector()
    with pytest.raises(KeyError), collector.waiting():
        with collector.waiting():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()
