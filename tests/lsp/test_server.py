"""The installed server, through a real client over stdio."""

import asyncio
import json
import random
import re
from functools import partial
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from tests.support import EXAMPLES, command, in_function, read
from tests.support.editor import DOCUMENT, URI, edit, execute, hint_labels, published, span, start


async def test_open_look_edit_and_look_again(client):
    async def look():
        hover = await client.text_document_hover_async(types.HoverParams(DOCUMENT, types.Position(14, 16)))
        folds = await client.text_document_folding_range_async(types.FoldingRangeParams(DOCUMENT))
        return hover.contents.value, [(fold.start_line, fold.end_line) for fold in folds], await hint_labels(client)

    assert await start(client, (EXAMPLES / "matmul.mlir").read_text()) == []
    hover, folds, hints = await look()
    assert "%product : vector<2x2xf32>" in hover and "[0]  14  32\n[1]  32  77" in hover
    assert folds == [(4, 6), (9, 15)]
    assert hints == {
        12: "= [[1, 4], [2, 5], [3, 6]]",
        13: "= [[14, 32], [32, 77]]",
        14: "prints ( ( 14, 32 ), ( 32, 77 ) )",
    }

    (error,) = await edit(client, span(12, 24, 26), "%missing")
    assert (error.code, error.severity, error.range) == (
        "undefined-value",
        types.DiagnosticSeverity.Error,
        span(12, 24, 32),
    )
    assert await hint_labels(client) == {}

    assert await edit(client, span(12, 24, 32), "%a") == []
    assert await edit(client, span(10, 30, 33), "2.0") == []
    assert await edit(client, span(15, 0, 0), "\n") == []
    hover, folds, hints = await look()
    assert "[0]  17  36\n[1]  36  77" in hover
    assert folds == [(4, 6), (9, 16)]
    assert hints[13] == "= [[17, 36], [36, 77]]"

    client.text_document_did_close(types.DidCloseTextDocumentParams(DOCUMENT))
    assert await published(client) == []
    assert await client.text_document_hover_async(types.HoverParams(DOCUMENT, types.Position(14, 16))) is None


@pytest.mark.parametrize(("encoding", "width"), [("utf-8", 9), ("utf-16", 4), ("utf-32", 3)])
async def test_columns_in_each_encoding(client, encoding, width):
    text = '// a\fb\r\nfunc.func @f() {\r\nvector.print str "😀é\u2028" vector.print %a : f32\r\nreturn\r\n}'
    (error,) = await start(client, text, encoding)
    assert error.range == span(2, 33 + width, 35 + width)
    assert await edit(client, span(2, 19 + width, 999), "") == []


async def test_quick_fix_and_the_version_setting(client):
    text = in_function("%r = arith.maxf %x, %x : f32")
    assert await start(client, text, mlirVersion=17) == []
    client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"vectorLsp": {"mlirVersion": 22}}))
    (warning,) = await published(client)
    assert list(warning.tags) == [types.DiagnosticTag.Deprecated]
    request = types.CodeActionParams(DOCUMENT, warning.range, types.CodeActionContext([warning]))
    (action,) = await client.text_document_code_action_async(request)
    (change,) = action.edit.changes[URI]
    assert (change.range, change.new_text) == (span(1, 5, 15), "arith.maximumf")
    assert await edit(client, change.range, change.new_text) == []


@pytest.mark.parametrize(("methods", "status"), [(["shutdown", "exit"], 0), (["exit"], 1), ([], 1)])
def test_exit_status(methods, status):
    messages = [{"id": 0, "method": "initialize", "params": {"capabilities": {}}}]
    messages += [{"method": method} | ({"id": 1} if method == "shutdown" else {}) for method in methods]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    stream = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    assert command("vector-lsp", "--stdio", stdin=stream).returncode == status


async def test_navigation_and_editing(client):
    await start(client, (EXAMPLES / "matmul.mlir").read_text().replace("  return", "return"))
    on_use = (DOCUMENT, types.Position(12, 25))
    assert (await client.text_document_definition_async(types.DefinitionParams(*on_use))).range == span(10, 2, 4)
    renamed = await client.text_document_rename_async(types.RenameParams(*on_use, "lhs"))
    assert [(each.range, each.new_text) for each in renamed.changes[URI]] == [
        (span(10, 2, 4), "%lhs"),
        (span(12, 24, 26), "%lhs"),
        (span(13, 37, 39), "%lhs"),
    ]
    with pytest.raises(JsonRpcException, match="%zero is already in use"):
        await client.text_document_rename_async(types.RenameParams(*on_use, "zero"))
    (symbol,) = await client.workspace_symbol_async(types.WorkspaceSymbolParams("mn"))
    assert (symbol.name, symbol.location.range) == ("@main", span(9, 10, 15))
    (indent,) = await client.text_document_formatting_async(
        types.DocumentFormattingParams(DOCUMENT, types.FormattingOptions(2, True))
    )
    assert (indent.range, indent.new_text) == (span(15, 0, 0), "  ")
    found = await client.text_document_semantic_tokens_range_async(
        types.SemanticTokensRangeParams(DOCUMENT, span(9, 0, 15))
    )
    assert [tuple(found.data[start : start + 3]) for start in (0, 5)] == [(9, 0, 9), (0, 10, 5)]


async def test_every_request_is_answered_at_every_position_of_a_half_typed_file(client):
    text = '#m = {a = "é\r\nfunc.func @f(%a: vector<2x) {\n  %b:2 = arith.addf %a, %\n  cf.br ^\n^x(%c:\n call @f(%b#'
    await start(client, text)
    for line, content in enumerate([*text.splitlines(), ""]):
        for column in range(len(content) + 2):
            at = (DOCUMENT, types.Position(line, column))
            await client.text_document_hover_async(types.HoverParams(*at))
            await client.text_document_definition_async(types.DefinitionParams(*at))
            await client.text_document_references_async(types.ReferenceParams(types.ReferenceContext(True), *at))
            await client.text_document_document_highlight_async(types.DocumentHighlightParams(*at))
            await client.text_document_prepare_rename_async(types.PrepareRenameParams(*at))
            await client.text_document_signature_help_async(types.SignatureHelpParams(*at))
            await client.text_document_completion_async(types.CompletionParams(*at))
            await client.text_document_inlay_hint_async(types.InlayHintParams(DOCUMENT, span(line, 0, column)))
            await client.text_document_code_action_async(
                types.CodeActionParams(DOCUMENT, span(line, column, column), types.CodeActionContext([]))
            )
            await execute(client, "vectorLsp.lanes", line, column)
            try:
                await client.text_document_rename_async(types.RenameParams(*at, "other"))
            except JsonRpcException as refusal:
                assert refusal.code == types.LSPErrorCodes.RequestFailed
            (selection,) = await client.text_document_selection_range_async(
                types.SelectionRangeParams(DOCUMENT, [at[1]])
            )
            assert selection.range.start <= at[1]
        await execute(client, "vectorLsp.run", line)
    assert len(await client.text_document_code_lens_async(types.CodeLensParams(DOCUMENT))) <= 2
    offered = await client.text_document_completion_async(types.CompletionParams(DOCUMENT, types.Position(2, 25)))
    assert "%a" in [item.label for item in offered]
    assert [
        each.name for each in await client.text_document_document_symbol_async(types.DocumentSymbolParams(DOCUMENT))
    ] == ["@f"]
    assert (await client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(DOCUMENT))).data


async def test_the_lanes_command(client):
    lanes = partial(execute, client, "vectorLsp.lanes")
    await start(
        client,
        in_function(
            "%s = vector.step : vector<2xindex>\n%r = vector.shuffle %s, %t [1, 2] : vector<2xindex>, vector<1xindex>"
        ),
        sampleInputs=False,
    )
    assert await lanes(1, 0) == {
        "name": "%s",
        "type": "vector<2xindex>",
        "shape": [2],
        "values": ["0", "1"],
        "sources": None,
        "masked": None,
        "note": "",
        "layout": None,
        "threads": None,
        "buffer": None,
        "pickers": [],
    }
    shuffled = await lanes(2, 8)
    assert (shuffled["values"], shuffled["sources"]) == (None, ["%s[1]", "%t[0]"])
    assert await lanes(99, 0) is None


async def test_thousands_of_random_edits_end_where_a_fresh_reading_does(client):
    def position(text, index):
        *above, line = re.split("\r\n|\r|\n", text[:index])
        return types.Position(len(above), len(line.encode("utf-16-le")) // 2)

    generator = random.Random(5)
    clean = text = (EXAMPLES / "saxpy.mlir").read_text().replace("\n", "\r\n")
    await start(client, text)
    for round_ in range(200):
        changes = [types.TextDocumentContentChangeWholeDocument(text := clean)] if round_ % 4 == 0 else []
        for _ in range(10):
            # No position lies between a CR and its LF.
            places = [index for index in range(len(text) + 1) if text[index - 1 : index + 1] != "\r\n"]
            first = generator.randrange(len(places) - 3)
            begin, end = places[first], places[first + generator.randrange(3)]
            typed = generator.choice(["", " ", "é", "😀", "\r\n", "\f", "// \u2028", "}", "%", "1"])
            changes.append(
                types.TextDocumentContentChangePartial(types.Range(position(text, begin), position(text, end)), typed)
            )
            text = text[:begin] + typed + text[end:]
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(round_, URI), changes)
        )
        fresh = (each for each in read(text).diagnostics() if each.code != "unused-value")
        expected = [(each.code, position(text, len(text.encode()[: each.span[0]].decode()))) for each in fresh]
        assert [(each.code, each.range.start) for each in await published(client)] == expected


DIVISION = """\
// vector-eval: --arg 0
func.func @inverse(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %r = arith.divsi %one, %n : i32
  return %r : i32
}
"""
ENDLESS = """\
func.func @endless() {
  cf.br ^again
^again:
  %r = arith.constant 1 : i32
  cf.br ^again
}
"""


async def test_undefined_behaviour_follows_the_checks_and_goes_with_its_cause(client):
    assert await start(client, DIVISION) == []
    (fault,) = await published(client)
    assert (fault.code, fault.range) == ("undefined-behaviour", span(3, 7, 18))
    assert [each.location.range for each in fault.related_information] == [span(0, 0, 23)]
    # It stays up through an edit elsewhere.
    (fault,) = await edit(client, span(5, 1, 1), "")
    assert await edit(client, span(0, 22, 23), "1") == []
    assert (await hint_labels(client))[3] == "= 1"


@pytest.mark.parametrize("can_refresh", [True, False])
async def test_a_client_that_pulls_gets_each_diagnostic_once(client, can_refresh):
    async def pulled():
        report = await client.text_document_diagnostic_async(types.DocumentDiagnosticParams(DOCUMENT))
        return [found.code for found in report.items]

    refreshed = asyncio.Event()
    client.protocol.fm.features[types.WORKSPACE_DIAGNOSTIC_REFRESH] = lambda params: refreshed.set()
    workspace = types.WorkspaceClientCapabilities(diagnostics=types.DiagnosticWorkspaceClientCapabilities(can_refresh))
    await start(
        client,
        DIVISION.replace("--arg 0", "--arg 1") + "vector.vscal",
        capabilities=types.ClientCapabilities(workspace),
    )
    assert await pulled() == ["unknown-op"]
    change = types.TextDocumentContentChangePartial(span(0, 22, 23), "0")
    client.text_document_did_change(
        types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(1, URI), [change])
    )
    if can_refresh:
        await refreshed.wait()
    else:
        while not await published(client):
            pass
    pushed = [found.code for found in client.diagnostics[URI]]
    assert (await pulled() + pushed, bool(pushed)) == (["unknown-op", "undefined-behaviour"], not can_refresh)


async def test_a_lens_runs_its_function_and_shows_the_result(client):
    await start(client, DIVISION.replace("--arg 0", "--arg -1"))
    lens = (await client.text_document_code_lens_async(types.CodeLensParams(DOCUMENT)))[0]
    assert (lens.command.title, lens.range) == ("Run", span(1, 0, 9))
    request = types.CodeActionParams(DOCUMENT, span(1, 12, 12), types.CodeActionContext([]))
    assert (await client.text_document_code_action_async(request))[0].title == lens.command.title
    await client.workspace_execute_command_async(
        types.ExecuteCommandParams(lens.command.command, lens.command.arguments)
    )
    (shown,) = client.shown_documents
    assert (
        Path(to_fs_path(shown.uri)).read_text()
        == "@inverse with the arguments of the vector-eval comment:\nReturned:\n-1\n"
    )


async def test_a_plain_client_gets_a_message_and_no_snippets(client):
    await start(client, in_function('vector.print str "[a](command:b)"\n'), capabilities=types.ClientCapabilities())
    await execute(client, "vectorLsp.run", 0)
    assert [each.message for each in client.messages] == ["Printed: | [a] (command:b)"]
    offered = await client.text_document_completion_async(types.CompletionParams(DOCUMENT, types.Position(2, 0)))
    assert {item.label: item.text_edit.new_text for item in offered}["vector.fma"] == "vector.fma"
    help_ = await client.text_document_signature_help_async(types.SignatureHelpParams(DOCUMENT, types.Position(1, 13)))
    (signature,) = help_.signatures
    assert signature.parameters[signature.active_parameter].label == "%source"


async def test_an_endless_run_holds_up_nothing_and_can_be_cancelled(client):
    await start(client, ENDLESS + DIVISION.replace("--arg 0", "--arg 1"))
    request = types.ExecuteCommandParams("vectorLsp.run", [URI, 0])
    running = asyncio.wrap_future(client.protocol.send_request(types.WORKSPACE_EXECUTE_COMMAND, request, msg_id="run"))
    hover = await client.text_document_hover_async(types.HoverParams(DOCUMENT, types.Position(9, 3)))
    assert "```text\n1\n```" in hover.contents.value
    assert [each.code for each in await edit(client, span(3, 26, 29), "f32")] == ["literal-kind"]
    assert not running.done()
    client.protocol.notify(types.CANCEL_REQUEST, types.CancelParams("run"))
    with pytest.raises(JsonRpcException, match="cancel"):
        await running
    await edit(client, span(3, 26, 29), "i32")
    assert (await execute(client, "vectorLsp.run", 8)).endswith("\n1\n")


async def test_workspace_symbols_come_from_files_too_and_follow_the_disk(client, tmp_path):
    async def found(query):
        symbols = await client.workspace_symbol_async(types.WorkspaceSymbolParams(query))
        return [(each.name, each.location.uri.rpartition("/")[2], each.location.range) for each in symbols]

    for name in ("inner folder/a.mlir", ".hidden/b.mlir", "c.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('// func.func @tile_no\n  memref.global "private" constant @tile : memref<f32>\n')
    (tmp_path / "bytecode.mlir").write_bytes(b"ML\xefR")
    await start(client, "func.func private @tiled()", root=tmp_path.as_uri())
    assert await found("tile") == [("@tiled", URI, span(0, 18, 24)), ("@tile", "a.mlir", span(1, 35, 40))]
    (tmp_path / "inner folder/a.mlir").write_text("gpu.func @kernel() kernel {}")
    assert await found("krn") == [("@kernel", "a.mlir", span(0, 9, 16))]


async def test_a_setting_of_the_wrong_type_is_named_and_ignored(client):
    await start(client, in_function("%r = arith.negf %x : f32"), sampleInputs="no", target="gfx1")
    assert [each.message.split()[0] for each in client.messages] == ["vectorLsp.sampleInputs", "vectorLsp.target"]
    assert (await hint_labels(client))[1] == "~ -2"


async def test_a_large_file_is_run_where_the_user_looks(client):
    filler = ("// " + "x" * 997 + "\n") * 120
    assert (
        await start(client, "func.func @first() {\nreturn\n}\n" + filler + DIVISION.replace("%one, %n", "%n, %n")) == []
    )
    assert await hint_labels(client) == {}
    await client.text_document_inlay_hint_async(types.InlayHintParams(DOCUMENT, span(126, 0, 99)))
    while not (found := await published(client)):
        pass
    assert [(each.code, each.range.start.line) for each in found] == [("undefined-behaviour", 126)]
