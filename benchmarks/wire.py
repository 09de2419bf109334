"""Talks to `vector-lsp` in raw bytes, so that it can send what no real client would, and sends it every request."""

import json
import os
import queue
import subprocess
import sysconfig
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

URI = "untitled:wire.mlir"
DOCUMENT = {"textDocument": {"uri": URI}}
REQUEST_FAILED = -32803

Message = dict[str, Any]


def framed(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def every_request(positions: Sequence[tuple[int, int]]) -> Iterator[tuple[str, Message]]:
    """The method and parameters of all that the server answers about a document."""
    whole = {"range": {"start": {"line": 0, "character": 0}, "end": {"line": 10**7, "character": 0}}}
    for method in ("diagnostic", "documentSymbol", "foldingRange", "codeLens", "semanticTokens/full"):
        yield f"textDocument/{method}", DOCUMENT
    yield "textDocument/formatting", DOCUMENT | {"options": {"tabSize": 2, "insertSpaces": True}}
    yield "textDocument/semanticTokens/range", DOCUMENT | whole
    yield "textDocument/inlayHint", DOCUMENT | whole
    yield "textDocument/codeAction", DOCUMENT | whole | {"context": {"diagnostics": []}}
    yield "workspace/symbol", {"query": "a"}
    for line, character in positions:
        position = {"line": line, "character": character}
        at = DOCUMENT | {"position": position}
        for method in ("hover", "definition", "documentHighlight", "prepareRename", "signatureHelp", "completion"):
            yield f"textDocument/{method}", at
        yield "textDocument/references", at | {"context": {"includeDeclaration": True}}
        yield "textDocument/rename", at | {"newName": "renamed"}
        yield "textDocument/selectionRange", DOCUMENT | {"positions": [position]}
        yield execute("lanes", line, character)
    line = positions[0][0]
    yield execute("run", line)
    yield execute("showPreview", line)
    yield execute("assembly", line, "gfx1100", True)


def execute(command: str, *arguments: object) -> tuple[str, Message]:
    return "workspace/executeCommand", {"command": f"vectorLsp.{command}", "arguments": [URI, *arguments]}


class Wire:
    def __init__(self, patience: float = 60, reads: bool = True) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        """Where the server puts its temporary files."""
        self.process = subprocess.Popen(
            [Path(sysconfig.get_path("scripts"), "vector-lsp"), "--stdio"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"TMPDIR": self._folder.name},
        )
        self.slowest: dict[str, float] = {}
        """The most seconds that `failures` has waited, by request."""
        self._patience = patience
        self._count = self._logged = 0
        self._received: queue.Queue[Message | None] = queue.Queue()
        if reads:
            threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        self._log.close()
        self._folder.cleanup()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as stream:
            while header := stream.readline():
                while stream.readline().strip():
                    pass
                self._received.put(json.loads(stream.read(int(header.partition(b":")[2]))))
        self._received.put(None)

    def write(self, data: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method: str, params: object = None, **more: object) -> None:
        self.write(framed(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()))

    def answer(self, id_: object) -> Message:
        """Raises queue.Empty if the server hangs, and EOFError if it has ended."""
        while message := self._received.get(timeout=self._patience):
            if "method" not in message and message["id"] == id_:
                return message
        raise EOFError

    def ask(self, method: str, params: object = None) -> Message:
        self._count += 1
        self.send(method, params, id=self._count)
        return self.answer(self._count)

    def start(self, **settings: object) -> Self:
        self.ask("initialize", {"capabilities": {}, "initializationOptions": settings})
        return self

    def open(self, text: str) -> None:
        self.send("textDocument/didOpen", {"textDocument": {"uri": URI, "languageId": "", "version": 0, "text": text}})

    def new_log(self) -> str:
        """What the server has written to standard error since the last call."""
        added = os.pread(self._log.fileno(), 1 << 24, self._logged)
        self._logged += len(added)
        return added.decode(errors="replace")

    def failures(self, positions: Sequence[tuple[int, int]]) -> list[str]:
        """Sends every request about the open document. Only a rename may be refused."""
        found = []
        for method, params in every_request(positions):
            name, start = params.get("command", method), time.monotonic()
            error = self.ask(method, params).get("error")
            self.slowest[name] = max(self.slowest.get(name, 0), time.monotonic() - start)
            if error and not (method.endswith("rename") and error["code"] == REQUEST_FAILED):
                found.append(f"{name}: {error['message']}")
        log = self.new_log()
        return found + [log] * ("Traceback" in log)
