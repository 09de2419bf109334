// y = a * x + y for any length and any vscale: a mask guards the last trip.
//   vector-eval examples/saxpy.mlir --arg 2 --arg iota:6 --arg '[10,10,10,10,10,10]' --vscale 2
func.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %pad = arith.constant 0.0 : f32
  %length = memref.dim %x, %c0 : memref<?xf32>
  %vscale = vector.vscale
  %lanes = arith.muli %c4, %vscale : index
  %scale = vector.broadcast %a : f32 to vector<[4]xf32>
  scf.for %i = %c0 to %length step %lanes {
    %left = arith.subi %length, %i : index
    %mask = vector.create_mask %left : vector<[4]xi1>
    %xs = vector.transfer_read %x[%i], %pad, %mask {in_bounds = [true]} : memref<?xf32>, vector<[4]xf32>
    %ys = vector.transfer_read %y[%i], %pad, %mask {in_bounds = [true]} : memref<?xf32>, vector<[4]xf32>
    %sum = vector.fma %scale, %xs, %ys : vector<[4]xf32>
    vector.transfer_write %sum, %y[%i], %mask {in_bounds = [true]} : vector<[4]xf32>, memref<?xf32>
  }
  return
}
