// Affine maps, integer sets and the expressions in them.
const { $, brackets, commas, parens } = require('./dsl');

const expression = $._affine_expression;
const binary = (level, ...operators) =>
  prec.left(level, seq(field('lhs', expression), field('operator', choice(...operators)), field('rhs', expression)));
const variables = seq(field('dimensions', $.affine_dimensions), optional(field('symbols', $.affine_symbols)));

module.exports = {
  affine_map: seq('affine_map', '<', variables, '->', parens(commas(field('results', expression))), '>'),
  integer_set: seq('affine_set', '<', variables, ':', parens(commas(field('constraints', $.affine_constraint))), '>'),
  affine_dimensions: parens(commas($.bare_id)),
  affine_symbols: brackets(commas($.bare_id)),
  affine_constraint: seq(
    field('lhs', expression), field('operator', choice('>', '<', '=')), '=', field('rhs', expression),
  ),

  _affine_expression: choice(
    $.bare_id, $.value_use, $.affine_symbol_use, alias($._unsigned_integer, $.integer_literal), $.affine_binary,
    $.affine_negation, $.affine_parentheses,
  ),
  affine_binary: choice(binary(1, '+', '-'), binary(2, '*', 'floordiv', 'ceildiv', 'mod')),
  affine_negation: prec(3, seq('-', expression)),
  affine_parentheses: parens(expression),
  affine_symbol_use: seq('symbol', parens($.value_use)),
  _unsigned_integer: /[0-9]+|0x[0-9a-fA-F]+/,
};
