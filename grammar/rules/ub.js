const { $, T, annotation, attributes, maybe, op } = require('./dsl');

module.exports = {
  ub_poison_op: op('ub.poison', attributes, maybe('<', field('value', $._attribute), '>'), annotation(':', T)),
  ub_unreachable_op: op('ub.unreachable', attributes),
};
