const {
  $, T, TYPES, annotation, arrowResults, attributes, brackets, commas, commas1, flag, functional, indexed,
  inlineAttributes, integer, keyword, maybe, mixed, of, op, parens, region, terminatorOperands, typed, use, uses,
} = require('./dsl');

const memref = (names, ...parts) => op(of('memref', names), ...parts);
const withProperties = (...types) => seq(inlineAttributes, annotation(':', ...types));
const cast = typed(T, 'to', T);
const labelled = (word, name) => seq(word, ':', mixed(name));

module.exports = {
  memref_alloc_op: memref(
    'alloc alloca', field('sizes', $.operand_list), optional(field('symbols', $.index_list)), withProperties(T),
  ),
  memref_realloc_op: memref('realloc', use('source'), maybe(parens(use('sizes'))), withProperties(T, 'to', T)),
  memref_unary_op: memref('dealloc rank', use('source'), typed(T)),
  memref_alloca_scope_op: memref('alloca_scope', optional(arrowResults), region(), attributes),
  memref_yield_op: memref('alloca_scope.return', terminatorOperands('results')),
  memref_global_op: memref(
    'global', optional(field('visibility', $.string_literal)), flag('constant'), field('symbol', $.symbol_name), ':',
    field('type', T), maybe('=', field('value', choice(alias('uninitialized', $.flag), $._constant_value))),
    optional(seq('alignment', '=', integer('alignment'))), attributes,
  ),
  memref_get_global_op: memref('get_global', field('symbol', $.symbol_reference), annotation(':', T), attributes),

  memref_load_op: memref('load', indexed('base'), withProperties(T)),
  memref_store_op: memref('store', use('value'), ',', indexed('base'), withProperties(T)),
  memref_copy_op: memref('copy', uses('source', 'destination'), cast),
  memref_tensor_store_op: memref('tensor_store', uses('source', 'destination'), typed(T)),
  memref_atomic_rmw_op: memref(
    'atomic_rmw', choice(keyword('kind'), field('kind', $.string_literal)), use('value'), ',', indexed('base'),
    functional,
  ),
  memref_generic_atomic_rmw_op: memref('generic_atomic_rmw', indexed('base'), annotation(':', T), region(), attributes),
  memref_atomic_yield_op: memref('atomic_yield', use('results'), typed(T)),
  memref_prefetch_op: memref('prefetch', indexed('base'), $._prefetch_hints, typed(T)),
  _prefetch_hints: seq(',', keyword('access'), ',', 'locality', '<', integer('locality'), '>', ',', keyword('cache')),
  memref_dma_start_op: memref(
    'dma_start', indexed('source', 'source_indices'), ',', indexed('destination', 'destination_indices'), ',',
    use('count'), ',', indexed('tag', 'tag_indices'), maybe(',', commas(use('strides'))), typed(T, ',', T, ',', T),
  ),
  memref_dma_wait_op: memref('dma_wait', indexed('tag', 'tag_indices'), ',', use('count'), typed(T)),

  memref_cast_op: memref('cast memory_space_cast', use('source'), cast),
  memref_assume_alignment_op: memref('assume_alignment', use('source'), ',', integer('alignment'), typed(T)),
  memref_distinct_objects_op: memref('distinct_objects', commas1(use('operands')), typed(TYPES)),
  memref_metadata_op: memref(
    'extract_strided_metadata extract_aligned_pointer_as_index', use('source'), annotation(':', T, '->', TYPES),
    attributes,
  ),
  memref_subview_op: memref('subview', use('source'), $._slice, cast),
  memref_reinterpret_cast_op: memref(
    'reinterpret_cast', use('source'), 'to', labelled('offset', 'offsets'), ',', labelled('sizes', 'sizes'), ',',
    labelled('strides', 'strides'), cast,
  ),
  memref_view_op: memref('view', use('source'), brackets(use('offset')), field('sizes', $.index_list), cast),
  memref_transpose_op: memref(
    'transpose', use('source'), field('permutation', alias($._bare_affine_map, $.affine_map)), cast,
  ),
  _bare_affine_map: seq(
    field('dimensions', $.affine_dimensions), '->', parens(optional(commas1(field('results', $._affine_expression)))),
  ),

  // These have one shape on memrefs and on tensors.
  _slice: seq(mixed('offsets'), mixed('sizes'), mixed('strides')),
  dim_op: op(['memref.dim', 'tensor.dim'], attributes, uses('source', 'index'), annotation(':', T)),
  reshape_op: op(['memref.reshape', 'tensor.reshape'], use('source'), parens(use('shape')), functional),
  collapse_shape_op: op(
    ['memref.collapse_shape', 'tensor.collapse_shape'], use('source'), field('reassociation', $.integer_list),
    typed(T, 'into', T),
  ),
  expand_shape_op: op(
    ['memref.expand_shape', 'tensor.expand_shape'], use('source'), field('reassociation', $.integer_list),
    maybe('output_shape', mixed('sizes')), typed(T, 'into', T),
  ),
};
