"""A client that drives the installed `vector-dap`, and holds each of its messages against the protocol's schema."""

import json
import queue
import subprocess
import threading
from functools import cache
from importlib.metadata import files

from jsonschema import Draft4Validator

from mlirvec.rpc.framing import bodies, framed
from tests.support import started


@cache
def _definitions():
    """The protocol's own schema, which comes with debugpy."""
    return json.loads(next(f for f in files("debugpy") if f.name == "debugProtocol.json").read_text())["definitions"]


def _check(message):
    name, kind = message.get("command", message.get("event")), message["type"].capitalize()
    name = "ErrorResponse" if message.get("success") is False else name[0].upper() + name[1:] + kind
    # The first is our own, and the second is newer than this copy of the schema.
    name = kind if name in ("VectorLsp/lanesResponse", "LocationsResponse") else name
    Draft4Validator({"$ref": f"#/definitions/{name}", "definitions": _definitions()}).validate(message)


class Client:
    def __init__(self, check=_check, cwd=None):
        self.process = started(
            "vector-dap", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=cwd
        )
        self.events, self.output, self.thread = [], "", 1
        self._messages, self._number, self._check = queue.Queue(), 0, check
        threading.Thread(target=lambda: [*map(self._messages.put, bodies(self.process.stdout))], daemon=True).start()
        self.capabilities = self.ask("initialize", adapterID="vector-dap")

    def close(self):
        """Standard error ends only when all processes of the run have."""
        self.process.stdin.close()
        assert self.process.wait(30) == 0
        assert self.process.stderr.read() == b""

    def send(self, body):
        self.process.stdin.write(framed(body))
        self.process.stdin.flush()

    def _next(self):
        self._check(message := json.loads(self._messages.get(timeout=60)))
        if message.get("event") == "output":
            self.output += message["body"]["output"]
        elif message["type"] == "event":
            self.events.append(message)
        return message

    def request(self, command, **arguments):
        self._number += 1
        self.send(
            json.dumps({"seq": self._number, "type": "request", "command": command, "arguments": arguments}).encode()
        )
        while (message := self._next()).get("request_seq") != self._number:
            pass
        return message

    def ask(self, command, **arguments):
        answer = self.request(command, **arguments)
        assert answer["success"], answer["message"]
        return answer.get("body")

    def refusal(self, command, **arguments):
        answer = self.request(command, **arguments)
        assert not answer["success"]
        return answer["message"]

    def wait(self):
        """For the next stop, or the end."""
        while not (found := [each for each in self.events if each["event"] in ("stopped", "exited")]):
            self._next()
        self.events.remove(found[0])
        self.thread = found[0]["body"].get("threadId")
        return found[0]["body"]

    def set(self, *breakpoints):
        return self.ask("setBreakpoints", source={"path": self.path}, breakpoints=breakpoints)["breakpoints"]

    def start(self, path, *breakpoints, filters=(), **launch):
        self.path = str(path)
        self.ask("launch", program=self.path, **launch)
        assert all(each["verified"] for each in self.set(*breakpoints))
        self.ask("setExceptionBreakpoints", filters=filters)
        self.ask("configurationDone")
        return self.wait()

    def go(self, command, **arguments):
        self.ask(command, threadId=self.thread, **arguments)
        return self.wait()

    def command(self, text):
        self.ask("evaluate", expression=text, context="repl")
        return self.wait()

    def stack(self):
        return self.ask("stackTrace", threadId=self.thread)["stackFrames"]

    def line(self):
        return self.stack()[0]["line"]

    def value(self, expression):
        return self.ask("evaluate", expression=expression, frameId=self.stack()[0]["id"], context="watch")["result"]

    def rows(self, parent, **options):
        found = self.ask("variables", variablesReference=parent["variablesReference"], **options)["variables"]
        return {row["name"]: row for row in found}

    def scope(self, number=0):
        return self.rows(self.ask("scopes", frameId=self.stack()[0]["id"])["scopes"][number])
