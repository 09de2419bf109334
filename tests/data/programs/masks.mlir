// vector.mask around each op that takes it, transfers in another order, and the forms of vector.print.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pad = arith.constant -1.0 : f32
  %tile = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf32>
  %pair = arith.constant dense<[10.0, 20.0]> : vector<2xf32>
  %row = vector.extract %tile[1] : vector<3xf32> from vector<2x3xf32>
  %two = vector.create_mask %c2 : vector<3xi1>
  %corner = vector.constant_mask [1, 2] : vector<2x3xi1>

  %product = vector.mask %two { vector.reduction <mul>, %row : vector<3xf32> into f32 } : vector<3xi1> -> f32
  vector.print %product : f32
  %sums = vector.mask %corner {
    vector.multi_reduction <add>, %tile, %pair [1] : vector<2x3xf32> to vector<2xf32>
  } : vector<2x3xi1> -> vector<2xf32>
  vector.print %sums : vector<2xf32>
  %matvec = vector.mask %corner {
    vector.contract {
      indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>],
      iterator_types = ["parallel", "reduction"]
    } %tile, %row, %pair : vector<2x3xf32>, vector<3xf32> into vector<2xf32>
  } : vector<2x3xi1> -> vector<2xf32>
  vector.print %matvec : vector<2xf32>
  %outer = vector.mask %corner {
    vector.outerproduct %pair, %row, %tile : vector<2xf32>, vector<3xf32>
  } : vector<2x3xi1> -> vector<2x3xf32>
  vector.print %outer : vector<2x3xf32>

  %m = memref.alloc() : memref<2x3xf32>
  vector.transfer_write %tile, %m[%c0, %c0] : vector<2x3xf32>, memref<2x3xf32>
  %turned = vector.mask %corner {
    vector.transfer_read %m[%c0, %c1], %pad {permutation_map = affine_map<(d0, d1) -> (d1, d0)>}
      : memref<2x3xf32>, vector<3x2xf32>
  } : vector<2x3xi1> -> vector<3x2xf32>
  vector.print %turned : vector<3x2xf32>
  vector.mask %two { vector.transfer_write %row, %m[%c0, %c0] : vector<3xf32>, memref<2x3xf32> } : vector<3xi1>
  %repeated = vector.transfer_read %m[%c0, %c1], %pad
    {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (0, d1)>} : memref<2x3xf32>, vector<2x3xf32>
  vector.print %repeated : vector<2x3xf32>

  %offsets = arith.constant dense<[4, 2, 99]> : vector<3xi32>
  %all = arith.constant dense<true> : vector<3xi1>
  %zeros = arith.constant dense<0.0> : vector<3xf32>
  %picked = vector.mask %two {
    vector.gather %m[%c0, %c0][%offsets], %all, %zeros
      : memref<2x3xf32>, vector<3xi32>, vector<3xi1>, vector<3xf32> into vector<3xf32>
  } : vector<3xi1> -> vector<3xf32>
  vector.print %picked : vector<3xf32>
  vector.scatter %m[%c0, %c1][%offsets], %two, %row : memref<2x3xf32>, vector<3xi32>, vector<3xi1>, vector<3xf32>
  %whole = vector.transfer_read %m[%c0, %c0], %pad : memref<2x3xf32>, vector<2x3xf32>
  vector.print %whole : vector<2x3xf32>

  %even, %odd = vector.deinterleave %pair : vector<2xf32> -> vector<1xf32>
  vector.print punctuation <open>
  vector.print %odd : vector<1xf32> punctuation <comma>
  vector.print %pad : f32 punctuation <close>
  vector.print str " done\n"
  %lone = vector.broadcast %pad : f32 to vector<f32>
  vector.print %lone : vector<f32>
  %minus = arith.constant -1 : index
  vector.print %minus : index
  return
}
