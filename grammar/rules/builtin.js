const { $, TYPES, annotation, attributes, commas1, keywordAttributes, maybe, op, region, use } = require('./dsl');

module.exports = {
  module_op: op(
    ['module', 'builtin.module'], optional(field('symbol', $.symbol_name)), maybe('<', $._property_list, '>'),
    keywordAttributes, region(),
  ),
  unrealized_cast_op: op(
    ['builtin.unrealized_conversion_cast', 'unrealized_conversion_cast'],
    choice(seq(commas1(use('in')), annotation(':', TYPES, 'to', TYPES)), annotation('to', TYPES)),
    attributes,
  ),
};
