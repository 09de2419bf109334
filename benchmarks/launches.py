"""Times checked launches: a tiled matmul beside Oclgrind's, and one on the matrix cores at two sizes.

Each result is held against NumPy's. Needs `oclgrind-kernel` and GNU time. Linux only.
"""

import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

TILED_SIZE, MFMA_SIZES = 128, (512, 1024)

TILED = """
!matrix = memref<SIZExSIZExf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
#at = affine_map<(tile, thread) -> (tile * 16 + thread)>
func.func @main(%a: !matrix, %b: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %size = arith.constant SIZE : index
  %tiles = arith.divui %size, %c16 : index
  %zero = arith.constant 0.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %tiles, %gy = %tiles, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c16, %sy = %c16, %sz = %c1) workgroup(%ta: !tile, %tb: !tile) {
    %i = affine.apply #at(%by, %y)
    %j = affine.apply #at(%bx, %x)
    %total = scf.for %tile = %c0 to %tiles step %c1 iter_args(%before = %zero) -> f32 {
      %kx = affine.apply #at(%tile, %x)
      %ky = affine.apply #at(%tile, %y)
      %ga = memref.load %a[%i, %kx] : !matrix
      %gb = memref.load %b[%ky, %j] : !matrix
      memref.store %ga, %ta[%y, %x] : !tile
      memref.store %gb, %tb[%y, %x] : !tile
      gpu.barrier
      %after = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %before) -> f32 {
        %p = memref.load %ta[%y, %k] : !tile
        %q = memref.load %tb[%k, %x] : !tile
        %pq = arith.mulf %p, %q : f32
        %more = arith.addf %sum, %pq : f32
        scf.yield %more : f32
      }
      gpu.barrier
      scf.yield %after : f32
    }
    memref.store %total, %c[%i, %j] : !matrix
    gpu.terminator
  }
  return
}
"""
TILED_IN_OPENCL = """
kernel void tiled(global const float *a, global const float *b, global float *c) {
  local float ta[16][16], tb[16][16];
  int x = get_local_id(0), y = get_local_id(1), i = get_global_id(1), j = get_global_id(0);
  float sum = 0;
  for (int first = 0; first < SIZE; first += 16) {
    ta[y][x] = a[i * SIZE + first + x];
    tb[y][x] = b[(first + y) * SIZE + j];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += ta[y][k] * tb[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[i * SIZE + j] = sum;
}
"""
# Four waves share 32x32 tiles of A and B in LDS, and each has one 16x16 quarter of the sum.
MFMA = """
!factor = memref<SIZExSIZExf16>
!tile = memref<32x36xf16, #gpu.address_space<workgroup>>
#down = affine_map<(row, column) -> (row)>
#at = affine_map<(tile, inside) -> (tile * 32 + inside)>
func.func @main(%a: !factor, %b: !factor, %c: memref<SIZExSIZExf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %threads = arith.constant 256 : index
  %size = arith.constant SIZE : index
  %tiles = arith.divui %size, %c32 : index
  %unused = arith.constant 0.0 : f16
  %zeros = arith.constant dense<0.0> : vector<4xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %tiles, %gy = %tiles, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%ta: !tile, %tb: !tile) {
    %y = affine.apply affine_map<(t) -> (t floordiv 8)>(%t)
    %x = affine.apply affine_map<(t) -> (t mod 8 * 4)>(%t)
    %i = affine.apply #at(%by, %y)
    %j = affine.apply #at(%bx, %x)
    %m = affine.apply affine_map<(t) -> (t floordiv 128 * 16 + t mod 16)>(%t)
    %n = affine.apply affine_map<(t) -> (t floordiv 64 mod 2 * 16 + t mod 16)>(%t)
    %total = scf.for %tile = %c0 to %tiles step %c1 iter_args(%before = %zeros) -> vector<4xf32> {
      %kx = affine.apply #at(%tile, %x)
      %ky = affine.apply #at(%tile, %y)
      %ga = vector.load %a[%i, %kx] : !factor, vector<4xf16>
      %gb = vector.load %b[%ky, %j] : !factor, vector<4xf16>
      vector.store %ga, %ta[%y, %x] : !tile, vector<4xf16>
      vector.store %gb, %tb[%y, %x] : !tile, vector<4xf16>
      gpu.barrier
      %after = scf.for %half = %c0 to %c32 step %c16 iter_args(%sum = %before) -> vector<4xf32> {
        %k = affine.apply affine_map<(half, t) -> (half + t mod 64 floordiv 16 * 4)>(%half, %t)
        %p = vector.load %ta[%m, %k] : !tile, vector<4xf16>
        %q = vector.transfer_read %tb[%k, %n], %unused {in_bounds = [true], permutation_map = #down}
            : !tile, vector<4xf16>
        %more = amdgpu.mfma 16x16x16 %p * %q + %sum blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>
        scf.yield %more : vector<4xf32>
      }
      gpu.barrier
      scf.yield %after : vector<4xf32>
    }
    %top = affine.apply affine_map<(by, t) -> (by * 32 + t floordiv 128 * 16 + t mod 64 floordiv 16 * 4)>(%by, %t)
    %column = affine.apply #at(%bx, %n)
    vector.transfer_write %total, %c[%top, %column] {in_bounds = [true], permutation_map = #down}
        : vector<4xf32>, memref<SIZExSIZExf32>
    gpu.terminator
  }
  return
}
"""


def measured(folder: Path, *command: str | Path) -> tuple[float, float, str]:
    """The CPU seconds, the peak MiB and the output of a whole process."""
    done = subprocess.run(["time", "-f", "%U %S %M", *command], cwd=folder, capture_output=True, text=True, check=True)
    *said, figures = done.stderr.splitlines()
    assert not said, said
    user, system, kilobytes = map(float, figures.split())
    return user + system, kilobytes / 1024, done.stdout


def factors(size: int) -> np.ndarray:
    """Small integers, so that every order of adding gives the same sum."""
    return np.random.default_rng(size).integers(-2, 3, (2, size, size)).astype(np.float32)


def ours(folder: Path, text: str, size: int) -> tuple[float, float]:
    a, b = factors(size)
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    (folder / "k.mlir").write_text(text.replace("SIZE", str(size)))
    arguments = ["k.mlir", "--arg", "@a.npy", "--arg", "@b.npy", "--arg", "0", "--save", "saved.npz"]
    seconds, memory, _ = measured(folder, Path(sysconfig.get_path("scripts"), "vector-eval"), *arguments)
    assert np.array_equal(np.load(folder / "saved.npz")["c"], a @ b)
    return seconds, memory


def oclgrind(folder: Path, size: int) -> float:
    a, b = factors(size)
    buffers = [f"<size={4 * size * size} float> {' '.join(map(str, each.ravel()))}" for each in (a, b)]
    launch = ["k.cl", "tiled", f"{size} {size} 1", "16 16 1", *buffers, f"<size={4 * size * size} float fill=0 dump>"]
    (folder / "k.cl").write_text(TILED_IN_OPENCL.replace("SIZE", str(size)))
    (folder / "k.sim").write_text("\n".join(launch) + "\n")
    checks = ["--data-races", "--uninitialized", "--num-threads", "1"]
    seconds, _, output = measured(folder, "oclgrind-kernel", *checks, "k.sim")
    assert list(map(float, re.findall(r"\] = (\S+)", output))) == (a @ b).ravel().tolist()
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| Work | CPU | Peak memory | Ratio |\n|---|---|---|---|")
        (seconds, memory), peer = ours(folder, TILED, TILED_SIZE), oclgrind(folder, TILED_SIZE)
        print(
            f"| Tiled, {TILED_SIZE}³ | {seconds:.2f} s | {memory:.0f} MiB |",
            f"{seconds / peer:.3f} of Oclgrind's {peer:.1f} s |",
        )
        small, large = (ours(folder, MFMA, size) for size in MFMA_SIZES)
        print(f"| MFMA, {MFMA_SIZES[0]}³ | {small[0]:.1f} s | {small[1]:.0f} MiB | |")
        print(
            f"| MFMA, {MFMA_SIZES[1]}³ | {large[0]:.1f} s | {large[1]:.0f} MiB |",
            f"{large[0] / small[0]:.1f} of the row above |",
        )


if __name__ == "__main__":
    main()
