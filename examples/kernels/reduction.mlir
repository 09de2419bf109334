// Adds up 1024 numbers. Each wave sums its share with a butterfly of shuffles, and its first lane adds that to the
// total. It works for waves of 32 and of 64 lanes.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @sum(%numbers: memref<1024xf32>, %total: memref<f32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : index
      %thread = gpu.global_id x
      %first = arith.muli %thread, %c4 : index
      %four = vector.load %numbers[%first] : memref<1024xf32>, vector<4xf32>
      %own = vector.reduction <add>, %four : vector<4xf32> into f32
      %lanes = gpu.subgroup_size : index
      %width = arith.index_cast %lanes : index to i32
      %sum, %_ = scf.while (%part = %own, %distance = %c1) : (f32, i32) -> (f32, i32) {
        %goes_on = arith.cmpi ult, %distance, %width : i32
        scf.condition(%goes_on) %part, %distance : f32, i32
      } do {
      ^bb0(%part: f32, %distance: i32):
        %other, %valid = gpu.shuffle xor %part, %distance, %width : f32
        %both = arith.addf %part, %other : f32
        %twice = arith.shli %distance, %c1 : i32
        scf.yield %both, %twice : f32, i32
      }
      %lane = gpu.lane_id
      %is_first = arith.cmpi eq, %lane, %c0 : index
      scf.if %is_first {
        %before = memref.atomic_rmw addf %sum, %total[] : (f32, memref<f32>) -> f32
      }
      gpu.return
    }
  }

  func.func @launch(%numbers: memref<1024xf32>) -> f32 {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c128 = arith.constant 128 : index
    %zero = arith.constant 0.0 : f32
    %total = gpu.alloc host_shared () : memref<f32>
    gpu.memset %total, %zero : memref<f32>, f32
    gpu.launch_func @kernels::@sum blocks in (%c2, %c1, %c1) threads in (%c128, %c1, %c1)
        args(%numbers : memref<1024xf32>, %total : memref<f32>)
    %sum = memref.load %total[] : memref<f32>
    gpu.dealloc %total : memref<f32>
    return %sum : f32
  }

  // Prints 0 + 1 + ... + 1023: 523776
  func.func @main() {
    %numbers = memref.alloc() : memref<1024xf32>
    affine.for %i = 0 to 1024 {
      %integer = arith.index_cast %i : index to i32
      %number = arith.sitofp %integer : i32 to f32
      memref.store %number, %numbers[%i] : memref<1024xf32>
    }
    %sum = call @launch(%numbers) : (memref<1024xf32>) -> f32
    vector.print %sum : f32
    return
  }
}
