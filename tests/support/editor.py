"""What an editor does to one document, through the `client` fixture."""

from lsprotocol import types
from pytest_lsp import client_capabilities

URI = "untitled:example.mlir"


DOCUMENT = types.TextDocumentIdentifier(URI)


EVERYTHING = types.Range(types.Position(0, 0), types.Position(999, 0))


async def start(client, text, encoding="utf-16", capabilities=None, root=None, **options):
    capabilities = capabilities or client_capabilities("visual-studio-code")
    capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
    await client.initialize_session(types.InitializeParams(capabilities, root_uri=root, initialization_options=options))
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(URI, "mlir", 0, text)))
    return await published(client)


async def published(client):
    await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    return [found for found in client.diagnostics[URI] if found.code != "unused-value"]


def span(line, start, end):
    return types.Range(types.Position(line, start), types.Position(line, end))


async def edit(client, where, text):
    change = types.TextDocumentContentChangePartial(where, text)
    client.text_document_did_change(
        types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(1, URI), [change])
    )
    return await published(client)


async def execute(client, command, *arguments):
    return await client.workspace_execute_command_async(types.ExecuteCommandParams(command, [URI, *arguments]))


async def hint_labels(client):
    hints = await client.text_document_inlay_hint_async(types.InlayHintParams(DOCUMENT, EVERYTHING))
    return {hint.position.line: hint.label for hint in hints}
