// Every op of the dialect, in a form that MLIR 22 accepts.
#rows = affine_map<(m, n, k) -> (m, k)>
#columns = affine_map<(m, n, k) -> (k, n)>
#product = affine_map<(m, n, k) -> (m, n)>
#matmul = {indexing_maps = [#rows, #columns, #product], iterator_types = ["parallel", "parallel", "reduction"]}

func.func @shapes(%x: f32, %i: index, %row: vector<4xf32>, %tile: vector<2x4xf32>, %long: vector<[8]xf32>) {
  %vscale = vector.vscale
  %step = vector.step : vector<4xindex>
  %broadcast = vector.broadcast %row : vector<4xf32> to vector<3x4xf32>
  %bitcast = vector.bitcast %tile : vector<2x4xf32> to vector<2x8xi16>
  %flat = vector.shape_cast %tile : vector<2x4xf32> to vector<8xf32>
  %pair = vector.from_elements %x, %x : vector<2xf32>
  %lanes:4 = vector.to_elements %row : vector<4xf32>
  %extract = vector.extract %tile[1, %i] : f32 from vector<2x4xf32>
  %insert = vector.insert %row, %tile[0] : vector<4xf32> into vector<2x4xf32>
  %stretch = vector.scalable.extract %long[4] : vector<4xf32> from vector<[8]xf32>
  %longer = vector.scalable.insert %row, %long[0] : vector<4xf32> into vector<[8]xf32>
  %box = vector.extract_strided_slice %tile {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]}
    : vector<2x4xf32> to vector<2x2xf32>
  %filled = vector.insert_strided_slice %pair, %tile {offsets = [1, 2], strides = [1]}
    : vector<2xf32> into vector<2x4xf32>
  %shuffle = vector.shuffle %row, %pair [5, 0, -1] : vector<4xf32>, vector<2xf32>
  %zipped = vector.interleave %row, %row : vector<4xf32> -> vector<8xf32>
  %even, %odd = vector.deinterleave %flat : vector<8xf32> -> vector<4xf32>
  %transpose = vector.transpose %tile, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %corner = vector.constant_mask [1, 3] : vector<2x4xi1>
  %prefix = vector.create_mask %i : vector<[8]xi1>
  return
}

func.func @compute(%x: f32, %row: vector<4xf32>, %a: vector<2x4xf32>, %b: vector<4x2xf32>, %c: vector<2x2xf32>,
                   %pair: vector<2xf32>, %mask: vector<4xi1>) {
  %fma = vector.fma %row, %row, %row : vector<4xf32>
  %contract = vector.contract #matmul %a, %b, %c : vector<2x4xf32>, vector<4x2xf32> into vector<2x2xf32>
  %outer = vector.outerproduct %pair, %row, %a {kind = #vector.kind<maxnumf>} : vector<2xf32>, vector<4xf32>
  %sum = vector.reduction <add>, %row, %x fastmath<reassoc> : vector<4xf32> into f32
  %rows = vector.multi_reduction <mul>, %a, %pair [1] : vector<2x4xf32> to vector<2xf32>
  %scan, %last = vector.scan <add>, %a, %pair {inclusive = true, reduction_dim = 1} : vector<2x4xf32>, vector<2xf32>
  %masked = vector.mask %mask { vector.reduction <add>, %row : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %same = vector.mask %mask { vector.yield %row : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.print %row : vector<4xf32> punctuation <comma>
  vector.print str "done\n"
  %square = llvm.intr.matrix.multiply %row, %row {lhs_rows = 2 : i32, lhs_columns = 2 : i32, rhs_columns = 2 : i32}
    : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  %flipped = llvm.intr.matrix.transpose %row {rows = 2 : i32, columns = 2 : i32} : vector<4xf32> into vector<4xf32>
  return
}

func.func @memory(%m: memref<8x8xf32>, %t: tensor<8x8xf32>, %i: index, %x: f32, %row: vector<4xf32>,
                  %mask: vector<4xi1>, %offsets: vector<4xi32>, %wide_mask: vector<4x2xi1>) {
  %load = vector.load %m[%i, %i] : memref<8x8xf32>, vector<4xf32>
  vector.store %row, %m[%i, %i] {alignment = 16} : memref<8x8xf32>, vector<4xf32>
  %masked = vector.maskedload %m[%i, %i], %mask, %row : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %mask, %row : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %spread = vector.expandload %m[%i, %i], %mask, %row : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%i, %i], %mask, %row : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %gather = vector.gather %t[%i, %i][%offsets], %mask, %row
    : tensor<8x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i, %i][%offsets], %mask, %row : memref<8x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %read = vector.transfer_read %m[%i, %i], %x, %wide_mask {permutation_map = affine_map<(d0, d1) -> (d1, d0)>}
    : memref<8x8xf32>, vector<2x4xf32>
  %written = vector.transfer_write %row, %t[%i, %i], %mask {in_bounds = [true]} : vector<4xf32>, tensor<8x8xf32>
  %whole = vector.type_cast %m : memref<8x8xf32> to memref<vector<8x8xf32>>
  return
}
