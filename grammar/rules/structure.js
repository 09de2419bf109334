// Files, operations, regions, blocks and names.
const { $, T, annotation, attributes, brackets, commas, commas1, maybe, parens } = require('./dsl');

const suffix = /[0-9]+|[a-zA-Z_$.\-][a-zA-Z0-9_$.\-]*/;
const string = /"([^"\\\n\r]|\\[^\n\r])*"/;
const results = maybe(field('defines', $.result_list), '=');
const location = optional(field('location', $.location));

module.exports = {
  source_file: repeat(choice($._statement, $._alias_definition, $.file_metadata)),

  // The scanner ends an op where the next one starts. It cannot tell an op without a dialect prefix (`yield`) from a
  // keyword of this op (`else`), so that choice is left to the parser.
  _statement: choice(
    seq($.operation, choice($._op_end, $._unprefixed_statement)),
    seq(alias($._unknown_operation, $.operation), $._unknown_op_end),
  ),
  // After a compiler's op, such a word is more likely a clause that its rule lacks.
  _unprefixed_statement: prec.dynamic(-2, seq(alias($._unprefixed_operation, $.operation), $._unknown_op_end)),

  operation: seq(results, field('op', choice($._known_op, $.generic_op)), location),
  _unknown_operation: seq(results, field('op', choice($.unknown_op, alias($._respelled_op, $.unknown_op)))),
  _unprefixed_operation: field('op', $.unknown_op),

  result_list: commas1(choice($.value_definition, $.result_group)),
  result_group: seq(field('name', $.value_definition), ':', field('count', $.integer_literal)),

  generic_op: seq(
    field('name', $.string_literal),
    field('operands', $.operand_list),
    maybe(brackets(commas1(field('successors', $.successor)))),
    maybe('<', field('properties', $.dictionary), '>'),
    maybe(parens(commas1(field('regions', $.region)))),
    attributes,
    annotation(':', choice($.function_type, $.type_alias)),
  ),

  region: seq(alias($._region_open, '{'), repeat($._statement), repeat($.block), '}'),
  block: seq(
    field('label', $.block_label),
    optional(field('arguments', $.block_arguments)),
    ':',
    repeat($._statement),
  ),
  block_arguments: parens(commas($.block_argument)),
  block_argument: seq(field('name', $.value_definition), ':', field('type', T), location),
  successor: seq(field('label', $.block_label), maybe(parens(field('arguments', $.typed_values)))),

  _alias_definition: choice($.attribute_alias_definition, $.type_alias_definition),
  attribute_alias_definition: seq(field('name', $.attribute_alias), '=', field('value', $._attribute)),
  type_alias_definition: seq(field('name', $.type_alias), '=', field('value', T)),

  file_metadata: seq('{-#', commas($.resource), '#-}'),
  resource: seq(
    field('name', choice($.bare_id, $.string_literal)),
    ':',
    field('value', choice($.string_literal, $.boolean_literal, $.resource_group)),
  ),
  resource_group: seq('{', commas($.resource), '}'),

  value_definition: $._value_name,
  value_use: seq($._value_name, optional($._result_number)),
  _value_name: token(seq('%', suffix)),
  _result_number: token.immediate(/#[0-9]+/),
  block_label: token(seq('^', suffix)),
  symbol_name: token(seq('@', choice(/[a-zA-Z_][a-zA-Z0-9_$.]*/, /[0-9]+/, string))),
  string_literal: token(string),
  bare_id: /[a-zA-Z_][a-zA-Z0-9_$.]*/,
  comment: token(seq('//', /[^\n\r]*/)),
};
