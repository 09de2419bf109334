"""The AMDGPU preview in the server: hovers, counts, commands, and a back end that fails."""

import asyncio
import json
import os
import re
import signal
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.ide.settings import EditorSettings
from mlirvec.lsp.settings import KEYS
from tests.support import EXAMPLES, ROOT, in_function
from tests.support.editor import DOCUMENT, EVERYTHING, edit, execute, span, start

KERNEL = """\
gpu.module @kernels {
  gpu.func @square(%m: memref<64xf32>, %scale: f32) kernel {
    %lane = gpu.thread_id x
    %x = memref.load %m[%lane] : memref<64xf32>
    %y = arith.mulf %x, %scale : f32
    memref.store %y, %m[%lane] : memref<64xf32>
    gpu.return
  }
}
"""


async def hovered(client, line, character):
    request = types.HoverParams(DOCUMENT, types.Position(line, character))
    while "still being compiled" in (text := (await client.text_document_hover_async(request)).contents.value):
        await asyncio.sleep(0.1)
    return text


async def test_hover_and_hints_tell_of_the_code_and_follow_edits_and_settings(client):
    await start(client, KERNEL, instructionCounts=True, sampleInputs=False)
    assert re.search(r"gfx942:.*\nv_mul_f32[^\n]*\n  ; VOP2: ", await hovered(client, 4, 12), re.DOTALL)
    assert "**Divergent:**" in await hovered(client, 4, 21) and "**Uniform:**" in await hovered(client, 4, 26)
    assert "VGPRs" in await hovered(client, 1, 4)
    hints = await client.text_document_inlay_hint_async(types.InlayHintParams(DOCUMENT, EVERYTHING))
    labels = {hint.position.line: hint.label for hint in hints}
    assert re.fullmatch(r"\d instructions?", labels[4]) and labels[1].endswith(" instructions on gfx942")

    await edit(client, span(4, 15, 18), "add")
    await edit(client, span(0, 0, 0), "\n")
    client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"target": "gfx1100"}))
    assert re.search(r"gfx1100:.*\nv_add_f32", await hovered(client, 5, 12), re.DOTALL)


async def test_an_op_that_cannot_be_lowered_is_named_and_its_text_stays_text(client):
    await start(client, KERNEL.replace("    gpu.return", '    "my.[a](command:b)"() : () -> ()\n    gpu.return'))
    assert r"line 7: my.\[a\](command:b) cannot be lowered" in await hovered(client, 4, 12)


async def test_the_matrix_instruction_of_an_op_shows_in_hover_and_in_the_inspector(client):
    await start(client, (EXAMPLES / "kernels/mfma_matmul.mlir").read_text(), instructionsInHover=False)
    text = await hovered(client, 23, 20)
    assert text.endswith("**Matrix cores of gfx942:** 1 x v_mfma_f32_16x16x16_f16")
    layout = (await execute(client, "vectorLsp.lanes", 23, 20))["layout"]
    assert [operand["name"] for operand in layout["operands"]] == ["A", "B", "D"]
    client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"target": "gfx1100"}))
    assert (await execute(client, "vectorLsp.lanes", 23, 20))["layout"] is None


async def test_the_commands_give_the_code_of_the_function_on_a_line(client):
    await start(client, KERNEL + in_function(""))
    (function,) = (await execute(client, "vectorLsp.assembly", 3, "gfx1201", False))["functions"]
    assert [each["line"] for each in function["instructions"] if each["text"].startswith("v_mul_f32")] == [5]
    assert await execute(client, "vectorLsp.assembly", 0, "gfx942", False) is None
    with pytest.raises(JsonRpcException, match="must be one of gfx90a"):
        await execute(client, "vectorLsp.assembly", 3, "gfx1", False)
    assert "; 5: %y = arith.mulf %x, %scale : f32\n\t" in await execute(client, "vectorLsp.showPreview", 1)
    assert client.shown_documents[0].uri.endswith("/square.gfx942.s")


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux to find the worker")
async def test_a_back_end_that_hangs_and_dies_costs_one_message(client):
    def children():
        lists = Path(f"/proc/{client._server.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    await start(client, KERNEL, instructionsInHover=False)
    await execute(client, "vectorLsp.assembly", 1, "gfx942", False)
    (worker,) = children()
    os.kill(worker, signal.SIGSTOP)
    try:
        waiting = asyncio.ensure_future(execute(client, "vectorLsp.assembly", 1, "gfx90a", False))
        assert not (await asyncio.wait([waiting], timeout=2))[0]
        assert "%lane : index" in await hovered(client, 2, 5)
    finally:
        os.kill(worker, signal.SIGKILL)
    (error,) = (await waiting)["errors"]
    assert (error["line"], error["code"]) == (2, "back-end") and "crashed" in error["message"]
    assert (await execute(client, "vectorLsp.assembly", 1, "gfx90a", False))["functions"]


def test_the_extension_and_the_manual_list_the_settings_and_targets_of_the_server():
    manifest = json.loads((ROOT / "vscode-extension/package.json").read_text())
    listed = manifest["contributes"]["configuration"]["properties"]
    defaults = {f"vectorLsp.{key}": getattr(EditorSettings(), field) for key, (field, _) in KEYS.items()}
    assert {key: each["default"] for key, each in listed.items()} == defaults | {"vectorLsp.serverPath": ""}
    assert listed["vectorLsp.target"]["enum"] == list(TARGETS)
    assert [key for key in KEYS if f"| `{key}` |" not in (ROOT / "docs/server.md").read_text()] == []
