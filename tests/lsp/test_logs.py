"""The outline and the folds of an IR log."""


def dump(title, body):
    return f"// -----// IR Dump {title} //----- //\n{body}\n\n"


def function(name, map_="affine_map<(d0) -> (d0 + 1)>", indent=""):
    lines = [f"func.func @{name}(%i: index) -> index {{", f"  %0 = affine.apply {map_}(%i)", "  return %0 : index", "}"]
    return "".join(f"{indent}{line}\n" for line in lines)


def module(added):
    functions = function("f", "#map", "  ") + function("g", f"affine_map<(d0) -> (d0 + {added})>", "  ")
    return f"#map = affine_map<(d0) -> (d0 + 1)>\nmodule {{\n{functions}}}\n"


LOG = "".join(
    [
        dump("After Inliner (inline)", module(1)),
        dump("After CSE (cse)", function("f")),
        dump("After CanonicalizerPass: canonicalize{a=1  b=2}", function("g", "affine_map<(d0) -> (d0 + 2)>")),
        dump("After ns::SymbolDCE (symbol-dce)", module(2)),
        dump("Before Undo (undo)", module(2)),
        dump("After Undo (undo)", module(1)),
        dump("After Last Failed (last)", module(1)),
    ]
)


def test_the_outline_is_the_passes_and_marks_those_that_changed_nothing(editor):
    found = editor.show(LOG).about("documentSymbol")
    assert [(each["name"], [inner["name"] for inner in each["children"]]) for each in found] == [
        ("Inliner", ["@f", "@g"]),
        ("CSE @f (no change)", ["@f"]),
        ("CanonicalizerPass @g", ["@g"]),
        ("SymbolDCE (no change)", ["@f", "@g"]),
        ("Before Undo", ["@f", "@g"]),
        ("Undo", ["@f", "@g"]),
        ("Last Failed", ["@f", "@g"]),
    ]


def test_each_pass_folds_under_its_header(editor):
    folds = [(each["startLine"], each["endLine"]) for each in editor.show(LOG).about("foldingRange")]
    assert {(0, 11), (14, 18), (21, 25)} <= set(folds)
