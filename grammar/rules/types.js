// The builtin types.
const { $, T, commas, commas1, maybe, parens } = require('./dsl');

const shaped = (name, ...rest) =>
  seq(name, '<', repeat(field('dimensions', $.dimension)), field('element', T), ...rest, '>');

module.exports = {
  _type: choice(
    $.integer_type, $.float_type, $.index_type, $.none_type, $.token_type, $.complex_type, $.tuple_type,
    $.vector_type, $.tensor_type, $.memref_type, $.function_type, $.dialect_type, $.type_alias,
  ),
  _types: commas1(T),
  _result_types: choice(parens(commas(T)), $._single_result_type),
  // A function type is no lone result: its parenthesis would open the list of results.
  _single_result_type: choice(
    $.integer_type, $.float_type, $.index_type, $.none_type, $.token_type, $.complex_type, $.tuple_type,
    $.vector_type, $.tensor_type, $.memref_type, $.dialect_type, $.type_alias,
  ),

  // Without the precedence these would be plain words inside a foreign op.
  integer_type: token(prec(1, /[su]?i[0-9]+/)),
  float_type: token(prec(1, /f(16|32|64|80|128)|bf16|tf32|f[468]E[0-9]M[0-9](B11)?(FN|FNU|FNUZ)?/)),
  index_type: 'index',
  none_type: 'none',
  token_type: 'token',
  complex_type: seq('complex', '<', field('element', T), '>'),
  tuple_type: seq('tuple', '<', commas(T), '>'),

  // The `x` belongs to the token, or `4x8xf32` would lex as 4 and a name, and `0x4xf32` as a hex number.
  dimension: token(seq(choice(/[0-9]+/, '?', '*', /\[\s*[0-9]+\s*\]/), /\s*x/)),
  vector_type: shaped('vector'),
  tensor_type: shaped('tensor', maybe(',', field('encoding', $._attribute))),
  memref_type: shaped('memref', repeat(seq(',', field('parameters', $._attribute)))),

  function_type: seq(field('inputs', $.type_list), '->', field('results', choice($.type_list, $._single_result_type))),
  type_list: parens(commas(T)),

  type_alias: $._type_name,
  dialect_type: choice(
    seq(field('name', alias($._dotted_type_name, $.dialect_name)), optional(field('body', $.dialect_body))),
    seq(field('name', alias($._type_name, $.dialect_name)), field('body', $.dialect_body)),
  ),
  _type_name: /![a-zA-Z0-9_$][a-zA-Z0-9_$]*(-[a-zA-Z0-9_$]+)*/,
  _dotted_type_name: /![a-zA-Z_][a-zA-Z0-9_$]*\.[a-zA-Z0-9_$.]*/,
};
