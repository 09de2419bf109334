"""Headless Neovim, with exactly the set-up that docs/editors.md gives. Skipped where it is not installed."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support import EXAMPLES, ROOT, SCRIPTS

LOOK = """
vim.cmd.edit(vim.env.EXAMPLE)
vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end)
local at = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = 1, character = 21 } }
local _, hover = next(vim.lsp.buf_request_sync(0, 'textDocument/hover', at, 60000))
vim.treesitter.get_parser():parse()
io.stdout:write(vim.json.encode({
  lines = vim.tbl_map(function(found) return found.lnum + 1 end, vim.diagnostic.get(0)),
  hover = hover.result.contents.value,
  capture = vim.treesitter.get_captures_at_pos(0, 2, 10)[1].capture,
}))
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11")
def test_the_documented_set_up_gives_diagnostics_hover_and_highlighting(tmp_path):
    section = (ROOT / "docs/editors.md").read_text().partition("## Neovim")[2]
    shell, lua = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("DATA", "STATE", "CACHE", "CONFIG")}
    env = {**os.environ, **homes, "PATH": f"{SCRIPTS}:{os.environ['PATH']}", "EXAMPLE": str(EXAMPLES / "mistakes.mlir")}
    subprocess.run(["sh", "-ec", shell], cwd=ROOT, env=env, check=True)
    (tmp_path / "init.lua").write_text(lua)
    (tmp_path / "look.lua").write_text(LOOK)
    line = ["nvim", "--headless", "-u", "init.lua", "-l", "look.lua"]
    done = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "lines": [3, 4, 6, 7, 8],
        "hover": "```mlir\n%tile : memref<8x8xf32>\n```",
        "capture": "function.builtin",
    }
