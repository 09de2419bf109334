"""Values inside kernels: hints across threads, faults, the inspector's views, and the choice of block, wave and trip."""

import pytest

from mlirvec.ide.facade import Analysis, EditorSettings, Findings
from tests.support import EXAMPLES, ROOT, in_function, read

TRANSPOSE = (EXAMPLES / "kernels/transpose.mlir").read_text()
RACY = (EXAMPLES / "kernels/racy_matmul.mlir").read_text()


def kernel(body, parameters="%m: memref<128xf32>", sizes="known_block_size = array<i32: 128, 1, 1>", comment=""):
    """Its body starts on line 5."""
    return (
        f"gpu.module @kernels {{\n{comment}\ngpu.func @k({parameters}) kernel attributes {{{sizes}}} {{\n"
        f"%t = gpu.thread_id x\n{body}\ngpu.return\n}}\n}}\n"
    )


class Editor:
    """Lines count from 1."""

    def __init__(self, text, **settings):
        self.text, self.whole = text, (0, len(text))
        self.analysis = Analysis(read(text), Findings(), EditorSettings(**settings), lambda: None)

    def settle(self):
        for function in self.analysis.unevaluated(self.whole):
            self.analysis.evaluate(function)
        for function in self.analysis.unlaunched(self.whole, lambda function: 0, 9):
            self.analysis.launch(function)
        return self.analysis

    def line(self, offset):
        return self.text.count("\n", 0, offset) + 1

    def hints(self):
        return {self.line(hint.offset): hint.label for hint in self.settle().hints(self.whole, [])}

    def faults(self):
        return self.settle().known_faults(self.whole)

    def lanes(self, text):
        return self.settle().lanes_at(self.text.index(text))

    def choose(self, line, kind, number):
        assert self.analysis.choose(line - 1, kind, number)


def test_hints_show_the_first_threads_in_the_chosen_block_wave_and_trip():
    editor = Editor(TRANSPOSE)
    hints = editor.hints()
    assert hints[8] == "with the run of @main; block (0, 0, 0)"
    assert (hints[13], hints[16], hints[19]) == ("= t0-31: 0, t32-63: 1, t64-95: 2, …", "= 0", "trip 1 of 4")
    assert hints[22] == "= t0: 0, t1: 1, t2: 2, t3: 3, …"
    editor.choose(12, "block", 4)
    editor.choose(12, "wave", 1)
    editor.choose(19, "trip", 2)
    hints = editor.hints()
    # Block (1, 1) starts at row and column 32. Thread 64 has y = 2, and the third trip adds 16 rows.
    assert (hints[16], hints[19], hints[22]) == ("= 32", "trip 3 of 4", "= t64: 5032, t65: 5033, t66: 5034, …")
    assert "t64: 5032\nt65: 5033" in editor.analysis.hover(TRANSPOSE.index("%element")).markdown
    pickers = [(each.kind, each.chosen, each.count) for each in editor.lanes("%element").pickers]
    assert pickers == [("block", 4, 6), ("wave", 1, 4), ("trip", 2, 4)]


def test_threads_that_take_another_way_have_no_value():
    body = """%c1 = arith.constant 1 : index
%c3 = arith.constant 3 : index
%few = arith.cmpi ult, %t, %c3 : index
scf.if %few {
scf.for %i = %t to %c3 step %c1 {
%v = vector.broadcast %i : index to vector<2xindex>
}
}"""
    editor = Editor(kernel(body))
    editor.choose(9, "trip", 1)
    assert [editor.hints()[line] for line in (9, 10)] == ["~ trip 2 of up to 3", "~ t0: [1, 1], t1: [2, 2]"]
    rows = editor.lanes("%v ").threads
    assert [row.values for row in rows] == [["1", "1"], ["2", "2"], *[None] * 62]


def test_a_trip_can_be_chosen_outside_kernels_too():
    editor = Editor(in_function("affine.for %i = 0 to 3 {\n%r = arith.muli %i, %i : index\n}"))
    editor.choose(2, "trip", 2)
    assert editor.hints() == {2: "trip 3 of 3", 3: "= 4"}
    editor.choose(2, "trip", 3)
    assert editor.hints() == {2: "3 trips, so no trip 4"}


def test_a_buffer_shows_who_wrote_each_element_last():
    editor = Editor(TRANSPOSE)
    tile = editor.lanes("%tile[%row")
    # After the first trip, 8 of the rows are written, but not their spare element.
    assert (tile.shape, tile.values[33 + 2], tile.values[32], tile.values[8 * 33]) == (
        (32, 33),
        "102",
        "poison",
        "poison",
    )
    assert [each and (each.thread, each.line) for each in tile.buffer.writers[31:34]] == [(31, 22), None, (32, 22)]
    editor.choose(12, "block", 5)
    out = editor.lanes("%out: memref")
    # Block (2, 1) writes from [64, 32] on, which is the last row of blocks in a window of 64 rows.
    assert (out.shape, out.buffer.origin, out.values[-1]) == ((64, 64), (32, 0), "6395")
    assert (out.buffer.writers[-1].block, out.buffer.writers[-1].thread) == ([2, 1, 0], 255)


def test_a_race_has_the_other_access_as_a_note():
    editor = Editor(RACY)
    (race,) = editor.faults()
    assert (race.code, editor.line(race.span[0]), editor.line(race.notes[0].span[0])) == ("data-race", 22, 27)
    assert "when the run stops" in editor.lanes("%right: ").note
    assert Editor(RACY.replace("// gpu.barrier", "gpu.barrier")).faults() == []


STORE = "%x = memref.load %m[%t] : memref<128xf32>\nmemref.store %x, %m[%i] : memref<128xf32>"
NEXT = "%i = affine.apply affine_map<(t) -> (t + 1)>(%t)\n%x = memref.load %m[%i] : memref<128xf32>"
ONE_BLOCK = "known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>"
LOOKED_UP = "%n = memref.load %p[%t] : memref<128xi1>\n%i = arith.index_castui %n : i1 to index\n" + STORE


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (kernel("%i = arith.constant 0 : index\n" + STORE), ["data-race"]),
        (kernel(NEXT, sizes=ONE_BLOCK), ["undefined-behaviour"]),
        (kernel(NEXT, sizes="", comment="// vector-eval: --grid 1 --block 128"), ["undefined-behaviour"]),
        (kernel(NEXT, sizes="", comment="// vector-eval: --grid 1 --block 64 --arg 1"), []),
        (kernel(NEXT, comment="// vector-eval: --arg 1 --arg 2"), ["eval-comment"]),
        # In these, what is made up may be to blame: the threads, a scalar, a size, or indices in a buffer.
        (kernel("%i = arith.constant 0 : index\n" + STORE, sizes=""), []),
        (kernel(STORE, "%m: memref<128xf32>, %i: index", ONE_BLOCK), []),
        (kernel(NEXT, sizes=ONE_BLOCK).replace("128xf32", "?xf32"), []),
        (kernel(LOOKED_UP, "%m: memref<128xf32>, %p: memref<128xi1>", ONE_BLOCK), []),
    ],
)
def test_samples_give_a_fault_only_if_they_cannot_be_its_cause(text, codes):
    assert [found.code for found in Editor(text).faults()] == codes


def test_a_dump_runs_on_sample_bindings_unless_samples_are_off():
    text = (ROOT / "tests/data/dispatches/mapped.mlir").read_text()
    assert Editor(text).hints()[4] == "~ with samples; block (0, 0, 0)"
    assert not any("~" in label for label in Editor(text, sample_inputs=False).hints().values())


READS = """func.func @f(%m: memref<8xf32>) {
%c0 = arith.constant 0 : index
%c3 = arith.constant 3 : index
%c6 = arith.constant 6 : index
%pad = arith.constant -1.0 : f32
%sum = arith.addi %c3, %c3 : index
%fixed = vector.transfer_read %m[%c6], %pad : memref<8xf32>, vector<3xf32>
%moved = vector.transfer_read %m[%sum], %pad : memref<8xf32>, vector<3xf32>
%two = vector.constant_mask [2] : vector<3xi1>
%masked = vector.mask %two { vector.transfer_read %m[%c0], %pad : memref<8xf32>, vector<3xf32> } : vector<3xi1> -> vector<3xf32>
return
}"""


def test_a_lane_that_is_not_read_comes_from_the_padding():
    editor = Editor(READS)
    assert editor.lanes("%fixed").sources == ["%m[6]", "%m[7]", "%pad"]
    assert editor.lanes("%moved").sources == ["%m[%sum]", "%m[%sum + 1]", "%pad"]
    assert editor.lanes("%masked").sources == ["%m[0]", "%m[1]", "%pad"]
    assert Editor(READS, sample_inputs=False).lanes("%fixed").sources == ["%m[6]", "%m[7]", "%pad"]


def test_a_memref_argument_shows_its_elements():
    assert Editor(READS).lanes("%m:").values == list("01234567")
