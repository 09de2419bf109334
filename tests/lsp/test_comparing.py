"""The lenses of an IR log, and the comparison of two open files."""

from tests.support.wire import DOCUMENT, URI


def twice(op):
    return f"func.func @twice(%x: i32) -> i32 {{\n  %y = arith.{op} %x, %x : i32\n  return %y : i32\n}}\n"


def log(*ops):
    return "".join(f"// -----// IR Dump After Pass{n} //----- //\n{twice(op)}\n" for n, op in enumerate(ops))


def lenses(editor, title):
    found = editor.ask("textDocument/codeLens", DOCUMENT)["result"]
    return {each["range"]["start"]["line"]: each["command"] for each in found if title in each["command"]["title"]}


def execute(editor, command, arguments, title=None):
    return editor.ask("workspace/executeCommand", {"command": command, "arguments": arguments})["result"]


def test_a_lens_shows_the_difference_from_the_last_version(editor):
    found = lenses(editor.show(log("addi", "addi", "muli")), "Show changes")
    assert list(found) == [6, 12] and execute(editor, **found[6]) == ""
    assert [line for line in execute(editor, **found[12]).splitlines() if line[0] in "+-"] == [
        "--- @twice in the dump at line 7",
        "+++ @twice in the dump at line 13",
        "-  %y = arith.addi %x, %x : i32",
        "+  %y = arith.muli %x, %x : i32",
    ]
    assert execute(editor.show(twice("addi")), "vectorLsp.showChanges", [URI, 0]) is None


def test_a_lens_finds_the_first_pass_that_changes_the_result(editor):
    report = execute(editor, **lenses(editor.show(log("andi", "ori", "muli", "subi")), "first pass")[0])
    assert (report["verdict"], report["line"]) == ("different", 12) and "differs after Pass2" in report["text"]
    assert execute(editor, **lenses(editor.show(log("andi", "ori")), "first pass")[0])["verdict"] == "same"
    assert execute(editor, **lenses(editor.show(log("andi")), "first pass")[0])["verdict"] == "unknown"


def test_a_command_compares_two_open_files(editor):
    editor.show(twice("andi"))
    for op, verdict in [("ori", "same"), ("xori", "different"), ("addf", "unknown")]:
        other = {"uri": f"untitled:{op}.mlir", "languageId": "mlir", "version": 0, "text": twice(op)}
        editor.send("textDocument/didOpen", {"textDocument": other})
        assert execute(editor, "vectorLsp.compare", [URI, other["uri"]])["verdict"] == verdict
    assert execute(editor, "vectorLsp.compare", [URI, "untitled:closed.mlir"]) is None
