// The softmax of one row. Subtracting the maximum first keeps the exponentials finite.
//   vector-eval examples/softmax.mlir --arg '[1,2,3,4]' --trace
func.func @softmax(%row: vector<4xf32>) -> vector<4xf32> {
  %max = vector.reduction <maximumf>, %row : vector<4xf32> into f32
  %maxes = vector.broadcast %max : f32 to vector<4xf32>
  %shifted = arith.subf %row, %maxes : vector<4xf32>
  %exps = math.exp %shifted : vector<4xf32>
  %sum = vector.reduction <add>, %exps : vector<4xf32> into f32
  %sums = vector.broadcast %sum : f32 to vector<4xf32>
  %result = arith.divf %exps, %sums : vector<4xf32>
  return %result : vector<4xf32>
}
