const { $, T, annotation, attributes, brackets, integer, maybe, op, parens, use } = require('./dsl');

const successor = (name) => field(name, $.successor);

module.exports = {
  cf_assert_op: op('cf.assert', use('condition'), ',', field('message', $.string_literal), attributes),
  cf_br_op: op('cf.br', successor('destination'), attributes),
  cf_cond_br_op: op(
    'cf.cond_br', use('condition'), maybe('weights', parens(field('weights', $.integer_list))), ',',
    successor('then'), ',', successor('else'), attributes,
  ),
  cf_switch_op: op(
    'cf.switch', use('operand'), annotation(':', T), ',',
    brackets('default', ':', successor('default'), repeat(seq(',', integer('cases'), ':', successor('case')))),
    attributes,
  ),
};
