const {
  $, T, annotation, arrowResults, attributes, commas1, flag, integer, keywordAttributes, maybe, of, op, parens, region,
  terminatorOperands, typed, use,
} = require('./dsl');

const scf = (names, ...parts) => op(of('scf', names), ...parts);
const results = optional(arrowResults);
const bounds = (list) => seq('=', field('lower', list), 'to', field('upper', list), 'step', field('step', list));
const inductionVariables = field('induction', $.definition_list);

module.exports = {
  scf_for_op: scf(
    'for', flag('unsigned'), field('induction', $.value_definition), bounds($.value_use),
    maybe('iter_args', field('init', $.binding_list), arrowResults), maybe(':', field('step_type', T)), region(),
    attributes,
  ),
  scf_if_op: scf('if', use('condition'), results, region('then'), maybe('else', region('else')), attributes),
  scf_while_op: scf(
    'while', optional(field('init', $.binding_list)), annotation(':', $.function_type), region('before'), 'do',
    region('after'), keywordAttributes,
  ),
  scf_condition_op: scf('condition', parens(use('condition')), terminatorOperands('operands')),
  scf_yield_op: scf('yield', terminatorOperands('results')),
  scf_execute_region_op: scf('execute_region', results, flag('no_inline'), region(), attributes),
  scf_index_switch_op: scf(
    'index_switch', use('operand'), attributes, optional(annotation('->', $._types)),
    repeat(seq('case', integer('cases'), region('case'))), 'default', region('default'),
  ),
  scf_parallel_op: scf(
    'parallel', flag('unsigned'), inductionVariables, bounds($.operand_list),
    maybe('init', field('init', $.operand_list)), results, region(), attributes,
  ),
  scf_reduce_op: scf(
    'reduce',
    maybe(
      // Up to MLIR 17 the type followed the parentheses.
      choice(parens(field('operands', $.typed_values)), seq(parens(use('operands')), annotation(':', T))),
      commas1(region()),
    ),
    attributes,
  ),
  scf_reduce_return_op: scf('reduce.return', use('results'), typed(T)),
  scf_forall_op: scf(
    'forall foreach_thread', inductionVariables,
    choice(seq('in', field('upper', $.mixed_tuple)), bounds($.mixed_tuple)),
    maybe('shared_outs', field('init', $.binding_list)), results, region(), attributes,
  ),
  scf_in_parallel_op: scf('forall.in_parallel foreach_thread.perform_concurrently', region(), attributes),
};
