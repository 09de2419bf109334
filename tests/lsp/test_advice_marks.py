"""The preview's advice as marks and quick fixes, and for the access under the cursor."""

import asyncio

from lsprotocol import types

from tests.support import EXAMPLES
from tests.support.editor import DOCUMENT, URI, edit, execute, span, start

PADDED = (EXAMPLES / "kernels/transpose.mlir").read_text().partition("  func.func @launch")[0] + "}"


async def marks(client):
    async with asyncio.timeout(60):
        while not (found := [each for each in client.diagnostics[URI] if each.code == "bank-conflict"]):
            await asyncio.sleep(0.05)
    return found


async def test_a_conflict_is_marked_and_mended_and_comes_back_with_an_edit(client):
    assert await start(client, PADDED.replace("32x33", "32x32"), sampleInputs=False) == []
    await execute(client, "vectorLsp.assembly", 10, "gfx942", False)
    (mark,) = await marks(client)
    assert mark.range == span(29, 19, 30) and mark.message.startswith("gfx942: LDS bank conflict, 32-way")

    request = types.CodeActionParams(DOCUMENT, mark.range, types.CodeActionContext([], ["quickfix"]))
    (action,) = await client.text_document_code_action_async(request)
    (change,) = action.edit.changes[URI]
    assert (action.title, change.range, change.new_text) == (
        "Pad the rows of %tile to 33 elements",
        span(2, 18, 20),
        "33",
    )
    assert await edit(client, change.range, change.new_text) == []

    await edit(client, change.range, "34")
    assert "2-way" in (await marks(client))[0].message


async def test_the_access_under_the_cursor_has_its_banks_or_cache_lines(client):
    await start(client, PADDED.replace("32x33", "32x32").replace("%in[%in_row, %in_column]", "%in[%x, %row]"))
    # Lane x reads row x, of 32 words: each lane's first word is in bank 0, and the next 32 lanes read one word on.
    column = await execute(client, "vectorLsp.access", 29, 10)
    (conflict,) = column["advice"]
    assert (column["target"], column["line"], conflict["picture"]["unit"]) == ("gfx942", 30, "bank")
    assert [hit["slots"] for hit in conflict["picture"]["hits"]] == [[0]] * 32 + [[1]] * 32
    # A row of %in has 384 bytes, so each x has a cache line to itself.
    (scattered,) = (await execute(client, "vectorLsp.access", 21, 35))["advice"]
    assert [hit["slots"] for hit in scattered["picture"]["hits"]] == [[x] for x in range(32)] * 2
    (fine,) = (await execute(client, "vectorLsp.access", 22, 8))["advice"]
    assert fine["code"] == "no-bank-conflict"
    assert await execute(client, "vectorLsp.access", 20, 10) is None
