"""Neovim, Helix and Emacs, with exactly the set-ups that docs/editors.md gives. Each is skipped where it is not installed."""

import json
import os
import re
import select
import shutil
import struct
import subprocess
import time

import pytest

from tests.support import EXAMPLES, ROOT, SCRIPTS

PRODUCT = "( ( 14, 32 ), ( 32, 77 ) )"
NEOVIM = """
vim.cmd.edit('mistakes.mlir')
vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end)
local function ask(method, params)
  params.textDocument = { uri = vim.uri_from_bufnr(0) }
  return select(2, next(vim.lsp.buf_request_sync(0, method, params, 60000))).result
end
local hover = ask('textDocument/hover', { position = { line = 1, character = 21 } })
vim.treesitter.get_parser():parse()
vim.wait(60000, function() return #vim.diagnostic.get(0) == 5 end)
local found = {
  lines = vim.tbl_map(function(each) return each.lnum + 1 end, vim.diagnostic.get(0)),
  hover = hover.contents.value,
  capture = vim.treesitter.get_captures_at_pos(0, 2, 10)[1].capture,
  results = {},
}
for number = 1, 2 do
  vim.cmd.edit('matmul.mlir')
  vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
  vim.lsp.get_clients()[1]:exec_cmd(ask('textDocument/codeLens', {})[number].command)
  vim.wait(60000, function() return vim.bo.filetype ~= 'mlir' end)
  found.results[number] = vim.list_slice(vim.api.nvim_buf_get_lines(0, 0, -1, true), 1, 3 - number)
  found.results[number] = vim.tbl_map(function(line) return line:sub(1, 26) end, found.results[number])
end
io.stdout:write(vim.json.encode(found))
"""
EMACS = """
(package-initialize)
(load (expand-file-name "init.el"))
(defun visit (name)
  (find-file name)
  (run-hooks 'post-command-hook)
  (wait-for #'eglot-managed-p))
(defun wait-for (test)
  (with-timeout (60 (error "No answer")) (while (not (funcall test)) (accept-process-output nil 0.1))))
(visit "mistakes.mlir")
(flymake-start)
(wait-for #'flymake-diagnostics)
(font-lock-ensure)
(search-forward "%pad = ")
(princ (format "%S %S\\n" (sort (mapcar (lambda (each) (line-number-at-pos (flymake-diagnostic-beg each))) (flymake-diagnostics)) #'<)
               (list (get-text-property 1 'face) (get-text-property (point) 'face))))
(visit "matmul.mlir")
(search-forward "func.func")
(advice-add 'completing-read :override (lambda (&rest _) "Run"))
(let ((last-nonmenu-event ?x)) (eglot-code-actions (point) nil nil t))
(wait-for (lambda () (or (get-buffer "main.txt") (with-current-buffer "*Messages*" (string-match-p "77" (buffer-string))))))
(princ (with-current-buffer (or (get-buffer "main.txt") "*Messages*") (buffer-string)))
"""


def blocks(heading, page="editors"):
    section = (ROOT / f"docs/{page}.md").read_text().partition(f"## {heading}")[2]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


@pytest.fixture
def env(tmp_path):
    for name in ("mistakes.mlir", "matmul.mlir", "running_max.mlir"):
        shutil.copy(EXAMPLES / name, tmp_path)
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("DATA", "STATE", "CACHE", "CONFIG")}
    return {**os.environ, **homes, "HOME": str(tmp_path), "PATH": f"{SCRIPTS}:{os.environ['PATH']}", "TERM": "xterm"}


def output_of(line, folder, env):
    done = subprocess.run(line, cwd=folder, env=env, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11")
def test_neovim_gets_diagnostics_hover_highlighting_and_both_lenses(tmp_path, env):
    shell, lua = blocks("Neovim")[:2]
    output_of(["sh", "-ec", shell], ROOT, env)
    (tmp_path / "init.lua").write_text(lua)
    (tmp_path / "look.lua").write_text(NEOVIM)
    assert json.loads(output_of(["nvim", "--headless", "-u", "init.lua", "-l", "look.lua"], tmp_path, env)) == {
        "lines": [3, 4, 6, 7, 8],
        "hover": "```mlir\n%tile : memref<8x8xf32>\n```",
        "capture": "function.builtin",
        "results": [["Printed:", PRODUCT], ["; gfx942, per-thread model"]],
    }


@pytest.mark.skipif(not shutil.which("emacs"), reason="needs Emacs with Eglot")
def test_emacs_gets_diagnostics_and_highlighting_and_runs_a_function(tmp_path, env):
    if subprocess.run(
        ["emacs", "--batch", "-f", "package-initialize", "-l", "eglot"], env=env, capture_output=True
    ).returncode:
        pytest.skip("needs Eglot")
    (tmp_path / "init.el").write_text(blocks("Emacs")[0])
    (tmp_path / "look.el").write_text(EMACS)
    first, _, result = output_of(["emacs", "--batch", "-l", "look.el"], tmp_path, env).partition("\n")
    assert first == "(3 4 6 7 8) (font-lock-comment-delimiter-face font-lock-keyword-face)"
    assert PRODUCT in result


class Terminal:
    def __init__(self, line, folder, env):
        import fcntl
        import termios

        self.near, far = os.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 40, 240, 0, 0))
        self.process = subprocess.Popen(
            line, cwd=folder, env=env, stdin=far, stdout=far, stderr=far, start_new_session=True
        )
        self.drawn = b""
        os.close(far)

    def screen(self):
        """Helix draws only the cells that change, and moves the cursor to each stretch of them."""
        rows = [[" "] * 240 for _ in range(40)]
        for row, column, stretch in re.findall(
            r"\x1b\[(\d+);(\d+)H(.*?)(?=\x1b\[\d+;\d+H|$)", self.drawn.decode(errors="replace")
        ):
            text = re.sub(r"\x1b\[[\d;:?> ]*[a-zA-Z]", "", stretch)
            rows[int(row) - 1][int(column) - 1 : int(column) - 1 + len(text)] = text
        return "\n".join("".join(row).rstrip() for row in rows)

    def press(self, keys, until, again=""):
        """`again` is pressed while the text does not show."""
        os.write(self.near, keys.encode())
        deadline = time.monotonic() + 40
        while until not in self.screen():
            assert time.monotonic() < deadline, self.screen()
            if select.select([self.near], [], [], 1)[0]:
                self.drawn += (more := os.read(self.near, 1 << 16))
                # It asks what kind of terminal this is.
                os.write(self.near, b"\x1b[?62c" * more.count(b"\x1b[c"))
            else:
                os.write(self.near, again.encode())

    def leave_menu(self):
        """A plain escape would join the next key. This is its unambiguous code."""
        os.write(self.near, b"\x1b[27u")


@pytest.mark.skipif(not shutil.which("hx") or not hasattr(os, "openpty"), reason="needs Helix")
def test_helix_gets_highlighting_values_hover_and_diagnostics_and_runs_and_debugs_a_function(tmp_path, env):
    shell, languages, config = blocks("Helix")[:3]
    output_of(["sh", "-ec", shell], ROOT, env)
    (tmp_path / "helix/languages.toml").write_text(languages + blocks("Launching", "debugging")[0])
    (tmp_path / "helix/config.toml").write_text('theme = "base16_default"\n' + config)
    terminal = Terminal(["hx", "matmul.mlir"], tmp_path, env)
    try:
        terminal.press("", "= [[14, 32], [32, 77]]", again="gg")
        assert re.search(rb"\x1b\[[\d;]+mvector\.transpose\x1b", terminal.drawn)
        terminal.press("14gggs k", "%product : vector<2x2xf32>")
        terminal.press("10gg a", "Show AMDGPU preview")
        terminal.press("\r", "main.txt")
        terminal.press(":open mistakes.mlir\r", "%rows is not defined", again="]D")
        terminal.press(":open running_max.mlir\r11gg Gb", "Toggle breakpoint")
        terminal.leave_menu()
        terminal.press(":debug-start function running_max.mlir largest\r", "stopped because of breakpoint")
        terminal.press(" Gst", "▶")
        terminal.press("n", "stopped because of step")
        terminal.leave_menu()
        terminal.press(":debug-eval '%next[3] * 25'\r", "-100")
    finally:
        terminal.process.terminate()
        terminal.process.wait()
        os.close(terminal.near)
