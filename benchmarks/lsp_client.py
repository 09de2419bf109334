"""A bare client for timing a language server, which adds next to nothing to what it measures."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

URI = "file:///benchmark.mlir"


class Client:
    def __init__(self, command: Sequence[str], sends_whole_text: bool = False) -> None:
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._sends_whole_text = sends_whole_text
        self._requests = self._version = 0
        self._lines: list[str] = []
        self._is_published = False
        self.arrival = 0.0
        """When the last message was in, before it was decoded."""
        self.peak = 0.0
        """Of `megabytes`."""
        threading.Thread(target=self._watch_memory, daemon=True).start()
        self.request("initialize", {"processId": None, "rootUri": None, "capabilities": {}})
        self._send({"method": "initialized", "params": {}})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def _send(self, message: dict[str, Any]) -> float:
        """Gives the time at which the message was ready to go."""
        body, start = json.dumps({"jsonrpc": "2.0", **message}).encode(), time.perf_counter()
        assert self._process.stdin
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()
        return start

    def _wait_for(self, is_wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        stream = self._process.stdout
        assert stream
        while True:
            length = 0
            while (line := stream.readline()).strip():
                length = int(line.partition(b":")[2]) if line.startswith(b"Content-Length") else length
            if not line:
                raise EOFError("the server has ended")
            body, self.arrival = stream.read(length), time.perf_counter()
            message: dict[str, Any] = json.loads(body)
            if message.get("method") == "textDocument/publishDiagnostics":
                self._is_published = message["params"].get("version") == self._version
                self.diagnostics = message["params"]["diagnostics"]
            if is_wanted(message):
                return message

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params})
        return self._wait_for(lambda message: message.get("id") == self._requests and "method" not in message).get(
            "result"
        )

    def start_request(self, method: str, params: dict[str, Any]) -> None:
        self._send({"id": "background", "method": method, "params": params})

    def open(self, text: str) -> float:
        self._lines = text.splitlines(keepends=True)
        document = {"uri": URI, "languageId": "mlir", "version": self._version, "text": text}
        return self._send({"method": "textDocument/didOpen", "params": {"textDocument": document}})

    def line_with(self, text: str) -> int:
        return next(number for number, line in enumerate(self._lines) if text in line)

    def replace_line(self, number: int, text: str) -> float:
        self._lines[number] = text
        self._version, self._is_published = self._version + 1, False
        whole_line = {"start": {"line": number, "character": 0}, "end": {"line": number + 1, "character": 0}}
        change = {"text": "".join(self._lines)} if self._sends_whole_text else {"range": whole_line, "text": text}
        params = {"textDocument": {"uri": URI, "version": self._version}, "contentChanges": [change]}
        return self._send({"method": "textDocument/didChange", "params": params})

    def hover(self, line: int, column: int) -> Any:
        position = {"line": line, "character": column}
        return self.request("textDocument/hover", {"textDocument": {"uri": URI}, "position": position})

    def errors(self) -> list[int]:
        """Waits for the diagnostics of the present text. Gives the lines with an error."""
        if not self._is_published:
            self._wait_for(lambda _: self._is_published)
        return [each["range"]["start"]["line"] for each in self.diagnostics if each.get("severity") == 1]

    def megabytes(self) -> float:
        """The resident memory of the server and its children."""
        pid, total = self._process.pid, 0
        with suppress(OSError):
            children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
            for each in (pid, *children):
                total += int(Path(f"/proc/{each}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return total / 1e6

    def _watch_memory(self) -> None:
        while self._process.poll() is None:
            self.peak = max(self.peak, self.megabytes())
            time.sleep(0.1)
