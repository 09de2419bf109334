"""The texts that `performance.py` measures on."""

import itertools
import os
import random
import re
import subprocess
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from mlirvec.dialects import read_program
from mlirvec.syntax.source import Source

_FUNCTION = re.compile(r"^func\.func .*\{\n(?:[ \t^].*\n|\n)*?\}\n", re.MULTILINE)
_SPLIT = "// -----\n"
_MARK = "a_function_for_the_benchmark"

EDITED = """func.func @edited(%a: vector<4xf32>, %b: vector<4xf32>, %m: memref<64xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %sum = scf.for %i = %c0 to %c64 step %c4 iter_args(%so_far = %a) -> (vector<4xf32>) {
    %x = vector.load %m[%i] : memref<64xf32>, vector<4xf32>
    %y = vector.fma %x, %b, %so_far : vector<4xf32>
    scf.yield %y : vector<4xf32>
  }
  %scaled = arith.mulf %sum, %b : vector<4xf32>
  %total = vector.reduction <add>, %scaled : vector<4xf32> into f32
  return %total : f32
}
"""
"""The function in which the edits and hovers happen."""


def real_functions(folder: Path) -> list[str]:
    """The different functions of the folder's files that stand alone, and that both we and MLIR 22 accept."""
    found: dict[str, None] = {}
    for path in sorted(folder.rglob("*.mlir")):
        for text in _FUNCTION.findall(path.read_text(errors="replace")):
            text = re.sub(r"(?m)^\s*//.*\n|[ \t]*//.*", "", text)
            if text.count("@") == 1 and text.isascii():
                found[re.sub(r"@[\w$.]+", f"@{_MARK}", text)] = None
    return _accepted([text for text in found if _MARK in text])


def _has_error(text: str) -> bool:
    return any(found.severity == "error" for found in read_program(Source(text.encode())).diagnostics())


def _accepted(functions: list[str], as_file: Callable[[str], str] = str) -> list[str]:
    texts = [text for text in functions if not _has_error(as_file(text))]
    accepted: list[str] = []
    for start in range(0, len(texts), 500):
        numbered = enumerate(texts[start : start + 500])
        batch = [as_file(text.replace(_MARK, f"{_MARK}{number}")) for number, text in numbered]
        limited = ["timeout", "120", "prlimit", "--as=4000000000", "mlir-opt-22", "--mlir-disable-threading"]
        done = subprocess.run(
            [*limited, "--split-input-file"], input=_SPLIT.join(batch), capture_output=True, text=True
        )
        accepted += (texts[start + int(number)] for number in re.findall(rf"@{_MARK}(\d+)", done.stdout))
    return accepted


def _distinct(functions: list[str]) -> Iterator[str]:
    """Once they run out, they come again with other names for all their values."""
    for turn in itertools.count():
        for number, text in enumerate(functions):
            named = text.replace(_MARK, f"f{turn}_{number}")
            yield re.sub(r"%(?=\w)", f"%t{turn}_", named) if turn else named


def file_of(functions: list[str], lines: int) -> str:
    """With `EDITED` in the middle."""
    texts, total = [], 0
    for text in _distinct(functions):
        texts.append(text)
        if (total := total + text.count("\n")) >= lines:
            break
    texts.insert(len(texts) // 2, EDITED)
    return "".join(texts)


def _as_kernels(text: str) -> str:
    text = re.sub(r"(?m)^(\s+)(?:func\.)?return\b", r"\1gpu.return", text.replace("func.func", "gpu.func"))
    return "gpu.module @kernels {\n" + textwrap.indent(text, "  ") + "}\n"


def file_of_kernels(functions: list[str], lines: int) -> str:
    """Those that are valid as a `gpu.func`, in one `gpu.module`."""
    return _as_kernels(file_of(_accepted(functions, _as_kernels), lines))


def file_of_calls(lines: int) -> str:
    """Each function calls four others, and 20 of them call `EDITED`, which is in the middle."""
    generator, count = random.Random(0), lines // 11
    signature = "(vector<4xf32>, vector<4xf32>, memref<64xf32>) -> f32"

    def function(number: int) -> str:
        callees = [f"f{generator.randrange(count)}" for _ in range(4)]
        callees[0] = "edited" if number % (count // 20) == 0 and number < count // 20 * 20 else callees[0]
        body = "".join(
            f"  %r{n} = func.call @{callee}(%a, %b, %m) : {signature}\n  %s{n + 1} = arith.addf %s{n}, %r{n} : f32\n"
            for n, callee in enumerate(callees)
        )
        head = EDITED.partition("\n")[0].replace("edited", f"f{number}")
        return f"{head}\n{body.replace('%s0', '%r0')}  return %s4 : f32\n}}\n"

    texts = list(map(function, range(count)))
    return "".join([*texts[: count // 2], EDITED, *texts[count // 2 :]])


def long_function(lines: int) -> str:
    """`EDITED`, with a chain of arithmetic and shuffles on either side of its `arith.mulf`."""
    steps = ["arith.addf {0}, %b : {1}", "vector.shuffle {0}, %a [1, 4, 3, 6] : {1}, {1}", "math.absf {0} : {1}"]

    def chain(first: str, prefix: str, last: str) -> str:
        names = [first, *(f"%{prefix}{number}" for number in range(lines // 2 - 1)), last]
        pairs = zip(itertools.pairwise(names), itertools.cycle(steps))
        return "".join(f"  {result} = {step.format(operand, 'vector<4xf32>')}\n" for (operand, result), step in pairs)

    text = EDITED.replace("%sum = scf", "%looped = scf").replace("<add>, %scaled", "<add>, %chained")
    text = text.replace("  %scaled =", chain("%looped", "p", "%sum") + "  %scaled =")
    return text.replace("  %total =", chain("%scaled", "q", "%chained") + "  %total =")


def attention_log() -> str:
    """What IREE prints after each pass, on the way from one attention to the code for gfx942."""
    tensor, axes = "tensor<1x128x64xf16>", ["b, m, d", "b, k, d", "b, k, n", "", "b, m, n"]
    maps = ", ".join(f"affine_map<(b, m, n, d, k) -> ({each})>" for each in axes)
    source = f"""func.func @main(%q: {tensor}, %k: {tensor}, %v: {tensor}) -> {tensor} {{
      %empty = tensor.empty() : {tensor}
      %scale = arith.constant 0.125 : f16
      %out = iree_linalg_ext.attention <indexing_maps = [{maps}]>
          ins(%q, %k, %v, %scale : {tensor}, {tensor}, {tensor}, f16) outs(%empty : {tensor}) {{
      ^bb0(%score: f32):
        iree_linalg_ext.yield %score : f32
      }} -> {tensor}
      return %out : {tensor}
    }}"""
    flags = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942", "--compile-to=executable-targets"]
    line = ["iree-compile", "-", *flags, "--mlir-disable-threading", "--mlir-print-ir-after-all", "-o", os.devnull]
    return subprocess.run(line, input=source, capture_output=True, text=True, check=True).stderr


def scalar_loop(trips: int) -> str:
    return f"""func.func @main() -> i32 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant {trips} : index
  %one = arith.constant 1 : i32
  %factor = arith.constant 31 : i32
  %mask = arith.constant 65535 : i32
  %hash = scf.for %i = %c0 to %end step %c1 iter_args(%so_far = %one) -> (i32) {{
    %n = arith.index_cast %i : index to i32
    %scaled = arith.muli %so_far, %factor : i32
    %sum = arith.addi %scaled, %n : i32
    %low = arith.andi %sum, %mask : i32
    scf.yield %low : i32
  }}
  func.return %hash : i32
}}
"""


SMALL_PROGRAM = """func.func @main() {
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf32>
  %t = vector.transpose %a, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  %r = arith.mulf %t, %t : vector<3x2xf32>
  vector.print %r : vector<3x2xf32>
  return
}
"""

MATMUL = """!matrix = memref<512x512xf32>
func.func @main() {
  %a = memref.alloc() : !matrix
  %b = memref.alloc() : !matrix
  %c = memref.alloc() : !matrix
  affine.for %i = 0 to 512 {
    affine.for %j = 0 to 512 {
      %n = affine.apply affine_map<(i, j) -> ((i * 3 + j) mod 7)>(%i, %j)
      %integer = arith.index_cast %n : index to i32
      %x = arith.sitofp %integer : i32 to f32
      affine.store %x, %a[%i, %j] : !matrix
      affine.store %x, %b[%j, %i] : !matrix
    }
  }
  %zeros = arith.constant dense<0.0> : vector<32xf32>
  affine.for %i = 0 to 512 {
    affine.for %j = 0 to 512 step 32 {
      %row = affine.for %k = 0 to 512 iter_args(%sum = %zeros) -> (vector<32xf32>) {
        %x = affine.load %a[%i, %k] : !matrix
        %xs = vector.broadcast %x : f32 to vector<32xf32>
        %ys = vector.load %b[%k, %j] : !matrix, vector<32xf32>
        %next = vector.fma %xs, %ys, %sum : vector<32xf32>
        affine.yield %next : vector<32xf32>
      }
      vector.store %row, %c[%i, %j] : !matrix, vector<32xf32>
    }
  }
  %at = arith.constant 504 : index
  %corner = vector.load %c[%at, %at] : !matrix, vector<8xf32>
  vector.print %corner : vector<8xf32>
  return
}
"""
