// Each spelling of the `llvm` dialect. Those of rows that differ only in their names are in values/llvm.txt.
!pair = !llvm.struct<(i32, array<2 x f32>)>
llvm.mlir.global internal constant @text("hi\00") {addr_space = 0 : i32}
llvm.mlir.global private unnamed_addr constant @table(dense<[1, 2]> : tensor<2xi32>) {alignment = 64 : i64} : !llvm.array<2 x i32>
llvm.mlir.global external thread_local @counter(0 : i32) : i32
llvm.mlir.global private @tile() {addr_space = 3 : i32} : !llvm.array<64 x f32>
llvm.mlir.global internal @start() : !llvm.ptr {
  %p = llvm.mlir.addressof @table : !llvm.ptr
  llvm.return %p : !llvm.ptr
}
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func internal fastcc @twice(%x: i32 {llvm.noundef}) -> (i32 {llvm.noundef}) attributes {no_inline} {
  %y = llvm.add %x, %x overflow<nsw, nuw> : i32
  llvm.return %y : i32
}
llvm.func @control(%c: i1, %n: i32) {
  %f = llvm.mlir.addressof @twice : !llvm.ptr
  %s = llvm.mlir.addressof @text : !llvm.ptr
  %a = llvm.call fastcc tail @twice(%n) : (i32) -> i32
  %b = llvm.call fastcc %f(%a) : !llvm.ptr, (i32) -> i32
  %k = llvm.call @printf(%s, %b) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
  llvm.cond_br %c weights([1, 9]), ^one(%k : i32), ^two
^one(%i: i32):
  llvm.switch %i : i32, ^two [
    1: ^one(%n : i32),
    -2: ^never
  ]
^never:
  llvm.intr.trap
  llvm.unreachable
^two:
  llvm.br ^last
^last:
  llvm.return
}
llvm.func @numbers(%i: i32, %x: f32, %v: vector<4xf32>, %m: vector<4xi1>, %s: vector<[4]xf32>, %w: vector<4xi32>) {
  %0 = llvm.mlir.constant(1 : index) : i64
  %1 = llvm.mlir.constant(dense<1.0> : vector<2x4xf32>) : !llvm.array<2 x vector<4xf32>>
  %2 = llvm.sdiv exact %i, %i : i32
  %3 = llvm.or disjoint %i, %2 : i32
  %4 = llvm.fadd %x, %x {fastmathFlags = #llvm.fastmath<nnan, contract>} : f32
  %5 = llvm.fneg %4 {fastmathFlags = #llvm.fastmath<fast>} : f32
  %6 = llvm.icmp "ult" %i, %3 : i32
  %7 = llvm.fcmp "_true" %v, %v {fastmathFlags = #llvm.fastmath<fast>} : vector<4xf32>
  %8 = llvm.select %7, %v, %v {fastmathFlags = #llvm.fastmath<fast>} : vector<4xi1>, vector<4xf32>
  %9 = llvm.zext nneg %i : i32 to i64
  %10 = llvm.trunc %9 overflow<nuw> : i64 to i8
  %11 = llvm.fpext %5 : f32 to f64
  %12 = llvm.extractelement %8[%10 : i8] : vector<4xf32>
  %13 = llvm.insertelement %12, %v[%0 : i64] : vector<4xf32>
  %14 = llvm.shufflevector %13, %v [0, -1, 7] : vector<4xf32>
  %15 = llvm.extractvalue %1[1] : !llvm.array<2 x vector<4xf32>>
  %16 = llvm.mlir.undef : !pair
  %17 = llvm.insertvalue %x, %16[1, 0] : !pair
  %18 = llvm.freeze %17 : !pair
  %19 = llvm.intr.sqrt(%x) {fastmathFlags = #llvm.fastmath<afn>} : (f32) -> f32
  %20 = "llvm.intr.ctlz"(%i) <{is_zero_poison = true}> : (i32) -> i32
  %21 = "llvm.intr.abs"(%i) <{is_int_min_poison = false}> : (i32) -> i32
  %22 = "llvm.intr.vector.reduce.fadd"(%x, %v) <{fastmathFlags = #llvm.fastmath<reassoc>}> : (f32, vector<4xf32>) -> f32
  %23 = "llvm.intr.vector.reduce.add"(%w) : (vector<4xi32>) -> i32
  %24 = "llvm.intr.vp.reduce.fadd"(%x, %v, %m, %i) : (f32, vector<4xf32>, vector<4xi1>, i32) -> f32
  %25 = "llvm.intr.vscale"() : () -> i64
  %26 = llvm.intr.stepvector : vector<4xi32>
  %27 = llvm.intr.vector.insert %v, %s[0] : vector<4xf32> into vector<[4]xf32>
  %28 = llvm.intr.vector.extract %27[0] : vector<4xf32> from vector<[4]xf32>
  %29 = "llvm.intr.uadd.with.overflow"(%i, %i) : (i32, i32) -> !llvm.struct<(i32, i1)>
  %30 = "llvm.intr.is.fpclass"(%x) <{bit = 3 : i32}> : (f32) -> i1
  %31 = "llvm.intr.vector.interleave2"(%v, %v) : (vector<4xf32>, vector<4xf32>) -> vector<8xf32>
  %32 = llvm.intr.get.active.lane.mask %i, %i : i32, i32 to vector<4xi1>
  %33 = llvm.intr.matrix.transpose %v {rows = 2 : i32, columns = 2 : i32} : vector<4xf32> into vector<4xf32>
  %34 = llvm.intr.matrix.multiply %v, %v {lhs_rows = 2 : i32, lhs_columns = 2 : i32, rhs_columns = 2 : i32} : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  llvm.intr.assume %6 : i1
  llvm.return
}
llvm.func @memory(%n: i64, %i: i32, %b: i8, %v: vector<4xf32>, %m: vector<4xi1>, %w: vector<4xi32>, %c: i1) {
  %top = llvm.intr.stacksave : !llvm.ptr
  %p = llvm.alloca %n x !pair {alignment = 16 : i64} : (i64) -> !llvm.ptr
  llvm.intr.lifetime.start %p : !llvm.ptr
  llvm.intr.assume %c ["align"(%p, %n : !llvm.ptr, i64)] : i1
  %q = llvm.getelementptr inbounds|nuw %p[%n, 1, %i] : (!llvm.ptr, i64, i32) -> !llvm.ptr, !pair
  %ps = llvm.getelementptr %p[%w] : (!llvm.ptr, vector<4xi32>) -> vector<4x!llvm.ptr>, f32
  %0 = llvm.load volatile %q {alignment = 4 : i64, nontemporal} : !llvm.ptr -> f32
  %1 = llvm.load %q atomic syncscope("agent") acquire invariant {alignment = 4 : i64} : !llvm.ptr -> i32
  llvm.store volatile %0, %q {nontemporal} : f32, !llvm.ptr
  llvm.store %1, %q atomic release {alignment = 4 : i64} : i32, !llvm.ptr
  %2 = llvm.atomicrmw volatile _and %q, %i syncscope("agent") monotonic {alignment = 4 : i64} : !llvm.ptr, i32
  %3 = llvm.cmpxchg weak %q, %i, %2 syncscope("agent") acq_rel monotonic {alignment = 4 : i64} : !llvm.ptr, i32
  llvm.fence syncscope("workgroup") release
  %4 = llvm.intr.masked.load %p, %m, %v {alignment = 4 : i32, nontemporal} : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
  llvm.intr.masked.store %4, %p, %m {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into !llvm.ptr
  %5 = llvm.intr.masked.gather %ps, %m {alignment = 4 : i32} : (vector<4x!llvm.ptr>, vector<4xi1>) -> vector<4xf32>
  llvm.intr.masked.scatter %5, %ps, %m {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into vector<4x!llvm.ptr>
  %6 = "llvm.intr.masked.expandload"(%p, %m, %v) <{arg_attrs = [{llvm.align = 8 : i32}, {}, {}]}> : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
  "llvm.intr.masked.compressstore"(%6, %p, %m) : (vector<4xf32>, !llvm.ptr, vector<4xi1>) -> ()
  %7 = llvm.intr.matrix.column.major.load %p, <stride = %n> {isVolatile = false, rows = 2 : i32, columns = 2 : i32} : vector<4xf32> from !llvm.ptr stride i64
  llvm.intr.matrix.column.major.store %7, %p, <stride = %n> {isVolatile = false, rows = 2 : i32, columns = 2 : i32} : vector<4xf32> to !llvm.ptr stride i64
  "llvm.intr.memcpy"(%p, %q, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memset"(%p, %b, %n) <{isVolatile = true}> : (!llvm.ptr, i8, i64) -> ()
  "llvm.intr.prefetch"(%p) <{cache = 1 : i32, hint = 3 : i32, rw = 0 : i32}> : (!llvm.ptr) -> ()
  %8 = llvm.ptrtoint %p : !llvm.ptr to i64
  %9 = llvm.inttoptr %8 : i64 to !llvm.ptr
  %10 = llvm.addrspacecast %9 : !llvm.ptr to !llvm.ptr<1>
  llvm.intr.lifetime.end %p : !llvm.ptr
  llvm.intr.stackrestore %top : !llvm.ptr
  llvm.return
}
