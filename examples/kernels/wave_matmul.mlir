// C = A * B, written for a whole wave: try `vector-lower --wave` on any target. It works out the fragments that
// mfma_matmul.mlir and wmma_matmul.mlir spell out by hand. Without --wave, each thread computes the whole tile.
#matmul = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @wave_matmul(%a: memref<32x64xf16>, %b: memref<64x32xf16>, %c: memref<32x32xf32>) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c16 = arith.constant 16 : index
      %c64 = arith.constant 64 : index
      %zeros = arith.constant dense<0.0> : vector<16x16xf32>
      %block_x = gpu.block_id x
      %block_y = gpu.block_id y
      %left = arith.muli %block_x, %c16 : index
      %top = arith.muli %block_y, %c16 : index
      %sums = scf.for %k = %c0 to %c64 step %c16 iter_args(%acc = %zeros) -> vector<16x16xf32> {
        %lhs = vector.load %a[%top, %k] : memref<32x64xf16>, vector<16x16xf16>
        %rhs = vector.load %b[%k, %left] : memref<64x32xf16>, vector<16x16xf16>
        %next = vector.contract #matmul %lhs, %rhs, %acc : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf32>
        scf.yield %next : vector<16x16xf32>
      }
      vector.store %sums, %c[%top, %left] : memref<32x32xf32>, vector<16x16xf32>
      gpu.return
    }
  }

  func.func @launch(%a: memref<32x64xf16>, %b: memref<64x32xf16>, %c: memref<32x32xf32>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %lanes = arith.constant 64 : index
    gpu.launch_func @kernels::@wave_matmul blocks in (%c2, %c2, %c1) threads in (%lanes, %c1, %c1)
        args(%a : memref<32x64xf16>, %b : memref<64x32xf16>, %c : memref<32x32xf32>)
    return
  }

  // With A[i][k] = i and B[k][j] = j + 1, prints a corner of C: ( ( 0, 0, 0 ), ( 64, 128, 192 ), ( 128, 256, 384 ) )
  func.func @main() {
    %a = memref.alloc() : memref<32x64xf16>
    %b = memref.alloc() : memref<64x32xf16>
    %c = memref.alloc() : memref<32x32xf32>
    %one = arith.constant 1.0 : f16
    affine.for %i = 0 to 32 {
      %integer = arith.index_cast %i : index to i32
      %number = arith.sitofp %integer : i32 to f16
      %next = arith.addf %number, %one : f16
      affine.for %k = 0 to 64 {
        memref.store %number, %a[%i, %k] : memref<32x64xf16>
        memref.store %next, %b[%k, %i] : memref<64x32xf16>
      }
    }
    call @launch(%a, %b, %c) : (memref<32x64xf16>, memref<64x32xf16>, memref<32x32xf32>) -> ()
    %c0 = arith.constant 0 : index
    %corner = vector.load %c[%c0, %c0] : memref<32x32xf32>, vector<3x3xf32>
    vector.print %corner : vector<3x3xf32>
    return
  }
}
