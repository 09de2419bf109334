const {
  $, T, annotation, attributes, brackets, commas, commas1, enumerated, fastmath, indexed, inlineAttributes,
  integer, maybe, mixed, of, op, region, terminatorOperands, typed, use, uses,
} = require('./dsl');

const vector = (names, ...parts) => op(of('vector', names), ...parts);
const withProperties = (...types) => seq(inlineAttributes, annotation(':', ...types));
const integers = (name) => field(name, $.integer_list);
const gathered = seq(indexed('base'), brackets(use('offsets')));
const elementPosition = (name) => brackets(optional(field(name, $.typed_values)));

module.exports = {
  vector_vscale_op: vector('vscale', attributes),
  vector_step_op: vector('step', typed(T)),
  vector_cast_op: vector('bitcast broadcast shape_cast type_cast', use('in'), typed(T, 'to', T)),
  vector_from_elements_op: vector('from_elements', commas(use('operands')), typed(T)),
  vector_unary_op: vector('to_elements splat', use('operand'), typed(T)),

  vector_fma_op: vector('fma', uses('lhs', 'rhs', 'acc'), typed(T)),
  vector_contract_op: vector(
    'contract', field('attributes', choice($.dictionary, $.attribute_alias)), uses('lhs', 'rhs', 'acc'),
    maybe(',', uses('mask', 'mask')), typed(T, ',', T, repeat(seq(',', T)), 'into', T),
  ),
  vector_outerproduct_op: vector('outerproduct', commas1(use('operands')), typed(T, ',', T)),
  vector_reduction_op: vector(
    'reduction', enumerated('kind'), ',', use('vector'), maybe(',', optional(use('acc'))), fastmath,
    typed(T, 'into', T),
  ),
  vector_multi_reduction_op: vector(
    'multi_reduction', enumerated('kind'), ',', uses('source', 'acc'), fastmath, attributes, integers('dimensions'),
    annotation(':', T, 'to', T),
  ),
  vector_scan_op: vector('scan', enumerated('kind'), ',', uses('source', 'acc'), withProperties(T, ',', T)),

  vector_extract_op: vector('extract', use('operand'), mixed('indices'), typed(T, maybe('from', T))),
  vector_insert_op: vector('insert', uses('source', 'destination'), mixed('position'), typed(T, 'into', T)),
  vector_scalable_extract_op: vector(
    'scalable.extract', use('operand'), brackets(integer('indices')), typed(T, 'from', T),
  ),
  vector_scalable_insert_op: vector(
    'scalable.insert', uses('source', 'destination'), brackets(integer('position')), typed(T, 'into', T),
  ),
  vector_extract_strided_slice_op: vector('extract_strided_slice', use('in'), withProperties(T, 'to', T)),
  vector_insert_strided_slice_op: vector(
    'insert_strided_slice', uses('source', 'destination'), withProperties(T, 'into', T),
  ),
  vector_shuffle_op: vector('shuffle', uses('lhs', 'rhs'), integers('mask'), typed(T, ',', T)),
  vector_interleave_op: vector('interleave', uses('lhs', 'rhs'), typed(T, maybe('->', T))),
  vector_deinterleave_op: vector('deinterleave', use('in'), typed(T, '->', T)),
  vector_transpose_op: vector('transpose', use('in'), ',', integers('permutation'), typed(T, 'to', T)),

  vector_load_op: vector('load', indexed('operand'), withProperties(T, ',', T)),
  vector_store_op: vector('store', use('vector'), ',', indexed('base'), withProperties(T, ',', T)),
  vector_masked_load_op: vector(
    'maskedload expandload', indexed('base'), ',', uses('mask', 'pass_thru'),
    withProperties(T, ',', T, ',', T, 'into', T),
  ),
  vector_masked_store_op: vector(
    'maskedstore compressstore', indexed('base'), ',', uses('mask', 'vector'), withProperties(T, ',', T, ',', T),
  ),
  vector_gather_op: vector(
    'gather', gathered, ',', uses('mask', 'pass_thru'), withProperties(T, ',', T, ',', T, ',', T, 'into', T),
  ),
  vector_scatter_op: vector(
    'scatter', gathered, ',', uses('mask', 'vector'), withProperties(T, ',', T, ',', T, ',', T, maybe('->', T)),
  ),
  vector_transfer_read_op: vector(
    'transfer_read', indexed('source'), ',', use('paddingMask'), maybe(',', use('paddingMask')), typed(T, ',', T),
  ),
  vector_transfer_write_op: vector(
    'transfer_write', use('vector'), ',', indexed('source'), maybe(',', use('mask')), typed(T, ',', T),
  ),

  vector_constant_mask_op: vector('constant_mask', integers('mask'), typed(T)),
  vector_create_mask_op: vector('create_mask', commas(use('operands')), typed(T)),
  vector_mask_op: vector(
    'mask', use('mask'), maybe(',', use('pass_thru')), region(), typed(T, maybe('->', $._result_types)),
  ),
  vector_yield_op: vector('yield', terminatorOperands('results')),
  vector_print_op: vector(
    'print', maybe(use('operand'), annotation(':', T)),
    repeat(choice(seq('str', field('string', $.string_literal)), seq('punctuation', enumerated('punctuation')))),
    attributes,
  ),

  // Ops that MLIR 22 no longer has, and the two intrinsics that took over from them.
  vector_extractelement_op: vector('extractelement', use('operand'), elementPosition('indices'), typed(T)),
  vector_insertelement_op: vector(
    'insertelement', uses('source', 'destination'), elementPosition('position'), typed(T),
  ),
  vector_matrix_multiply_op: op(
    ['vector.matrix_multiply', 'llvm.intr.matrix.multiply'], uses('lhs', 'rhs'), maybe(',', $._property_list),
    typed($.function_type),
  ),
  vector_flat_transpose_op: choice(
    vector('flat_transpose', use('matrix'), typed(T, '->', T)),
    op('llvm.intr.matrix.transpose', use('matrix'), maybe(',', $._property_list), typed(T, 'into', T)),
  ),
  vector_reshape_op: vector(
    'reshape', use('in'), ',', field('input_shape', $.index_list), ',', field('output_shape', $.index_list), ',',
    integers('fixed_sizes'), typed(T, 'to', T),
  ),
};
