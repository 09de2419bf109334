"""The values and races of kernels, for a client that has only the plain protocol."""

from tests.support import EXAMPLES, ROOT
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


def test_a_dump_has_values_on_sample_bindings(editor):
    editor.show((ROOT / "tests/data/dispatches/mapped.mlir").read_text())
    labels = [each["label"] for each in hints(editor).values()]
    assert labels[0] == "~ with samples; block (0, 0, 0)" and any(each.startswith("~ t0") for each in labels)


async def test_a_thread_that_reads_past_its_buffer_gets_a_warning(client):
    text = (EXAMPLES / "kernels/transpose.mlir").read_text().replace("%in[%in_row,", "%in[%in_column,")
    found = await start(client, text)
    while not found:
        found = await published(client)
    assert [(each.code, each.range.start.line) for each in found] == [("undefined-behaviour", 21)]


def test_the_inspector_gets_the_true_origins_of_padded_and_masked_lanes_and_a_buffers_elements(editor):
    editor.show("""func.func @f(%m: memref<8xf32>, %pad: f32) {
%c6 = arith.constant 6 : index
%end = vector.transfer_read %m[%c6], %pad : memref<8xf32>, vector<3xf32>
%one = vector.constant_mask [1] : vector<2xi1>
%v = vector.mask %one { vector.transfer_read %m[%c6], %pad : memref<8xf32>, vector<2xf32> } : vector<2xi1> -> vector<2xf32>
return
}""")
    assert execute(editor, "vectorLsp.lanes", URI, 2, 1)["sources"] == ["%m[6]", "%m[7]", "%pad"]
    assert execute(editor, "vectorLsp.lanes", URI, 4, 1)["sources"] == ["%m[6]", "%pad"]
    assert execute(editor, "vectorLsp.lanes", URI, 0, 14)["values"] == list("01234567")
