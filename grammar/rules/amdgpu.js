const {
  $, T, TYPES, annotation, attributes, brackets, commas1, flag, indexed, integer, keyword, maybe, mixed, of,
  op, parens, typed, use, uses,
} = require('./dsl');

const amdgpu = (names, ...parts) => op(of('amdgpu', names), ...parts);
const shape = field('shape', $.matrix_shape);
const product = seq(use('lhs'), '*', use('rhs'), '+', use('acc'));
const threeTypes = [T, ',', T, ',', T];
const fiveTypes = [...threeTypes, ',', T, ',', T];
const clause = (word, rule) => seq(word, parens(rule));
const property = field('properties', $.property);
/** After MLIR 22, an op's own attributes stand before its dictionary, as `clamp` or `row_mask(3)`. */
const modified = (...types) => seq(optional($._modifiers), annotation(':', ...types));
const bufferAccess = seq(indexed('base'), optional($._buffer_offsets));
const orUndefined = (name) => choice(use(name), 'undef');
const packedTypes = annotation(':', T, 'to', T, maybe('into', T));
const flags = seq(alias($.bare_id, $.keyword), repeat(seq('|', alias($.bare_id, $.keyword))));
const scaled = (scale, operand) => parens(use(scale), maybe(brackets(integer(`${scale}_index`))), '*', use(operand));

module.exports = {
  matrix_shape: /[0-9]+(\s*x\s*[0-9]+)+/,

  _modifiers: choice(field('attributes', $.dictionary), seq($._property_list, attributes)),
  _buffer_offsets: repeat1(choice(
    seq('sgprOffset', choice(use('offset'), parens(use('offset')))), property, field('attributes', $.dictionary),
  )),
  _mfma_modifiers: repeat1(choice(
    property, seq('blgp', choice(seq('=', keyword('blgp')), parens(keyword('blgp')))), field('attributes', $.dictionary),
  )),

  // Up to MLIR 21 the shape was in the dictionary of `mfma`, and `wmma` had none.
  amdgpu_mfma_op: amdgpu(
    'mfma', optional(property), optional(shape), product, optional($._mfma_modifiers), annotation(':', ...threeTypes),
  ),
  amdgpu_wmma_op: amdgpu('wmma', optional(shape), product, modified(...threeTypes)),
  amdgpu_sparse_mfma_op: amdgpu(
    'sparse_mfma', shape, product, clause('sparse', field('sparsity', $.typed_values)), modified(...threeTypes),
  ),
  amdgpu_scaled_matrix_op: amdgpu(
    'scaled_mfma scaled_wmma', optional(shape), scaled('lhs_scale', 'lhs'), '*', scaled('rhs_scale', 'rhs'), '+',
    use('acc'), modified(...fiveTypes),
  ),

  amdgpu_buffer_load_op: amdgpu(
    'raw_buffer_load', optional($._modifiers), bufferAccess, annotation(':', TYPES, '->', T),
  ),
  amdgpu_buffer_store_op: amdgpu(
    `raw_buffer_store raw_buffer_atomic_fadd raw_buffer_atomic_fmax raw_buffer_atomic_smax raw_buffer_atomic_umin
     raw_buffer_atomic_cmpswap`,
    optional($._modifiers), commas1(use('value')), '->', bufferAccess, annotation(':', T, '->', TYPES),
  ),
  amdgpu_buffer_cast_op: amdgpu(
    'fat_raw_buffer_cast', use('source'),
    repeat(choice(
      clause('validBytes', use('valid_bytes')), clause('cacheSwizzleStride', use('swizzle_stride')),
      clause('boundsCheck', field('bounds_check', $.boolean_literal)),
      field('reset_offset', alias('resetOffset', $.flag)),
    )),
    typed(T, 'to', T),
  ),
  amdgpu_gather_to_lds_op: amdgpu(
    'gather_to_lds', flag('async'), indexed('source', 'source_indices'), ',',
    indexed('destination', 'destination_indices'), typed(...threeTypes),
  ),
  amdgpu_transpose_load_op: amdgpu('transpose_load', indexed('base'), typed(T, '->', T)),

  amdgpu_lds_barrier_op: amdgpu('lds_barrier', attributes),
  amdgpu_sched_barrier_op: amdgpu('sched_barrier', 'allow', '=', field('allow', $.flag_set), attributes),
  flag_set: choice(flags, seq('<', flags, '>')),
  amdgpu_counter_wait_op: amdgpu(
    'memory_counter_wait',
    repeat(choice(...['load', 'store', 'ds', 'exp', 'tensor'].map((word) => clause(word, integer(word))))), attributes,
  ),

  amdgpu_dpp_op: amdgpu(
    'dpp', use('old'), use('source'), keyword('kind'), maybe(parens(field('argument', $._attribute))), modified(T),
  ),
  amdgpu_swizzle_op: amdgpu(
    'swizzle_bitmode', use('source'), integer('and_mask'), integer('or_mask'), integer('xor_mask'), typed(T),
  ),
  amdgpu_permlane_swap_op: amdgpu('permlane_swap', use('source'), integer('row_length'), modified(T)),

  amdgpu_ext_packed_op: amdgpu(
    'ext_packed_fp8 scaled_ext_packed', attributes, use('source'), brackets(integer('index')), maybe(',', use('scale')),
    annotation(':', T, 'to', T),
  ),
  amdgpu_ext_packed_matrix_op: amdgpu(
    'scaled_ext_packed_matrix', attributes, use('source'), clause('scale', use('scale')),
    clause('blockSize', integer('block_size')), clause('firstScaleLane', integer('first_lane')),
    clause('firstScaleByte', integer('first_byte')), annotation(':', T, ',', T, '->', T),
  ),
  amdgpu_packed_trunc_op: amdgpu(
    'packed_trunc_2xfp8', attributes, use('lhs'), ',', orUndefined('rhs'), 'into', orUndefined('destination'),
    brackets('word', integer('index')), packedTypes,
  ),
  amdgpu_packed_scaled_trunc_op: amdgpu(
    'packed_scaled_trunc', attributes, use('source'), 'into', orUndefined('destination'), brackets(integer('index')),
    ',', use('scale'), packedTypes,
  ),
  amdgpu_packed_stoch_round_op: amdgpu(
    'packed_stoch_round_fp8', attributes, use('source'), '+', use('seed'), 'into', orUndefined('destination'),
    brackets(integer('index')), packedTypes,
  ),

  amdgpu_dma_base_op: amdgpu(
    'make_dma_base make_gather_dma_base', indexed('source', 'source_indices'), ',',
    indexed('destination', 'destination_indices'), typed(T, ',', T, '->', T),
  ),
  amdgpu_dma_descriptor_op: amdgpu(
    'make_dma_descriptor make_gather_dma_descriptor', use('base'), maybe(brackets(use('indices'))),
    'globalSize', mixed('sizes'), 'globalStride', mixed('strides'), 'sharedSize', mixed('shared_sizes'),
    optional(clause('padShared', seq(use('pad_amount'), 'every', use('pad_interval')))),
    maybe('workgroupMask', use('mask'), maybe('earlyTimeout', use('early_timeout'))),
    optional(clause('atomicBarrier', seq(indexed('barrier', 'barrier_indices'), ':', field('barrier_type', T)))),
    maybe('iterate', uses('global_increment', 'lds_increment', 'count')), typed(TYPES, '->', T),
  ),
  amdgpu_tensor_transfer_op: amdgpu('tensor_load_to_lds tensor_store_from_lds', use('operand'), typed(T)),
};
