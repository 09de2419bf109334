// y = a * x + y, with four elements for each thread.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %zero = arith.constant 0.0 : f32
      %size = memref.dim %x, %c0 : memref<?xf32>
      %thread = gpu.global_id x
      %first = arith.muli %thread, %c4 : index
      %end = arith.addi %first, %c4 : index
      %is_whole = arith.cmpi ule, %end, %size : index
      %scale = vector.broadcast %a : f32 to vector<4xf32>
      scf.if %is_whole {
        %xs = vector.load %x[%first] : memref<?xf32>, vector<4xf32>
        %ys = vector.load %y[%first] : memref<?xf32>, vector<4xf32>
        %sums = vector.fma %scale, %xs, %ys : vector<4xf32>
        vector.store %sums, %y[%first] : memref<?xf32>, vector<4xf32>
      } else {
        %xs = vector.transfer_read %x[%first], %zero : memref<?xf32>, vector<4xf32>
        %ys = vector.transfer_read %y[%first], %zero : memref<?xf32>, vector<4xf32>
        %sums = vector.fma %scale, %xs, %ys : vector<4xf32>
        vector.transfer_write %sums, %y[%first] : vector<4xf32>, memref<?xf32>
      }
      gpu.return
    }
  }

  func.func @launch(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c256 = arith.constant 256 : index
    %size = memref.dim %x, %c0 : memref<?xf32>
    %blocks = arith.ceildivui %size, %c256 : index
    gpu.launch_func @kernels::@saxpy blocks in (%blocks, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%a : f32, %x : memref<?xf32>, %y : memref<?xf32>)
    return
  }

  // Prints the end of 2 * (0, 1, 2, ...) + 1: ( 589, 591, 593, 595, 597, 599, 601, 603 )
  func.func @main() {
    %size = arith.constant 302 : index
    %one = arith.constant 1.0 : f32
    %two = arith.constant 2.0 : f32
    %x = memref.alloc(%size) : memref<?xf32>
    %y = memref.alloc(%size) : memref<?xf32>
    affine.for %i = 0 to 302 {
      %integer = arith.index_cast %i : index to i32
      %number = arith.sitofp %integer : i32 to f32
      memref.store %number, %x[%i] : memref<?xf32>
      memref.store %one, %y[%i] : memref<?xf32>
    }
    call @launch(%two, %x, %y) : (f32, memref<?xf32>, memref<?xf32>) -> ()
    %last = arith.constant 294 : index
    %end = vector.load %y[%last] : memref<?xf32>, vector<8xf32>
    vector.print %end : vector<8xf32>
    return
  }
}
