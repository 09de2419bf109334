// Ops that have no rule: any run of tokens with balanced brackets.
const { $, brackets, parens } = require('./dsl');

// Foreign syntax uses these as plain words too (`acc.loop vector {`).
const typeWords = ['vector', 'tensor', 'memref', 'complex', 'tuple', 'affine_map', 'affine_set'];
// The words that may follow the name in the rule of a compiler's op. The parser must try both readings there too.
const firstWords = ['layout', 'ins', 'public', 'private', 'nested'];
const foreign = (name, ...parts) => seq(field('name', alias(name, $.op_name)), ...parts, repeat($._foreign_part));

module.exports = {
  unknown_op: foreign($.bare_id),
  _respelled_op: foreign($._compiler_op_name, optional(alias(choice(...firstWords), $.bare_id))),
  _foreign_part: choice(
    $._foreign_token,
    field('attributes', $.brace_group),
    field('regions', $.region),
    field('return', alias($._foreign_annotation, $.type_annotation)),
    '->',
  ),
  _foreign_annotation: prec.right(seq(':', repeat(choice($._foreign_token, '->')))),

  paren_group: parens(repeat($._nested_foreign_token)),
  bracket_group: brackets(repeat($._nested_foreign_token)),
  brace_group: seq('{', repeat($._nested_foreign_token), '}'),
  _nested_foreign_token: choice($._foreign_token, $.brace_group, $.region, ':', '->'),

  _foreign_token: choice(
    $.value_use, $.block_label, $.symbol_name, $.bare_id,
    $.integer_literal, $.float_literal, $.string_literal,
    $.integer_type, $.float_type, $.index_type, $.vector_type, $.tensor_type, $.memref_type, $.complex_type,
    $.tuple_type, $.dialect_type, $.type_alias,
    $.dialect_attribute, $.attribute_alias, $.affine_map, $.integer_set,
    $.paren_group, $.bracket_group,
    ...typeWords.map((word) => prec(-1, alias(word, $.bare_id))),
    ',', '=', '<', '>', '+', '-', '*', '?', '|', '/', '...',
  ),
};
