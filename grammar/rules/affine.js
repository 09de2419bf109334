const {
  $, T, TYPES, arrowResults, attributes, brackets, commas, commas1, flag, integer, maybe, of, op, parens, region,
  terminatorOperands, typed, use,
} = require('./dsl');

const affine = (names, ...parts) => op(of('affine', names), ...parts);
const subscripted = (name, indices = 'indices') => seq(use(name), field(indices, $.affine_subscripts));
const bound = (name, word) =>
  seq(flag(word, `${name}_keyword`), field(name, choice($.integer_literal, $.value_use, $.map_application)));

module.exports = {
  map_application: seq(
    field('map', choice($.affine_map, $.integer_set, $.attribute_alias)), field('dimensions', $.operand_list),
    optional(field('symbols', $.index_list)),
  ),
  affine_subscripts: brackets(commas($._affine_expression)),
  affine_bounds: parens(commas(choice($._affine_expression, $.affine_bound_group))),
  affine_bound_group: seq(choice('min', 'max'), parens(commas1($._affine_expression))),
  constant_tuple: parens(commas(choice($.integer_literal, $.string_literal))),

  affine_apply_op: affine('apply min max', field('operands', $.map_application), attributes),
  affine_for_op: affine(
    'for', field('induction', $.value_definition), optional($.location), '=', bound('lower', 'max'), 'to',
    bound('upper', 'min'), maybe('step', integer('step')),
    maybe('iter_args', field('init', $.binding_list), arrowResults), region(), attributes,
  ),
  affine_if_op: affine(
    'if', field('operands', $.map_application), optional(arrowResults), region('then'), maybe('else', region('else')),
    attributes,
  ),
  affine_parallel_op: affine(
    'parallel', field('induction', $.definition_list), '=', field('lower', $.affine_bounds), 'to',
    field('upper', $.affine_bounds), maybe('step', field('step', $.constant_tuple)),
    maybe('reduce', field('reductions', $.constant_tuple)), optional(arrowResults), region(), attributes,
  ),
  affine_yield_op: affine('yield', terminatorOperands('results')),

  affine_load_op: affine('load', subscripted('base'), typed(T)),
  affine_store_op: affine('store', use('value'), ',', subscripted('base'), typed(T)),
  affine_vector_load_op: affine('vector_load', subscripted('base'), typed(T, ',', T)),
  affine_vector_store_op: affine('vector_store', use('value'), ',', subscripted('base'), typed(T, ',', T)),
  affine_prefetch_op: affine('prefetch', subscripted('base'), $._prefetch_hints, typed(T)),
  affine_dma_start_op: affine(
    'dma_start', subscripted('source', 'source_indices'), ',', subscripted('destination', 'destination_indices'), ',',
    subscripted('tag', 'tag_indices'), ',', use('count'), maybe(',', commas(use('strides'))), typed(T, ',', T, ',', T),
  ),
  affine_dma_wait_op: affine('dma_wait', subscripted('tag', 'tag_indices'), ',', use('count'), typed(T)),

  affine_delinearize_op: affine('delinearize_index', use('index'), 'into', field('basis', $.mixed_tuple), typed(TYPES)),
  affine_linearize_op: affine(
    'linearize_index', flag('disjoint'), field('indices', $.index_list), 'by', field('basis', $.mixed_tuple), typed(T),
  ),
};
