// A tiled matmul that lacks a barrier: a quick wave may refill the tiles while a slow one still reads them.
// The result may well come out right, which is what makes the bug hard to find.
!matrix = memref<32x32xf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
#place = affine_map<(tile, thread) -> (tile * 16 + thread)>

func.func @launch(%a: !matrix, %b: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c2, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c16, %sy = %c16, %sz = %c1) workgroup(%left: !tile, %right: !tile) {
    %row = affine.apply #place(%by, %y)
    %column = affine.apply #place(%bx, %x)
    %sum = scf.for %step = %c0 to %c2 step %c1 iter_args(%outer = %zero) -> f32 {
      %ka = affine.apply #place(%step, %x)
      %kb = affine.apply #place(%step, %y)
      %from_a = memref.load %a[%row, %ka] : !matrix
      %from_b = memref.load %b[%kb, %column] : !matrix
      memref.store %from_b, %right[%y, %x] : !tile
      memref.store %from_a, %left[%y, %x] : !tile
      gpu.barrier
      %part = scf.for %k = %c0 to %c16 step %c1 iter_args(%inner = %outer) -> f32 {
        %l = memref.load %left[%y, %k] : !tile
        %r = memref.load %right[%k, %x] : !tile
        %next = math.fma %l, %r, %inner : f32
        scf.yield %next : f32
      }
      // gpu.barrier
      scf.yield %part : f32
    }
    memref.store %sum, %c[%row, %column] : !matrix
    gpu.terminator
  }
  return
}

func.func @main() -> f32 {
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f32
  %a = memref.alloc() : !matrix
  %b = memref.alloc() : !matrix
  %c = memref.alloc() : !matrix
  linalg.fill ins(%two : f32) outs(%a : !matrix)
  linalg.fill ins(%three : f32) outs(%b : !matrix)
  call @launch(%a, %b, %c) : (!matrix, !matrix, !matrix) -> ()
  %c0 = arith.constant 0 : index
  %corner = memref.load %c[%c0, %c0] : !matrix
  return %corner : f32
}
