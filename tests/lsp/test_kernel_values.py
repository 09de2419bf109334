"""The values and races of kernels, for a client that has only the plain protocol."""

from tests.support import EXAMPLES
from tests.support.editor import published, start
from tests.support.wire import URI

EVERYTHING = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}


def hints(editor):
    return {each["position"]["line"] + 1: each for each in editor.about("inlayHint", range=EVERYTHING)}


def execute(editor, command, *arguments):
    answer = editor.ask("workspace/executeCommand", {"command": command, "arguments": list(arguments)})
    return answer.get("error") or answer["result"]


def test_hints_show_threads_and_a_code_action_chooses_the_trip(editor):
    editor.show((EXAMPLES / "kernels/transpose.mlir").read_text().replace("scf.for", "¦scf.for", 1))
    assert hints(editor)[22]["label"] == "= t0: 0, t1: 1, t2: 2, t3: 3, …"
    offered = {each["title"]: each["command"] for each in editor.actions()}
    assert list(offered) == ["Show values in the next trip", "Show values in the last trip"]
    last = offered["Show values in the last trip"]
    assert execute(editor, last["command"], *last["arguments"])
    assert hints(editor)[22]["tooltip"].startswith("t0: 2400\nt1: 2401\n")
    lanes = execute(editor, "vectorLsp.lanes", URI, 21, 9)
    assert lanes["threads"][33] == {"number": 33, "id": [1, 1, 0], "values": ["2501"]}
    assert execute(editor, "vectorLsp.choose", URI, 19, "trip", 1) is None
    assert "block, wave, trip" in execute(editor, "vectorLsp.choose", URI, 18, "lane", 1)["message"]


async def test_a_race_is_a_warning_with_the_other_access_as_a_related_place(client):
    found = await start(client, (EXAMPLES / "kernels/racy_matmul.mlir").read_text())
    while not found:
        found = await published(client)
    (race,) = found
    assert (race.code, race.range.start.line) == ("data-race", 21)
    assert race.related_information[0].location.range.start.line == 26
