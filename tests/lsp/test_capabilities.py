"""The server sends what the client has declared, keeps its settings, and ends with its client's process."""

import json
import subprocess
import sys

from tests.support.plain_client import Client, applied
from tests.support.wire import URI, framed

OLD = "func.func @f(%x: f32) -> f32 {\n  %r = arith.¦maxf %x, %x : f32\n  return %r : f32\n}\n"
FAULTY = OLD + "module @m {\n  func.func @g(%x: f32) {\n    %r = arith.negf %x : f16\n    return\n  }\n}\n"


def test_a_client_that_declares_nothing_gets_the_plain_forms():
    with Client() as client:
        client.begin({}).show(FAULTY)
        old, mismatch = client.problems()
        assert "tags" not in old and "relatedInformation" not in mismatch
        assert mismatch["message"].endswith("note: %x is defined here (line 6)")
        symbols = client.about("documentSymbol")
        assert [(each["name"], each.get("containerName")) for each in symbols] == [
            ("@f", None), ("@m", None), ("@g", "@m"),
        ]  # fmt: skip
        assert symbols[2]["location"]["range"]["start"] == {"line": 5, "character": 2}
        contents = client.about("hover")["contents"]
        assert (
            contents["kind"] == "plaintext" and "arith.maximumf" in contents["value"] and "`" not in contents["value"]
        )
        assert client.actions() == []
        assert client.show(OLD.replace("¦", "").replace("@f", "@¦f")).actions()[0]["command"] == "vectorLsp.run"


def test_tags_related_places_and_markdown_go_to_a_client_that_takes_them():
    declared = {
        "publishDiagnostics": {"relatedInformation": True, "tagSupport": {"valueSet": [1, 2]}},
        "hover": {"contentFormat": ["markdown"]},
    }
    with Client() as client:
        old, mismatch = client.begin({"textDocument": declared}).show(FAULTY).problems()
        assert old["tags"] == [2] and "note:" not in mismatch["message"]
        assert mismatch["relatedInformation"][0]["location"]["range"]["start"]["line"] == 5
        assert client.about("hover")["contents"]["value"].startswith("```mlir")


def test_without_action_literals_a_fix_is_a_command():
    with Client() as client:
        (command,) = client.begin({"workspace": {"applyEdit": True}}).show(OLD).actions()
        client.send("workspace/executeCommand", {key: command[key] for key in ("command", "arguments")}, id="it")
        edits = client.wait_for("workspace/applyEdit")["params"]["edit"]["changes"][URI]
        assert applied(client.text, edits) == client.text.replace("maxf", "maximumf")


def test_a_change_of_another_section_keeps_the_settings():
    with Client() as client:
        client.begin({}, initializationOptions={"mlirVersion": 17}).show(OLD)
        client.send("workspace/didChangeConfiguration", {"settings": {"python": {"target": "3.12"}}})
        assert client.problems() == []
        client.send("workspace/didChangeConfiguration", {"settings": {"vectorLsp": {}}})
        assert [each["code"] for each in client.problems()] == ["deprecated"]


def test_the_server_asks_for_its_section_at_the_start_and_after_a_change():
    def codes_after(section):
        request = client.wait_for("workspace/configuration")
        assert request["params"] == {"items": [{"section": "vectorLsp"}]}
        client.write(framed(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": [section]}).encode()))
        client.show(OLD).problems()
        return [each["code"] for each in client.problems()]

    with Client() as client:
        client.begin({"workspace": {"configuration": True}}, initializationOptions={"mlirVersion": 17})
        assert codes_after({"mlirVersion": 22}) == ["deprecated"]
        client.send("workspace/didChangeConfiguration", {"settings": None})
        assert codes_after(None) == []


def test_the_server_ends_with_the_process_that_it_was_told_of():
    with Client() as client, subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        assert client.begin(processId=editor.pid).show(OLD).problems()
        editor.communicate(b"\n")
        assert client.process.wait(20) == 1


def test_a_process_that_the_server_cannot_see_does_not_end_it():
    with Client() as client, subprocess.Popen([sys.executable, "-c", ""]) as gone:
        gone.wait()
        assert client.begin(processId=gone.pid).show(OLD).problems()
