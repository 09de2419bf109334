// A 2x3 by 3x2 matrix product as one contraction.
#lhs = affine_map<(m, n, k) -> (m, k)>
#rhs = affine_map<(m, n, k) -> (k, n)>
#acc = affine_map<(m, n, k) -> (m, n)>
#matmul = {
  indexing_maps = [#lhs, #rhs, #acc],
  iterator_types = ["parallel", "parallel", "reduction"]
}

func.func @main() {
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf32>
  %zero = arith.constant dense<0.0> : vector<2x2xf32>
  %b = vector.transpose %a, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  %product = vector.contract #matmul %a, %b, %zero : vector<2x3xf32>, vector<3x2xf32> into vector<2x2xf32>
  vector.print %product : vector<2x2xf32>
  return
}
