// The largest of %n numbers, four at a time. All are negative, and yet the result is 0: see docs/debugging.md.
// vector-eval: --arg 3998
func.func @largest(%n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %padding = arith.constant 0.0 : f32
  %lowest = arith.constant dense<-1.0e30> : vector<4xf32>
  %data = call @negatives(%n) : (index) -> memref<?xf32>
  %best = scf.for %i = %c0 to %n step %c4 iter_args(%so_far = %lowest) -> vector<4xf32> {
    %v = vector.transfer_read %data[%i], %padding : memref<?xf32>, vector<4xf32>
    %next = arith.maximumf %so_far, %v : vector<4xf32>
    scf.yield %next : vector<4xf32>
  }
  %result = vector.reduction <maximumf>, %best : vector<4xf32> into f32
  return %result : f32
}

// -1, -2, -3, ...
func.func @negatives(%n: index) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %minus_one = arith.constant -1.0 : f32
  %data = memref.alloc(%n) : memref<?xf32>
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%x = %minus_one) -> f32 {
    memref.store %x, %data[%i] : memref<?xf32>
    %lower = arith.addf %x, %minus_one : f32
    scf.yield %lower : f32
  }
  return %data : memref<?xf32>
}
