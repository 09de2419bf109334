// Each spelling of the `rocdl` dialect.
llvm.func @lanes(%i: i32, %x: f32, %c: i1) attributes {rocdl.kernel} {
  %0 = rocdl.workitem.id.x range <i32, 0, 64> : i32
  %1 = rocdl.workgroup.id.y : i32
  %2 = rocdl.wavefrontsize : i32
  %3 = rocdl.mbcnt.lo %i, %0 : (i32, i32) -> i32
  %4 = rocdl.ballot %c : i64
  %5 = rocdl.readfirstlane %x : f32
  %6 = rocdl.readlane %x, %i : (f32, i32) -> f32
  %7 = rocdl.ds_bpermute %i, %3 : (i32, i32) -> i32
  %8 = rocdl.ds_swizzle %i, %i : (i32, i32) -> i32
  %9 = rocdl.update.dpp %x, %5 with 177, 15, 15, true : f32
  %10 = rocdl.permlanex16 %x, %6, %i, %i, true, false : f32, i32
  %11 = rocdl.permlane16.swap %i, %7, false, false : (i32, i32) -> !llvm.struct<(i32, i32)>
  %12 = rocdl.rcp %x f32 -> f32
  %13 = rocdl.fmed3 %x, %x, %x : f32
  rocdl.s.waitcnt 0
  rocdl.s.wait.dscnt 1
  rocdl.s.setprio 3
  rocdl.s.sleep 1
  rocdl.s.nop 1
  rocdl.iglp.opt 0
  rocdl.sched.barrier 0
  rocdl.sched.barrier 12
  rocdl.sched.group.barrier 8, 1, 0
  rocdl.barrier
  rocdl.s.barrier
  rocdl.s.barrier.signal id = -1
  rocdl.s.barrier.wait id = -1
  llvm.call_intrinsic "llvm.amdgcn.s.barrier"() : () -> ()
  llvm.return
}
llvm.func @memory(%p: !llvm.ptr<1>, %lds: !llvm.ptr<3>, %s: i16, %n: i64, %i: i32, %x: f32) {
  %r = rocdl.make.buffer.rsrc %p, %s, %n, %i : <1> to <8>
  %0 = rocdl.raw.ptr.buffer.load %r, %i, %i, %i : vector<4xf32>
  rocdl.raw.ptr.buffer.store %0, %r, %i, %i, %i : vector<4xf32>
  rocdl.raw.ptr.buffer.atomic.fadd %x, %r, %i, %i, %i : f32
  %1 = rocdl.raw.ptr.buffer.atomic.cmpswap %i, %i, %r, %i, %i, %i : i32
  rocdl.load.to.lds %p, %lds, 4, 0, 0 : <1>
  rocdl.global.load.lds %p, %lds, 4, 0, 0
  %2 = rocdl.ds.read.tr16.b64 %lds : <3> -> vector<4xf16>
  llvm.return
}
llvm.func @matrices(%h: vector<4xf16>, %c: vector<4xf32>, %w: vector<4xi32>, %d: vector<8xi32>, %l: vector<8xf16>, %e: vector<16xf16>, %i: i32) {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %0 = rocdl.mfma.f32.16x16x16f16 %h, %h, %c, %zero, %zero, %zero : (vector<4xf16>, vector<4xf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
  %1 = rocdl.smfmac.f32.16x16x32.f16 %h, %l, %c, %i, %zero, %zero : (vector<4xf16>, vector<8xf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
  %2 = rocdl.mfma.scale.f32.16x16x128.f8f6f4 %d, %d, %c, %zero, %zero, %zero, %i, %zero, %i : (vector<8xi32>, vector<8xi32>, vector<4xf32>, i32, i32, i32, i32, i32, i32) -> vector<4xf32>
  %3 = rocdl.wmma.i32.16x16x16.iu8 %w, %w, %d {signA = true, clamp = true} : (vector<4xi32>, vector<4xi32>, vector<8xi32>) -> vector<8xi32>
  %4 = rocdl.wmma.f16.16x16x16.f16 %e, %e, %e {opsel = true} : (vector<16xf16>, vector<16xf16>, vector<16xf16>) -> vector<16xf16>
  llvm.return
}
