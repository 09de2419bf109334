"""Asks the installed server about a text in which `¦` marks the cursor, and applies the edits that it answers."""

from tests.support.wire import DOCUMENT, URI, Wire

ACTIONS = {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "source"]}}}}
FULL = {
    "textDocument": ACTIONS
    | {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "completion": {"completionItem": {"snippetSupport": True, "preselectSupport": True}},
    }
}


def applied(text, edits):
    lines = text.splitlines(keepends=True)

    def offset(position):
        return sum(map(len, lines[: position["line"]])) + position["character"]

    for edit in sorted(edits, key=lambda edit: -offset(edit["range"]["start"])):
        text = text[: offset(edit["range"]["start"])] + edit["newText"] + text[offset(edit["range"]["end"]) :]
    return text


class Client(Wire):
    def begin(self, capabilities=FULL, **more):
        self.ask("initialize", {"capabilities": capabilities, **more})
        self.send("initialized", {})
        return self

    def show(self, marked):
        before = marked.partition("¦")[0]
        self.position = {"line": before.count("\n"), "character": len(before.rpartition("\n")[2])}
        self.text = marked.replace("¦", "")
        self.open(self.text)
        return self

    def wait_for(self, method):
        return next(each for each in iter(self.receive, None) if each.get("method") == method)

    def about(self, method, **more):
        """Gives the result, or the message of a refusal."""
        answer = self.ask(f"textDocument/{method}", DOCUMENT | {"position": self.position} | more)
        return answer["error"]["message"] if "error" in answer else answer["result"]

    def problems(self):
        return [each for each in self.about("diagnostic")["items"] if each["severity"] < 3]

    def renamed(self, name):
        found = self.about("rename", newName=name)
        return found if isinstance(found, str) else applied(self.text, found["changes"][URI])

    def actions(self, **context):
        where = {"start": self.position, "end": self.position}
        return self.about("codeAction", range=where, context={"diagnostics": [], **context})

    def fixed(self, **context):
        """Gives the text after each fix, by its title."""
        found = (each for each in self.actions(**context) if "edit" in each)
        return {each["title"]: applied(self.text, each["edit"]["changes"][URI]) for each in found}
