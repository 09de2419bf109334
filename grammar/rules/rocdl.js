// AMD's intrinsics. Releases differ in which of their arguments are values and which are written out, so one rule
// takes any mixture.
const { $, T, annotation, attributes, maybe, of, op, typed, use } = require('./dsl');

const rocdl = (names, ...parts) => op(of('rocdl', names), ...parts);
const each = (prefix, names) => of(prefix, names).join(' ');
const argument = choice(
  use('operands'),
  field('immediates', choice($.integer_literal, $.boolean_literal, alias($._rocdl_words, $.flag_set))),
);
// Where only one type can stand, its name may be left out.
const type = choice(T, $.llvm_ptr_type, $.llvm_struct_type);
const returning = seq($.type_list, '->', $.llvm_struct_type);

const matrixOps = [
  each('mfma', `f32.16x16x16bf16.1k f32.16x16x16f16 f32.16x16x1f32 f32.16x16x2bf16 f32.16x16x32.bf16 f32.16x16x32.bf8.bf8
    f32.16x16x32.bf8.fp8 f32.16x16x32.f16 f32.16x16x32.fp8.bf8 f32.16x16x32.fp8.fp8 f32.16x16x4bf16.1k
    f32.16x16x4f16 f32.16x16x4f32 f32.16x16x8.xf32 f32.16x16x8bf16 f32.32x32x16.bf16 f32.32x32x16.bf8.bf8
    f32.32x32x16.bf8.fp8 f32.32x32x16.f16 f32.32x32x16.fp8.bf8 f32.32x32x16.fp8.fp8 f32.32x32x1f32
    f32.32x32x2bf16 f32.32x32x2f32 f32.32x32x4.xf32 f32.32x32x4bf16 f32.32x32x4bf16.1k f32.32x32x4f16
    f32.32x32x8bf16.1k f32.32x32x8f16 f32.4x4x1f32 f32.4x4x2bf16 f32.4x4x4bf16.1k f32.4x4x4f16 f64.16x16x4f64
    f64.4x4x4f64 i32.16x16x16i8 i32.16x16x32.i8 i32.16x16x4i8 i32.16x16x64.i8 i32.32x32x16.i8 i32.32x32x32.i8
    i32.32x32x4i8 i32.32x32x8i8 i32.4x4x4i8 scale.f32.16x16x128.f8f6f4 scale.f32.32x32x64.f8f6f4`),
  each('smfmac', `f32.16x16x128.bf8.bf8 f32.16x16x128.bf8.fp8 f32.16x16x128.fp8.bf8 f32.16x16x128.fp8.fp8 f32.16x16x32.bf16
    f32.16x16x32.f16 f32.16x16x64.bf16 f32.16x16x64.bf8.bf8 f32.16x16x64.bf8.fp8 f32.16x16x64.f16
    f32.16x16x64.fp8.bf8 f32.16x16x64.fp8.fp8 f32.32x32x16.bf16 f32.32x32x16.f16 f32.32x32x32.bf16
    f32.32x32x32.bf8.bf8 f32.32x32x32.bf8.fp8 f32.32x32x32.f16 f32.32x32x32.fp8.bf8 f32.32x32x32.fp8.fp8
    f32.32x32x64.bf8.bf8 f32.32x32x64.bf8.fp8 f32.32x32x64.fp8.bf8 f32.32x32x64.fp8.fp8 i32.16x16x128.i8
    i32.16x16x64.i8 i32.32x32x32.i8 i32.32x32x64.i8`),
  each('wmma', `bf16.16x16x16.bf16 f16.16x16x16.f16 f32.16x16x16.bf16 f32.16x16x16.bf8_bf8 f32.16x16x16.bf8_fp8
    f32.16x16x16.f16 f32.16x16x16.fp8_bf8 f32.16x16x16.fp8_fp8 i32.16x16x16.iu4 i32.16x16x16.iu8
    i32.16x16x32.iu4`),
].join(' ');

module.exports = {
  llvm_ptr_type: seq('<', $.integer_literal, '>'),
  llvm_struct_type: seq('<', $.type_list, '>'),
  _rocdl_words: seq(alias($.bare_id, $.keyword), repeat(seq('|', alias($.bare_id, $.keyword)))),
  _rocdl_arguments: seq(maybe('id', '='), argument, repeat(seq(choice(',', 'with'), argument))),
  _rocdl_attributes: repeat1(choice($._llvm_properties, field('attributes', $.dictionary))),
  rocdl_range: seq('<', $.integer_type, ',', $.integer_literal, ',', $.integer_literal, '>'),

  rocdl_id_op: rocdl(
    `${each('workitem.id', 'x y z')} ${each('workgroup.id', 'x y z')} ${each('workgroup.dim', 'x y z')}
     ${each('grid.dim', 'x y z')} wavefrontsize`,
    maybe('range', field('range', $.rocdl_range)), optional($._rocdl_attributes), annotation(':', T),
  ),
  rocdl_mark_op: rocdl('barrier s.barrier asyncmark', attributes),
  rocdl_math_op: rocdl(
    'exp2 log rcp rsq sqrt', use('operands'), field('operand_type', T), attributes, annotation('->', T),
  ),
  rocdl_intrinsic_op: rocdl(
    `s.waitcnt s.wait.dscnt s.wait.loadcnt s.wait.storecnt s.wait.expcnt wait.asyncmark s.barrier.signal s.barrier.wait
     s.setprio s.sleep s.nop iglp.opt sched.barrier sched.group.barrier mbcnt.lo mbcnt.hi ballot readlane readfirstlane
     ds_bpermute ds_swizzle update.dpp permlanex16 permlane16.swap permlane32.swap fmed3 make.buffer.rsrc load.to.lds
     load.async.to.lds global.load.lds ${each('ds.read', 'tr4.b64 tr8.b64 tr16.b64')}
     ${each('raw.ptr.buffer', 'load load.lds store atomic.fadd atomic.fmax atomic.smax atomic.umin atomic.cmpswap')}
     ${matrixOps}`,
    attributes, $._rocdl_arguments, optional($._rocdl_attributes),
    optional(annotation(':', choice(returning, seq(type, repeat(seq(choice(',', 'to', '->'), type)))))),
  ),
};
