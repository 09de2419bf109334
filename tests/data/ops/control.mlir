// Every op of `builtin`, `func`, `cf`, `ub`, `scf` and `affine`, in a form that MLIR 22 accepts.
module @inner {
  func.func private @twice(i32) -> i32

  func.func @calls(%n: i32, %flag: i1) -> i32 {
    %direct = call @twice(%n) : (i32) -> i32
    %callee = func.constant @twice : (i32) -> i32
    %indirect = func.call_indirect %callee(%n) : (i32) -> i32
    %same = builtin.unrealized_conversion_cast %n : i32 to i32
    %poison = ub.poison : i32
    cf.assert %flag, "the flag is set"
    cf.cond_br %flag weights([9, 1]), ^choose, ^leave(%n : i32)
  ^choose:
    cf.switch %n : i32, [default: ^never, 1: ^leave(%direct : i32), -1: ^jump]
  ^jump:
    cf.br ^leave(%indirect : i32)
  ^never:
    ub.unreachable
  ^leave(%result: i32):
    return %result : i32
  }
}

func.func @structured(%i: index, %n: i32, %flag: i1, %x: f32, %t: tensor<8xf32>, %one: tensor<1xf32>) {
  %for = scf.for unsigned %k = %n to %n step %n iter_args(%carried = %x) -> f32 : i32 {
    scf.yield %carried : f32
  }
  %if = scf.if %flag -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %for : f32
  }
  %while = scf.while (%before = %n) : (i32) -> f32 {
    %again = arith.cmpi ne, %before, %n : i32
    scf.condition(%again) %x : f32
  } do {
  ^bb0(%after: f32):
    scf.yield %n : i32
  }
  %once = scf.execute_region -> f32 {
    scf.yield %x : f32
  }
  %chosen = scf.index_switch %i -> f32
  case 2 {
    scf.yield %x : f32
  }
  default {
    scf.yield %if : f32
  }
  %sum = scf.parallel (%p, %q) = (%i, %i) to (%i, %i) step (%i, %i) init (%x) -> f32 {
    scf.reduce(%x : f32) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }
  }
  %all = scf.forall (%p) in (8) shared_outs(%out = %t) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%p] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  return
}

#positive = affine_set<(d0)[s0] : (d0 - 1 >= 0, d0 == s0)>

func.func @affine(%m: memref<8x8xf32>, %fast: memref<8xf32, 1>, %tag: memref<1xi32>, %size: index, %x: f32) {
  %twice = affine.apply affine_map<()[s0] -> (s0 * 2)>()[%size]
  %low = affine.min affine_map<(d0) -> (d0, 8)>(%size)
  %high = affine.max affine_map<(d0) -> (d0, 0)>(%size)
  affine.for %i = max affine_map<()[s0] -> (0, s0)>()[%low] to %size step 2 {
    affine.if #positive(%i)[%size] {
      %element = affine.load %m[%i floordiv 2, symbol(%size) - 1] : memref<8x8xf32>
      affine.store %element, %m[%i, 0] : memref<8x8xf32>
    }
  }
  %sum = affine.parallel (%i, %j) = (0, 0) to (min(%size, 8), 4) step (1, 4) reduce ("addf") -> f32 {
    %row = affine.vector_load %m[%i, %j] : memref<8x8xf32>, vector<4xf32>
    affine.vector_store %row, %m[%i, %j + 4] : memref<8x8xf32>, vector<4xf32>
    affine.prefetch %m[%i, %j], read, locality<3>, data : memref<8x8xf32>
    affine.yield %x : f32
  }
  affine.dma_start %m[0, 0], %fast[0], %tag[0], %size : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
  affine.dma_wait %tag[0], %size : memref<1xi32>
  %parts:2 = affine.delinearize_index %size into (4, %twice) : index, index
  %flat = affine.linearize_index disjoint [%parts#0, %parts#1] by (4, 2) : index
  return
}
