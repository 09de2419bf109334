"""A rename changes every use of a symbol, or is refused."""

import pytest

EXECUTABLE = """\
hal.executable private @NAME {
  hal.executable.variant public @rocm target(<"rocm", "rocm-hsaco-fb">) {
    hal.executable.export public @kernel ordinal(0) layout(#hal.pipeline.layout<bindings = []>)
    builtin.module {
      func.func @kernel() {
        return
      }
    }
  }
}
"""
TEXTS = [
    "llvm.func @old() {\n  llvm.return\n}\nllvm.func @g() {\n  llvm.call @old() : () -> ()\n  llvm.return\n}\n",
    "llvm.mlir.global internal @old(1 : i32) : i32\nllvm.func @g() {\n  %p = llvm.mlir.addressof @old : !llvm.ptr\n"
    "  llvm.return\n}\n",
    "util.func @old() {\n  util.return\n}\nutil.func @g() {\n  util.call @old() : () -> ()\n  util.return\n}\n",
    "module {\n tt.func private @old() {\n  tt.return\n }\n tt.func @g() {\n  tt.call @old() : () -> ()\n"
    "  scf.execute_region {\n   tt.call @old() : () -> ()\n   scf.yield\n  }\n  tt.return\n }\n}\n",
    EXECUTABLE.replace("kernel", "old") + "func.func @g() {\n  my.dispatch @NAME::@rocm::@old\n  return\n}\n",
]


@pytest.mark.parametrize("text", TEXTS)
def test_from_any_place_every_place_is_renamed(editor, text):
    pieces = text.split("@old")
    for at in range(1, len(pieces)):
        marked = "@old".join(pieces[:at]) + "@¦old" + "@old".join(pieces[at:])
        assert editor.show(marked).renamed("new") == text.replace("@old", "@new")
    assert editor.renamed("g") == "@g is already in use" or "@NAME" in text


def test_an_export_goes_with_its_own_function(editor):
    first, second = EXECUTABLE.replace("NAME", "a"), EXECUTABLE.replace("NAME", "b")
    marked = first.replace("func @kernel", "func @¦kernel") + second
    assert editor.show(marked).renamed("new") == first.replace("@kernel", "@new") + second


def test_a_use_that_may_mean_either_of_two_symbols_refuses(editor):
    module = "module @M {\n  func.func private @f()\n}\n"
    text = module.replace("M", "a").replace("@f", "@¦f") + module.replace("M", "b") + "my.table [@f]\n"
    assert editor.show(text).renamed("g").endswith("which of them line 7 means")
