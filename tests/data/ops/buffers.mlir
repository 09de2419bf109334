// Every op of `memref` and `tensor`, in a form that MLIR 22 accepts.
memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 8}

func.func @memory(%m: memref<4x8xf32>, %i: index, %x: f32, %tag: memref<1xi32>) {
  %heap = memref.alloc(%i) {alignment = 64} : memref<?xf32>
  %stack = memref.alloca() : memref<4x8xf32>
  %grown = memref.realloc %heap : memref<?xf32> to memref<16xf32>
  memref.dealloc %grown : memref<16xf32>
  %scoped = memref.alloca_scope -> f32 {
    memref.alloca_scope.return %x : f32
  }
  %table = memref.get_global @table : memref<2xi32>
  %load = memref.load %m[%i, %i] : memref<4x8xf32>
  memref.store %x, %m[%i, %i] : memref<4x8xf32>
  memref.copy %m, %stack : memref<4x8xf32> to memref<4x8xf32>
  %old = memref.atomic_rmw addf %x, %m[%i, %i] : (f32, memref<4x8xf32>) -> f32
  %older = memref.generic_atomic_rmw %m[%i, %i] : memref<4x8xf32> {
  ^bb0(%current: f32):
    memref.atomic_yield %current : f32
  }
  memref.prefetch %m[%i, %i], write, locality<0>, data : memref<4x8xf32>
  %zero = arith.constant 0 : index
  memref.dma_start %m[%i, %i], %stack[%i, %i], %i, %tag[%zero] : memref<4x8xf32>, memref<4x8xf32>, memref<1xi32>
  memref.dma_wait %tag[%zero], %i : memref<1xi32>
  return
}

func.func @views(%m: memref<4x8xf32>, %i: index, %bytes: memref<64xi8>, %shape: memref<1xindex>) {
  %cast = memref.cast %m : memref<4x8xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
  %elsewhere = memref.memory_space_cast %m : memref<4x8xf32> to memref<4x8xf32, 3>
  %aligned = memref.assume_alignment %m, 16 : memref<4x8xf32>
  %apart:2 = memref.distinct_objects %m, %bytes : memref<4x8xf32>, memref<64xi8>
  %column = memref.subview %m[0, %i] [4, 1] [1, 1] : memref<4x8xf32> to memref<4xf32, strided<[8], offset: ?>>
  %again = memref.reinterpret_cast %m to offset: [2], sizes: [%i], strides: [3]
    : memref<4x8xf32> to memref<?xf32, strided<[3], offset: 2>>
  %floats = memref.view %bytes[%i][] : memref<64xi8> to memref<4xf32>
  %flipped = memref.transpose %m (a, b) -> (b, a) : memref<4x8xf32> to memref<8x4xf32, strided<[1, 8]>>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x8xf32> into memref<32xf32>
  %split = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 2, 4] : memref<4x8xf32> into memref<4x2x4xf32>
  %reshaped = memref.reshape %m(%shape) : (memref<4x8xf32>, memref<1xindex>) -> memref<?xf32>
  %dim = memref.dim %m, %i : memref<4x8xf32>
  %rank = memref.rank %m : memref<4x8xf32>
  %meta:6 = memref.extract_strided_metadata %m : memref<4x8xf32> -> memref<f32>, index, index, index, index, index
  %address = memref.extract_aligned_pointer_as_index %m : memref<4x8xf32> -> index
  return
}

func.func @tensors(%t: tensor<4x8xf32>, %i: index, %x: f32, %rows: tensor<2x1xindex>, %shape: tensor<1xi32>) {
  %cast = tensor.cast %t : tensor<4x8xf32> to tensor<*xf32>
  %bits = tensor.bitcast %t : tensor<4x8xf32> to tensor<4x8xui32>
  %empty = tensor.empty(%i) : tensor<?x8xf32>
  %dim = tensor.dim %t, %i : tensor<4x8xf32>
  %rank = tensor.rank %cast : tensor<*xf32>
  %pair = tensor.from_elements %x, %x : tensor<2xf32>
  %splat = tensor.splat %x[%i] : tensor<?xf32>
  %counted = tensor.generate %i {
  ^bb0(%k: index):
    tensor.yield %k : index
  } : tensor<?xindex>
  %joined = tensor.concat dim(0) %t, %empty : (tensor<4x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  %padded = tensor.pad %pair low[1] high[2] {
  ^bb0(%k: index):
    tensor.yield %x : f32
  } : tensor<2xf32> to tensor<5xf32>
  %extract = tensor.extract %t[%i, %i] : tensor<4x8xf32>
  %insert = tensor.insert %x into %t[%i, %i] : tensor<4x8xf32>
  %slice = tensor.extract_slice %t[%i, 0] [1, 2] [1, 4] : tensor<4x8xf32> to tensor<2xf32>
  %updated = tensor.insert_slice %pair into %t[0, %i] [2, 1] [1, 1] : tensor<2xf32> into tensor<4x8xf32>
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<4x8xf32> into tensor<32xf32>
  %split = tensor.expand_shape %flat [[0, 1]] output_shape [2, 16] : tensor<32xf32> into tensor<2x16xf32>
  %reshaped = tensor.reshape %t(%shape) : (tensor<4x8xf32>, tensor<1xi32>) -> tensor<?xf32>
  %picked = tensor.gather %t[%rows] gather_dims([0]) : (tensor<4x8xf32>, tensor<2x1xindex>) -> tensor<2x8xf32>
  %placed = tensor.scatter %picked into %t[%rows] scatter_dims([0]) unique
    : (tensor<2x8xf32>, tensor<4x8xf32>, tensor<2x1xindex>) -> tensor<4x8xf32>
  return
}

func.func @bufferization(%t: tensor<4xf32>, %m: memref<4xf32>, %i: index, %owned: i1) {
  %fresh = bufferization.alloc_tensor(%i) size_hint = %i {memory_space = 1} : tensor<?xf32>
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  bufferization.dealloc_tensor %t : tensor<4xf32>
  %value = bufferization.to_tensor %m restrict writable : memref<4xf32> to tensor<4xf32>
  %buffer = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<4xf32>, memref<4xf32>) -> ()
  %clone = bufferization.clone %m : memref<4xf32> to memref<4xf32>
  %spared = bufferization.dealloc (%m : memref<4xf32>) if (%owned) retain (%m : memref<4xf32>)
  return
}

func.func @tiles(%plain: tensor<7x4xf32>, %packed: tensor<4x2x?xf32>, %x: f32, %i: index) {
  %pack = linalg.pack %plain padding_value(%x : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [%i]
    into %packed : tensor<7x4xf32> -> tensor<4x2x?xf32>
  %unpack = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [%i] into %plain
    : tensor<4x2x?xf32> -> tensor<7x4xf32>
  %softmax = linalg.softmax dimension(1) ins(%plain : tensor<7x4xf32>) outs(%plain : tensor<7x4xf32>) -> tensor<7x4xf32>
  return
}
