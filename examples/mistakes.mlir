// Five unrelated mistakes. `vector-check examples/mistakes.mlir` reports each of them, once.
func.func @mistakes(%tile: memref<8x8xf32>, %i: index, %mask: vector<4x8xi1>, %row: vector<8xf32>) -> vector<8xf32> {
  %pad = arith.constant 0 : f32
  %columns = vector.transfer_read %tile[%i, %i], %pad, %mask {permutation_map = affine_map<(d0, d1) -> (d1, d0)>}
    : memref<8x8xf32>, vector<4x8xf32>
  %first = vector.extract %columns[4] : vector<8xf32> from vector<4x8xf32>
  %sum = arith.addf %first %row : vector<8xf32>
  %scaled = arith.mulf %sum, %rows : vector<8xf32>
  return %scaled : vector<8xf32>
}
