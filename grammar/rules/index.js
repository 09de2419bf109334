const { $, T, attributes, keyword, of, op, parens, typed, use, uses } = require('./dsl');

const index = (names, ...parts) => op(of('index', names), ...parts);

module.exports = {
  index_binary_op: index(
    'add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu shl shrs shru and or xor',
    uses('lhs', 'rhs'), attributes,
  ),
  index_cmp_op: index('cmp', keyword('predicate'), parens(uses('lhs', 'rhs')), attributes),
  index_cast_op: index('casts castu', use('in'), typed(T, 'to', T)),
  index_constant_op: index(
    'constant bool.constant', attributes, field('value', choice($.integer_literal, $.boolean_literal)),
  ),
  index_sizeof_op: index('sizeof', attributes),
};
