"""Times a warm preview of a 50-line kernel against mlir-opt's pipeline to ISA, in turns. Fails if ours is slower.

Needs `mlir-opt-22` on PATH.
"""

import statistics
import subprocess
import sys
import time

from mlirvec.amdgpu.isa.explain import explain
from mlirvec.amdgpu.targets import TARGETS
from mlirvec.backend.compiler import Compiler
from mlirvec.dialects import read_program
from mlirvec.lowering.module import Options
from mlirvec.preview.build import preview, select_functions
from mlirvec.syntax.source import Source

ROUNDS = 15
# SCALE changes each round, as under an edit, so that no result can be remembered.
KERNEL = """\
// C = max(SCALE * A x B + C, 0), in tiles that go through LDS.
!matrix = memref<512x512xf32, #gpu.address_space<global>>
!tile = memref<16x68xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) workgroup(%lhs: !tile, %rhs: !tile) kernel
      attributes {known_block_size = array<i32: 16, 16, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %c512 = arith.constant 512 : index
    %zero = arith.constant dense<0.0> : vector<4xf32>
    %scale = arith.constant dense<SCALE> : vector<4xf32>
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = arith.muli %block_y, %c16 : index
    %left = arith.muli %block_x, %c64 : index
    %row = arith.addi %top, %y : index
    %x4 = arith.muli %x, %c4 : index
    %column = arith.addi %left, %x4 : index
    %total = scf.for %k = %c0 to %c512 step %c16 iter_args(%outer = %zero) -> vector<4xf32> {
      %kx = arith.addi %k, %x : index
      %ky = arith.addi %k, %y : index
      %from_a = memref.load %a[%row, %kx] : !matrix
      %from_b = vector.load %b[%ky, %column] : !matrix, vector<4xf32>
      memref.store %from_a, %lhs[%y, %x] : !tile
      vector.store %from_b, %rhs[%y, %x4] : !tile, vector<4xf32>
      gpu.barrier
      %sum = scf.for %i = %c0 to %c16 step %c1 iter_args(%inner = %outer) -> vector<4xf32> {
        %factor = memref.load %lhs[%y, %i] : !tile
        %factors = vector.broadcast %factor : f32 to vector<4xf32>
        %others = vector.load %rhs[%i, %x4] : !tile, vector<4xf32>
        %next = vector.fma %factors, %others, %inner : vector<4xf32>
        scf.yield %next : vector<4xf32>
      }
      gpu.barrier
      scf.yield %sum : vector<4xf32>
    }
    %old = vector.load %c[%row, %column] : !matrix, vector<4xf32>
    %scaled = arith.mulf %total, %scale : vector<4xf32>
    %new = arith.addf %scaled, %old : vector<4xf32>
    %negative = arith.cmpf olt, %new, %zero : vector<4xf32>
    %rectified = arith.select %negative, %zero, %new : vector<4xi1>, vector<4xf32>
    vector.store %rectified, %c[%row, %column] : !matrix, vector<4xf32>
    gpu.return
  }
}
"""


def ours(compiler, text, target):
    """From the text to all that the editor shows."""
    explain.cache_clear()
    program = read_program(Source(text.encode()))
    (function,) = preview(compiler, program, select_functions(program), Options(target)).functions
    assert function.instructions[-1].mnemonic == "s_endpgm"


def theirs(text, target):
    pipeline = (
        f"builtin.module(gpu.module(convert-scf-to-cf,convert-gpu-to-rocdl{{chipset={target.name}"
        f" use-bare-ptr-memref-call-conv}},reconcile-unrealized-casts),rocdl-attach-target{{chip={target.name}"
        f" wave64={str(target.wave_size == 64).lower()}}},gpu-module-to-binary{{format=isa}})"
    )
    line = ["mlir-opt-22", f"--pass-pipeline={pipeline}"]
    assert "s_endpgm" in subprocess.run(line, input=text, capture_output=True, text=True, check=True).stdout


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def main():
    ratios = []
    with Compiler() as compiler:
        for target in TARGETS.values():
            texts = [KERNEL.replace("SCALE", f"{number}.25") for number in range(ROUNDS + 1)]
            rounds = [(seconds(ours, compiler, text, target), seconds(theirs, text, target)) for text in texts]
            mine, peer = map(statistics.median, zip(*rounds[1:], strict=True))
            ratios.append(mine / peer)
            print(
                f"{target.name:8} preview {mine * 1000:4.0f} ms, mlir-opt {peer * 1000:4.0f} ms, ratio {ratios[-1]:.2f}"
            )
    return max(ratios) > 1


if __name__ == "__main__":
    sys.exit(main())
