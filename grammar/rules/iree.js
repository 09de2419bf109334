// What IREE's dispatches hold, as release 3.14 writes it. Any other spelling of these ops is an `unknown_op`.
const {
  $, T, TYPES, annotation, attributes, brackets, commas1, functional, integer, keywordAttributes, maybe,
  mixed, of, op, parens, region, terminatorOperands, typed, use, uses,
} = require('./dsl');

const clause = (word, ...parts) => seq(word, parens(...parts));
/** An attribute that may leave out its dialect and name. */
const stripped = (name) => field(name, $._stripped_attribute);
const dynamicSizes = (name) => optional(field(name, alias($._braced_values, $.operand_list)));
const assigned = (word, rule) => maybe(word, '=', rule);
const angled = field('attributes', alias($._angled_entries, $.dictionary));
const header = seq(optional(field('visibility', $.visibility)), field('symbol', $.symbol_name));
const counting = seq(field('arguments', $.block_arguments), '->', $._result_types, region());

module.exports = {
  _stripped_attribute: choice($.dialect_attribute, $.attribute_alias, $.dialect_body),
  _braced_values: seq('{', commas1($.value_use), '}'),
  _angled_entries: seq('<', commas1($.dictionary_entry), '>'),
  _any_attributes: choice(field('attributes', $.dictionary), angled),
  _pipeline_layout: clause('layout', stripped('layout')),
  _named_slice: seq(
    ',', 'offsets', '=', mixed('offsets'), ',', 'sizes', '=', mixed('sizes'), ',', 'strides', '=', mixed('strides'),
    attributes,
  ),

  hal_variant_op: op('hal.executable.variant', header, clause('target', stripped('target')), keywordAttributes, region()),
  hal_export_op: op(
    'hal.executable.export', header, optional(clause('ordinal', integer('ordinal'))), $._pipeline_layout,
    maybe('count', counting), optional(angled), keywordAttributes,
  ),
  stream_export_op: op('stream.executable.export', header, maybe('workgroups', counting), keywordAttributes),
  iree_dispatch_config_op: op(
    'iree_codegen.dispatch_config', field('function', $.symbol_name),
    assigned('workgroup_size', field('workgroup_size', $.integer_list)),
    assigned('subgroup_size', integer('subgroup_size')),
    assigned('workgroup_local_memory', integer('workgroup_local_memory')), region(), attributes,
  ),
  iree_count_hint_op: op('iree_codegen.workgroup_count_hint', field('sizes', $.mixed_tuple)),
  iree_yield_op: op(
    ['hal.return', 'stream.return', 'util.return', 'iree_codegen.yield', 'iree_gpu.yield', 'iree_linalg_ext.yield'],
    terminatorOperands('operands'),
  ),

  hal_subspan_op: op(
    'hal.interface.binding.subspan', $._pipeline_layout, clause('binding', integer('binding')),
    optional(clause('alignment', integer('alignment'))), optional(clause('offset', use('offset'))),
    maybe('flags', $.paren_group), typed(T), dynamicSizes('sizes'),
  ),
  stream_subspan_op: op(
    'stream.binding.subspan', use('source'), brackets(use('offset')), typed(T, '->', T), dynamicSizes('sizes'),
  ),
  hal_constant_op: op(
    'hal.interface.constant.load', $._pipeline_layout, clause('ordinal', integer('ordinal')),
    optional(clause('alignment', integer('alignment'))), maybe('values', $.paren_group), typed(T),
  ),
  hal_workgroup_op: op(
    of('hal.interface.workgroup', 'id count size'), brackets(integer('dimension')),
    maybe('upper_bound', integer('upper_bound')), typed(T),
  ),
  iree_tensor_load_op: op(
    'iree_tensor_ext.dispatch.tensor.load', use('source'), $._named_slice, ':', field('source_type', T),
    dynamicSizes('whole_sizes'), annotation('->', T),
  ),
  iree_tensor_store_op: op(
    'iree_tensor_ext.dispatch.tensor.store', uses('source', 'destination'), $._named_slice,
    annotation(':', T, '->', T), dynamicSizes('whole_sizes'),
  ),
  iree_ordinal_op: op('iree_tensor_ext.dispatch.workload.ordinal', use('source'), ',', integer('ordinal'), typed(T)),

  util_func_op: op(
    'util.func', header, field('parameters', $.parameter_list), optional(annotation('->', $._function_results)),
    keywordAttributes, optional(region()),
  ),
  util_call_op: op('util.call', field('callee', $.symbol_reference), field('operands', $.operand_list), functional),
  util_assume_op: op(
    'util.assume.int', commas1(seq(use('operands'), field('assumptions', choice($.dialect_body, $.bracket_group)))),
    annotation(':', TYPES),
  ),
  iree_barrier_op: op(['util.optimization_barrier', 'iree_gpu.value_barrier'], commas1(use('operands')), typed(TYPES)),

  iree_load_op: op('iree_codegen.load_from_buffer', use('source'), typed(T, '->', T)),
  iree_store_op: op('iree_codegen.store_to_buffer', uses('source', 'destination'), typed(T, 'into', T)),
  iree_index_hint_op: op('iree_codegen.index_hint', use('source'), parens(stripped('hint')), typed(T)),
  iree_swizzle_hint_op: op('iree_codegen.swizzle_hint', use('source'), brackets(stripped('hint')), typed(T)),
  iree_to_layout_op: op(
    'iree_vector_ext.to_layout', use('source'), 'to', $._pipeline_layout, repeat($._any_attributes),
    annotation(':', T),
  ),
  iree_tensor_hint_op: op(
    ['iree_gpu.buffer_resource_cast', 'iree_codegen.fusion_barrier'], use('source'),
    optional(clause('cacheSwizzleStride', use('stride'))), typed(T),
  ),
  iree_inner_tiled_op: op(
    'iree_codegen.inner_tiled', 'ins', field('ins', $.operand_list), 'outs', field('outs', $.operand_list),
    repeat1($._any_attributes), annotation(':', TYPES, 'into', TYPES),
  ),
  iree_barrier_region_op: op(
    'iree_gpu.barrier_region', optional(clause('ins', field('ins', $.typed_values))), region(), typed(TYPES),
  ),
  iree_gather_dma_op: op(
    'iree_gpu.coalesced_gather_dma', use('source'), optional(field('indices', $.index_list)), 'into',
    use('destination'), clause('lane', use('lane')), maybe('in_bounds', field('in_bounds', $.array_attribute)),
    typed(TYPES, maybe('->', T)),
  ),
  iree_map_store_op: op(
    'iree_linalg_ext.map_store', attributes, use('source'), 'into', use('destination'), region(),
    annotation(':', T, 'into', T, maybe('->', T)),
  ),
  iree_attention_op: op(
    'iree_linalg_ext.attention', repeat($._any_attributes), clause('ins', field('ins', $.typed_values)),
    clause('outs', field('outs', $.typed_values)), region(), optional(annotation('->', T)),
  ),
};
