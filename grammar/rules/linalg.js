// The structured ops that can be evaluated. The rest of the dialect falls back to `unknown_op`.
const {
  $, T, TYPES, annotation, attributes, commas, integer, maybe, mixed, of, op, parens, region, typed, use,
} = require('./dsl');

const linalg = (names, ...parts) => op(of('linalg', names), ...parts);
const group = (word) => maybe(word, parens(optional(field(word, $.typed_values))));
const operands = seq(group('ins'), group('outs'));
const results = optional(annotation('->', choice(parens(optional(TYPES)), $._single_result_types)));
const dimensions = (word) => seq(word, '=', field(word, $.integer_list));
const indexingMaps = maybe('indexing_maps', '=', field('indexing_maps', $._attribute_list));

const poolings = [
  ...['sum', 'max', 'min', 'max_unsigned', 'min_unsigned'].flatMap((kind) => [`nwc_${kind}`, `nhwc_${kind}`]),
  ...['sum', 'max'].flatMap((kind) => [`ncw_${kind}`, `nchw_${kind}`]),
  ...['sum', 'max', 'min'].map((kind) => `ndhwc_${kind}`),
].map((name) => `pooling_${name}`);

module.exports = {
  _single_result_types: seq($._single_result_type, repeat(seq(',', $._single_result_type))),
  _attribute_list: choice($.array_attribute, $.attribute_alias),

  linalg_generic_op: linalg(
    'generic', field('attributes', choice($.dictionary, $.attribute_alias)), attributes, operands,
    maybe('attrs', '=', field('attributes', $.dictionary)), region(), results,
  ),
  linalg_named_op: linalg(
    `fill copy dot matvec vecmat matmul batch_matvec batch_vecmat batch_matmul batch_reduce_matmul mmt4d batch_mmt4d
     matmul_transpose_a matmul_transpose_b batch_matmul_transpose_a batch_matmul_transpose_b
     conv_1d conv_2d conv_3d conv_1d_nwc_wcf conv_1d_ncw_fcw conv_2d_nhwc_hwcf conv_2d_nhwc_fhwc conv_2d_nchw_fchw
     conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw conv_2d_nhwgc_gfhwc conv_3d_ndhwc_dhwcf conv_3d_ncdhw_fcdhw
     depthwise_conv_1d_nwc_wc depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nchw_chw
     ${poolings.join(' ')}`,
    indexingMaps, maybe('<', field('properties', $.dictionary), '>'), attributes,
    group('ins'), 'outs', parens(field('outs', $.typed_values)), attributes, results,
  ),
  linalg_transpose_op: linalg('transpose', operands, dimensions('permutation'), attributes),
  linalg_broadcast_op: linalg('broadcast', operands, dimensions('dimensions'), attributes),
  linalg_reduce_op: linalg(
    'reduce', optional(field('combiner', $.linalg_combiner)), operands, dimensions('dimensions'), attributes,
    maybe(field('arguments', $.block_arguments), region()),
  ),
  linalg_map_op: linalg(
    'map', optional(field('combiner', $.linalg_combiner)), group('ins'), 'outs', parens(field('outs', $.typed_values)),
    attributes, maybe(field('arguments', $.block_arguments), region()),
  ),
  linalg_combiner: seq('{', field('name', alias($.bare_id, $.op_name)), attributes, '}'),
  linalg_softmax_op: linalg('softmax', attributes, 'dimension', parens(integer('dimension')), operands, results),
  // Up to MLIR 20 these were in `tensor`.
  linalg_pack_op: op(
    [...of('linalg', 'pack unpack'), ...of('tensor', 'pack unpack')], use('source'), $._packing,
    'into', use('destination'), typed(T, '->', T),
  ),
  _packing: seq(
    maybe('padding_value', parens(field('padding', $.typed_values))), optional(dimensions('outer_dims_perm')),
    dimensions('inner_dims_pos'), 'inner_tiles', '=', mixed('sizes'),
  ),
  linalg_index_op: linalg('index', integer('dimension'), typed(T)),
  linalg_yield_op: linalg('yield', commas(use('results')), attributes, optional(annotation(':', TYPES))),
};
