// C = A * B on the matrix cores of gfx1201: give --target gfx1201. A wave computes a 16x16 tile of C. Each lane holds
// eight elements of a row of A, eight of a column of B, and eight of a column of C. The instruction numbers K in
// another order, which does not change a sum, since A and B agree.
#down = affine_map<(row, column) -> (row)>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @wmma_matmul(%a: memref<32x64xf16>, %b: memref<64x32xf16>, %c: memref<32x32xf32>) kernel
        attributes {known_block_size = array<i32: 32, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c16 = arith.constant 16 : index
      %c64 = arith.constant 64 : index
      %unused = arith.constant 0.0 : f16
      %zeros = arith.constant dense<0.0> : vector<8xf32>
      %lane = gpu.thread_id x
      %block_x = gpu.block_id x
      %block_y = gpu.block_id y
      %row = affine.apply affine_map<(block, lane) -> (block * 16 + lane mod 16)>(%block_y, %lane)
      %column = affine.apply affine_map<(block, lane) -> (block * 16 + lane mod 16)>(%block_x, %lane)
      %sums = scf.for %step = %c0 to %c64 step %c16 iter_args(%acc = %zeros) -> vector<8xf32> {
        %k = affine.apply affine_map<(step, lane) -> (step + lane floordiv 16 * 8)>(%step, %lane)
        %lhs = vector.load %a[%row, %k] : memref<32x64xf16>, vector<8xf16>
        %rhs = vector.transfer_read %b[%k, %column], %unused {in_bounds = [true], permutation_map = #down}
            : memref<64x32xf16>, vector<8xf16>
        %next = amdgpu.wmma 16x16x16 %lhs * %rhs + %acc : vector<8xf16>, vector<8xf16>, vector<8xf32>
        scf.yield %next : vector<8xf32>
      }
      %top = affine.apply affine_map<(block, lane) -> (block * 16 + lane floordiv 16 * 8)>(%block_y, %lane)
      vector.transfer_write %sums, %c[%top, %column] {in_bounds = [true], permutation_map = #down}
          : vector<8xf32>, memref<32x32xf32>
      gpu.return
    }
  }

  func.func @launch(%a: memref<32x64xf16>, %b: memref<64x32xf16>, %c: memref<32x32xf32>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %lanes = arith.constant 32 : index
    gpu.launch_func @kernels::@wmma_matmul blocks in (%c2, %c2, %c1) threads in (%lanes, %c1, %c1)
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
