"""A client in raw bytes, so that it can send what no real one would, and adds next to nothing to a timing."""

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
    uri = URI

    def __init__(self, patience: float = 60, reads: bool = True, command: Sequence[str] = ()) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        """Where the server puts its temporary files."""
        self.process = subprocess.Popen(
            command or [os.path.join(sysconfig.get_path("scripts"), "vector-lsp"), "--stdio"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"TMPDIR": self._folder.name},
        )
        self.slowest: dict[str, float] = {}
        """The most seconds that `failures` has waited, by request."""
        self.departure = self.arrival = 0.0
        """When the last message was ready to go, and when the last one that was taken was in, before its decoding."""
        self._patience = patience
        self._count = self._logged = 0
        self._received: queue.Queue[tuple[float, bytes] | None] = queue.Queue()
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
                body = stream.read(int(header.partition(b":")[2]))
                self._received.put((time.perf_counter(), body))
        self._received.put(None)

    def write(self, data: bytes) -> None:
        assert self.process.stdin
        self.departure = time.perf_counter()
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method: str, params: object = None, **more: object) -> None:
        self.write(framed(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()))

    def receive(self) -> Message:
        """Raises queue.Empty if the server hangs, and EOFError if it has ended."""
        if (received := self._received.get(timeout=self._patience)) is None:
            raise EOFError
        self.arrival = received[0]
        message: Message = json.loads(received[1])
        return message

    def answer(self, id_: object) -> Message:
        return next(each for each in iter(self.receive, None) if "method" not in each and each["id"] == id_)

    def ask(self, method: str, params: object = None) -> Message:
        self._count += 1
        self.send(method, params, id=self._count)
        return self.answer(self._count)

    def start(self, **settings: object) -> Self:
        capabilities = {"textDocument": {"hover": {"contentFormat": ["markdown"]}}}
        self.ask("initialize", {"capabilities": capabilities, "initializationOptions": settings})
        return self

    def open(self, text: str) -> None:
        document = {"uri": self.uri, "languageId": "mlir", "version": 0, "text": text}
        self.send("textDocument/didOpen", {"textDocument": document})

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


class Editor(Wire):
    """Edits the open document, and watches the server's memory."""

    uri = "file:///benchmark.mlir"

    def __init__(self, command: Sequence[str] = (), sends_whole_text: bool = False) -> None:
        super().__init__(600, command=command)
        self._sends_whole_text = sends_whole_text
        self._lines: list[str] = []
        self._version = 0
        self._published: Message = {}
        self.peak = 0.0
        """Of `megabytes`."""
        threading.Thread(target=self._watch_memory, daemon=True).start()
        self.start().send("initialized", {})

    def receive(self) -> Message:
        if (message := super().receive()).get("method") == "textDocument/publishDiagnostics":
            self._published = message["params"]
        return message

    def open(self, text: str) -> None:
        self._lines = text.splitlines(keepends=True)
        super().open(text)

    def lines_with(self, text: str) -> dict[int, str]:
        return {number: line for number, line in enumerate(self._lines) if text in line}

    def replace_line(self, number: int, text: str) -> None:
        self._lines[number] = text
        self._version += 1
        whole_line = {"start": {"line": number, "character": 0}, "end": {"line": number + 1, "character": 0}}
        change = {"text": "".join(self._lines)} if self._sends_whole_text else {"range": whole_line, "text": text}
        params = {"textDocument": {"uri": self.uri, "version": self._version}, "contentChanges": [change]}
        self.send("textDocument/didChange", params)

    def hover(self, line: int, column: int) -> Any:
        position = {"line": line, "character": column}
        return self.ask("textDocument/hover", {"textDocument": {"uri": self.uri}, "position": position}).get("result")

    def errors(self) -> list[int]:
        """Waits for the diagnostics of the present text. Gives the lines with an error."""
        while self._published.get("version") != self._version:
            self.receive()
        return [each["range"]["start"]["line"] for each in self._published["diagnostics"] if each.get("severity") == 1]

    def megabytes(self) -> float:
        """The resident memory of the server and its children."""
        pid, total = self.process.pid, 0
        with suppress(OSError):
            children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
            for each in (pid, *children):
                total += int(Path(f"/proc/{each}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return total / 1e6

    def _watch_memory(self) -> None:
        while self.process.poll() is None:
            self.peak = max(self.peak, self.megabytes())
            time.sleep(0.1)
