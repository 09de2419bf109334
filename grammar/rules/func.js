const {
  $, T, annotation, attributes, functional, keywordAttributes, op, region, terminatorOperands, typed, use,
} = require('./dsl');

const func = (name, ...parts) => op([`func.${name}`, name], ...parts);

module.exports = {
  func_func_op: op(
    'func.func', optional(field('visibility', $.visibility)), field('symbol', $.symbol_name),
    field('parameters', $.parameter_list), optional(annotation('->', $._function_results)), keywordAttributes,
    optional(region()),
  ),
  visibility: choice('public', 'private', 'nested'),
  func_return_op: func('return', terminatorOperands('operands')),
  func_call_op: func(
    'call', field('callee', $.symbol_reference), field('operands', $.operand_list), optional($._inline_properties),
    functional,
  ),
  func_call_indirect_op: func(
    'call_indirect', use('callee'), field('operands', $.operand_list), optional($._inline_properties), typed(T),
  ),
  func_constant_op: func('constant', attributes, field('value', $.symbol_reference), annotation(':', T)),
};
