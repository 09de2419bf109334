"""Hover, inline values, navigation and rename in the `llvm` and `rocdl` dialects."""

import pytest

from tests.support.wire import execute

TEXT = """\
llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<64 x i32>
llvm.func @twice(%x: i32) -> i32 {
  %sum = llvm.add %x, %x : i32
  llvm.return %sum : i32
}
llvm.func @main() -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %lanes = llvm.mlir.constant(dense<[10, 20, 30, 40]> : vector<4xi32>) : vector<4xi32>
  %mixed = llvm.shufflevector %lanes, %lanes [3, 0] : vector<4xi32>
  %slot = llvm.alloca %one x vector<4xi32> : (i32) -> !llvm.ptr
  llvm.store %lanes, %slot : vector<4xi32>, !llvm.ptr
  %third = llvm.getelementptr %slot[2] : (!llvm.ptr) -> !llvm.ptr, i32
  %read = llvm.load %third : !llvm.ptr -> i32
  %empty = llvm.mlir.poison : !llvm.struct<(i32, i32)>
  %pair = llvm.insertvalue %read, %empty[1] : !llvm.struct<(i32, i32)>
  %part = llvm.extractvalue %pair[1] : !llvm.struct<(i32, i32)>
  llvm.br ^last(%part : i32)
^last(%passed: i32):
  %result = llvm.call @twice(%passed) : (i32) -> i32
  llvm.return %result : i32
}
llvm.func @kernel(%out: !llvm.ptr<1>) attributes {rocdl.kernel, rocdl.reqd_work_group_size = array<i32: 64, 1, 1>} {
  %id = rocdl.workitem.id.x : i32
  %last = llvm.mlir.constant(63 : i32) : i32
  %other = llvm.sub %last, %id : i32
  %base = llvm.mlir.addressof @tile : !llvm.ptr<3>
  %own = llvm.getelementptr %base[%id] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
  llvm.store %id, %own : i32, !llvm.ptr<3>
  rocdl.barrier
  %theirs = llvm.getelementptr %base[%other] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
  %seen = llvm.load %theirs : !llvm.ptr<3> -> i32
  %first = rocdl.readfirstlane %seen : i32
  %place = llvm.getelementptr %out[%id] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store %first, %place : i32, !llvm.ptr<1>
  llvm.return
}
"""


def at(editor, before, after):
    """Puts the cursor between two pieces of the text."""
    return editor.show(TEXT.replace(before + after, f"{before}¦{after}", 1))


def hovered(editor, before, after):
    return at(editor, before, after).about("hover")["contents"]["value"]


def test_values_follow_memory_structs_branches_calls_and_threads(editor):
    assert editor.show(TEXT).problems() == []
    whole = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
    hints = {each["position"]["line"] + 1: each["label"] for each in editor.about("inlayHint", range=whole)}
    assert [hints[line] for line in (3, 9, 13, 16, 19)] == ["= 60", "= [40, 10]", "= 30", "= 30", "= 60"]
    # Each thread reads what thread 63 - id has written.
    assert (hints[31], hints[32]) == ("~ t0: 63, t1: 62, t2: 61, t3: 60, …", "~ 63")
    assert 12 not in hints


def test_hover_tells_of_values_ops_symbols_and_code(editor):
    assert hovered(editor, "%re", "ad").startswith("%read : i32\n\n30")
    assert hovered(editor, "%ba", "se").startswith("%base : !llvm.ptr<3>")
    assert "%lanes[3]  %lanes[0]" in hovered(editor, "llvm.shuffle", "vector")
    assert "@twice : (i32) -> i32" in hovered(editor, "call @tw", "ice")
    assert "@tile : !llvm.array<64 x i32>" in hovered(editor, "addressof @ti", "le")
    editor.ask(*execute("assembly", 21, "gfx942", False))
    assert "v_readfirstlane_b32" in hovered(editor, "rocdl.read", "firstlane")
    assert "Divergent" in hovered(editor, "%se", "en") and "Uniform" in hovered(editor, "%fi", "rst")


@pytest.mark.parametrize(
    ("before", "after", "name", "lines"),
    [
        ("readfirstlane %se", "en", "%seen", [31, 32]),
        ("%out[%i", "d]", "%id", [23, 25, 27, 28, 33]),
        ("@twice(%pas", "sed)", "%passed", [18, 19]),
        ("llvm.br ^la", "st", "^last", [18, 17]),
        ("call @tw", "ice", "@twice", [2, 19]),
        ("addressof @ti", "le", "@tile", [1, 26]),
    ],
)
def test_a_use_leads_to_its_definition_and_all_its_places_are_renamed(editor, before, after, name, lines):
    assert at(editor, before, after).about("definition")["range"]["start"]["line"] + 1 == lines[0]
    found = editor.about("references", context={"includeDeclaration": True})
    assert sorted(each["range"]["start"]["line"] + 1 for each in found) == sorted(lines)
    assert editor.renamed("new") == TEXT.replace(name, f"{name[0]}new")
