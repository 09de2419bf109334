// Transposes a matrix in tiles of 32x32. A tile goes through LDS, so that both the loads and the stores of a wave
// are contiguous. Its rows there have a spare element: with 32 in a row, a column would lie in one bank.
!tile = memref<32x33xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @transpose(%in: memref<64x96xf32>, %out: memref<96x64xf32>) workgroup(%tile: !tile) kernel
        attributes {known_block_size = array<i32: 32, 8, 1>} {
      %c0 = arith.constant 0 : index
      %c8 = arith.constant 8 : index
      %c32 = arith.constant 32 : index
      %x = gpu.thread_id x
      %y = gpu.thread_id y
      %block_x = gpu.block_id x
      %block_y = gpu.block_id y
      %left = arith.muli %block_x, %c32 : index
      %top = arith.muli %block_y, %c32 : index
      %in_column = arith.addi %left, %x : index
      scf.for %step = %c0 to %c32 step %c8 {
        %row = arith.addi %step, %y : index
        %in_row = arith.addi %top, %row : index
        %element = memref.load %in[%in_row, %in_column] : memref<64x96xf32>
        memref.store %element, %tile[%row, %x] : !tile
      }
      gpu.barrier
      %out_column = arith.addi %top, %x : index
      scf.for %step = %c0 to %c32 step %c8 {
        %column = arith.addi %step, %y : index
        %out_row = arith.addi %left, %column : index
        %element = memref.load %tile[%x, %column] : !tile
        memref.store %element, %out[%out_row, %out_column] : memref<96x64xf32>
      }
      gpu.return
    }
  }

  func.func @launch(%in: memref<64x96xf32>, %out: memref<96x64xf32>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    gpu.launch_func @kernels::@transpose blocks in (%c3, %c2, %c1) threads in (%c32, %c8, %c1)
        args(%in : memref<64x96xf32>, %out : memref<96x64xf32>)
    return
  }

  // Transposes 100 * row + column, and prints a corner: ( ( 0, 100, 200 ), ( 1, 101, 201 ) )
  func.func @main() {
    %in = memref.alloc() : memref<64x96xf32>
    %out = memref.alloc() : memref<96x64xf32>
    affine.for %row = 0 to 64 {
      affine.for %column = 0 to 96 {
        %index = affine.apply affine_map<(i, j) -> (100 * i + j)>(%row, %column)
        %integer = arith.index_cast %index : index to i32
        %number = arith.sitofp %integer : i32 to f32
        memref.store %number, %in[%row, %column] : memref<64x96xf32>
      }
    }
    call @launch(%in, %out) : (memref<64x96xf32>, memref<96x64xf32>) -> ()
    %c0 = arith.constant 0 : index
    %corner = vector.load %out[%c0, %c0] : memref<96x64xf32>, vector<2x3xf32>
    vector.print %corner : vector<2x3xf32>
    return
  }
}
