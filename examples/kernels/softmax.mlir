// The softmax of each row, in place. A block takes a row, and a thread four of its elements.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @softmax(%rows: memref<?x512xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c4 = arith.constant 4 : index
      %log2_e = arith.constant dense<1.44269504> : vector<4xf32>
      %row = gpu.block_id x
      %thread = gpu.thread_id x
      %first = arith.muli %thread, %c4 : index
      %x = vector.load %rows[%row, %first] : memref<?x512xf32>, vector<4xf32>

      // With the largest element taken off, no power overflows.
      %own_max = vector.reduction <maxnumf>, %x : vector<4xf32> into f32
      %max = gpu.all_reduce maxnumf %own_max uniform {} : (f32) -> f32
      %maxes = vector.broadcast %max : f32 to vector<4xf32>
      %shifted = arith.subf %x, %maxes : vector<4xf32>
      %exponents = arith.mulf %shifted, %log2_e : vector<4xf32>
      %powers = math.exp2 %exponents : vector<4xf32>

      %own_sum = vector.reduction <add>, %powers : vector<4xf32> into f32
      %sum = gpu.all_reduce add %own_sum uniform {} : (f32) -> f32
      %sums = vector.broadcast %sum : f32 to vector<4xf32>
      %shares = arith.divf %powers, %sums : vector<4xf32>
      vector.store %shares, %rows[%row, %first] : memref<?x512xf32>, vector<4xf32>
      gpu.return
    }
  }

  func.func @launch(%rows: memref<?x512xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %count = memref.dim %rows, %c0 : memref<?x512xf32>
    gpu.launch_func @kernels::@softmax blocks in (%count, %c1, %c1) threads in (%c128, %c1, %c1)
        args(%rows : memref<?x512xf32>)
    return
  }

  // Prints the end of the softmax of (0, 1, 2, ...): ( 0.0314714, 0.0855482, 0.232544, 0.632121 )
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %rows = memref.alloc(%c1) : memref<?x512xf32>
    affine.for %i = 0 to 512 {
      %integer = arith.index_cast %i : index to i32
      %number = arith.sitofp %integer : i32 to f32
      memref.store %number, %rows[%c0, %i] : memref<?x512xf32>
    }
    call @launch(%rows) : (memref<?x512xf32>) -> ()
    %last = arith.constant 508 : index
    %end = vector.load %rows[%c0, %last] : memref<?x512xf32>, vector<4xf32>
    vector.print %end : vector<4xf32>
    return
  }
}
