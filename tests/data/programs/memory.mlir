// Views, globals, atomics, tensors, and the runner's functions.
memref.global "private" @counts : memref<2x4xi32> = dense<[[1, 2, 3, 4], [5, 6, 7, 8]]>
func.func private @printMemrefI32(memref<*xi32>)
func.func private @printF64(f64)

func.func @show(%m: memref<?x?xi32, strided<[?, ?], offset: ?>>) {
  %any = memref.cast %m : memref<?x?xi32, strided<[?, ?], offset: ?>> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %ten = arith.constant 10 : i32
  %counts = memref.get_global @counts : memref<2x4xi32>
  %old = memref.atomic_rmw addi %ten, %counts[%c1, %c1] : (i32, memref<2x4xi32>) -> i32
  vector.print %old : i32

  %odd = memref.subview %counts[0, 1] [2, 2] [1, 2] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 2], offset: 1>>
  %turned = memref.transpose %odd (a, b) -> (b, a)
    : memref<2x2xi32, strided<[4, 2], offset: 1>> to memref<2x2xi32, strided<[2, 4], offset: 1>>
  %shown = memref.cast %turned
    : memref<2x2xi32, strided<[2, 4], offset: 1>> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  call @show(%shown) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()
  %cube = memref.expand_shape %counts [[0], [1, 2]] output_shape [2, 2, 2] : memref<2x4xi32> into memref<2x2x2xi32>
  %any = memref.cast %cube : memref<2x2x2xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()

  %bytes = memref.alloc() : memref<8xi8>
  %floats = memref.view %bytes[%c4][] : memref<8xi8> to memref<1xf32>
  %half = arith.constant 0.5 : f32
  memref.store %half, %floats[%c0] : memref<1xf32>
  %raw = vector.load %bytes[%c4] : memref<8xi8>, vector<4xi8>
  vector.print %raw : vector<4xi8>
  %wide = arith.extf %half : f32 to f64
  call @printF64(%wide) : (f64) -> ()
  vector.print punctuation <newline>

  %squares = tensor.generate {
  ^bb0(%k: index):
    %n = arith.index_cast %k : index to i32
    %square = arith.muli %n, %n : i32
    tensor.yield %square : i32
  } : tensor<6xi32>
  %every_other = tensor.extract_slice %squares[1] [3] [2] : tensor<6xi32> to tensor<3xi32>
  %padded = tensor.pad %every_other low[1] high[2] {
  ^bb0(%k: index):
    tensor.yield %ten : i32
  } : tensor<3xi32> to tensor<6xi32>
  %merged = tensor.insert_slice %every_other into %padded[3] [3] [1] : tensor<3xi32> into tensor<6xi32>
  %grid = tensor.expand_shape %merged [[0, 1]] output_shape [2, 3] : tensor<6xi32> into tensor<2x3xi32>
  %lanes = vector.transfer_read %grid[%c0, %c0], %ten : tensor<2x3xi32>, vector<2x3xi32>
  vector.print %lanes : vector<2x3xi32>
  return
}
